"""An embedding as models see it."""

from collections.abc import Sequence

import numpy as np

from obsr_core.embedders.base import Embedding
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import find

# Values in one pass, which bounds the memory that a wide embedding takes.
_CHUNK_VALUES = 1_000_000


class Standardised:
    """The transform, then each dimension standardised on the training cells.

    A dimension that is constant there is left out. A cell or a value without a vector gets the training mean.
    """

    def __init__(
        self, embedding: Embedding, train_cells: np.ndarray, transform: str = "none", pooled: bool = False
    ) -> None:
        self._embedding = embedding
        self._transform = transform
        rows = find(embedding.cells, train_cells)
        if not len(rows := rows[rows >= 0]):
            raise ObsrError("The embedding covers no training cell. `obsr cells` lists the cells that need a vector.")
        # A training polygon can hold a sliver of a rare tag, which puts a test polygon with all of it thousands of
        # deviations out. No training value can lie beyond the root of their number.
        self._most = len(rows) ** 0.5 if pooled else np.inf
        total, known, squares = np.zeros((3, len(embedding.columns)))
        for values in map(self._raw, self._chunks(rows)):
            total += np.nansum(values, axis=0, dtype=float)
            known += np.isfinite(values).sum(axis=0)
        mean = total / known.clip(1)
        for values in map(self._raw, self._chunks(rows)):
            squares += np.nansum((values - mean) ** 2, axis=0)
        spread = np.sqrt(squares / known.clip(1))
        self.varies = spread > 1e-7 * np.abs(mean)
        # A model needs one column at least, so where nothing varies it gets zeros.
        self.dimensions = np.flatnonzero(self.varies) if self.varies.any() else np.array([0])
        self._mean = mean[self.dimensions].astype(np.float32)
        self._scale = np.where(self.varies, spread, np.inf)[self.dimensions].astype(np.float32)

    @property
    def columns(self) -> list[str]:
        return [self._embedding.columns[place] for place in self.dimensions]

    def _chunks(self, rows: np.ndarray) -> list[np.ndarray]:
        size = max(1, _CHUNK_VALUES // len(self._embedding.columns))
        return np.split(rows, range(size, len(rows), size))

    def _raw(self, rows: np.ndarray) -> np.ndarray:
        values = self._embedding.rows(rows)
        if self._transform == "none":
            return values
        if (values < 0).any():
            raise ObsrError("--transform log1p is for counts, and this embedding has negative values. Leave it out.")
        return np.log1p(values, out=values)

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        rows = find(self._embedding.cells, cells)
        vectors = np.zeros((len(cells), len(self.dimensions)), np.float32)
        for chunk in self._chunks(np.flatnonzero(rows >= 0)):
            scaled = (self._raw(rows[chunk])[:, self.dimensions] - self._mean) / self._scale
            vectors[chunk] = np.where(np.isnan(scaled), 0, scaled.clip(-self._most, self._most))
        return vectors


class Joined:
    """Several embeddings side by side, each standardised by itself."""

    def __init__(self, parts: Sequence[Standardised]) -> None:
        self.parts = parts

    @property
    def columns(self) -> list[str]:
        return [column for part in self.parts for column in part.columns]

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        vectors = [part(cells) for part in self.parts]
        return vectors[0] if len(vectors) == 1 else np.hstack(vectors)
