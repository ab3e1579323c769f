"""A user's raster as an embedder. Only the windows over the wanted cells are read."""

import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.identity import Identity, own_label
from obsr_core.embedders.means import divided, known_only, totals
from obsr_core.embedders.own import Own
from obsr_core.embedders.pixel_shares import CellShares, PixelShares, PointShares, Shares
from obsr_core.grid.sphere import bounds, to_xyz_m
from obsr_core.grid.spots import Spots
from obsr_core.jobs import progress
from obsr_core.readers.no_data import NONE, find_no_data, named_numbers, refuse, spelled
from obsr_core.readers.rasters import check_not_clipped, open_raster
from obsr_core.readers.report import Report
from obsr_core.readers.tiles import PATCH, Tile, open_tiles
from obsr_core.readers.whole import stem_of
from obsr_core.storage import workspace

_SAMPLED_VALUES = 2_000_000


class FromRaster(Own):
    is_screened = True

    def __init__(self, path: Path) -> None:
        # An archive's tiles stay unpacked for as long as they may be asked for.
        stack, report = ExitStack(), Report()
        weakref.finalize(self, stack.close)
        self._tiles = open_tiles(path, stack.enter_context(workspace.scratch()), report)
        self._opening_notes = self.notes = tuple(report.notes)
        self._file_name = path.absolute().name
        self.identity = Identity(label=own_label(stem_of(path)))
        names = max((tile.names for tile in self._tiles), key=any)
        self._columns = [name or f"band_{place}" for place, name in enumerate(names, 1)]

    def extent(self) -> list[float]:
        return bounds(*np.hstack([tile.lattice for tile in self._tiles]))

    def transform(self, cells: np.ndarray) -> Embedding:
        return self._read(CellShares(cells))

    def at(self, spots: Spots, cells: np.ndarray) -> Embedding:
        return self._read(PixelShares(spots) if spots.pixel_deg else PointShares(spots))

    def _read(self, shares: Shares) -> Embedding:
        # The screen needs a whole band to judge by, so a raster with an undeclared fill is read again without it.
        fills = np.array(named_numbers(self.missing), np.float32)
        while True:
            reading = _Reading(shares, len(self._columns), fills)
            tiles = [tile for tile in self._tiles if reading.meets(*tile.ball)]
            for place, tile in enumerate(tiles):
                progress.stage(f"Reading tile {place + 1} of {len(tiles)}")
                reading.add(tile, [earlier for earlier in tiles[:place] if _may_overlap(tile, earlier)])
            vectors = reading.means()
            small = sum(reading.fill_from_under(vectors, tile) for tile in tiles)
            found = self._fills_in(reading.sample, tiles)
            if not len(found):
                break
            fills = np.append(fills, found)
        self.method = _method(tiles, shares, small, reading.overlapped) if tiles else ""
        self.notes = self._opening_notes
        if reading.fills_seen:
            seen = spelled(np.array(list(reading.fills_seen), np.float32))
            self.notes += (f"{self._file_name} has pixels of {seen}, which stands for no data. They were left out.",)
        return known_only(shares.keys, vectors, self._columns)

    def _fills_in(self, sample: "_Sample", tiles: list[Tile]) -> np.ndarray:
        pixels = sample.pixels()
        found = np.unique(pixels[find_no_data(self._file_name, pixels, self.missing, columns=self._columns)])
        if sample.zero_count and not len(found) and NONE not in self.missing:
            # Bands of counts have zeros everywhere. Those of an embedding are all zero at once only by chance.
            others = pixels[pixels.any(axis=1)]
            zero_share = (others == 0).sum() / max(others.size, 1)
            by_chance = sample.count * zero_share ** len(self._columns)
            if len(self._columns) > 2 and zero_share < 0.1 and sample.zero_count > 10 * by_chance:
                refuse(self._file_name, "pixels that are zero in every band", "0")
            for tile in tiles:
                check_not_clipped(tile.file, tile.bands[:3])
        return found


def _may_overlap(first: Tile, second: Tile) -> bool:
    return bool(np.linalg.norm(first.ball[0] - second.ball[0]) <= first.ball[1] + second.ball[1])


def _method(tiles: list[Tile], shares: Shares, small: int, overlapped: int) -> str:
    source = "a raster" if len(tiles) == 1 else f"{len(tiles):,} tiles"
    size = f" of {float(f'{tiles[0].pixel_m:.2g}'):,g} m" if np.isfinite(tiles[0].pixel_m) else ""
    sentences = [f"It comes from {source} with pixels{size}: {shares.method}."]
    if any(tile.quantised for tile in tiles):
        sentences.append("AlphaEarth's quantisation was undone first.")
    if small and isinstance(shares, CellShares):
        sentences.append(f"Cells that hold no pixel's centre ({small:,}) take the pixel under their own.")
    if overlapped:
        sentences.append("Where tiles overlap, the first by name that has data counts.")
    return " ".join(sentences)


