"""Roads and water from a dataset's map features, which keep a map readable without a basemap."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from obsr_core.features.store import MapFeatures
from obsr_core.grid.antimeridian import near_longitude
from obsr_core.storage.cache import cached

LAKE, RIVER, MAIN_ROAD = range(3)
# In the order in which they get a share of a map's vertices.
_KINDS = (
    ("natural=water", "natural=bay", "waterway=riverbank"),
    ("natural=coastline", "waterway=river", "waterway=canal"),
    ("highway=motorway", "highway=trunk", "highway=primary"),
    ("highway=secondary",),
    ("highway=tertiary", "highway=motorway_link", "highway=trunk_link", "highway=primary_link"),
    ("highway=residential", "highway=unclassified", "highway=living_street"),
)
MOST_VERTICES = 5000


@dataclass(frozen=True)
class Backdrop:
    """Lakes and lines in longitude and latitude, each with its place in the order of importance."""

    shapes: np.ndarray
    kinds: np.ndarray

    def within(self, west: float, south: float, east: float, north: float, budget: int = MOST_VERTICES) -> Backdrop:
        """The kinds that fit a budget of vertices, simplified to what shows at this scale."""
        in_view = near_longitude(self.shapes, (west + east) / 2)
        left, bottom, right, top = shapely.bounds(in_view).T
        pixel = max(east - west, north - south) / 1500
        visible = (right > west) & (left < east) & (top > south) & (bottom < north)
        visible &= np.maximum(right - left, top - bottom) > 2 * pixel
        parts = []
        for kind in range(len(_KINDS)):
            members = visible & (self.kinds == kind)
            if 2 * members.sum() > budget:
                continue
            shapes = shapely.clip_by_rect(in_view[members], west, south, east, north)
            shapes = shapely.simplify(shapes, pixel, preserve_topology=kind == LAKE)
            if (vertices := shapely.get_num_coordinates(shapes).sum()) <= budget:
                budget -= vertices
                parts.append((shapes, self.kinds[members]))
        return Backdrop(*map(np.concatenate, zip((self.shapes[:0], self.kinds[:0]), *parts, strict=True)))


def _shapes_of_each_kind(features: MapFeatures) -> list[np.ndarray]:
    found: list[list[np.ndarray]] = [[np.empty(0, object)] for _ in _KINDS]
    for batch in features.batches():
        tags, owners = batch["tags"].flatten(), pc.list_parent_indices(batch["tags"])
        for shapes, wanted in zip(found, _KINDS, strict=True):
            rows = pc.unique(owners.filter(pc.is_in(tags, pa.array(wanted))))
            shapes.append(shapely.from_wkb(batch["geometry"].take(rows).to_numpy(zero_copy_only=False)))
    lakes, *others = (shapely.get_parts(np.concatenate(shapes)) for shapes in found)
    lines = (parts[shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING] for parts in others)
    merged = (shapely.line_merge(shapely.MultiLineString(list(parts))) for parts in lines)
    return [lakes[shapely.get_type_id(lakes) == shapely.GeometryType.POLYGON], *map(shapely.get_parts, merged)]


def backdrop_of(features: MapFeatures) -> Backdrop:
    def compute() -> dict[str, np.ndarray]:
        by_kind = _shapes_of_each_kind(features)
        wkb = shapely.GeometryCollection(list(np.concatenate(by_kind))).wkb
        return {"wkb": np.frombuffer(wkb, np.uint8), "kinds": np.repeat(range(len(_KINDS)), list(map(len, by_kind)))}

    arrays = cached("roads", features.fingerprint, compute)
    return Backdrop(shapely.get_parts(shapely.from_wkb(arrays["wkb"].tobytes())), arrays["kinds"])
