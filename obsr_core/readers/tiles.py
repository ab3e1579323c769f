"""The GeoTIFF tiles of one embedding: where each lies, and its values a window at a time."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from obsr_core.errors import ObsrError, listing
from obsr_core.grid.sphere import to_xyz_m, turn_deg
from obsr_core.readers.files import File, gather
from obsr_core.readers.positions import to_degrees
from obsr_core.readers.rasters import SUFFIXES, check_one_layer, open_raster
from obsr_core.readers.report import Report

# Pixels along the side of the squares that are read, or passed over, as a whole.
PATCH = 256
_VALUES_A_WINDOW = PATCH * PATCH * 64
_ALPHAEARTH_BANDS, _ALPHAEARTH_NODATA, _ALPHAEARTH_SCALE = 64, -128, 127.5

# The first row, the row after the last, and the same for columns.
Window = tuple[tuple[int, int], tuple[int, int]]


@dataclass(frozen=True)
class Tile:
    file: File
    crs: str
    transform: Any
    shape: tuple[int, int]
    block: tuple[int, int]
    # Numbered from 1, as GDAL does.
    bands: list[int]
    names: list[str]
    # Each band's scale, then each band's offset. None where the values are stored as they are.
    scaling: np.ndarray | None
    quantised: bool = False

    def positions(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Latitude and longitude, or NaN off the globe. The centre of the first pixel is at 0.5, 0.5."""
        x, y = self.transform * (columns, rows)
        if transformer := to_degrees(self.crs):
            x, y = transformer.transform(x, y)
        on_globe = np.abs(y) <= 90
        return np.where(on_globe, y, np.nan), turn_deg(0, np.where(on_globe, x, np.nan))

    def pixels(self, lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which of the positions lie on the tile, and the row and column of each of those."""
        if transformer := to_degrees(self.crs):
            x, y = transformer.transform(lon, lat, direction="INVERSE")
        else:
            # Some rasters count longitudes from 0 to 360.
            middle = (self.transform * (self.shape[1] / 2, self.shape[0] / 2))[0]
            x, y = middle + turn_deg(middle, lon), lat
        with np.errstate(invalid="ignore"):
            columns, rows = ~self.transform * (x, y)
        inside = np.flatnonzero((rows >= 0) & (rows < self.shape[0]) & (columns >= 0) & (columns < self.shape[1]))
        return inside, rows[inside].astype(int), columns[inside].astype(int)

    @cached_property
    def lattice(self) -> tuple[np.ndarray, np.ndarray]:
        """Positions spread over the tile, from edge to edge."""
        lat, lon = self.positions(*np.mgrid[0 : self.shape[0] : 17j, 0 : self.shape[1] : 17j].reshape(2, -1))
        return lat[np.isfinite(lat)], lon[np.isfinite(lat)]

    @cached_property
    def ball(self) -> tuple[np.ndarray, float]:
        """The centre and radius, in metres, of a ball that holds the tile."""
        points = to_xyz_m(*self.lattice)
        return points.mean(axis=0), 1.1 * float(np.linalg.norm(points - points.mean(axis=0), axis=1).max())

    @property
    def pixel_m(self) -> float:
        """The side of a square with the area of a pixel in the middle."""
        corner, *ends = to_xyz_m(*self.positions(*(np.array([[0, 0], [1, 0], [0, 1]]) + np.divide(self.shape, 2)).T))
        return float(np.linalg.norm(np.cross(*(ends - corner))) ** 0.5)

    def windows(self, patches: np.ndarray) -> Iterator[Window]:
        """Windows over the patches, given by row and column, in an order that unpacks each block of the file once."""
        corners = patches * PATCH
        if self.block[1] >= self.shape[1]:
            rows = {int(top): corners[corners[:, 0] == top, 1] for top in np.unique(corners[:, 0])}
            spans = [(top, int(lefts.min()), int(lefts.max()) + PATCH) for top, lefts in rows.items()]
        else:
            order = np.lexsort((corners // self.block).T[::-1])
            spans = [(top, left, left + PATCH) for top, left in corners[order].tolist()]
        for top, left, right in spans:
            bottom, right = min(top + PATCH, self.shape[0]), min(right, self.shape[1])
            step = max(1, _VALUES_A_WINDOW // ((right - left) * len(self.bands)))
            yield from (((row, min(row + step, bottom)), (left, right)) for row in range(top, bottom, step))

    def read(self, raster: Any, window: Window, pixels: np.ndarray | slice) -> np.ndarray:
        """A row of stored values for each of some pixels, numbered through the window row by row.

        NaN is what the file declares as no data.
        """
        from rasterio.enums import MaskFlags

        stored = raster.read(self.bands, window=window).reshape(len(self.bands), -1).T[pixels]
        with np.errstate(over="ignore"):
            values = stored.astype(np.float32)
        values[np.isinf(values)] = np.nan
        if self.quantised:
            values[stored == _ALPHAEARTH_NODATA] = np.nan
        if raster.nodata is not None:
            values[stored == raster.nodata] = np.nan
        if MaskFlags.per_dataset in raster.mask_flag_enums[0]:
            values[raster.read_masks(1, window=window).ravel()[pixels] == 0] = np.nan
        return values

    def decoded(self, stored: np.ndarray) -> np.ndarray:
        """The values that stored ones stand for."""
        if self.quantised:
            return _dequantised(stored)
        if self.scaling is None:
            return stored
        return stored * self.scaling[0] + self.scaling[1]

    def values_at(self, lat: np.ndarray, lon: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Window by window, the places of the positions that lie in it and the stored values under them."""
        inside, rows, columns = self.pixels(lat, lon)
        if not len(inside):
            return
        with open_raster(self.file) as raster:
            for window in self.windows(np.unique(np.column_stack([rows, columns]) // PATCH, axis=0)):
                (top, bottom), (left, right) = window
                if (here := (rows >= top) & (rows < bottom) & (columns >= left) & (columns < right)).any():
                    pixels = (rows[here] - top) * (right - left) + columns[here] - left
                    yield inside[here], self.read(raster, window, pixels)


def _dequantised(stored: np.ndarray) -> np.ndarray:
    return stored * (np.abs(stored) / np.float32(_ALPHAEARTH_SCALE**2))


def holds_tiles(path: Path) -> bool:
    """Whether a file, folder or archive is to be read as a raster."""
    names = [path.name]
    if path.is_dir():
        names = [each.name for each in path.rglob("*")]
    elif path.suffix.lower() == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
        except zipfile.BadZipFile:  # Reading it as a table names the damage.
            return False
    suffixes = {Path(name.lower().removesuffix(".gz")).suffix for name in names}
    found = not suffixes.isdisjoint(SUFFIXES)
    if ".npy" in suffixes and (found or len(suffixes) == 1):
        raise ObsrError(
            f"{path.name} holds NumPy arrays, which have no position on the map. Export them as GeoTIFF, as Tessera's "
            "library does, or as a table with a column of cells."
        )
    return found


def open_tiles(path: Path, scratch: Path, report: Report) -> list[Tile]:
    """Only their headers are read. Those of an archive are unpacked into `scratch`."""
    tiles = [_tile(file, report) for file in gather([path], SUFFIXES, scratch, report)]
    _check_same_bands(tiles)
    check_one_layer([(tile.file, tile.crs) for tile in tiles])
    return tiles


def _tile(file: File, report: Report) -> Tile:
    with open_raster(file) as raster:
        if not raster.crs or not (raster.crs.is_geographic or raster.crs.is_projected):
            raise ObsrError(f"{file.name} names no CRS. Set it, as in `rio edit-info --crs EPSG:32616 FILE`.")
        if "complex" in raster.dtypes[0]:
            raise ObsrError(f"{file.name} holds complex numbers. Export each part as a band of its own.")
        bands = [band for band, use in enumerate(raster.colorinterp, 1) if use.name != "alpha"]
        if len(bands) < raster.count:
            report.note(f"{file.name} has a band that is marked as transparency, so it is no dimension.", "alpha")
        names = [raster.descriptions[band - 1] or "" for band in bands]
        scaling = None
        if set(raster.scales) != {1} or any(raster.offsets):
            scaling = np.array([raster.scales, raster.offsets], np.float32)[:, np.subtract(bands, 1)]
        crs = raster.crs.to_wkt()
        tile = Tile(file, crs, raster.transform, raster.shape, raster.block_shapes[0], bands, names, scaling)
        if tile.transform.is_degenerate or not len(tile.lattice[0]):
            raise ObsrError(
                f"{file.name} lies nowhere on the globe, so its CRS is not that of its coordinates. Set it."
            )
        return replace(tile, quantised=_is_quantised(tile, raster))


def _is_quantised(tile: Tile, raster: Any) -> bool:
    """Whether the tile holds AlphaEarth's steps from -127 to 127, in whatever type a GIS has saved them."""
    has_all_bands = len(tile.bands) == _ALPHAEARTH_BANDS
    if any(tile.names):
        has_its_header = all(re.fullmatch(r"A\d\d", name) for name in tile.names)
    else:
        has_its_header = has_all_bands and raster.nodata == _ALPHAEARTH_NODATA
    if tile.scaling is not None or not (has_its_header or has_all_bands):
        return False
    if has_its_header and raster.dtypes[0] == "int8":
        return True
    steps = _pixels_within_steps(tile, raster)
    if not len(steps):
        return False
    if has_its_header and (steps % 1 == 0).all() and np.abs(steps).max() > 1:
        return True
    # Its vectors have length one, and resampling shortens them only a little.
    return has_all_bands and bool(0.85 < np.median(np.linalg.norm(_dequantised(steps), axis=1)) < 1.05)


def _pixels_within_steps(tile: Tile, raster: Any) -> np.ndarray:
    """Return the pixels with data of the window nearest to the middle that has some, or none if they are no steps."""
    patches = np.argwhere(np.ones(-(-np.array(tile.shape) // PATCH), bool))
    for index in np.argsort(np.abs(patches - patches.mean(axis=0)).sum(axis=1)):
        for window in tile.windows(patches[[index]]):
            values = tile.read(raster, window, slice(None, None, 7))
            # A fill is the same in every band.
            varies = np.ptp(values, axis=1) > 0 if len(tile.bands) > 1 else np.abs(values[:, 0]) <= 127
            if varies.any():
                return values[varies] if np.abs(values[varies]).max() <= 128 else values[:0]
    return np.empty((0, len(tile.bands)))


def _check_same_bands(tiles: Sequence[Tile]) -> None:
    first = next((tile for tile in tiles if any(tile.names)), tiles[0])
    for tile in tiles:
        if len(tile.names) != len(first.names) or (any(tile.names) and tile.names != first.names):
            raise ObsrError(
                f"{tile.file.name} has other bands than {first.file.name}: {_bands(tile)} against {_bands(first)}. "
                "Keep only the tiles of one embedding together."
            )


def _bands(tile: Tile) -> str:
    return f"{len(tile.names)} ({listing(tile.names, 3)})" if any(tile.names) else str(len(tile.names))
