"""The cells that a map covers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from obsr_core.datasets.filters import EVERYTHING
from obsr_core.datasets.store import open_dataset
from obsr_core.datasets.study_area import cells_of_area, study_area
from obsr_core.errors import ObsrError
from obsr_core.features.store import MapFeatures, usable_features
from obsr_core.grid.cells import cells_to_polygons
from obsr_core.grid.overlaps import areas_m2, shared_areas_m2
from obsr_core.readers import formats
from obsr_core.readers.columns import guess
from obsr_core.readers.options import read_options
from obsr_core.readers.report import Report
from obsr_core.readers.shapes import read_polygons
from obsr_core.readers.whole import read_whole
from obsr_core.runs.choices import Choices, Region
from obsr_core.runs.parts import features_for

_WATER = pa.array(["natural=water", "natural=bay", "waterway=riverbank"])


@dataclass(frozen=True)
class AreaChoice:
    """Where to map. With nothing chosen, that is the run's own study area."""

    # A file of polygons, and how to read it where it does not say.
    file: Path | None = None
    crs: str | None = None
    layer: str | None = None
    # Another dataset, whose area and map features take the place of the run's.
    on: str | None = None


def region_of(choices: Choices, area: AreaChoice) -> tuple[Region, list[str]]:
    """Return the cells to map, and warnings about rows of the file that were left out."""
    dataset = open_dataset(area.on) if area.on else choices.dataset
    resolution = choices.setting.resolution
    features = features_for(choices.parts, dataset, choices.tags or "wide")
    if area.file:
        outline, warnings = _read_outline(area.file, area.crs, area.layer)
        return Region(area.file.name, cells_of_area(np.array([outline]), resolution), features), warnings
    cells = study_area(dataset, resolution, EVERYTHING if area.on else choices.setting.where)
    return Region(dataset.name, cells, features), []


def _read_outline(file: Path, crs: str | None, layer: str | None) -> tuple[shapely.Geometry, list[str]]:
    table, batch = read_whole(file, ("geometry", "geom", "wkt"), formats.SUFFIXES, read_options({"layer": layer}))
    column = guess(table, "geometry") if table.geometry is None else table.geometry
    report = Report()
    shapes = np.array([]) if column is None else read_polygons(file.name, batch[column], crs or table.crs, report)
    usable = ~shapely.is_missing(shapes.astype(object))
    if not usable.any():
        raise ObsrError(f"{file.name} holds no polygon. --area takes the outline of what is to be mapped.")
    if not usable.all():
        report.note(f"{(~usable).sum():,} rows of {file.name} are no polygons, and were left out of the area.")
    return shapely.union_all(shapes[usable]), report.notes


def water_key(dataset: str) -> str | None:
    features = usable_features(dataset)
    return features.fingerprint if features else None


def in_water(dataset: str, cells: np.ndarray) -> np.ndarray:
    """Return which cells lie mostly in lakes, bays and rivers, as far as the dataset's map knows."""
    features = usable_features(dataset)
    if not (features and len(cells)):
        return np.zeros(len(cells), bool)
    outlines = cells_to_polygons(cells)
    waters = _waters(features)
    waters = waters[np.unique(shapely.STRtree(outlines).query(waters)[0])]
    # Waters overlap, as a bay does its lake, so they are merged before they are measured.
    merged = shapely.get_parts(shapely.union_all(shapely.make_valid(waters)))
    merged = merged[shapely.get_dimensions(merged) == 2]
    if not len(merged):
        return np.zeros(len(cells), bool)
    return shared_areas_m2(cells, merged).sum(axis=1) > areas_m2(outlines) / 2


def _waters(features: MapFeatures) -> np.ndarray:
    found = [np.empty(0, object)]
    for batch in features.batches():
        rows = pc.list_parent_indices(batch["tags"]).filter(pc.is_in(batch["tags"].flatten(), _WATER))
        found.append(shapely.from_wkb(batch["geometry"].take(rows).to_numpy(zero_copy_only=False)))
    return np.concatenate(found)
