"""Rows to a table of points."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from obsr_core.datasets.catalogue import Entry
from obsr_core.grid.areas import AREA_RESOLUTION
from obsr_core.grid.cells import latlon_to_cells
from obsr_core.grid.sphere import usable
from obsr_core.ingest import cleaning
from obsr_core.jobs import progress
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.classes import check_not_codes, is_named_like_codes
from obsr_core.readers.no_data import LARGEST_VALUE, usable_targets
from obsr_core.readers.rows import RowReader


def build_points(reader: RowReader, options: ImportOptions, entry: Entry, target: Path) -> int:
    staged = target.with_name("staged.parquet")
    if not cleaning.write_batches(staged, _usable_points(reader)):
        return 0
    progress.stage("Cleaning")
    keep = None
    if reader.column_of("target") and not reader.classes:
        keep = usable_numbers(pq.read_table(staged, columns=["value"])["value"].to_numpy(), reader, options)
    return cleaning.finish(staged, target, reader.report, options, entry, keep)


def usable_numbers(values: np.ndarray, reader: RowReader, options: ImportOptions) -> np.ndarray:
    """Mark the numbers of the target that are measurements, and refuse those that may be codes."""
    column = reader.column_of("target") or ""
    keep = usable_targets(f"Column {column!r}", values, options["missing"], reader.report)
    if is_named_like_codes(column):
        check_not_codes(f"Column {column!r}", values[keep], options)
    return keep


def _usable_points(reader: RowReader) -> Iterator[pa.Table]:
    has_target, has_time, untimed = reader.column_of("target"), reader.column_of("time"), 0
    for rows in reader:
        keep = usable(rows.lat.values, rows.lon)
        reader.report.drop("rows without a usable position", (~keep).sum())
        if has_target:
            valued = np.abs(rows.value) < LARGEST_VALUE
            reader.report.drop("rows without a usable value", (keep & ~valued).sum())
            keep &= valued
        untimed += int(np.isnat(rows.times.local[keep]).sum())
        lat, lon, texts = rows.lat.values[keep], rows.lon[keep], rows.texts.drop_columns("id").filter(keep)
        yield pa.table(
            {
                "lat": lat,
                "lon": lon,
                "value": pa.array(rows.value[keep], from_pandas=True),
                "time": pa.array(rows.times.local[keep], pa.timestamp("us"), from_pandas=True),
                **dict(zip(texts.column_names, texts.columns, strict=True)),
                "area": latlon_to_cells(lat, lon, AREA_RESOLUTION),
            }
        )
    if has_time and untimed:
        reader.report.note(f"{untimed:,} rows have no readable time. They are kept, but a time filter leaves them out.")
