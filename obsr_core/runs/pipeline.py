"""From a plan and its embeddings to a scored run. Nothing here touches the disk, so it can run anywhere."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.screening import twins_of_target
from obsr_core.embedders.standardising import of_items
from obsr_core.errors import listing
from obsr_core.items.base import TRAIN, VALIDATION
from obsr_core.jobs import progress
from obsr_core.models.registry import models_for
from obsr_core.runs.fitting import Trained, train, used_rows
from obsr_core.runs.plan import Plan
from obsr_core.runs.record import Floor, Metrics, Record
from obsr_core.scoring.forecasts import Predicted
from obsr_core.scoring.intervals import INTERVAL_METHOD, Bootstrap
from obsr_core.scoring.metrics import Terms
from obsr_core.storage import workspace
from obsr_core.storage.cache import METHOD_VERSION
from obsr_core.storage.release import VERSION
from obsr_core.tasks.base import Task

_LIBRARIES = ("numpy", "scipy", "h3ronpy", "torch", "lightgbm", "scikit-learn")


@dataclass(frozen=True)
class Result:
    record: Record
    predictions: pa.Table


def execute(plan: Plan, embeddings: Sequence[Embedding]) -> Result:
    """Train on each fold, predict its test side, and score all predictions together."""
    model = plan.choices.model
    seconds = dict(plan.seconds)
    if embeddings:
        seconds["embedding"] = round(sum(embedding.seconds for embedding in embeddings), 3)
    # Imported before the clock starts, so that a sweep's first run does not look slower than the rest.
    model.load()
    predictions = []
    facts: dict[str, Any] = {}
    with progress.timed(seconds, "model", f"Training {model.title}"):
        for number, fold in enumerate(plan.folds, 1):
            if len(plan.folds) > 1:
                progress.stage(f"Training {model.title} (fold {number} of {len(plan.folds)})")
            progress.losses([])
            trained = train(plan.choices, plan.training_side(fold), embeddings)
            predictions.append(trained.predict(fold.tested()))
            facts = facts or _about_training(plan, trained)
    if model.parameters:
        plan = replace(plan, predictions_key=workspace.fingerprint(*predictions))
    return score(replace(plan, seconds=seconds), predictions, **facts)


def _about_training(plan: Plan, trained: Trained) -> dict[str, Any]:
    """Return fields of the record. With folds, they are those of the first."""
    parts = plan.choices.parts
    warnings = list(plan.warnings)
    notes = [part.note for part in parts if part.note]
    for part, embedding, standardiser in zip(parts, trained.embeddings, trained.standardisers, strict=True):
        constant = [embedding.columns[index] for index in np.flatnonzero(~standardiser.varies)]
        if constant:
            (warnings if part.is_own else notes).append(
                f"{len(constant):,} of the {len(embedding.columns):,} dimensions of {part.identity.label} are constant "
                f"on the training cells, so the model did not see them: {listing(constant, 3)}."
            )
        copies = _copies_of_target(plan, embedding) if part.is_own else []
        if copies:
            warnings.append(
                f"These dimensions of {part.identity.label} all but equal the target: {listing(copies, 3)}. If they "
                "were made from the labels, this score means nothing."
            )
    return {
        "dimensions": sum(len(embedding.columns) for embedding in trained.embeddings) if parts else None,
        "dimensions_used": sum(int(each.varies.sum()) for each in trained.standardisers) if parts else None,
        "losses": trained.fitted.losses,
        "chosen": trained.fitted.chosen,
        "warnings": warnings,
        "notes": notes,
    }


def _copies_of_target(plan: Plan, embedding: Embedding) -> list[str]:
    """A trip's key is no cell, so no dimension is found for trips."""
    fold = plan.training_side(plan.folds[0])
    known = used_rows(plan.choices, fold, TRAIN) | used_rows(plan.choices, fold, VALIDATION)
    keys = fold.items.keys[known].astype(np.uint64)
    return twins_of_target(of_items(embedding, fold.items), keys, fold.labels[known])


def score(plan: Plan, predictions: Sequence[Predicted], **facts: Any) -> Result:
    """Pool the folds' predictions, and score them beside the floors. `facts` are further fields of the record."""
    choices = plan.choices
    task = choices.task
    seconds = dict(plan.seconds)
    with progress.timed(seconds, "scoring", "Scoring"):
        table = table_of(plan, predictions)
        terms = task.terms(table)
        bootstrap = Bootstrap(task.groups(table))
        floors = floors_of(plan, terms, bootstrap)
        intervals = bootstrap.intervals(terms)
    if bootstrap.caveat:
        facts["notes"] = [*facts.get("notes", ()), bootstrap.caveat]
    first = plan.folds[0]
    learned_from = plan.training_side(first)
    trained_on = int(used_rows(choices, learned_from, TRAIN).sum())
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
        counts=first.counts() | {"test": len(table), "trained_on": trained_on, "resampled_groups": bootstrap.groups},
        capped=bool(choices.setting.options["max_trips"] == trained_on < learned_from.train.sum()),
        seconds=seconds,
        fingerprints=plan.fingerprints,
        method_version=METHOD_VERSION,
        versions=_versions(),
        created=workspace.now(),
        **task.facts(first, table),
        **facts,
    )
    return Result(record, table)


def table_of(plan: Plan, predictions: Sequence[Predicted]) -> pa.Table:
    """Return a run's table: a row for each test item of each fold."""
    task = plan.choices.task
    return pa.concat_tables(
        pa.table(plan.test_columns[number] | task.prediction_columns(fold, predictions[number]))
        for number, fold in enumerate(plan.folds)
    )


def floors_of(plan: Plan, terms: Terms, bootstrap: Bootstrap) -> dict[str, Floor]:
    """Return the scores of the task's floors on the same folds, each compared with the run's."""
    task = plan.choices.task
    floors = {}
    for name in task.floors:
        choices = replace(plan.choices, model=models_for(task)[name], parts=())
        predictions = [train(choices, plan.training_side(fold)).predict(fold.tested()) for fold in plan.folds]
        floor_terms = task.terms(table_of(plan, predictions))
        comparison = bootstrap.compare_predictions(terms, floor_terms, task.headline)
        floors[name] = Floor(metrics=floor_terms.metrics(), comparison=comparison)
    return floors


def _versions() -> dict[str, str]:
    own = {"python": platform.python_version(), "obsr-explorer": VERSION}
    return own | {name: version(name) for name in _LIBRARIES}


def _metrics_by_city(task: Task, table: pa.Table) -> dict[str, Metrics]:
    if "city" not in table.column_names:
        return {}
    cities = table["city"].to_numpy()
    return {city: task.terms(table.filter(cities == city)).metrics() for city in sorted(set(cities) - {None})}
