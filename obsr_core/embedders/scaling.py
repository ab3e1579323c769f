"""An embedding as models see it."""

import numpy as np

from obsr_core.embedders.base import Embedding
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import find

_CHUNK = 8192


class Standardised:
    """Counts go through log1p, and each dimension is standardised on the training cells.

    A dimension that is constant there is left out. A cell without a vector gets the training mean.
    """

    def __init__(self, embedding: Embedding, train_cells: np.ndarray) -> None:
        self._embedding = embedding
        rows = find(embedding.cells, train_cells)
        if not len(rows := rows[rows >= 0]):
            raise ObsrError("The embedding covers no training cell. `obsr cells` lists the cells that need a vector.")
        chunks = np.split(rows, range(_CHUNK, len(rows), _CHUNK))
        mean = np.sum([self._raw(chunk).sum(axis=0, dtype=float) for chunk in chunks], axis=0) / len(rows)
        spread = np.sqrt(sum(((self._raw(chunk) - mean) ** 2).sum(axis=0) for chunk in chunks) / len(rows))
        varies = spread > 1e-7 * np.abs(mean)
        self.dimensions = np.flatnonzero(varies) if varies.any() else np.array([0])
        self._mean, self._scale = (
            part[self.dimensions].astype(np.float32) for part in (mean, np.where(varies, spread, np.inf))
        )

    def _raw(self, rows: np.ndarray) -> np.ndarray:
        values = self._embedding.rows(rows)
        return np.log1p(values, out=values) if self._embedding.holds_counts else values

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        rows = find(self._embedding.cells, cells)
        vectors, covered = np.zeros((len(cells), len(self.dimensions)), np.float32), np.flatnonzero(rows >= 0)
        for chunk in np.split(covered, range(_CHUNK, len(covered), _CHUNK)):
            vectors[chunk] = (self._raw(rows[chunk])[:, self.dimensions] - self._mean) / self._scale
        return vectors
