"""Whole recordings, vehicles or people."""

from dataclasses import replace

import numpy as np

from obsr_core.datasets.other_targets import stored_columns
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.trip_groups import checked_group, has_legs
from obsr_core.items.setting import Setting
from obsr_core.items.trips import Trips
from obsr_core.splits.base import Division, Split
from obsr_core.splits.sides import FEWEST_ITEMS, TooSmallToSplit, stratified


class ByGroup(Split[Trips]):
    name = "groups"
    title = "whole recordings or vehicles"
    summary = "Whole recordings, or with --group whole vehicles or people, a fifth for testing. It tests newcomers."
    kind = Trips
    options = ("group", "folds")

    def objection(self, dataset: Dataset) -> str | None:
        if has_legs(dataset) or stored_columns(dataset):
            return None
        return "Each of its trips is a whole recording, and it has no column to group by."

    def checked(self, dataset: Dataset, setting: Setting) -> Setting:
        column = checked_group(dataset, setting.options["group"])
        return replace(setting, variants=setting.variants | {"group": column}) if column else setting

    def divide(self, dataset: Dataset, setting: Setting, items: Trips) -> Division:
        """Stratify by the groups' sizes, so that a fifth of them holds about a fifth of the trips."""
        assert items.groups is not None
        groups, group_of_trip, sizes = np.unique(items.groups[items.usable], return_inverse=True, return_counts=True)
        if len(groups) < FEWEST_ITEMS:
            raise TooSmallToSplit(
                f"A split needs at least {FEWEST_ITEMS} groups, and there are {len(groups)}. Choose another --group."
            )
        return Division.of_usable(items, stratified(groups, sizes, setting)[group_of_trip])
