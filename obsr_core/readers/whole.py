"""One file read whole, for inputs in which every row counts, such as predictions."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.errors import ObsrError
from obsr_core.options.imports import ImportOptions
from obsr_core.readers import formats
from obsr_core.readers.files import gather
from obsr_core.readers.numbers import NumberReader
from obsr_core.readers.report import Report
from obsr_core.readers.table import Table, as_text, without_blank_rows
from obsr_core.storage import workspace


def read_whole(
    path: Path, hints: Collection[str], suffixes: Collection[str], options: ImportOptions | None = None
) -> tuple[Table, pa.RecordBatch]:
    with workspace.scratch() as scratch:
        files, report = gather([path], suffixes, scratch), Report()
        table, *others = (formats.open_table(file, hints, scratch, options) for file in files)
        if any(other.columns != table.columns for other in others):
            raise ObsrError(f"{path.name} holds {len(files)} files with different columns. Name one.")
        batches = [without_blank_rows(batch) for part in (table, *others) for batch in part.batches(report)]
    if len({batch.schema.remove_metadata() for batch in batches}) > 1:
        batches = [pa.record_batch(list(map(as_text, batch.columns)), table.columns) for batch in batches]
    if report.dropped:
        raise ObsrError(
            f"{table.name} has {report.dropped.total():,} rows that do not fit its header. Export it again."
        )
    if not sum(map(len, batches)):
        raise ObsrError(f"{table.name} has a header but no rows of data. Export it again.")
    return table, pa.concat_batches(batches)


def table_of_frame(frame: pd.DataFrame, name: str) -> tuple[Table, pa.RecordBatch]:
    """A frame as its Parquet file would be read, less any geometry."""
    if frame.empty:
        raise ObsrError(f"{name} is empty.")
    plain = pd.DataFrame(frame.loc[:, [str(kind) != "geometry" for kind in frame.dtypes]]).rename(columns=str)
    try:
        batch = pa.RecordBatch.from_pandas(plain, preserve_index=None if plain.index.name not in plain else False)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise ObsrError(f"{name} cannot be read as a table: {str(error)[:200]}") from error
    rows = 1_000_000 // batch.num_columns + 1
    return Table(
        name, batch.schema.names, lambda _: (batch.slice(at, rows) for at in range(0, len(batch), rows))
    ), batch


def stem_of(path: Path) -> str:
    """The name without its format's endings. Other dots stay, as in lr0.01."""
    return re.sub(
        r"(?i)(\.(csv|tsv|txt|parquet|pq|xlsx?|ods|tiff?|gpkg|geojson|shp|gz|bz2|xz|zst|zip))+$",
        "",
        path.absolute().name,
    )


def is_text(column: pa.Array) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def decimal_mark(columns: Sequence[pa.Array], delimiter: str | None, earlier: str | None = None) -> str | None:
    """The mark that the file's numbers show, else the one that goes with its delimiter. None where that is unsure."""
    usual, other = ",." if delimiter == ";" else ".,"
    reader, unsure = NumberReader("", unit=""), False
    for text in map(as_text, filter(is_text, columns)):
        reader.learn(text)
        if reader.mark:
            return reader.mark
        unsure = unsure or bool(pc.any(pc.match_substring(text, other)).as_py())
    return earlier or (None if unsure else usual)


def read_numbers(where: str, column: pa.Array, mark: str | None) -> np.ndarray:
    """Floats, with NaN for what is empty or unreadable."""
    reader = NumberReader(where, mark, cure="Write the numbers with a decimal point, in a comma-separated file.")
    values = reader.read(column.cast(pa.int8()) if pa.types.is_boolean(column.type) else column)
    reader.check_no_bound()
    if reader.measure and not np.isnan(values).any():
        raise ObsrError(f"{where} has {reader.measure!r} beside its numbers. Write plain numbers.")
    return values
