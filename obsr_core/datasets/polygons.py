"""Stored polygons, and the cells that they lie on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import shapely
from scipy import sparse

from obsr_core.datasets.filters import EVERYTHING, Filter
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.targets import Targets, check_cell_count
from obsr_core.grid import sizes
from obsr_core.grid.cells import checked_resolution, find, latlon_to_cells
from obsr_core.grid.overlaps import areas_m2, shared_areas_m2, touched_cells
from obsr_core.grid.sparse_rows import from_arrays, to_arrays
from obsr_core.grid.spots import KEY_RESOLUTION
from obsr_core.storage.cache import cached


@dataclass(frozen=True)
class StoredPolygons:
    """In the order of their keys."""

    ids: pa.Array
    keys: np.ndarray
    values: np.ndarray
    shapes: np.ndarray


@dataclass(frozen=True)
class Members:
    """The sorted cells that polygons lie on, and a row for each polygon with the area that it has in each."""

    cells: np.ndarray
    areas_m2: sparse.csr_array

    def take(self, rows: np.ndarray) -> Members:
        return Members(self.cells, self.areas_m2[rows])

    @classmethod
    def concatenate(cls, parts: Sequence[Members]) -> Members:
        """Join parts of one dataset."""
        return cls(parts[0].cells, sparse.vstack([part.areas_m2 for part in parts], format="csr"))

    def beside(self, chosen: np.ndarray) -> np.ndarray:
        """Return which polygons share a cell with a chosen one, as all that touch it do."""
        return self.areas_m2 @ (chosen.astype(float) @ self.areas_m2) > 0


def keys_of(table: pa.Table) -> np.ndarray:
    """A polygon is known by the cell, a metre across, at a point within it. That gives models its position."""
    return latlon_to_cells(table["lat"].to_numpy(), table["lon"].to_numpy(), KEY_RESOLUTION)


def load_polygons(dataset: Dataset, where: Filter = EVERYTHING) -> StoredPolygons:
    condition, parameters = where.sql()
    table = dataset.query(f"SELECT id, lat, lon, value, geometry FROM data WHERE {condition}", parameters)
    shapes = shapely.from_wkb(table["geometry"].to_numpy())
    return StoredPolygons(table["id"].combine_chunks(), keys_of(table), table["value"].to_numpy(), shapes)


def shapes_of(dataset: Dataset, keys: np.ndarray) -> np.ndarray:
    """None for a key that the dataset lacks."""
    polygons = load_polygons(dataset)
    rows = find(polygons.keys, keys)
    return np.append(polygons.shapes, np.array([None]))[rows]


def members_of(dataset: Dataset, resolution: int, where: Filter) -> Members:
    def compute() -> dict[str, np.ndarray]:
        shapes = load_polygons(dataset, where).shapes
        check_cell_count(int(areas_m2(shapes).sum() / sizes.cell_area_m2(resolution)), resolution)
        cells = touched_cells(shapes, resolution)
        shared = shared_areas_m2(cells, shapes)
        used = np.diff(shared.indptr) > 0
        return {"cells": cells[used], **to_arrays(sparse.csr_array(shared[used].T))}

    arrays = cached("members", [dataset.fingerprint, checked_resolution(resolution), repr(where)], compute)
    return Members(arrays["cells"], from_arrays(arrays))


def polygon_cells(dataset: Dataset, resolution: int, where: Filter = EVERYTHING) -> Targets:
    """Each cell with the number of polygons on it, and the value of the one that covers most of it."""
    members, values = members_of(dataset, resolution, where), load_polygons(dataset, where).values
    by_cell = sparse.csr_array(members.areas_m2.T)
    counts = np.diff(by_cell.indptr)
    largest_first = np.lexsort((-by_cell.data, np.repeat(np.arange(len(counts)), counts)))
    return Targets(members.cells, counts, values[by_cell.indices[largest_first[by_cell.indptr[:-1]]]])
