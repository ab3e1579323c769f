"""From a plan and its embeddings to a scored run. Nothing here touches the disk, so it can run anywhere."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

from obsr_core.datasets.items import Items
from obsr_core.embedders.base import Embedding
from obsr_core.embedders.pooling import of_items
from obsr_core.embedders.screening import twins_of_target
from obsr_core.embedders.standardising import Joined, Standardised
from obsr_core.errors import ObsrError, listing
from obsr_core.grid.cells import distinct
from obsr_core.grid.hashing import mix
from obsr_core.jobs import progress
from obsr_core.jobs.threads import single_threaded
from obsr_core.models.base import Examples, Lesson, Model, Prediction
from obsr_core.models.registry import models_for
from obsr_core.runs.choices import Choices
from obsr_core.runs.plan import Plan
from obsr_core.runs.record import Floor, Metrics, Record
from obsr_core.scoring.intervals import INTERVAL_METHOD, Bootstrap
from obsr_core.scoring.metrics import Terms
from obsr_core.splits.sides import TRAIN, VALIDATION
from obsr_core.storage import workspace
from obsr_core.storage.cache import METHOD_VERSION
from obsr_core.storage.release import VERSION
from obsr_core.tasks.base import Columns, Task
from obsr_core.tasks.problem import Problem

_FEWEST_EXAMPLES = {TRAIN: 5, VALIDATION: 2}
_LIBRARIES = ("numpy", "scipy", "h3ronpy", "torch", "lightgbm", "scikit-learn")


@dataclass(frozen=True)
class Result:
    record: Record
    predictions: pa.Table


def lesson_for(plan: Plan, embeddings: Sequence[Embedding] = (), fold: int = 0) -> Lesson:
    """The only way from a problem to a model. Test labels and the ends of test trips stay behind."""
    choices, tested = plan.choices, plan.problems[fold]
    problem = plan.source or tested
    items = problem.items
    everything = Examples(items.paths, items.labels, _departures(items))
    rows = {side: np.flatnonzero(problem.sides == side) for side in (TRAIN, VALIDATION)}
    for side, known in rows.items():
        most = _most_examples(choices, side, len(known))
        rows[side] = np.sort(known[np.argsort(mix(known, choices.seed))[:most]]) if most < len(known) else known
    # Masks pick paths with less memory than row numbers do.
    train, validation = (everything.take(np.bincount(side, minlength=len(items)) > 0) for side in rows.values())
    hidden = np.full(int(tested.test.sum()), np.nan)
    train_cells = distinct(train.paths.values)
    parts = zip((of_items(embedding, items, tested.items) for embedding in embeddings), choices.parts, strict=False)
    pooled = items.members is not None
    return Lesson(
        train=train,
        validation=validation,
        test=Examples(choices.task.seen(tested), hidden, _departures(tested.items)[tested.test]),
        vectors=Joined([Standardised(each, train_cells, part.identity.transform, pooled) for each, part in parts]),
        seed=choices.seed,
        epochs=choices.epochs or 0,
        block_levels=choices.settings()["block_levels"],
        intensity=choices.task.scaled,
        classes=len(items.classes),
        grain=items.grain,
        steps=choices.task.steps(tested),
        futures=choices.setting.futures or 1,
    )


def _departures(items: Items) -> np.ndarray:
    return np.zeros(len(items), "datetime64[us]") if items.departure is None else items.departure


def _most_examples(choices: Choices, side: int, count: int) -> int:
    """A smaller share of the labels is part of every larger one."""
    if choices.train_fraction:
        count = max(round(count * choices.train_fraction), _FEWEST_EXAMPLES[side])
    if choices.max_trips:
        count = min(count, choices.max_trips if side == TRAIN else max(choices.max_trips // 9, 10))
    return count


def predict(task: Task, model: Model, lesson: Lesson) -> Prediction:
    function = model.load()
    with single_threaded():
        prediction = function(lesson)
    if isinstance(prediction.values, np.ndarray) and not np.isfinite(prediction.values).all():
        raise ObsrError(
            f"The model {model.name} gave predictions that are not finite. Check the embedding for extreme values."
        )
    return replace(prediction, values=task.finished(prediction.values))


def execute(plan: Plan, embeddings: Sequence[Embedding]) -> Result:
    model, seconds = plan.choices.model, dict(plan.seconds)
    if embeddings:
        seconds["embedding"] = round(sum(embedding.seconds for embedding in embeddings), 3)
    # Imported before the clock starts, so that a sweep's first run does not look slower than the rest.
    model.load()
    predictions, facts = [], dict[str, Any]()
    with progress.timed(seconds, "model", f"Training {model.title}"):
        for fold in range(len(plan.problems)):
            if plan.choices.setting.folds:
                progress.stage(f"Training {model.title} (fold {fold + 1} of {len(plan.problems)})")
            progress.losses([])
            lesson = lesson_for(plan, embeddings, fold)
            predictions.append(predict(plan.choices.task, model, lesson))
            facts = facts or _about_vectors(plan, lesson, embeddings)
    if model.parameters:
        plan = replace(plan, predictions_key=workspace.fingerprint(*(found.values for found in predictions)))
    return score(replace(plan, seconds=seconds), predictions, **facts)


def _about_vectors(plan: Plan, lesson: Lesson, embeddings: Sequence[Embedding]) -> dict[str, Any]:
    """Fields of the record. With folds, they are those of the first."""
    assert isinstance(lesson.vectors, Joined)
    warnings, notes = list(plan.warnings), [part.note for part in plan.choices.parts if part.note]
    for part, embedding, scaled in zip(plan.choices.parts, embeddings, lesson.vectors.parts, strict=True):
        name = part.identity.label
        if constant := [embedding.columns[place] for place in np.flatnonzero(~scaled.varies)]:
            (warnings if part.is_own else notes).append(
                f"{len(constant):,} of the {len(embedding.columns):,} dimensions of {name} are constant on the "
                f"training cells, so the model did not see them: {listing(constant, 3)}."
            )
        if not part.is_own or plan.choices.task.has_trips:
            continue
        if twins := twins_of_target(
            of_items(embedding, (plan.source or plan.problem).items), lesson.known.cells, lesson.known.labels
        ):
            warnings.append(
                f"These dimensions of {name} all but equal the target: {listing(twins, 3)}. If they were made from "
                "the labels, this score means nothing."
            )
    return {
        "dimensions": sum(len(embedding.columns) for embedding in embeddings) if embeddings else None,
        "dimensions_used": sum(int(part.varies.sum()) for part in lesson.vectors.parts) if embeddings else None,
        "warnings": warnings,
        "notes": notes,
    }


def score(plan: Plan, predictions: Sequence[Prediction], **facts: Any) -> Result:
    """Each fold's predictions are pooled, and then scored once. `facts` are further fields of the record."""
    choices, problem, task, seconds = plan.choices, plan.problem, plan.choices.task, dict(plan.seconds)
    with progress.timed(seconds, "scoring", "Scoring"):
        truths = [truth_columns(task, each) for each in plan.problems]
        table, prediction = table_of(plan, truths, predictions), predictions[0]
        terms, bootstrap = task.terms(table), Bootstrap(task.groups(table))
        floors, intervals = floors_of(plan, truths, terms, bootstrap), bootstrap.intervals(terms)
        trained_on = len(lesson_for(plan).train)
    facts["notes"] = [*facts.get("notes", ()), *filter(None, [bootstrap.caveat])]
    target, unit = task.target(choices.dataset)
    record = Record(
        id=plan.id,
        **choices.settings(),
        parts=[part.identity for part in choices.parts],
        model_version=choices.model.version,
        model_parameters=choices.model.parameters,
        title=choices.dataset.entry.title,
        simulated=choices.dataset.entry.simulated,
        target=target,
        unit=unit,
        coverage=plan.coverage,
        metrics=terms.metrics(),
        undefined=terms.undefined,
        intervals=intervals,
        interval_method=INTERVAL_METHOD,
        floors=floors,
        by_city=_metrics_by_city(task, table),
        counts=problem.counts() | {"test": len(table), "trained_on": trained_on, "resampled_groups": bootstrap.groups},
        capped=bool(
            choices.max_trips and choices.max_trips == trained_on < ((plan.source or problem).sides == TRAIN).sum()
        ),
        losses=prediction.losses,
        chosen=prediction.chosen,
        seconds=seconds,
        fingerprints=plan.fingerprints,
        method_version=METHOD_VERSION,
        versions={"python": platform.python_version(), "obsr-explorer": VERSION} | {n: version(n) for n in _LIBRARIES},
        created=workspace.now(),
        **task.facts(problem, table),
        **facts,
    )
    return Result(record, table)


