"""A run's forecasts from other cuts of its test trips. Its model is fitted again, and the result kept in the cache."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from obsr_core.grid.ragged import Ragged
from obsr_core.items.cuts import HORIZON
from obsr_core.jobs import progress
from obsr_core.results.trip_errors import Continuation
from obsr_core.runs import fitting, running
from obsr_core.runs.repeating import choices_of
from obsr_core.runs.store import Run, open_run
from obsr_core.scoring.forecasts import Forecast
from obsr_core.storage.cache import cached, is_cached
from obsr_core.tasks.next_cells import compass_of, forecast_columns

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
    """Return the continuations of one test trip, by the number of cells that are seen."""

    def compute() -> dict[str, np.ndarray]:
        file = pa.BufferOutputStream()
        pq.write_table(_forecasts(run, row - row % trips_a_fit(run)), file)
        return {"parquet": np.frombuffer(file.getvalue(), np.uint8)}

    table = pq.read_table(pa.BufferReader(cached(_KIND, _key(run, row), compute)["parquet"]))
    table = table.filter(pc.field("row") == row)
    return {len(found.history): found for found in (Continuation.of(table, place) for place in range(len(table)))}


def _forecasts(run: Run, first_row: int) -> pa.Table:
    """Return forecasts from many cuts of the test trips that share one fit, from this row of the run's table on."""
    plan = running.prepare(choices_of(run))
    embeddings = running.embeddings_of(plan.choices)
    fold_of_row = np.repeat(np.arange(len(plan.folds)), [fold.test.sum() for fold in plan.folds])
    wanted = np.arange(first_row, min(first_row + trips_a_fit(run), len(fold_of_row)))
    tables = []
    for number in np.unique(fold_of_row[wanted]):
        fold = plan.folds[number]
        rows = wanted[fold_of_row[wanted] == number]
        trips = fold.tested().take(rows - np.searchsorted(fold_of_row, number))
        cuts = Ragged.from_rows([_cuts(length) for length in trips.paths.lengths])
        recut = replace(trips.take(cuts.owners), seen=cuts.values, steps=np.full(len(cuts.values), HORIZON))
        progress.stage(f"Training {plan.choices.model.title}")
        forecast = fitting.train(plan.choices, plan.training_side(fold), embeddings).predict(recut)
        assert isinstance(forecast, Forecast)
        history = recut.histories()
        truth = recut.futures()
        columns = {"row": rows[cuts.owners], "history": history.to_arrow(), "truth": truth.to_arrow()}
        tables.append(pa.table(columns | forecast_columns(history, truth, forecast, compass_of(fold))))
    return pa.concat_tables(tables)


def _cuts(length: int) -> np.ndarray:
    return np.unique(np.linspace(1, length - 1, _MOST_CUTS).round().astype(int))


def cuts_job(run: str, row: int) -> dict[str, Any]:
    """Make a trip's continuations as background work."""
    continuations(open_run(run), row)
    return {}
