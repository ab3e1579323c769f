"""What the rows of a table of vectors are about: cells, positions, polygons of their own, or ids of polygons."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from obsr_core.errors import ObsrError, listing
from obsr_core.grid.cells import NO_CELL, hex_to_cells
from obsr_core.grid.sphere import usable
from obsr_core.readers.columns import USUAL_NAMES, column_named, guess
from obsr_core.readers.numbers import NumberReader
from obsr_core.readers.options import Layout
from obsr_core.readers.point_columns import PointColumn
from obsr_core.readers.positions import check_positions, read_geometries, to_latlon
from obsr_core.readers.report import Report
from obsr_core.readers.shapes import are_polygons
from obsr_core.readers.table import Table, as_text, plain_name
from obsr_core.readers.whole import table_of_frame

_ID_NAMES = ("cell", "region_id", "h3", "h3_index", "h3_cell", "hex_id", "hex", "id", "index", "__index_level_0__")
_ONLY_OF_CELLS = ("cell", "h3", "h3_index", "h3_cell")
_UNNAMED = ("column 1", "__index_level_0__", "Unnamed: 0", "system:index")
HINTS = (*_ID_NAMES, "lat", "latitude", "lon", "lng", "longitude", *USUAL_NAMES["geometry"])


class Keyed(Enum):
    CELLS = auto()
    LAT_LON = auto()
    POINTS = auto()
    POLYGONS = auto()
    IDS = auto()


@dataclass
class Keys:
    """Finds the columns that place each part's rows, and after them any others that are no dimensions."""

    # The column of polygon ids.
    on: str | None = None
    # The columns of the file of polygons, where that comes apart.
    of_shapes: list[str] | None = None
    keyed: Keyed | None = None
    shared: list[str] = field(default_factory=list)
    _crs: str | None = None

    def __call__(self, table: Table) -> list[int]:
        keyed, places = self._placing(table)
        if self.keyed is not None and (keyed != self.keyed or (keyed != Keyed.CELLS and table.crs != self._crs)):
            raise ObsrError(f"{table.name} places its rows otherwise than the parts before it. Export them alike.")
        self.keyed, self._crs = keyed, table.crs
        if keyed == Keyed.CELLS:
            return places
        others = [*_lat_lon(table), *([id_column(table, self.on)] if self.on else [])]
        known = set(map(plain_name, self.of_shapes or ()))
        shared = [
            place
            for place, name in enumerate(table.columns)
            if plain_name(name) in known and place not in (*places, *others, table.geometry)
        ]
        self.shared = [table.columns[place] for place in shared]
        return list(dict.fromkeys([*places, *others, *shared]))

    def _placing(self, table: Table) -> tuple[Keyed, list[int]]:
        if self.of_shapes is not None and self.on:
            return Keyed.IDS, [id_column(table, self.on)]
        cells, position, shape = _cell_columns(table), _lat_lon(table), geometry_column(table)
        if position or shape is not None:
            if (head := next(filter(len, table.batches(Report())), None)) is None:
                # Without rows, only the names can tell.
                by_names = (Keyed.LAT_LON, position) if shape is None else (self.keyed or Keyed.POLYGONS, [shape])
                return (Keyed.CELLS, cells) if cells and self.keyed in (None, Keyed.CELLS) else by_names
            if not (cells and _holds_cells(table.columns[cells[0]], head[cells[0]])):
                if shape is not None and are_polygons(head[shape]):
                    return Keyed.POLYGONS, [shape]
                if shape is not None and table.geometry is not None and _has_coordinates(head[shape]):
                    return Keyed.POINTS, [shape]
                if position:
                    return Keyed.LAT_LON, position
                if shape is not None and _has_coordinates(head[shape]):
                    return Keyed.POINTS, [shape]
                cells = []
        if self.on:
            return Keyed.IDS, [id_column(table, self.on)]
        if not cells:
            raise ObsrError(
                f"{table.name} needs a column `cell` of H3 ids, columns `lat` and `lon`, or geometries. If its rows "
                f"are keyed by polygon, add --on COLUMN, and --shapes FILE unless they are the dataset's own. "
                f"It has: {listing(table.columns)}."
            )
        return Keyed.CELLS, cells


def id_column(table: Table, name: str) -> int:
    if (place := column_named(table, name)) is None:
        raise ObsrError(
            f"{table.name} has no column {name[:60]!r} for --on. It has: {listing(table.columns)}. Where the two "
            "files name the ids differently, write --on VECTORS_COLUMN=SHAPES_COLUMN."
        )
    return place


def geometry_column(table: Table) -> int | None:
    return column_named(table, *USUAL_NAMES["geometry"], "geo") if table.geometry is None else table.geometry


def _lat_lon(table: Table) -> list[int]:
    lat, lon = guess(table, "lat"), guess(table, "lon")
    return [] if lat is None or lon is None or lat == lon else [lat, lon]


def _cell_columns(table: Table) -> list[int]:
    """The cells, then any other name for them, which is no dimension either."""
    names = list(map(plain_name, table.columns))
    places = [place for name in _ID_NAMES for place, found in enumerate(names) if found == plain_name(name)]
    return places or ([0] if table.columns[0] in _UNNAMED else [])


def _holds_cells(name: str, column: pa.Array) -> bool:
    texts = [text.lower().removeprefix("0x") for text in as_text(column[:100]).drop_null().to_pylist()]
    return plain_name(name) in _ONLY_OF_CELLS or bool((hex_to_cells(texts) != NO_CELL).any())


def _has_coordinates(column: pa.Array) -> bool:
    """Earth Engine writes an empty shape where a table was exported without its geometries."""
    return bool(shapely.get_num_coordinates(read_geometries(column.drop_null()[:200])).any())


def table_with_shapes(frame: pd.DataFrame, name: str) -> Table:
    """A frame as its GeoParquet file would be read."""
    if not (shapes := [column for column, kind in frame.dtypes.items() if str(kind) == "geometry"]):
        return table_of_frame(frame, name)[0]
    active = getattr(frame, "active_geometry_name", None) or shapes[0]
    series, plain = geopandas.GeoSeries(frame[active]), pd.DataFrame(frame).drop(columns=shapes)
    table = table_of_frame(plain.assign(geometry=series.to_wkb().to_numpy()), name)[0]
    return replace(table, geometry=table.columns.index("geometry"), crs=series.crs and series.crs.to_wkt())


@contextmanager
def without_import_options() -> Iterator[None]:
    """The readers' cures name options of `obsr import`, which an embedding does not have."""
    try:
        yield
    except ObsrError as error:
        cause = str(error).partition(". ")[0]
        raise ObsrError(
            f"{cause}. Write latitude and longitude in degrees, or save points or polygons as GeoParquet or "
            "GeoPackage with their CRS."
        ) from error


def read_positions(table: Table, keyed: Keyed, keys: list[pa.Array]) -> tuple[np.ndarray, np.ndarray]:
    """Latitude and longitude, with NaN where a row has no usable position."""
    with without_import_options():
        if keyed == Keyed.POINTS:
            crs = table.crs
            y, x = PointColumn(table.name, "geometry", crs, Report()).read(keys[0])
        else:
            crs = None
            y, x = (NumberReader(f"A position in {table.name}", degrees=True).read(key) for key in keys[:2])
        check_positions(table.name, y, x, crs, Layout(), Report())
    lat, lon = to_latlon(y, x, crs)
    return np.where(usable(lat, lon), lat, np.nan), lon
