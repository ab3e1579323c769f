"""Shapes in longitude and latitude where those break down: at the 180th meridian and the poles."""

import numpy as np
import shapely
from shapely import affinity

from obsr_core.grid.sphere import to_xyz_m

_WORLD = shapely.box(-180, -90, 180, 90)
# Near a pole, a straight edge is a curve in longitude and latitude.
WIDEST_STRAIGHT_DEG = 10
_STEPS_ALONG_A_CURVE = 32


def near_longitude(shapes: np.ndarray, middle: float) -> np.ndarray:
    """Return the shapes with each part in one piece, on the copy of the world that is nearest to `middle`.

    Longitudes may then lie beyond ±180, which is how a flat map shows both sides of that meridian together.
    """
    corners = shapely.get_coordinates(shapes)
    if (np.abs(corners[:, 0] - middle) < 90).all():
        return shapes
    lon = corners[:, 0]
    _, part = np.unique(shapely.get_coordinates(shapely.get_parts(shapes), return_index=True)[1], return_inverse=True)
    steps = np.diff(lon, prepend=lon[0])
    # A step of a whole turn is no crossing: it is the edge of a shape that goes round the world.
    crossings = np.where(np.abs(steps) < 360, np.round(steps / 360), 0)
    lon = lon - 360 * np.cumsum(crossings)
    part_lon = np.bincount(part, lon) / np.bincount(part)
    corners[:, 0] = lon - 360 * np.round((part_lon - middle) / 360)[part]
    return shapely.set_coordinates(shapes.copy(), corners)


def cut_at_antimeridian(polygon: shapely.Geometry) -> shapely.Geometry:
    """Return a polygon that reaches beyond ±180 as its parts on either side."""
    copies = [affinity.translate(polygon, shift) for shift in (-360, 0, 360)]
    parts = shapely.get_parts(shapely.intersection(copies, _WORLD))
    return shapely.union_all(parts[shapely.area(parts) > 0])


def polygon_on_sphere(ring: np.ndarray) -> shapely.Geometry:
    """Return the small polygon whose corners, as longitude and latitude, are joined by great circles."""
    if np.ptp(np.unwrap(ring[:, 0], period=360)) > WIDEST_STRAIGHT_DEG:
        ring = _along_great_circles(ring)
    unwrapped = np.unwrap(ring[:, 0], period=360)
    # Whole turns are added in one step, so that the ring still closes exactly.
    turns = np.round((unwrapped - ring[:, 0]) / 360) - np.round(unwrapped.mean() / 360)
    lon = ring[:, 0] + 360 * turns
    corners = np.column_stack([lon, ring[:, 1]])
    goes_round_a_pole = abs(lon[-1] - lon[0]) > 180
    if not goes_round_a_pole:
        return shapely.Polygon(corners)
    pole = np.copysign(90, ring[0, 1])
    return cut_at_antimeridian(shapely.Polygon([*corners, (lon[-1], pole), (lon[0], pole)]))


def _along_great_circles(ring: np.ndarray) -> np.ndarray:
    corners = to_xyz_m(ring[:, 1], ring[:, 0])
    edges = np.linspace(corners[:-1], corners[1:], _STEPS_ALONG_A_CURVE, endpoint=False, axis=1)
    x, y, z = np.vstack([edges.reshape(-1, 3), corners[-1:]]).T
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))
