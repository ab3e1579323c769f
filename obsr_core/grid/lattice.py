"""Which positions share a cell, without asking H3 about each.

H3 projects a position from the Earth's centre onto a face of an icosahedron, where its cells are regular hexagons.
That is a few operations on arrays. Naming the cell is what takes time, and is needed only once for each hexagon.
"""

from functools import cache
from itertools import combinations

import h3
import numpy as np
import pandas as pd

# In distances between neighbouring cells. A position nearer than this to an edge is left to H3.
_DOUBT = 1e-4
# Temporaries of this length stay in the processor's cache.
_POSITIONS_A_PASS = 16_384


def representatives(lat: np.ndarray, lon: np.ndarray, resolution: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each position's group, and one row for each group. The positions of a group lie in one cell.

    A position on an edge, or on another face than the first position, is a group by itself.
    """
    face = int(np.argmax(_faces().sum(axis=1) @ _unit_vectors(lat[0], lon[0])))
    keys = -1 - np.arange(len(lat))
    for start in range(0, len(lat), _POSITIONS_A_PASS):
        rows = slice(start, start + _POSITIONS_A_PASS)
        with np.errstate(all="ignore"):
            x, y, depth, *sides = _frame(face, resolution) @ _unit_vectors(lat[rows], lon[rows])
            hexagons, sure = _hexagons(x / depth, y / depth)
        sure &= np.min(sides, axis=0) > _DOUBT
        np.copyto(keys[rows], hexagons, where=sure)
    groups, distinct = pd.factorize(keys)
    chosen = np.empty(len(distinct), int)
    chosen[groups] = np.arange(len(groups))
    return groups, chosen


def _hexagons(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a positive number for each position's hexagon, and whether the position is clear of its edges.

    The hexagons' centres lie where x and y are both whole, and where both are halves.
    """
    across = np.abs(x - np.rint(x))
    towards_half = across + 3 * np.abs(y - np.rint(y)) - 1
    shift = 0.5 * (towards_half > 0)
    column = 2 * np.rint(x - shift) + 2 * shift
    row = 2 * np.rint(y - shift) + 2 * shift
    sure = (np.abs(towards_half) > _DOUBT) & (np.abs(across + shift - 0.5) > _DOUBT)
    return (2**52 + column * 2**26 + row).astype(np.int64), sure


def _unit_vectors(lat: np.ndarray | float, lon: np.ndarray | float) -> np.ndarray:
    lat = np.radians(lat)
    lon = np.radians(lon)
    from_axis = np.cos(lat)
    return np.array([from_axis * np.cos(lon), from_axis * np.sin(lon), np.sin(lat)])


@cache
def _faces() -> np.ndarray:
    """Return the three corners of each of the icosahedron's 20 faces. They are the centres of the pentagons."""
    corners = [_unit_vectors(*h3.cell_to_latlng(cell)) for cell in h3.get_pentagons(0)]
    # Only adjacent corners lie less than a right angle apart.
    return np.array([three for three in combinations(corners, 3) if np.inner(three, three).min() > 0])


@cache
def _frame(face: int, resolution: int) -> np.ndarray:
    """Return the directions of a face's x, y and depth, and of three more that are all positive within the face."""
    corners = _faces()[face]
    centre = corners.sum(axis=0) / np.linalg.norm(corners.sum(axis=0))
    # Two resolutions finer, the lattice is seven times smaller and lies the same way. A coarse one measures best.
    coarse = 2 + resolution % 2
    middle = h3.latlng_to_cell(np.degrees(np.arcsin(centre[2])), np.degrees(np.arctan2(centre[1], centre[0])), coarse)
    neighbour = _unit_vectors(*h3.cell_to_latlng(h3.grid_ring(middle, 1)[0]))
    step = (neighbour / (neighbour @ centre) - centre) / 7 ** ((resolution - coarse) / 2)
    x = step / (step @ step)
    y = np.cross(centre, x) / np.sqrt(3)
    return np.vstack([x, y, centre, np.linalg.inv(corners.T)])
