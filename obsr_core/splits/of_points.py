"""Splits of single rows: at random, by whole cells, and by time."""

import numpy as np

from obsr_core.datasets.store import Dataset
from obsr_core.datasets.targets import aggregate
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import find
from obsr_core.items.points import Points
from obsr_core.items.setting import Setting
from obsr_core.splits.at_random import AtRandom
from obsr_core.splits.base import Division, Split
from obsr_core.splits.latest import by_time
from obsr_core.splits.sides import check_size, stratified


class RandomPoints(AtRandom):
    name = "rows"
    summary = "Single rows at random, a fifth for testing. It tests a new address among known ones."
    kind = Points


class CellsOfPoints(Split[Points]):
    name = "cells"
    title = "whole cells"
    summary = "The rows of whole cells, a fifth for testing. It tests an address with no known one in its cell."
    kind = Points
    options = ("folds",)

    def divide(self, dataset: Dataset, setting: Setting, items: Points) -> Division:
        """Stratify by the cells' sizes, so that a fifth of them holds about a fifth of the rows."""
        cells, _, sizes = aggregate(items.cells, items.labels)
        check_size(len(cells), "cells")
        return Division(items, stratified(cells, sizes, setting)[find(cells, items.cells)])


class LatestPoints(Split[Points]):
    name = "time"
    title = "the latest"
    summary = "The latest fifth of the rows is the test set. It tests the future."
    kind = Points

    def objection(self, dataset: Dataset) -> str | None:
        return None if dataset.record.period else "Its rows have no dates. Import it with --time."

    def divide(self, dataset: Dataset, setting: Setting, items: Points) -> Division:
        undated = int(np.isnat(items.times).sum())
        if undated:
            raise ObsrError(f"{undated:,} rows of {dataset.name} have no date. Mend them, or choose another split.")
        return Division(items, by_time(items.times))
