"""Which resolution suits things of a given area."""

import h3
import numpy as np


def cell_area_m2(resolution: int) -> float:
    return h3.average_hexagon_area(resolution, "m^2")


def finest_no_smaller_than(area_m2: float) -> int:
    return max((resolution for resolution in range(16) if cell_area_m2(resolution) >= area_m2), default=0)


def nearest_in_size(area_m2: float) -> int:
    return min(range(16), key=lambda resolution: abs(np.log(cell_area_m2(resolution) / area_m2)))


def cell_spacing_m(resolution: int) -> float:
    """Return the usual distance between the centres of two neighbours, which is a cell's width."""
    return (cell_area_m2(resolution) * 2 / 3**0.5) ** 0.5
