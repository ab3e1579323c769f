"""The form in which labels are easiest to interpolate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import stats

from obsr_core.items.places import Places
from obsr_core.storage.objects import savable

_SKEWED = 1


@savable("label form")
@dataclass(frozen=True)
class LabelForm:
    """Logarithms for labels such as prices, which are positive and skewed. Any others stay as they are."""

    in_logs: bool = False
    # The mean of some logarithms falls short of the logarithm of the mean.
    factor: float = 1.0

    @classmethod
    def of(cls, places: Places) -> LabelForm:
        labels = places.labels
        if places.classes or labels.min() <= 0 or not np.ptp(labels):
            return cls()
        return cls(bool(stats.skew(labels) > _SKEWED))

    def apply(self, labels: np.ndarray) -> np.ndarray:
        return np.log(labels) if self.in_logs else labels

    def invert(self, values: np.ndarray) -> np.ndarray:
        return self.factor * np.exp(values) if self.in_logs else values
