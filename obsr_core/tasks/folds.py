"""Items with their sides: all that a run needs to know of the data."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from obsr_core.items.base import LEFT_OUT, TEST, TRAIN, VALIDATION, Items
from obsr_core.items.setting import Setting
from obsr_core.storage import workspace
from obsr_core.tasks.scales import Scale

Kind = TypeVar("Kind", bound=Items, covariant=True)


@dataclass(frozen=True, kw_only=True)
class Fold(Generic[Kind]):
    """One division into sides. A run without folds has a single one."""

    setting: Setting
    # Their labels are in the user's units.
    items: Kind
    sides: np.ndarray
    scale: Scale = field(default_factory=Scale)
    # What a model must be trained with, where a protocol fixes that.
    seed: int | None = None
    cities: np.ndarray | None = None

    @property
    def train(self) -> np.ndarray:
        return self.sides == TRAIN

    @property
    def known(self) -> np.ndarray:
        """The training and validation sides."""
        return self.sides <= VALIDATION

    @property
    def test(self) -> np.ndarray:
        return self.sides == TEST

    def tested(self) -> Kind:
        return self.items.take(self.test)

    @cached_property
    def labels(self) -> np.ndarray:
        """The labels on the scale that models learn and are scored on."""
        return self.scale.apply(self.items.labels)

    @cached_property
    def fingerprint(self) -> str:
        return workspace.fingerprint(self.sides, *self.items.fingerprint_parts(np.round(self.labels, 6)))

    def counts(self) -> dict[str, int]:
        """Return the size of each side. Validation counts as part of train."""
        sizes = np.bincount(self.sides, minlength=4).tolist()
        own = self.items.count_sides(self.known, self.test)
        return {
            "train": own["train"],
            "validation": sizes[VALIDATION],
            "test": sizes[TEST],
            "left_out": sizes[LEFT_OUT],
            "shared_cells": own["shared_cells"],
        }
