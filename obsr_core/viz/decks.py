"""Pictures as deck.gl maps, made to draw quickly without a GPU."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass

from obsr_core.storage import workspace
from obsr_core.viz.deck_layers import Spec, described, groups, inert, shared_labels
from obsr_core.viz.pictures import WORLD_PX, Picture

PANEL_GAP_PERCENT = 1
ROWS_PREFIX = "data:application/json,"
_MOST_LETTERS_AS_ROWS = 100_000
# What a URL would read as an escape, a query or a fragment.
_URL_MARKS = "%?#"


@dataclass(frozen=True)
class Deck:
    """A map in the form that deck.gl's JSON converter reads, and the template of its tooltips."""

    spec: Spec
    tooltip: str


def to_deck(pictures: Sequence[Picture], width_px: int, height_px: int) -> Deck:
    """Return one map with the pictures side by side, so that they pan and zoom together.

    Streamlit has no way to give each view its own layers. So each picture is drawn on another copy of the world, 360°
    from the next, and each view looks at its copy.
    """
    count = len(pictures)
    camera = pictures[0].extent.camera(width_px // count, height_px)
    worlds = [place - count // 2 for place in range(count)]
    labels = shared_labels([layer for picture in pictures for layer in picture.layers])
    layers = []
    for picture, world in zip(pictures, worlds, strict=True):
        for group in groups([layer for layer in picture.layers if len(layer.shapes)], camera, labels):
            style, rows = described(group)
            east, north, up = style["coordinateOrigin"]
            own = {
                # deck.gl can keep the old rows of a layer whose id stays, so an id names what the layer shows.
                "id": f"{group.layers[0].name}-{workspace.fingerprint(group.key, world)}",
                "data": _packed(rows),
                "coordinateOrigin": [east - WORLD_PX * world, north, up],
            }
            layers.append(style | own)
    raised = any(layer.heights_m is not None for layer in pictures[0].layers)
    spec: Spec = {"initialViewState": camera | {"pitch": 50 * raised}, "layers": layers}
    if count > 1:
        spec["views"] = [_view(place, count, world) for place, world in enumerate(worlds)]
    lines = [f"{inert(label)}{{t{place}}}" for place, label in enumerate(labels or [""])]
    return Deck(spec, "\n".join(lines))


def _packed(rows: str) -> list[Spec] | str:
    """Return a layer's rows, which come as JSON, as they travel within the map. No request can then lose them.

    Many rows become a data URL. The browser's own parser reads that, once, where rows in the map's JSON are walked
    value by value after every change. A few stay rows, which are drawn without a blank frame before them.
    """
    if len(rows) <= _MOST_LETTERS_AS_ROWS:
        return json.loads(rows)
    for mark in _URL_MARKS:
        rows = rows.replace(mark, f"%{ord(mark):X}")
    return ROWS_PREFIX + rows


def _view(place: int, count: int, world: int) -> Spec:
    width = (100 - PANEL_GAP_PERCENT * (count - 1)) / count
    box = {"x": f"{place * (width + PANEL_GAP_PERCENT):.2f}%", "width": f"{width:.2f}%"}
    return {"@@type": "MapView", "id": f"panel-{place}", "controller": True, "worldOffset": world, **box}
