"""The map of a whole area."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from obsr_core.grid.cells import centre_children, parents, resolutions_of
from obsr_core.grid.rings import with_margin
from obsr_core.mapping.city_map import CityMap
from obsr_core.viz import cell_maps, colours
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.colours import Key, Scale
from obsr_core.viz.pictures import Extent, Layer, Picture, Tooltips

PREDICTION, WIDTH, PROBABILITY, UNUSUAL = "Prediction", "Interval width", "Probability", "Unusual"
_UNUSUAL_KEY = [("No", colours.SKY), ("Yes", colours.ORANGE)]
_DOT = (255, 255, 255)
# Beyond this, a city's cells are a pixel or two across, and take seconds to draw without a GPU.
MOST_AT_FIRST = 6000
_RINGS_IN_DETAIL = 2


def views_of(city_map: CityMap) -> list[str]:
    return [PREDICTION, PROBABILITY if city_map.summary.classes else WIDTH, UNUSUAL]


def values_of(city_map: CityMap, every_cell: bool) -> CellValues:
    table, names = city_map.table, city_map.summary.classes
    classes = {UNUSUAL: [name for name, _ in _UNUSUAL_KEY]}
    if names:
        classes[PREDICTION] = names
        columns = {PREDICTION: pd.Index(names).get_indexer(table["prediction"]), PROBABILITY: table["probability"]}
    else:
        columns = {PREDICTION: table["prediction"], WIDTH: table["high"] - table["low"]}
    columns[UNUSUAL] = table["unusual"].astype(int)
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    return CellValues(city_map.cells, arrays, classes, most_drawn=None if every_cell else MOST_AT_FIRST)


def target_title(city_map: CityMap) -> str:
    about = city_map.summary
    return f"{about.target} per cell" if about.counts else colours.with_unit(about.target, about.unit)


def picture_of(
    city_map: CityMap, values: CellValues, view: str, scale: str, dotted: bool, chosen: np.uint64 | None = None
) -> Picture:
    """Where the map is coarser than its cells, those around the chosen one are drawn as they are."""
    extent, target = Extent.of_cells(city_map.cells), target_title(city_map)
    if view == UNUSUAL:
        legend: Key | Scale = Key("Unlike any cell in training", _UNUSUAL_KEY)
    elif view in values.classes:
        legend = cell_maps.class_key(target, values.classes[view])
    else:
        meaning = {WIDTH: f"Width of the 90% interval: {target}", PROBABILITY: "Probability of the predicted class"}
        legend = colours.sequential(meaning.get(view, target), values.columns[view], scale)
    labels = city_map.table["label"]
    holds_data = (labels > 0 if city_map.summary.counts else labels.notna()).to_numpy() & dotted

    def drawn(part: CellValues, name: str, rows: np.ndarray) -> Picture:
        title = f"{view}, {city_map.summary.area}"
        if isinstance(legend, Key):
            picture = cell_maps.categorical(title, part, view, legend, extent)
        else:
            picture = cell_maps.choropleth(title, part, view, legend, extent)
        cells, tips = part.drawn[0].cells, part.drawn[0].tooltips
        marked = np.flatnonzero(np.isin(cells, parents(values.cells[rows], _resolution_of(part))))
        # A dot answers the pointer as its cell does, so the two are one layer on screen.
        texts = Tooltips(tips.labels, [[column[row] for row in marked.tolist()] for column in tips.columns])
        dots = Layer(f"{name}-dots", "cells", centre_children(cells[marked]), _DOT, texts, 0.85, keys=cells[marked])
        return replace(picture, layers=[replace(picture.layers[0], name=name, opacity=1), dots])

    picture, resolution = drawn(values, "cells", holds_data), _resolution_of(values)
    # A coarser cell takes the commonest answer, which would hide a few unusual ones.
    near = values.columns[UNUSUAL].astype(bool) & (view == UNUSUAL)
    if chosen is not None:
        near |= np.isin(
            parents(values.cells, resolution), with_margin(parents(np.array([chosen]), resolution), _RINGS_IN_DETAIL)
        )
    if picture.notes and near.any():
        detail = drawn(replace(values.take(near), most_drawn=None), "detail", holds_data & near)
        picture = replace(picture, layers=[*picture.layers, *detail.layers])
    key = [Key("", [("A white dot: the cell holds data", _DOT)])] if dotted else []
    return replace(picture, table=lambda: city_map.table, legends=[*picture.legends, *key])


def _resolution_of(values: CellValues) -> int:
    """As it is drawn."""
    return int(resolutions_of(values.drawn[0].cells[:1])[0])
