"""What every embedder takes and gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

from obsr_core.features.counts import TagCounts
from obsr_core.grid.cells import find
from obsr_core.grid.sparse_rows import from_arrays, to_arrays

Matrix: TypeAlias = np.ndarray | sparse.csr_array


@dataclass(frozen=True)
class Area:
    """What an embedder learns from. It holds no labels."""

    cells: np.ndarray
    for_trips: bool
    seed: int
    # For the cells that will be transformed and the two rings around them. Empty for an embedder that needs no map.
    counts: TagCounts


class Fitted(Protocol):
    """An embedder is a class that fits itself to an Area when it is made."""

    columns: list[str]

    def transform(self, cells: np.ndarray) -> Matrix: ...


@dataclass(frozen=True)
class Embedding:
    """A vector for each of some sorted cells."""

    cells: np.ndarray
    vectors: Matrix
    columns: list[str]
    # What counting and fitting took, however long ago. Zero for a user's vectors.
    seconds: float = 0

    @property
    def holds_counts(self) -> bool:
        """Counts, and only they, are kept sparse."""
        return sparse.issparse(self.vectors)

    def rows(self, index: np.ndarray | slice) -> np.ndarray:
        """A dense copy."""
        part = self.vectors[index]
        return np.array(part) if isinstance(part, np.ndarray) else part.toarray()

    def covers(self, cells: np.ndarray) -> np.ndarray:
        return find(self.cells, cells) >= 0

    def to_arrays(self) -> dict[str, np.ndarray]:
        vectors = {"vectors": self.vectors} if isinstance(self.vectors, np.ndarray) else to_arrays(self.vectors)
        return {
            "cells": self.cells,
            "columns": np.array(self.columns, str),
            "seconds": np.array(self.seconds),
            **vectors,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Embedding:
        vectors = arrays["vectors"] if "vectors" in arrays else from_arrays(arrays)
        return cls(arrays["cells"], vectors, arrays["columns"].tolist(), float(arrays["seconds"]))


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}_{index}" for index in range(count)]
