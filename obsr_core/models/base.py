"""What every model is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from obsr_core.grid.directions import Compass
from obsr_core.grid.ragged import Ragged


@dataclass(frozen=True)
class Items:
    """Trips, or regions as paths of one cell."""

    paths: Ragged
    labels: np.ndarray
    departure: np.ndarray

    @property
    def cells(self) -> np.ndarray:
        return self.paths.last

    def __len__(self) -> int:
        return len(self.paths)

    def __add__(self, other: Items) -> Items:
        paths = Ragged.concatenate([self.paths, other.paths])
        return Items(paths, np.append(self.labels, other.labels), np.append(self.departure, other.departure))

    def take(self, rows: np.ndarray) -> Items:
        return Items(self.paths.take(rows), self.labels[rows], self.departure[rows])


@dataclass(frozen=True)
class Lesson:
    """All that a model may see. Test labels are NaN, and for HMP test paths end with their history."""

    task: str
    train: Items
    validation: Items
    test: Items
    # Cells to their standardised vectors.
    vectors: Callable[[np.ndarray], np.ndarray]
    seed: int = 0
    epochs: int = 0
    # Set under a block split, so that a model can hold out its own folds the same way.
    block_levels: int | None = None

    @cached_property
    def known(self) -> Items:
        """Train, then validation."""
        return self.train + self.validation

    @cached_property
    def compass(self) -> Compass:
        return Compass.around(self.train.paths.values)


@dataclass(frozen=True)
class Forecast:
    """Predicted cells, and for each the probabilities of the six moves that could have been made in its place."""

    paths: Ragged
    probabilities: np.ndarray


@dataclass(frozen=True)
class Prediction:
    values: np.ndarray | Forecast
    losses: list[dict[str, float]] = field(default_factory=list)
    # What was chosen on validation data.
    chosen: dict[str, Any] = field(default_factory=dict)
