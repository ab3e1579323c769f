"""The split that the benchmark's authors published, where a download has identified it."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from obsr_core.datasets import official
from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import find, hex_to_cells
from obsr_core.items.base import LEFT_OUT, TEST, TRAIN, Items
from obsr_core.items.cells import Cells
from obsr_core.items.setting import Setting
from obsr_core.items.trips import Trips
from obsr_core.options.applying import refusal
from obsr_core.splits.base import Division, Split
from obsr_core.splits.sides import with_validation

_SUMMARY = "The split that the benchmark's authors published."


def _with_validation(items: Items, sides: np.ndarray, setting: Setting) -> Division:
    usable = items.usable
    sides = with_validation(sides, items.keys[usable], items.labels[usable], setting.split_seed)
    return Division.of_usable(items, sides)


class OfficialCells(Split[Cells]):
    """The authors have a split for each resolution, with labels of its own."""

    name = "official"
    title = "the authors’ own"
    summary = _SUMMARY
    kind = Cells

    def is_here(self, dataset: Dataset, resolution: int, task: str) -> bool:
        return str(resolution) in official.match_rates(dataset)

    def checked(self, dataset: Dataset, setting: Setting) -> Setting:
        if setting.options["empty"] == "zero":
            raise ObsrError(refusal("empty"))
        if setting.options["where"]:
            raise ObsrError("The authors' labels are of all rows, so --where needs another split.")
        official.check_exists(dataset, str(setting.resolution))
        return setting

    def divide(self, dataset: Dataset, setting: Setting, items: Cells) -> Division:
        listed = official.members(dataset, str(setting.resolution))
        if setting.city:
            listed = listed.filter(find(items.keys, hex_to_cells(listed["id"])) >= 0)
        cells = Cells.of(hex_to_cells(listed["id"]), listed["label"].to_numpy())
        return _with_validation(cells, np.where(listed["test"].to_numpy(), TEST, TRAIN), setting)


class OfficialTrips(Split[Trips]):
    """The authors have a split for each task."""

    name = "official"
    title = "the authors’ own"
    summary = _SUMMARY
    kind = Trips

    def is_here(self, dataset: Dataset, resolution: int, task: str) -> bool:
        return task in official.match_rates(dataset)

    def checked(self, dataset: Dataset, setting: Setting) -> Setting:
        official.check_exists(dataset, setting.task)
        return setting

    def divide(self, dataset: Dataset, setting: Setting, items: Trips) -> Division:
        listed = official.members(dataset, setting.task)
        rows = pc.index_in(items.ids.filter(items.usable), listed["id"].cast(items.ids.type))
        is_test = listed["test"].take(rows).to_pandas()
        sides = np.select([pd.isna(is_test), is_test.eq(True)], [LEFT_OUT, TEST], TRAIN)
        return _with_validation(items, sides, setting)
