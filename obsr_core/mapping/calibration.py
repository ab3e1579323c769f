"""A model's scores for the classes, turned into probabilities that were right out of fold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from obsr_core.storage.objects import savable

_NEVER = -1e3


def _evidence(scores: np.ndarray, farness: np.ndarray) -> np.ndarray:
    """A score may count for less far from the labels."""
    logs = np.log(scores + 0.01)
    return np.hstack([logs, logs * farness[:, None]])


@savable("calibration")
@dataclass(frozen=True)
class Calibration:
    """A logistic regression, with a row for each class."""

    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, farness: np.ndarray, truth: np.ndarray) -> Calibration:
        evidence = _evidence(scores, farness)
        seen = np.unique(truth).astype(int)
        weights = np.zeros((scores.shape[1], evidence.shape[1]))
        offsets = np.full(scores.shape[1], _NEVER)
        offsets[seen] = 0
        if len(seen) > 1:
            regression = LogisticRegression(max_iter=500).fit(evidence, truth)
            # Of two classes, scikit-learn has weights for the second alone.
            rows = seen[-len(regression.coef_) :]
            weights[rows] = regression.coef_
            offsets[rows] = regression.intercept_
        return cls(weights, offsets)

    def probabilities(self, scores: np.ndarray, farness: np.ndarray) -> np.ndarray:
        return softmax(_evidence(scores, farness) @ self.weights.T + self.offsets, axis=1)
