"""The authors' train and test files, matched to our copy of a dataset."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.datasets.store import Dataset
from obsr_core.datasets.targets import aggregate, cell_targets, point_cells
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import cells_to_hex, find, latlon_to_cells
from obsr_core.grid.sphere import usable
from obsr_core.ingest.cleaning import within_percentiles
from obsr_core.readers import formats
from obsr_core.readers.columns import column_named
from obsr_core.readers.files import File
from obsr_core.readers.options import read_options
from obsr_core.readers.report import Report
from obsr_core.readers.rows import RowReader
from obsr_core.readers.table import as_text, plain_name

Pair = tuple[list[Path], list[Path]]


def match(dataset: Dataset, config: str, files: Pair, id_column: str | None, scratch: Path) -> tuple[pa.Table, float]:
    """The split's members as `official` stores them, and the share of the authors' ids or cells that we have."""
    if id_column is None:
        return _from_rows(dataset, int(config), files, scratch)
    train, test = (_ids(paths, id_column, scratch) for paths in files)
    ours = dataset.query(f"SELECT {_id_field(dataset, id_column)} FROM data")[0].combine_chunks()
    in_train, in_test = (pc.is_in(ours, ids.cast(ours.type)).to_numpy(zero_copy_only=False) for ids in (train, test))
    listed = in_train ^ in_test
    rate = min(1.0, listed.sum() / max(len(train) + len(test), 1))
    if dataset.has_trips:
        return _members(config, ours.filter(listed), in_test[listed], np.full(listed.sum(), np.nan)), rate
    cells, values = point_cells(dataset, int(config))
    return _by_cell(dataset, config, cells[listed], values[listed], in_test[listed]), rate


def _id_field(dataset: Dataset, id_column: str) -> str:
    attributes = [plain_name(name) for name in dataset.record.attributes]
    if not dataset.has_trips and id_column not in attributes:
        raise ObsrError(f"The authors list rows by {id_column}, and the imported files have no such column.")
    return "id" if dataset.has_trips else f"a{attributes.index(id_column)}"


def _ids(paths: list[Path], id_column: str, scratch: Path) -> pa.Array:
    parts = [pa.array([], pa.string())]
    for path in paths:
        table = formats.open_table(File(path.name, path), [id_column], scratch)
        if (place := column_named(table, id_column)) is None:
            raise ObsrError(f"The authors' file has no column {id_column}.")
        parts += [pc.unique(as_text(batch[place])) for batch in table.batches(Report())]
    return pc.unique(pa.concat_arrays(parts)).drop_null()


def _from_rows(dataset: Dataset, resolution: int, files: Pair, scratch: Path) -> tuple[pa.Table, float]:
    train_cells, train_values = _read_side(dataset, resolution, files[0], scratch)
    test_cells, test_values = _read_side(dataset, resolution, files[1], scratch)
    cells = np.concatenate([train_cells, test_cells])
    values = np.concatenate([train_values, test_values])
    is_test = np.arange(len(cells)) >= len(train_cells)
    in_our_copy = find(cell_targets(dataset, resolution).cells, np.unique(cells)) >= 0
    return _by_cell(dataset, str(resolution), cells, values, is_test), float(in_our_copy.mean())


def _read_side(dataset: Dataset, resolution: int, paths: list[Path], scratch: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the cell and the value of each row that SRAI keeps. It trims a side by itself, with all cities pooled."""
    entry = dataset.entry
    options = read_options(entry.options)
    reader = RowReader(paths, options, entry.layout, scratch)
    lat, lon, values = np.hstack([(rows.lat.values, rows.lon, rows.value) for rows in reader])
    keep = np.isfinite(values) | dataset.counts_points
    if options["trim"]:
        keep = within_percentiles(values, np.zeros(len(values)), keep, options["trim"])
    keep &= usable(lat, lon)
    if not keep.any():
        raise ObsrError("One of its sides has no usable row.")
    return latlon_to_cells(lat[keep], lon[keep], resolution), values[keep]


def _by_cell(dataset: Dataset, config: str, cells: np.ndarray, values: np.ndarray, test: np.ndarray) -> pa.Table:
    """Each side's rows make their own targets, as they did for the authors."""
    sides = []
    for side in (False, True):
        found, sums, counts = aggregate(cells[test == side], np.nan_to_num(values[test == side]))
        labels = counts.astype(float) if dataset.counts_points else sums / counts
        sides.append(_members(config, cells_to_hex(found), np.full(len(found), side), labels))
    return pa.concat_tables(sides)


def _members(config: str, ids: pa.Array, test: np.ndarray, labels: np.ndarray) -> pa.Table:
    return pa.table({"config": pa.repeat(config, len(ids)), "id": ids.cast(pa.string()), "test": test, "label": labels})
