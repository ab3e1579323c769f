"""Many sequences in one flat array."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Ragged:
    """Row i is `values[offsets[i]:offsets[i + 1]]`."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_lengths(cls, values: np.ndarray, lengths: np.ndarray | Sequence[int]) -> Ragged:
        return cls(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @classmethod
    def from_rows(cls, rows: Sequence[np.ndarray]) -> Ragged:
        values = np.concatenate(rows) if len(rows) else np.empty(0, np.uint64)
        return cls.from_lengths(values, [len(row) for row in rows])

    @classmethod
    def from_arrow(cls, lists: pa.Array | pa.ChunkedArray) -> Ragged:
        if isinstance(lists, pa.ChunkedArray):
            lists = lists.combine_chunks()
        lengths = lists.value_lengths().fill_null(0).to_numpy()
        return cls.from_lengths(lists.flatten().to_numpy(zero_copy_only=False), lengths)

    @classmethod
    def concatenate(cls, parts: Sequence[Ragged]) -> Ragged:
        return cls.from_lengths(np.concatenate([p.values for p in parts]), np.concatenate([p.lengths for p in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def positions(self) -> np.ndarray:
        """The place of each value within its row."""
        return np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.lengths)

    @property
    def first(self) -> np.ndarray:
        return self.values[self.offsets[:-1]]

    @property
    def last(self) -> np.ndarray:
        return self.values[self.offsets[1:] - 1]

    def with_values(self, values: np.ndarray) -> Ragged:
        return Ragged(values, self.offsets)

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, values, len(self))

    def keep(self, mask: np.ndarray) -> Ragged:
        """The same rows with only the marked values."""
        return Ragged(self.values[mask], np.concatenate([[0], np.cumsum(mask)])[self.offsets])

    def take(self, rows: np.ndarray) -> Ragged:
        if rows.dtype == bool:
            return Ragged.from_lengths(self.values[np.repeat(rows, self.lengths)], self.lengths[rows])
        return self.spans(self.offsets[rows], self.offsets[rows + 1])

    def between(self, start: np.ndarray | int, stop: np.ndarray | int) -> Ragged:
        """Each row sliced as `row[start:stop]`."""
        base, lengths = self.offsets[:-1], self.lengths
        return self.spans(base + np.clip(start, 0, lengths), base + np.clip(stop, 0, lengths))

    def spans(self, starts: np.ndarray, stops: np.ndarray) -> Ragged:
        """New rows cut from the flat values."""
        lengths = stops - starts
        ends = np.cumsum(lengths)
        index = np.repeat(starts - (ends - lengths), lengths)
        index += np.arange(len(index))
        return Ragged(self.values.take(index, axis=0), np.append(0, ends))

    def reversed(self) -> Ragged:
        """Each row from its end."""
        return self.with_values(self.values[self.offsets[1:][self.owners] - 1 - self.positions])

    def padded(self, width: int, fill: float = 0) -> np.ndarray:
        head = self.between(0, width)
        table = np.full((len(self), width, *self.values.shape[1:]), fill, self.values.dtype)
        table[head.owners, head.positions] = head.values
        return table

    def chunks(self, size: int = 1_000_000) -> Iterator[Ragged]:
        """Runs of whole rows with about `size` values each, to bound the memory of temporaries."""
        cuts = np.searchsorted(self.offsets, np.arange(size, len(self.values), size))
        for start, stop in pairwise(np.unique([0, *cuts, len(self)])):
            offsets = self.offsets[start : stop + 1]
            yield Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def to_arrow(self, values: pa.Array | None = None) -> pa.Array:
        return pa.LargeListArray.from_arrays(self.offsets, pa.array(self.values) if values is None else values)
