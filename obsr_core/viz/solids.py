"""A map's many lines and dots as plain polygons.

deck.gl draws each segment and dot as an instance of its own, and an emulated GPU takes seconds for a few thousand of
those. So roads and borders are polygons, whose width grows with the zoom as a real road's does. What is few, or must
keep its size, has `keeps_size` and is left to deck.gl's own layers.
"""

from __future__ import annotations

import numpy as np
import shapely

from obsr_core.grid.antimeridian import near_longitude
from obsr_core.viz.pictures import WORLD_PX, Layer


def mercator(lon: np.ndarray | float, lat: np.ndarray | float) -> np.ndarray:
    """East and north of where the equator meets the prime meridian, in pixels at zoom 0."""
    north = np.degrees(np.arcsinh(np.tan(np.radians(np.clip(lat, -89, 89)))))
    return np.column_stack([lon, north]) * WORLD_PX / 360


def in_pixels(shapes: np.ndarray, camera: dict[str, float]) -> np.ndarray:
    """East and north of the middle of the map."""
    middle = mercator(camera["longitude"], camera["latitude"])
    shapes = near_longitude(shapes, camera["longitude"])
    return shapely.transform(shapes, lambda at: (mercator(at[:, 0], at[:, 1]) - middle) * 2 ** camera["zoom"])


def as_polygons(layer: Layer, camera: dict[str, float]) -> tuple[np.ndarray, np.ndarray]:
    """Return the shapes in pixels, with a colour for each."""
    shapes = in_pixels(layer.geometries(), camera)
    colours = np.broadcast_to(layer.colours, (len(shapes), 3))
    if layer.kind == "dots":
        return shapely.buffer(shapes, layer.size_px, quad_segs=2), colours
    if layer.kind in ("lines", "rings"):
        lines = shapely.simplify(shapely.boundary(shapes) if layer.kind == "rings" else shapes, 0.2)
        return shapely.buffer(lines, layer.size_px / 2, cap_style="flat", join_style="mitre", mitre_limit=2), colours
    return shapes, colours
