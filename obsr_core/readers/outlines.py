"""A file of polygons with ids, joined to the rows of a table of vectors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa

from obsr_core.errors import ObsrError, listing
from obsr_core.readers import formats
from obsr_core.readers.placed import HINTS, geometry_column, id_column, table_with_shapes, without_import_options
from obsr_core.readers.report import Report
from obsr_core.readers.shapes import are_polygons, read_polygons
from obsr_core.readers.table import Table, as_text, check_not_rounded, plain_name
from obsr_core.readers.whole import read_whole


class NoCommonId(ObsrError):
    """A table of vectors is about other polygons."""


@dataclass(frozen=True)
class Outlines:
    table: Table
    ids: pd.Series
    shapes: pa.Array

    def polygons(self, rows: np.ndarray, report: Report) -> np.ndarray:
        with without_import_options():
            return read_polygons(self.table.name, self.shapes.take(rows), self.table.crs, report)


def read_outlines(source: Any, on: str) -> Outlines:
    if isinstance(source, pd.DataFrame):
        table = table_with_shapes(source, "The frame of shapes")
        batch = pa.concat_batches(list(table.batches(Report())))
    elif isinstance(source, str | PathLike):
        table, batch = read_whole(Path(source), {*HINTS, plain_name(on)}, formats.SUFFIXES)
    else:
        raise ObsrError(f"`shapes` takes a file or a GeoDataFrame of polygons, not a {type(source).__name__}.")
    if (place := geometry_column(table)) is None or not are_polygons(batch[place]):
        raise ObsrError(
            f"{table.name} holds no polygons. Give --shapes a GeoParquet, GeoPackage, GeoJSON or shapefile."
        )
    ids = as_text(batch[id_column(table, on)])
    check_not_rounded(table.name, ids)
    return Outlines(table, ids.to_pandas(), batch[place])


def outlines_of(ids: pa.Array, shapes: np.ndarray, name: str) -> Outlines:
    """Return polygons in degrees that are in memory already."""
    outlines = read_outlines(geopandas.GeoDataFrame({"id": ids.to_pandas()}, geometry=shapes, crs=4326), "id")
    return replace(outlines, table=replace(outlines.table, name=name))


def _without(pattern: str) -> Callable[[pd.Series], pd.Series]:
    return lambda ids: ids.str.replace(pattern, "", regex=True)


_SLIPS = {
    "a prefix such as zip/ or 1400000US": _without(r"^(.*/|\d[0-9A-Z]{4,6}US)"),
    "leading zeros": _without(r"^0+\B"),
}


def rows_of(outlines: Outlines, ids: pd.Series, where: str, report: Report) -> np.ndarray:
    """For each polygon, its place among the distinct `ids`, or -1.

    Ids are text. A prefix or leading zeros are set aside only where one file has none, and no two ids become one.
    """
    sides, set_aside = [ids, outlines.ids], list[str]()
    rows = pd.Index(ids).get_indexer(outlines.ids)
    for slip, strip in _SLIPS.items():
        bare = list(map(strip, sides))
        untouched = [before.equals(after) for before, after in zip(sides, bare, strict=True)]
        if sum(untouched) == 1 and [each.nunique() for each in bare] == [each.nunique() for each in sides]:
            sides, set_aside = bare, [*set_aside, slip]
    if ((loosely := pd.Index(sides[0]).get_indexer(sides[1])) >= 0).sum() > (rows >= 0).sum():
        example = int(np.argmax(loosely != rows))
        report.note(
            f"The ids of {where} and {outlines.table.name} were joined without {' or '.join(set_aside)}, which only "
            f"one of them has: {ids.iloc[loosely[example]][:60]} is {outlines.ids.iloc[example][:60]}."
        )
        rows = loosely
    if not (rows >= 0).any():
        raise NoCommonId(
            f"{where} and {outlines.table.name} have no id in common. The first has {listing(ids[:3])}, and the "
            f"second {listing(outlines.ids.dropna()[:3])}. Check --on."
        )
    return rows
