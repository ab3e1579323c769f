"""What pushes one cell's prediction up and down."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from obsr_core.jobs import progress
from obsr_core.mapping.city_map import Mapping
from obsr_core.mapping.reasons import column_names
from obsr_core.mapping.uncertainty import references
from obsr_core.models import trees

_MOST_CELLS = 8000
_MOST_COLUMNS = 40
_ROUNDS = 150
_MOST_SHOWN = 6


@dataclass(frozen=True)
class Pushes:
    """Trees that imitate the map, whatever model made it, so that LightGBM's Shapley values can take a cell apart."""

    # The trees as LightGBM's text. Empty where the model has no inputs.
    imitation: str
    names: np.ndarray
    # A row for each of the map's cells.
    inputs: np.ndarray
    # On cells that the trees had not seen: the R² of their imitation or, for classes, the share that they agree on.
    fidelity: float

    @classmethod
    def of(cls, mapping: Mapping) -> Pushes:
        city_map, trained = mapping.city_map, mapping.trained
        names, classes = column_names(mapping.refit, trained)[0], city_map.about["classes"]
        if not len(names) or len(city_map.cells) < 10:
            return cls("", np.array([], str), np.empty((len(city_map.cells), 0), np.float32), 0.0)
        progress.stage("Working out each cell's reasons")
        rows = references(city_map.cells, _MOST_CELLS)
        sample, goal = trained.fitted.inputs(city_map.cells[rows]), city_map.table["prediction"].iloc[rows]
        values = pd.Index(classes).get_indexer(goal) if classes else goal.to_numpy()
        settings: dict[str, Any] = {"learning_rate": 0.15, "min_data_in_leaf": 3, "feature_fraction": 1.0}
        settings |= {"objective": "multiclass", "num_class": len(classes), "lambda_l2": 1.0} if classes else {}
        rounds, columns = _ROUNDS // 3 if classes else _ROUNDS, np.arange(len(names))
        if len(names) > _MOST_COLUMNS:
            gains = trees.grow(sample, values, 0, rounds // 5, **settings).feature_importance("gain")
            columns = np.argsort(-gains, kind="stable")[:_MOST_COLUMNS]
        seen = np.arange(len(rows)) % 10 > 0
        booster = trees.grow(sample[seen][:, columns], values[seen], 0, rounds, **settings)
        guess, wanted = trees.predict(booster, sample[~seen][:, columns]), values[~seen]
        missed = (
            (guess.argmax(axis=1) != wanted).mean() if classes else ((guess - wanted) ** 2).mean() / (values.var() or 1)
        )
        inputs = np.vstack([chunk[:, columns].astype(np.float32) for chunk in trained.chunks(city_map.cells)])
        return cls(booster.model_to_string(), names[columns].astype(str), inputs, float(1 - missed))

    def at(self, row: int, prediction: Any, classes: list[str] | None) -> list[dict[str, Any]]:
        """Largest first, from the map's mean. In the prediction's units or, for classes, in log-odds."""
        if not self.imitation:
            return []
        booster = trees.import_lightgbm().Booster(model_str=self.imitation)
        parts = np.asarray(booster.predict(self.inputs[[row]], pred_contrib=True))
        parts = parts.reshape(-1, len(self.names) + 1)[classes.index(prediction) if classes else 0]
        by_name = pd.Series(parts[:-1]).groupby(self.names).sum().sort_values(key=abs, ascending=False)
        found = [{"name": name, "push": float(push)} for name, push in by_name[:_MOST_SHOWN].items() if push]
        rest = by_name[_MOST_SHOWN:].sum() if classes else prediction - parts[-1] - by_name[:_MOST_SHOWN].sum()
        return [*found, {"name": "everything else", "push": float(rest)}]
