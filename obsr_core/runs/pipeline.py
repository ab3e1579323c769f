"""From a plan and its embeddings to a scored run. Nothing here touches the disk, so it can run anywhere."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.own import NotCovered
from obsr_core.embedders.screening import likeness_to_labels
from obsr_core.embedders.standardising import of_items
from obsr_core.errors import listing
from obsr_core.items.base import TRAIN
from obsr_core.items.places import Places
from obsr_core.jobs import progress
from obsr_core.runs.fitting import Trained, train, used_rows
from obsr_core.runs.floors import FloorTables
from obsr_core.runs.leaks import seems_to_leak, unexplained_by_line
from obsr_core.runs.plan import Plan
from obsr_core.runs.record import SEEMS_TO_LEAK, Floor, Metrics, Record
from obsr_core.scoring.forecasts import Predicted
from obsr_core.scoring.intervals import INTERVAL_METHOD
from obsr_core.scoring.metrics import Terms
from obsr_core.scoring.two_way import Resampler, resampler
from obsr_core.storage import workspace
from obsr_core.storage.cache import METHOD_VERSION
from obsr_core.storage.release import VERSION
from obsr_core.tasks.base import Task

_LIBRARIES = ("numpy", "scipy", "h3ronpy", "torch", "lightgbm", "scikit-learn")


@dataclass(frozen=True)
class Result:
    record: Record
    predictions: pa.Table


@dataclass(frozen=True)
class FoldFit:
    """What training on one fold gives."""

    predicted: Predicted
    seconds: float
    # Only that of the first fold is kept, for the record.
    trained: Trained | None = None


def fit_fold(plan: Plan, embeddings: Sequence[Embedding], number: int) -> FoldFit:
    """Train on one fold, and predict its test side."""
    model = plan.choices.model
    fold = plan.folds[number]
    # Imported before the clock starts, so that a sweep's first run does not look slower than the rest.
    model.load()
    turn = f" ({number + 1} of {len(plan.folds)})" if len(plan.folds) > 1 else ""
    seconds: dict[str, float] = {}
    with progress.timed(seconds, "model", f"Training {model.title}{turn}"):
        progress.losses([])
        trained = train(plan.choices, plan.training_side(fold), embeddings)
        predicted = trained.predict(fold.tested())
    return FoldFit(predicted, seconds["model"], None if number else trained)


def execute(plan: Plan, embeddings: Sequence[Embedding], floors: FloorTables, fits: Sequence[FoldFit] = ()) -> Result:
    """Score all folds' predictions together. Unless their `fits` are given, each is trained here in turn."""
    fits = fits or [fit_fold(plan, embeddings, number) for number in range(len(plan.folds))]
    predictions = [fit.predicted for fit in fits]
    first = fits[0].trained
    assert first
    seconds = dict(plan.seconds)
    if embeddings:
        seconds["embedding"] = round(sum(embedding.seconds for embedding in embeddings), 3)
    seconds["model"] = round(sum(fit.seconds for fit in fits), 3)
    plan = replace(plan, seconds=seconds)
    if plan.choices.model.parameters:
        plan = replace(plan, predictions_key=workspace.fingerprint(*predictions))
    table = plan.table_of(predictions)
    if not first.own_embeddings:
        return score(plan, table, floors, **_about_training(plan, first))
    return _score_own(plan, table, floors, first)


def _score_own(plan: Plan, table: pa.Table, floors: FloorTables, first: Trained) -> Result:
    """Score a user's embedding on the items that it covers, and mark it if it seems to leak."""
    fold = plan.folds[0]
    covered = first.covered(fold.items)
    plan = replace(plan, coverage=plan.coverage | {"items": float(covered[fold.items.usable].mean())})
    is_scored = np.concatenate([covered[each.test] for each in plan.folds])
    if not is_scored.any():
        raise NotCovered("The embedding has a vector for no test item. `obsr cells` lists the cells that need one.")
    if not (is_scored.all() or plan.choices.task.without_vector):
        table = table.append_column("covered", pa.array(is_scored))
    result = score(plan, table, floors, **_about_training(plan, first))

    record = result.record
    of_floors = [floor.metrics for floor in record.floors.values()]
    if isinstance(fold.items, Places) and seems_to_leak(unexplained_by_line(first, fold), record.metrics, of_floors):
        warning = f"{SEEMS_TO_LEAK} This score gets no rank and no verdict, and makes no map."
        return replace(
            result, record=record.model_copy(update={"leaks": True, "warnings": [*record.warnings, warning]})
        )
    return result


