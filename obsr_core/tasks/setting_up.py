"""From a user's options to a setting, and from a setting to its folds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.grid.cells import checked_resolution
from obsr_core.grid.sizes import cell_area_m2, finest_no_smaller_than
from obsr_core.items.base import SIDE_NAMES, TEST, TRAIN, VALIDATION, Items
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
    """Return the setting with its defaults filled in, and with those variants that apply. No table is read.

    `given` holds options that are not at their defaults. `others` are further parts that heed some, such as a model.
    """
    options: RunOptions = with_defaults(RunOptions, given)
    task = choose_task(dataset, options["task"])
    split = choose_split(task.kind_for(dataset), dataset, options["split"])
    setting = Setting(
        task=task.name,
        resolution=checked_resolution(given.get("resolution", dataset.entry.resolution)),
        split=split.name,
        split_seed=given.get("split_seed", options["seed"]),
        city=_checked_city(dataset, options["city"]),
        variants=variants_for([task, split, *others], given),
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
    found = list(dataset.target_notes)
    across_m = dataset.record.measurement_m or 0
    if cell_area_m2(setting.resolution) < across_m**2:
        found.append(
            f"One measurement of {dataset.name} is about {across_m:,} m across, and cells of resolution "
            f"{setting.resolution} are smaller. Test cells can share theirs with training cells, which flatters "
            f"scores. Resolution {finest_no_smaller_than(across_m**2)} is the finest that fits."
        )
    return found


def load_folds(dataset: Dataset, setting: Setting) -> tuple[Fold[Any], ...]:
    items = TASKS[setting.task].items(dataset, setting)
    check_size(int(items.usable.sum()), items.noun)
    count = setting.options["folds"] or 1
    return tuple(_divided(dataset, replace(setting, fold=number), items) for number in range(count))


def load_fold(dataset: Dataset, setting: Setting) -> Fold[Any]:
    return load_folds(dataset, setting)[setting.fold]


def _divided(dataset: Dataset, setting: Setting, items: Items) -> Fold[Any]:
    division = split_of(dataset, setting).divide(dataset, setting, items)
    for side in (TRAIN, VALIDATION, TEST):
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
        scale=TASKS[setting.task].scale(known_labels),
        cities=None if setting.city else division.items.cities(dataset, setting.resolution),
    )
