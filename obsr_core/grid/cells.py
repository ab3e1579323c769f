"""Conversions between positions, cells, text and shapes."""

from collections.abc import Sequence

import h3ronpy
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from h3ronpy import vector

from obsr_core.errors import ObsrError
from obsr_core.grid.antimeridian import WIDEST_STRAIGHT_DEG, cut_at_antimeridian, polygon_on_sphere
from obsr_core.grid.lattice import representatives
from obsr_core.grid.ragged import Ragged
from obsr_core.grid.sphere import haversine_m, to_xyz_m
from obsr_core.storage import limits

NO_CELL = np.uint64(0)
_CHUNK = 1_000_000
_MANY_POSITIONS = 10_000


def checked_resolution(resolution: int) -> int:
    if resolution not in limits.RESOLUTIONS:
        first, last = limits.RESOLUTIONS[0], limits.RESOLUTIONS[-1]
        raise ObsrError(f"Resolution {resolution} is not supported. Choose one from {first} to {last}.")
    return resolution


def latlon_to_cells(lat: np.ndarray, lon: np.ndarray, resolution: int) -> np.ndarray:
    lat, lon = (np.ascontiguousarray(degrees, dtype=np.float64) for degrees in (lat, lon))
    if len(lat) < _MANY_POSITIONS or resolution > limits.RESOLUTIONS[-1]:
        return pa.array(vector.coordinates_to_cells(lat, lon, resolution)).to_numpy()
    groups, rows = representatives(lat, lon, resolution)
    return pa.array(vector.coordinates_to_cells(lat[rows], lon[rows], resolution)).to_numpy()[groups]


def distinct(cells: np.ndarray) -> np.ndarray:
    """Sorted, without repeats. Hashing first is much faster than sorting where cells recur."""
    flat = cells.ravel()
    if len(flat) > _CHUNK:  # pandas sizes its hash table by its input.
        flat = np.concatenate([pd.unique(flat[start : start + _CHUNK]) for start in range(0, len(flat), _CHUNK)])
    return np.sort(pd.unique(flat))


def cells_to_latlon(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres, in the shape of `cells`; NaN for NO_CELL."""
    codes, unique = pd.factorize(cells.ravel())
    centres = np.full((2, len(unique)), np.nan)
    real = unique != NO_CELL
    if real.any():
        found = pa.record_batch(vector.cells_to_coordinates(unique[real]))
        centres[:, real] = found["lat"].to_numpy(), found["lng"].to_numpy()
    return centres[0, codes].reshape(cells.shape), centres[1, codes].reshape(cells.shape)


def cells_to_xyz_m(cells: np.ndarray) -> np.ndarray:
    return to_xyz_m(*cells_to_latlon(cells))


def distance_m(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return haversine_m(*cells_to_latlon(first), *cells_to_latlon(second))


def cells_to_hex(cells: np.ndarray) -> pa.Array:
    """Hex strings; null for NO_CELL."""
    cells = np.ascontiguousarray(cells)
    return pa.array(h3ronpy.cells_to_string(pa.array(cells, mask=cells == NO_CELL))).cast(pa.string())


def paths_to_hex(paths: Ragged) -> pa.Array:
    return paths.to_arrow(cells_to_hex(paths.values))


def hex_to_cells(texts: pa.Array | pa.ChunkedArray | pd.Series | Sequence[str]) -> np.ndarray:
    """Cells from hex or decimal strings; NO_CELL where a string names none."""
    strings = pa.chunked_array([pa.array(texts)] if not isinstance(texts, pa.ChunkedArray) else texts)
    strings = strings.cast(pa.string()).combine_chunks()
    return pa.array(h3ronpy.cells_parse(strings, set_failing_to_invalid=True)).fill_null(0).to_numpy()


def resolutions_of(cells: np.ndarray) -> np.ndarray:
    return ((cells >> np.uint64(52)) & np.uint64(15)).astype(int)


def parents(cells: np.ndarray, resolution: int) -> np.ndarray:
    """The enclosing cells; a cell that is already as coarse stays as it is."""
    if not len(cells) or resolution >= resolutions_of(cells[:1])[0]:
        return cells
    unused_digits = np.uint64((1 << 3 * (15 - resolution)) - 1)
    return (cells & ~np.uint64(15 << 52)) | np.uint64(resolution << 52) | unused_digits


def centre_children(cells: np.ndarray) -> np.ndarray:
    """The cell in the middle of each, one resolution finer."""
    finer = int(resolutions_of(cells[:1]).max(initial=0)) + 1
    return (cells + np.uint64(1 << 52)) & ~np.uint64(7 << 3 * (15 - finer))


def find(known: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Where each cell stands in the sorted array `known`; -1 where it is absent."""
    if not len(known):
        return np.full(cells.shape, -1)
    index = np.minimum(np.searchsorted(known, cells), len(known) - 1)
    return np.where(known[index] == cells, index, -1)


def cells_to_polygons(cells: np.ndarray) -> np.ndarray:
    """Return each cell's outline in one piece, in longitude and latitude, for maps and files.

    One that lies on the 180th meridian reaches a little beyond ±180. Cut in two, its box would span the world.
    """
    if not len(cells):
        return np.empty(0, object)
    wkb = pa.array(vector.cells_to_wkb_polygons(np.ascontiguousarray(cells)))
    polygons = shapely.from_wkb(wkb.to_numpy(zero_copy_only=False))
    west, _, east, _ = shapely.bounds(polygons).T
    for index in np.flatnonzero(east - west > WIDEST_STRAIGHT_DEG):
        polygons[index] = polygon_on_sphere(shapely.get_coordinates(polygons[index]))
    return polygons


def cells_to_cut_polygons(cells: np.ndarray) -> np.ndarray:
    """Return the cells' outlines within ±180, for finding what they meet. One on that meridian has two parts."""
    polygons = cells_to_polygons(cells)
    west, _, east, _ = shapely.bounds(polygons).T
    for index in np.flatnonzero((west < -180) | (east > 180)):
        polygons[index] = cut_at_antimeridian(polygons[index])
    return polygons
