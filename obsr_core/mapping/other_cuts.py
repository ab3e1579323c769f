"""A run's forecasts from other cuts of its test trips. Its model is fitted again, and the result kept in the cache."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from obsr_core.datasets.cuts import HORIZON
from obsr_core.grid.ragged import Ragged
from obsr_core.jobs import progress
from obsr_core.models.base import Examples
from obsr_core.results.trip_errors import Continuation
from obsr_core.runs import pipeline, running
from obsr_core.runs.repeating import choices_of
from obsr_core.runs.store import Run, open_run
from obsr_core.scoring.forecasts import Forecast
from obsr_core.storage.cache import cached, is_cached
from obsr_core.tasks.next_cells import forecast_columns

_KIND = "cuts"
_MOST_CUTS = 40


def trips_a_fit(run: Run) -> int:
    """A model that trains slowly serves more trips each time."""
    return 500 if run.parts else 50


def _key(run: Run, row: int) -> list[Any]:
    return [run.id, row // trips_a_fit(run)]


def is_ready(run: Run, row: int) -> bool:
    """A model without an embedding is quick enough to be fitted while the user waits."""
    return not run.parts or is_cached(_KIND, _key(run, row))


def continuations(run: Run, row: int) -> dict[int, Continuation]:
    """Of one test trip, by the number of cells that are seen."""

    def compute() -> dict[str, np.ndarray]:
        pq.write_table(_forecasts(run, row - row % trips_a_fit(run)), file := pa.BufferOutputStream())
        return {"parquet": np.frombuffer(file.getvalue(), np.uint8)}

    table = pq.read_table(pa.BufferReader(cached(_KIND, _key(run, row), compute)["parquet"]))
    table = table.filter(pc.field("row") == row)
    return {len(found.history): found for found in (Continuation.of(table, place) for place in range(len(table)))}


def _forecasts(run: Run, first_row: int) -> pa.Table:
    plan = running.prepare(choices_of(run))
    embeddings, tables, start = running.embeddings_of(plan.choices), [], 0
    for fold, problem in enumerate(plan.problems):
        whole = problem.items.paths.take(problem.test)
        rows = np.arange(start, start := start + len(whole))
        if not len(trips := np.flatnonzero((rows >= first_row) & (rows < first_row + trips_a_fit(run)))):
            continue
        progress.stage(f"Training {plan.choices.model.title}")
        seen = Ragged.from_rows([_cuts(length) for length in whole.lengths[trips]])
        paths, lesson = whole.take(trips[seen.owners]), pipeline.lesson_for(plan, embeddings, fold)
        history, truth = paths.between(0, seen.values), paths.between(seen.values, paths.lengths)
        asked = Examples(history, np.full(len(history), np.nan), lesson.test.departure[trips[seen.owners]])
        lesson = replace(lesson, test=asked, steps=np.full(len(history), HORIZON))
        found = pipeline.predict(plan.choices.task, plan.choices.model, lesson).values
        assert isinstance(found, Forecast)
        columns = {"row": rows[trips[seen.owners]], "history": history.to_arrow(), "truth": truth.to_arrow()}
        tables.append(pa.table(columns | forecast_columns(history, truth, found, lesson.compass)))
    return pa.concat_tables(tables)


def _cuts(length: int) -> np.ndarray:
    return np.unique(np.linspace(1, length - 1, _MOST_CUTS).round().astype(int))


def cuts_job(run: str, row: int) -> dict[str, Any]:
    """As background work."""
    continuations(open_run(run), row)
    return {}
