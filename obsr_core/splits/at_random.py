"""The paper's splits: whole cells or whole trips, drawn at random."""

from obsr_core.datasets.store import Dataset
from obsr_core.items.base import Items
from obsr_core.items.places import Places
from obsr_core.items.setting import Setting
from obsr_core.items.trips import Trips
from obsr_core.splits.base import Division, Split
from obsr_core.splits.sides import stratified


class AtRandom(Split[Items]):
    title = "random"
    options = ("folds",)

    def divide(self, dataset: Dataset, setting: Setting, items: Items) -> Division:
        usable = items.usable
        sides = stratified(items.keys[usable], items.labels[usable], setting, by_class=bool(items.classes))
        return Division.of_usable(items, sides)


class RandomPlaces(AtRandom):
    name = "cells"
    summary = (
        "Whole cells or polygons at random, a fifth for testing, stratified by the target. The OBSR paper's split."
    )
    kind = Places


class RandomTrips(AtRandom):
    name = "trips"
    summary = (
        "Whole trips at random, a fifth for testing, stratified by duration or length. This is the OBSR paper's split."
    )
    kind = Trips
