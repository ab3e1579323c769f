"""Which places are unlike any that a model learned from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

from obsr_core.storage.objects import savable

_USUAL = 0.995


@savable("novelty")
@dataclass(frozen=True)
class Novelty:
    """A place is unusual where its inputs are further from the training places' than nearly all of those are."""

    # The model's inputs for a sample of the training places.
    sample: np.ndarray

    def _scaled(self, inputs: np.ndarray) -> np.ndarray:
        mean = self.sample.mean(axis=0, dtype=float)
        deviation = self.sample.std(axis=0, dtype=float)
        return (inputs - mean) / np.where(deviation > 1e-9 * np.abs(mean), deviation, 1)

    def is_unusual(self, inputs: np.ndarray) -> np.ndarray:
        if not inputs.size:
            return np.zeros(len(inputs), bool)
        index = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(self._scaled(self.sample))
        most = np.quantile(index.kneighbors()[0], _USUAL)
        return index.kneighbors(self._scaled(inputs))[0][:, 0] > most * 1.001 + 1e-3
