"""A date in one column and the time of day in another."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.errors import ObsrError, listing
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.columns import date_and_clock
from obsr_core.readers.missing import without_missing
from obsr_core.readers.table import Table, as_text, plain_name

_CLOCK = r"(?i)^\d\d?:\d\d(:\d\d([.,]\d+)?)? *([ap]\.?m\.?)? *(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)?$"
# Spreadsheets and databases put such a day before a time that has none.
_NO_DAY = r"^(1899-12-3[01]|1900-01-01|1970-01-01|12/30/1899)[T ]"
_TIME_OF_DAY = r"[T ]+\d\d?:\d\d.*$"
_MIDNIGHT = r"(?i)[T ]+(0?0:00(:00(\.0+)?)?|12:00(:00)? *am)(Z|\+00(:?00)?)?$"
_DATE_WORDS, _CLOCK_WORDS = {"date", "day", "datum", "fecha"}, {"time", "hour", "clock", "uhrzeit", "hora", "heure"}
_SAMPLE = 2000


@dataclass
class TimeColumn:
    """One file's times. The first rows that have any settle whether a second column belongs to them."""

    table: Table
    place: int
    options: ImportOptions
    pair: tuple[int, int] | None = None
    # 4 or 6 for times of day written as 835 or 83500.
    digits: int | None = None
    settled: bool = False

    def of(self, batch: pa.RecordBatch) -> pa.Array:
        column = self._present(batch, self.place)
        if not self.settled and len(self._sample(batch, self.place)):
            self.pair, self.settled = self._find_pair(batch), True
            self.digits = _clock_digits(self._sample(batch, self.pair[1])) if self.pair else None
        if self.pair is None:
            return column
        date, clock = (as_text(self._present(batch, place)) for place in self.pair)
        if self.digits:
            clock = pc.utf8_lpad(clock, self.digits, "0")
        if not self.options["time_format"]:
            date, clock = _only_day(date), _only_clock(clock, self.digits)
        return pc.binary_join_element_wise(date, clock, " ")

    def _present(self, batch: pa.RecordBatch, place: int) -> pa.Array:
        column = batch[place]
        if pa.types.is_duration(column.type):
            column = pc.add(pa.scalar(0, pa.timestamp(column.type.unit)), column)
        return without_missing(column, "time", self.options["missing"] or ())[0]

    def _sample(self, batch: pa.RecordBatch, place: int) -> pa.Array:
        return as_text(self._present(batch, place).drop_null()[:_SAMPLE]).drop_null()

    def _find_pair(self, batch: pa.RecordBatch) -> tuple[int, int] | None:
        if named := date_and_clock(self.table, self.options["time"]):
            return named
        own, name = self._sample(batch, self.place), self.table.columns[self.place]
        if _is_clock(own) and not _words(name) & _DATE_WORDS:
            dates = self._partners(_DATE_WORDS)
            if len(dates) == 1:
                return dates[0], self.place
            if _clock_digits(own):
                return None
            found = f"The date could be in {listing(self.table.columns[p] for p in dates)}. " if dates else ""
            raise ObsrError(
                f"Column {name!r} of {self.table.name} has times of day without a date. {found}"
                f"Name both columns, as in --time 'DATE+{name}'."
            )
        has_clock = pc.match_substring_regex(pc.replace_substring_regex(own, _MIDNIGHT, ""), r"\d:\d\d")
        if _words(name) & _DATE_WORDS and not has_clock.true_count and not self.options["time_format"]:
            clocks = [
                place
                for place in self._partners(_CLOCK_WORDS)
                if self._subject(place) == self._subject(self.place) and _is_clock(self._sample(batch, place))
            ]
            if len(clocks) == 1:
                return self.place, clocks[0]
        return None

    def _subject(self, place: int) -> set[str]:
        return _words(self.table.columns[place]) - _DATE_WORDS - _CLOCK_WORDS

    def _partners(self, words: set[str]) -> list[int]:
        """CRASH DATE goes with CRASH TIME, whatever other dates there are."""
        places = [p for p, name in enumerate(self.table.columns) if p != self.place and _words(name) & words]
        places = [p for p in places if "day" not in _words(self.table.columns[p])] or places
        return [place for place in places if self._subject(place) == self._subject(self.place)] or places


def _words(name: str) -> set[str]:
    spaced = "".join(f" {b}" if a.islower() and b.isupper() else b for a, b in zip(f" {name}", name, strict=False))
    return set(plain_name(spaced).split("_"))


def _mostly(text: pa.Array, pattern: str) -> bool:
    return 2 * pc.match_substring_regex(text, pattern).true_count > len(text)


def _is_clock(sample: pa.Array) -> bool:
    return _mostly(pc.replace_substring_regex(sample, _NO_DAY, ""), _CLOCK) or bool(_clock_digits(sample))


def _clock_digits(sample: pa.Array) -> int | None:
    """Counts of seconds or minutes soon show a 60 or more where a clock has none."""
    if not len(sample) or not pc.all(pc.match_substring_regex(sample, r"^\d{1,6}$")).as_py():
        return None
    width, numbers = pc.max(pc.utf8_length(sample)).as_py(), sample.cast(pa.int64()).to_numpy()
    if width < 3 or (numbers % 100 > 59).any():
        return None
    if width <= 4:
        return 4 if numbers.max() <= 2400 else None
    return 6 if numbers.max() <= 240000 and (numbers // 100 % 100 < 60).all() else None


def _only_day(date: pa.Array) -> pa.Array:
    counted = pc.match_substring_regex(date, r"^[2-5]\d{4}$")
    if counted.true_count:
        days = pc.if_else(counted, date, "0").fill_null("0").cast(pa.int64()).to_numpy()
        date = pc.if_else(counted, pa.array(np.datetime64("1899-12-30") + days).cast(pa.string()), date)
    return pc.replace_substring_regex(date, _TIME_OF_DAY, "")


def _only_clock(clock: pa.Array, digits: int | None) -> pa.Array:
    if digits == 4:
        return pc.replace_substring_regex(clock, r"^(\d\d)(\d\d)$", r"\1:\2")
    if digits == 6:
        return pc.replace_substring_regex(clock, r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3")
    return pc.replace_substring_regex(clock, _NO_DAY, "")
