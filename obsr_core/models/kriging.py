"""Kriging: each place's prediction is a mean of the labels around it, weighted by their fitted covariance."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from obsr_core.grid.cells import cells_to_xyz_m, find
from obsr_core.items.places import Places
from obsr_core.models.base import TrainingData
from obsr_core.models.covariance import (
    Covariance,
    distances_within,
    fit_covariance,
    innovation_weights,
    with_predecessors,
)
from obsr_core.models.places import NEARBY_LABELS, FittedOnPlaces, from_label_columns
from obsr_core.storage.objects import savable

_NEAREST = 32
_PLACES_A_PASS = 1000
_LEAST_GAP_M = 300
_GAPS_TO_FADE = 4
# The variance of kriging's error, as a share of the labels' own.
_UNSURE = 0.5


@savable("surface")
@dataclass(frozen=True, kw_only=True)
class Surface:
    """Labelled places with their covariance. Far from all of them, it falls back to their mean."""

    keys: np.ndarray
    points: np.ndarray
    # A row for each place, with one column or several. They are in deviations from the mean.
    residuals: np.ndarray
    mean: np.ndarray
    deviation: float
    covariance: Covariance

    @classmethod
    def fit(cls, keys: np.ndarray, points: np.ndarray, labels: np.ndarray, start: Covariance | None = None) -> Surface:
        xyz_m = cells_to_xyz_m(keys)
        deviation = float(labels.var(axis=0).mean() ** 0.5) or 1.0
        residuals = (labels - labels.mean(axis=0)) / deviation
        covariance = fit_covariance(xyz_m, points, residuals, with_predecessors(xyz_m, keys), start)
        return cls(
            keys=keys,
            points=points,
            residuals=residuals,
            mean=labels.mean(axis=0),
            deviation=deviation,
            covariance=covariance,
        )

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(cells_to_xyz_m(self.keys))

    def at(self, keys: np.ndarray, without_own: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the kriged labels at some places, and the variance of each one's error, without its own noise.

        With `without_own`, a place that has a label is predicted as if it had none.
        """
        own_rows = None
        if without_own:
            order = np.argsort(self.keys)
            rows = find(self.keys[order], keys)
            own_rows = np.where(rows >= 0, order[rows], -1) if (rows >= 0).any() else None
        return self._kriged(cells_to_xyz_m(keys), own_rows)

    def tempered(self, keys: np.ndarray, without_own: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the same, but close to the mean wherever kriging is about as unsure as the mean would be.

        A few clusters of labels can pass for one long slope, which plain kriging would carry on beyond them.
        """
        kriged, variance = self.at(keys, without_own)
        trust = (_UNSURE / (variance / self.deviation**2).clip(_UNSURE)) ** 2
        return self.mean + trust[:, None] * (kriged - self.mean), variance.clip(0, self.deviation**2)

    def noise_of(self, points: np.ndarray) -> np.ndarray:
        """Return the variance of a label that is the mean of so many points, around its place's true value."""
        return self.deviation**2 * self.covariance.noise_of(points)

    @cached_property
    def _usual_gap_m(self) -> float:
        """The distance within which nineteen labelled places in twenty have another."""
        sample = self._tree.data[:: len(self.keys) // 5000 + 1]
        gaps_m = self._tree.query(sample, [min(2, len(self.keys))])[0]
        # Addresses can be metres apart, and what is learned of them carries further than that.
        return max(float(np.quantile(gaps_m, 0.95)), _LEAST_GAP_M)

    def nearness(self, keys: np.ndarray) -> np.ndarray:
        """Return 1 for places that are as near to a label as labels are to each other, fading to 0 far from all."""
        distance_m = self._tree.query(cells_to_xyz_m(keys))[0]
        return np.exp(-(distance_m / self._usual_gap_m - 1).clip(0) / _GAPS_TO_FADE)

    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the same for its own places, each without its label."""
        return self._kriged(self._tree.data, np.arange(len(self.keys)))

    def _kriged(self, xyz_m: np.ndarray, own_rows: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        values = np.empty((len(xyz_m), self.residuals.shape[1]))
        variances = np.empty(len(xyz_m))
        for start in range(0, len(xyz_m), _PLACES_A_PASS):
            rows = slice(start, start + _PLACES_A_PASS)
            distance_m, nearest = self._nearest(xyz_m[rows], None if own_rows is None else own_rows[rows])
            among = self.covariance.among(distances_within(self._tree.data[nearest]), self.points[nearest])
            to_place = self.covariance.between(distance_m)
            weights = np.linalg.solve(among, to_place[..., None])[..., 0]
            values[rows] = np.einsum("pn,pnc->pc", weights, self.residuals[nearest])
            variances[rows] = sum(self.covariance.variances) - (weights * to_place).sum(axis=1)
        return self.mean + self.deviation * values, self.deviation**2 * variances.clip(0)

    def _nearest(self, xyz_m: np.ndarray, own_rows: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        if own_rows is None:
            return self._tree.query(xyz_m, np.arange(1, min(_NEAREST, len(self.keys)) + 1))
        distance_m, nearest = self._tree.query(xyz_m, np.arange(1, min(_NEAREST + 1, len(self.keys)) + 1))
        # Among places that coincide, a place need not come first in its own list.
        others = np.argsort(nearest == own_rows[:, None], axis=1, kind="stable")[:, :-1]
        return np.take_along_axis(distance_m, others, axis=1), np.take_along_axis(nearest, others, axis=1)

    def whitening(self) -> sparse.csr_array:
        """Return the matrix that turns a column of values at these places into independent errors of prediction."""
        xyz_m = self._tree.data
        groups = with_predecessors(xyz_m, self.keys)
        parts = np.array_split(groups, -(-len(groups) // _PLACES_A_PASS))
        weights = [
            innovation_weights(self.covariance, distances_within(xyz_m[part]), self.points[part]) for part in parts
        ]
        starts = np.arange(0, groups.size + 1, groups.shape[1])
        return sparse.csr_array((np.concatenate(weights).ravel(), groups.ravel(), starts), (len(groups), len(xyz_m)))


@savable("kriging")
@dataclass(frozen=True, kw_only=True)
class Kriged(FittedOnPlaces):
    surface: Surface
    of_classes: bool

    def inputs(self, places: Places) -> np.ndarray:
        return self.surface.at(places.keys, without_own=not places.shares_keys)[0]

    def output(self, inputs: np.ndarray) -> np.ndarray:
        return from_label_columns(inputs, self.of_classes)


def kriging(data: TrainingData[Places]) -> Kriged:
    """Return the kriged labels. For classes, each one's column of ones and zeros is kriged."""
    known = data.known
    surface = Surface.fit(known.keys, known.points, known.label_columns())
    return Kriged(
        surface=surface,
        of_classes=bool(known.classes),
        leading=(NEARBY_LABELS,) * surface.residuals.shape[1],
        chosen={"ranges_m": [round(range_m) for range_m in surface.covariance.ranges_m]},
    )
