"""Which shapes touch which cells.

Most map features are far smaller than a cell, and making a GEOS object of one costs more than placing it. So their
corners are read as arrays, and GEOS is asked only about the pairs that the corners leave open.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from obsr_core.grid.cells import cells_to_cut_polygons
from obsr_core.grid.ragged import Ragged

# How little-endian WKB begins for a point, a line and a polygon of one ring, and the bytes before the first corner.
_HEADERS = {b"\1\1\0\0\0": 5, b"\1\2\0\0\0": 9, b"\1\3\0\0\0\1\0\0": 13}
_CORNER_BYTES = 16
# In degrees. A corner nearer than this to an edge decides nothing.
_DOUBT = 1e-9
_SHAPES_A_PASS = 10_000
# Beyond this many times a small shape's radius, GEOS is faster than the corners.
_LARGE_TO_SMALL = 4

Pairs = tuple[np.ndarray, np.ndarray]


def corners_of(wkb: pa.Array) -> Ragged:
    """Each shape's corners as longitude + i·latitude; none for a shape that has parts, holes or heights."""
    wkb = wkb.cast(pa.large_binary())
    offsets = np.frombuffer(wkb.buffers()[1], np.int64, len(wkb) + 1, 8 * wkb.offset)
    starts, data = offsets[1:].copy(), wkb.buffers()[2]
    # Each shape's first eight bytes, as one number. No WKB is shorter.
    heads = np.ndarray(max(data.size - 7, 0), "<u8", data, strides=(1,))[offsets[:-1]]
    for header, size in _HEADERS.items():
        plain = heads & np.uint64(256 ** len(header) - 1) == int.from_bytes(header, "little")
        np.copyto(starts, offsets[:-1] + size, where=plain)
    # Read as twice as many values, headers and corners take turns, and Arrow can copy out the corners.
    cuts = np.append(np.column_stack([offsets[:-1], starts]), offsets[-1])
    pieces = pa.Array.from_buffers(pa.large_binary(), 2 * len(wkb), [None, pa.py_buffer(cuts), data])
    lengths = (offsets[1:] - starts) // _CORNER_BYTES
    corners = pieces.take(np.arange(1, len(pieces), 2)).buffers()[2]
    return Ragged.from_lengths(np.frombuffer(corners, "<c16", lengths.sum()), lengths)


