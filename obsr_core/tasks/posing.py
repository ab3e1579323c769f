"""From a user's choices to a setting, and from a setting to a problem."""

from dataclasses import replace

import numpy as np

from obsr_core.datasets.cuts import PAPER_HISTORY
from obsr_core.datasets.filters import Filter
from obsr_core.datasets.items import BLOCK_LEVELS, Items, Setting
from obsr_core.datasets.polygons import load_polygons
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.targets import cell_targets
from obsr_core.datasets.trip_groups import checked_group
from obsr_core.errors import ObsrError, listing
from obsr_core.grid.cells import checked_resolution, find
from obsr_core.grid.sizes import cell_area_m2, finest_no_smaller_than
from obsr_core.splits.registry import SPLITS, choose_split, splits_of
from obsr_core.splits.sides import SIDE_NAMES, TEST, TRAIN, VALIDATION, TooSmallToSplit, check_size
from obsr_core.tasks.problem import Problem
from obsr_core.tasks.registry import TASKS, choose_task

_MOST_CITIES = 30


def choose_setting(
    dataset: Dataset,
    *,
    task: str | None = None,
    resolution: int | None = None,
    split: str | None = None,
    seed: int = 0,
    city: str | None = None,
    block_levels: int | None = None,
    folds: int | None = None,
    with_zeros: bool = False,
    history: float | None = None,
    cut: str | None = None,
    futures: int | None = None,
    group: str | None = None,
) -> Setting:
    """Fill in the defaults, and refuse what does not fit the dataset. No table is read."""
    chosen_task, chosen_split = choose_task(dataset, task), choose_split(dataset, split)
    if block_levels is not None and not (chosen_split.takes_block_levels and 1 <= block_levels <= 4):
        raise ObsrError("--block-levels goes with --split blocks, and is a number of resolutions from 1 to 4.")
    if folds and not chosen_split.foldable:
        able = [name for name, each in splits_of(dataset).items() if each.foldable]
        raise ObsrError(
            f"The {chosen_split.name} split has one test side, so it takes no --folds. Use {listing(able)}."
        )
    if with_zeros and not (chosen_task.scaled and chosen_split.foldable):
        raise ObsrError("--empty zero is for counts of points, under the splits cells and blocks. Leave it out.")
    if (history or cut or futures) and not chosen_task.continues_trips:
        raise ObsrError("--history, --cut and --futures are for predicting trips' next cells. Leave them out.")
    if group is not None and not chosen_split.takes_group:
        raise ObsrError("--group names the column that --split groups goes by. Add that, or leave it out.")
    setting = Setting(
        task=chosen_task.name,
        resolution=checked_resolution(dataset.entry.resolution if resolution is None else resolution),
        split=chosen_split.name,
        split_seed=seed,
        city=_checked_city(dataset, city),
        block_levels=block_levels or BLOCK_LEVELS,
        folds=folds,
        with_zeros=with_zeros,
        # The paper's own values count as none, so that asking for them gives the same run.
        history=None if history == PAPER_HISTORY else history,
        cut=None if cut == "paper" else cut,
        futures=None if futures == 1 else futures,
        group=checked_group(dataset, group) if chosen_split.takes_group else None,
    )
    chosen_split.check(dataset, setting)
    return setting


def _checked_city(dataset: Dataset, city: str | None) -> str | None:
    if city is None or city in dataset.cities:
        return city
    for name in dataset.cities:
        if name.casefold() == city.casefold().replace("_", " "):
            return name
    known = f"Its cities are {listing(dataset.cities, 30)}." if dataset.cities else "It is one area: leave out --city."
    raise ObsrError(f"{dataset.name} has no city {city[:60]!r}. {known}")


def cautions(dataset: Dataset, setting: Setting) -> list[str]:
    """What anyone who works on this target should hear."""
    found = list(dataset.target_notes)
    across_m = dataset.record.measurement_m or 0
    if cell_area_m2(setting.resolution) < across_m**2:
        found.append(
            f"One measurement of {dataset.name} is about {across_m:,} m across, and cells of resolution "
            f"{setting.resolution} are smaller. Test cells can share theirs with training cells, which flatters "
            f"scores. Resolution {finest_no_smaller_than(across_m**2)} is the finest that fits."
        )
    return found


def load_problem(dataset: Dataset, setting: Setting) -> Problem:
    return load_problems(dataset, setting)[0]


def load_problems(dataset: Dataset, setting: Setting) -> tuple[Problem, ...]:
    """One for each fold."""
    task = TASKS[setting.task]
    items = task.items(dataset, setting)
    check_size(int(items.usable.sum()), "polygons" if items.members else task.item_name)
    return tuple(_divided(dataset, replace(setting, fold=fold), items) for fold in range(setting.folds or 1))


def _divided(dataset: Dataset, setting: Setting, items: Items) -> Problem:
    division = SPLITS[setting.split].divide(dataset, setting, items)
    for side in (TRAIN, VALIDATION, TEST):
        if not (division.sides == side).any():
            raise TooSmallToSplit(
                f"The {setting.split} split leaves nothing on its {SIDE_NAMES[side]} side. "
                f"Choose a finer resolution or {'fewer --folds' if setting.folds else 'another split'}."
            )
    cities = None if items.are_trips or setting.city else _cities_of(dataset, division.items.keys, setting.resolution)
    problem = Problem(setting=setting, items=division.items, sides=division.sides, cities=cities)
    return with_unit_scale(problem) if TASKS[setting.task].scaled else problem


def with_unit_scale(problem: Problem) -> Problem:
    labels = problem.items.labels
    low, high = float(labels[problem.known].min()), float(labels[problem.known].max())
    items = replace(problem.items, labels=np.clip((labels - low) / (high - low or 1), 0, 1))
    return replace(problem, items=items, scaling=(low, high), unscaled=labels)


def _cities_of(dataset: Dataset, cells: np.ndarray, resolution: int) -> np.ndarray | None:
    if not 1 < len(dataset.cities) <= _MOST_CITIES:
        return None
    names = np.full(len(cells), None, object)
    for city in dataset.cities:
        where = Filter(city)
        own = (
            load_polygons(dataset, where).keys
            if dataset.has_polygons
            else cell_targets(dataset, resolution, where).cells
        )
        names[find(own, cells) >= 0] = city
    return names
