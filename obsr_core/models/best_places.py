"""Our strongest model of places: trees on the embedding and on what the training labels nearby suggest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from obsr_core.grid.cells import cells_to_latlon, find
from obsr_core.items.places import Places
from obsr_core.jobs import progress
from obsr_core.models import trees
from obsr_core.models.base import TrainingData
from obsr_core.models.places import NEARBY_LABELS, POSITION, FittedOnPlaces
from obsr_core.models.surroundings import NearbyClasses, NearbyNumbers, Surroundings, out_of_fold, surroundings_of

_MOST_DIMENSIONS = 100
_MOST_ROWS_A_TREE = 20_000


def _features(places: Places, nearby: np.ndarray, dimensions: np.ndarray | None) -> np.ndarray:
    columns = [nearby, *cells_to_latlon(places.keys), places.vectors()[:, dimensions]]
    return np.column_stack(columns).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class _OnSurroundings(FittedOnPlaces):
    around: Surroundings
    # The known places' inputs, each made without its own label.
    known_inputs: np.ndarray

    def _new_inputs(self, places: Places) -> np.ndarray:
        return _features(places, self.around.features(places.keys), self.dimensions)

    def inputs(self, places: Places) -> np.ndarray:
        """On a map, a place with a label of its own is predicted as in training: without it."""
        order = np.argsort(self.around.keys)
        rows = find(self.around.keys[order], places.keys)
        inputs = self.known_inputs[order[rows]]
        is_new = rows < 0
        if is_new.any():
            inputs[is_new] = self._new_inputs(places.take(is_new))
        return inputs

    def predict(self, items: Places) -> np.ndarray:
        """Under a split of rows, a test cell may look up the label that it has in training."""
        return self.output(self._new_inputs(items))


def _leading(nearby: np.ndarray) -> tuple[str, ...]:
    return (NEARBY_LABELS,) * nearby.shape[1] + (POSITION,) * 2


def _most_relevant(relevance: np.ndarray) -> np.ndarray:
    """Return the dimensions that best follow what the labels nearby leave unexplained."""
    return np.argsort(-relevance, kind="stable")[:_MOST_DIMENSIONS]


def _sampling(rows: int) -> dict[str, Any]:
    return {"bootstrap": True, "max_samples": _MOST_ROWS_A_TREE} if rows > _MOST_ROWS_A_TREE else {}


class _RidgeOnRoots:
    """A ridge on the labels' roots, with less penalty on the labels nearby."""

    def __init__(self, inputs: np.ndarray, labels: np.ndarray, nearby_columns: int) -> None:
        self._scaler = StandardScaler().fit(inputs)
        self._emphasis = np.where(np.arange(inputs.shape[1]) < nearby_columns, 3, 1)
        self._lowest = labels.min()
        roots = np.sqrt(labels - self._lowest)
        self._highest_root = roots.max()
        self._ridge = RidgeCV(10.0 ** np.arange(0, 5, 0.5)).fit(self._scaled(inputs), roots)
        # The square of a mean root falls short of the mean.
        self._factor = (labels.mean() - self._lowest) / (self._squares(inputs).mean() or 1)

    def _scaled(self, inputs: np.ndarray) -> np.ndarray:
        return self._scaler.transform(inputs.astype(float)) * self._emphasis

    def _squares(self, inputs: np.ndarray) -> np.ndarray:
        return self._ridge.predict(self._scaled(inputs)).clip(0, self._highest_root) ** 2

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self._lowest + self._squares(inputs) * self._factor


@dataclass(frozen=True, kw_only=True)
class BestOfNumbers(_OnSurroundings):
    forest: ExtraTreesRegressor
    booster: Any
    ridge: _RidgeOnRoots

    def output(self, inputs: np.ndarray) -> np.ndarray:
        return (self.forest.predict(inputs) + trees.predict(self.booster, inputs) + self.ridge.predict(inputs)) / 3


def _booster(inputs: np.ndarray, data: TrainingData[Places]) -> Any:
    labels = data.known.labels
    shape: dict[str, Any] = {"num_leaves": 15, "min_data_in_leaf": 10, "feature_fraction": 0.3}
    if data.counts and labels.any():
        return trees.grow(inputs, labels, data.seed, 400, objective="poisson", learning_rate=0.03, **shape)
    return trees.grow(inputs, labels, data.seed, 250, objective="l2", learning_rate=0.02, **shape)


def best(data: TrainingData[Places]) -> BestOfNumbers:
    known = data.known
    # Counts and prices are skewed, and their roots are easier to interpolate.
    roots = np.sqrt(known.labels - known.labels.min())
    around = surroundings_of(NearbyNumbers, known, np.column_stack([roots, known.labels]))
    nearby = out_of_fold(around, data)
    progress.advance(1, 3)
    residuals = roots - nearby[:, 1]
    residuals = (residuals - residuals.mean()).astype(np.float32)
    dimensions = _most_relevant(np.abs(residuals @ known.vectors()))
    inputs = _features(known, nearby, dimensions)
    forest = ExtraTreesRegressor(
        200, min_samples_leaf=3, max_features=0.3, random_state=data.seed, **_sampling(len(known))
    )
    return BestOfNumbers(
        around=around,
        known_inputs=inputs,
        leading=_leading(nearby),
        dimensions=dimensions,
        booster=_booster(inputs, data),
        forest=forest.fit(inputs, known.labels),
        ridge=_RidgeOnRoots(inputs, known.labels, nearby.shape[1]),
    )


@dataclass(frozen=True, kw_only=True)
class BestOfClasses(_OnSurroundings):
    forest: ExtraTreesClassifier
    class_count: int

    def output(self, inputs: np.ndarray) -> np.ndarray:
        return self.forest.predict_proba(inputs) @ np.eye(self.class_count)[self.forest.classes_]


def best_class(data: TrainingData[Places]) -> BestOfClasses:
    known = data.known
    around = surroundings_of(NearbyClasses, known, known.label_columns())
    votes = out_of_fold(around, data)
    unexplained = around.labels - votes[:, : len(known.classes)]
    dimensions = _most_relevant(((unexplained.T @ known.vectors()) ** 2).sum(axis=0))
    inputs = _features(known, votes, dimensions)
    # Macro-F1 counts a rare class as much as a common one, so the forest does too.
    forest = ExtraTreesClassifier(
        200,
        min_samples_leaf=2,
        max_features=0.3,
        class_weight="balanced",
        random_state=data.seed,
        **_sampling(len(known)),
    )
    return BestOfClasses(
        around=around,
        known_inputs=inputs,
        leading=_leading(votes),
        dimensions=dimensions,
        forest=forest.fit(inputs, known.labels.astype(int)),
        class_count=len(known.classes),
    )