class _Sample:
    """Evenly spread pixels of all that were read, with each band's extremes, for the screen to judge."""

    def __init__(self, width: int) -> None:
        self._parts = [np.empty((0, width), np.float32)]
        self._extremes = np.full((2, width), np.nan, np.float32)
        self._step = 1
        self.count = 0
        self.zero_count = 0

    def add(self, pixels: np.ndarray) -> None:
        if not len(pixels):
            return
        self._extremes[0] = np.fmin(self._extremes[0], np.fmin.reduce(pixels))
        self._extremes[1] = np.fmax(self._extremes[1], np.fmax.reduce(pixels))
        self.count += len(pixels)
        self.zero_count += int((~pixels[pixels[:, 0] == 0].any(axis=1)).sum())
        self._parts.append(pixels[:: self._step].copy())
        while sum(part.size for part in self._parts) > _SAMPLED_VALUES:
            # An odd step does not fall on the same columns of every window.
            self._parts = [np.concatenate(self._parts)[::3].copy()]
            self._step *= 3

    def pixels(self) -> np.ndarray:
        return np.concatenate(self._parts if self._step == 1 else [*self._parts, self._extremes])


class _Reading:
    """Running sums over the pixels of some cells or spots. `fills` are the stored values to leave out."""

    def __init__(self, shares: Shares, width: int, fills: np.ndarray) -> None:
        self._shares = shares
        self._tree = KDTree(to_xyz_m(shares.lat, shares.lon))
        self._sums = np.zeros((len(shares.keys), width))
        self._counts = np.zeros((len(shares.keys), width), np.float32)
        self._fills = fills
        self.fills_seen: set[float] = set()
        self.sample = _Sample(width)
        self.overlapped = 0

    def meets(self, centres: np.ndarray, radii_m: np.ndarray | float) -> np.ndarray:
        return self._tree.query(centres)[0] <= radii_m + self._shares.reach_m

    def _patches(self, tile: Tile) -> np.ndarray:
        """The row and column of each patch that may reach a cell."""
        patches = np.argwhere(np.ones(-(-np.array(tile.shape) // PATCH), bool))
        marks = np.minimum((patches[:, None] + np.mgrid[0:1:3j, 0:1:3j].reshape(2, -1).T) * PATCH, tile.shape)
        points = to_xyz_m(*tile.positions(marks[..., 0], marks[..., 1]))
        on_globe = np.isfinite(points[..., 0])
        centres = np.nansum(points, axis=1) / on_globe.sum(axis=1, keepdims=True).clip(1)
        radii = np.linalg.norm(points - centres[:, None], axis=2).max(axis=1)
        # A patch on the edge of a map of the world has no size that can be told.
        return patches[on_globe.any(axis=1) & self.meets(centres, np.nan_to_num(1.1 * radii, nan=np.inf))]

    def add(self, tile: Tile, earlier: list[Tile]) -> None:
        if isinstance(self._shares, PointShares):
            return
        with open_raster(tile.file) as raster:
            for window in tile.windows(self._patches(tile)):
                lat, lon = tile.positions(*np.mgrid[slice(*window[0]), slice(*window[1])].reshape(2, -1) + 0.5)
                weights = self._shares.of_pixels(tile, window, lat, lon)
                pixels = np.flatnonzero(np.diff(weights.indptr))
                if not len(pixels):
                    continue
                stored = tile.read(raster, window, pixels)
                fresh = self._with_data(stored)
                for other in earlier:
                    for places, _ in self._data_under(other, lat[pixels], lon[pixels]):
                        self.overlapped += int(fresh[places].sum())
                        fresh[places] = False
                stored = stored[fresh]
                self.sample.add(stored)
                self._add_pixels(weights[pixels[fresh]], tile.decoded(stored))

    def _add_pixels(self, weights: sparse.csr_array, values: np.ndarray) -> None:
        touched, columns = np.unique(weights.indices, return_inverse=True)
        narrowed = sparse.csr_array((weights.data, columns, weights.indptr), (len(values), len(touched)))
        sums, counts = totals(sparse.csr_array(narrowed.T), values)
        self._sums[touched] += sums
        self._counts[touched] += counts

    def _with_data(self, stored: np.ndarray) -> np.ndarray:
        """Mark the pixels that have data. Fills become NaN in place."""
        if len(self._fills):
            holes = np.isin(stored, self._fills)
            # Zero is a fill only where it is in every band.
            holes &= (stored != 0) | holes.all(axis=1, keepdims=True)
            self.fills_seen.update(np.unique(stored[holes]).tolist())
            stored[holes] = np.nan
        return ~np.isnan(stored).all(axis=1)

    def _data_under(self, tile: Tile, lat: np.ndarray, lon: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for places, stored in tile.values_at(lat, lon):
            known = self._with_data(stored)
            yield places[known], stored[known]

    def means(self) -> np.ndarray:
        return divided(self._sums, self._counts)

    def fill_from_under(self, vectors: np.ndarray, tile: Tile) -> int:
        """Returns how many cells without a vector got one."""
        lacking, filled = np.flatnonzero(np.isnan(vectors).all(axis=1)), 0
        for places, stored in self._data_under(tile, self._shares.lat[lacking], self._shares.lon[lacking]):
            self.sample.add(stored)
            vectors[lacking[places]] = tile.decoded(stored)
            filled += len(places)
        return filled
