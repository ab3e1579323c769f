"""Polygons as GIS programs write them, made valid and brought to degrees."""

import numpy as np
import pyarrow as pa
import shapely

from obsr_core.readers.options import Layout
from obsr_core.readers.positions import check_positions, read_geometries, to_latlon
from obsr_core.readers.report import Report
from obsr_core.readers.table import Table, as_text


def are_polygons(column: pa.Array) -> bool:
    dimensions = shapely.get_dimensions(read_geometries(column.drop_null()[:200]))
    return bool((dimensions == 2).sum() > (dimensions >= 0).sum() / 2)


def polygons_beside(table: Table, lat: int, lon: int) -> int | None:
    """Return the column of the rows' own polygons, of which `lat` and `lon` are only the centres.

    Polygons that many positions share are not the rows' own, but the districts that they lie in.
    """
    first = next(table.batches(Report()), None)
    if first is None:
        return None
    first = first[:200]
    positions = set(zip(as_text(first[lat]).to_pylist(), as_text(first[lon]).to_pylist(), strict=True))
    for place, column in enumerate(first.columns):
        if are_polygons(column[:20]) and 2 * len(as_text(column).unique()) > len(positions):
            return place
    return None


def read_polygons(where: str, column: pa.Array, crs: str | None, report: Report) -> np.ndarray:
    """In longitude and latitude. None where a row has no area."""
    shapes = shapely.force_2d(read_geometries(column))
    if not crs and (code := shapely.get_srid(read_geometries(column.drop_null()[:1])).max(initial=0)) > 0:
        crs = f"EPSG:{code}"
    x, y = shapely.get_coordinates(shapes[:5000]).T
    check_positions(where, y, x, crs, Layout(), report, "Write the shapes with the longitude first.")
    shapes = shapely.transform(shapes, lambda xy: np.column_stack(to_latlon(xy[:, 1], xy[:, 0], crs)[::-1]))
    west, south, east, north = shapely.bounds(shapes).T
    shapes[~((west >= -180.001) & (east <= 180.001) & (south >= -90) & (north <= 90))] = None
    if (broken := ~shapely.is_valid(shapes) & ~shapely.is_missing(shapes)).any():
        shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
        report.note(f"{where} has outlines that cross themselves or have stray parts. They were mended.", "mended")
    for row in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION):
        parts = shapely.get_parts(shapes[row])
        shapes[row] = shapely.union_all(parts[shapely.get_dimensions(parts) == 2])
    shapes[~(shapely.area(shapes) > 0)] = None
    return shapes