def _circles(corners: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre and the radius of a circle around each shape. Without corners, the radius is infinite."""
    lengths = corners.lengths
    read = np.flatnonzero(lengths)
    first = corners.offsets[read]
    centre = np.zeros(len(corners), complex)
    centre[read] = (corners.values[first] + corners.values[first + lengths[read] // 2]) / 2
    away = np.repeat(centre, lengths)
    away -= corners.values
    radius = np.full(len(corners), np.inf)
    radius[read] = np.maximum.reduceat(np.abs(away), first) + _DOUBT
    return centre, radius


def _boxes(corners: Ragged) -> np.ndarray:
    points = corners.values.view(float).reshape(-1, 2)
    starts = corners.offsets[:-1]
    return shapely.box(*np.minimum.reduceat(points, starts).T, *np.maximum.reduceat(points, starts).T)


class Outlines:
    def __init__(self, cells: np.ndarray) -> None:
        outlines = cells_to_cut_polygons(cells)
        self._tree = shapely.STRtree(outlines)
        # Any other outline, such as one cut by the 180th meridian, has NaN for edges and is left to GEOS.
        hexagons = (shapely.get_num_coordinates(outlines) == 7) & (shapely.get_type_id(outlines) == 3)
        rings = np.full((len(cells), 7), np.nan, complex)
        rings[hexagons] = shapely.get_coordinates(outlines[hexagons]).view(complex).reshape(-1, 7)
        edges = np.diff(rings)
        rings[~((np.roll(edges, -1, axis=1) * edges.conj()).imag > 0).all(axis=1)] = np.nan
        outward = -1j * np.exp(1j * np.angle(edges))
        # For each of the six edges: its outward normal, and how far along that the edge lies.
        self._edges = np.array([outward.real.T, outward.imag.T, (rings[:, :-1] * outward.conj()).real.T]).swapaxes(0, 1)
        self._centres = shapely.get_coordinates(shapely.centroid(outlines)).view(complex).ravel()
        self._small = float(np.abs(edges[hexagons]).mean()) / 2 if hexagons.any() else 0

    def touching(self, wkb: pa.Array) -> Pairs:
        """The shape and the cell of each pair that intersects."""
        sure, left, unread = [], [], []
        for start in range(0, len(wkb), _SHAPES_A_PASS):
            found, undecided, large = self._by_corners(corners_of(wkb.slice(start, _SHAPES_A_PASS)))
            sure.append((found[0] + start, found[1]))
            left.append((undecided[0] + start, undecided[1]))
            unread.append(large + start)
        shape, cell = map(np.concatenate, zip(*left, strict=True))
        shapes, large = np.empty(len(wkb), object), np.concatenate(unread)
        needed = np.union1d(shape, large)
        shapes[needed] = shapely.from_wkb(wkb.take(needed).to_numpy(zero_copy_only=False))
        which, near = self._tree.query(shapes[large])
        shape, cell = np.append(shape, large[which]), np.append(cell, near)
        # The cell is the prepared side, since it meets many shapes.
        shapely.prepare(outlines := self._tree.geometries[cell])
        meets = shapely.intersects(outlines, shapes[shape])
        shape, cell = map(np.concatenate, zip(*sure, (shape[meets], cell[meets]), strict=True))
        return shape, cell

    def _by_corners(self, corners: Ragged) -> tuple[Pairs, Pairs, np.ndarray]:
        """The pairs that touch, those that may, and the shapes that are too large or intricate to tell."""
        centre, radius = _circles(corners)
        is_small = radius < self._small
        is_large = ~(radius < _LARGE_TO_SMALL * self._small)
        at_home, (shape, cell) = self._by_circles(np.flatnonzero(is_small), centre, radius)
        medium = np.flatnonzero(~is_small & ~is_large)
        which, near = self._tree.query(_boxes(corners.take(medium)))
        shape = np.append(shape, medium[which])
        cell = np.append(cell, near)
        # A first corner within the cell spares a look at the others.
        inside = self._outside_by(corners.values[corners.offsets[shape]], cell) < -_DOUBT
        rest = ~inside
        apart = np.zeros(len(shape), bool)
        inside[rest], apart[rest] = self._sides(corners.take(shape[rest]), cell[rest])
        sure = np.append(at_home[0], shape[inside]), np.append(at_home[1], cell[inside])
        undecided = ~inside & ~apart
        return sure, (shape[undecided], cell[undecided]), np.flatnonzero(is_large)

    def _by_circles(self, small: np.ndarray, centre: np.ndarray, radius: np.ndarray) -> tuple[Pairs, Pairs]:
        """The small shapes that lie wholly in one cell, and for the others the cells that their circles may reach."""
        square, near = self._squares(centre[small])
        reached = near.lengths[square] > 0
        small = small[reached]
        square = square[reached]
        home = near.values[near.offsets[square]]
        at_home = self._outside_by(centre[small], home) < -radius[small]
        candidates = near.take(square[~at_home])
        shape = np.repeat(small[~at_home], candidates.lengths)
        close = ~(self._outside_by(centre[shape], candidates.values) > radius[shape])
        return (small[at_home], home[at_home]), (shape[close], candidates.values[close])

    def _sides(self, corners: Ragged, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each shape has a corner within its cell, and whether one edge of the cell parts the two."""
        # For each corner, a bit for each edge that it lies outside of.
        outside = np.zeros(len(corners.values), np.uint8)
        within = np.ones(len(corners.values), bool)
        for edge, beyond in enumerate(self._beyond(corners.values, np.repeat(cells, corners.lengths))):
            outside |= (beyond > _DOUBT) * np.uint8(1 << edge)
            within &= beyond < -_DOUBT
        starts = corners.offsets[:-1]
        return np.logical_or.reduceat(within, starts), np.bitwise_and.reduceat(outside, starts) > 0

    def _squares(self, positions: np.ndarray) -> tuple[np.ndarray, Ragged]:
        """Each position's square in a grid, and for each square the cells within a small shape's reach, by distance."""
        size = 1.5 * self._small
        column = np.floor(positions.real / size)
        row = np.floor(positions.imag / size)
        square, distinct = pd.factorize((column * 2**26 + row).astype(np.int64))
        one = np.empty(len(distinct), int)
        one[square] = np.arange(len(square))
        lon = size * (column[one] + 0.5)
        lat = size * (row[one] + 0.5)
        reach = size / 2 + self._small
        which, cell = self._tree.query(shapely.box(lon - reach, lat - reach, lon + reach, lat + reach))
        # The tree answers square by square, so this sorts within each.
        distance = np.abs((lon + 1j * lat)[which] - self._centres[cell])
        order = np.argsort(which + distance / (distance + size))
        return square, Ragged.from_lengths(cell[order], np.bincount(which, minlength=len(distinct)))

    def _outside_by(self, positions: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return reduce(np.maximum, self._beyond(positions, cells))

    def _beyond(self, positions: np.ndarray, cells: np.ndarray) -> Iterator[np.ndarray]:
        """How far each position lies outside each of the six edges of its cell."""
        lon, lat = positions.real.copy(), positions.imag.copy()
        for east, north, limit in self._edges:
            yield east.take(cells) * lon + north.take(cells) * lat - limit.take(cells)
