"""Dated points as counts by cell and period, with the area that is known before each period that is forecast."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from obsr_core.datasets.filters import Filter
from obsr_core.datasets.periods import Calendar, calendar_of
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.study_area import filled
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import distinct, latlon_to_cells
from obsr_core.storage.cache import cached

USUAL_PERIODS = 12
MOST_COUNTS = 3_000_000
_FEWEST_PERIODS = 3
_FEWEST_EVENTS = 20


@dataclass(frozen=True, kw_only=True)
class Backtest:
    calendar: Calendar
    # Each cell and period that has events, and their number. Periods that the calendar leaves out have none.
    cells: np.ndarray
    periods: np.ndarray
    counts: np.ndarray
    # The periods that are forecast and scored, and then the coming one, each with its sorted cells.
    areas: dict[int, np.ndarray]

    @property
    def tested(self) -> list[int]:
        return list(self.areas)[:-1]

    @property
    def coming(self) -> int:
        return list(self.areas)[-1]


def load_backtest(dataset: Dataset, resolution: int, where: Filter, unit: str, periods: int | None) -> Backtest:
    def compute() -> dict[str, np.ndarray]:
        found = _backtest(dataset, resolution, where, unit, periods)
        calendar = found.calendar
        arrays = {
            "edges": calendar.edges,
            "recorded_days": calendar.recorded_days,
            "notes": np.array(calendar.notes, str),
        }
        arrays |= {"cells": found.cells, "periods": found.periods, "counts": found.counts}
        return arrays | {f"area {period}": area for period, area in found.areas.items()}

    arrays = cached("backtest", [dataset.fingerprint, resolution, repr(where), unit, periods], compute)
    return Backtest(
        calendar=Calendar(unit, arrays["edges"], arrays["recorded_days"], tuple(arrays["notes"].tolist())),
        cells=arrays["cells"],
        periods=arrays["periods"],
        counts=arrays["counts"],
        areas={int(name.split()[1]): area for name, area in arrays.items() if name.startswith("area ")},
    )


def _backtest(dataset: Dataset, resolution: int, where: Filter, unit: str, asked: int | None) -> Backtest:
    calendar = calendar_of(dataset, where, unit)
    counts, undated = _counts(dataset, resolution, where, calendar)
    cells, periods = (counts.index.get_level_values(level).to_numpy() for level in ("cell", "period"))
    tested = _tested(dataset, calendar, np.bincount(periods, counts, len(calendar.recorded_days)), asked)
    coming = int(tested[-1]) + 1

    whole_area = filled(distinct(cells))
    size = len(counts) + len(tested) * len(whole_area)
    if size > MOST_COUNTS:
        raise ObsrError(
            f"That is about {size:,} counts by cell and {unit}, and the limit is {MOST_COUNTS:,}. Choose a coarser "
            "resolution, a longer --period or fewer --periods."
        )
    areas = {int(period): filled(distinct(cells[periods < period])) for period in tested} | {coming: whole_area}
    notes = list(calendar.notes)
    if undated:
        notes.append(f"{undated:,} rows have no date, and are left out.")
    if asked is None and len(tested) < USUAL_PERIODS:
        notes.append(
            f"The data is short, so only its last {len(tested)} of {len(calendar.recorded)} {unit}s are tested."
        )
    calendar = Calendar(unit, calendar.edges, calendar.recorded_days, tuple(notes))
    return Backtest(calendar=calendar, cells=cells, periods=periods, counts=counts.to_numpy(), areas=areas)


def _counts(dataset: Dataset, resolution: int, where: Filter, calendar: Calendar) -> tuple[pd.Series, int]:
    """Return the events by period and cell, and how many rows have no date."""
    condition, parameters = where.sql()
    parts = []
    undated = 0
    for batch in dataset.stream(f"SELECT lat, lon, time FROM data WHERE {condition}", parameters):
        undated += batch["time"].null_count
        lat, lon, times = (column.to_numpy() for column in batch.drop_null().columns)
        events = pd.DataFrame({"period": calendar.index_of(times), "cell": latlon_to_cells(lat, lon, resolution)})
        parts.append(events[calendar.recorded_days[events["period"]] > 0].value_counts(sort=False))
    return pd.concat(parts).groupby(["period", "cell"]).sum(), undated


def _tested(dataset: Dataset, calendar: Calendar, totals: np.ndarray, asked: int | None) -> np.ndarray:
    """Return the last periods. By default a third of all stays before the first of them, and at least two."""
    recorded = calendar.recorded
    unit = calendar.unit
    if len(recorded) < _FEWEST_PERIODS:
        shorter = {"month": ", or use --period week", "week": ", or use --period day"}.get(unit, "")
        needs = f"A forecast needs {_FEWEST_PERIODS} whole {unit}s, and {dataset.name} has {len(recorded)}."
        raise ObsrError(" ".join([needs, *calendar.notes, f"Import more of it{shorter}."]))
    before = np.cumsum(totals[recorded]) - totals[recorded]
    possible = int((before >= _FEWEST_EVENTS).sum())
    if not possible:
        raise ObsrError(
            f"A forecast needs {_FEWEST_EVENTS} events before the last whole {unit}, and these rows of "
            f"{dataset.name} have {before[-1]:.0f}. Import more of it, or widen --where."
        )
    if asked and asked > possible:
        raise ObsrError(f"{dataset.name} has only {possible} whole {unit}s with enough before them. Lower --periods.")
    count = asked or min(USUAL_PERIODS, possible, len(recorded) - max(2, len(recorded) // 3))
    return recorded[-count:]
