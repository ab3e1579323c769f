"""What must not reach a model from a user's vectors: labels, and numbers that stand for no data."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy import stats

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.own import Own
from obsr_core.errors import ObsrError, listing
from obsr_core.grid.cells import find
from obsr_core.items.base import Items
from obsr_core.readers.no_data import find_no_data, is_among, named_numbers, spelled
from obsr_core.readers.table import plain_name

# What get_cells, get_split and get_predictions write beside a cell.
_LABELS = {"target", "count", "label", "side", "truth", "prediction"}
_WILD_SPANS = 1000
_MOST_COMPARED = 2000


def screened(embedding: Embedding, name: str, targets: Collection[str], embedder: Own) -> tuple[Embedding, list[str]]:
    """Returns what is left, and a warning for each thing that was done. `targets` are the dataset's columns."""
    embedding, warnings = _without_labels(embedding, name, targets)
    if not embedder.is_screened:
        embedding, holes = without_no_data(embedding, name, embedder.missing)
        warnings += holes
    return embedding, [*warnings, *_wild_values(embedding, name)]


def label_columns(columns: list[str], targets: Collection[str]) -> list[str]:
    names = _LABELS | set(map(plain_name, targets))
    # A merge in pandas adds _x and _y.
    return [name for name in columns if {plain_name(name), re.sub("_[xy]$", "", plain_name(name))} & names]


def _without_labels(embedding: Embedding, name: str, targets: Collection[str]) -> tuple[Embedding, list[str]]:
    if not (labels := label_columns(embedding.columns, targets)):
        return embedding, []
    kept = [place for place, column in enumerate(embedding.columns) if column not in labels]
    if not kept:
        raise ObsrError(
            f"The embedding {name} holds only labels ({listing(labels)}), and a target may not be a dimension. "
            "Add a numeric column for each dimension."
        )
    warning = (
        f"These columns of {name} are named like labels, so they are left out: {listing(labels)}. "
        "Rename one that is a real dimension."
    )
    columns = [embedding.columns[place] for place in kept]
    return replace(embedding, vectors=embedding.vectors[:, kept], columns=columns), [warning]


def no_data_in(vectors: np.ndarray, name: str, columns: list[str], missing: Collection[str]) -> np.ndarray:
    """Mark the values that --missing names, and those that the screen finds among the rest."""
    named = is_among(vectors, named_numbers(missing))
    rest = np.where(named, np.nan, vectors) if named.any() else vectors
    return named | find_no_data(name, rest, missing, columns=columns)


def without_no_data(embedding: Embedding, name: str, missing: Collection[str]) -> tuple[Embedding, list[str]]:
    vectors = embedding.vectors
    assert isinstance(vectors, np.ndarray)
    holes = no_data_in(vectors, name, embedding.columns, missing)
    touched, empty = holes.any(axis=1), holes.all(axis=1)
    if not touched.any():
        return embedding, []
    found = spelled(vectors[holes])
    if empty.all():
        raise ObsrError(f"Every row of {name} holds {found}, which stands for no data. Export it again.")
    cells = listing((f"{cell:x}" for cell in embedding.cells[touched]), 5)
    warning = (
        f"{name} has {found}, which stands for no data, in {touched.sum():,} of its rows: {cells}. "
        "Those values count as unknown, and get the training mean."
    )
    kept = vectors[~empty]
    kept[holes[~empty]] = np.nan
    return replace(embedding, cells=embedding.cells[~empty], vectors=kept), [warning]


def _wild_values(embedding: Embedding, name: str) -> list[str]:
    sample = np.nan_to_num(embedding.rows(slice(None, None, len(embedding.cells) // _MOST_COMPARED + 1)))
    low, high = np.quantile(sample, [0.05, 0.95], axis=0, method="nearest").astype(float)
    reach = np.where(high > low, _WILD_SPANS * (high - low), np.inf)
    assert isinstance(embedding.vectors, np.ndarray)
    lowest, highest = np.fmin.reduce(embedding.vectors), np.fmax.reduce(embedding.vectors)
    if not ((lowest < low - reach) | (highest > high + reach)).any():
        return []
    wild = (embedding.vectors < low - reach) | (embedding.vectors > high + reach)
    if not len(rows := np.flatnonzero(wild.any(axis=1))):
        return []
    place = int(wild[rows[0]].argmax())
    return [
        f"{name} has values far beyond all others in {len(rows):,} of its rows, such as "
        f"{embedding.vectors[rows[0], place]:g} in column {embedding.columns[place]!r} of cell "
        f"{embedding.cells[rows[0]]:x}. They were kept, and may decide the score. If they stand for no data, name "
        "them with --missing."
    ]


def likeness_to_labels(embedding: Embedding, items: Items) -> np.ndarray:
    """Return each dimension's correlation with the items' labels, by value or by rank. Trips have no such vector."""
    rows = find(embedding.cells, items.vector_keys)
    covered = np.flatnonzero(rows >= 0)
    covered = covered[:: len(covered) // _MOST_COMPARED + 1]
    if len(covered) < 10:
        return np.zeros(len(embedding.columns))
    values = np.nan_to_num(embedding.rows(rows[covered]))
    labels = items.labels[covered]
    by_rank = _correlations(stats.rankdata(values, axis=0), stats.rankdata(labels))
    return np.maximum(_correlations(values, labels), by_rank)


def _correlations(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    values, labels = values - values.mean(axis=0, dtype=float), labels - labels.mean()
    return np.abs(labels @ values) / (np.linalg.norm(values, axis=0) * np.linalg.norm(labels)).clip(1e-300)
