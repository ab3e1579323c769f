"""What every split is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from obsr_core.datasets.store import Dataset
from obsr_core.items.base import LEFT_OUT, TEST, TRAIN, VALIDATION, Items
from obsr_core.items.setting import Setting

Kind = TypeVar("Kind", bound=Items)


@dataclass(frozen=True)
class Division:
    """The side of each item. Most splits leave the items as they are."""

    items: Items
    sides: np.ndarray
    # What a model must be trained with, where a protocol fixes that.
    seed: int | None = None

    @classmethod
    def of_usable(cls, items: Items, sides: np.ndarray) -> Division:
        """Return the division in which the usable items have these sides, and the others are left out."""
        everywhere = np.full(len(items), LEFT_OUT, np.int8)
        everywhere[items.usable] = sides
        return cls(items, everywhere)


class Split(Generic[Kind]):
    name: str
    # Its help text, in the command and on the pages.
    summary: str
    # What it holds out. It completes "Test set: ", and defaults to its name.
    title = ""
    # The kind of item that it can divide, with that kind's subclasses.
    kind: type[Items]
    # The options that it heeds. With "folds", the test sides of the setting's folds must hold every item once.
    options: tuple[str, ...] = ()
    defaults: ClassVar[Mapping[str, Any]] = {}
    # A split that lets test labels into training stays out of the overall ranking.
    leaky = False
    needed_sides: tuple[int, ...] = (TRAIN, VALIDATION, TEST)

    def objection(self, dataset: Dataset) -> str | None:
        """Return why it cannot divide a dataset, though the items are of its kind."""
        return None

    def is_here(self, dataset: Dataset, resolution: int, task: str) -> bool:
        """Return whether the workspace has all files that it needs. A page offers only such splits."""
        return True

    def checked(self, dataset: Dataset, setting: Setting) -> Setting:
        """Return the setting as the dataset spells it, or refuse it. No table is read."""
        return setting

    def fold_count(self, setting: Setting, items: Kind) -> int:
        """Return how many divisions a run is scored on."""
        return setting.options["folds"] or 1

    def divide(self, dataset: Dataset, setting: Setting, items: Kind) -> Division:
        raise NotImplementedError
