"""Rows to a table of polygons."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely

from obsr_core.datasets.polygons import keys_of
from obsr_core.errors import ObsrError
from obsr_core.grid import sizes
from obsr_core.grid.overlaps import areas_m2
from obsr_core.grid.sphere import bounds
from obsr_core.ingest import cleaning
from obsr_core.ingest.points import usable_numbers
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.no_data import LARGEST_VALUE
from obsr_core.readers.rows import RowReader
from obsr_core.readers.table import plain_name
from obsr_core.storage import limits, workspace

_ID_NAMES = (r"geo_?id\d*|fips|(.*_)?(id|code)", r"(.*_)?name")
# Outlines of two levels are seldom drawn exactly alike.
_NEARLY_ALL = 0.9
_CELLS_A_POLYGON = 5
_USUAL_MOST_CELLS = 250_000


@dataclass(frozen=True)
class PolygonSummary:
    """The fields of a dataset's record that its polygons settle."""

    rows: int
    bounds: list[float]
    resolution: int
    grain: int
    outlines: str


def build_polygons(reader: RowReader, options: ImportOptions, target: Path) -> PolygonSummary | None:
    """Write the table and return its summary, or None if no polygon has a value.

    A polygon without a value stays in the table, for the other targets.
    """
    if (table := _read(reader)) is None:
        return None
    table = _one_row_each(table.set_column(0, "id", _ids(table, reader)))
    _check_one_level(table)
    keys = keys_of(table)
    if (twins := pd.Series(keys).duplicated(keep=False).to_numpy()).any():
        named = " and ".join(map(repr, table["id"].filter(keys == keys[twins][0]).to_pylist()[:2]))
        raise ObsrError(
            f"{twins.sum():,} rows share their polygon or its centre with another row, such as {named}. "
            "Keep one row for each polygon, and give each year or measure a column of its own."
        )
    table = table.take(np.argsort(keys))
    values = _usable_values(table["value"].to_numpy(), reader, options)
    if not np.isfinite(values).any():
        return None
    table = table.set_column(table.column_names.index("value"), "value", pa.array(values, from_pandas=True))
    pq.write_table(table, target, compression="zstd")
    shapes = shapely.from_wkb(table["geometry"].to_numpy())
    corners, areas = shapely.get_coordinates(shapes), areas_m2(shapes)
    return PolygonSummary(
        rows=int(np.isfinite(values).sum()),
        bounds=bounds(corners[:, 1], corners[:, 0]),
        resolution=_default_resolution(areas),
        grain=sizes.nearest_in_size(float(np.median(areas))),
        outlines=workspace.fingerprint(corners.round(7), np.isnan(values)),
    )


def _read(reader: RowReader) -> pa.Table | None:
    parts, count = [], 0
    for rows in reader:
        assert rows.shapes is not None
        if (count := count + len(rows.value)) > limits.POLYGONS:
            raise ObsrError(f"There are more than the limit of {limits.POLYGONS:,} polygons. Import a smaller area.")
        keep = ~shapely.is_missing(rows.shapes)
        reader.report.drop("rows without a usable polygon", (~keep).sum())
        columns = {
            "id": rows.texts["id"],
            "lat": rows.lat.values,
            "lon": rows.lon,
            "value": np.where(np.abs(rows.value) < LARGEST_VALUE, rows.value, np.nan),
            "time": pa.array(rows.times.local, pa.timestamp("us"), from_pandas=True),
            "geometry": pa.array(shapely.to_wkb(rows.shapes), pa.large_binary()),
        }
        parts.append(
            pa.table(dict(zip(rows.texts.column_names, rows.texts.columns, strict=True)) | columns).filter(keep)
        )
    return table if len(table := pa.concat_tables(parts)) else None


