"""What every embedder takes and gives."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import Enum, auto
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from scipy import sparse

from obsr_core.datasets.polygons import StoredPolygons
from obsr_core.features.counts import TagCounts
from obsr_core.grid.cells import find, resolutions_of
from obsr_core.grid.sparse_rows import from_arrays, to_arrays
from obsr_core.grid.spots import KEY_RESOLUTION, Spots
from obsr_core.storage.objects import savable

Matrix: TypeAlias = np.ndarray | sparse.csr_array


class Needs(Enum):
    """What an embedder asks to find in its Area, beside the cells."""

    NOTHING = auto()
    COUNTS = auto()
    SHAPES = auto()


@dataclass(frozen=True, kw_only=True)
class Area:
    """What an embedder learns from. It holds no labels."""

    cells: np.ndarray
    for_trips: bool = False
    # The run's tag set, for one of ours that reads the map.
    tags: str | None = None
    # For the cells that will be transformed and the three rings around them.
    counts: TagCounts | None = None
    # The map features: `geometry` as WKB, and `tags` as lists of key=value.
    shapes: pa.Table | None = None
    # The dataset's own, for an embedder that joins their ids.
    polygons: StoredPolygons | None = None


@savable("embedding")
@dataclass(frozen=True)
class Embedding:
    """A vector for each of some sorted cells. NaN marks a value that is not known.

    An item that has a vector of its own, as a polygon or a pixel can, has it under its key, after the grid's cells.
    """

    cells: np.ndarray
    vectors: Matrix
    columns: list[str]
    # What counting and fitting took, however long ago. Zero for a user's vectors.
    seconds: float = 0

    @property
    def resolution(self) -> int:
        return int(resolutions_of(self.cells[:1])[0])

    def rows(self, index: np.ndarray | slice) -> np.ndarray:
        """A dense copy."""
        part = self.vectors[index]
        return np.array(part) if isinstance(part, np.ndarray) else part.toarray()

    def covers(self, cells: np.ndarray) -> np.ndarray:
        return find(self.cells, cells) >= 0

    def on_grid(self) -> Embedding:
        """Return it without the vectors of single items, unless those are all that it has."""
        count = int((resolutions_of(self.cells) < KEY_RESOLUTION).sum())
        if count in (0, len(self.cells)):
            return self
        return replace(self, cells=self.cells[:count], vectors=self.vectors[:count])

    def looked_up(self, spots: Spots) -> Embedding:
        """Return, for each spot, the vector of the cell that it lies in."""
        if not len(self.cells):
            return self
        rows = find(self.cells, spots.cells(self.resolution))
        return replace(self, cells=spots.keys[rows >= 0], vectors=self.vectors[rows[rows >= 0]])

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


class Embedder:
    """The one protocol: ours follow it, and adapters bring users' objects, entry points and files to it.

    One of ours is a dataclass whose fields are its parameters. Making it does no work.
    """

    name: str
    title: str
    summary = ""
    # Raise it when the same parameters give other vectors. That outdates this embedder's runs alone.
    version = 1
    needs = Needs.NOTHING
    # Whether `fit` depends on its seed.
    seeded = False
    usual_transform = "none"
    # Whether its vectors hold nothing but position, which says nothing of a place far from all labels.
    positional = False
    # Whether it serves any position, so that a spot need not share its cell's vector.
    pointwise = False
    # Whether `fit` needs the dataset's polygons.
    joins_ids = False
    # Set by `fit`, where it needs counts.
    counts: TagCounts

    def parameters(self) -> dict[str, Any]:
        """Those that differ from their defaults, so that a new parameter changes no identity."""
        declared: tuple[Any, ...] = fields(self) if is_dataclass(self) else ()
        return {each.name: getattr(self, each.name) for each in declared if getattr(self, each.name) != each.default}

    def fit(self, area: Area, seed: int) -> None:
        """Learn what `transform` needs."""

    def with_counts(self, counts: TagCounts) -> Embedder:
        """Return the fitted embedder reading other cells' counts of the same tags. It keeps its own in `counts`."""
        other = copy(self)
        other.counts = counts
        return other

    def transform(self, cells: np.ndarray) -> Embedding:
        """Vectors for sorted cells. It may lack some of them, and may hold others."""
        raise NotImplementedError

    def at(self, spots: Spots, cells: np.ndarray) -> Embedding:
        """Return vectors under the keys of some spots, which lie in these sorted cells."""
        if self.pointwise:
            return self.transform(spots.keys)
        return self.transform(cells).looked_up(spots)


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}_{index}" for index in range(count)]
