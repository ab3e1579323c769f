"""A map described once, so that the screen and the downloads show the same thing."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
import shapely

from obsr_core.features.backdrop import LAKE, MAIN_ROAD, RIVER, Backdrop
from obsr_core.grid.cells import cells_to_latlon, cells_to_polygons
from obsr_core.grid.sphere import bounds, turn_deg
from obsr_core.storage import workspace
from obsr_core.viz.colours import GREY, SKY, Key, Scale

if TYPE_CHECKING:
    import pandas as pd

# The width of the world at zoom 0.
WORLD_PX = 512
_LAST_LATITUDE = 85
_POLAR = f"Web maps end at {_LAST_LATITUDE}° north and south, so places nearer to a pole are not drawn."


@dataclass(frozen=True)
class Tooltips:
    """A line for each label, and for each a column with every shape's text."""

    labels: Sequence[str]
    columns: Sequence[Sequence[str]]

    def __iter__(self) -> Iterator[str]:
        for row in zip(*self.columns, strict=True):
            yield "\n".join(label + text for label, text in zip(self.labels, row, strict=True))


@dataclass(frozen=True)
class Layer:
    """`shapes` holds H3 cells for cells and rings, else shapely polygons, lines or points."""

    name: str
    kind: Literal["cells", "rings", "polygons", "areas", "lines", "dots", "labels"]
    shapes: np.ndarray
    # One colour, or one for each shape.
    colours: Sequence[float] | np.ndarray
    # Tooltips or, for labels, the labels.
    texts: Sequence[str] | Tooltips | None = None
    opacity: float = 1
    size_px: float = 2
    heights_m: np.ndarray | None = None
    # For polygons, the cells that a click on them gives.
    keys: np.ndarray | None = None
    # Whether dots, lines or rings keep their size in pixels under zoom, as labels do. Many such are slow to draw
    # without a GPU.
    keeps_size: bool = False

    @property
    def fingerprint(self) -> str:
        """Of all that it shows."""
        shapes = self.shapes
        if shapes.dtype == object:
            shapes = np.frombuffer(b"".join(shapely.to_wkb(shapes)), np.uint8)
        texts = vars(self.texts) if isinstance(self.texts, Tooltips) else self.texts
        arrays = shapes, np.asarray(self.colours), self.heights_m, self.keys
        return workspace.fingerprint(self.kind, self.opacity, self.size_px, self.keeps_size, texts, *arrays)

    def geometries(self) -> np.ndarray:
        return cells_to_polygons(self.shapes) if self.kind in ("cells", "rings") else self.shapes


@dataclass(frozen=True)
class Extent:
    """Across the 180th meridian, east is over 180."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def of_points(cls, lat: np.ndarray, lon: np.ndarray, margin_deg: float = 0.002) -> Extent:
        """A few points far from the rest stay outside, so that they do not shrink the city to a dot."""
        if len(lat) >= 200:
            places = np.column_stack([lat, turn_deg(lon[len(lon) // 2], lon)])
            low, high = np.quantile(places, [0.01, 0.99], axis=0)
            inner = (np.abs(places - (low + high) / 2) <= 0.8 * (high - low)).all(axis=1)
            lat, lon = lat[inner], lon[inner]
        return cls._around(lat, lon, margin_deg)

    @classmethod
    def _around(cls, lat: np.ndarray, lon: np.ndarray, margin_deg: float) -> Extent:
        west, south, east, north = bounds(lat, lon)
        east += 360 * (east < west)
        return cls(west - margin_deg, max(south - margin_deg, -90), east + margin_deg, min(north + margin_deg, 90))

    @classmethod
    def of_cells(cls, cells: np.ndarray) -> Extent:
        _, south, _, north = shapely.bounds(cells_to_polygons(cells[:1])[0])
        return cls.of_points(*cells_to_latlon(cells), north - south)

    @classmethod
    def of_path(cls, cells: np.ndarray) -> Extent:
        """Return the extent of every one of the cells."""
        return cls.of_shapes(cells_to_polygons(cells))

    @classmethod
    def of_shapes(cls, shapes: np.ndarray) -> Extent:
        """All of them, since the outermost are often the largest."""
        corners = shapely.bounds(shapely.get_parts(shapes)).reshape(-1, 2)
        return cls._around(corners[:, 1], corners[:, 0], 0.002)

    @property
    def is_drawable(self) -> bool:
        """Whether any of it lies on a web map."""
        return self.south < _LAST_LATITUDE and self.north > -_LAST_LATITUDE

    @property
    def notes(self) -> list[str]:
        if max(self.north, -self.south) <= _LAST_LATITUDE:
            return []
        return [f"{_POLAR} Download the data, and open it in a GIS with a polar projection."]

    def camera(self, width_px: int, height_px: int) -> dict[str, float]:
        """The Web Mercator view that just holds it."""
        edges = np.clip([self.south, self.north], -_LAST_LATITUDE, _LAST_LATITUDE)
        bottom, top = (math.asinh(math.tan(math.radians(edge))) for edge in edges)
        scale = min(width_px * 360 / (self.east - self.west), height_px * math.tau / max(top - bottom, 1e-9))
        return {
            "longitude": round(((self.west + self.east) / 2 + 180) % 360 - 180, 6),
            "latitude": round(math.degrees(math.atan(math.sinh((top + bottom) / 2))), 6),
            "zoom": round(min(math.log2(0.96 * scale / WORLD_PX), 17), 3),
        }

    def widened(self, aspect: float) -> tuple[float, float, float, float]:
        """What a map shows of it and around it, with a margin. `aspect` is the map's width over its height."""
        east, north = (self.east + self.west) / 2, (self.north + self.south) / 2
        squeeze = math.cos(math.radians(north))
        height = 0.65 * max(self.north - self.south, (self.east - self.west) * squeeze / aspect)
        width = height * aspect / squeeze
        return east - width, north - height, east + width, north + height


@dataclass(frozen=True)
class Picture:
    title: str
    layers: Sequence[Layer]
    legends: Sequence[Scale | Key]
    extent: Extent
    # All the data behind it, with a column `cell` of H3 ids or `geometry` of shapes.
    table: Callable[[], pd.DataFrame]
    notes: Sequence[str] = field(default_factory=list)


def backdrop_layers(backdrop: Backdrop) -> list[Layer]:
    shapes, kinds = backdrop.shapes, backdrop.kinds
    return [
        Layer("lakes", "areas", shapes[kinds == LAKE], SKY, opacity=0.3),
        Layer("rivers", "lines", shapes[kinds == RIVER], SKY, opacity=0.5, size_px=1.3),
        Layer("streets", "lines", shapes[kinds > MAIN_ROAD], GREY, opacity=0.45, size_px=0.8),
        Layer("roads", "lines", shapes[kinds == MAIN_ROAD], GREY, opacity=0.7, size_px=1.3),
    ]
