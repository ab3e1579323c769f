"""The runs that a benchmark needs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from obsr_core.benchmarks.entrants import POSITION, Entrant
from obsr_core.benchmarks.findings import Gap
from obsr_core.benchmarks.recipes import Case, Recipe
from obsr_core.benchmarks.suites import cases_of
from obsr_core.datasets.other_targets import open_target
from obsr_core.errors import ObsrError, listing
from obsr_core.models.registry import MODELS
from obsr_core.runs.request import Request
from obsr_core.runs.sweeps import MOST_RUNS
from obsr_core.splits.registry import split_names
from obsr_core.tasks.registry import choose_task

Purpose = Literal["score", "position", "gain", "curve", "transfer"]
_USUAL_SPLITS = ("cells", "trips", "blocks")


@dataclass(frozen=True)
class Trial:
    case: Case
    split: str
    entrant: str
    purpose: Purpose
    request: Request


@dataclass
class Schedule:
    trials: list[Trial] = field(default_factory=list)
    # Cases that cannot be posed at all.
    failed: list[Gap] = field(default_factory=list)


def schedule_of(recipe: Recipe, entrants: list[Entrant], estimator: Any = None) -> Schedule:
    probes = list(dict.fromkeys(model.name for model in MODELS if model.needs_embedding))
    if recipe.model and recipe.model not in probes:
        raise ObsrError(f"{recipe.model[:40]!r} is no model that takes an embedding. Choose from {listing(probes)}.")
    unknown = set(recipe.splits) - set(split_names())
    if unknown:
        raise ObsrError(f"There is no split {listing(unknown)}. Choose from {listing(split_names())}.")
    schedule = Schedule()
    for case in cases_of(recipe):
        try:
            schedule.trials += _trials(recipe, case, entrants, estimator)
        except ObsrError as error:
            names = [entrant.name for entrant in entrants]
            schedule.failed.append(
                Gap(dataset=case.name, target=case.target, splits=[], embedders=names, reason=str(error))
            )
    if len(schedule.trials) > MOST_RUNS:
        raise ObsrError(f"That is {len(schedule.trials):,} runs, and the limit for one benchmark is {MOST_RUNS:,}.")
    return schedule


def _trials(recipe: Recipe, case: Case, entrants: list[Entrant], estimator: Any) -> Iterator[Trial]:
    dataset = open_target(case.name, case.target)
    task = choose_task(dataset, case.task)
    suited = task.splits(dataset)
    splits = [name for name in dict.fromkeys(recipe.splits or _USUAL_SPLITS) if name in suited]
    if not splits:
        raise ObsrError(f"{case.name} has none of the splits {listing(recipe.splits)}. It has {listing(suited)}.")
    shared = Request(case.name, **recipe.options | case.model_dump(exclude={"name"})).but(
        # It is fixed here, so that no table of cells brings one of its own.
        resolution=case.resolution or dataset.entry.resolution,
        model=(recipe.model or task.probe) if estimator is None else estimator,
    )

    def trial(split: str, entrant: Entrant, name: str, purpose: Purpose, **more: Any) -> Trial:
        request = shared.but(
            split=split,
            folds=recipe.folds if "folds" in suited[split].options else None,
            embedder=list(entrant.parts) if entrant.is_own else "+".join(entrant.parts),
            param=entrant.param,
            label=entrant.label,
            transform=shared.options["transform"] if entrant.is_own else None,
            **more,
        )
        return Trial(case, split, name, purpose, request)

    judged = [entrant for entrant in entrants if entrant.parts != (POSITION,)]
    for split in splits:
        yield from (trial(split, entrant, entrant.name, "score") for entrant in entrants)
        yield from (trial(split, entrant.with_position(), entrant.name, "gain") for entrant in judged)
        if judged:
            yield trial(split, Entrant((POSITION,)), POSITION, "position")
    for entrant in entrants:
        for share in sorted({*recipe.train_fraction, 1.0} if recipe.train_fraction else ()):
            yield trial(splits[0], entrant, entrant.name, "curve", train_fraction=share)
        if recipe.train_on and recipe.train_on != case.name:
            yield trial(splits[0], entrant, entrant.name, "transfer", train_on=recipe.train_on)
