"""The past for training, and the future for testing."""

import numpy as np

from obsr_core.datasets.store import Dataset
from obsr_core.items.base import TEST, TRAIN, VALIDATION
from obsr_core.items.setting import Setting
from obsr_core.items.trips import Trips
from obsr_core.splits.base import Division, Split


def by_time(times: np.ndarray) -> np.ndarray:
    """Return sides on which the latest fifth is tested, and the latest tenth of the rest validates."""
    order = np.argsort(times, kind="stable")
    known = len(order) - round(len(order) / 5)
    train = known - max(1, round(known / 10))
    sides = np.full(len(order), TRAIN, np.int8)
    sides[order[train:]] = VALIDATION
    sides[order[known:]] = TEST
    return sides


class LatestTrips(Split[Trips]):
    name = "time"
    title = "the latest"
    summary = "The latest fifth of the trips is the test set. It tests the future."
    kind = Trips

    def divide(self, dataset: Dataset, setting: Setting, items: Trips) -> Division:
        return Division.of_usable(items, by_time(items.start_s[items.usable]))
