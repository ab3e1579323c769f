"""How much a split lets a model lean on its training data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from obsr_core.datasets.other_targets import stored_columns
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.trip_groups import group_keys, has_legs
from obsr_core.grid.cells import distinct, find
from obsr_core.items.base import SIDE_NAMES
from obsr_core.items.places import nearest_m
from obsr_core.splits.sides import FEWEST_ITEMS
from obsr_core.tasks.folds import Fold

CLASS_NAMES = (*(name.capitalize() for name in SIDE_NAMES), "Train and test")
_ON_BOTH_SIDES = len(SIDE_NAMES)


@dataclass(frozen=True)
class Audit:
    """The cells are those of the two sides' footprints."""

    train_cells: np.ndarray
    test_cells: np.ndarray
    shared: int
    touching: int
    # From each test cell to the nearest training cell.
    distance_m: np.ndarray
    imbalance: float


def audit(fold: Fold[Any]) -> Audit:
    train_cells = fold.items.take(fold.known).footprint()
    test_cells = fold.tested().footprint()
    return Audit(
        train_cells=train_cells,
        test_cells=test_cells,
        shared=int((find(train_cells, test_cells) >= 0).sum()),
        touching=int(fold.items.touching(fold.known, fold.test).sum()),
        distance_m=nearest_m(train_cells, test_cells),
        imbalance=_imbalance(fold),
    )


def _imbalance(fold: Fold[Any]) -> float:
    """Return the largest gap between the sides' cumulative distributions (Kolmogorov-Smirnov), or shares of a class."""
    values = np.unique(fold.labels)

    def share_up_to_each(side: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.sort(fold.labels[side]), values, "right") / side.sum()

    gaps = share_up_to_each(fold.known) - share_up_to_each(fold.test)
    if fold.items.classes:
        gaps = np.diff(gaps, prepend=0)
    return float(np.abs(gaps).max())


def group_overlaps(dataset: Dataset, fold: Fold[Any]) -> dict[str, float]:
    """Return the share of test trips whose recording is in training, and so for each column that may name a vehicle."""
    if not dataset.has_trips:
        return {}
    recording: list[str | None] = [None] if has_legs(dataset) else []
    shares = {}
    for column in [*recording, *stored_columns(dataset)]:
        keys = group_keys(dataset, column, fold.setting.where)
        if FEWEST_ITEMS <= len(distinct(keys)) < len(keys):
            shares[column or "recording"] = float(np.isin(keys[fold.test], keys[fold.known]).mean())
    return shares


@dataclass(frozen=True)
class SplitReport:
    """All that is shown of a split, without its paths. `classes` are indices into CLASS_NAMES."""

    audit: Audit
    counts: dict[str, int]
    train_labels: np.ndarray
    test_labels: np.ndarray
    cells: np.ndarray
    classes: np.ndarray
    overlaps: dict[str, float]


def report(dataset: Dataset, fold: Fold[Any]) -> SplitReport:
    found = audit(fold)
    cells, classes = fold.items.sides_on_map(fold.sides)
    classes[(find(found.train_cells, cells) >= 0) & (find(found.test_cells, cells) >= 0)] = _ON_BOTH_SIDES
    return SplitReport(
        audit=found,
        counts=fold.counts(),
        train_labels=fold.labels[fold.known],
        test_labels=fold.labels[fold.test],
        cells=cells,
        classes=classes,
        overlaps=group_overlaps(dataset, fold),
    )
