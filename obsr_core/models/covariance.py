"""How alike labels are at each distance, fitted by Vecchia's approximation of the likelihood.

That approximation predicts each place from its few nearest predecessors in a random order, so its cost is linear in the
number of places. Early places have distant predecessors, which is how the long range is learned.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.spatial import KDTree

from obsr_core.grid.hashing import mix
from obsr_core.storage.objects import savable

_PREDECESSORS = 15
# How many places the likelihood is evaluated on: the first in the order, and a sample of the rest.
_EARLY_PLACES = 200
_OTHER_PLACES = 1000
_MOST_STEPS = 25
# Shares of the labels' variance. The least keeps the equations solvable where places coincide.
_VARIANCE_LIMITS = (1e-5, 30.0)


def _rough(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the exponential correlation at distances in units of its range, and its slope by the range's logarithm."""
    correlation = np.exp(-scaled)
    return correlation, scaled * correlation


def _smooth(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the same for Matérn's correlation of order 3/2, which suits surfaces without sharp steps."""
    decay = np.exp(-scaled)
    return (1 + scaled) * decay, scaled**2 * decay


_SHAPES = (_rough, _smooth)


@savable("covariance")
@dataclass(frozen=True)
class Covariance:
    """A rough and a smooth part, each with a variance and a range, and noise that falls with a place's points."""

    variances: tuple[float, ...]
    ranges_m: tuple[float, ...]
    noise: float
    noise_of_one_point: float

    def between(self, distance_m: np.ndarray) -> np.ndarray:
        """Return the sum of the two parts. This is most of a prediction's time, so it spares their slopes."""
        rough, smooth = (distance_m * (-1 / range_m) for range_m in self.ranges_m)
        return self.variances[0] * np.exp(rough) + self.variances[1] * (1 - smooth) * np.exp(smooth)

    def noise_of(self, points: np.ndarray) -> np.ndarray:
        return self.noise + self.noise_of_one_point / points

    def among(self, distance_m: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return the covariance matrix of the labels of each group of places, noise included."""
        return _with_diagonal(self.between(distance_m), self.noise_of(points))

    def logs(self) -> np.ndarray:
        return np.log([*self.variances, *self.ranges_m, self.noise, self.noise_of_one_point])

    @classmethod
    def from_logs(cls, logs: np.ndarray) -> Covariance:
        *parts, noise, noise_of_one_point = np.exp(logs).tolist()
        return cls(tuple(parts[: len(_SHAPES)]), tuple(parts[len(_SHAPES) :]), noise, noise_of_one_point)


def _with_diagonal(matrices: np.ndarray, added: np.ndarray) -> np.ndarray:
    diagonal = np.arange(matrices.shape[1])
    matrices[:, diagonal, diagonal] += added
    return matrices


def distances_within(xyz_m: np.ndarray) -> np.ndarray:
    """Return, for each group of positions, the matrix of distances among them."""
    offsets = xyz_m - xyz_m[:, :1]
    squares = (offsets**2).sum(axis=2)
    return np.sqrt(np.maximum(squares[:, :, None] + squares[:, None] - 2 * offsets @ offsets.mT, 0))


def with_predecessors(xyz_m: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return a row of indices for each place but the first few: its nearest predecessors, and then itself."""
    order = np.argsort(mix(keys), kind="stable")
    count = min(_PREDECESSORS, max(len(order) // 3, 1))
    groups = []
    start = count
    while start < len(order):
        # One tree serves a whole stretch of the order, which grows with it.
        stretch = order[start : start + max(start // 3, 1)]
        _, nearest = KDTree(xyz_m[order[:start]]).query(xyz_m[stretch], np.arange(1, count + 1))
        groups.append(np.column_stack([order[nearest], stretch]))
        start += len(stretch)
    return np.vstack(groups)


def innovation_weights(covariance: Covariance, distance_m: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return, for each group, the weights that give its last label's error of prediction, with a variance of one."""
    last = np.zeros((*points.shape, 1))
    last[:, -1] = 1
    precision = np.linalg.solve(covariance.among(distance_m, points), last)[..., 0]
    return precision / np.sqrt(precision[:, -1:])


def _misfit(
    logs: np.ndarray, distance_m: np.ndarray, points: np.ndarray, labels: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the mean negative log-likelihood of each group's last label given the others, and its gradient."""
    covariance = Covariance.from_logs(logs)
    parts = [shape(distance_m / range_m) for shape, range_m in zip(_SHAPES, covariance.ranges_m, strict=True)]
    matrices = sum(variance * part for variance, (part, _) in zip(covariance.variances, parts, strict=True))
    matrices = _with_diagonal(np.asarray(matrices), covariance.noise_of(points))

    solved = np.linalg.solve(matrices[:, :-1, :-1], np.concatenate([matrices[:, :-1, -1:], labels[:, :-1]], axis=2))
    contrast = np.column_stack([-solved[..., 0], np.ones(len(solved))])
    variance = np.einsum("gi,gi->g", contrast, matrices[:, -1])
    errors = np.einsum("gi,gic->gc", contrast, labels)
    squares = (errors**2).mean(axis=1)
    misfit = 0.5 * (np.log(variance) + squares / variance).mean()

    # A change D of a group's matrix changes its misfit by contrast' D pull.
    pull = 0.5 * (1 / variance - squares / variance**2)[:, None] * contrast
    pull[:, :-1] -= np.einsum("gic,gc->gi", solved[..., 1:], errors) / (variance[:, None] * labels.shape[2])
    outer = contrast[:, :, None] * pull[:, None]
    by_variance = [size * np.vdot(outer, part) for size, (part, _) in zip(covariance.variances, parts, strict=True)]
    by_range = [size * np.vdot(outer, slope) for size, (_, slope) in zip(covariance.variances, parts, strict=True)]
    by_noise = [
        covariance.noise * np.vdot(contrast, pull),
        covariance.noise_of_one_point * np.vdot(contrast / points, pull),
    ]
    return float(misfit), np.array([*by_variance, *by_range, *by_noise]) / len(labels)


def fit_covariance(
    xyz_m: np.ndarray, points: np.ndarray, labels: np.ndarray, groups: np.ndarray, start: Covariance | None = None
) -> Covariance:
    """Return the likeliest covariance of labels that have a mean of zero and a variance of about one.

    `labels` may have several columns, which then share it. `groups` come from `with_predecessors`.
    """
    step = max((len(groups) - _EARLY_PLACES) // _OTHER_PLACES, 1)
    groups = np.vstack([groups[:_EARLY_PLACES], groups[_EARLY_PLACES::step][:_OTHER_PLACES]])
    distance_m = distances_within(xyz_m[groups])
    spacing_m = max(float(np.median(distance_m[:, -1, 0])), 1.0)
    extent_m = max(float(np.linalg.norm(np.ptp(xyz_m, axis=0))), 4 * spacing_m)
    if start is None:
        ranges_m = (2 * spacing_m, (2 * spacing_m * extent_m) ** 0.5)
        start = Covariance((0.3, 0.3), ranges_m, 0.1, 0.2)
    of_variance = tuple(np.log(_VARIANCE_LIMITS))
    of_range = (np.log(spacing_m / 10), np.log(extent_m))
    found = optimize.minimize(
        _misfit,
        start.logs(),
        (distance_m, points[groups], labels[groups]),
        method="L-BFGS-B",
        jac=True,
        bounds=[of_variance] * len(_SHAPES) + [of_range] * len(_SHAPES) + [of_variance] * 2,
        options={"maxfun": _MOST_STEPS, "ftol": 1e-4},
    )
    return Covariance.from_logs(found.x)
