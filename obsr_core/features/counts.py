"""How many features with each tag touch each cell."""

from collections.abc import Iterable
from dataclasses import dataclass
from time import perf_counter

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from obsr_core.features.store import MapFeatures
from obsr_core.features.tags import in_set
from obsr_core.features.touching import Outlines
from obsr_core.grid.cells import find
from obsr_core.grid.ragged import Ragged
from obsr_core.grid.sparse_rows import from_arrays, rows_or_zeros, to_arrays
from obsr_core.jobs import progress
from obsr_core.storage.cache import cached
from obsr_core.storage.workspace import fingerprint


@dataclass(frozen=True)
class TagCounts:
    """A row for each sorted cell, and a column for each tag that occurs."""

    cells: np.ndarray
    tags: list[str]
    matrix: sparse.csr_array
    # What counting took, however long ago.
    seconds: float = 0

    def of(self, cells: np.ndarray) -> sparse.csr_array:
        return rows_or_zeros(self.matrix, find(self.cells, cells))

    def with_tags(self, tags: list[str]) -> "TagCounts":
        """Return the counts of just these tags. One that does not occur gets zeros."""
        places = pd.Index(self.tags, dtype=str).get_indexer(tags)
        by_tag = rows_or_zeros(sparse.csr_array(self.matrix.T), places)
        return TagCounts(self.cells, tags, sparse.csr_array(by_tag.T))

    def with_tags_of(self, cells: np.ndarray) -> "TagCounts":
        """Return the counts of just the tags that occur in these cells."""
        return self.with_tags([self.tags[column] for column in np.unique(self.of(cells).indices)])


def count_tags(batches: Iterable[pa.RecordBatch], cells: np.ndarray, tag_set: str) -> TagCounts:
    """Batches have `geometry` as WKB and `tags` as lists of key=value."""
    outlines = Outlines(cells)
    columns: dict[str, int] = {}
    total = sparse.csr_array((len(cells), 0), dtype=np.float32)
    for batch in batches:
        encoded = batch["tags"].flatten().dictionary_encode()
        names = encoded.dictionary.to_pylist()
        places = np.array([columns.setdefault(n, len(columns)) if in_set(n, tag_set) else -1 for n in names], int)
        column_of_tag = places[encoded.indices.to_numpy()]
        tags = Ragged.from_lengths(column_of_tag, batch["tags"].value_lengths().to_numpy())
        shapes = batch["geometry"]
        if (places < 0).any() or not tags.lengths.all():
            tags = tags.keep(column_of_tag >= 0)
            has_tags = tags.lengths > 0
            tags = tags.take(has_tags)
            shapes = shapes.filter(has_tags)
        if not len(tags):
            continue
        shape_of_pair, cell_of_pair = outlines.touching(shapes)
        touches = sparse.csr_array((_ones(shape_of_pair), (cell_of_pair, shape_of_pair)), (len(cells), len(tags)))
        tags_of_shapes = sparse.csr_array((_ones(tags.values), tags.values, tags.offsets), (len(tags), len(columns)))
        total.resize((len(cells), len(columns)))
        total = total + touches @ tags_of_shapes
    occurs = np.bincount(total.indices, minlength=len(columns)) > 0
    kept = sorted(tag for tag, place in columns.items() if occurs[place])
    return TagCounts(cells, kept, total[:, [columns[tag] for tag in kept]])


def _ones(like: np.ndarray) -> np.ndarray:
    return np.ones(len(like), np.float32)


def cached_counts(features: MapFeatures, cells: np.ndarray, tag_set: str) -> TagCounts:
    def compute() -> dict[str, np.ndarray]:
        progress.stage("Counting map features")
        start = perf_counter()
        counts = count_tags(features.batches(), cells, tag_set)
        seconds = np.array(perf_counter() - start)
        return {"tags": np.array(counts.tags, str), "seconds": seconds, **to_arrays(counts.matrix)}

    arrays = cached("counts", [features.fingerprint, fingerprint(cells), tag_set], compute)
    return TagCounts(cells, arrays["tags"].tolist(), from_arrays(arrays), float(arrays["seconds"]))
