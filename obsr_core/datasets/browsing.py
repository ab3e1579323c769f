"""Questions that people ask of a dataset while they look at it. DuckDB does the filtering."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from obsr_core.datasets.filters import EVERYTHING, Filter
from obsr_core.datasets.other_targets import stored_columns
from obsr_core.datasets.store import Dataset
from obsr_core.grid.cells import cells_to_cut_polygons, latlon_to_cells, parents, resolutions_of
from obsr_core.grid.rings import with_margin

MOST_CATEGORIES = 500
_NAME = re.compile(r"name|^(nom|naam|nombre|nazwa|title)$", re.IGNORECASE)


def categories(dataset: Dataset) -> list[str]:
    """The commonest first."""
    return values_of(dataset, "category")[:MOST_CATEGORIES]


def values_of(dataset: Dataset, column: str) -> list[str]:
    """Return the distinct values in a column of the stored table, the commonest first."""
    sql = f"SELECT {column} FROM data WHERE {column} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1"
    return dataset.query(sql)[0].to_pylist()


def timing(dataset: Dataset, where: Filter = EVERYTHING) -> pd.DataFrame:
    """Rows by month, weekday (Monday is 0) and hour of the local clock."""
    condition, parameters = where.sql()
    sql = f"""
        SELECT date_trunc('month', time) AS month, isodow(time) - 1 AS weekday, hour(time) AS hour, count(*) AS count
        FROM data WHERE time IS NOT NULL AND {condition} GROUP BY ALL
    """
    return dataset.query(sql, parameters).to_pandas()


def count_rows(dataset: Dataset, where: Filter = EVERYTHING) -> int:
    condition, parameters = where.sql()
    return dataset.query(f"SELECT count(*) FROM data WHERE {condition}", parameters)[0][0].as_py()


def sample(dataset: Dataset, most: int, where: Filter = EVERYTHING) -> pa.Table:
    """Points or trips, the same ones each time."""
    condition, parameters = where.sql()
    key, columns = ("id", "id, duration_s, length_m") if dataset.has_trips else ("lat, lon, time, value", "value")
    # Thinning first spares the sort from holding every trip's fixes.
    every = max(1, count_rows(dataset, where) // (2 * most))
    sql = f"""
        SELECT lat, lon, time, category, {columns} FROM data
        WHERE {condition} AND hash({key}) % ? = 0 ORDER BY hash({key}), lat, lon LIMIT ?
    """
    return with_class_names(dataset.query(sql, [*parameters, every, most]), dataset.classes)


def with_class_names(rows: pa.Table, classes: Sequence[str]) -> pa.Table:
    """Where there are classes, their names stand for the places in `value`."""
    if not classes:
        return rows
    names = pa.array(classes, pa.string()).take(rows["value"].cast(pa.int64()))
    return rows.set_column(rows.column_names.index("value"), "value", names)


def trip_measures(dataset: Dataset, where: Filter = EVERYTHING) -> pd.DataFrame:
    condition, parameters = where.sql()
    return dataset.query(f"SELECT duration_s, length_m FROM data WHERE {condition}", parameters).to_pandas()


def trip_track(dataset: Dataset, trip: str) -> np.ndarray | None:
    """A trip's GPS fixes as rows of longitude and latitude."""
    found = dataset.query("SELECT lon, lat FROM data WHERE id = ? LIMIT 1", [trip])
    return np.column_stack([column[0].values.to_numpy() for column in found]) if len(found) else None


def points_in_cell(dataset: Dataset, cell: np.uint64, resolution: int, where: Filter = EVERYTHING) -> pd.DataFrame:
    """The points behind a cell of a map, under the columns' own names. The map may be coarser than `resolution`."""
    cells = np.array([cell], np.uint64)
    west, south, east, north = shapely.total_bounds(cells_to_cut_polygons(with_margin(cells, 1)))
    condition, parameters = where.sql()
    sql = f"SELECT * FROM data WHERE lon BETWEEN ? AND ? AND lat BETWEEN ? AND ? AND {condition}"
    near = with_class_names(dataset.query(sql, [west, east, south, north, *parameters]), dataset.classes).to_pandas()
    if len(near):
        found = latlon_to_cells(near["lat"].to_numpy(), near["lon"].to_numpy(), resolution)
        near = near[parents(found, int(resolutions_of(cells)[0])) == cell]
    return _under_own_names(dataset, near)


def positions(dataset: Dataset, where: Filter) -> pd.DataFrame:
    condition, parameters = where.sql()
    return dataset.query(f"SELECT lat, lon FROM data WHERE {condition} ORDER BY time, lat, lon", parameters).to_pandas()


def polygon_names(dataset: Dataset) -> dict[str, str]:
    """Return each polygon's name under its id, where one of the columns is called a name."""
    columns = [column for name, column in stored_columns(dataset).items() if _NAME.search(name)]
    if not columns:
        return {}
    rows = dataset.query(f"SELECT id, {columns[0]} FROM data WHERE {columns[0]} IS NOT NULL")
    return dict(zip(rows[0].to_pylist(), rows[1].to_pylist(), strict=True))


def polygon_row(dataset: Dataset, polygon: str) -> pd.DataFrame:
    row = dataset.query("SELECT * EXCLUDE (geometry, lat, lon) FROM data WHERE id = ?", [polygon])
    return _under_own_names(dataset, with_class_names(row, dataset.classes).to_pandas())


def _under_own_names(dataset: Dataset, near: pd.DataFrame) -> pd.DataFrame:
    named = dataset.record.columns
    titles = {role: named[column] for role, column in _ROLE_OF_COLUMN.items() if column in named}
    titles |= {"lat": "latitude", "lon": "longitude"}
    titles |= {f"a{place}": name for place, name in enumerate(dataset.record.attributes)}
    # Another target is both the value and one of the other columns.
    shown = {key: title for key, title in titles.items() if key in near and (key == "value" or title != dataset.target)}
    return near[list(shown)].set_axis(_told_apart(list(shown.values())), axis=1).reset_index(drop=True)


_ROLE_OF_COLUMN = {"value": "target", "time": "time", "category": "category", "city": "city"}


def _told_apart(names: list[str]) -> list[str]:
    repeats = pd.Series(names).groupby(names).cumcount()
    return [f"{name} ({repeat + 1})" if repeat else name for name, repeat in zip(names, repeats, strict=True)]
