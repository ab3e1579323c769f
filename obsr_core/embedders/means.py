"""Weighted means of vectors in which NaN is a value that is not known."""

import numpy as np
from scipy import sparse

from obsr_core.embedders.base import Embedding
from obsr_core.grid.cells import find, parents, resolutions_of

_CHUNK_VALUES = 2_000_000


def totals(weights: sparse.csr_array, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sums, and the weight behind each. In float32, a constant dimension would come to vary."""
    if not (holes := np.isnan(values)).any():
        return weights @ values.astype(float), weights.sum(axis=1)[:, None]
    return weights @ np.where(holes, 0, values).astype(float), weights @ (~holes).astype(float)


def divided(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.divide(sums, weights, out=np.full(sums.shape, np.nan, np.float32), where=weights > 0)


def known_only(cells: np.ndarray, vectors: np.ndarray, columns: list[str]) -> Embedding:
    known = ~np.isnan(vectors).all(axis=1)
    return Embedding(cells, vectors, columns) if known.all() else Embedding(cells[known], vectors[known], columns)


def weighted_means(cells: np.ndarray, weights: sparse.csr_array, values: np.ndarray, columns: list[str]) -> Embedding:
    """`weights` has a row for each cell and a column for each row of `values`. A cell with no weight is left out."""
    used = np.unique(weights.indices)
    weights, vectors = weights[:, used], np.empty((len(cells), len(columns)), np.float32)
    step = max(1, _CHUNK_VALUES // max(len(cells), len(used)))
    for start in range(0, len(columns), step):
        vectors[:, start : start + step] = divided(*totals(weights, values[used, start : start + step]))
    return known_only(cells, vectors, columns)


def links(cell_rows: np.ndarray, value_rows: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Equal weights for pairs of rows, but for those with a -1."""
    found = (cell_rows >= 0) & (value_rows >= 0)
    return sparse.csr_array((np.ones(found.sum()), (cell_rows[found], value_rows[found])), shape)


def between_resolutions(own: int, wanted: int) -> str:
    if own < wanted:
        return f" At resolution {wanted}, a cell takes the vector of its parent at {own}."
    return f" At resolution {wanted}, a cell has the mean of its children at {own} that have a vector." * (own > wanted)


def at_resolution_of(cells: np.ndarray, table: Embedding) -> Embedding:
    """A table of cells at the resolution of `cells`."""
    own, wanted = table.resolution, int(resolutions_of(cells[:1])[0])
    if own == wanted:
        return table
    table = table.on_grid()
    assert isinstance(table.vectors, np.ndarray)
    if own < wanted:
        pairs = np.arange(len(cells)), find(table.cells, parents(cells, own))
    else:
        pairs = find(cells, parents(table.cells, wanted)), np.arange(len(table.cells))
    weights = links(*pairs, (len(cells), len(table.cells)))
    return weighted_means(cells, weights, table.vectors, table.columns)
