"""The dataset's target as several pages show it: its title, its values and its map."""

from __future__ import annotations

import numpy as np

from obsr_core.datasets.filters import Filter
from obsr_core.datasets.store import Dataset
from obsr_core.grid.cells import find
from obsr_core.ui.shared import memo
from obsr_core.ui.shared.view import View
from obsr_core.viz import cell_maps, colours
from obsr_core.viz.cell_values import CellValues, Outlines
from obsr_core.viz.pictures import Picture


def target_title(dataset: Dataset) -> str:
    entry = dataset.entry
    if dataset.has_trips:
        return "Trip passes per cell"
    return f"{entry.target} per cell" if dataset.counts_points else colours.with_unit(entry.target, entry.unit)


def outlines(view: View, keys: np.ndarray) -> Outlines | None:
    """Of some of the dataset's polygons, where it has any."""
    if not view.dataset.has_polygons:
        return None
    polygons = memo.polygons_of(view.dataset, view.where)
    rows = find(polygons.keys, keys)
    return Outlines(polygons.ids.to_numpy(zero_copy_only=False)[rows], polygons.shapes[rows])


def cell_values(view: View, where: Filter) -> CellValues:
    title = target_title(view.dataset)
    classes = {title: view.dataset.classes} if view.dataset.classes else {}
    if view.dataset.has_polygons:
        polygons = memo.polygons_of(view.dataset, where)
        return CellValues(polygons.keys, {title: polygons.values}, classes, outlines(view, polygons.keys))
    targets = memo.occupied(view.dataset, view.resolution, where)
    counted = view.has_trips or view.dataset.counts_points
    return CellValues(
        targets.cells,
        {title: targets.values} | ({} if counted or title == "Points" else {"Points": targets.counts}),
        classes,
    )


def target_map(view: View, values: CellValues, scale: str = "Quantile", raised: bool = False) -> Picture:
    title = target_title(view.dataset)
    heading, extent = f"{view.dataset.entry.title}: {title}", memo.extent(view.dataset, view.city, view.resolution)
    if classes := view.dataset.classes:
        return cell_maps.categorical(heading, values, title, cell_maps.class_key(title, classes), extent)
    legend = colours.sequential(title, values.drawn[0].columns[title], scale)
    return cell_maps.choropleth(heading, values, title, legend, extent, raised)
