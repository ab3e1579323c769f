"""Ridge regression whose penalty is chosen by leaving out one cell, or one block, at a time.

One decomposition serves every penalty, and the vectors pass in chunks, so memory does not grow with the items.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

PENALTIES = 10 ** np.arange(-1, 6.5, 0.5)
_CHUNK_VALUES = 4_000_000

Vectors = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Ridge:
    weights: np.ndarray
    offset: np.ndarray
    penalty: float


def _chunks(rows: np.ndarray, width: int) -> list[np.ndarray]:
    size = max(1, _CHUNK_VALUES // width)
    return np.split(rows, range(size, len(rows), size))


def _decomposed(vectors: Vectors, items: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the vectors' mean, their principal axes, and each axis's sum of squares and product with the labels."""
    count = len(items)
    width = vectors(items[:1]).shape[1]
    if count <= width:
        values = vectors(items).astype(float)
        mean = values.mean(axis=0)
        values -= mean
        squares, along = linalg.eigh(values @ values.T, driver="evd")
        real = squares > 1e-10 * squares[-1]
        axes = values.T @ (along[:, real] / np.sqrt(squares[real]))
        return mean, axes, squares[real], axes.T @ (values.T @ labels)
    products = np.zeros((width, width), order="F")
    total = np.zeros(width)
    moments = np.zeros((width, labels.shape[1]))
    for rows in _chunks(np.arange(count), width):
        values = vectors(items[rows]).astype(float)
        # In place, and only the lower triangle, which is all that eigh reads.
        products = linalg.blas.dsyrk(1, values.T, beta=1, c=products, lower=True, overwrite_c=True)
        total += values.sum(axis=0)
        moments += values.T @ labels[rows]
    products = linalg.blas.dsyr(-1 / count, total, a=products, lower=True, overwrite_a=True)
    squares, axes = linalg.eigh(products, driver="evd", overwrite_a=True)
    return total / count, axes, squares.clip(0), axes.T @ moments


def fit_ridge(vectors: Vectors, items: np.ndarray, labels: np.ndarray, groups: np.ndarray | None = None) -> Ridge:
    """Return a ridge for each column of `labels`. With `groups`, a whole group is left out at a time."""
    centre = labels.mean(axis=0)
    labels = labels - centre
    mean, axes, squares, moments = _decomposed(vectors, items, labels)
    shrinking = 1 / (squares + PENALTIES[:, None])
    coefficients = (
        (shrinking[:, :, None] * moments).transpose(1, 0, 2).reshape(len(squares), labels.shape[1] * len(PENALTIES))
    )
    order = np.arange(len(items)) if groups is None else np.argsort(groups, kind="stable")
    errors = np.zeros(len(PENALTIES))
    single_axes = axes.astype(np.float32)
    for rows in _chunks(order, len(mean)):
        scores = (vectors(items[rows]) - mean.astype(np.float32)) @ single_axes
        residuals = labels[rows, None] - (scores @ coefficients).reshape(len(rows), len(PENALTIES), -1)
        errors += _held_out_errors(scores, residuals, shrinking, len(items), None if groups is None else groups[rows])
    best = int(errors.argmin())
    weights = axes @ (shrinking[best][:, None] * moments)
    return Ridge(weights, centre - mean @ weights, float(PENALTIES[best]))


def _held_out_errors(
    scores: np.ndarray, residuals: np.ndarray, shrinking: np.ndarray, count: int, groups: np.ndarray | None
) -> np.ndarray:
    """Return, for each penalty, the squared errors that refitting without each row or group would give."""
    if groups is None:
        leverage = scores.astype(float) ** 2 @ shrinking.T + 1 / count
        return ((residuals / (1 - leverage).clip(1e-9)[:, :, None]) ** 2).sum(axis=(0, 2))
    errors = np.zeros(len(shrinking))
    roots = np.sqrt(shrinking)
    for rows in np.split(np.arange(len(groups)), np.flatnonzero(groups[1:] != groups[:-1]) + 1):
        own = scores[rows].astype(float)
        # One penalty at a time stays in the processor's cache.
        scaled = (own * root for root in roots)
        influence = np.stack([each @ each.T for each in scaled]) + 1 / count
        held_out = np.linalg.solve((1 + 1e-9) * np.eye(len(rows)) - influence, residuals[rows].transpose(1, 0, 2))
        errors += (held_out**2).sum(axis=(1, 2))
    return errors
