"""What moves one cell's prediction up and down."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from obsr_core.items.cells import Cells
from obsr_core.jobs import progress
from obsr_core.mapping.city_map import Mapping
from obsr_core.mapping.reasons import input_names
from obsr_core.mapping.records import Contribution
from obsr_core.mapping.uncertainty import references
from obsr_core.models import trees

_MOST_CELLS = 8000
_MOST_COLUMNS = 40
_ROUNDS = 150
_MOST_SHOWN = 6


@dataclass(frozen=True)
class Surrogate:
    """Trees that imitate the map, whatever model made it, so that LightGBM's Shapley values can take a cell apart."""

    # The trees as LightGBM's text. Empty where the model has no inputs.
    trees: str
    names: np.ndarray
    # A row for each of the map's cells.
    inputs: np.ndarray
    # On cells that the trees had not seen: the R² of their imitation or, for classes, the share that they agree on.
    fidelity: float

    @classmethod
    def of(cls, mapping: Mapping) -> Surrogate:
        cells = Cells.of(mapping.city_map.cells)
        classes = mapping.city_map.summary.classes
        names, _ = input_names(mapping.refit, mapping.model)
        if not len(names) or len(cells) < 10:
            return cls("", np.array([], str), np.empty((len(cells), 0), np.float32), 0.0)

        progress.stage("Working out each cell's reasons")
        rows = references(cells.keys, _MOST_CELLS)
        sample = mapping.model.inputs(cells.take(rows))
        values = mapping.city_map.table["prediction"].iloc[rows].to_numpy()
        settings: dict[str, Any] = {"learning_rate": 0.15, "min_data_in_leaf": 3, "feature_fraction": 1.0}
        rounds = _ROUNDS
        if classes:
            values = pd.Index(classes).get_indexer(values)
            settings |= {"objective": "multiclass", "num_class": len(classes), "lambda_l2": 1.0}
            rounds //= 3
        columns = np.arange(len(names))
        if len(names) > _MOST_COLUMNS:
            gains = trees.grow(sample, values, 0, rounds // 5, **settings).feature_importance("gain")
            columns = np.argsort(-gains, kind="stable")[:_MOST_COLUMNS]

        held_out = np.arange(len(rows)) % 10 == 0
        booster = trees.grow(sample[~held_out][:, columns], values[~held_out], 0, rounds, **settings)
        imitated = trees.predict(booster, sample[held_out][:, columns])
        if classes:
            fidelity = (imitated.argmax(axis=1) == values[held_out]).mean()
        else:
            fidelity = 1 - ((imitated - values[held_out]) ** 2).mean() / (values.var() or 1)
        inputs = np.vstack([chunk[:, columns].astype(np.float32) for chunk in mapping.model.input_chunks(cells)])
        return cls(booster.model_to_string(), names[columns].astype(str), inputs, float(fidelity))

    def contributions(self, row: int, prediction: Any, classes: list[str] | None) -> list[Contribution]:
        """Return the largest first. They are in the prediction's units or, for classes, in log-odds."""
        if not self.trees:
            return []
        booster = trees.import_lightgbm().Booster(model_str=self.trees)
        shapley = np.asarray(booster.predict(self.inputs[[row]], pred_contrib=True))
        *of_inputs, mean = shapley.reshape(-1, len(self.names) + 1)[classes.index(prediction) if classes else 0]
        by_name = pd.Series(of_inputs).groupby(self.names).sum().sort_values(key=abs, ascending=False)
        shown = by_name[:_MOST_SHOWN]
        rest = by_name[_MOST_SHOWN:].sum() if classes else prediction - mean - shown.sum()
        found = [Contribution(name=name, push=push) for name, push in shown.items() if push]
        return [*found, Contribution(name="everything else", push=rest)]
