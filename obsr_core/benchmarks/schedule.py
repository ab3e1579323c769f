"""The runs that a benchmark needs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from obsr_core.benchmarks.entrants import POSITION, POSITION_ALONE, Entrant, find_entrant
from obsr_core.benchmarks.findings import Gap
from obsr_core.benchmarks.recipes import Case, Recipe
from obsr_core.benchmarks.suites import cases_of
from obsr_core.datasets.other_targets import open_target
from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.models.registry import MODELS
from obsr_core.runs.request import Request
from obsr_core.runs.sweeps import MOST_RUNS
from obsr_core.splits.base import Split
from obsr_core.splits.registry import split_names
from obsr_core.tasks.base import Task
from obsr_core.tasks.registry import TASKS, choose_task, tasks_of
from obsr_core.tasks.setting_up import choose_setting, load_folds

# "gain" is an entrant with position, and "position" is position alone. "gain over" is it with that of --gain-over.
Purpose = Literal["score", "position", "gain", "gain over", "curve", "transfer"]


@dataclass(frozen=True)
class Trial:
    case: Case
    split: str
    entrant: str
    purpose: Purpose
    request: Request
    # Whether the benchmark chose them, since the usual ones did not fit.
    has_smaller_blocks: bool = False


@dataclass
class Schedule:
    trials: list[Trial] = field(default_factory=list)
    # Cases that cannot be set up at all.
    failed: list[Gap] = field(default_factory=list)


def schedule_of(recipe: Recipe, entrants: list[Entrant], estimator: Any = None) -> Schedule:
    _check_names(recipe)
    schedule = Schedule()
    for case in cases_of(recipe):
        try:
            schedule.trials += _trials(recipe, case, entrants, estimator)
        except ObsrError as error:
            names = [entrant.name for entrant in entrants]
            gap = Gap(dataset=case.name, target=case.target, splits=[], embedders=names, reason=str(error))
            schedule.failed.append(gap)
    if len(schedule.trials) > MOST_RUNS:
        raise ObsrError(f"That is {len(schedule.trials):,} runs, and the limit for one benchmark is {MOST_RUNS:,}.")
    return schedule


def _check_names(recipe: Recipe) -> None:
    probes = list(dict.fromkeys(model.name for model in MODELS if model.needs_embedding))
    if recipe.model and recipe.model not in probes:
        raise ObsrError(f"{recipe.model[:40]!r} is no model that takes an embedding. Choose from {listing(probes)}.")
    unknown = set(recipe.splits) - set(split_names())
    if unknown:
        raise ObsrError(f"There is no split {listing(unknown)}. Choose from {listing(split_names())}.")
    if recipe.protocol and (recipe.splits or recipe.folds != Recipe().folds):
        raise ObsrError("CityRep's protocol has its own five splits. Leave out --splits and --folds.")
    if recipe.protocol and any(case.task for case in recipe.datasets):
        raise ObsrError("CityRep's protocol is a task of its own. Leave out --task.")
    metrics = list(dict.fromkeys(metric for task in TASKS.values() for metric in task.main_metrics))
    if recipe.metric and recipe.metric not in metrics:
        raise ObsrError(f"--metric cannot be {recipe.metric[:40]!r}. Choose from {listing(metrics, 30)}.")


def _task_of(recipe: Recipe, case: Case, dataset: Dataset) -> Task:
    if not recipe.protocol:
        return choose_task(dataset, case.task)
    if not any(task.asked_as == recipe.protocol for task in tasks_of(dataset).values()):
        raise ObsrError(f"--protocol cityrep is for CityRep's cities, such as cityrep_singapore, and not {case.name}.")
    return choose_task(dataset, recipe.protocol)


def _block_levels(request: Request, split: Split[Any]) -> int | None:
    """Return the block size that was asked for, or a smaller one than the usual where only that fits the area."""
    asked = request.options["block_levels"]
    if asked or "block_levels" not in split.options:
        return asked
    for levels in range(split.defaults["block_levels"], 0, -1):
        dataset = open_target(request.dataset, request.options["target"])
        try:
            load_folds(dataset, choose_setting(dataset, request.but(block_levels=levels).given))
        except ObsrError:
            continue
        return levels
    # Its runs fail, and say why.
    return None


def _trials(recipe: Recipe, case: Case, entrants: list[Entrant], estimator: Any) -> Iterator[Trial]:
    dataset = open_target(case.name, case.target)
    task = _task_of(recipe, case, dataset)
    suited = task.splits(dataset)
    # By default the task's own split, and one that tests new areas.
    splits = [name for name in dict.fromkeys(recipe.splits or [next(iter(suited)), "blocks"]) if name in suited]
    if not splits:
        raise ObsrError(f"{case.name} has none of the splits {listing(recipe.splits)}. It has {listing(suited)}.")
    shared = Request(case.name, **recipe.options | case.model_dump(exclude={"name"})).but(
        # It is fixed here, so that no table of cells brings one of its own.
        task=task.name,
        resolution=case.resolution or dataset.entry.resolution,
        model=(recipe.model or task.probe) if estimator is None else estimator,
        split_seed=recipe.options.get("split_seed", recipe.seed),
    )

    block_levels = {
        split: _block_levels(shared.but(split=split, folds=recipe.folds), suited[split]) for split in splits
    }

    def trials(split: str, name: str, entrant: Entrant, purpose: Purpose, **more: Any) -> Iterator[Trial]:
        for embedders, seeds_on in entrant.replicates(recipe.replicates):
            request = shared.but(
                split=split,
                block_levels=block_levels[split],
                folds=recipe.folds if "folds" in suited[split].options else None,
                embedder=embedders if entrant.is_own else "+".join(embedders),
                param=entrant.param,
                seed=recipe.seed + seeds_on,
                transform=shared.options["transform"] if entrant.is_own else None,
                **more,
            )
            request.for_gain = purpose in ("position", "gain", "gain over")
            usual = shared.options["block_levels"], suited[split].defaults.get("block_levels")
            yield Trial(case, split, name, purpose, request, block_levels[split] not in usual)

    base = find_entrant(entrants, recipe.gain_over)
    beyond_position = [entrant for entrant in entrants if entrant.name != POSITION and task.gain_model]
    for split in splits:
        for entrant in entrants:
            yield from trials(split, entrant.name, entrant, "score")
            if base and entrant.on_top_of(base) != base:
                yield from trials(split, entrant.name, entrant.on_top_of(base), "gain over")
        for entrant in beyond_position:
            yield from trials(split, entrant.name, entrant.on_top_of(POSITION_ALONE), "gain", model=task.gain_model)
        if beyond_position:
            yield from trials(split, POSITION, POSITION_ALONE, "position", model=task.gain_model)
    shares = sorted({*recipe.train_fraction, 1.0}) if recipe.train_fraction else []
    for entrant in entrants:
        for share in shares:
            yield from trials(splits[0], entrant.name, entrant, "curve", train_fraction=share)
        if recipe.train_on and recipe.train_on != case.name:
            yield from trials(splits[0], entrant.name, entrant, "transfer", train_on=recipe.train_on)
