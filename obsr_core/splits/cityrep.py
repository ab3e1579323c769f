"""CityRep's split: whole squares of a 10 by 10 grid, drawn under each of five seeds."""

import numpy as np

from obsr_core.datasets.store import Dataset
from obsr_core.items.base import TEST, TRAIN, VALIDATION
from obsr_core.items.samples import Samples
from obsr_core.items.setting import Setting
from obsr_core.splits.base import Division, Split
from obsr_core.splits.sides import check_size

SEEDS = (42, 24, 7, 0, 100)


class CityRepSquares(Split[Samples]):
    name = "cityrep"
    title = "CityRep’s blocks"
    summary = "A fifth of a city's 10 by 10 squares, under each of CityRep's five seeds, with no gap between the sides."
    kind = Samples

    def fold_count(self, setting: Setting, items: Samples) -> int:
        return len(SEEDS)

    def divide(self, dataset: Dataset, setting: Setting, items: Samples) -> Division:
        from sklearn.model_selection import train_test_split  # It is slow to import.

        seed = SEEDS[setting.fold]
        squares = np.unique(items.squares)
        check_size(len(squares), "squares")
        known, test = train_test_split(squares, test_size=0.2, random_state=seed)
        _, validation = train_test_split(known, test_size=0.1, random_state=seed)
        sides = np.full(len(items), TRAIN, np.int8)
        sides[np.isin(items.squares, validation)] = VALIDATION
        sides[np.isin(items.squares, test)] = TEST
        return Division(items, sides, seed)
