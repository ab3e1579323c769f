"""Trips as items: whole ones, and ones that are cut into a history and a future."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from obsr_core.datasets.filters import Filter
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.trip_groups import group_keys, has_legs
from obsr_core.datasets.trips import load_trips
from obsr_core.grid.cells import distinct, find
from obsr_core.grid.directions import Compass
from obsr_core.grid.ragged import Ragged
from obsr_core.items.base import LEFT_OUT, TEST, TRAIN, Columns, Items
from obsr_core.items.cuts import SHORTEST_PATH
from obsr_core.scoring.groups import FEWEST_GROUPS, Groups


@dataclass(frozen=True, kw_only=True)
class Trips(Items):
    noun = "trips"

    # The cells that each trip passes, from neighbour to neighbour.
    paths: Ragged
    # By the local clock, and as seconds since 1970.
    departure: np.ndarray
    start_s: np.ndarray
    # Equal for trips of one recording or vehicle. None where each trip stands alone.
    groups: np.ndarray | None = None

    @classmethod
    def load(cls, dataset: Dataset, resolution: int, where: Filter, group: str | None = None) -> Trips:
        """Return a dataset's trips, labelled with their durations in seconds. `group` is a column that joins them."""
        stored = load_trips(dataset, resolution, where)
        return Trips(
            ids=stored.ids,
            keys=np.arange(len(stored.ids)),
            labels=stored.duration_s,
            paths=stored.paths,
            departure=stored.departure,
            start_s=stored.start_s,
            groups=group_keys(dataset, group, where) if group or has_legs(dataset) else None,
        )

    @cached_property
    def compass(self) -> Compass:
        """The numbering of the six directions in the area of these trips."""
        return Compass.around(self.paths.values)

    def footprint(self) -> np.ndarray:
        return distinct(self.paths.values)

    def covered(self, cells: np.ndarray) -> np.ndarray:
        """A trip counts as covered where most of its path is."""
        return self.paths.sums(find(cells, self.paths.values) >= 0) > self.paths.lengths / 2

    def fingerprint_parts(self, labels: np.ndarray) -> list[np.ndarray]:
        return [self.paths.offsets, self.paths.values, labels]

    def sides_on_map(self, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = self.take(sides != LEFT_OUT).footprint()
        is_tested = find(self.take(sides == TEST).footprint(), cells) >= 0
        return cells, np.where(is_tested, TEST, TRAIN)

    def test_columns(self, known: np.ndarray, test: np.ndarray, block_levels: int | None) -> Columns:
        return {} if self.groups is None else {"group": self.groups[test]}

    @classmethod
    def resampling_groups(cls, table: pa.Table) -> Groups:
        """Return recordings or vehicles where there are enough, since their trips err alike."""
        trips = super().resampling_groups(table)
        if "group" not in table.column_names:
            return trips
        groups = table["group"].to_numpy()
        count = len(np.unique(groups))
        if count >= FEWEST_GROUPS:
            return replace(trips, keys=groups)
        caveat = (
            f"The test set has only {count} of the {FEWEST_GROUPS} groups that intervals need, so they resample "
            "trips. Trips of one group err alike, so the intervals are widened, and may still be too narrow."
        )
        return replace(trips, caveat=caveat)


@dataclass(frozen=True, kw_only=True)
class CutTrips(Trips):
    """What follows a trip's history is predicted. Its label is its length in cells, which splits stratify by."""

    noun = f"trips of {SHORTEST_PATH} cells or more"

    # How many cells of each path are its history, and by how many a model continues it.
    seen: np.ndarray
    steps: np.ndarray
    # The paper's cut follows from the paths alone.
    is_papers_cut: bool = True

    @property
    def usable(self) -> np.ndarray:
        return self.paths.lengths >= SHORTEST_PATH

    def histories(self) -> Ragged:
        return self.paths.between(0, self.seen)

    def futures(self) -> Ragged:
        return self.paths.between(self.seen, self.paths.lengths)

    def hidden(self) -> Self:
        return replace(super().hidden(), paths=self.histories())

    def fingerprint_parts(self, labels: np.ndarray) -> list[np.ndarray]:
        cuts = [] if self.is_papers_cut else [self.seen]
        return [*super().fingerprint_parts(labels), *cuts]
