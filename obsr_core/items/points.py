"""Single rows as items, such as the sale of a house."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import shapely

from obsr_core.datasets.browsing import count_rows
from obsr_core.datasets.filters import Filter
from obsr_core.datasets.other_targets import stored_columns
from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import cells_to_latlon, distinct, find, latlon_to_cells
from obsr_core.grid.spots import KEY_RESOLUTION
from obsr_core.items.base import Columns
from obsr_core.items.columns import Column, check_target_is_not_given_away, column_of, encoded
from obsr_core.items.places import Places

MOST_POINTS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Points(Places):
    """A point's key is the cell, a metre across, at its position. Its vector is that of the grid's cell around it."""

    noun = "rows"
    shares_keys = True

    cells: np.ndarray
    # By the local clock. NaT where a row has none.
    times: np.ndarray
    columns: tuple[Column, ...]
    # A row for each point, with its columns as numbers.
    own_inputs: np.ndarray

    @classmethod
    def at(
        cls, lat: np.ndarray, lon: np.ndarray, resolution: int, columns: tuple[Column, ...], own_inputs: np.ndarray
    ) -> Points:
        """Return points without labels."""
        return cls(
            ids=pa.array(np.arange(1, len(lat) + 1)).cast(pa.string()),
            keys=latlon_to_cells(lat, lon, KEY_RESOLUTION),
            labels=np.full(len(lat), np.nan),
            grain=resolution,
            points=np.ones(len(lat)),
            cells=latlon_to_cells(lat, lon, resolution),
            times=np.full(len(lat), np.datetime64("NaT", "us")),
            columns=columns,
            own_inputs=own_inputs,
        )

    @classmethod
    def load(cls, dataset: Dataset, resolution: int, where: Filter, names: list[str]) -> Points:
        """Return a dataset's rows with these of its columns. An id is a row's number among them, from 1."""
        rows = count_rows(dataset, where)
        if rows > MOST_POINTS:
            raise ObsrError(
                f"{dataset.name} has {rows:,} rows, and the limit for predicting each is "
                f"{MOST_POINTS:,}. Predict its cells, or import a sample."
            )
        stored = stored_columns(dataset)
        condition, parameters = where.sql()
        selected = ", ".join(["lat, lon, value, time", *(stored[name] for name in names)])
        table = dataset.query(f"SELECT {selected} FROM data WHERE {condition}", parameters)
        values = {name: table[stored[name]].combine_chunks() for name in names}
        labels = table["value"].to_numpy()

        mark = str(dataset.record.options.get("decimal") or ".")
        columns = tuple(column_of(name, values[name], mark, stored[name] == "category") for name in names)
        check_target_is_not_given_away(columns, values, labels, mark)
        own_inputs, _ = encoded(columns, values, len(table), mark)
        points = cls.at(table["lat"].to_numpy(), table["lon"].to_numpy(), resolution, columns, own_inputs)
        known = {"labels": labels, "times": table["time"].to_numpy(), "classes": tuple(dataset.classes)}
        return cls(**vars(points) | known)

    @property
    def vector_keys(self) -> np.ndarray:
        return self.cells

    @property
    def own_names(self) -> list[str]:
        return [column.name for column in self.columns for _ in range(column.width)]

    def vectors(self) -> np.ndarray:
        return np.hstack([self.own_inputs, super().vectors()])

    def input_arrays(self) -> list[np.ndarray]:
        return [self.own_inputs]

    def count_sides(self, known: np.ndarray, test: np.ndarray) -> dict[str, int]:
        shared = find(distinct(self.cells[known]), distinct(self.cells[test])) >= 0
        return {"train": int(known.sum()), "shared_cells": int(shared.sum())}

    def overlap_with(self, tested: Self) -> dict[str, np.ndarray]:
        if tested.columns or self.columns:
            raise ObsrError("--train-on does not go with --columns, since each dataset scales its columns by itself.")
        return super().overlap_with(tested)

    def cities(self, dataset: Dataset, resolution: int) -> None:
        return None

    def outlines(self, dataset: Dataset) -> np.ndarray:
        return shapely.points(*cells_to_latlon(self.keys)[::-1])

    def test_columns(self, known: np.ndarray, test: np.ndarray, block_levels: int | None) -> Columns:
        return super().test_columns(known, test, block_levels) | {"key": self.keys[test]}
