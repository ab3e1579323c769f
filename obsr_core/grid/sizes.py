"""Which resolution suits things of a given area."""

import h3
import numpy as np


def cell_area_m2(resolution: int) -> float:
    return h3.average_hexagon_area(resolution, "m^2")


def finest_no_smaller_than(area_m2: float) -> int:
    return max((resolution for resolution in range(16) if cell_area_m2(resolution) >= area_m2), default=0)


def nearest_in_size(area_m2: float) -> int:
    return min(range(16), key=lambda resolution: abs(np.log(cell_area_m2(resolution) / area_m2)))


def cell_width(resolution: int) -> str:
    """Return how wide a cell is, in words.

    >>> cell_width(9), cell_width(7)
    ('350 m', '2.4 km')
    """
    width_m = float(f"{cell_spacing_m(resolution):.2g}")
    return f"{width_m:g} m" if width_m < 1000 else f"{width_m / 1000:g} km"


def cell_spacing_m(resolution: int) -> float:
    """Return the usual distance between the centres of two neighbours, which is a cell's width."""
    return (cell_area_m2(resolution) * 2 / 3**0.5) ** 0.5
