"""How much each pixel of a raster counts towards the vector of a cell, of another grid's pixel, or of a point."""

import numpy as np
from scipy import sparse

from obsr_core.grid.cells import cells_to_latlon, find, latlon_to_cells, resolutions_of
from obsr_core.grid.spots import Spots
from obsr_core.readers.tiles import Tile, Window

# No point of a cell of resolution 0 is farther from its centre. Each resolution divides it by the root of seven.
_WIDEST_CELL_M = 1_500_000
_DEGREE_M = 111_700
# Two grids that are the same but for rounding must not blend their neighbours.
_SLIVER = 1e-4


class Shares:
    """Places that want vectors. One that no pixel counts towards takes the pixel under its position."""

    # Sorted.
    keys: np.ndarray
    lat: np.ndarray
    lon: np.ndarray
    # No part of a place is farther from its position.
    reach_m: float
    # Completes a sentence on where the vectors come from.
    method: str

    def of_pixels(self, tile: Tile, window: Window, lat: np.ndarray, lon: np.ndarray) -> sparse.csr_array:
        """Return a row for each pixel of the window, whose centres are given, with its weight in each place."""
        raise NotImplementedError


class CellShares(Shares):
    method = "a cell has the mean of those whose centres lie in it"

    def __init__(self, cells: np.ndarray) -> None:
        self.keys = cells
        self.lat, self.lon = cells_to_latlon(cells)
        self._resolution = int(resolutions_of(cells[:1])[0])
        self.reach_m = _WIDEST_CELL_M / 7 ** (self._resolution / 2)

    def of_pixels(self, tile: Tile, window: Window, lat: np.ndarray, lon: np.ndarray) -> sparse.csr_array:
        pixels = np.flatnonzero(np.isfinite(lat))
        owners = find(self.keys, latlon_to_cells(lat[pixels], lon[pixels], self._resolution))
        inside = owners >= 0
        return sparse.csr_array((np.ones(inside.sum()), (pixels[inside], owners[inside])), (len(lat), len(self.keys)))


class PointShares(Shares):
    method = "a point takes the pixel beneath it"
    reach_m = 0

    def __init__(self, spots: Spots) -> None:
        self.keys = spots.keys
        self.lat = spots.lat
        self.lon = spots.lon


class PixelShares(Shares):
    """The pixels of a grid in degrees."""

    method = "a sample has the mean of those that its pixel overlaps, weighted by area"

    def __init__(self, spots: Spots) -> None:
        assert spots.pixel_deg
        self.keys = spots.keys
        self.lat = spots.lat
        self.lon = spots.lon
        self._height, self._width = spots.pixel_deg
        self.reach_m = _DEGREE_M * float(np.hypot(self._height, self._width)) / 2
        self._south = spots.lat.min() - self._height / 2
        self._west = spots.lon.min() - self._width / 2
        rows, columns = (np.floor(steps).astype(int) for steps in self._on_grid(spots.lat, spots.lon))
        self._spot_at = np.full((rows.max() + 1, columns.max() + 1), -1)
        self._spot_at[rows, columns] = np.arange(len(rows))

    def _on_grid(self, lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (lat - self._south) / self._height, (lon - self._west) / self._width

    def of_pixels(self, tile: Tile, window: Window, lat: np.ndarray, lon: np.ndarray) -> sparse.csr_array:
        (top, bottom), (left, right) = window
        corners = self._on_grid(*tile.positions(*np.mgrid[top : bottom + 1, left : right + 1]))
        row_count, column_count = self._spot_at.shape
        down = _overlaps(corners[0], row_count).tocoo()
        across = _overlaps(corners[1], column_count)
        # Each of a pixel's rows meets each of its columns.
        widths = np.diff(across.indptr)[down.row]
        first_of_pair = np.repeat(np.arange(down.nnz), widths)
        second_of_pair = np.repeat(across.indptr[down.row] - np.cumsum(widths) + widths, widths)
        second_of_pair += np.arange(len(second_of_pair))
        spots = self._spot_at[down.col[first_of_pair], across.indices[second_of_pair]]
        areas = down.data[first_of_pair] * across.data[second_of_pair]
        pixels = down.row[first_of_pair]
        is_spot = spots >= 0
        return sparse.csr_array((areas[is_spot], (pixels[is_spot], spots[is_spot])), (len(lat), len(self.keys)))


def _overlaps(corners: np.ndarray, count: int) -> sparse.csr_array:
    """Return a row for each pixel, with the length that it shares with each of a grid's steps along one axis.

    A pixel stands for the upright box through the middles of its edges, which is exact unless the raster is turned.
    """
    middles = np.stack(
        [
            corners[:-1, :-1] + corners[:-1, 1:],
            corners[1:, :-1] + corners[1:, 1:],
            corners[:-1, :-1] + corners[1:, :-1],
            corners[:-1, 1:] + corners[1:, 1:],
        ]
    ).reshape(4, -1)
    low = np.nan_to_num(middles.min(axis=0) / 2).clip(0, count)
    high = np.nan_to_num(middles.max(axis=0) / 2).clip(0, count)
    first = np.floor(low).astype(int)
    spans = np.ceil(high).astype(int) - first
    pixels = np.repeat(np.arange(len(low)), spans)
    steps = np.repeat(first - np.cumsum(spans) + spans, spans) + np.arange(len(pixels))
    lengths = np.minimum(high[pixels], steps + 1) - np.maximum(low[pixels], steps)
    real = lengths > _SLIVER
    return sparse.csr_array((lengths[real], (pixels[real], steps[real])), (len(low), count))
