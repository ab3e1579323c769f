"""CSV and its relatives, as people and spreadsheets save them. Every field is read as text."""

import csv
import io
import re
import shutil
import uuid
from collections.abc import Collection, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from statistics import mode

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from obsr_core.errors import ObsrError
from obsr_core.readers.files import File, NoData
from obsr_core.readers.report import Report
from obsr_core.readers.table import Table, find_header, header_names, header_score, label_row_note, numbered_names

_HEAD_BYTES = 1 << 18
_HEAD_ROWS = 30
_BLOCK_BYTES = 1 << 23
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
DAMAGED = "damaged rows"

csv.field_size_limit(_BLOCK_BYTES)


def open_delimited(
    file: File, hints: Collection[str], scratch: Path, encoding: str | None = None, no_header: bool = False
) -> Table:
    codec = encoding or _encoding_of(file)
    open_text = partial(file.path.open, encoding=codec, errors="replace")
    try:
        with open_text() as source:
            head = source.read(_HEAD_BYTES).lstrip("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise ObsrError(f"--encoding {codec} does not fit {file.name} ({error}). Leave it out.") from error
    if not head.strip():
        raise NoData(f"{file.name} is empty. Export or download it again.")
    if head.lstrip()[:1] == "<":
        raise ObsrError(f"{file.name} is a web page or XML, not a table. The download may have failed.")
    delimiter, header, header_lines = _number_columns(head) if no_header else _locate_header(head, hints)
    below = _first_rows(head, delimiter, header_lines)
    labels = None if no_header else label_row_note(file.name, [row for row, _ in below])
    if labels:
        header_lines += below[0][1]

    @cache
    def body() -> Path:
        copy = scratch / f"{uuid.uuid4().hex}.csv"
        with open_text() as source, copy.open("w", encoding="utf-8") as target:
            for _ in range(header_lines):
                source.readline()
            shutil.copyfileobj(source, target, 1 << 20)
            target.write("\n")
        return copy

    def batches(report: Report) -> Iterator[pa.RecordBatch]:
        if not encoding and codec == "cp1252":
            report.note("The text was read as Windows-1252. If names look wrong, name the encoding with --encoding.")
        if labels:
            report.note(labels, "row of labels")
        return _batches(file.name, body(), delimiter, len(header), report)

    return Table(file.name, header_names(header), batches, delimiter=delimiter)


def _encoding_of(file: File) -> str:
    with file.path.open("rb") as raw:
        sample = raw.read(_HEAD_BYTES)
    if len(sample) == _HEAD_BYTES and (end := sample.rfind(b"\n")) > 0:
        # A whole number of lines and of byte pairs splits no character.
        sample = sample[: end + end % 2]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1, enable_fallback=False)
    # Its ranking goes by language, and would take UTF-8's minus sign for three letters of Windows-1252.
    return min((match.encoding for match in matches), key=lambda name: name != "utf_8", default="utf_8")


def _first_rows(head: str, delimiter: str, skipped_lines: int = 0) -> list[tuple[list[str], int]]:
    """Return the first rows that are not blank, each with the number of lines that were read up to its end."""
    lines = islice(io.StringIO(head, newline=None), skipped_lines, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [(row, reader.line_num) for row in islice(filter(any, reader), _HEAD_ROWS)]


def _number_columns(head: str) -> tuple[str, list[str], int]:
    """Commas and spaces come last, since they also occur within numbers and times."""
    for delimiter in "\t;|, ":
        rows = islice(csv.reader(io.StringIO(head, newline=None), delimiter=delimiter), _HEAD_ROWS)
        if (width := mode([len(row) for row in rows if row] or [1])) > 1:
            return delimiter, numbered_names(width), 0
    return ",", numbered_names(1), 0


def _locate_header(head: str, hints: Collection[str]) -> tuple[str, list[str], int]:
    """The delimiter, the header's cells, and the number of lines up to the first data row."""
    candidates = []
    for delimiter in ",;\t|":
        rows = _first_rows(head, delimiter) or [([""], 0)]
        header, lines = rows[find_header([row for row, _ in rows], hints)]
        # Split at its decimal commas, a row of data leaves cells such as 34916;4.
        whole_cells = not any(re.match(r"\d+[;\t|]", cell) for cell in header)
        fitting_rows = sum(len(row) == len(header) for row, _ in rows)
        rank = (len(header) > 1, whole_cells, header_score(header, hints), fitting_rows, len(header))
        candidates.append((rank, delimiter, header, lines))
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _batches(name: str, path: Path, delimiter: str, width: int, report: Report) -> Iterator[pa.RecordBatch]:
    names = [str(place) for place in range(width)]
    ragged: list[str] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row.text)
        return "skip"

    def mended() -> Iterator[pa.RecordBatch]:
        rows = [row for _ in range(len(ragged)) for row in _mend(ragged.pop(), delimiter, width, report)][::-1]
        if rows:
            yield pa.record_batch([pa.array(column, pa.string()) for column in zip(*rows, strict=True)], names)

    try:
        for batch in arrow_csv.open_csv(
            path,
            arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=set_aside),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ):
            _check_quotes(name, batch, delimiter)
            yield batch
            yield from mended()
    except pa.ArrowInvalid as error:
        if "Empty CSV" not in str(error):
            raise ObsrError(
                f'{name} cannot be read as a table: it has a quote (") that is never closed, or a row of over '
                f"{_BLOCK_BYTES >> 20} MB."
            ) from error
    yield from mended()


def _mend(text: str, delimiter: str, width: int, report: Report) -> list[list[str]]:
    """Rows that only lack, or add, empty cells at the end are whole. Others are counted as damaged."""
    rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    if len(rows) != 1 or (len(rows[0]) != width and "\n" in text.strip()):
        # An unclosed quote has swallowed the lines after it. They are rows of their own.
        lines = [line for line in text.split("\n") if line.strip()]
        report.drop(DAMAGED, bool(lines))
        return [row for line in lines[:0:-1] for row in _mend(line, delimiter, width, report)]
    row = rows[0]
    if any(cell.strip() for cell in row[width:]):
        report.drop(DAMAGED, 1)
        return []
    if len(row) < width and any(cell.strip() for cell in row):
        report.note("Some rows have fewer fields than the header. Their last columns were taken to be empty.")
    return [(row + [""] * width)[:width]]


def _check_quotes(name: str, batch: pa.RecordBatch, delimiter: str) -> None:
    """A value with whole rows inside it, numbers and all, is the work of an unclosed quote."""
    mark = f"[{delimiter}]"
    whole_row = rf"\n([^\n{delimiter}]*{mark}){{{min(batch.num_columns - 1, 200)}}}"
    coordinate_pair = rf"\d[.,]\d+\"?{mark} ?\"?-?\d+[.,]\d"
    for column in batch.columns:
        lines = column.filter(pc.match_substring(column, "\n"))
        # Portals end an address with its position, in brackets on a line of its own.
        lines = pc.replace_substring_regex(lines, r"\n *\([-\d., ]+\)\s*$", "")
        if len(lines):
            found = pc.and_(
                pc.match_substring_regex(lines, whole_row), pc.match_substring_regex(lines, coordinate_pair)
            )
            for value in lines.filter(found)[:1].to_pylist():
                raise ObsrError(
                    f'{name} has a quote (") that is never closed, before {value.splitlines()[0][:40]!r}, and it '
                    "swallows the rows after it. Close or remove it."
                )
