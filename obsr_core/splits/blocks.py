"""Whole parent cells, with a gap between the sides."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from obsr_core.datasets.store import Dataset
from obsr_core.datasets.targets import aggregate
from obsr_core.grid.cells import find
from obsr_core.items.base import LEFT_OUT, TEST, TRAIN, VALIDATION
from obsr_core.items.places import BLOCK_LEVELS, Places
from obsr_core.items.setting import Setting
from obsr_core.splits.base import Division, Split
from obsr_core.splits.sides import check_size, stratified


def by_blocks(places: Places, setting: Setting) -> np.ndarray:
    """Return each place's side. A polygon goes whole with the block that its key lies in."""
    levels = setting.options["block_levels"] or BLOCK_LEVELS
    block_of_place = places.blocks(levels)
    blocks, sums, counts = aggregate(block_of_place, places.labels)
    check_size(len(blocks), "blocks")
    if places.classes:
        strata = pd.crosstab(block_of_place, places.labels).to_numpy().argmax(axis=1)
    else:
        strata = sums / counts
    side_of_block = stratified(blocks, strata, setting, by_class=bool(places.classes))
    without_gaps = side_of_block[find(blocks, block_of_place)]

    sides = without_gaps.copy()
    sides[(sides != TEST) & places.buffer(without_gaps == TEST, levels)] = LEFT_OUT
    validating = without_gaps == VALIDATION
    if not (sides == VALIDATION).any() and (sides == TRAIN).any():
        # The few validation blocks lay wholly within the gap, so a training block of middling size takes over.
        left, sizes = np.unique(block_of_place[sides == TRAIN], return_counts=True)
        validating = block_of_place == left[np.argsort(sizes, kind="stable")[len(left) // 2]]
        sides[validating & (sides == TRAIN)] = VALIDATION
    sides[(sides == TRAIN) & places.buffer(validating, levels)] = LEFT_OUT
    return sides


class Blocks(Split[Places]):
    name = "blocks"
    title = "whole areas"
    summary = "Whole blocks of cells, with the training cells next to a test block left out. It tests new areas."
    kind = Places
    options = ("block_levels", "folds")
    defaults: ClassVar[Mapping[str, Any]] = {"block_levels": BLOCK_LEVELS}

    def divide(self, dataset: Dataset, setting: Setting, items: Places) -> Division:
        return Division(items, by_blocks(items, setting))
