"""Maps with a value or a class for each cell."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from obsr_core.grid.cells import cells_to_hex, distinct, parents, resolutions_of
from obsr_core.grid.sphere import haversine_m
from obsr_core.scoring.names import number
from obsr_core.viz.colours import RED, Colour, Key, Scale
from obsr_core.viz.pictures import Extent, Layer, Picture

MOST_CELLS = 40_000
MOST_POINTS = 10_000
CELLS = "cells"


@dataclass(frozen=True)
class CellValues:
    """Named columns of numbers for some cells. Their names are the tooltips' labels."""

    cells: np.ndarray
    columns: Mapping[str, np.ndarray]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"cell": cells_to_hex(self.cells).to_pandas(), **self.columns})

    def drawn(self) -> tuple[CellValues, list[str]]:
        """At most MOST_CELLS cells, and a note where that took coarser ones."""
        cells, note = _coarse_enough(self.cells)
        if not note:
            return self, []
        means = pd.DataFrame(dict(self.columns)).groupby(cells).mean()
        columns = {name: means[name].to_numpy() for name in self.columns}
        return CellValues(means.index.to_numpy(), columns), [f"{note}, each with the mean of its cells. {_ALL_COUNT}"]

    def inside(self, cell: np.uint64) -> np.ndarray:
        """Which cells a clicked one stands for."""
        return parents(self.cells, int(resolutions_of(np.array([cell]))[0])) == cell

    def tooltips(self) -> list[str]:
        lines = []
        for name, values in self.columns.items():
            unique, codes = np.unique(values, return_inverse=True)
            texts = [f"{name}: {'no value' if np.isnan(value) else number(value)}" for value in unique.tolist()]
            lines.append(np.array(texts, object)[codes])
        return ["\n".join(parts) for parts in zip(*lines, strict=True)]


_ALL_COUNT = "Figures and data downloads use every cell."


def _coarse_enough(cells: np.ndarray) -> tuple[np.ndarray, str]:
    if len(cells) <= MOST_CELLS:
        return cells, ""
    resolution = int(resolutions_of(cells[:1])[0]) - 1
    while len(distinct(parents(cells, resolution))) > MOST_CELLS:
        resolution -= 1
    return parents(cells, resolution), f"{len(cells):,} cells are too many to draw, so this is resolution {resolution}"


def choropleth(
    title: str, values: CellValues, column: str, scale: Scale, extent: Extent, raised: bool = False
) -> Picture:
    drawn, notes = values.drawn()
    shown, heights = drawn.columns[column], None
    if raised:
        tallest_m = haversine_m(extent.south, extent.west, extent.north, extent.east) / 7
        lifted = np.nan_to_num(shown - min(np.nanmin(shown), 0))
        heights = lifted / (lifted.max() or 1) * tallest_m
    layer = Layer(CELLS, "cells", drawn.cells, scale.colours(shown), drawn.tooltips(), 0.9, 1.2, heights)
    return Picture(title, [layer], [scale], extent, values.table, notes)


def class_map(
    title: str, cells: np.ndarray, classes: np.ndarray, key: Sequence[tuple[str, Colour]], extent: Extent
) -> Picture:
    """`classes` are places in `key`."""
    names, (coarse, note) = np.array([name for name, _ in key]), _coarse_enough(cells)
    drawn = pd.DataFrame({"cell": coarse, "kind": classes}).value_counts().reset_index().drop_duplicates("cell")
    kinds = drawn["kind"].to_numpy()
    colours = np.array([colour for _, colour in key])[kinds]
    return Picture(
        title,
        [Layer(CELLS, "cells", drawn["cell"].to_numpy(), colours, names[kinds].tolist(), 0.9, 1.2)],
        [Key("", [key[kind] for kind in np.unique(classes)])],
        extent,
        lambda: CellValues(cells, {"class": names[classes]}).table(),
        [f"{note}, each with its commonest class. {_ALL_COUNT}"] * bool(note),
    )


def component_map(title: str, cells: np.ndarray, components: np.ndarray, shares: np.ndarray, extent: Extent) -> Picture:
    """The first three principal components as red, green and blue."""
    values = CellValues(cells, {f"Component {place + 1}": components[:, place] for place in range(3)})
    drawn, notes = values.drawn()
    colours = component_colours(np.column_stack(list(drawn.columns.values())))
    entries = [(f"{place + 1} ({shares[place]:.0%})", 45 + 190 * np.eye(3)[place]) for place in range(3)]
    key = Key("Like colours, like vectors. Components (share of variance):", entries)
    return Picture(
        title, [Layer(CELLS, "cells", drawn.cells, colours, drawn.tooltips())], [key], extent, values.table, notes
    )


def component_colours(components: np.ndarray) -> np.ndarray:
    return (25 + 215 * pd.DataFrame(components[:, :3]).rank(pct=True).to_numpy()).astype(int)


def with_marks(picture: Picture, cells: np.ndarray, name: str, ink: Colour, size_px: float = 2.5) -> Picture:
    """Outline some cells."""
    layer = Layer(name, "rings", cells[:MOST_POINTS], ink, size_px=size_px)
    return replace(picture, layers=[*picture.layers, layer])


def row_tooltips(rows: pa.Table, labels: Mapping[str, str]) -> list[str]:
    """A line for each labelled column that a row has a value in."""
    shown = rows.select([column for column in labels if column in rows.column_names]).to_pylist()
    return [
        "\n".join(
            f"{labels[column]}: {number(value) if isinstance(value, float) else str(value)[:80]}"
            for column, value in row.items()
            if value is not None
        )
        or "A point"
        for row in shown
    ]


def with_points(picture: Picture, points: pa.Table, total: int, value_label: str) -> Picture:
    tooltips = row_tooltips(points, {"value": value_label, "category": "Category", "time": "Time"})
    shapes = np.asarray(shapely.points(points["lon"].to_numpy(), points["lat"].to_numpy()))
    sampled = [f"The dots are a sample of {len(points):,} of {total:,} points."] * (len(points) < total)
    return replace(
        picture,
        layers=[*picture.layers, Layer("points", "dots", shapes, RED, tooltips, 0.85, size_px=1.6)],
        legends=[*picture.legends, Key("", [("Point", RED)])],
        notes=[*picture.notes, *sampled],
    )


def preview_map(points: pa.Table, are_trips: bool) -> Picture:
    lat, lon = points["lat"].to_numpy(), points["lon"].to_numpy()
    note = f"A preview of {len(points):,} positions from the start of the data, before cleaning."
    empty = Picture("Preview", [], [], Extent.of_points(lat, lon), lambda: _with_geometry(points), [note])
    return replace(
        with_points(empty, points, 0, "Value"), legends=[Key("", [("GPS fix" if are_trips else "Point", RED)])]
    )


def _with_geometry(points: pa.Table) -> pd.DataFrame:
    return points.to_pandas().assign(geometry=shapely.points(points["lon"].to_numpy(), points["lat"].to_numpy()))
