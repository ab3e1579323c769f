"""One file's rows, whatever its format."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.errors import ObsrError
from obsr_core.readers.report import Report

BATCH_ROWS = 200_000
_NUMBER_START = re.compile(r"\W*\d")


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    # Each call reads from the start. Columns go by position, so that no user's name is ever used as code.
    batches: Callable[[Report], Iterator[pa.RecordBatch]]
    crs: str | None = None
    geometry: int | None = None
    delimiter: str | None = None
    # By place, where a file has several geometry columns.
    other_crs: dict[int, str | None] = field(default_factory=dict)


def plain_name(name: str) -> str:
    """'Primary Type', 'primary_type' and ' PRIMARY TYPE' are one column."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_") or name.strip()


def header_score(row: Sequence[str], hints: Collection[str]) -> int:
    """How many of a row's cells are known column names, or hold one as a word."""
    # The census's labels, such as Estimate!!Median value, stand in a row below the names.
    names = {plain_name(cell) for cell in row if len(cell) < 100 and "!!" not in cell}
    words = {hint for hint in hints if len(hint) > 2}
    return sum(2 if name in hints else int(not words.isdisjoint(name.split("_"))) for name in names)


def find_header(rows: Sequence[Sequence[str]], hints: Collection[str]) -> int:
    """The row with the most known names, among rows wide enough to head a table; a title above it is passed over."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    wide = [index for index, count in enumerate(filled) if count > max(filled) / 2 or count > 2] or [0]
    return max(wide, key=lambda index: header_score(rows[index], hints))


def label_row_note(name: str, rows: Sequence[Sequence[str]]) -> str | None:
    """Return a note if the first of the rows below a header holds labels or units, as in a census download.

    Such a row has no number, and different words above the columns of numbers. A row that lacks its values
    repeats one word.
    """
    if len(rows) < 2 or any(map(_NUMBER_START.match, rows[0])):
        return None
    labels = [
        label
        for label, *values in zip_longest(*rows, fillvalue="")
        if re.search(r"[^\W\d]", label) and any(map(_NUMBER_START.match, values))
    ]
    if len(set(labels)) < 2:
        return None
    return f"The row below the header of {name} holds labels, such as {labels[-1][:60]!r}, and was passed over."


def header_names(row: Sequence[str]) -> list[str]:
    return [cell.strip() or f"column {place}" for place, cell in enumerate(row, 1)]


def numbered_names(count: int) -> list[str]:
    return [str(place) for place in range(1, count + 1)]


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed text, with null for empty."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        column = _floats_as_text(column)
    elif (
        pa.types.is_nested(column.type) or "binary" in str(column.type) or isinstance(column.type, pa.BaseExtensionType)
    ):
        column = pa.array([None if value is None else _object_text(value) for value in column.to_pylist()], pa.string())
    # A no-break space looks like any other, and would make two trips or categories of one.
    text = pc.utf8_trim(pc.replace_substring(column.cast(pa.string()), "\u00a0", " "), " \t\n\r\0\u200b\ufeff")
    return pc.if_else(pc.equal(text, ""), None, text)


def _floats_as_text(column: pa.Array) -> pa.Array:
    """Workbooks and pandas hold whole ids as floats. They get their digits back, and NaN is empty."""
    numbers = column.to_numpy(zero_copy_only=False).astype(float)
    whole = (np.abs(numbers) < 2**53) & (numbers == np.floor(numbers))
    digits = pa.array(np.where(whole, numbers, 0).astype(np.int64), mask=np.isnan(numbers)).cast(pa.string())
    return pc.if_else(whole | np.isnan(numbers), digits, column.cast(pa.string()))


def _object_text(value: object) -> str:
    if isinstance(value, bytes):
        # Some Parquet writers store text as bytes.
        text = value.decode(errors="replace")
        return text if text.isprintable() and "\ufffd" not in text else value.hex()
    return str(value)


def check_not_rounded(name: str, ids: pa.Array | pa.ChunkedArray) -> None:
    """Refuse ids such as 6.00140E+09, which would make one trip or polygon of several."""
    distinct = pc.unique(ids)
    rounded = distinct.filter(pc.match_substring_regex(distinct, r"^\d([.,]\d+)?[eE]\+\d\d$"))
    if len(rounded):
        raise ObsrError(
            f"{name} has ids that were rounded, such as {rounded[0]}. A spreadsheet or a float column does that, "
            "and the lost digits cannot be recovered. Export the ids again, as text."
        )


def filled(column: pa.Array) -> np.ndarray:
    return (as_text(column) if pa.types.is_string(column.type) else column).is_valid().to_numpy(zero_copy_only=False)


def without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    used = np.zeros(len(batch), bool)
    for column in batch.columns:
        used |= filled(column)
        if used.all():
            return batch
    return batch.filter(used)
