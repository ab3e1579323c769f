"""Which shapes touch which cells.

Most map features are far smaller than a cell, and making a GEOS object of one costs more than placing it. So their
corners are read as arrays, and GEOS is asked only about the pairs that the corners leave open.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from obsr_core.grid.cells import cells_to_cut_polygons
from obsr_core.grid.ragged import Ragged

# How little-endian WKB begins for a point, a line and a polygon of one ring, and the bytes before the first corner.
_HEADERS = {b"\1\1\0\0\0": 5, b"\1\2\0\0\0": 9, b"\1\3\0\0\0\1\0\0\0": 13}
_CORNER_BYTES = 16
# In degrees. A corner nearer than this to an edge decides nothing.
_DOUBT = 1e-9
_SHAPES_A_PASS = 10_000

Pairs = tuple[np.ndarray, np.ndarray]


def corners_of(wkb: pa.Array) -> Ragged:
    """Each shape's corners as longitude + i·latitude; none for a shape that has parts, holes or heights."""
    wkb = wkb.cast(pa.large_binary())
    offsets = np.frombuffer(wkb.buffers()[1], np.int64, len(wkb) + 1, 8 * wkb.offset)
    starts, data = offsets[1:].copy(), wkb.buffers()[2]
    for header, size in _HEADERS.items():
        plain = pc.starts_with(wkb, header).to_numpy(zero_copy_only=False)
        starts[plain] = offsets[:-1][plain] + size
    lengths = (offsets[1:] - starts) // _CORNER_BYTES
    ends = np.cumsum(lengths)
    places = np.repeat(starts - _CORNER_BYTES * (ends - lengths), lengths)
    places += np.arange(0, _CORNER_BYTES * len(places), _CORNER_BYTES)
    at_any_byte = np.ndarray(max(data.size - _CORNER_BYTES + 1, 0), "V16", data, strides=(1,))
    return Ragged.from_lengths(at_any_byte[places].view("<c16"), lengths)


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
        self._bounds = np.ascontiguousarray(shapely.bounds(outlines).T)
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
        read = np.flatnonzero(corners.lengths)
        first, reach = np.zeros(len(corners), complex), np.full(len(corners), np.inf)
        first[read] = corners.values[corners.offsets[read]]
        away = np.abs(corners.values - np.repeat(first, corners.lengths))
        reach[read] = np.maximum.reduceat(away, corners.offsets[read])
        is_small = reach < self._small
        small = np.flatnonzero(is_small)
        which, cell = self._near(first[small], reach[small] + _DOUBT)
        shape = small[which]
        beyond = reduce(np.maximum, self._beyond(first[shape], cell))
        inside = beyond < -_DOUBT
        close = np.flatnonzero(~inside & ~(beyond > reach[shape] + _DOUBT))
        theirs = corners.take(shape[close])
        # For each corner, a bit for each edge that it lies outside of. One edge outside all corners parts the two.
        outside, within = np.zeros(len(theirs.values), np.uint8), np.ones(len(theirs.values), bool)
        for edge, beyond in enumerate(self._beyond(theirs.values, np.repeat(cell[close], theirs.lengths))):
            outside |= (beyond > _DOUBT) * np.uint8(1 << edge)
            within &= beyond < -_DOUBT
        inside[close] = np.logical_or.reduceat(within, theirs.offsets[:-1])
        apart = np.bitwise_and.reduceat(outside, theirs.offsets[:-1]) > 0
        undecided = close[~inside[close] & ~apart]
        return (shape[inside], cell[inside]), (shape[undecided], cell[undecided]), np.flatnonzero(~is_small)

    def _near(self, positions: np.ndarray, reach: np.ndarray) -> Pairs:
        """Each position with the cells whose bounds lie within its reach. Positions in one square share a query."""
        size, lon, lat = self._small, positions.real, positions.imag
        square, squares = pd.factorize(np.floor(lon / size) + 1j * np.floor(lat / size))
        west, south = squares.real * size, squares.imag * size
        which, cell = self._tree.query(shapely.box(west - size, south - size, west + 2 * size, south + 2 * size))
        near = Ragged.from_lengths(cell, np.bincount(which, minlength=len(squares))).take(square)
        which, cell, (west, south, east, north) = near.owners, near.values, self._bounds
        kept = np.flatnonzero(((lon + reach)[which] >= west[cell]) & ((lon - reach)[which] <= east[cell]))
        which, cell = which[kept], cell[kept]
        kept = np.flatnonzero(((lat + reach)[which] >= south[cell]) & ((lat - reach)[which] <= north[cell]))
        return which[kept], cell[kept]

    def _beyond(self, positions: np.ndarray, cells: np.ndarray) -> Iterator[np.ndarray]:
        """How far each position lies outside each of the six edges of its cell."""
        lon, lat = positions.real.copy(), positions.imag.copy()
        for east, north, limit in self._edges:
            yield east[cells] * lon + north[cells] * lat - limit[cells]
