"""A model's prediction for every cell of an area."""

from __future__ import annotations

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

from obsr_core.errors import ObsrError
from obsr_core.grid.cells import cells_to_hex
from obsr_core.items.cells import Cells
from obsr_core.jobs import progress
from obsr_core.mapping.predictor import Predictor
from obsr_core.mapping.records import Summary

NEEDS_ADDRESSES = "This model predicts single rows, and no map of cells. Name a file of positions with --at."


@dataclass(frozen=True)
class CityMap:
    """`table` has a row for each of the sorted `cells`. docs/maps.md lists its columns."""

    cells: np.ndarray
    table: pd.DataFrame
    summary: Summary

    @classmethod
    def of(cls, predictor: Predictor) -> CityMap:
        cells = predictor.cells
        if cells is None:
            raise ObsrError(NEEDS_ADDRESSES)
        progress.stage("Predicting the area")
        table = predictor.predict(Cells.of(cells))
        labels, points = predictor.observed.at(cells)
        table.insert(0, "cell", cells_to_hex(cells).to_pandas())
        table.insert(list(table).index("unusual"), "label", _named(labels, predictor.subject.classes))
        table["points"] = points.astype(int)
        counted = {"cells": len(cells), "labelled": (points > 0).sum(), "unusual": table["unusual"].sum()}
        return cls(cells, table, Summary(**dict(predictor.subject), **dict(predictor.skill), **counted))

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"cells": self.cells, "about": np.array(json.dumps([list(self.table), self.summary.model_dump()]))}
        for name, column in self.table.items():
            is_text = pd.api.types.is_string_dtype(column)
            arrays[f"column {name}"] = column.fillna("").to_numpy(str) if is_text else column.to_numpy()
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> CityMap:
        names, summary = json.loads(str(arrays["about"]))
        table = pd.DataFrame({name: arrays[f"column {name}"] for name in names})
        return cls(arrays["cells"], table.mask(table.eq("")), Summary(**summary))


def _named(labels: np.ndarray, classes: list[str] | None) -> pd.Series:
    if not classes:
        return pd.Series(labels)
    return pd.Series(np.array([*classes, None], object)[np.nan_to_num(labels, nan=-1).astype(int)], dtype="str")
