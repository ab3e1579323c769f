"""Roads and water from a dataset's map features, which keep a map readable without a basemap."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from obsr_core.cache import cached
from obsr_core.features.store import MapFeatures
from obsr_core.grid.ragged import Ragged

WATER, MAIN_ROAD = 0, 1
# In the order in which they get a share of a map's vertices.
_KINDS = (
    ("natural=water", "natural=coastline", "natural=bay", "waterway=river", "waterway=canal", "waterway=riverbank"),
    ("highway=motorway", "highway=trunk", "highway=primary"),
    ("highway=secondary",),
    ("highway=tertiary", "highway=motorway_link", "highway=trunk_link", "highway=primary_link"),
    ("highway=residential", "highway=unclassified", "highway=living_street"),
)
_MOST_VERTICES = 12_000


@dataclass(frozen=True)
class Backdrop:
    """Lines in longitude and latitude, each with its place in the order of importance."""

    lines: np.ndarray
    kinds: np.ndarray

    def within(self, west: float, south: float, east: float, north: float) -> Backdrop:
        """The kinds that fit a budget of vertices, simplified to what shows at this scale."""
        left, bottom, right, top = shapely.bounds(self.lines).T
        pixel, budget = max(east - west, north - south) / 2000, _MOST_VERTICES
        visible = (right > west) & (left < east) & (top > south) & (bottom < north)
        visible &= np.maximum(right - left, top - bottom) > 2 * pixel
        parts = []
        for kind in range(len(_KINDS)):
            members = visible & (self.kinds == kind)
            if 2 * members.sum() > budget:
                continue
            lines = shapely.simplify(self.lines[members], pixel, preserve_topology=False)
            if (vertices := shapely.get_num_coordinates(lines).sum()) <= budget:
                budget -= vertices
                parts.append((lines, self.kinds[members]))
        return Backdrop(*map(np.concatenate, zip((self.lines[:0], self.kinds[:0]), *parts, strict=True)))


def _lines_of_each_kind(features: MapFeatures) -> list[np.ndarray]:
    found: list[list[np.ndarray]] = [[np.empty(0, object)] for _ in _KINDS]
    for batch in features.batches():
        tags, owners = batch["tags"].flatten(), pc.list_parent_indices(batch["tags"])
        for shapes, wanted in zip(found, _KINDS, strict=True):
            rows = pc.unique(owners.filter(pc.is_in(tags, pa.array(wanted))))
            shapes.append(shapely.from_wkb(batch["geometry"].take(rows).to_numpy(zero_copy_only=False)))
    merged = []
    for shapes in found:
        parts = shapely.get_parts(np.concatenate(shapes))
        lines = np.append(
            parts[shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING], shapely.get_rings(parts)
        )
        merged.append(shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines))) if len(lines) else lines)
    return merged


def backdrop_of(features: MapFeatures) -> Backdrop:
    def compute() -> dict[str, np.ndarray]:
        by_kind = _lines_of_each_kind(features)
        lines = np.concatenate(by_kind)
        kinds = np.repeat(np.arange(len(_KINDS)), list(map(len, by_kind)))
        return {"corners": shapely.get_coordinates(lines), "sizes": shapely.get_num_coordinates(lines), "kinds": kinds}

    arrays = cached("backdrop", features.fingerprint, compute)
    corners = Ragged.from_lengths(arrays["corners"], arrays["sizes"])
    lines = shapely.linestrings(corners.values, indices=corners.owners) if len(corners) else np.empty(0, object)
    return Backdrop(np.asarray(lines), arrays["kinds"])
