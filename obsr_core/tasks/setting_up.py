"""From a user's options to a setting, and from a setting to its folds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from obsr_core.datasets.conditions import narrowed
from obsr_core.datasets.filters import Filter
from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.grid.cells import checked_resolution
from obsr_core.items.base import SIDE_NAMES, VALIDATION, Items
from obsr_core.items.setting import Setting
from obsr_core.options.applying import HasOptions, variants_for
from obsr_core.options.checking import with_defaults
from obsr_core.options.runs import RunOptions
from obsr_core.splits.base import Split
from obsr_core.splits.registry import choose_split
from obsr_core.splits.sides import TooSmallToSplit, check_size
from obsr_core.tasks.folds import Fold
from obsr_core.tasks.registry import TASKS, choose_task


def choose_setting(dataset: Dataset, given: Mapping[str, Any], others: Sequence[HasOptions] = ()) -> Setting:
    """Return the setting with its defaults filled in, and with those variants that apply.

    `given` holds options that are not at their defaults. `others` are further parts that heed some, such as a model.
    """
    options: RunOptions = with_defaults(RunOptions, given)
    task = choose_task(dataset, options["task"])
    split = choose_split(task.kind_for(dataset), dataset, options["split"])
    city = _checked_city(dataset, options["city"])
    variants = variants_for([task, split, *others], given)
    rows = Filter(city)
    if variants.pop("where", None):
        rows, variants["where"] = narrowed(dataset, rows, given["where"])
    setting = Setting(
        task=task.name,
        resolution=checked_resolution(given.get("resolution", dataset.entry.resolution)),
        split=split.name,
        split_seed=given.get("split_seed", options["seed"]),
        city=city,
        where=rows,
        variants=variants,
    )
    return split.checked(dataset, task.checked(dataset, setting))


def split_of(dataset: Dataset, setting: Setting) -> Split[Any]:
    return TASKS[setting.task].splits(dataset)[setting.split]


def _checked_city(dataset: Dataset, city: str | None) -> str | None:
    if city is None or city in dataset.cities:
        return city
    for name in dataset.cities:
        if name.casefold() == city.casefold().replace("_", " "):
            return name
    known = f"Its cities are {listing(dataset.cities, 30)}." if dataset.cities else "It is one area: leave out --city."
    raise ObsrError(f"{dataset.name} has no city {city[:60]!r}. {known}")


def cautions(dataset: Dataset, setting: Setting) -> list[str]:
    """Return what anyone who works on this target should hear."""
    return [*dataset.target_notes, *TASKS[setting.task].cautions(dataset, setting)]


def load_folds(dataset: Dataset, setting: Setting) -> tuple[Fold[Any], ...]:
    items = TASKS[setting.task].items(dataset, setting)
    check_size(int(items.usable.sum()), items.noun)
    count = split_of(dataset, setting).fold_count(setting, items)
    return tuple(_divided(dataset, replace(setting, fold=number), items) for number in range(count))


def load_fold(dataset: Dataset, setting: Setting) -> Fold[Any]:
    return load_folds(dataset, setting)[setting.fold]


def _divided(dataset: Dataset, setting: Setting, items: Items) -> Fold[Any]:
    split = split_of(dataset, setting)
    division = split.divide(dataset, setting, items)
    for side in split.needed_sides:
        if not (division.sides == side).any():
            cure = "fewer --folds" if setting.options["folds"] else "another split"
            raise TooSmallToSplit(
                f"The {setting.split} split leaves nothing on its {SIDE_NAMES[side]} side. "
                f"Choose a finer resolution or {cure}."
            )
    known_labels = division.items.labels[division.sides <= VALIDATION]
    return Fold(
        setting=setting,
        items=division.items,
        sides=division.sides,
        seed=division.seed,
        scale=TASKS[setting.task].scale(known_labels),
        cities=None if setting.city else division.items.cities(dataset, setting.resolution),
    )