def _ids(table: pa.Table, reader: RowReader) -> pa.Array | pa.ChunkedArray:
    if name := reader.column_of("id"):
        if empty := table["id"].null_count:
            raise ObsrError(f"Column {name!r} is empty for {empty:,} polygons. Fill it, or leave out --id.")
        return table["id"]
    for pattern in _ID_NAMES:
        for place, name in enumerate(reader.attributes):
            if re.fullmatch(pattern, plain_name(name)) and pc.count_distinct(table[f"a{place}"]).as_py() == len(table):
                reader.report.note(f"The polygons are named by column {name!r}. --id chooses another.")
                return table[f"a{place}"]
    reader.report.note("The polygons are numbered in the order of their rows. --id names them by a column.")
    return pa.array(np.arange(1, len(table) + 1)).cast(pa.string())


def _one_row_each(table: pa.Table) -> pa.Table:
    """Rows with one id and one value are the parts of one polygon."""
    frame = table.select(["id", "value", "lat", "lon"]).to_pandas()
    if not (repeated := frame["id"].duplicated(keep=False)).any():
        return table
    shapes = shapely.from_wkb(table["geometry"].to_numpy())
    for name, rows in frame[repeated].groupby("id"):
        if rows["value"].nunique(dropna=False) > 1:
            raise ObsrError(f"The polygon {name!r} has {len(rows)} rows with different values. Keep one row for each.")
        shapes[rows.index[0]] = shapely.union_all(shapes[rows.index])
    within = shapely.point_on_surface(shapes)
    joined = {"lat": shapely.get_y(within), "lon": shapely.get_x(within), "geometry": shapely.to_wkb(shapes)}
    for name, values in joined.items():
        table = table.set_column(table.column_names.index(name), name, pa.array(values, table[name].type))
    return table.filter(~frame["id"].duplicated().to_numpy())


def _check_one_level(table: pa.Table) -> None:
    """Refuse a polygon that holds several others, as a city does its districts: its value is made of theirs."""
    rows = np.flatnonzero(~table["geometry"].to_pandas().duplicated())
    shapes = shapely.from_wkb(table["geometry"].to_numpy()[rows])
    areas = shapely.area(shapes)
    centres = shapely.STRtree(shapely.point_on_surface(shapes))
    # A thousand at a time, since buffers may meet in far more pairs than fit in memory.
    for some in np.array_split(np.arange(len(shapes)), len(shapes) // 1000 + 1):
        outer, inner = centres.query(shapes[some], "contains")
        outer = some[outer]
        smaller = areas[inner] < _NEARLY_ALL * areas[outer]
        outer, inner = outer[smaller], inner[smaller]
        shared = shapely.area(shapely.intersection(shapes[outer], shapes[inner]))
        held = np.bincount(outer[shared > _NEARLY_ALL * areas[inner]], minlength=1)
        if held.max() > 1:
            name = table["id"][rows[held.argmax()]].as_py()
            raise ObsrError(
                f"The polygon {name!r} overlaps {held.max():,} smaller ones that lie within it, as a city does its "
                "districts, so its value would give theirs away. Keep the polygons of one level."
            )


def _usable_values(values: np.ndarray, reader: RowReader, options: ImportOptions) -> np.ndarray:
    report, keep = reader.report, np.isfinite(values)
    report.drop("polygons without a usable value", (~keep).sum())
    if not reader.classes:
        keep[keep] = usable_numbers(values[keep], reader, options)
    if options["trim"]:
        inside = cleaning.within_percentiles(values, np.zeros(len(values)), keep, options["trim"])
        report.drop(
            f"polygons outside percentiles {options['trim']:g} to {100 - options['trim']:g}", (keep & ~inside).sum()
        )
        keep &= inside
    return np.where(keep, values, np.nan)


def _default_resolution(areas: np.ndarray) -> int:
    """A typical polygon has a few cells, as long as that does not make too many in all."""
    typical = sizes.finest_no_smaller_than(float(np.median(areas)) / _CELLS_A_POLYGON) + 1
    affordable = sizes.finest_no_smaller_than(float(areas.sum()) / _USUAL_MOST_CELLS)
    return int(np.clip(min(typical, affordable), limits.RESOLUTIONS[0], limits.RESOLUTIONS[-1]))
