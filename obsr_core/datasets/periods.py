"""The days, weeks or months that dated rows cover, and the gaps in their records."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from obsr_core.datasets.filters import Filter
from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing

_DAY = np.timedelta64(1, "D")
# A silence is a gap in the records if it is this many times a period's usual longest, and this many events are missing.
_TIMES_USUAL = 4
_FEWEST_MISSING = 15
# Shares of a period: what may lack at an end of the data, and what a gap may take.
_LACKING_AT_AN_END = 0.02
_MOST_IN_GAPS = 0.1


@dataclass(frozen=True)
class Calendar:
    """Periods in a row, by the local clock. The last is the one after all rows."""

    unit: str
    # The first day of each period, and of one more.
    edges: np.ndarray
    # For how many days of each there are records. It is zero for a period that is left out.
    recorded_days: np.ndarray
    notes: tuple[str, ...] = ()

    @property
    def recorded(self) -> np.ndarray:
        """The indices of the periods that count."""
        return np.flatnonzero(self.recorded_days)

    def index_of(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges.astype(times.dtype), times, side="right") - 1

    def days_in(self, period: int) -> float:
        return float((self.edges[period + 1] - self.edges[period]) / _DAY)

    def title(self, period: int) -> str:
        return period_title(str(self.edges[period]), self.unit)


def period_title(first_day: str, unit: str) -> str:
    """Return a period in words.

    >>> period_title("2017-03-01", "month"), period_title("2017-03-06", "week")
    ('March 2017', 'the week of 6 March 2017')
    """
    day = pd.Timestamp(first_day)
    if unit == "month":
        return f"{day.month_name()} {day.year}"
    return f"{'the week of ' if unit == 'week' else ''}{day.day} {day.month_name()} {day.year}"


def calendar_of(dataset: Dataset, where: Filter, unit: str) -> Calendar:
    """Return the periods of the rows that pass a filter. All of a city's rows tell where its records start and end."""
    everything = _Stamps.of(dataset, Filter(where.city))
    if everything.precision == "M" and unit != "month":
        raise ObsrError(f"The rows of {dataset.name} are dated by month alone. Use --period month.")
    edges = _edges(everything.starts[0], everything.starts[-1], unit)
    days = np.diff(edges) / _DAY
    calendar = Calendar(unit, edges, days)

    gaps = everything.gaps(calendar)
    if where.values:
        gaps = _merged([*gaps, *_Stamps.of(dataset, where).within(everything).gaps(calendar)])
    in_gaps = np.zeros(len(days))
    for start, end in gaps:
        in_gaps += (np.minimum(edges[1:], end) - np.maximum(edges[:-1], start)).clip(np.timedelta64(0)) / _DAY
    recorded_days = np.where(in_gaps > _MOST_IN_GAPS * days, 0, days - in_gaps)
    notes = _gap_notes(gaps, calendar, np.flatnonzero(recorded_days == 0))

    # The last period of the calendar is the coming one.
    recorded_days[-1] = 0
    usual_days = everything.ordinary_silence_days(calendar)
    for period, lacking, verb in (
        (0, everything.starts[0] - edges[0], "starts"),
        (len(days) - 2, edges[-2] - everything.ends[-1], "ends"),
    ):
        if recorded_days[period] and lacking / _DAY > max(usual_days, _LACKING_AT_AN_END * days[period]):
            recorded_days[period] = 0
            notes.append(f"The data {verb} within {calendar.title(period)}, so that {unit} is left out.")
    return Calendar(unit, edges, recorded_days, tuple(notes))


def _edges(first: np.datetime64, last: np.datetime64, unit: str) -> np.ndarray:
    if unit == "month":
        return np.arange(first.astype("M8[M]"), last.astype("M8[M]") + 3).astype("M8[D]")
    step = 7 if unit == "week" else 1
    start = first.astype("M8[D]")
    if unit == "week":
        start = np.busday_offset(start, 0, roll="backward", weekmask="Mon")
    return start + step * np.arange((last.astype("M8[D]") - start) // (step * _DAY) + 3)


Gap = tuple[np.datetime64, np.datetime64]


def _merged(gaps: list[Gap]) -> list[Gap]:
    merged: list[Gap] = []
    for start, end in sorted(gaps):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _gap_notes(gaps: list[Gap], calendar: Calendar, left_out: np.ndarray) -> list[str]:
    if not gaps:
        return []
    spans = [f"{start.astype('M8[D]')} to {(end - np.timedelta64(1, 'us')).astype('M8[D]')}" for start, end in gaps]
    note = f"The records have a gap, which is not taken for zeros: {listing(spans, 5)}."
    if len(left_out):
        note += f" Left out for that: {listing(map(calendar.title, left_out), 5)}."
    return [note]


@dataclass(frozen=True)
class _Stamps:
    """The distinct times of some rows, in order. A date without a time of day stands for all of its day."""

    starts: np.ndarray
    ends: np.ndarray
    rows: np.ndarray
    precision: str

    @classmethod
    def of(cls, dataset: Dataset, where: Filter) -> _Stamps:
        condition, parameters = where.sql()
        sql = f"SELECT time, count(*) FROM data WHERE time IS NOT NULL AND {condition} GROUP BY 1 ORDER BY 1"
        starts, rows = (column.to_numpy() for column in dataset.query(sql, parameters).columns)
        if not len(starts):
            raise ObsrError(f"Hot spots need dates, and these rows of {dataset.name} have none. Import it with --time.")
        precision = next(unit for unit in ("M", "D", "us") if (starts.astype(f"M8[{unit}]") == starts).all())
        return cls(starts, (starts.astype(f"M8[{precision}]") + 1).astype(starts.dtype), rows, precision)

    def within(self, whole: _Stamps) -> _Stamps:
        """Return the stamps with the ends of all records, so that a silence before or after them can be a gap."""
        first = whole.starts[:1]
        last = whole.ends[-1:]
        starts, ends = (np.concatenate([first, times, last]) for times in (self.starts, self.ends))
        return _Stamps(starts, ends, np.pad(self.rows, 1), self.precision)

    @property
    def _silences_days(self) -> np.ndarray:
        return ((self.starts[1:] - self.ends[:-1]) / _DAY).clip(0)

    def _longest_silences_days(self, calendar: Calendar) -> np.ndarray:
        """Return the longest one that ends in each period with rows."""
        longest = pd.Series(self._silences_days).groupby(calendar.index_of(self.starts[1:])).max()
        return longest.to_numpy() if len(longest) else np.zeros(1)

    def ordinary_silence_days(self, calendar: Calendar) -> float:
        """Return how long a silence can last and mean nothing, as a night or a weekend does."""
        longest = self._longest_silences_days(calendar)
        return float(min(np.quantile(longest, 0.9), _TIMES_USUAL * np.median(longest)))

    def gaps(self, calendar: Calendar) -> list[Gap]:
        silences = self._silences_days
        is_long = silences > _TIMES_USUAL * np.median(self._longest_silences_days(calendar))
        if not is_long.any():
            return []
        ordinary_days = (self.ends[-1] - self.starts[0]) / _DAY - silences[is_long].sum()
        missing = silences * self.rows.sum() / ordinary_days
        return [
            (self.ends[row], self.starts[row + 1]) for row in np.flatnonzero(is_long & (missing >= _FEWEST_MISSING))
        ]
