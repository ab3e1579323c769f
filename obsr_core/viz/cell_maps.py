"""Maps with a value or a class for each cell or polygon."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from obsr_core.datasets.browsing import with_class_names
from obsr_core.grid.cells import parents, resolutions_of
from obsr_core.grid.sphere import haversine_m
from obsr_core.scoring.names import number
from obsr_core.viz.cell_values import CellValues, Outlines
from obsr_core.viz.colours import GREY, RED, Colour, Key, Scale, class_colours, sequential
from obsr_core.viz.pictures import Extent, Layer, Picture

MOST_POINTS = 10_000
CELLS = "cells"
_MOST_CORNERS = 50_000
# Borders take several times as long to draw as fills.
_MOST_BORDER_CORNERS = 5000


def extent_of(values: CellValues) -> Extent:
    return Extent.of_shapes(values.outlines.shapes) if values.outlines else Extent.of_cells(values.cells)


def _light_enough(shapes: np.ndarray) -> tuple[np.ndarray, list[str]]:
    if shapely.get_num_coordinates(shapes).sum() <= _MOST_CORNERS:
        return shapes, []
    note = "The outlines are simplified for drawing. Data downloads have them in full."
    return shapely.simplify(shapes, np.sqrt(shapely.area(shapes)) / 40), [note]


def _filled(
    drawn: CellValues, colours: np.ndarray, heights_m: np.ndarray | None = None
) -> tuple[list[Layer], list[str]]:
    layer = Layer(CELLS, "cells", drawn.cells, colours, drawn.tooltips, 0.9, heights_m=heights_m)
    if not drawn.outlines:
        return [layer], []
    shapes, notes = _light_enough(drawn.outlines.shapes)
    layers = [replace(layer, kind="polygons", shapes=shapes, keys=drawn.cells)]
    if heights_m is None and shapely.get_num_coordinates(shapes).sum() <= _MOST_BORDER_CORNERS:
        layers.append(Layer("borders", "lines", shapely.boundary(shapes), GREY, opacity=0.6, size_px=0.4))
    return layers, notes


def choropleth(
    title: str, values: CellValues, column: str, scale: Scale, extent: Extent, raised: bool = False
) -> Picture:
    drawn, notes = values.drawn
    shown, heights = drawn.columns[column], None
    if raised:
        tallest_m = haversine_m(extent.south, extent.west, extent.north, extent.east) / 7
        lifted = np.nan_to_num(shown - min(np.nanmin(shown), 0))
        heights = lifted / (lifted.max() or 1) * tallest_m
    layers, simplified = _filled(drawn, scale.colours(shown), heights)
    return Picture(title, layers, [scale], extent, values.table, notes + simplified)


def categorical(title: str, values: CellValues, column: str, key: Key, extent: Extent) -> Picture:
    """`key` has an entry for each of the column's classes. The legend keeps those that occur in any like column."""
    drawn, notes = values.drawn
    layers, simplified = _filled(
        drawn, np.array([colour for _, colour in key.entries])[drawn.columns[column].astype(int)]
    )
    alike = [values.columns[name] for name, names in values.classes.items() if names == values.classes[column]]
    legend = Key(key.title, [key.entries[int(place)] for place in np.unique(alike)])
    return Picture(title, layers, [legend], extent, values.table, notes + simplified)


def class_key(title: str, names: Sequence[str]) -> Key:
    return Key(title, list(zip(names, class_colours(len(names)).tolist(), strict=True)))


def class_map(
    title: str,
    cells: np.ndarray,
    classes: np.ndarray,
    key: Sequence[tuple[str, Colour]],
    extent: Extent,
    outlines: Outlines | None = None,
) -> Picture:
    """`classes` are places in `key`."""
    values = CellValues(cells, {"class": classes}, {"class": [name for name, _ in key]}, outlines)
    return categorical(title, values, "class", Key("", key), extent)


def component_map(title: str, cells: np.ndarray, components: np.ndarray, shares: np.ndarray, extent: Extent) -> Picture:
    """The first three principal components as red, green and blue."""
    values = CellValues(cells, {f"Pattern {place + 1}": components[:, place] for place in range(3)})
    drawn, notes = values.drawn
    colours = component_colours(np.column_stack(list(drawn.columns.values())))
    entries = [(f"Pattern {place + 1} ({shares[place]:.0%})", 45 + 190 * np.eye(3)[place]) for place in range(3)]
    key = Key("Each colour mixes its three main patterns, which hold this share of its variation:", entries)
    return Picture(
        title, [Layer(CELLS, "cells", drawn.cells, colours, drawn.tooltips)], [key], extent, values.table, notes
    )


