"""The value, or the class, of each single row: from its own columns, its position and its surroundings."""

from dataclasses import replace

import numpy as np

from obsr_core.datasets.catalogue import POINTS
from obsr_core.datasets.other_targets import stored_columns, with_all_rows
from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.items.base import Items
from obsr_core.items.places import Places
from obsr_core.items.points import Points
from obsr_core.items.setting import Setting
from obsr_core.readers.table import plain_name
from obsr_core.tasks.base import Predicts, Task
from obsr_core.tasks.classes import Classes
from obsr_core.tasks.numbers import Regression


def usable_columns(dataset: Dataset) -> list[str]:
    """Return the names that --columns can have."""
    return [name for name in stored_columns(dataset) if name not in dataset.target_columns]


def column_names(setting: Setting) -> list[str]:
    given = setting.options["columns"] or ()
    names = given.split(",") if isinstance(given, str) else given
    return [name.strip() for name in names if name.strip()]


class OfPoints(Task):
    asked_as = "point"
    is_standard = False
    short_title = "Each row"
    kind: type[Items] = Points
    options = ("columns",)
    essentials = options
    default_model = "best"
    gain_model: str | None = "kriged"
    floors: tuple[str, ...] = ("kriging", "columns")

    def suits(self, dataset: Dataset) -> bool:
        has_target = dataset.kind == POINTS and not dataset.counts_points
        return has_target and bool(dataset.classes) == (self.predicts == Predicts.CLASS)

    def kind_for(self, dataset: Dataset) -> type[Places]:
        return Points

    def checked(self, dataset: Dataset, setting: Setting) -> Setting:
        known = usable_columns(dataset)
        names = []
        for name in column_names(setting):
            if plain_name(name) in map(plain_name, dataset.target_columns):
                raise ObsrError(f"The column {name!r} is the target itself. Leave it out of --columns.")
            matches = [name] if name in known else [each for each in known if plain_name(each) == plain_name(name)]
            if len(matches) != 1:
                has = f"It has: {listing(known, 40)}." if known else "It has none beside its target."
                raise ObsrError(f"{dataset.name} has no column {name[:60]!r}. {has}")
            names += matches
        # In the dataset's own order, so that the order in which they are named makes no other run.
        spelled = ",".join(name for name in known if name in names)
        variants = {name: value for name, value in setting.variants.items() if name != "columns"}
        return replace(setting, variants=variants | {"columns": spelled} if spelled else variants)

    def target(self, dataset: Dataset) -> tuple[str, str]:
        return dataset.target_columns[0], dataset.entry.unit

    def items(self, dataset: Dataset, setting: Setting) -> Points:
        return Points.load(with_all_rows(dataset), setting.resolution, setting.where, column_names(setting))

    def cells(self, dataset: Dataset, setting: Setting) -> np.ndarray:
        return super().cells(with_all_rows(dataset), setting)


class PointValue(OfPoints, Regression):
    name = "point"
    title = "The value at an address"
    predicts = Predicts.NUMBER
    main_metrics = ("mae", "rmse", "r2", "mape")


class PointClass(OfPoints, Classes):
    name = "point_class"
    title = "The class at an address"
