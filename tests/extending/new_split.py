import numpy as np

from obsr_core.grid.cells import cells_to_latlon
from obsr_core.items.base import TEST, TRAIN
from obsr_core.items.places import Places
from obsr_core.splits.base import Division, Split
from obsr_core.splits.sides import with_validation


class North(Split):
    name = "north"
    summary = "The northern fifth is the test side."
    kind = Places

    def divide(self, dataset, setting, items):
        lat, _ = cells_to_latlon(items.keys)
        sides = np.where(lat > np.quantile(lat, 0.8), TEST, TRAIN)
        return Division(items, with_validation(sides, items.keys, items.labels, setting.split_seed))
