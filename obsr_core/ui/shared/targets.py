"""The dataset's target as several pages show it: its title, its values and its map."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from obsr_core.datasets.catalogue import TRAJECTORIES
from obsr_core.datasets.filters import Filter
from obsr_core.datasets.store import Dataset
from obsr_core.grid.cells import find
from obsr_core.ui.shared import maps, memo
from obsr_core.ui.shared.layout import Stage
from obsr_core.ui.shared.view import View
from obsr_core.viz import cell_maps, colours
from obsr_core.viz.cell_values import CellValues, Outlines
from obsr_core.viz.pictures import Picture


def target_title(dataset: Dataset) -> str:
    entry = dataset.entry
    if _is_counted(dataset):
        return f"{dataset.rows_are.capitalize()} per cell"
    return colours.with_unit(entry.target, entry.unit)


def _is_counted(dataset: Dataset) -> bool:
    return dataset.counts_points or dataset.kind == TRAJECTORIES


def named(view: View, ids: np.ndarray, shapes: np.ndarray) -> Outlines:
    names = memo.polygon_names(view.stored) if view.stored else {}
    return Outlines(ids, shapes, np.array([names.get(each, each) for each in ids], object) if names else None)


def outlines(view: View, keys: np.ndarray) -> Outlines | None:
    """Of some of the dataset's polygons, where it has any."""
    if not view.dataset.has_polygons:
        return None
    polygons = memo.polygons_of(view.dataset, view.where)
    rows = find(polygons.keys, keys)
    return named(view, polygons.ids.to_numpy(zero_copy_only=False)[rows], polygons.shapes[rows])


def cell_values(view: View, where: Filter) -> CellValues:
    title = target_title(view.dataset)
    classes = {title: view.dataset.classes} if view.dataset.classes else {}
    if view.dataset.has_polygons:
        polygons = memo.polygons_of(view.dataset, where)
        return CellValues(polygons.keys, {title: polygons.values}, classes, outlines(view, polygons.keys))
    targets = memo.occupied(view.dataset, view.resolution, where)
    columns = {title: targets.values}
    if not _is_counted(view.dataset):
        columns.setdefault(view.dataset.rows_are.capitalize(), targets.counts)
    return CellValues(targets.cells, columns, classes)


def target_map(view: View, values: CellValues, scale: str = "Quantile", raised: bool = False) -> Picture:
    title = target_title(view.dataset)
    heading, extent = f"{view.dataset.entry.title}: {title}", memo.extent(view.dataset, view.city, view.resolution)
    if classes := view.dataset.classes:
        return cell_maps.categorical(heading, values, title, cell_maps.class_key(title, classes), extent)
    legend = colours.sequential(title, values.drawn[0].columns[title], scale)
    picture = cell_maps.choropleth(heading, values, title, legend, extent, raised)
    notes = [f"Left out: {count:,} {reason}." for reason, count in view.dataset.record.dropped.items()]
    notes += ["The colours are spread evenly over the values' ranks."] * (scale == "Quantile")
    return replace(picture, notes=[*picture.notes, *notes])


def show_data(view: View, stage: Stage) -> None:
    """Draw the dataset itself, where there is no result to draw yet."""
    maps.show(target_map(view, cell_values(view, view.where)), stage, view.name, "data")
