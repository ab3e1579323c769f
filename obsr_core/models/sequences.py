"""Padded batches of paths for the networks. Paths refer to cell vectors by index, so no vector is stored twice."""

from collections.abc import Iterator

import numpy as np
import torch

from obsr_core import training
from obsr_core.grid.cells import find
from obsr_core.grid.ragged import Ragged
from obsr_core.items.trips import Trips

HIDDEN = 128
# Cells, padding included, in one forward pass.
_MOST_CELLS = 16_000


class CellVectors:
    """The vectors of the cells that some trips pass, as one tensor."""

    def __init__(self, trips: Trips) -> None:
        self.cells = trips.footprint()
        self._table = training.tensor(trips.embedding(self.cells))
        self.width = self._table.shape[1]

    def indexed(self, paths: Ragged) -> Ragged:
        return paths.with_values(find(self.cells, paths.values).astype(np.int32))

    def __call__(self, indices: np.ndarray) -> torch.Tensor:
        return torch.embedding(self._table, training.tensor(indices))


def padded_indices(paths: Ragged, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a table of flat indices with a line for each path, padded with its last cell, and the paths' lengths."""
    starts = paths.offsets[rows]
    lengths = paths.offsets[rows + 1] - starts
    return starts[:, None] + np.minimum(np.arange(lengths.max()), lengths[:, None] - 1), lengths


def within_memory(rows: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Cut a batch of long paths into parts."""
    yield from training.in_batches(rows, max(1, _MOST_CELLS // int(lengths[rows].max())))


def by_length(rows: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    """Return large batches for passes without training."""
    batches = training.in_batches(rows[np.argsort(lengths[rows], kind="stable")], 256)
    return [part for batch in batches for part in within_memory(batch, lengths)]
