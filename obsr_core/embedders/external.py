"""Users' own embeddings: read from a file or computed by their code, checked, and kept in the workspace."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from obsr_core import workspace
from obsr_core.embedders.base import Embedding, numbered
from obsr_core.embedders.registry import BUILT_IN
from obsr_core.errors import ObsrError, listing
from obsr_core.grid.cells import cells_to_hex, hex_to_cells, resolutions_of
from obsr_core.readers import formats
from obsr_core.readers.cell_ids import read_cells
from obsr_core.readers.columns import column_named
from obsr_core.readers.numbers import NumberReader
from obsr_core.readers.table import as_text
from obsr_core.readers.whole import read_whole

RECORD = "embedding.json"
_ID_NAMES = ("cell", "region_id", "h3", "h3_index", "h3_cell", "hex_id", "hex", "id", "index", "__index_level_0__")
_ROW_NUMBERS = ("column 1", "__index_level_0__", "Unnamed: 0")


def read_embedding(path: Path) -> Embedding:
    table, batch = read_whole(path, _ID_NAMES, (*formats.DELIMITED, *formats.PARQUET, *formats.EXCEL))
    place = column_named(table, *_ID_NAMES)
    if place is None and table.columns[0] not in _ROW_NUMBERS:
        raise ObsrError(f"{table.name} needs a column `cell` of H3 ids. It has: {listing(table.columns)}.")
    cells = read_cells(table.name, batch[place or 0])
    columns, parts = [], []
    for index, name in enumerate(table.columns):
        if index not in (place or 0, table.geometry) and name not in _ROW_NUMBERS:
            parts.append(_numbers(f"Column {name!r} of {table.name}", batch[index], table.delimiter))
            columns += [name] if parts[-1].shape[1] == 1 else numbered(name, parts[-1].shape[1])
    if not parts:
        raise ObsrError(f"{table.name} has cells but no vectors. Add a numeric column for each dimension.")
    return checked(table.name, cells, np.hstack(parts), columns)


def _numbers(where: str, column: pa.Array, delimiter: str | None) -> np.ndarray:
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    if not pa.types.is_nested(column.type) and not (is_text and str(as_text(column)[0].as_py()).startswith("[")):
        column = column.cast(pa.int8()) if pa.types.is_boolean(column.type) else column
        reader = NumberReader(where, "," if delimiter == ";" else ".")
        values = reader.read(column)
        reader.check_readable()
        return values[:, None]
    try:
        rows = [json.loads(row) for row in column.to_pylist()] if is_text else column.to_numpy(zero_copy_only=False)
        return np.stack(rows).astype(float).reshape(len(column), -1)
    except (ValueError, TypeError) as error:
        raise ObsrError(f"{where} should hold lists of numbers, all of one length.") from error


def checked(where: str, cells: np.ndarray, vectors: np.ndarray, columns: list[str]) -> Embedding:
    with np.errstate(over="ignore"):
        vectors = vectors.astype(np.float32)
    rows, places = np.nonzero(~np.isfinite(vectors))
    if len(rows):
        raise ObsrError(
            f"{where} has {len(rows):,} values that are empty or not finite, the first in column {columns[places[0]]!r} "
            f"of cell {cells[rows[0]]:x}. Fill them, or leave those cells out."
        )
    unique, first, codes = np.unique(cells, return_index=True, return_inverse=True)
    if (clash := (vectors != vectors[first[codes]]).any(axis=1)).any():
        raise ObsrError(
            f"{where} has repeated cells with different vectors, such as {cells[clash][0]:x}. Keep one each."
        )
    return Embedding(unique, vectors[first], columns)


def from_plug_in(embedder: Any, name: str, own: np.ndarray, wanted: np.ndarray) -> Embedding:
    """Fit on the dataset's cells, where the embedder has a `fit`, and transform all that a run may need."""
    if not callable(getattr(embedder, "transform", None)):
        raise ObsrError(f"The embedder {name} needs a method transform(cells) that returns a row for each cell.")
    if hasattr(embedder, "fit"):
        embedder.fit(cells_to_hex(own).to_pylist())
    result = embedder.transform(cells_to_hex(wanted).to_pylist())
    try:
        vectors = np.asarray(result, float)
    except (ValueError, TypeError) as error:
        raise ObsrError(f"The embedder {name} returned something other than a table of numbers.") from error
    if vectors.ndim != 2 or len(vectors) != len(wanted) or not vectors.shape[1]:
        raise ObsrError(
            f"The embedder {name} returned shape {vectors.shape} for {len(wanted):,} cells. Return a row a cell."
        )
    return checked(f"The output of {name}", wanted, vectors, numbered(name, vectors.shape[1]))


def label_for(text: str) -> str:
    """A user's embedding never takes the name of one of ours."""
    label = workspace.suggested_name(text)
    return f"my_{label}" if label in BUILT_IN else label


def identify(embedding: Embedding) -> str:
    return workspace.fingerprint(embedding.cells, embedding.vectors)


def resolution_of(embedding: Embedding) -> int:
    return int(resolutions_of(embedding.cells[:1])[0])


def _root() -> Path:
    return workspace.home() / "embeddings"


def keep(embedding: Embedding, label: str, dataset: str) -> str:
    """Store an embedding under the hash of its values, so that its runs can be repeated and it can be browsed."""
    key = identify(embedding)
    with workspace.scratch() as scratch, workspace.lock(f"embedding-{key}"):
        datasets = sorted({dataset, *(find_stored(key) or {}).get("datasets", [])})
        vectors = pa.FixedSizeListArray.from_arrays(embedding.vectors.ravel(), len(embedding.columns))
        pq.write_table(
            pa.table({"cell": cells_to_hex(embedding.cells), "vector": vectors}), scratch / "vectors.parquet"
        )
        record = {"fingerprint": key, "label": label, "datasets": datasets, "resolution": resolution_of(embedding)}
        record |= {"columns": embedding.columns, "created": workspace.now()}
        workspace.commit_table(_root() / key, RECORD, record, scratch / "vectors.parquet")
    return key


def find_stored(key: str) -> dict[str, Any] | None:
    known = workspace.is_name(key) and (_root() / key / RECORD).exists()
    return workspace.read_record(_root() / key / RECORD) if known else None


def stored_for(dataset: str) -> list[dict[str, Any]]:
    records = []
    for path in sorted(_root().glob(f"*/{RECORD}")):
        try:
            records.append(workspace.read_record(path))
        except ObsrError:  # A damaged one is named when a run asks for it, and is mended by uploading it again.
            continue
    return [record for record in records if dataset in record["datasets"]]


def load_stored(key: str) -> Embedding:
    try:
        columns = (find_stored(key) or {})["columns"]
        table = pq.read_table(workspace.table_path(_root() / key, key), partitioning=None)
    except (KeyError, OSError, pa.ArrowException) as error:
        raise ObsrError(f"The stored embedding {key} is missing or damaged. Give its file again.") from error
    vectors = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
    return Embedding(hex_to_cells(table["cell"]), vectors, columns)
