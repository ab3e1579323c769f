"""What can be predicted for places with no embedding, and next to no learning."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from obsr_core.grid.cells import cells_to_xyz_m
from obsr_core.items.places import Places
from obsr_core.models.base import TrainingData
from obsr_core.models.places import NEARBY_LABELS, FittedOnPlaces, from_label_columns
from obsr_core.storage.objects import savable

_NEAREST = 10


@savable("constant")
@dataclass(frozen=True, kw_only=True)
class Constant(FittedOnPlaces):
    value: np.ndarray

    def inputs(self, places: Places) -> np.ndarray:
        return np.empty((len(places), 0))

    def output(self, inputs: np.ndarray) -> np.ndarray:
        return np.full((len(inputs), *self.value.shape), self.value)


def mean(data: TrainingData[Places]) -> Constant:
    """Return a model of the mean label, or of each class's share."""
    known = data.known
    return Constant(value=known.label_columns().mean(axis=0) if known.classes else np.array(known.labels.mean()))


@savable("nearest labels")
@dataclass(frozen=True, kw_only=True)
class NearestLabels(FittedOnPlaces):
    keys: np.ndarray
    label_columns: np.ndarray
    of_classes: bool

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(cells_to_xyz_m(self.keys))

    def inputs(self, places: Places) -> np.ndarray:
        ranks = np.arange(1, min(_NEAREST, len(self.keys)) + 1)
        distance_m, nearest = self._tree.query(cells_to_xyz_m(places.keys), ranks)
        # Under a row split a test cell can be a training cell, which then all but decides.
        weights = 1 / np.maximum(distance_m, 1)
        means = [np.average(column[nearest], axis=1, weights=weights) for column in self.label_columns.T]
        return np.column_stack(means)

    def output(self, inputs: np.ndarray) -> np.ndarray:
        return from_label_columns(inputs, self.of_classes)


def neighbours(data: TrainingData[Places]) -> NearestLabels:
    """Return a model of the inverse-distance mean of the nearest labels."""
    columns = data.known.label_columns()
    return NearestLabels(
        keys=data.known.keys,
        label_columns=columns,
        of_classes=bool(data.known.classes),
        leading=(NEARBY_LABELS,) * columns.shape[1],
    )
