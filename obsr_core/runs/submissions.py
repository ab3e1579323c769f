"""Scoring predictions that were made elsewhere."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from obsr_core.embedders.identity import own_label, slug
from obsr_core.errors import ObsrError, listing
from obsr_core.models.base import Model
from obsr_core.models.registry import models_for
from obsr_core.readers import formats
from obsr_core.readers.columns import column_named
from obsr_core.readers.whole import decimal_mark, read_numbers, read_whole, stem_of, table_of_frame
from obsr_core.runs import pipeline, running, store
from obsr_core.runs.choices import Choices, dataset_and_setting, setting_of
from obsr_core.runs.floors import load_floors
from obsr_core.runs.plan import make_plan
from obsr_core.runs.request import Request
from obsr_core.scoring.forecasts import Forecast
from obsr_core.storage import workspace
from obsr_core.storage.spreadsheets import as_plain_text
from obsr_core.tasks.base import Predicts, Task
from obsr_core.tasks.folds import Fold
from obsr_core.tasks.registry import TASKS

_IDS = ("id", "cell", "region_id", "trip_id")
_PREDICTIONS = ("prediction", "predicted", "y_pred")
_PROBABILITY = "probability"


def score_file(request: Request, path: Path) -> store.Run:
    table, batch = read_whole(
        path, (*_IDS, *_PREDICTIONS, _PROBABILITY), (*formats.DELIMITED, *formats.PARQUET, *formats.EXCEL)
    )
    ids = column_named(table, *_IDS)
    values = column_named(table, *_PREDICTIONS)
    if ids is None or values is None:
        raise ObsrError(f"{table.name} needs the columns `id` and `prediction`. It has: {listing(table.columns)}.")
    mark = decimal_mark([batch[values]], table.delimiter)
    column = column_named(table, _PROBABILITY)
    probabilities = None
    if "futures" in request.given and column is not None:
        probabilities = read_numbers(
            f"The probabilities of {table.name}", batch[column], decimal_mark([batch[column]], table.delimiter)
        )
    return _score(
        request, table.name, batch[ids], batch[values], probabilities, request.options["label"] or stem_of(path), mark
    )


def score_frame(request: Request, frame: pd.DataFrame) -> store.Run:
    if not {"id", "prediction"} <= set(frame.columns):
        raise ObsrError(f"The predictions need the columns `id` and `prediction`. They have: {listing(frame.columns)}.")
    _, batch = table_of_frame(frame[["id", "prediction"]].reset_index(drop=True), "The frame of predictions")
    probabilities = (
        pd.to_numeric(frame[_PROBABILITY], errors="coerce").to_numpy(float) if _PROBABILITY in frame else None
    )
    return _score(request, "The frame", batch[0], batch[1], probabilities, request.options["label"] or "predictions")


def _score(
    request: Request,
    where: str,
    ids: pa.Array,
    values: pa.Array,
    probabilities: np.ndarray | None,
    label: str,
    mark: str | None = ".",
) -> store.Run:
    dataset, setting = dataset_and_setting(request)
    task = TASKS[setting.task]
    model = _as_model(label, task)
    setting = setting_of(request, dataset, model)
    plan = make_plan(Choices(dataset=dataset, setting=setting, model=model, seed=request.options["seed"]))
    if len(plan.folds) > 1:
        raise ObsrError(f"The task {task.name} has {len(plan.folds)} test sets, and takes no file of predictions.")
    fold = plan.folds[0]
    has_futures = setting.options["futures"] > 1

    items = _test_items(where, ids, fold)
    probabilities = _checked_probabilities(where, probabilities if has_futures else None, items)
    rows = np.lexsort((-np.nan_to_num(probabilities), items))
    given = task.read_predictions(where, values.take(rows), mark, fold)
    if has_futures:
        given = task.with_futures(given, items[rows], probabilities[rows])
    predicted = task.finished(given)

    arrays = predicted.arrays() if isinstance(predicted, Forecast) else [predicted]
    warnings = (*plan.warnings, *task.doubts(given, fold))
    plan = replace(plan, predictions_key=workspace.fingerprint(*arrays), warnings=warnings)
    result = pipeline.score(
        plan, plan.table_of([predicted]), load_floors(plan), submitted=where, dimensions=None, warnings=warnings
    )
    return running.with_all_warnings(store.save_run(result.record, result.predictions), plan)


def _as_model(label: str, task: Task) -> Model:
    name = slug(label)
    return Model(
        name=f"my_{name}" if name in models_for(task) else name,
        title=label,
        summary="Predictions made elsewhere.",
        predicts=task.predicts,
        fit="",
        options=("futures",) if task.predicts == Predicts.PATH else (),
        # Labels such as lr=0.1 and lr=-0.1 share a name, and must not hide each other.
        parameters=None if own_label(label) in (name, f"my_{name}") else own_label(label),
    )


def _checked_probabilities(where: str, probabilities: np.ndarray | None, items: np.ndarray) -> np.ndarray:
    """Return each row's probability. Without any, a trip's futures count in the order of their rows."""
    if probabilities is None:
        return np.full(len(items), np.nan)
    if not (probabilities >= 0).all() or np.bincount(items, probabilities).max() > 1.01:
        raise ObsrError(f"Each probability of {where} should be from 0 to 1, and a trip's should add up to 1 at most.")
    return probabilities


def _test_items(where: str, column: pa.Array, fold: Fold[Any]) -> np.ndarray:
    """Return the test item of each row of the file. Predictions are joined by id, never by order."""
    given = fold.items.read_ids(where, column).to_pandas()
    wanted = fold.items.ids.filter(fold.test).to_pandas()
    # Our own CSV files put an apostrophe before an id that looks like a formula.
    unescaped = given.map(dict(zip(as_plain_text(wanted), wanted, strict=True)))
    given = given.where(given.isin(wanted) | unescaped.isna(), unescaped)
    most = fold.setting.options["futures"]
    faults = {
        "repeated" if most == 1 else "too many": given[given.groupby(given).cumcount() >= most],
        "unknown (not on the test set)": given[~given.isin(wanted)].fillna("an empty one"),
        "missing": wanted[~wanted.isin(given)],
    }
    found = [f"{len(ids):,} {fault}, such as {listing(ids[:2])}" for fault, ids in faults.items() if len(ids)]
    if not found:
        return pd.Index(wanted).get_indexer(given)
    amount = "one prediction" if most == 1 else f"1 to {most} predictions"
    message = (
        f"{where} needs {amount} for each of the {len(wanted):,} test ids, and has {'; '.join(found)}. "
        "`obsr split` with the same task, resolution, split and seed lists them."
    )
    if most == 1 and given.duplicated().any() and TASKS[fold.setting.task].predicts == Predicts.PATH:
        message += " For several futures a trip, add --futures."
    raise ObsrError(message)
