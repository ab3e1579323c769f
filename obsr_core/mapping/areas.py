"""The cells that a map covers."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from obsr_core.datasets.filters import Filter
from obsr_core.datasets.store import open_dataset
from obsr_core.datasets.study_area import cells_of_area, study_area
from obsr_core.errors import ObsrError
from obsr_core.features.store import MapFeatures, usable_features
from obsr_core.grid.cells import cells_to_latlon
from obsr_core.readers import formats
from obsr_core.readers.columns import guess
from obsr_core.readers.options import read_options
from obsr_core.readers.report import Report
from obsr_core.readers.shapes import read_polygons
from obsr_core.readers.whole import read_whole
from obsr_core.runs.choices import Choices, Ground
from obsr_core.runs.parts import features_for

_WATER = pa.array(["natural=water", "natural=bay", "waterway=riverbank"])


def ground_of(
    choices: Choices, area: Path | None, on: str | None, crs: str | None = None, layer: str | None = None
) -> tuple[Ground, list[str]]:
    """The run's own study area, another dataset's, or polygons from a file on either's map. Also returns warnings."""
    dataset, resolution = open_dataset(on) if on else choices.dataset, choices.setting.resolution
    features = features_for(choices.parts, dataset, choices.tags or "wide")
    if area is None:
        if crs or layer:
            raise ObsrError("--crs and --layer say how to read the file of --area. Name that too, or leave them out.")
        cells = study_area(dataset, resolution, Filter(None if on else choices.setting.city))
        return Ground(dataset.name, cells, features), []
    table, batch = read_whole(area, ("geometry", "geom", "wkt"), formats.SUFFIXES, read_options({"layer": layer}))
    place, report = guess(table, "geometry") if table.geometry is None else table.geometry, Report()
    shapes = np.array([]) if place is None else read_polygons(area.name, batch[place], crs or table.crs, report)
    if not (usable := ~shapely.is_missing(shapes.astype(object))).any():
        raise ObsrError(f"{area.name} holds no polygon. --area takes the outline of what is to be mapped.")
    if not usable.all():
        report.note(f"{(~usable).sum():,} rows of {area.name} are no polygons, and were left out of the area.")
    return Ground(
        area.name, cells_of_area(np.array([shapely.union_all(shapes[usable])]), resolution), features
    ), report.notes


def in_water(dataset: str, cells: np.ndarray) -> np.ndarray:
    """Which cells have their centre in a lake, bay or river, as far as the dataset's map knows."""
    wet = np.zeros(len(cells), bool)
    if features := usable_features(dataset):
        centres = shapely.STRtree(shapely.points(*cells_to_latlon(cells)[::-1]))
        wet[centres.query(_waters(features), "contains")[1]] = True
    return wet


def _waters(features: MapFeatures) -> np.ndarray:
    found = [np.empty(0, object)]
    for batch in features.batches():
        rows = pc.list_parent_indices(batch["tags"]).filter(pc.is_in(batch["tags"].flatten(), _WATER))
        found.append(shapely.from_wkb(batch["geometry"].take(rows).to_numpy(zero_copy_only=False)))
    return np.concatenate(found)
