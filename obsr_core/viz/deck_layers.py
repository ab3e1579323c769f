"""A picture's layers as deck.gl's."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import shapely

from obsr_core.grid.cells import cells_to_hex
from obsr_core.storage import workspace
from obsr_core.viz import solids
from obsr_core.viz.pictures import WORLD_PX, Layer, Tooltips

# Corners are sent as whole numbers, in these parts of a pixel. That is sharp enough after zooming in a hundred times.
_PARTS = 100

Spec = dict[str, Any]
Camera = dict[str, float]


def as_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False, check_circular=False, ensure_ascii=False)


def inert(text: str) -> str:
    """deck.gl takes a string that starts with @@ for code, and Streamlit's tooltip fills in what braces hold."""
    return text.replace("@@", "@\u200b@").replace("{", "{\u200b")


def _all_inert(texts: Iterable[str]) -> list[str]:
    texts = list(texts)
    return texts if (whole := "".join(texts)) == inert(whole) else list(map(inert, texts))


def shared_labels(layers: Sequence[Layer]) -> Sequence[str] | None:
    """Where all tooltips have the same labels, they are sent once and not with every cell."""
    tips = [layer.texts for layer in layers if _is_pickable(layer)]
    labels = {tuple(each.labels) if isinstance(each, Tooltips) else None for each in tips}
    return labels.pop() if len(labels) == 1 else None


def _is_pickable(layer: Layer) -> bool:
    return layer.texts is not None and layer.kind != "labels"


def _facts(layer: Layer, labels: Sequence[str] | None) -> dict[str, list[Any]]:
    """What each shape's row holds besides its place and colour."""
    columns: dict[str, list[Any]] = {}
    if layer.kind == "cells" or layer.keys is not None:
        columns["h"] = cells_to_hex(layer.shapes if layer.keys is None else layer.keys).to_pylist()
    if _is_pickable(layer):
        assert layer.texts is not None
        lines = layer.texts.columns if labels and isinstance(layer.texts, Tooltips) else [layer.texts]
        columns |= {f"t{place}": _all_inert(line) for place, line in enumerate(lines)}
    if layer.heights_m is not None:
        columns["z"] = np.nan_to_num(layer.heights_m).round().astype(int).tolist()
    return columns


def _rows(columns: dict[str, list[Any]]) -> list[Spec]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _rgba(colours: np.ndarray, opacity: float) -> list[list[int]]:
    return np.column_stack([colours, np.full(len(colours), round(255 * opacity))]).astype(int).tolist()


@dataclass(frozen=True)
class _Group:
    """Layers that become one of deck.gl's. Two groups are equal where they would be drawn alike."""

    key: str
    layers: Sequence[Layer] = field(compare=False)
    camera: Camera = field(compare=False)
    labels: Sequence[str] | None = field(compare=False)


def _drawn_as(layer: Layer) -> str:
    if layer.kind == "labels":
        return "text"
    if not layer.keeps_size:
        return "polygons"
    return "dots" if layer.kind == "dots" else "paths"


def groups(layers: Sequence[Layer], camera: Camera, labels: Sequence[str] | None) -> Iterator[_Group]:
    """Layers that follow each other and are drawn alike share one of deck.gl's, since each takes a while to set up."""

    def way(layer: Layer) -> tuple[str, bool]:
        return _drawn_as(layer) if layer.heights_m is None else layer.name, _is_pickable(layer)

    for _, members in groupby(layers, way):
        group = list(members)
        yield _Group(
            workspace.fingerprint(camera, labels, *(layer.fingerprint for layer in group)), group, camera, labels
        )


@lru_cache(maxsize=12)
def described(group: _Group) -> tuple[Spec, str]:
    """Its style, and its rows as JSON. They are kept, since a click or a step changes few of a map's layers."""
    first, view = group.layers[0], (group.camera, group.labels)
    spec = _DRAWERS[_drawn_as(first)](group.layers, *view)
    raised = {"extruded": True, "getElevation": "@@=z"} if first.heights_m is not None else {}
    rows = as_json(spec.pop("data"))
    return spec | raised | {"pickable": _is_pickable(first)}, rows


def _sized_rows(layer: Layer, places: list[Any], owners: np.ndarray, labels: Sequence[str] | None) -> list[Spec]:
    """Return a row for each place. `owners` says which of the layer's shapes each belongs to."""
    colours = np.broadcast_to(layer.colours, (len(layer.shapes), 3))[owners]
    facts = {name: [column[owner] for owner in owners.tolist()] for name, column in _facts(layer, labels).items()}
    return _rows({"p": places, "c": _rgba(colours, layer.opacity), "s": [layer.size_px] * len(places)} | facts)


def _from_pixels(camera: Camera) -> Spec:
    """deck.gl's own plane is Web Mercator at zoom 0, from the world's south-west corner."""
    size, middle = 1 / _PARTS / 2 ** camera["zoom"], solids.mercator(camera["longitude"], camera["latitude"])[0]
    return {
        "coordinateSystem": "cartesian",
        "coordinateOrigin": [*(middle + WORLD_PX / 2).tolist(), 0],
        "modelMatrix": np.diag([size, size, 1, 1]).ravel().tolist(),
    }


