"""H3 cells as items."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from obsr_core.datasets.filters import Filter
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.targets import cell_targets
from obsr_core.grid.cells import cells_to_hex, cells_to_polygons, resolutions_of
from obsr_core.items.places import Places
from obsr_core.readers.cell_ids import read_cells


@dataclass(frozen=True, kw_only=True)
class Cells(Places):
    noun = "cells"

    @classmethod
    def of(cls, cells: np.ndarray, labels: np.ndarray | None = None, classes: tuple[str, ...] = ()) -> Cells:
        """Return these cells as items. Without labels, they can only be predicted."""
        return cls(
            ids=cells_to_hex(cells),
            keys=cells,
            labels=np.full(len(cells), np.nan) if labels is None else labels,
            classes=classes,
            points=np.ones(len(cells)),
            grain=int(resolutions_of(cells[:1]).max(initial=0)),
        )

    @classmethod
    def load(cls, dataset: Dataset, resolution: int, where: Filter) -> Cells:
        targets = cell_targets(dataset, resolution, where)
        cells = cls.of(targets.cells, targets.values, tuple(dataset.classes))
        # Where points are counted, their number is the label itself.
        return cells if dataset.counts_points else replace(cells, points=targets.counts.astype(float))

    def keys_within(self, dataset: Dataset, resolution: int, where: Filter) -> np.ndarray:
        return cell_targets(dataset, resolution, where).cells

    def outlines(self, dataset: Dataset) -> np.ndarray:
        return cells_to_polygons(self.keys)

    def read_ids(self, where: str, column: pa.Array) -> pa.Array:
        return cells_to_hex(read_cells(where, column))
