"""What moves one place's prediction up and down."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from obsr_core.grid.hashing import references
from obsr_core.items.places import Places
from obsr_core.jobs import progress
from obsr_core.mapping.predictor import Predictor
from obsr_core.mapping.records import Contribution
from obsr_core.models import trees

_MOST_PLACES = 8000
_MOST_COLUMNS = 40
_ROUNDS = 150
_MOST_SHOWN = 6


@dataclass(frozen=True)
class Surrogate:
    """Trees that imitate a model, whatever it is, so that LightGBM's Shapley values can take a prediction apart."""

    # The trees as LightGBM's text. Empty where the model has no inputs.
    trees: str
    names: np.ndarray
    # A row for each of the places that it explains.
    inputs: np.ndarray
    # On places that the trees had not seen: the R² of their imitation or, for classes, the share that they agree on.
    fidelity: float

    @classmethod
    def of_map(cls, predictor: Predictor, cells: Places, predictions: pd.Series) -> Surrogate:
        rows = references(cells.keys, _MOST_PLACES)
        values = predictions.iloc[rows].to_numpy()
        classes = predictor.subject.classes
        values = pd.Index(classes).get_indexer(values) if classes else values
        return cls._imitating(predictor, predictor.model.inputs(cells.take(rows)), values, cells)

    @classmethod
    def of_addresses(cls, predictor: Predictor, places: Places) -> Surrogate:
        """The addresses may be few, so the trees imitate the model on places that it learned from."""
        sample = predictor.novelty.sample
        values = predictor.model.output(sample)
        return cls._imitating(predictor, sample, values.argmax(axis=1) if values.ndim > 1 else values, places)

    @classmethod
    def _imitating(cls, predictor: Predictor, sample: np.ndarray, values: np.ndarray, places: Places) -> Surrogate:
        classes = predictor.subject.classes
        names = np.array(predictor.input_names, str)
        if not len(names) or len(sample) < 10:
            return cls("", np.array([], str), np.empty((len(places), 0), np.float32), 0.0)

        progress.stage("Working out the reasons")
        settings: dict[str, Any] = {"learning_rate": 0.15, "min_data_in_leaf": 3, "feature_fraction": 1.0}
        rounds = _ROUNDS
        if classes:
            settings |= {"objective": "multiclass", "num_class": len(classes), "lambda_l2": 1.0}
            rounds //= 3
        columns = np.arange(len(names))
        if len(names) > _MOST_COLUMNS:
            gains = trees.grow(sample, values, 0, rounds // 5, **settings).feature_importance("gain")
            columns = np.argsort(-gains, kind="stable")[:_MOST_COLUMNS]

        held_out = np.arange(len(sample)) % 10 == 0
        booster = trees.grow(sample[~held_out][:, columns], values[~held_out], 0, rounds, **settings)
        imitated = trees.predict(booster, sample[held_out][:, columns])
        if classes:
            fidelity = (imitated.argmax(axis=1) == values[held_out]).mean()
        else:
            fidelity = 1 - ((imitated - values[held_out]) ** 2).mean() / (values.var() or 1)
        chunks = predictor.model.input_chunks(places)
        inputs = np.vstack([inputs[:, columns].astype(np.float32) for _, inputs in chunks])
        return cls(booster.model_to_string(), names[columns], inputs, float(fidelity))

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
