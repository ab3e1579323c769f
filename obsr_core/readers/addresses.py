"""A table of positions in which every row is to get an answer, also one whose position is missing."""

from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from obsr_core.errors import ObsrError, listing
from obsr_core.grid.sphere import usable
from obsr_core.options.imports import ImportOptions
from obsr_core.readers import formats
from obsr_core.readers.columns import assign_roles, column_named, header_hints
from obsr_core.readers.coordinates import PositionReader
from obsr_core.readers.options import Layout
from obsr_core.readers.positions import read_geometries
from obsr_core.readers.report import Report
from obsr_core.readers.table import Table
from obsr_core.readers.whole import decimal_mark, read_whole, table_of_frame

MOST_ROWS = 2_000_000
_GEOMETRY_OF_A_FRAME = "geometry of the frame"


@dataclass(frozen=True, kw_only=True)
class Addresses:
    # The user's own rows, as they were given.
    frame: pd.DataFrame
    # NaN where a row has no usable position.
    lat: np.ndarray
    lon: np.ndarray
    # The columns that were asked for, and the decimal mark of their numbers, if the file shows it.
    values: dict[str, pa.Array]
    mark: str | None
    notes: list[str]


def read_addresses(source: Path | pd.DataFrame, columns: list[str], options: ImportOptions) -> Addresses:
    if isinstance(source, pd.DataFrame):
        table, batch = _table_of(source)
    else:
        table, batch = read_whole(source, header_hints(options, Layout()), formats.SUFFIXES, options)
    if len(batch) > MOST_ROWS:
        raise ObsrError(f"{table.name} has {len(batch):,} rows, and the limit is {MOST_ROWS:,}. Give it in parts.")
    places = {name: column_named(table, name) for name in columns}
    missing = [name for name, place in places.items() if place is None]
    if missing:
        raise ObsrError(
            f"{table.name} lacks columns that the model needs: {listing(missing, 40)}. "
            f"It has: {listing(table.columns, 40)}."
        )
    roles = assign_roles(table, options, Layout())
    if "polyline" in roles or ("geometry" in roles and _are_no_points(batch[roles["geometry"]])):
        raise ObsrError(f"{table.name} holds lines or polygons, and --at takes points. --area maps polygons.")

    report = Report()
    positions = PositionReader(table, roles, options, Layout(), report)
    lat, lon = positions.read(batch)
    positions.check_readable()
    placed = usable(lat.values, lon)
    values = {name: batch[place] for name, place in places.items()}
    of_positions = "," if positions.has_decimal_commas else None
    return Addresses(
        frame=source if isinstance(source, pd.DataFrame) else _frame_of(table, batch),
        lat=np.where(placed, lat.values, np.nan),
        lon=np.where(placed, lon, np.nan),
        values=values,
        mark=options["decimal"] or decimal_mark(list(values.values()), table.delimiter, of_positions),
        notes=report.notes,
    )


def _are_no_points(column: pa.Array) -> bool:
    return bool(
        (shapely.get_dimensions(read_geometries(column.drop_null()[:100])) > 0).sum() > min(len(column), 100) / 2
    )


def _table_of(frame: pd.DataFrame) -> tuple[Table, pa.RecordBatch]:
    if not (isinstance(frame, geopandas.GeoDataFrame) and frame.active_geometry_name):
        return table_of_frame(frame, "The frame")
    plain = pd.DataFrame(frame).assign(**{_GEOMETRY_OF_A_FRAME: frame.geometry.to_wkb().to_numpy()})
    table, batch = table_of_frame(plain, "The frame")
    crs = frame.crs.to_wkt() if frame.crs else None
    return Table(table.name, table.columns, table.batches, crs, table.columns.index(_GEOMETRY_OF_A_FRAME)), batch


def _frame_of(table: Table, batch: pa.RecordBatch) -> pd.DataFrame:
    """Return the file's columns with their own types. A geometry becomes text, which every format can hold."""
    columns = [column.to_pandas(integer_object_nulls=True) for column in batch.columns]
    if table.geometry is not None:
        shapes = read_geometries(batch[table.geometry])
        columns[table.geometry] = pd.Series(shapely.to_wkt(shapes, rounding_precision=-1), dtype="str")
    return pd.concat(columns, axis=1).set_axis(table.columns, axis=1)
