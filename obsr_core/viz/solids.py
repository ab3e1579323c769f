"""Lines, dots and labels as plain polygons.

deck.gl draws each segment, dot and letter as an instance of its own, and each kind with a shader of its own. An
emulated GPU takes seconds for a few thousand instances, and long for each shader. Polygons are one call of one shader.
Their sizes are right at a map's first zoom, and grow with it.
"""

from __future__ import annotations

from functools import cache, reduce

import numpy as np
import shapely
from shapely import affinity

from obsr_core.grid.antimeridian import near_longitude
from obsr_core.viz.pictures import WORLD_PX, Layer

_PLATE = (255, 255, 255)
# In units of the font's size.
_LETTER_WIDTH, _LETTER_HEIGHT = 0.68, 0.73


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
    """In pixels, with a colour for each. Labels come twice: their plates, then their letters."""
    shapes = in_pixels(layer.geometries(), camera)
    colours = np.broadcast_to(layer.colours, (len(shapes), 3))
    if layer.kind == "labels":
        assert layer.texts is not None
        # Smaller where they would cover each other.
        # Shapely 2.1 fails on a view of its other argument.
        apart = shapely.distance(shapes[:, None].copy(), shapes)
        size_px = min(layer.size_px, apart[apart > 0].min(initial=np.inf) / 3)
        words = [_word(text, size_px, point) for text, point in zip(layer.texts, shapes, strict=True)]
        plates = shapely.buffer(shapely.envelope(words), size_px / 5, join_style="bevel")
        return np.append(plates, np.array(words, object)), np.vstack([np.broadcast_to(_PLATE, colours.shape), colours])
    if layer.kind == "dots":
        return shapely.buffer(shapes, layer.size_px, quad_segs=2), colours
    if layer.kind in ("lines", "rings"):
        lines = shapely.simplify(shapely.boundary(shapes) if layer.kind == "rings" else shapes, 0.2)
        widths = layer.size_px if layer.widths_px is None else layer.widths_px
        ends = {"cap_style": "flat", "join_style": "mitre"} if layer.widths_px is None else {"quad_segs": 3}
        return shapely.buffer(lines, np.divide(widths, 2), mitre_limit=2, **ends), colours
    return shapes, colours


def _word(text: str, size_px: float, middle: shapely.Point) -> shapely.Geometry:
    letters = [affinity.translate(_letter(each), _LETTER_WIDTH * place) for place, each in enumerate(text)]
    word = shapely.MultiPolygon(list(shapely.get_parts(letters)))
    left, _, right, _ = word.bounds
    shift = middle.x - size_px * (left + right) / 2, middle.y - size_px * _LETTER_HEIGHT / 2
    return affinity.affine_transform(word, [size_px, 0, 0, size_px, *shift])


@cache
def _letter(letter: str) -> shapely.Geometry:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath

    rings = TextPath((0, 0), letter, 100, FontProperties(family="DejaVu Sans", weight="bold")).to_polygons()
    whole = reduce(shapely.symmetric_difference, (shapely.Polygon(np.divide(ring, 100)) for ring in rings))
    return shapely.simplify(whole, 0.012)
