"""Features of a place from the labels of other places around it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.spatial import KDTree

from obsr_core.grid.cells import cells_to_xyz_m
from obsr_core.grid.hashing import mix
from obsr_core.items.places import Places
from obsr_core.models.base import TrainingData

_FOLDS = 20
_NEAREST = 40
_PLACES_A_PASS = 2000
# Ranges, in typical distances to the fourth nearest place, and shares of noise.
_KRIGING = ((2, 0.3), (6, 0.1), (20, 0.1))


@dataclass(frozen=True)
class Surroundings:
    """Labelled places. Distances are in units of `spacing_m`."""

    keys: np.ndarray
    labels: np.ndarray
    spacing_m: float

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(cells_to_xyz_m(self.keys) / self.spacing_m)

    def features(self, keys: np.ndarray) -> np.ndarray:
        ranks = np.arange(1, min(_NEAREST, len(self.keys)) + 1)
        parts = []
        for some_keys in np.array_split(keys, -(-len(keys) // _PLACES_A_PASS)):
            xyz = cells_to_xyz_m(some_keys) / self.spacing_m
            parts.append(np.column_stack(self._columns(xyz, *self._tree.query(xyz, ranks))))
        return np.vstack(parts)

    def _columns(self, xyz: np.ndarray, distance: np.ndarray, nearest: np.ndarray) -> list[np.ndarray]:
        raise NotImplementedError


class NearbyNumbers(Surroundings):
    """Kriged values, means and spreads. Its labels have two columns: their roots, then themselves."""

    def _columns(self, xyz: np.ndarray, distance: np.ndarray, nearest: np.ndarray) -> list[np.ndarray]:
        roots = self.labels[nearest, 0]
        offsets = self._tree.data[nearest] - xyz[:, None]
        squares = distance**2
        between = np.sqrt(np.maximum(squares[:, :, None] + squares[:, None] - 2 * offsets @ offsets.mT, 0))
        krigings = [_kriging_weights(between, distance, reach, noise) for reach, noise in _KRIGING]
        columns = [(weights * roots).sum(axis=1) for weights in krigings]
        for count in (1, 3, 6, 12, _NEAREST):
            columns.append(np.average(roots[:, :count], axis=1, weights=1 / (distance[:, :count] + 0.1)))
            columns.append(distance[:, :count].mean(axis=1))
        for count in (6, 18):
            columns.extend(np.quantile(roots[:, :count], [0, 0.5, 1], axis=1))
            columns.append(roots[:, :count].std(axis=1))
        return columns + [(weights * self.labels[nearest, 1]).sum(axis=1) for weights in krigings]


class NearbyClasses(Surroundings):
    """Each class's share among the places around. Its labels have a column for each class."""

    def _columns(self, xyz: np.ndarray, distance: np.ndarray, nearest: np.ndarray) -> list[np.ndarray]:
        columns = []
        for count in (3, 10, _NEAREST):
            weights = 1 / (distance[:, :count] + 0.1)
            votes = np.einsum("ij,ijk->ik", weights, self.labels[nearest[:, :count]])
            columns.append(votes / weights.sum(axis=1, keepdims=True))
            columns.append(distance[:, :count].mean(axis=1))
        return columns


def _kriging_weights(between: np.ndarray, distance: np.ndarray, reach: float, noise: float) -> np.ndarray:
    """Return the weights of ordinary kriging with an exponential covariance."""
    covariance = np.exp(-between / reach) + noise * np.eye(between.shape[1])
    solved = np.linalg.solve(covariance, np.stack([np.exp(-distance / reach), np.ones_like(distance)], axis=2))
    simple = solved[..., 0]
    of_mean = solved[..., 1] / solved[..., 1].sum(axis=1, keepdims=True)
    return simple + (1 - simple.sum(axis=1, keepdims=True)) * of_mean


Around = TypeVar("Around", bound=Surroundings)


def surroundings_of(kind: type[Around], known: Places, labels: np.ndarray) -> Around:
    xyz = cells_to_xyz_m(known.footprint())
    to_fourth_nearest = KDTree(xyz).query(xyz, [min(5, len(xyz))])[0]
    return kind(known.keys, labels, float(np.median(to_fourth_nearest)) or 1)


def out_of_fold(around: Surroundings, data: TrainingData[Places]) -> np.ndarray:
    """Return the features of the known places, each held out the way that the split holds out test places."""
    known = data.known
    levels = data.options["block_levels"]
    groups = known.blocks(levels) if levels else np.arange(len(known))
    names, group_of_place = np.unique(groups, return_inverse=True)
    folds = np.argsort(mix(names, data.seed))[group_of_place] % _FOLDS
    features = np.empty((len(known), around.features(known.keys[:1]).shape[1]))
    for fold in np.unique(folds):
        held_out = folds == fold
        hidden = held_out | known.next_to_blocks(held_out, levels) if levels else held_out
        # In a very small area, a gap or even a fold can leave nothing to see.
        visible = next(mask for mask in (~hidden, ~held_out, held_out) if mask.any())
        others = type(around)(known.keys[visible], around.labels[visible], around.spacing_m)
        features[held_out] = others.features(known.keys[held_out])
    return features
