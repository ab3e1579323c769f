"""Tables with a vector in each row, read a batch at a time into float32."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from obsr_core.errors import ObsrError, listing
from obsr_core.readers import formats
from obsr_core.readers.files import File, gather
from obsr_core.readers.report import Report
from obsr_core.readers.table import Table, as_text, filled, plain_name, without_blank_rows
from obsr_core.readers.whole import decimal_mark, is_text, read_numbers
from obsr_core.storage import workspace

SUFFIXES = (*formats.DELIMITED, *formats.PARQUET, *formats.EXCEL)
_MAP_SUFFIXES = (".geojson", ".gpkg", ".shp")
# What pandas, R, Earth Engine, GIS programs and `obsr cells` write beside the vectors.
_BOOKKEEPING = re.compile(
    r"id|fid|ogc_fid|oid|gid|object_?id|index|level_\d|index_level_\d|unnamed_\d+|row|row_?(id|num|number|names?)"
    r"|system_(index|time_start|time_end)|geo|geom|geometry|bbox|margin"
)
_UNREMARKABLE = ("margin", "geometry", "__index_level_0__")
_NO_NUMBER = r"(?i)^([+-]?(nan?|n/a|inf|infinity|null|none)|#.*)$"
# Such as Census Tract 4001, but not US$5.
_NAME = r"^\pL[^\p{Sc}]*$"
# One number in round brackets is no list, but an accountant's negative.
_WRITTEN_LIST = re.compile(r"[\[{]\s*([-+.\d]|\]|nan)|\(\s*([-+.\d]|nan)[^\s,]*(,\s|,\)|\s+[^\s)]|,[^,]*[.,])")
_VALUES_A_BATCH = 1_000_000
_MOST_STREAMED_COLUMNS = 32

# Given a table, the places of the columns that say what each row is about.
KeyFinder = Callable[[Table], list[int]]


@dataclass(frozen=True)
class Vectors:
    """`values` has NaN for what is empty or unreadable."""

    table: Table
    keys: list[pa.ChunkedArray]
    values: np.ndarray
    columns: list[str]
    notes: tuple[str, ...]


def read_vector_files(path: Path, hints: Collection[str], find_keys: KeyFinder) -> Vectors:
    """One file, or the parts in a folder or archive."""
    with workspace.scratch() as scratch:
        files = _gather(path, scratch)
        tables = [_in_small_batches(formats.open_table(file, hints, scratch), file) for file in files]
        found = read_vectors(tables, find_keys)
    return replace(found, table=replace(found.table, name=path.name))


def _gather(path: Path, scratch: Path) -> list[File]:
    """Beside tables, a file of shapes is no part of the embedding."""
    files = gather([path], (*SUFFIXES, *_MAP_SUFFIXES), scratch)
    return [file for file in files if file.suffix in SUFFIXES] or files


def _in_small_batches(table: Table, file: File) -> Table:
    """A row of a Parquet file may hold thousands of numbers."""
    if file.suffix not in formats.PARQUET:
        return table

    def batches(_: Report) -> Iterator[pa.RecordBatch]:
        try:
            with pq.ParquetFile(file.path, pre_buffer=False, buffer_size=1 << 16) as parquet:
                for group in range(parquet.num_row_groups):
                    yield from _batches_of_group(parquet, group)
            pa.default_memory_pool().release_unused()
        except (pa.ArrowException, OSError) as error:
            raise ObsrError(f"{file.name} is damaged ({str(error)[:150]}). Export or download it again.") from error

    schema = pq.read_schema(file.path)
    has_nested_shapes = table.geometry is not None and _is_list(schema.types[table.geometry])
    if table.columns != schema.names or has_nested_shapes:
        return table
    return replace(table, batches=batches)


def _batches_of_group(parquet: pq.ParquetFile, group: int) -> Iterator[pa.RecordBatch]:
    about, names = parquet.metadata.row_group(group), parquet.schema_arrow.names
    values = sum(about.column(place).num_values for place in range(about.num_columns))
    rows = _VALUES_A_BATCH * about.num_rows // max(values, 1) + 1
    if len(names) <= _MOST_STREAMED_COLUMNS or len(set(names)) < len(names):
        yield from parquet.iter_batches(rows, [group], use_threads=False)
    else:
        # A streamed column holds pages of a megabyte or two, which for hundreds of columns is more than their values.
        columns = [parquet.read_row_group(group, [name], use_threads=False)[0] for name in names]
        yield from pa.table(columns, names).to_batches(rows)


@dataclass
class _Column:
    name: str
    # The number of dimensions that it holds.
    width: int = 0
    has_numbers: bool = False
    has_words: bool = False
    is_filled: bool = False

    def read(self, where: str, column: pa.Array, mark: str | None) -> np.ndarray:
        if isinstance(column.type, pa.BaseExtensionType):
            column = column.storage
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        values = _numbers(where, column, mark)
        if self.width not in (0, values.shape[1]):
            raise ObsrError(f"{where} should hold lists of numbers, all of one length.")
        self.width = values.shape[1]
        self.has_numbers = self.has_numbers or not np.isnan(values).all()
        if not self.has_numbers:
            self.is_filled = self.is_filled or bool(filled(column).any())
            self.has_words = self.has_words or _holds_words(column)
        return values

    @property
    def is_dimension(self) -> bool:
        # A separator at the end of each line makes a column without a name or a value.
        stray = re.fullmatch(r"column \d+", self.name) and not self.is_filled
        return self.has_numbers or not (self.has_words or stray)

    @property
    def dimensions(self) -> list[str]:
        return [self.name] if self.width == 1 else [f"{self.name}_{index}" for index in range(self.width)]


@dataclass
class _Reading:
    keys: list[list[pa.Array]] = field(default_factory=list)
    blocks: list[np.ndarray] = field(default_factory=list)
    columns: list[_Column] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, table: Table, key_places: list[int]) -> None:
        others = [place for place in range(len(table.columns)) if place not in (*key_places, table.geometry)]
        places = [place for place in others if not _is_bookkeeping(table.columns[place], place)]
        self.passed_over += [table.columns[place] for place in sorted(set(others) - set(places))]
        names, known = [table.columns[place] for place in places], [column.name for column in self.columns]
        if not self.columns:
            self.columns = list(map(_Column, names))
        elif sorted(names) != sorted(known):
            raise ObsrError(
                f"{table.name} has other columns than the parts before it: {listing(set(names) ^ set(known), 5)}. "
                "Keep only the parts of one embedding together."
            )
        elif names != known:
            places = [places[names.index(name)] for name in known]
        report, mark = Report(), None
        for batch in filter(len, map(without_blank_rows, table.batches(report))):
            mark = decimal_mark([batch[place] for place in places], table.delimiter, mark)
            self.keys.append([batch[place] for place in key_places])
            parts = [
                column.read(f"Column {column.name!r} of {table.name}", batch[place], mark)
                for column, place in zip(self.columns, places, strict=True)
            ]
            self.blocks.append(np.hstack([np.empty((len(batch), 0), np.float32), *parts]))
        self.notes += report.notes
        if report.dropped:
            raise ObsrError(
                f"{table.name} has {report.dropped.total():,} rows that do not fit its header. Export it again."
            )

    def values(self) -> np.ndarray:
        """Each block is let go as it is copied."""
        kept = np.repeat([column.is_dimension for column in self.columns], [column.width for column in self.columns])
        end = sum(map(len, self.blocks))
        values = np.empty((end, int(kept.sum())), np.float32)
        while self.blocks:
            block = self.blocks.pop()
            values[end - len(block) : end] = block[:, kept.astype(bool)]
            end -= len(block)
        return values


def read_vectors(tables: Sequence[Table], find_keys: KeyFinder) -> Vectors:
    reading, name = _Reading(), tables[0].name
    for table in tables:
        reading.add(table, find_keys(table))
    if not reading.blocks:
        raise ObsrError(f"{name} has a header but no rows of data. Export it again.")
    values = reading.values()
    columns = [dimension for column in reading.columns if column.is_dimension for dimension in column.dimensions]
    notes = list(dict.fromkeys(reading.notes))
    notes += [
        f"Column {column.name!r} of {name} holds no numbers, so it is left out."
        for column in reading.columns
        if column.has_words and not column.has_numbers
    ]
    if passed_over := [column for column in dict.fromkeys(reading.passed_over) if column not in _UNREMARKABLE]:
        notes.append(f"These columns of {name} hold ids or shapes, so they are left out: {listing(passed_over)}.")
    if counters := _row_numbers(values):
        named = listing(columns[place] for place in counters)
        notes.append(f"These columns of {name} only number the rows, so they are left out: {named}.")
        values = np.delete(values, counters, axis=1)
        columns = [column for place, column in enumerate(columns) if place not in counters]
    if not columns:
        raise ObsrError(f"{name} has no vectors. Add a numeric column for each dimension.")
    keys = [_as_one(pieces) for pieces in zip(*reading.keys, strict=True)]
    return Vectors(tables[0], keys, values, columns, tuple(notes))


def _as_one(pieces: Sequence[pa.Array]) -> pa.ChunkedArray:
    """Parts may type one column differently."""
    return pa.chunked_array(pieces if len({piece.type for piece in pieces}) == 1 else list(map(as_text, pieces)))


def _is_bookkeeping(name: str, place: int) -> bool:
    """A first column without a name is the index of pandas or R."""
    return (place == 0 and name in ("column 1", "...1")) or bool(_BOOKKEEPING.fullmatch(plain_name(name)))


def _row_numbers(values: np.ndarray) -> list[int]:
    """Columns that count up from 0 or 1, whatever they are called. In a short table that could be chance."""
    if len(values) < 10:
        return []
    likely = np.flatnonzero(np.isin(values[0], (0, 1)) & (values[1] == values[0] + 1))
    return [int(place) for place in likely if (np.diff(values[:, place]) == 1).all()]


def _holds_words(column: pa.Array) -> bool:
    """Labels, dates or remarks, as opposed to a dimension that is empty or not finite."""
    if not is_text(column):
        kind = column.type.value_type if _is_list(column.type) else column.type
        return not (_is_numeric(kind) or pa.types.is_null(kind) or _is_list(kind))
    return not pc.all(pc.match_substring_regex(as_text(column), _NO_NUMBER), min_count=0).as_py()


def _is_numeric(kind: pa.DataType) -> bool:
    return any(
        test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    )


def _is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def _numbers(where: str, column: pa.Array, mark: str | None) -> np.ndarray:
    """A row for each row, and a column for each number that a row holds."""
    uneven = ObsrError(f"{where} should hold lists of numbers, all of one length.")
    rows = len(column)
    if pa.types.is_struct(column.type) and "values" in column.type.names:
        column = _of_spark(where, column)
    if is_text(column) and _WRITTEN_LIST.match(str(as_text(column)[0].as_py())):
        # NumPy writes a list without commas, and PostgreSQL writes braces.
        column = pc.utf8_split_whitespace(as_text(pc.replace_substring_regex(column, r"[][{}(),]", " ")).fill_null(""))
        column = pa.nulls(rows, pa.list_(pa.float32())).fill_null([]) if not any(column[0].as_py()) else column
        try:
            column = column.cast(pa.list_(pa.float64()))
        except pa.ArrowInvalid as error:
            raise uneven from error
    if _is_list(column.type):
        while _is_list(column.type):
            if column.null_count or len(pc.unique(pc.list_value_length(column))) > 1:
                raise uneven
            column = column.flatten()
        if len(column) and not _is_numeric(column.type):
            return np.full((rows, 1), np.nan, np.float32)
    if _is_numeric(column.type):
        values = column.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
    elif is_text(column):
        with np.errstate(over="ignore"):
            values = _from_text(where, column, mark).astype(np.float32)
    else:
        values = np.full(len(column), np.nan, np.float32)
    return values.reshape(rows, len(values) // rows)


def _from_text(where: str, column: pa.Array, mark: str | None) -> np.ndarray:
    """Nearly all vectors are plain numbers, which Arrow reads far faster."""
    if mark:
        with suppress(pa.ArrowInvalid):
            if mark == "." or not pc.any(pc.match_substring(column, ".")).as_py():
                return pc.replace_substring(column, mark, ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    names = pc.match_substring_regex(as_text(column), _NAME)
    return read_numbers(where, pc.if_else(names, None, column), mark)


def _of_spark(where: str, column: pa.StructArray) -> pa.Array:
    """Spark's vector type, which is dense or sparse row by row."""
    if not {"size", "indices"} <= set(column.type.names) or column.field("indices").null_count == len(column):
        return column.field("values")
    rows = column.to_pylist()
    if len(sizes := {len(row["values"]) if row["indices"] is None else row["size"] for row in rows}) > 1:
        raise ObsrError(f"{where} should hold lists of numbers, all of one length.")
    dense = np.zeros((len(rows), size := sizes.pop()), np.float32)
    for line, row in zip(dense, rows, strict=True):
        line[slice(None) if row["indices"] is None else row["indices"]] = row["values"]
    return pa.FixedSizeListArray.from_arrays(dense.ravel(), size)
