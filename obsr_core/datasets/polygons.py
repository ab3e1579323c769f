"""Stored polygons, and the cells that they lie on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import shapely
from scipy import sparse

from obsr_core.datasets.filters import EVERYTHING, Filter
from obsr_core.datasets.items import Items, Members
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.targets import Targets, check_cell_count
from obsr_core.grid import sizes
from obsr_core.grid.cells import checked_resolution, find, latlon_to_cells
from obsr_core.grid.overlaps import areas_m2, shared_areas_m2, touched_cells
from obsr_core.grid.ragged import Ragged
from obsr_core.grid.sparse_rows import from_arrays, to_arrays
from obsr_core.storage.cache import cached

KEY_RESOLUTION = 15


@dataclass(frozen=True)
class Polygons:
    """In the order of their keys."""

    ids: pa.Array
    keys: np.ndarray
    values: np.ndarray
    shapes: np.ndarray


def keys_of(table: pa.Table) -> np.ndarray:
    """A polygon is known by the cell, a metre across, at a point within it. That gives models its position."""
    return latlon_to_cells(table["lat"].to_numpy(), table["lon"].to_numpy(), KEY_RESOLUTION)


def load_polygons(dataset: Dataset, where: Filter = EVERYTHING) -> Polygons:
    condition, parameters = where.sql()
    table = dataset.query(f"SELECT id, lat, lon, value, geometry FROM data WHERE {condition}", parameters)
    shapes = shapely.from_wkb(table["geometry"].to_numpy())
    return Polygons(table["id"].combine_chunks(), keys_of(table), table["value"].to_numpy(), shapes)


def shapes_of(dataset: Dataset, keys: np.ndarray) -> np.ndarray:
    """None for a key that the dataset lacks."""
    polygons = load_polygons(dataset)
    rows = find(polygons.keys, keys)
    return np.append(polygons.shapes, np.array([None]))[rows]


def _members(dataset: Dataset, resolution: int, where: Filter) -> Members:
    def compute() -> dict[str, np.ndarray]:
        shapes = load_polygons(dataset, where).shapes
        check_cell_count(int(areas_m2(shapes).sum() / sizes.cell_area_m2(resolution)), resolution)
        cells = touched_cells(shapes, resolution)
        shared = shared_areas_m2(cells, shapes)
        used = np.diff(shared.indptr) > 0
        return {"cells": cells[used], **to_arrays(sparse.csr_array(shared[used].T))}

    arrays = cached("members", [dataset.fingerprint, checked_resolution(resolution), repr(where)], compute)
    return Members(arrays["cells"], from_arrays(arrays))


def polygon_items(dataset: Dataset, resolution: int, where: Filter = EVERYTHING) -> Items:
    polygons = load_polygons(dataset, where)
    return Items(
        ids=polygons.ids,
        paths=Ragged(polygons.keys, np.arange(len(polygons.keys) + 1)),
        labels=polygons.values,
        keys=polygons.keys,
        usable=np.ones(len(polygons.keys), bool),
        classes=tuple(dataset.classes),
        members=_members(dataset, resolution, where),
        grain=dataset.record.grain or dataset.entry.resolution,
    )


def polygon_cells(dataset: Dataset, resolution: int, where: Filter = EVERYTHING) -> Targets:
    """Each cell with the number of polygons on it, and the value of the one that covers most of it."""
    members, values = _members(dataset, resolution, where), load_polygons(dataset, where).values
    by_cell = sparse.csr_array(members.areas_m2.T)
    counts = np.diff(by_cell.indptr)
    largest_first = np.lexsort((-by_cell.data, np.repeat(np.arange(len(counts)), counts)))
    return Targets(members.cells, counts, values[by_cell.indices[largest_first[by_cell.indptr[:-1]]]])
