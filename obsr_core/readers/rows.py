"""Tables of any layout to batches of typed rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.errors import ObsrError
from obsr_core.grid.ragged import Ragged
from obsr_core.jobs import progress
from obsr_core.readers import formats
from obsr_core.readers.columns import USUAL_NAMES, Roles, assign_roles, column_named, guess, header_hints
from obsr_core.readers.delimited import DAMAGED
from obsr_core.readers.files import gather
from obsr_core.readers.numbers import NumberReader
from obsr_core.readers.options import Layout, ReadOptions
from obsr_core.readers.positions import check_positions, point_coordinates, to_degrees, to_latlon
from obsr_core.readers.report import Report
from obsr_core.readers.table import Table, as_text, filled, plain_name, without_blank_rows
from obsr_core.readers.times import TimeReader, Times, date_order

_NUMBER = r"\s*-?\d+(\.\d+)?([eE][+-]?\d+)?\s*"
_POLYLINE = rf"^\[\s*\[{_NUMBER},{_NUMBER}\]\s*(,\s*\[{_NUMBER},{_NUMBER}\]\s*)*\]$"


@dataclass(frozen=True)
class Rows:
    """`lat` has one value a row, or for Porto's polylines a whole trip's; `lon` lines up with its values."""

    lat: Ragged
    lon: np.ndarray
    value: np.ndarray
    times: Times
    # id, category, city, and the other attributes as a0, a1, ...
    texts: pa.Table
    # The place of their file among the import's.
    source: int


class RowReader:
    """Opens all files at once, so that a mistake in any header shows before the long read starts."""

    def __init__(self, paths: Sequence[Path], options: ReadOptions, layout: Layout, scratch: Path) -> None:
        self.report, self._options, self._layout = Report(), options, layout
        files = gather(paths, formats.SUFFIXES, scratch)
        hints = header_hints(options, layout)
        self.tables = [formats.open_table(file, hints, scratch, options) for file in files]
        self._roles = [assign_roles(table, options, layout) for table in self.tables]
        for file, table, roles in zip(files, self.tables, self._roles, strict=True):
            if (file.suffix in formats.RECORDINGS or "polyline" in roles) and "id" not in roles:
                if (place := column_named(table, *USUAL_NAMES["id"], "id")) is None:
                    raise ObsrError(f"{table.name} needs a column that names each trip. Name it with --id.")
                roles["id"] = place
            if "id" in roles and "time" not in roles:
                raise ObsrError(f"{table.name} needs a time for each fix. Name its column with --time.")
        self.trajectories, self.polylines = (self._all_or_none(role) for role in ("id", "polyline"))
        self._time_reader = self._open_times()
        self.attributes = self._attribute_names()

    def column_of(self, role: str) -> str | None:
        return next(
            (t.columns[roles[role]] for t, roles in zip(self.tables, self._roles, strict=True) if role in roles), None
        )

    def _all_or_none(self, role: str) -> bool:
        has = {role in roles: table.name for table, roles in zip(self.tables, self._roles, strict=True)}
        if len(has) > 1:
            raise ObsrError(f"{has[True]} and {has[False]} hold different kinds of data. Import them separately.")
        return True in has

    def _time_columns(self) -> Iterator[pa.Array]:
        for table, roles in zip(self.tables, self._roles, strict=True):
            if "time" in roles:
                yield from (_time_column(table, roles, batch) for batch in table.batches(Report()))

    def _open_times(self) -> TimeReader:
        where = f"Column {self.column_of('time')!r}"
        order = cache(lambda: self._options.date_order or date_order(where, self._time_columns()))
        dates = not self.trajectories and "date" in plain_name(self.column_of("time") or "")
        reader = TimeReader(where, self._options.timezone, order, counts_days=dates, utc=self._layout.utc)
        try:
            first = next((column.drop_null()[:1000] for column in self._time_columns() if filled(column).any()), None)
            if first is not None and np.isnat(reader.read(first).local).sum() > len(first) - filled(first).sum() / 2:
                raise ObsrError(
                    f"{where} has times that cannot be read, such as {as_text(first).drop_null()[0].as_py()[:40]!r}. "
                    "Write them as 2024-05-01 10:00:00, or choose another column with --time."
                )
        except ObsrError as error:
            if self.trajectories or self._options.time:
                raise
            self.report.note(f"{error} Until then, it is kept as text and cannot be filtered by.")
            for roles in self._roles:
                roles.pop("time", None)
        return reader

    def _attribute_names(self) -> list[str]:
        names: dict[str, str] = {}
        for table, roles in zip(self.tables, self._roles, strict=True):
            for key, place in _attribute_places(table, roles).items():
                names.setdefault(key, table.columns[place])
        self._attribute_keys = list(names)
        return list(names.values())

    def __iter__(self) -> Iterator[Rows]:
        count = 0
        for number, (table, roles) in enumerate(zip(self.tables, self._roles, strict=True)):
            if len(self.tables) > 1:
                progress.advance(number, len(self.tables))
            for rows in self._read(table, roles, number):
                count += len(rows.value)
                yield rows
        if not count:
            damage = f" ({sum(self.report.dropped.values())} do not fit the header)" if self.report.dropped else ""
            raise ObsrError(f"{self.tables[0].name} has a header but no rows of data{damage}. Export it again.")
        self._note_times()

    def _note_times(self) -> None:
        times = self._time_reader
        if self.trajectories and times.saw_naive and not self._options.timezone:
            if times.saw_zoned:
                raise ObsrError(
                    f"{times.where} has times with and without a time zone. Name the missing one with --timezone."
                )
            self.report.note(
                "The times have no time zone. If a trip spans a clock change, name the zone with --timezone."
            )
        if not self.trajectories and not self._layout.columns and (place := guess(self.tables[0], "id")) is not None:
            self.report.note(
                f"The rows were read as points. If they are trips, add --id {self.tables[0].columns[place]!r}."
            )

    def _read(self, table: Table, roles: Roles, source: int) -> Iterator[Rows]:
        crs = self._options.crs or (table.crs if "geometry" in roles else None)
        # Semicolons are the sign of a locale with decimal commas, so there "1.200" needs more evidence.
        usual = None if table.delimiter == ";" else "."
        numbers: dict[str, NumberReader] = {
            role: NumberReader(
                f"Column {table.columns[roles[role]]!r} of {table.name}",
                usual,
                degrees=role != "target" and to_degrees(crs) is None,
                mark=self._options.decimal,
            )
            for role in ("lat", "lon", "target")
            if role in roles
        }
        places = _attribute_places(table, roles)
        text_places = {role: roles.get(role) for role in ("id", "category", "city")}
        text_places |= {f"a{number}": places.get(key) for number, key in enumerate(self._attribute_keys)}
        checked, count, damaged_before = False, 0, self.report.dropped[DAMAGED]
        for batch in map(without_blank_rows, table.batches(self.report)):
            if not len(batch):
                continue
            count += len(batch)
            y, x = self._coordinates(table, roles, batch, numbers)
            if not checked and np.isfinite(y.values).any():
                check_positions(table.name, y.values, x, crs, self._layout, self.report)
                checked = True
            lat, lon = to_latlon(y.values, x, crs)
            if "lat" in numbers and "target" in numbers and numbers["lat"].mark == ",":
                numbers["target"].usual_mark = ","
            value = numbers["target"].read(batch[roles["target"]]) if "target" in roles else np.full(len(batch), np.nan)
            times = self._time_reader.read(
                _time_column(table, roles, batch) if "time" in roles else pa.nulls(len(batch), pa.int64())
            )
            texts = self._texts(batch, text_places)
            if self.trajectories and not self.polylines:
                _check_ids(table.name, texts["id"])
            yield Rows(y.with_values(lat), lon, value, times, texts, source)
        for role, reader in numbers.items():
            reader.check_readable()
            if role == "target" and reader.measure:
                self.report.note(f"The values were read in the unit {reader.measure!r}; those in another were dropped.")
        if self.report.dropped[DAMAGED] - damaged_before > max(count, 10):
            raise ObsrError(
                f"Most rows of {table.name} have more fields than its header. If numbers have decimal commas, "
                "put them in quotes or separate the fields with semicolons."
            )

    def _coordinates(
        self, table: Table, roles: Roles, batch: pa.RecordBatch, numbers: dict[str, NumberReader]
    ) -> tuple[Ragged, np.ndarray]:
        if "polyline" in roles:
            return _read_polylines(batch[roles["polyline"]])
        if "geometry" in roles:
            y, x = point_coordinates(table.name, batch[roles["geometry"]])
        else:
            y, x = (numbers[role].read(batch[roles[role]]) for role in ("lat", "lon"))
        spare = [column_named(table, name) for name in self._layout.spare_position or ()]
        if spare and None not in spare:
            missing = np.isnan(y) | np.isnan(x)
            y, x = (
                np.where(missing, NumberReader("", degrees=True).read(batch[p]), a)
                for p, a in zip(spare, (y, x), strict=True)
            )
        return Ragged(y, np.arange(len(y) + 1)), x

    def _texts(self, batch: pa.RecordBatch, places: dict[str, int | None]) -> pa.Table:
        texts = {
            name: pa.nulls(len(batch), pa.string()) if p is None else as_text(batch[p]) for name, p in places.items()
        }
        for name in ("id", "category", "city"):
            if not pc.all(pc.string_is_ascii(texts[name]), min_count=0).as_py():
                texts[name] = pc.utf8_normalize(texts[name], "NFC")
                if pc.any(pc.match_substring(texts[name], "\ufffd")).as_py():
                    self.report.note(
                        "Some letters could not be decoded and show as \ufffd. Name the encoding with --encoding."
                    )
        return pa.table(texts)


def _check_ids(name: str, ids: pa.ChunkedArray) -> None:
    """Rounded ids would join the fixes of different trips."""
    distinct = pc.unique(ids)
    if len(rounded := distinct.filter(pc.match_substring_regex(distinct, r"^\d[.,]\d+[eE]\+\d\d$"))):
        raise ObsrError(
            f"{name} has trip ids that were rounded, such as {rounded[0]}. A spreadsheet or a float column does "
            "that. Export the ids again, as text."
        )


def _attribute_places(table: Table, roles: Roles) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, name in enumerate(table.columns):
        if place not in (*roles.values(), table.geometry):
            key = plain_name(name)
            places[f"{key} {place}" if key in places else key] = place
    return places


def _time_column(table: Table, roles: Roles, batch: pa.RecordBatch) -> pa.Array:
    """The time column, joined to a date column where it holds only the time of day."""
    column, date = batch[roles["time"]], column_named(table, "date")
    if (
        date not in (None, roles["time"])
        and pc.any(pc.match_substring_regex(as_text(column[:100]), r"^\d\d?:\d\d")).as_py()
    ):
        return pc.binary_join_element_wise(as_text(batch[date]), as_text(column), " ")
    return column


def _read_polylines(column: pa.Array) -> tuple[Ragged, np.ndarray]:
    """JSON lists of [lon, lat]. One that is empty or damaged has no fixes."""
    text = as_text(column)
    text = pc.if_else(pc.match_substring_regex(text, _POLYLINE), text, None)
    parts = pc.split_pattern(text, ",")
    numbers = pc.ascii_trim(parts.flatten(), "[] \t\n").cast(pa.float64()).to_numpy()
    return Ragged.from_lengths(numbers[1::2], parts.value_lengths().fill_null(0).to_numpy() // 2), numbers[::2]