def component_colours(components: np.ndarray) -> np.ndarray:
    return (25 + 215 * pd.DataFrame(components[:, :3]).rank(pct=True).to_numpy()).astype(int)


def with_marks(picture: Picture, cells: np.ndarray, name: str, ink: Colour, size_px: float = 2.5) -> Picture:
    """Outline some cells or, on a map of polygons, those that have these keys."""
    layer = Layer(name, "rings", cells[:MOST_POINTS], ink, size_px=size_px, keeps_size=True)
    if picture.layers and (keys := picture.layers[0].keys) is not None:
        rings = shapely.get_parts(shapely.boundary(picture.layers[0].shapes[np.isin(keys, cells)]))
        layer = replace(layer, kind="lines", shapes=rings)
    return replace(picture, layers=[*picture.layers, layer])


def with_focus(picture: Picture, values: CellValues, rows: np.ndarray) -> Picture:
    """Fade all but some rows of the values that it was drawn from."""
    whole, *others = picture.layers
    drawn = whole.shapes if whole.keys is None else whole.keys
    wanted = parents(values.cells[rows], int(resolutions_of(drawn[:1])[0]))
    kept = np.isin(drawn, wanted)
    focus = replace(whole, name="focus", shapes=whole.shapes[kept], colours=np.asarray(whole.colours)[kept])
    focus = replace(focus, texts=None, keys=None, opacity=1)
    return replace(picture, layers=[replace(whole, opacity=0.15), focus, *others])


def row_tooltips(rows: pa.Table, labels: Mapping[str, str]) -> list[str]:
    """A line for each labelled column that a row has a value in."""
    shown = rows.select([column for column in labels if column in rows.column_names]).to_pylist()
    return [
        "\n".join(
            f"{labels[column]}: {number(value) if isinstance(value, float) else str(value)[:80]}"
            for column, value in row.items()
            if value is not None
        )
        or "No value"
        for row in shown
    ]


def with_points(picture: Picture, points: pa.Table, total: int, value_label: str) -> Picture:
    tooltips = row_tooltips(points, {"value": value_label, "category": "Category", "time": "Time"})
    shapes = np.asarray(shapely.points(points["lon"].to_numpy(), points["lat"].to_numpy()))
    sampled = [f"The dots are a sample of {len(points):,} of {total:,} points."] * (len(points) < total)
    return replace(
        picture,
        layers=[*picture.layers, Layer("points", "dots", shapes, RED, tooltips, 0.85, 1.6, keeps_size=True)],
        legends=[*picture.legends, Key("", [("Point", RED)])],
        notes=[*picture.notes, *sampled],
    )


def preview_map(points: pa.Table, item: str, classes: Sequence[str] = (), shapes: np.ndarray | None = None) -> Picture:
    """Points, or else `shapes`, in the colours of their values. With `classes`, a value is a place among them."""
    lat, lon, values = (points[name].to_numpy() for name in ("lat", "lon", "value"))
    items = item + ("es" if item.endswith("x") else "s")
    note = f"A preview of {len(points):,} {items} from the start of the data, before cleaning."
    legend: Key | Scale = Key("", [(item[0].upper() + item[1:], RED)])
    colours = np.broadcast_to(RED, (len(points), 3))
    if classes:
        legend, codes = class_key("", classes), np.nan_to_num(values, nan=len(classes)).astype(int)
        colours = np.vstack([class_colours(len(classes)), (200, 200, 200)])[codes]
        points = with_class_names(points, classes)
    elif np.isfinite(values).any():
        legend = sequential("Value", values)
        colours = legend.colours(values)
    tooltips = row_tooltips(points, {"value": "Value"})
    layer = Layer("points", "dots", np.asarray(shapely.points(lon, lat)), colours, tooltips, 0.9, size_px=2.2)
    if shapes is None:
        return Picture("Preview", [layer], [legend], Extent.of_points(lat, lon), lambda: _with_geometry(points), [note])
    layer = replace(layer, kind="polygons", shapes=_light_enough(shapes)[0])
    table = points.to_pandas().assign(geometry=shapes)
    return Picture("Preview", [layer], [legend], Extent.of_shapes(shapes), lambda: table, [note])


def _with_geometry(points: pa.Table) -> pd.DataFrame:
    return points.to_pandas().assign(geometry=shapely.points(points["lon"].to_numpy(), points["lat"].to_numpy()))
