"""GeoTIFF files: opening one, and what can be told from where its pixels lie."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import shapely

from obsr_core.errors import ObsrError
from obsr_core.readers.files import File, UnknownFormat
from obsr_core.readers.no_data import refuse

SUFFIXES = (".tif", ".tiff")
_CACHE_MB = 128
# The tiles of one layer share a margin, which is less than this share of a tile.
_WIDEST_MARGIN = 0.25
_PROBED_ROWS = 64


@contextmanager
def open_raster(file: File) -> Iterator[Any]:
    """A rasterio dataset. A fault in reading it, within the block, is an ObsrError."""
    import warnings

    import rasterio
    from rasterio.errors import NotGeoreferencedWarning, RasterioError

    try:
        with rasterio.Env(GDAL_CACHEMAX=_CACHE_MB << 20):
            with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
                # GDAL goes by content, and some of its other formats can point at any file or address.
                raster = rasterio.open(file.path.absolute(), driver="GTiff")
            with raster:
                if raster.transform.is_identity:
                    raise ObsrError(f"{file.name} is a picture with no position on the map. Export it as a GeoTIFF.")
                yield raster
    except RasterioError as error:
        raise ObsrError(f"{file.name} is damaged, or is not a GeoTIFF. Export or download it again.") from error


@contextmanager
def offering_geotiff() -> Iterator[None]:
    """Add GeoTIFF to the list of formats, where a file that is no GeoTIFF was tried as a table."""
    try:
        yield
    except UnknownFormat as error:
        raise ObsrError(
            f"{error} A raster is read as GeoTIFF (.tif). Convert NetCDF, VRT or another format first, as in "
            "`rio convert FILE out.tif`."
        ) from error


def inside_rows(marked: np.ndarray) -> np.ndarray:
    """Keep the marks that have an unmarked pixel on both sides in their row."""
    after_first = np.logical_or.accumulate(~marked, axis=1)
    before_last = np.logical_or.accumulate(~marked[:, ::-1], axis=1)[:, ::-1]
    return marked & after_first & before_last


def check_not_clipped(file: File, bands: Sequence[int]) -> None:
    """Refuse zeros that frame the data, as a clip without a nodata value leaves them. Real zeros lie within it too."""
    with open_raster(file) as raster:
        rows = np.unique(np.linspace(0, raster.height - 1, _PROBED_ROWS).astype(int)).tolist()
        lines = [raster.read(list(bands), window=((row, row + 1), (0, raster.width)), masked=True) for row in rows]
    zeros = np.asarray(np.ma.filled(np.ma.concatenate(lines, axis=1) == 0, False).all(axis=0))
    if 0.01 < zeros.mean() < 1 and inside_rows(zeros).sum() < zeros.sum() / 3:
        refuse(file.name, "zero around its edges, as outside a clip", "0")


def check_one_layer(tiles: Sequence[tuple[File, str]]) -> None:
    """Refuse tiles, each given with its CRS, that have data for the same ground, as those of two years do."""
    if len(tiles) < 2:
        return
    extents = np.array([_extent(*tile) for tile in tiles])
    areas = shapely.area(extents)
    for first, second in shapely.STRtree(extents).query(extents).T:
        shared = shapely.intersection(extents[first], extents[second]).area
        if first >= second or shared <= _WIDEST_MARGIN * min(areas[first], areas[second]):
            continue
        smaller, larger = sorted([first, second], key=areas.__getitem__)
        if _share_data(tiles[smaller], tiles[larger]):
            raise ObsrError(
                f"{tiles[first][0].name} and {tiles[second][0].name} cover the same ground, as two years or two "
                "measures do. Keep the tiles of one year together, each with all its bands, and give one at a time."
            )


def _extent(file: File, crs: str) -> shapely.Polygon:
    from rasterio.warp import transform_bounds

    with open_raster(file) as raster:
        left, bottom, right, top = raster.bounds
    west, south, east, north = transform_bounds(crs, "EPSG:4326", left, min(bottom, top), right, max(bottom, top))
    return shapely.box(west, south, east + 360 * (east < west), north)


def _share_data(tile: tuple[File, str], other: tuple[File, str]) -> bool:
    """Neighbouring countries or UTM zones overlap in extent, and each has no data on the other's side."""
    from pyproj import Transformer

    with open_raster(tile[0]) as raster, open_raster(other[0]) as other_raster:
        if (tile[1], raster.transform, raster.shape) == (other[1], other_raster.transform, other_raster.shape):
            return True
        rows, columns = (np.mgrid[:16, :16].reshape(2, -1) + 0.5) / 16
        x, y = raster.transform * (columns * raster.width, rows * raster.height)
        here = _has_data(raster, x, y)
        there = _has_data(other_raster, *Transformer.from_crs(tile[1], other[1], always_xy=True).transform(x, y))
    return bool((here & there).sum() > _WIDEST_MARGIN * here.sum())


def _has_data(raster: Any, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        columns, rows = np.floor(~raster.transform * (x, y))
    found = (rows >= 0) & (rows < raster.height) & (columns >= 0) & (columns < raster.width)
    for index in np.flatnonzero(found):
        window = (rows[index], rows[index] + 1), (columns[index], columns[index] + 1)
        value = raster.read(1, window=window, masked=True).filled(0).item()
        found[index] = np.isfinite(value) and value != 0
    return found