def _about_training(plan: Plan, trained: Trained) -> dict[str, Any]:
    """Return fields of the record. With folds, they are those of the first."""
    parts = plan.choices.parts
    warnings = list(plan.warnings)
    notes = [part.note for part in parts if part.note]
    for part, embedding, standardiser in zip(parts, trained.embeddings, trained.standardisers, strict=True):
        name = part.identity.label
        columns = np.array(embedding.columns)
        constant = columns[~standardiser.varies]
        if len(constant):
            (warnings if part.is_own else notes).append(
                f"{len(constant):,} of the {len(columns):,} dimensions of {name} are constant on the training cells, "
                f"so the model did not see them: {listing(constant, 3)}."
            )
        if standardiser.copies.any():
            copies = listing(columns[standardiser.copies], 3)
            warnings.append(f"These dimensions of {name} are copies of the target, and were left out: {copies}.")
        alike = columns[_all_but_equal(plan, embedding) & ~standardiser.copies] if part.is_own else []
        if len(alike):
            warnings.append(
                f"These dimensions of {name} all but equal the target: {listing(alike, 3)}. If they were made from "
                "the labels, this score means nothing."
            )
    used = sum(int((each.varies & ~each.copies).sum()) for each in trained.standardisers)
    return {
        "dimensions": sum(len(embedding.columns) for embedding in trained.embeddings) if parts else None,
        "dimensions_used": used if parts else None,
        "losses": trained.fitted.losses,
        "chosen": trained.fitted.chosen,
        "warnings": warnings,
        "notes": notes,
    }


def _all_but_equal(plan: Plan, embedding: Embedding) -> np.ndarray:
    fold = plan.training_side(plan.folds[0])
    known = fold.items.take(fold.known)
    return likeness_to_labels(of_items(embedding, known), known) > 0.99


def score(plan: Plan, table: pa.Table, floors: FloorTables, **facts: Any) -> Result:
    """Score a run's table beside the floors, on the items that it covers. `facts` are further fields of the record."""
    choices = plan.choices
    task = choices.task
    seconds = dict(plan.seconds)
    is_scored = table["covered"].to_numpy() if "covered" in table.column_names else np.ones(len(table), bool)
    with progress.timed(seconds, "scoring", "Scoring"):
        scored = table.filter(is_scored)
        terms = task.terms(scored)
        bootstrap = resampler(task.groups(scored))
        intervals = bootstrap.intervals(terms)
        compared = {name: _floor(task, terms, each.filter(is_scored), bootstrap) for name, each in floors.items()}
    if bootstrap.caveat:
        facts["notes"] = [*facts.get("notes", ()), bootstrap.caveat]
    first = plan.folds[0]
    learned_from = plan.training_side(first)
    trained_on = int(used_rows(choices, learned_from, TRAIN).sum())
    counts = first.counts() | {"test": len(table), "trained_on": trained_on, "resampled_groups": bootstrap.groups}
    counts["items"] = task.size(first, table)
    if len(scored) < len(table):
        counts["scored"] = len(scored)
        facts["notes"].append(f"It and its baselines are scored on the {len(scored):,} test items that have a vector.")
    target, unit = task.target(choices.dataset)
    record = Record(
        id=plan.id,
        **choices.settings(),
        parts=[part.identity for part in choices.parts],
        model_version=choices.model.version,
        model_parameters=choices.model.parameters,
        for_gain=choices.for_gain,
        title=choices.dataset.entry.title,
        simulated=choices.dataset.entry.simulated,
        target=target,
        unit=unit,
        coverage=plan.coverage,
        items_are=first.items.noun,
        metrics=terms.metrics(),
        deviations=task.deviations(scored),
        undefined=terms.undefined,
        intervals=intervals,
        interval_method=INTERVAL_METHOD,
        floors=compared,
        by_city=_metrics_by("city", task, scored),
        by_period=_metrics_by("period", task, scored),
        counts=counts,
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


def _floor(task: Task, terms: Terms, floor_table: pa.Table, bootstrap: Resampler) -> Floor:
    floor_terms = task.terms(floor_table)
    headline, *others = (bootstrap.compare_predictions(terms, floor_terms, metric) for metric in task.main_metrics)
    return Floor(
        metrics=floor_terms.metrics(),
        comparison=headline,
        others=others,
        deviations=task.deviations(floor_table),
        by_period=_metrics_by("period", task, floor_table),
    )


def _versions() -> dict[str, str]:
    own = {"python": platform.python_version(), "obsr-explorer": VERSION}
    return own | {name: version(name) for name in _LIBRARIES}


def _metrics_by(column: str, task: Task, table: pa.Table) -> dict[str, Metrics]:
    if column not in table.column_names:
        return {}
    values = sorted(table[column].unique().drop_null().to_pylist())
    return {value: task.terms(table.filter(pc.field(column) == value)).metrics() for value in values}
