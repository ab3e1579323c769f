"""One file read whole, for inputs in which every row counts: embeddings and predictions."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa

from obsr_core import workspace
from obsr_core.errors import ObsrError
from obsr_core.readers import formats
from obsr_core.readers.files import gather
from obsr_core.readers.report import Report
from obsr_core.readers.table import Table, without_blank_rows


def read_whole(path: Path, hints: Collection[str], suffixes: Collection[str]) -> tuple[Table, pa.RecordBatch]:
    with workspace.scratch() as scratch:
        files, report = gather([path], suffixes, scratch), Report()
        if len(files) > 1:
            raise ObsrError(f"{path.name} holds {len(files)} files. Name one.")
        table = formats.open_table(files[0], hints, scratch)
        batches = [without_blank_rows(batch) for batch in table.batches(report)]
    if report.dropped:
        raise ObsrError(
            f"{table.name} has {report.dropped.total():,} rows that do not fit its header. Export it again."
        )
    if not sum(map(len, batches)):
        raise ObsrError(f"{table.name} has a header but no rows of data. Export it again.")
    return table, pa.concat_batches(batches)
