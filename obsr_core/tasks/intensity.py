"""The number of points in each cell, on the paper's scale from 0 to 1."""

from typing import Any

import numpy as np
import pyarrow as pa

from obsr_core.datasets.store import Dataset
from obsr_core.datasets.study_area import study_area
from obsr_core.grid.cells import find
from obsr_core.items.base import Columns
from obsr_core.items.cells import Cells
from obsr_core.items.places import Places
from obsr_core.items.setting import Setting
from obsr_core.scoring.forecasts import Predicted
from obsr_core.tasks.folds import Fold
from obsr_core.tasks.scales import UnitScale
from obsr_core.tasks.values import MeanValue


def _scoring_scale(fold: Fold[Cells]) -> UnitScale:
    """Return the scale of the run's table. Folds are scored together on one that no model sees."""
    counts = fold.items.labels
    return UnitScale.spanning(counts if fold.setting.options["folds"] else counts[fold.known])


class Intensity(MeanValue):
    name = "intensity"
    title = "Counts by cell"
    main_metrics = ("r2", "rmse", "mae")
    options = ("empty",)
    counts = True

    def suits(self, dataset: Dataset) -> bool:
        return dataset.counts_points and not dataset.entry.task

    def target(self, dataset: Dataset) -> tuple[str, str]:
        return f"{dataset.entry.target}, scaled 0 to 1", ""

    def cells(self, dataset: Dataset, setting: Setting) -> np.ndarray:
        if setting.options["empty"] == "zero":
            return study_area(dataset, setting.resolution, setting.where)
        return super().cells(dataset, setting)

    def items(self, dataset: Dataset, setting: Setting) -> Places:
        occupied = super().items(dataset, setting)
        if setting.options["empty"] == "skip":
            return occupied
        cells = self.cells(dataset, setting)
        rows = find(occupied.keys, cells)
        return Cells.of(cells, np.where(rows >= 0, occupied.labels[rows], 0))

    def scale(self, known_labels: np.ndarray) -> UnitScale:
        return UnitScale.spanning(known_labels)

    def finished(self, predicted: Predicted) -> np.ndarray:
        return np.clip(np.asarray(predicted), 0, 1)

    def truth_columns(self, fold: Fold[Cells]) -> Columns:
        return {"truth": _scoring_scale(fold).apply(fold.items.labels[fold.test])}

    def prediction_columns(self, fold: Fold[Cells], predicted: Predicted) -> Columns:
        values = np.asarray(predicted, float)
        if fold.setting.options["folds"]:
            values = _scoring_scale(fold).apply(fold.scale.invert(values))
        return {"prediction": values}

    def facts(self, fold: Fold[Cells], table: pa.Table) -> dict[str, Any]:
        scale = _scoring_scale(fold)
        return {"scaling": [scale.low, scale.high]}

    def doubts(self, predicted: Predicted, fold: Fold[Cells]) -> list[str]:
        values = np.asarray(predicted)
        outside = int(((values < 0) | (values > 1)).sum())
        if not outside:
            return []
        warning = f"{outside:,} of {len(values):,} predictions lie outside the scale from 0 to 1, and were clipped."
        if values.max() >= 2:
            scale = _scoring_scale(fold)
            warning += (
                f" They reach {values.max():,.0f}, so they look like counts. If they are, this score means nothing: "
                f"submit (count − {scale.low:g}) / {scale.high - scale.low or 1:g}, the scale of the labels that "
                "`obsr split` writes."
            )
        return [warning]


class CrimeActivity(Intensity):
    name = "cap"
    title = "Crime counts by cell"

    def suits(self, dataset: Dataset) -> bool:
        return dataset.entry.task == self.name