def table_of(plan: Plan, truths: Sequence[Columns], predictions: Sequence[Prediction]) -> pa.Table:
    task, folds = plan.choices.task, zip(truths, plan.problems, predictions, strict=True)
    return pa.concat_tables(pa.table(t | task.prediction_columns(p, each.values)) for t, p, each in folds)


def floors_of(plan: Plan, truths: Sequence[Columns], terms: Terms, bootstrap: Bootstrap) -> dict[str, Floor]:
    task, floors = plan.choices.task, {}
    lessons = [lesson_for(plan, fold=fold) for fold in range(len(plan.problems))]
    for name in task.floors:
        found = [predict(task, models_for(task)[name], lesson) for lesson in lessons]
        floor = task.terms(table_of(plan, truths, found))
        comparison = bootstrap.compare_predictions(terms, floor, task.headline)
        floors[name] = Floor(metrics=floor.metrics(), comparison=comparison)
    return floors


def truth_columns(task: Task, problem: Problem) -> Columns:
    columns = {"id": problem.items.ids.filter(problem.test), **task.truth_columns(problem)}
    if problem.setting.folds:
        columns["fold"] = np.full(len(columns["id"]), problem.setting.fold, np.int8)
    return columns


def _metrics_by_city(task: Task, table: pa.Table) -> dict[str, Metrics]:
    if "city" not in table.column_names:
        return {}
    cities = table["city"].to_numpy()
    return {city: task.terms(table.filter(cities == city)).metrics() for city in sorted(set(cities) - {None})}
