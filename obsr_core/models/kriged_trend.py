"""Regression kriging: a ridge on the embedding, and its residuals kriged. It tests what an embedding adds to position.

The ridge learns only from what the labels nearby do not already tell, and its penalty is the likeliest. So an embedding
that holds nothing but position gets no weight, and the prediction is that of kriging alone.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from obsr_core.items.places import Places
from obsr_core.models.base import TrainingData
from obsr_core.models.kriging import Surface
from obsr_core.models.places import NEARBY_LABELS, FittedOnPlaces, from_label_columns
from obsr_core.storage.objects import savable

# Relative to the mean square of the whitened vectors along their strongest axes.
_PENALTIES = 10 ** np.arange(-6, 4.1, 0.25)
# Twice the gain in log-likelihood that an embedding must bring to be used. Noise brings more once in a hundred times.
_LEAST_EVIDENCE = 5.4
_SWEEPS = 3
_MOST_ROWS = 20_000


class LikeliestRidge:
    """One embedding's whitened vectors, decomposed once for every penalty."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = vectors
        if len(vectors) < vectors.shape[1]:
            squares, along = linalg.eigh((vectors @ vectors.T).astype(float), driver="evd")
            real = squares > 1e-6 * max(squares[-1], 1e-30)
            self._axes = vectors.T @ (along[:, real] / np.sqrt(squares[real]))
        else:
            squares, axes = linalg.eigh((vectors.T @ vectors).astype(float), driver="evd")
            real = squares > 1e-6 * max(squares[-1], 1e-30)
            self._axes = axes[:, real]
        self._squares = squares[real]

    def weights(self, labels: np.ndarray) -> np.ndarray:
        """Return the ridge's weights under the penalty that makes the labels likeliest, or zeros."""
        count, columns = labels.shape
        total = float((labels**2).sum())
        if not (len(self._squares) and total):
            return np.zeros((self.vectors.shape[1], columns))
        moments = self._axes.T @ (self.vectors.T @ labels.astype(np.float32))
        penalties = _PENALTIES[:, None] * self._squares[-1]
        explained = ((moments**2).sum(axis=1) / (self._squares + penalties)).sum(axis=1)
        fit = -count * np.log((1 - explained / total).clip(1e-9))
        evidence = columns * (fit - np.log1p(self._squares / penalties).sum(axis=1))
        best = int(evidence.argmax())
        if evidence[best] < _LEAST_EVIDENCE:
            return np.zeros((self.vectors.shape[1], columns))
        return self._axes @ (moments / (self._squares + penalties[best])[:, None])


def _trend(surface: Surface, vectors: np.ndarray, labels: np.ndarray, widths: tuple[int, ...]) -> np.ndarray:
    """Return the weights of the trend. Each joined embedding has its own penalty, and the first is fitted first."""
    whitening = surface.whitening()
    whitening = whitening[:: -(-whitening.shape[0] // _MOST_ROWS)]
    whitened = whitening.astype(np.float32) @ vectors
    parts = [LikeliestRidge(columns) for columns in np.split(whitened, np.cumsum(widths)[:-1], axis=1)]
    residuals = whitening @ (labels - labels.mean(axis=0))
    weights = [np.zeros((width, labels.shape[1])) for width in widths]
    for _ in range(_SWEEPS if len(parts) > 1 else 1):
        for index, part in enumerate(parts):
            residuals += part.vectors @ weights[index]
            weights[index] = part.weights(residuals)
            residuals -= part.vectors @ weights[index]
    return np.vstack(weights)


@savable("kriged trend")
@dataclass(frozen=True, kw_only=True)
class KrigedTrend(FittedOnPlaces):
    # Of the residuals.
    surface: Surface
    weights: np.ndarray
    of_classes: bool

    def inputs(self, places: Places) -> np.ndarray:
        kriged, _ = self.surface.at(places.keys, without_own=not places.shares_keys)
        return np.column_stack([kriged, places.vectors()])

    def output(self, inputs: np.ndarray) -> np.ndarray:
        nearby, vectors = np.split(inputs, [len(self.leading)], axis=1)
        return from_label_columns(nearby + vectors @ self.weights, self.of_classes)


def fit_trend(
    known: Places, vectors: np.ndarray, labels: np.ndarray, widths: tuple[int, ...]
) -> tuple[Surface, np.ndarray]:
    """Return the surface of the residuals, and the weights of the trend."""
    surface = Surface.fit(known.keys, known.points, labels)
    if not widths:
        return surface, np.empty((0, labels.shape[1]))
    weights = _trend(surface, vectors, labels, widths)
    if not weights.any():
        return surface, weights
    # The residuals are less alike than the labels were, which leaves more for the trend to explain.
    surface = Surface.fit(known.keys, known.points, labels - vectors @ weights, surface.covariance)
    weights = _trend(surface, vectors, labels, widths)
    residuals = labels - vectors @ weights
    mean = residuals.mean(axis=0)
    return replace(surface, residuals=(residuals - mean) / surface.deviation, mean=mean), weights


def kriged_trend(data: TrainingData[Places]) -> KrigedTrend:
    labels = data.known.label_columns()
    surface, weights = fit_trend(data.known, data.known.vectors(), labels, data.widths)
    return KrigedTrend(
        surface=surface,
        weights=weights,
        of_classes=bool(data.known.classes),
        leading=(NEARBY_LABELS,) * labels.shape[1],
        chosen={"dimensions_with_weight": int(weights.any(axis=1).sum())},
    )
