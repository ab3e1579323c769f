"""Single rows at random, as the paper's counts for King County imply."""

import numpy as np

from obsr_core.datasets.store import Dataset
from obsr_core.datasets.targets import aggregate, point_cells
from obsr_core.items.base import TEST, TRAIN, VALIDATION
from obsr_core.items.cells import Cells
from obsr_core.items.setting import Setting
from obsr_core.splits.base import Division, Split
from obsr_core.splits.sides import stratified


class RowsOfCells(Split[Cells]):
    name = "rows"
    title = "single rows, which leak"
    summary = "Single rows at random, so one cell can be on both sides. It is here to show what such a leak does."
    kind = Cells
    leaky = True

    def objection(self, dataset: Dataset) -> str | None:
        if dataset.classes:
            return "It is for numbers, which can be averaged on each side."
        if dataset.counts_points:
            return "Splitting rows would change the counts that are to be predicted."
        return None

    def divide(self, dataset: Dataset, setting: Setting, items: Cells) -> Division:
        """Each side's rows make cells of their own."""
        cell_of_row, values = point_cells(dataset, setting.resolution, setting.where)
        side_of_row = stratified(np.arange(len(values)), np.zeros(len(values)), setting)
        cells, labels, sides = [], [], []
        for side in (TRAIN, VALIDATION, TEST):
            on_side = side_of_row == side
            occupied, sums, counts = aggregate(cell_of_row[on_side], values[on_side])
            cells.append(occupied)
            labels.append(sums / counts)
            sides.append(np.full(len(occupied), side, np.int8))
        return Division(Cells.of(np.concatenate(cells), np.concatenate(labels)), np.concatenate(sides))