def _corners(shapes: np.ndarray) -> list[Any]:
    """A list of corners for each line or dot."""
    corners = (shapely.get_coordinates(shapes) * _PARTS).round().astype(int).tolist()
    return _grouped(corners, shapely.get_num_coordinates(shapes))


def _flat(polygons: np.ndarray) -> list[Any]:
    """Each as one list of numbers or, with holes, also the places where those start."""
    numbers = (shapely.get_coordinates(polygons) * _PARTS).round().astype(int).ravel().tolist()
    flat = _grouped(numbers, 2 * shapely.get_num_coordinates(polygons))
    for row in np.flatnonzero(shapely.get_num_interior_rings(polygons)):
        starts = np.cumsum(2 * shapely.get_num_coordinates(shapely.get_rings(polygons[row])))[:-1]
        flat[row] = {"positions": flat[row], "holeIndices": starts.tolist()}
    return flat


def _grouped(items: list[Any], sizes: np.ndarray) -> list[Any]:
    return [items[start:stop] for start, stop in pairwise([0, *np.cumsum(sizes).tolist()])]


def _polygons(layers: Sequence[Layer], camera: Camera, labels: Sequence[str] | None) -> Spec:
    """deck.gl draws one part at a time, so each island repeats what is known of its polygon."""
    rows = []
    for layer in layers:
        shapes, colours = solids.as_polygons(layer, camera)
        parts, owners = shapely.get_parts(shapes, return_index=True)
        parts, owners = parts[real := ~shapely.is_empty(parts)], owners[real]
        if layer.heights_m is not None:
            # Walls face outwards only where outlines run anticlockwise.
            parts = shapely.reverse(shapely.normalize(parts))
        owned = owners.tolist()
        facts = {name: [column[owner] for owner in owned] for name, column in _facts(layer, labels).items()}
        rows += _rows({"p": _flat(parts), "c": _rgba(colours[owners], layer.opacity)} | facts)
    style = {"@@type": "SolidPolygonLayer", "getPolygon": "@@=p", "getFillColor": "@@=c", "data": rows}
    # The rings are closed already, so deck.gl need not copy them.
    return style | {"_normalize": False, "_windingOrder": "CCW", "positionFormat": "XY"} | _from_pixels(camera)


def _point_rows(layer: Layer, camera: Camera, labels: Sequence[str] | None) -> list[Spec]:
    places = [corners[0] for corners in _corners(solids.in_pixels(layer.shapes, camera))]
    return _sized_rows(layer, places, np.arange(len(places)), labels)


def _dots(layers: Sequence[Layer], camera: Camera, labels: Sequence[str] | None) -> Spec:
    rows = [row for layer in layers for row in _point_rows(layer, camera, labels)]
    style = {"@@type": "ScatterplotLayer", "getPosition": "@@=p", "getFillColor": "@@=c", "getRadius": "@@=s"}
    return style | {"radiusUnits": "pixels", "data": rows} | _from_pixels(camera)


def _paths(layers: Sequence[Layer], camera: Camera, labels: Sequence[str] | None) -> Spec:
    rows = []
    for layer in layers:
        shapes = solids.in_pixels(layer.geometries(), camera)
        lines, owners = shapely.get_parts(
            shapely.boundary(shapes) if layer.kind == "rings" else shapes, return_index=True
        )
        rows += _sized_rows(layer, _corners(lines), owners, labels)
    style = {"@@type": "PathLayer", "getPath": "@@=p", "getColor": "@@=c", "getWidth": "@@=s", "widthUnits": "pixels"}
    return style | {"capRounded": True, "jointRounded": True, "data": rows} | _from_pixels(camera)


def _text(layers: Sequence[Layer], camera: Camera, labels: Sequence[str] | None) -> Spec:
    """A white outline stands in for a plate, which would take a second shader."""
    rows = []
    for layer in layers:
        texts = _all_inert(layer.texts or ())
        rows += [row | {"w": text} for row, text in zip(_point_rows(layer, camera, labels), texts, strict=True)]
    font = {
        "characterSet": sorted(set("".join(row["w"] for row in rows))),
        "fontFamily": "sans-serif",
        "fontWeight": 700,
        "fontSettings": {"sdf": True, "fontSize": 48, "buffer": 10, "radius": 16},
        "outlineWidth": 7,
        "outlineColor": [255, 255, 255, 255],
    }
    style = {"@@type": "TextLayer", "getPosition": "@@=p", "getText": "@@=w", "getColor": "@@=c", "getSize": "@@=s"}
    return style | font | {"data": rows} | _from_pixels(camera)


_DRAWERS = {"polygons": _polygons, "dots": _dots, "paths": _paths, "text": _text}
