"""An embedding as models see it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from obsr_core.embedders.base import Embedding
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import find
from obsr_core.items.base import Items
from obsr_core.storage.objects import savable

# Values in one pass, which bounds the memory that a wide embedding takes.
_CHUNK_VALUES = 1_000_000


def of_items(embedding: Embedding, items: Items) -> Embedding:
    """Return the vectors under the cells by which models ask for those of these items."""
    cells, vectors = items.pool(embedding.cells, embedding.vectors)
    return replace(embedding, cells=cells, vectors=vectors)


def _chunks(rows: np.ndarray, embedding: Embedding) -> list[np.ndarray]:
    size = max(1, _CHUNK_VALUES // len(embedding.columns))
    return np.split(rows, range(size, len(rows), size))


def _transformed(values: np.ndarray, transform: str) -> np.ndarray:
    if transform == "none":
        return values
    if (values < 0).any():
        raise ObsrError("--transform log1p is for counts, and this embedding has negative values. Leave it out.")
    return np.log1p(values, out=values)


@savable("standardiser")
@dataclass(frozen=True, kw_only=True)
class Standardiser:
    """The transform, then each dimension standardised on the training cells.

    A dimension that is constant there is left out. A cell or a value without a vector gets the training mean.
    """

    transform: str
    # For each of the embedding's dimensions: whether it varies, and whether it is left out as a copy of the labels.
    varies: np.ndarray
    copies: np.ndarray
    # The dimensions that a model sees, with their names, means and deviations.
    dimensions: np.ndarray
    columns: list[str]
    mean: np.ndarray
    deviation: np.ndarray
    # No standardised value is further from zero.
    limit: float

    @classmethod
    def fit(
        cls,
        embedding: Embedding,
        train_cells: np.ndarray,
        transform: str = "none",
        pooled: bool = False,
        copies: np.ndarray | None = None,
    ) -> Standardiser:
        rows = find(embedding.cells, train_cells)
        rows = rows[rows >= 0]
        if not len(rows):
            raise ObsrError("The embedding covers no training cell. `obsr cells` lists the cells that need a vector.")
        total, count, squares = np.zeros((3, len(embedding.columns)))
        for chunk in _chunks(rows, embedding):
            values = _transformed(embedding.rows(chunk), transform)
            total += np.nansum(values, axis=0, dtype=float)
            count += np.isfinite(values).sum(axis=0)
        mean = total / count.clip(1)
        for chunk in _chunks(rows, embedding):
            squares += np.nansum((_transformed(embedding.rows(chunk), transform) - mean) ** 2, axis=0)
        deviation = np.sqrt(squares / count.clip(1))
        varies = deviation > 1e-7 * np.abs(mean)
        copies = np.zeros_like(varies) if copies is None else copies
        used = varies & ~copies
        # A model needs one column at least, so where none is used it gets zeros.
        dimensions = np.flatnonzero(used) if used.any() else np.array([0])
        return cls(
            transform=transform,
            varies=varies,
            copies=copies,
            dimensions=dimensions,
            columns=[embedding.columns[index] for index in dimensions],
            mean=mean[dimensions].astype(np.float32),
            deviation=np.where(used, deviation, np.inf)[dimensions].astype(np.float32),
            # A training polygon can hold a sliver of a rare tag, which puts a test polygon with all of it thousands
            # of deviations out. No training value can lie beyond the root of their number.
            limit=len(rows) ** 0.5 if pooled else np.inf,
        )

    @classmethod
    def unscaled(cls, embedding: Embedding, transform: str = "none", copies: np.ndarray | None = None) -> Standardiser:
        """Return one that only applies the transform. A missing vector, or a copy of the labels, becomes zeros."""
        width = len(embedding.columns)
        copies = np.zeros(width, bool) if copies is None else copies
        return cls(
            transform=transform,
            varies=np.ones(width, bool),
            copies=copies,
            dimensions=np.arange(width),
            columns=embedding.columns,
            mean=np.zeros(width, np.float32),
            deviation=np.where(copies, np.inf, 1).astype(np.float32),
            limit=np.inf,
        )

    def apply(self, embedding: Embedding, cells: np.ndarray) -> np.ndarray:
        """Return the standardised vector of each cell."""
        rows = find(embedding.cells, cells)
        vectors = np.zeros((len(cells), len(self.dimensions)), np.float32)
        for chunk in _chunks(np.flatnonzero(rows >= 0), embedding):
            values = _transformed(embedding.rows(rows[chunk]), self.transform)
            scaled = (values[:, self.dimensions] - self.mean) / self.deviation
            vectors[chunk] = np.where(np.isnan(scaled), 0, scaled.clip(-self.limit, self.limit))
        return vectors


@dataclass(frozen=True)
class Joined:
    """From cells to the vectors of several embeddings side by side, each standardised by itself."""

    standardisers: Sequence[Standardiser]
    embeddings: Sequence[Embedding]

    @property
    def columns(self) -> list[str]:
        return [column for standardiser in self.standardisers for column in standardiser.columns]

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        parts = zip(self.standardisers, self.embeddings, strict=True)
        vectors = [standardiser.apply(embedding, cells) for standardiser, embedding in parts]
        if len(vectors) == 1:
            return vectors[0]
        return np.hstack([np.empty((len(cells), 0), np.float32), *vectors])
