"""Small city scenes: real building footprints with made-up heights, and coloured towers as landmarks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from obsr_core.errors import ObsrError
from obsr_core.grid.sphere import EARTH_RADIUS_M
from obsr_core.readers import osm
from obsr_core.readers.files import File
from obsr_core.readers.report import Report

COLOURS = {
    "red": (220, 30, 30),
    "blue": (25, 70, 235),
    "yellow": (250, 215, 0),
    "green": (10, 160, 60),
    "purple": (170, 50, 200),
}
TOWER_RADIUS_M = 2.2
_TOWER_HEIGHTS_M = (5, 7, 9, 12, 17)
_SCENE_M = 130
_CANDIDATES = 20_000


@dataclass(frozen=True)
class Tower:
    colour: str
    # East + i × north of the scene's centre, in metres.
    place: complex
    height_m: float

    @property
    def footprint(self) -> shapely.Polygon:
        return shapely.Point(self.place.real, self.place.imag).buffer(TOWER_RADIUS_M, quad_segs=3)


@dataclass(frozen=True)
class Scene:
    """The centre, (0, 0), is on open ground."""

    buildings: np.ndarray
    heights_m: np.ndarray
    towers: list[Tower]


def read_footprints(path: Path) -> np.ndarray:
    """Building outlines in metres east and north of their middle."""
    batches = osm.read_features(File(path.name, path), {"building"}, Report())
    shapes = [batch.shapes[batch.tags.value_lengths().to_numpy() > 0] for batch in batches]
    parts = shapely.get_parts(np.concatenate([np.empty(0, object), *shapes]))
    parts = parts[(shapely.get_type_id(parts) == shapely.GeometryType.POLYGON) & shapely.is_valid(parts)]
    if not len(parts):
        raise ObsrError(f"{path.name} has no building outlines. Use an OpenStreetMap extract of a town.")
    middle = np.median(shapely.get_coordinates(parts), axis=0)
    metres = np.radians(EARTH_RADIUS_M) * np.array([np.cos(np.radians(middle[1])), 1])
    parts = shapely.simplify(shapely.transform(parts, lambda corners: (corners - middle) * metres), 0.7)
    return parts[shapely.area(parts) > 40]


def _towers(walls: shapely.Geometry, random: np.random.Generator) -> list[Tower]:
    """On open ground, 14 m apart or more. Where it can, the first stands behind a building."""
    places: list[complex] = []
    spots = random.uniform(15, 48, 300) * np.exp(2j * np.pi * random.random(300))
    sight_lines = shapely.linestrings([[(0, 0), (spot.real, spot.imag)] for spot in spots])
    behind = shapely.intersects(walls, sight_lines) & (shapely.distance(walls, shapely.get_point(sight_lines, 1)) > 7)
    for place in [*spots[behind][:1], *spots]:
        if (
            all(abs(place - other) > 14 for other in places)
            and walls.distance(shapely.Point(place.real, place.imag)) > 5
        ):
            places.append(complex(place))
    colours, heights = random.permutation(list(COLOURS)).tolist(), random.permutation(_TOWER_HEIGHTS_M).tolist()
    return [Tower(*about) for about in zip(colours, places, heights, strict=False)]


def scenes(footprints: np.ndarray, count: int, random: np.random.Generator) -> Iterator[Scene]:
    """Squares and wide crossings, 45 m apart or more. There may be fewer than `count`."""
    tree, heights = shapely.STRtree(footprints), random.integers(3, 7, len(footprints)) * 3.2
    near = shapely.get_coordinates(shapely.centroid(random.choice(footprints, _CANDIDATES)))
    centres = near + random.normal(0, 40, near.shape)
    clearance = tree.query_nearest(shapely.points(centres), return_distance=True, all_matches=False)[1]
    chosen: list[np.ndarray] = []
    for centre in centres[(clearance > 13) & (clearance < 26)]:
        if len(chosen) < count and all(np.hypot(*(centre - other)) > 45 for other in chosen):
            rows = np.sort(tree.query(shapely.Point(centre), "dwithin", _SCENE_M))
            buildings = shapely.transform(footprints[rows], lambda corners: corners - centre)  # noqa: B023
            if len(rows) >= 8 and len(towers := _towers(shapely.GeometryCollection(list(buildings)), random)) == len(
                COLOURS
            ):
                chosen.append(centre)
                yield Scene(buildings, heights[rows], towers)
