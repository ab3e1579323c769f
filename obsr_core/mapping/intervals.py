"""How far a predicted number can be trusted, learned from out-of-fold errors. docs/maps.md gives the method."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from sklearn.linear_model import TweedieRegressor

from obsr_core.grid.cells import cells_to_xyz_m
from obsr_core.items.places import Places
from obsr_core.mapping.records import LEVEL
from obsr_core.storage.objects import savable

_NEAREST = 15
# Labels of 1, of 2 to 9, and of 10 or more points scatter in other shapes, so each group has its own ends.
_POINTS_FROM = (2, 10)
_FEWEST_IN_A_GROUP = 60


@savable("past errors")
@dataclass(frozen=True)
class PastErrors:
    """Labelled places, each with the error of a model that had not seen it."""

    keys: np.ndarray
    labels: np.ndarray
    errors: np.ndarray
    points: np.ndarray
    # The mean size of an error, and the least label.
    typical: float
    least: float

    @classmethod
    def of(cls, places: Places, predicted: np.ndarray) -> PastErrors:
        errors = places.labels - predicted
        typical = float(np.abs(errors).mean()) or 1.0
        return cls(places.keys, places.labels, errors, places.points, typical, float(places.labels.min()))

    def among(self, rows: np.ndarray) -> PastErrors:
        kept = (values[rows] for values in (self.keys, self.labels, self.errors, self.points))
        return PastErrors(*kept, self.typical, self.least)  # type: ignore[call-arg]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(cells_to_xyz_m(self.keys))

    def signs(self, places: Places, predicted: np.ndarray) -> np.ndarray:
        """Return signs of a large error: distance, a large prediction, and scatter and thinness among nearby labels."""
        metres, rows = self._tree.query(
            cells_to_xyz_m(places.keys), np.arange(1, min(_NEAREST + 1, len(self.keys)) + 1)
        )
        # A cell is predicted without its own label.
        is_own = (metres[:, :1] < 0.5) & (not places.shares_keys)
        distance_m = np.where(is_own[:, 0], metres[:, 1], metres[:, 0])
        rows = np.where(is_own, rows[:, 1:], rows[:, :-1])
        sizes = [
            np.abs(self.errors[rows]).mean(axis=1),
            self.labels[rows].std(axis=1),
            (predicted - self.least).clip(0),
        ]
        logs = [np.log(size / self.typical + 0.05) for size in sizes]
        return np.column_stack([np.log1p(distance_m), *logs, (self.points[rows] ** -0.5).mean(axis=1)])


def _with_points(signs: np.ndarray, points: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the signs with that of a label's own points, where those are known, and each label's group."""
    if points is None:
        return signs, np.zeros(len(signs), int)
    return np.column_stack([signs, points**-0.5]), np.searchsorted(_POINTS_FROM, points, side="right")


@savable("margins")
@dataclass(frozen=True, kw_only=True)
class Margins:
    """Errors are divided by the size that their signs lead to expect, and the quantiles of the rest give the ends."""

    # Of each sign: the range within which it is heeded, and its weight on the logarithm of the size.
    least: np.ndarray
    most: np.ndarray
    weights: np.ndarray
    # A low and a high end for each group of labels.
    ends: np.ndarray

    @classmethod
    def fit(cls, signs: np.ndarray, errors: np.ndarray, points: np.ndarray | None = None) -> Margins:
        signs, groups = _with_points(signs, points)
        least = signs.min(axis=0)
        most = signs.max(axis=0)
        least[0] = np.quantile(signs[:, 0], 0.05)
        # Beyond the distances that were seen, errors may go on growing.
        most[0] += 1
        signs = signs.clip(least, most)
        spread = signs.std(axis=0).clip(0.05)
        sizes = np.abs(errors) / (np.abs(errors).mean() or 1) + 1e-6
        regression = TweedieRegressor(power=1.5, link="log", alpha=0.01, max_iter=300)
        weights = regression.fit((signs - signs.mean(axis=0)) / spread, sizes).coef_ / spread
        # Distance never makes a prediction surer.
        weights[0] = max(weights[0], 0)

        scaled = errors / np.exp((signs - least) @ weights)
        members = [scaled[groups == group] for group in range(len(_POINTS_FROM) + 1)]
        ends = [_ends(each if len(each) >= _FEWEST_IN_A_GROUP else scaled) for each in members]
        return cls(least=least, most=most, weights=weights, ends=np.array(ends))

    def at(self, signs: np.ndarray, points: np.ndarray | None = None) -> np.ndarray:
        """Return a column of what to add to predictions for their low ends, and one for their high ends."""
        signs, groups = _with_points(signs, points)
        size = np.exp((signs.clip(self.least, self.most) - self.least) @ self.weights)
        return size[:, None] * self.ends[groups]


def _ends(scaled: np.ndarray) -> tuple[float, float]:
    tail = max((1 - LEVEL) / 2 - 1 / len(scaled), 0)
    low, high = np.quantile(scaled, [tail, 1 - tail])
    return min(low, 0), max(high, 0)


def widened(ends: np.ndarray, of_kriging: np.ndarray, farness: np.ndarray) -> np.ndarray:
    """Return intervals that, far from the labels, take in kriging's too, since the few checks there can be lucky."""
    both = np.column_stack([np.minimum(ends, of_kriging)[:, 0], np.maximum(ends, of_kriging)[:, 1]])
    return ends + farness[:, None] * (both - ends)


@savable("intervals")
@dataclass(frozen=True)
class Intervals:
    past: PastErrors
    # For places without a label, and for cells whose number of points is known.
    of_new: Margins
    of_labelled: Margins

    def ends(self, places: Places, predicted: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return a column of low ends, and one of high ends. `points` is zero for a place without a label."""
        signs = self.past.signs(places, predicted)
        of_labelled = self.of_labelled.at(signs, points.clip(1))
        return predicted[:, None] + np.where(points[:, None] > 0, of_labelled, self.of_new.at(signs))
