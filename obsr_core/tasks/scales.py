"""The scale on which a model learns its labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from obsr_core.storage.objects import savable


@savable("scale")
@dataclass(frozen=True)
class Scale:
    """Labels as they are."""

    def apply(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def invert(self, values: np.ndarray) -> np.ndarray:
        return values


@savable("unit scale")
@dataclass(frozen=True)
class UnitScale(Scale):
    """The paper's scale for counts, on which `low` is 0 and `high` is 1."""

    low: float
    high: float

    @classmethod
    def spanning(cls, counts: np.ndarray) -> UnitScale:
        return cls(float(counts.min()), float(counts.max()))

    def apply(self, labels: np.ndarray) -> np.ndarray:
        return np.clip((labels - self.low) / (self.high - self.low or 1), 0, 1)

    def invert(self, values: np.ndarray) -> np.ndarray:
        return self.low + values.clip(0, 1) * (self.high - self.low)
