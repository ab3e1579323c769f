"""What every kind of item is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Protocol, Self, TypeAlias, runtime_checkable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from obsr_core.datasets.store import Dataset
from obsr_core.grid.cells import find
from obsr_core.grid.rings import adjacent
from obsr_core.readers.table import as_text
from obsr_core.scoring.groups import Groups

# The sides of a split.
TRAIN, VALIDATION, TEST, LEFT_OUT = range(4)
SIDE_NAMES = ("train", "validation", "test", "left out")

Columns: TypeAlias = dict[str, Any]
Matrix: TypeAlias = np.ndarray | sparse.csr_array
# From cells to their standardised vectors, a row each.
Vectors: TypeAlias = Callable[[np.ndarray], np.ndarray]


@runtime_checkable
class Rows(Protocol):
    """A field that is no array, and yet has an entry for each item."""

    def take(self, rows: np.ndarray) -> Any: ...

    @classmethod
    def concatenate(cls, parts: Any) -> Any: ...


def _no_embedding(cells: np.ndarray) -> np.ndarray:
    return np.empty((len(cells), 0), np.float32)


@dataclass(frozen=True, kw_only=True)
class Items:
    """Items of one kind, in a fixed order. A field that is an array has an entry for each. The others are shared."""

    # What they are called, in the plural.
    noun: ClassVar[str]
    # Whether an item's vector is a mean over several cells.
    pools_vectors: ClassVar[bool] = False

    ids: pa.Array
    # Whole numbers that a split hashes, so that the order of a file's rows does not matter.
    keys: np.ndarray
    labels: np.ndarray
    # Where there are any, a label is an index into them.
    classes: tuple[str, ...] = ()
    # The pipeline attaches this before a model sees the items.
    embedding: Vectors = _no_embedding

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: np.ndarray) -> Self:
        """Return the items at these indices, or under this mask."""
        return replace(self, **{name: _take(value, rows) for name, value in self._fields().items()})

    def __add__(self, other: Self) -> Self:
        return replace(self, **{name: _join(value, getattr(other, name)) for name, value in self._fields().items()})

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def usable(self) -> np.ndarray:
        """Which items can be on a side of a split."""
        return np.ones(len(self), bool)

    @property
    def vector_keys(self) -> np.ndarray:
        """For an item that has one vector, the cell that it is found under. No embedding has any other item's key."""
        return self.keys.astype(np.uint64)

    @property
    def own_names(self) -> list[str]:
        """What each of the first columns of an item's vector stands for, where it brings columns of its own."""
        return []

    def input_arrays(self) -> list[np.ndarray]:
        """Return what models see of the items beyond that which a split's fingerprint covers."""
        return []

    def hidden(self) -> Self:
        """Return as much of the items as a model may see of those that it predicts."""
        return replace(self, labels=np.full(len(self), np.nan))

    def footprint(self) -> np.ndarray:
        """Return the sorted cells by which a model asks for these items' vectors."""
        raise NotImplementedError

    def pool(self, cells: np.ndarray, vectors: Matrix) -> tuple[np.ndarray, Matrix]:
        """Return the cells of the footprint that have a vector, and those vectors, from the vectors of a grid."""
        return cells, vectors

    def covered(self, cells: np.ndarray) -> np.ndarray:
        """Return which items have a vector, where these sorted cells of the footprint do."""
        raise NotImplementedError

    def fingerprint_parts(self, labels: np.ndarray) -> list[np.ndarray]:
        """Return the arrays that tell these items, with these labels, from any others."""
        raise NotImplementedError

    def count_sides(self, known: np.ndarray, test: np.ndarray) -> dict[str, int]:
        """Return how many items the training side has, and how many of the test items are on it too."""
        return {"train": int(known.sum()), "shared_cells": 0}

    def touching(self, known: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Return, for each cell of the test items' footprint, whether a training item adjoins it."""
        train_cells = self.take(known).footprint()
        return find(train_cells, adjacent(self.take(test).footprint())).max(axis=1) >= 0

    def sides_on_map(self, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted cells that a map of a split draws, and the side of each."""
        raise NotImplementedError

    def overlap_with(self, tested: Self) -> dict[str, np.ndarray]:
        """Return masks of the items that would give away the tested ones in transfer, each under its reason."""
        return {}

    def cities(self, dataset: Dataset, resolution: int) -> np.ndarray | None:
        """Return each item's city, or None where scores are not given by city."""
        return None

    def outlines(self, dataset: Dataset) -> np.ndarray | None:
        """Return each item's shape, or None where it has none."""
        return None

    def read_ids(self, where: str, column: pa.Array) -> pa.Array:
        """Return a user's ids in the spelling of these items' own. `where` names the file."""
        return pc.utf8_normalize(as_text(column), "NFC")

    def test_columns(self, known: np.ndarray, test: np.ndarray, block_levels: int | None) -> Columns:
        """Return what a run's table says of each test item beside its label, such as the block that it lies in."""
        return {}

    @classmethod
    def resampling_groups(cls, table: pa.Table) -> Groups:
        """Return which rows of a run's table err alike, and so are resampled together."""
        return Groups(np.arange(len(table)), folded="fold" in table.column_names)


def _take(value: Any, rows: np.ndarray) -> Any:
    if isinstance(value, np.ndarray):
        return value[rows]
    if isinstance(value, pa.Array):
        return value.filter(rows) if rows.dtype == bool else value.take(rows)
    return value.take(rows) if isinstance(value, Rows) else value


def _join(first: Any, second: Any) -> Any:
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second])
    if isinstance(first, pa.Array):
        return pa.concat_arrays([first, second])
    return first.concatenate([first, second]) if isinstance(first, Rows) else first
