"""What a map shows of each cell or polygon."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from obsr_core.grid.cells import cells_to_hex, distinct, parents, resolutions_of
from obsr_core.grid.sizes import cell_width
from obsr_core.scoring.names import number_for
from obsr_core.viz.pictures import Tooltips

MOST_CELLS = 40_000


@dataclass(frozen=True)
class Outlines:
    """Polygons, with the ids that their user gave them."""

    ids: np.ndarray
    shapes: np.ndarray
    # What to call each, where its data has a column of names.
    names: np.ndarray | None = None

    @property
    def titles(self) -> np.ndarray:
        return self.ids if self.names is None else self.names

    def take(self, rows: np.ndarray) -> Outlines:
        return Outlines(self.ids[rows], self.shapes[rows], self.titles[rows])


@dataclass(frozen=True)
class CellValues:
    """Named columns of numbers for some cells. Their names are the tooltips' labels."""

    cells: np.ndarray
    columns: Mapping[str, np.ndarray]
    # For a column of classes, the names among which its numbers are places.
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Where the items are polygons, `cells` are their keys.
    outlines: Outlines | None = None
    # What the columns measure, where their names do not say.
    about: str = ""

    @property
    def item(self) -> str:
        return "polygon" if self.outlines else "cell"

    def take(self, rows: np.ndarray) -> CellValues:
        outlines = self.outlines and self.outlines.take(rows)
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, cells=self.cells[rows], columns=columns, outlines=outlines)

    def table(self) -> pd.DataFrame:
        columns = {
            name: np.array(self.classes[name], object)[values.astype(int)] if name in self.classes else values
            for name, values in self.columns.items()
        }
        if self.outlines:
            return pd.DataFrame({"id": self.outlines.ids, **columns, "geometry": self.outlines.shapes})
        return pd.DataFrame({"cell": cells_to_hex(self.cells).to_pandas(), **columns})

    @cached_property
    def drawn(self) -> tuple[CellValues, list[str]]:
        """As many cells or polygons as a map takes, and a note where that took coarser cells."""
        if len(self.cells) <= MOST_CELLS:
            return self, []
        resolution = int(resolutions_of(self.cells[:1])[0]) - 1
        while len(distinct(parents(self.cells, resolution))) > MOST_CELLS:
            resolution -= 1
        summary = "commonest class" if next(iter(self.columns), None) in self.classes else "mean"
        note = (
            f"{len(self.cells):,} {self.item}s are too many to draw here, so these are "
            f"{cell_width(resolution)} cells, each "
            f"with the {summary} of its {self.item}s. Figures and data downloads use every {self.item}."
        )
        return self.merged(parents(self.cells, resolution)), [note]

    def merged(self, into: np.ndarray) -> CellValues:
        """Rows that go into one cell give it their mean, or their commonest class."""
        means = pd.DataFrame(dict(self.columns)).groupby(into).mean()
        columns = {
            name: _commonest(into, values) if name in self.classes else means[name].to_numpy()
            for name, values in self.columns.items()
        }
        return CellValues(means.index.to_numpy(), columns, self.classes, about=self.about)

    def inside(self, cell: np.uint64) -> np.ndarray:
        """Which cells a clicked one stands for."""
        return parents(self.cells, int(resolutions_of(np.array([cell]))[0])) == cell

    def written(self, column: str, value: float) -> str:
        if math.isnan(value):
            return "no value"
        return (
            self.classes[column][int(value)] if column in self.classes else number_for(f"{column} {self.about}", value)
        )

    @cached_property
    def tooltips(self) -> Tooltips:
        lines = [self.outlines.titles.tolist()] if self.outlines else []
        for name, values in self.columns.items():
            unique, codes = np.unique(values, return_inverse=True)
            lines.append(np.array([self.written(name, value) for value in unique.tolist()], object)[codes].tolist())
        return Tooltips([*([""] if self.outlines else []), *(f"{name}: " for name in self.columns)], lines)


def _commonest(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """In the order of the groups."""
    votes = pd.DataFrame({"group": groups, "code": codes}).value_counts().reset_index()
    return votes.drop_duplicates("group").sort_values("group")["code"].to_numpy()
