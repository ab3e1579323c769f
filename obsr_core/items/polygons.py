"""Polygons as items. A polygon's vector is the mean, by area, of those of the cells that it lies on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from obsr_core.datasets.filters import Filter
from obsr_core.datasets.polygons import Members, load_polygons, members_of, shapes_of
from obsr_core.datasets.store import Dataset
from obsr_core.grid.cells import find, resolutions_of
from obsr_core.grid.spots import KEY_RESOLUTION
from obsr_core.items.base import Columns, Matrix
from obsr_core.items.places import Places

_COLUMNS_A_PASS = 32


@dataclass(frozen=True, kw_only=True)
class Polygons(Places):
    noun = "polygons"
    pools_vectors = True

    members: Members

    @classmethod
    def load(cls, dataset: Dataset, resolution: int, where: Filter) -> Polygons:
        stored = load_polygons(dataset, where)
        return cls(
            ids=stored.ids,
            keys=stored.keys,
            labels=stored.values,
            classes=tuple(dataset.classes),
            points=np.ones(len(stored.keys)),
            members=members_of(dataset, resolution, where),
            grain=dataset.record.grain or dataset.entry.resolution,
        )

    def pool(self, cells: np.ndarray, vectors: Matrix) -> tuple[np.ndarray, Matrix]:
        if len(cells) and resolutions_of(cells[-1:])[0] == KEY_RESOLUTION:
            # The embedding was joined by id, so no neighbour blurs a polygon's vector.
            own_rows = find(cells, np.sort(self.keys))
            own_rows = own_rows[own_rows >= 0]
            return cells[own_rows], vectors[own_rows]
        rows = find(cells, self.members.cells)
        with_vector = np.flatnonzero(rows >= 0)
        picking = sparse.csr_array(
            (np.ones(len(with_vector)), (with_vector, rows[with_vector])), shape=(len(rows), len(cells))
        )
        areas = self.members.areas_m2 @ picking
        totals = areas.sum(axis=1)
        covered = np.flatnonzero(totals)
        covered = covered[np.argsort(self.keys[covered], kind="stable")]
        weights = sparse.csr_array(sparse.diags_array(1 / totals[covered]) @ areas[covered], dtype=np.float32)
        return self.keys[covered], _weighted_means(weights, vectors)

    def grid_cells(self) -> np.ndarray:
        return self.members.cells

    def buffer(self, chosen: np.ndarray, levels: int) -> np.ndarray:
        return self.members.beside(chosen)

    def touching(self, known: np.ndarray, test: np.ndarray) -> np.ndarray:
        return self.members.beside(known)[test]

    def overlap_with(self, tested: Self) -> dict[str, np.ndarray]:
        shared = find(tested.members.cells, self.members.cells) >= 0
        return {"lie on cells that are tested": self.members.areas_m2 @ shared > 0}

    def keys_within(self, dataset: Dataset, resolution: int, where: Filter) -> np.ndarray:
        return load_polygons(dataset, where).keys

    def outlines(self, dataset: Dataset) -> np.ndarray:
        return shapes_of(dataset, self.keys)

    def test_columns(self, known: np.ndarray, test: np.ndarray, block_levels: int | None) -> Columns:
        return super().test_columns(known, test, block_levels) | {"key": self.keys[test]}


def _weighted_means(weights: sparse.csr_array, vectors: Matrix) -> Matrix:
    """Return a row for each row of weights. A missing value is left out of its mean."""
    if not isinstance(vectors, np.ndarray):
        return sparse.csr_array(weights @ vectors)
    means = np.empty((weights.shape[0], vectors.shape[1]), np.float32)
    for start in range(0, vectors.shape[1], _COLUMNS_A_PASS):
        columns = slice(start, start + _COLUMNS_A_PASS)
        values = vectors[:, columns]
        with np.errstate(invalid="ignore"):
            means[:, columns] = (weights @ np.nan_to_num(values)) / (weights @ ~np.isnan(values))
    return means
