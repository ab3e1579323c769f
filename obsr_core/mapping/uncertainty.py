"""How far a map can be trusted, learned from out-of-fold errors. docs/maps.md gives the method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, TweedieRegressor
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from obsr_core.grid.cells import cells_to_xyz_m
from obsr_core.grid.hashing import mix
from obsr_core.mapping.records import Band

LEVEL = 0.9
_NEAREST = 15
_USUAL = 0.995
_MOST_REFERENCES = 2000


@dataclass(frozen=True)
class OutOfFold:
    """Each labelled item, fold by fold, as predicted by a model that had not seen it."""

    cells: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    # To the nearest label that its model had.
    distance_m: np.ndarray
    fold: np.ndarray

    def take(self, rows: np.ndarray) -> "OutOfFold":
        return OutOfFold(*(column[rows] for column in vars(self).values()))

    def cross_calibrate(self, calibrate: Callable[["OutOfFold", "OutOfFold"], np.ndarray]) -> np.ndarray:
        """Return each fold's result under a calibration made on the other folds.

        A calibration always looks right on the items that it was made from.
        """
        results = []
        for fold in np.unique(self.fold):
            in_fold = self.fold == fold
            results.append(calibrate(self.take(~in_fold), self.take(in_fold)))
        return np.concatenate(results)


class Intervals:
    """Errors are divided by the size expected of them, and the quantiles of what is left give the two ends."""

    def __init__(self, held: OutOfFold) -> None:
        self._held = held
        self._tree = KDTree(cells_to_xyz_m(held.cells))
        self._errors = held.truth - held.predicted
        self._typical = float(np.abs(self._errors).mean()) or 1.0
        self._nearest_m = max(float(np.quantile(held.distance_m, 0.05)), 1.0)
        signs = self._signs(held.cells, held.predicted, held.distance_m)
        self._limits = signs.min(axis=0), signs.max(axis=0)
        # Beyond the distances that were seen, errors may go on growing.
        self._limits[1][0] += 1
        self._size = make_pipeline(StandardScaler(), TweedieRegressor(power=1.5, link="log", alpha=0.01, max_iter=300))
        self._size.fit(signs, np.abs(self._errors) / self._typical + 1e-6)
        tail = max((1 - LEVEL) / 2 - 1 / len(self._errors), 0)
        self._ends = np.quantile(self._errors / self._size.predict(signs), [tail, 1 - tail])

    def _signs(self, cells: np.ndarray, predicted: np.ndarray, distance_m: np.ndarray) -> np.ndarray:
        """Return signs of a large error: distance, a large prediction, and errors and spread among nearby labels."""
        truth = self._held.truth
        ranks = np.arange(1, min(_NEAREST + 1, len(self._errors)) + 1)
        metres, rows = self._tree.query(cells_to_xyz_m(cells), ranks)
        # An item's own label says nothing of a place without one.
        rows = np.where(metres[:, :1] < 0.5, rows[:, 1:], rows[:, :-1])
        sizes = [np.abs(self._errors[rows]).mean(axis=1), truth[rows].std(axis=1), (predicted - truth.min()).clip(0)]
        logs = [np.log(size / self._typical + 0.05) for size in sizes]
        return np.column_stack([np.log(distance_m.clip(self._nearest_m)), *logs])

    def ends(self, cells: np.ndarray, predicted: np.ndarray, distance_m: np.ndarray) -> np.ndarray:
        """Return a column of low ends, and one of high ends."""
        size = self._size.predict(self._signs(cells, predicted, distance_m).clip(*self._limits))
        ends = predicted[:, None] + np.outer(size, [min(self._ends[0], 0), max(self._ends[1], 0)])
        return ends.clip(0) if self._held.truth.min() >= 0 else ends


class Calibration:
    """A model's scores for the classes, turned into probabilities that were right out of fold."""

    def __init__(self, held: OutOfFold) -> None:
        model = LogisticRegression(max_iter=500) if np.ptp(held.truth) else DummyClassifier()
        self._model = model.fit(self._logs(held.predicted), held.truth.astype(int))

    @staticmethod
    def _logs(scores: np.ndarray) -> np.ndarray:
        return np.log(scores + 0.01)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self._model.predict_proba(self._logs(scores)) @ np.eye(scores.shape[1])[self._model.classes_]


class Novelty:
    """A cell is unusual where its inputs are further from the training items' than nearly all of those are."""

    def __init__(self, inputs: np.ndarray) -> None:
        self._has_inputs = inputs.shape[1] > 0
        if self._has_inputs:
            self._scaler = StandardScaler().fit(inputs)
            self._index = NearestNeighbors(algorithm="brute").fit(self._scaler.transform(inputs))
            self._most = float(np.quantile(self._index.kneighbors(n_neighbors=1)[0], _USUAL))

    def is_unusual(self, inputs: np.ndarray) -> np.ndarray:
        if not self._has_inputs:
            return np.zeros(len(inputs), bool)
        distances, _ = self._index.kneighbors(self._scaler.transform(inputs), 1)
        return distances[:, 0] > self._most * 1.001 + 1e-3


def references(cells: np.ndarray, most: int = _MOST_REFERENCES) -> np.ndarray:
    """Return the rows of a sample that is the same each time."""
    return np.sort(np.argsort(mix(cells, 0))[:most])


def by_distance(distance_m: np.ndarray, hits: np.ndarray, widths: np.ndarray | None) -> list[Band]:
    """Return, for items nearer to and further from a label, how often the interval, or the class, was right."""
    # The cells of one ring are nearly, but not exactly, equally far away.
    edges = np.unique(np.quantile(distance_m, [0.5, 0.8, 0.95], method="lower") * 1.12)
    edges = edges[np.append(True, edges[1:] > 1.12 * edges[:-1])]
    bands = np.searchsorted(edges, distance_m)
    found = []
    for band in np.unique(bands):
        rows = bands == band
        found.append(
            Band(
                from_m=round(distance_m[rows].min()),
                to_m=round(distance_m[rows].max()),
                items=rows.sum(),
                coverage=hits[rows].mean(),
                width=None if widths is None else np.median(widths[rows]),
            )
        )
    return found
