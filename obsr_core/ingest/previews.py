"""A look at files before they are imported."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from obsr_core.datasets.catalogue import CATALOGUE
from obsr_core.errors import ObsrError
from obsr_core.grid.hashing import mix
from obsr_core.grid.sphere import usable
from obsr_core.ingest.importing import options_for
from obsr_core.ingest.rasters import Pixels, are_rasters
from obsr_core.options.imports import ImportOptions
from obsr_core.readers import formats
from obsr_core.readers.columns import ROLES, guess, trip_id_column
from obsr_core.readers.files import NoData, gather
from obsr_core.readers.members import open_member
from obsr_core.readers.options import Layout
from obsr_core.readers.rasters import offering_geotiff, open_raster
from obsr_core.readers.rows import RowReader
from obsr_core.readers.shapes import polygons_beside
from obsr_core.readers.table import Table
from obsr_core.storage import limits, workspace

MOST_POINTS = 5000
# Paths with their times of change, so that a file that was mended is read again.
Stamps = Sequence[tuple[str, int]]


@dataclass(frozen=True)
class Header:
    columns: list[str]
    guesses: dict[str, str]


@dataclass(frozen=True)
class FirstRows:
    points: pa.Table
    # What a row is: a point, a GPS fix, a polygon or a pixel.
    item: str
    notes: list[str]
    # Where there are any, a value is a place among them.
    classes: Sequence[str] = ()
    shapes: np.ndarray | None = None


def stamps(paths: Sequence[Path]) -> Stamps:
    return [(str(path), path.stat().st_mtime_ns if path.exists() else 0) for path in paths]


def bands(files: Stamps) -> list[str]:
    """The names of the first raster's bands. There are none where the files are tables."""
    if not are_rasters(paths := [Path(path) for path, _ in files]):
        return []
    with workspace.scratch() as scratch, open_raster(Pixels.of(paths, options_for("", {}), scratch).files[0]) as raster:
        return [f"{place}: {name}" if name else str(place) for place, name in enumerate(raster.descriptions, 1)]


def header(files: Stamps, given: dict[str, Any]) -> Header:
    """The first file's columns, and the role that each seems to have."""
    options = options_for("", given)
    with workspace.scratch() as scratch, offering_geotiff():
        table = _first_table([Path(path) for path, _ in files], options, scratch)
        places = {role: guess(table, role) for role in ROLES} | {"id": trip_id_column(table)}
        geometry = table.geometry
        if geometry is None and places["lat"] is not None and places["lon"] is not None:
            geometry = polygons_beside(table, places["lat"], places["lon"])
    if geometry is not None:
        places |= {"geometry": geometry, "lat": None, "lon": None}
    elif None not in (places["lat"], places["lon"]):
        places["geometry"] = None
    if places["time"] is None:
        places["id"] = None
    if places["id"] is not None:
        places["target"] = None
    return Header(table.columns, {role: table.columns[place] for role, place in places.items() if place is not None})


def _first_table(paths: list[Path], options: ImportOptions, scratch: Path) -> Table:
    """The first that seems to have positions, since a folder may start with a data dictionary."""
    tables, refusals = [], []
    for file in gather(paths, formats.SUFFIXES, scratch):
        try:
            tables.append(table := open_member(file, options, Layout(), scratch))
        except NoData as refusal:
            refusals.append(refusal)
            continue
        if (
            options["no_header"]
            or table.geometry is not None
            or (guess(table, "lat"), guess(table, "geometry")) != (None, None)
        ):
            return table
    if not tables:
        raise refusals[0]
    return tables[0]


def first_rows(name: str, files: Stamps, given: dict[str, Any]) -> FirstRows:
    """A sample of the first batch, read as the import will read it."""
    layout = CATALOGUE[name].layout if workspace.checked_name(name) in CATALOGUE else Layout()
    with workspace.scratch() as scratch:
        paths, options = [Path(path) for path, _ in files], options_for(name, given)
        if are_rasters(paths):
            return _first_pixels(Pixels.of(paths, options, scratch))
        reader = RowReader(paths, options, layout, scratch)
        for rows in reader:
            if len(placed := np.flatnonzero(usable(rows.lat.values, rows.lon))):
                picks = placed[:: -(-len(placed) // MOST_POINTS)]
                value = pa.array(rows.value[rows.lat.owners[picks]], from_pandas=True)
                points = pa.table({"lat": rows.lat.values[picks], "lon": rows.lon[picks], "value": value})
                item = "GPS fix" if reader.trajectories else "polygon" if reader.polygons else "point"
                shapes = None if rows.shapes is None else rows.shapes[picks]
                return FirstRows(points, item, reader.report.notes, reader.classes or (), shapes)
    raise ObsrError("No row has a usable position. Check the coordinate columns.")


def _first_pixels(pixels: Pixels) -> FirstRows:
    if (strip := next(filter(len, pixels), None)) is None:
        raise ObsrError("No pixel has data. Check the band, and the values that mean missing.")
    # Every nth pixel would show as stripes.
    picks = np.argsort(mix(np.arange(len(strip))))[:MOST_POINTS]
    points = strip.select(["lat", "lon", "value"]).take(picks)
    if not pixels.options["classes"]:
        return FirstRows(points, "pixel", pixels.report.notes)
    found, codes = np.unique(strip["value"].to_numpy(), return_inverse=True)
    if len(found) > limits.CLASSES:
        raise ObsrError(f"The raster has over {limits.CLASSES} different values, which is too many for classes.")
    points = points.set_column(2, "value", pa.array(codes[picks], pa.float64()))
    return FirstRows(points, "pixel", pixels.report.notes, [f"{value:.10g}" for value in found])
