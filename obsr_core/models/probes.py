"""Quick models of places that see the embedding and nothing else."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from obsr_core.items.places import Places
from obsr_core.models import trees
from obsr_core.models.base import TrainingData
from obsr_core.models.places import FittedOnPlaces, from_label_columns, tuning_blocks
from obsr_core.models.ridge import fit_ridge

# A round grows a tree for each class, so they are smaller. Without the penalty, rare classes overshoot.
_FOR_CLASSES = {"objective": "multiclass", "num_leaves": 15, "lambda_l2": 1.0, "learning_rate": 0.1}


@dataclass(frozen=True, kw_only=True)
class Linear(FittedOnPlaces):
    weights: np.ndarray
    offset: np.ndarray
    of_classes: bool

    def output(self, inputs: np.ndarray) -> np.ndarray:
        return from_label_columns(inputs @ self.weights + self.offset, self.of_classes)


def ridge(data: TrainingData[Places]) -> Linear:
    known = data.known
    found = fit_ridge(known.embedding, known.keys, known.label_columns(), tuning_blocks(data))
    return Linear(
        weights=found.weights, offset=found.offset, of_classes=bool(known.classes), chosen={"penalty": found.penalty}
    )


@dataclass(frozen=True, kw_only=True)
class Boosted(FittedOnPlaces):
    booster: Any

    def output(self, inputs: np.ndarray) -> np.ndarray:
        return trees.predict(self.booster, inputs)


def boosted(data: TrainingData[Places]) -> Boosted:
    known = data.known
    vectors = known.vectors()
    settings = trees.for_a_probe(vectors.shape[1])
    settings["min_data_in_leaf"] = int(np.clip(len(data.train) // 20, 2, 10))
    if known.classes:
        settings |= _FOR_CLASSES | {"num_class": len(known.classes)}
    booster = trees.grow_until_worse(vectors, known.labels, len(data.train), data.seed, **settings)
    return Boosted(booster=booster, chosen={"trees": booster.best_iteration})
