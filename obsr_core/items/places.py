"""Items that lie at one position each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
from scipy.spatial import KDTree

from obsr_core.datasets.filters import Filter
from obsr_core.datasets.store import Dataset
from obsr_core.grid.cells import NO_CELL, cells_to_xyz_m, distinct, find, hex_to_cells, parents, resolutions_of
from obsr_core.grid.rings import adjacent
from obsr_core.items.base import Columns, Items
from obsr_core.scoring.groups import FEWEST_GROUPS, Groups

BLOCK_LEVELS = 2
_MOST_CITIES = 30


def nearest_m(known: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return the distance from each cell to the nearest of the known cells."""
    return KDTree(cells_to_xyz_m(known)).query(cells_to_xyz_m(cells))[0]


@dataclass(frozen=True, kw_only=True)
class Places(Items):
    """A place's key is the H3 cell at its position."""

    noun = "places"
    # Whether several can have one position, as two sales of a house do.
    shares_keys: ClassVar[bool] = False

    # The resolution whose cells are about the size of the places. Blocks are counted up from it.
    grain: int
    # How many points each label is a mean of, which says how far to trust it. It is one where that is not known.
    points: np.ndarray

    def hidden(self) -> Self:
        return replace(super().hidden(), points=np.ones(len(self)))

    def covered(self, cells: np.ndarray) -> np.ndarray:
        return find(cells, self.vector_keys) >= 0

    def grid_cells(self) -> np.ndarray:
        """Return the sorted cells of the grid that the places lie on."""
        return self.footprint()

    def vectors(self) -> np.ndarray:
        """Return each place's standardised vector."""
        return self.embedding(self.vector_keys)

    def label_columns(self) -> np.ndarray:
        """Return the labels as one column, or as a column of ones and zeros for each class."""
        if self.classes:
            return np.eye(len(self.classes))[self.labels.astype(int)]
        return self.labels[:, None]

    def blocks(self, levels: int) -> np.ndarray:
        """Return the block that each place lies in: the cell that is `levels` resolutions coarser than it."""
        return self._blocks_of(self.keys, levels)

    def _blocks_of(self, cells: np.ndarray, levels: int) -> np.ndarray:
        return parents(cells, max(self.grain - levels, 0))

    def next_to_blocks(self, chosen: np.ndarray, levels: int) -> np.ndarray:
        """Return which places have a neighbouring cell, occupied or not, in the block of a chosen place."""
        cells = parents(self.keys, self.grain)
        around = adjacent(cells)
        around = np.where(around == NO_CELL, cells[:, None], around)
        chosen_blocks = distinct(self.blocks(levels)[chosen])
        found = find(chosen_blocks, self._blocks_of(around.ravel(), levels))
        return found.reshape(around.shape).max(axis=1) >= 0

    def buffer(self, chosen: np.ndarray, levels: int) -> np.ndarray:
        """Return which places a block split leaves out beside the chosen ones."""
        return self.next_to_blocks(chosen, levels)

    def footprint(self) -> np.ndarray:
        return distinct(self.vector_keys)

    def fingerprint_parts(self, labels: np.ndarray) -> list[np.ndarray]:
        return [np.arange(len(self) + 1), self.keys, labels]

    def count_sides(self, known: np.ndarray, test: np.ndarray) -> dict[str, int]:
        # Under a split of rows, one cell can be an item of each side.
        known_keys = np.unique(self.keys[known])
        shared = find(known_keys, self.keys[test]) >= 0
        return {"train": len(known_keys), "shared_cells": int(shared.sum())}

    def sides_on_map(self, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells, first = np.unique(self.vector_keys, return_index=True)
        return cells, sides[first].astype(int)

    def overlap_with(self, tested: Self) -> dict[str, np.ndarray]:
        return {"are tested too": find(np.sort(tested.keys), self.keys) >= 0}

    def keys_within(self, dataset: Dataset, resolution: int, where: Filter) -> np.ndarray:
        """Return the sorted keys of the dataset's places that meet a condition."""
        raise NotImplementedError

    def cities(self, dataset: Dataset, resolution: int) -> np.ndarray | None:
        if not 1 < len(dataset.cities) <= _MOST_CITIES:
            return None
        names = np.full(len(self), None, object)
        for city in dataset.cities:
            names[find(self.keys_within(dataset, resolution, Filter(city)), self.keys) >= 0] = city
        return names

    def test_columns(self, known: np.ndarray, test: np.ndarray, block_levels: int | None) -> Columns:
        return {
            "block": self._blocks_of(self.keys[test], block_levels or BLOCK_LEVELS),
            "nearest_train_m": nearest_m(self.keys[known], self.keys[test]),
        }

    @staticmethod
    def keys_in(table: pa.Table) -> np.ndarray:
        """Return the key of each row of a run's table. A cell's id is its key, and other places have a column."""
        if "key" in table.column_names:
            return table["key"].to_numpy()
        return hex_to_cells(table["id"])

    @classmethod
    def resampling_groups(cls, table: pa.Table) -> Groups:
        """Return spatial blocks, since nearby places err alike. Where they are too few, their largest parts serve."""
        blocks = replace(super().resampling_groups(table), keys=table["block"].to_numpy())
        count = len(distinct(blocks.keys))
        if count >= FEWEST_GROUPS:
            return blocks
        keys = cls.keys_in(table)
        for resolution in range(resolutions_of(blocks.keys)[0] + 1, resolutions_of(keys)[0] + 1):
            areas = parents(keys, resolution)
            area_count = len(distinct(areas))
            if area_count >= FEWEST_GROUPS:
                return replace(blocks, keys=areas, caveat=_few_blocks(count, area_count, blocks.folded))
        return blocks


def _few_blocks(blocks: int, areas: int, folded: bool) -> str:
    caveat = (
        f"The test set has only {blocks} of the {FEWEST_GROUPS} blocks that intervals need, so they resample {areas} "
        "smaller areas. Neighbouring areas err alike, so the intervals are widened, and may still be too narrow."
    )
    return caveat if folded else f"{caveat} --folds 5 tests every block."
