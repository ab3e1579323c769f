"""Tables of any layout to batches of typed rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from obsr_core.errors import ObsrError, listing
from obsr_core.grid.ragged import Ragged
from obsr_core.jobs import progress
from obsr_core.options.imports import ImportOptions
from obsr_core.readers import formats
from obsr_core.readers.classes import class_codes, find_classes, note_lookalikes
from obsr_core.readers.columns import USUAL_NAMES, Roles, column_named, trip_id_column
from obsr_core.readers.coordinates import PositionReader, number_reader
from obsr_core.readers.delimited import DAMAGED
from obsr_core.readers.files import NoData
from obsr_core.readers.members import open_members
from obsr_core.readers.missing import without_missing
from obsr_core.readers.options import Layout
from obsr_core.readers.report import Report
from obsr_core.readers.shapes import are_polygons, read_polygons
from obsr_core.readers.table import Table, as_text, check_not_rounded, filled, plain_name, without_blank_rows
from obsr_core.readers.time_columns import TimeColumn
from obsr_core.readers.times import TimeReader, Times, date_order

_REPLACEMENT = "\ufffd"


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
    # Where the rows are polygons, `lat` and `lon` are a point within each.
    shapes: np.ndarray | None = None


class RowReader:
    """Opens all files at once, so that a mistake in any header shows before the long read starts."""

    def __init__(self, paths: Sequence[Path], options: ImportOptions, layout: Layout, scratch: Path) -> None:
        self.report, self._options, self._layout = Report(), options, layout
        members = open_members(paths, options, layout, scratch, self.report)
        self.tables = [table for _, table, _ in members]
        self._roles = [roles for _, _, roles in members]
        self.polygons = self._all_or_none(_holds_polygons(table, roles) for _, table, roles in members)
        for file, table, roles in () if self.polygons else members:
            if (file.suffix in formats.RECORDINGS or "polyline" in roles) and "id" not in roles:
                if (place := column_named(table, *USUAL_NAMES["id"], "id")) is None:
                    raise ObsrError(f"{table.name} needs a column that names each trip. Name it with --id.")
                roles["id"] = place
            if "id" in roles and "time" not in roles:
                raise ObsrError(f"{table.name} needs a time for each fix. Name its column with --time.")
        self.trajectories = not self.polygons and self._all_or_none("id" in roles for roles in self._roles)
        self.polylines = self._all_or_none("polyline" in roles for roles in self._roles)
        self.classes = None if self.trajectories or "target" in layout.required else self._find_classes()
        self._time_reader = self._open_times()
        self.attributes = self._attribute_names()

    def column_of(self, role: str) -> str | None:
        return next(
            (t.columns[roles[role]] for t, roles in zip(self.tables, self._roles, strict=True) if role in roles), None
        )

    def _find_classes(self) -> list[str] | None:
        columns = (
            batch[roles["target"]]
            for table, roles in zip(self.tables, self._roles, strict=True)
            if "target" in roles
            for batch in table.batches(Report())
        )
        where = f"Column {self.column_of('target')!r}"
        if classes := find_classes(where, columns, self._options):
            self.report.note(f"{where} was read as {len(classes)} classes: {listing(classes, 12)}.")
            note_lookalikes(where, classes, self.report)
        return classes

    def _all_or_none(self, flags: Iterable[bool]) -> bool:
        has = {flag: table.name for table, flag in zip(self.tables, flags, strict=True)}
        if len(has) > 1:
            raise ObsrError(f"{has[True]} and {has[False]} hold different kinds of data. Import them separately.")
        return True in has

    def _time_columns(self) -> Iterator[pa.Array]:
        for table, roles in zip(self.tables, self._roles, strict=True):
            if "time" in roles:
                with suppress(NoData):
                    yield from map(TimeColumn(table, roles["time"], self._options).of, table.batches(Report()))

    def _open_times(self) -> TimeReader:
        where = f"Column {self.column_of('time')!r}"
        order = cache(lambda: self._options["date_order"] or date_order(where, self._time_columns()))
        dates = not self.trajectories and "date" in plain_name(self.column_of("time") or "")
        reader = TimeReader(
            where,
            self._options["timezone"],
            order,
            counts_days=dates,
            utc=self._layout.utc,
            format=self._options["time_format"],
        )
        try:
            first = next((column.drop_null()[:1000] for column in self._time_columns() if filled(column).any()), None)
            if first is not None and np.isnat(reader.read(first).local).sum() > len(first) - filled(first).sum() / 2:
                raise ObsrError(
                    f"{where} has times that cannot be read, such as {as_text(first).drop_null()[0].as_py()[:40]!r}. "
                    "Name their format with --time-format, such as '%d/%m/%Y %H%M', or choose another --time."
                )
        except ObsrError as error:
            if self.trajectories or self._options["time"] or self._options["time_format"]:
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
        trackless: dict[str, NoData] = {}
        for number, table in enumerate(self.tables):
            if len(self.tables) > 1:
                progress.advance(number, len(self.tables))
            try:
                for rows in self._read(number, self.report):
                    count += len(rows.value)
                    yield rows
            except NoData as refusal:
                trackless[table.name] = refusal
        if trackless and not count:
            raise next(iter(trackless.values()))
        if trackless:
            self.report.note(f"Left out, since they have no track: {listing(trackless)}.")
        if not count:
            damage = f" ({sum(self.report.dropped.values())} do not fit the header)" if self.report.dropped else ""
            raise ObsrError(f"{self.tables[0].name} has a header but no rows of data{damage}. Export it again.")
        self._note_times()

    def _note_times(self) -> None:
        times = self._time_reader
        if self.trajectories and times.saw_naive and not self._options["timezone"]:
            if times.saw_zoned:
                raise ObsrError(
                    f"{times.where} has times with and without a time zone. Name the missing one with --timezone."
                )
            self.report.note(
                "The times have no time zone. If a trip spans a clock change, name the zone with --timezone."
            )
        are_points = not (self.trajectories or self.polygons)
        if are_points and not self._layout.columns and (place := trip_id_column(self.tables[0])) is not None:
            self.report.note(
                f"The rows were read as points. If they are trips, add --id {self.tables[0].columns[place]!r}."
            )

    def _read(self, source: int, report: Report) -> Iterator[Rows]:
        table, roles, options = self.tables[source], self._roles[source], self._options
        positions = PositionReader(table, roles, options, self._layout, report)
        target = number_reader(table, roles["target"], options) if "target" in roles and not self.classes else None
        clock = TimeColumn(table, roles["time"], options) if "time" in roles else None
        places = _attribute_places(table, roles)
        text_places = {role: roles.get(role) for role in ("id", "category", "city")}
        text_places |= {f"a{number}": places.get(key) for number, key in enumerate(self._attribute_keys)}
        count, damaged_before = 0, report.dropped[DAMAGED]
        broken = "".join(table.columns).count(_REPLACEMENT)
        for batch in map(without_blank_rows, table.batches(report)):
            if not len(batch):
                continue
            count += len(batch)
            broken += _broken_characters(batch)
            batch = self._without_missing(table, roles, batch, report)
            shapes = None
            if self.polygons:
                crs = options["crs"] or table.other_crs.get(roles["geometry"], table.crs)
                shapes = read_polygons(table.name, batch[roles["geometry"]], crs, report)
                within = shapely.point_on_surface(shapes)
                lat, lon = Ragged(shapely.get_y(within), np.arange(len(batch) + 1)), shapely.get_x(within)
            else:
                lat, lon = positions.read(batch)
            if target and positions.has_decimal_commas:
                target.usual_mark = ","
            value = target.read(batch[roles["target"]]) if target else np.full(len(batch), np.nan)
            if self.classes:
                value = class_codes(batch[roles["target"]], self.classes, options)
            times = self._time_reader.read(clock.of(batch) if clock else pa.nulls(len(batch), pa.int64()))
            if clock and clock.pair and clock.digits:
                form = "HHMMSS"[: clock.digits]
                report.note(f"Column {table.columns[clock.pair[1]]!r} was read as times of day, written {form}.")
            texts = self._texts(batch, text_places)
            if "id" in roles and not self.polylines:
                check_not_rounded(table.name, texts["id"])
            yield Rows(lat, lon, value, times, texts, source, shapes)
        if broken:
            report.note(
                f"{table.name} has {broken:,} broken characters, which now read as {_REPLACEMENT}. If it is delimited "
                "text in another encoding, name that with --encoding."
            )
        positions.check_readable()
        if target:
            target.check_readable()
            if target.measure:
                report.note(
                    f"The values were read in the unit {target.measure!r}; those in another were dropped. If they "
                    "are classes, add --classes."
                )
            elif target.unreadable:
                report.note(
                    f"{target.where} has values that are not numbers, such as {target.examples[0][:40]!r}. Those "
                    "rows were dropped. If the column holds classes, add --classes.",
                    "words among numbers",
                )
        if report.dropped[DAMAGED] - damaged_before > max(count, 10):
            raise ObsrError(
                f"Most rows of {table.name} have more fields than its header. If numbers have decimal commas, "
                "put them in quotes or separate the fields with semicolons."
            )

    def _without_missing(self, table: Table, roles: Roles, batch: pa.RecordBatch, report: Report) -> pa.RecordBatch:
        for role, place in roles.items():
            if role in ("time", "polyline"):
                continue
            if role == "target" and self.classes:
                continue
            column, found = without_missing(batch[place], role, self._options["missing"] or ())
            if found:
                batch = batch.set_column(place, batch.schema.names[place], column)
                # In other roles, the row is dropped and counted.
                if role in ("id", "category", "city"):
                    report.note(f"In column {table.columns[place]!r}, {listing(map(repr, found))} was read as missing.")
        return batch

    def _texts(self, batch: pa.RecordBatch, places: dict[str, int | None]) -> pa.Table:
        texts = {
            name: pa.nulls(len(batch), pa.string()) if p is None else as_text(batch[p]) for name, p in places.items()
        }
        for name in ("id", "category", "city"):
            if not pc.all(pc.string_is_ascii(texts[name]), min_count=0).as_py():
                texts[name] = pc.utf8_normalize(texts[name], "NFC")
        return pa.table(texts)


def _holds_polygons(table: Table, roles: Roles) -> bool:
    first = next(table.batches(Report()), None) if "geometry" in roles else None
    return first is not None and are_polygons(first[roles["geometry"]])


def _broken_characters(batch: pa.RecordBatch) -> int:
    texts = [column for column in batch.columns if pa.types.is_string(column.type)]
    accented = [column.filter(pc.invert(pc.string_is_ascii(column))) for column in texts]
    return sum(pc.sum(pc.count_substring(column, _REPLACEMENT), min_count=0).as_py() for column in accented)


def _attribute_places(table: Table, roles: Roles) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, name in enumerate(table.columns):
        if place not in (*roles.values(), table.geometry):
            key = plain_name(name)
            places[f"{key} {place}" if key in places else key] = place
    return places
