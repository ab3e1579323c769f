"""Quick models of places that see the embedding and nothing else."""

from dataclasses import dataclass

import numpy as np

from obsr_core.items.places import Places
from obsr_core.models import trees
from obsr_core.models.base import TrainingData
from obsr_core.models.places import FittedOnPlaces, from_label_columns, tuning_blocks
from obsr_core.models.ridge import fit_ridge
from obsr_core.storage.objects import savable

# A round grows a tree for each class, so they are smaller. Without the penalty, rare classes overshoot.
_FOR_CLASSES = {"objective": "multiclass", "num_leaves": 15, "lambda_l2": 1.0, "learning_rate": 0.1}


@savable("linear")
@dataclass(frozen=True, kw_only=True)
class Linear(FittedOnPlaces):
    weights: np.ndarray
    offset: np.ndarray
    of_classes: bool

    def output(self, inputs: np.ndarray) -> np.ndarray:
        return from_label_columns(inputs @ self.weights + self.offset, self.of_classes)


def ridge(data: TrainingData[Places]) -> Linear:
    known = data.known

    def vectors(rows: np.ndarray) -> np.ndarray:
        return known.take(rows).vectors()

    found = fit_ridge(vectors, np.arange(len(known)), known.label_columns(), tuning_blocks(data))
    return Linear(
        weights=found.weights, offset=found.offset, of_classes=bool(known.classes), chosen={"penalty": found.penalty}
    )


@savable("boosted")
@dataclass(frozen=True, kw_only=True)
class Boosted(FittedOnPlaces):
    trees: trees.Trees

    def output(self, inputs: np.ndarray) -> np.ndarray:
        return self.trees.predict(inputs)


def boosted(data: TrainingData[Places]) -> Boosted:
    known = data.known
    vectors = known.vectors()
    settings = trees.for_a_probe(vectors.shape[1])
    settings["min_data_in_leaf"] = int(np.clip(len(data.train) // 20, 2, 10))
    if known.classes:
        settings |= _FOR_CLASSES | {"num_class": len(known.classes)}
    booster = trees.grow_until_worse(vectors, known.labels, len(data.train), data.seed, **settings)
    return Boosted(trees=trees.Trees.of(booster), chosen={"trees": booster.best_iteration})
