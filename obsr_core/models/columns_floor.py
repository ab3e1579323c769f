"""The floor for single rows: boosted trees on their own columns and their position."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from obsr_core.grid.cells import cells_to_latlon
from obsr_core.items.places import Places
from obsr_core.models import trees
from obsr_core.models.base import TrainingData
from obsr_core.models.label_forms import LabelForm
from obsr_core.models.places import POSITION, FittedOnPlaces
from obsr_core.storage.objects import savable


def _inputs(places: Places) -> np.ndarray:
    return np.column_stack([*cells_to_latlon(places.keys), places.vectors()])


@savable("columns and position")
@dataclass(frozen=True, kw_only=True)
class OnColumns(FittedOnPlaces):
    form: LabelForm
    trees: trees.Trees

    def inputs(self, places: Places) -> np.ndarray:
        return _inputs(places)

    def output(self, inputs: np.ndarray) -> np.ndarray:
        return self.form.invert(self.trees.predict(inputs))


def columns(data: TrainingData[Places]) -> OnColumns:
    known = data.known
    form = LabelForm.of(known)
    inputs = _inputs(known)
    settings: dict[str, Any] = {"feature_fraction": 0.7 if inputs.shape[1] > 2 else 1.0}
    settings["min_data_in_leaf"] = int(np.clip(len(known) // 20, 2, 20))
    if known.classes:
        settings |= {"objective": "multiclass", "num_class": len(known.classes), "lambda_l2": 1.0}
    booster = trees.grow_until_worse(inputs, form.apply(known.labels), len(data.train), data.seed, **settings)
    return OnColumns(
        form=form, trees=trees.Trees.of(booster), leading=(POSITION,) * 2, chosen={"trees": booster.best_iteration}
    )
