"""The map of a whole area."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from obsr_core.grid.cells import cells_to_polygons, centre_children
from obsr_core.mapping.city_map import CityMap
from obsr_core.viz import cell_maps, colours
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.colours import Key
from obsr_core.viz.pictures import Extent, Layer, Picture

PREDICTION, WIDTH, PROBABILITY, UNUSUAL = "Prediction", "Uncertainty", "Probability", "Unusual"
_UNUSUAL_KEY = [("No", colours.SKY), ("Yes", colours.ORANGE)]
_DOT = (255, 255, 255)


def views_of(city_map: CityMap) -> list[str]:
    return [PREDICTION, PROBABILITY if city_map.summary.classes else WIDTH, UNUSUAL]


def values_of(city_map: CityMap) -> CellValues:
    table = city_map.table
    names = city_map.summary.classes
    classes = {UNUSUAL: [name for name, _ in _UNUSUAL_KEY]}
    if names:
        classes[PREDICTION] = names
        columns = {PREDICTION: pd.Index(names).get_indexer(table["prediction"]), PROBABILITY: table["probability"]}
    else:
        columns = {PREDICTION: table["prediction"], WIDTH: table["high"] - table["low"]}
    columns[UNUSUAL] = table["unusual"].astype(int)
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    return CellValues(city_map.cells, arrays, classes, about=city_map.summary.target)


def target_title(city_map: CityMap) -> str:
    about = city_map.summary
    return f"{about.target} per cell" if about.counts else colours.with_unit(about.target, about.unit)


def picture_of(city_map: CityMap, values: CellValues, view: str, scale: str, dotted: bool) -> Picture:
    extent = Extent.of_cells(city_map.cells)
    target = target_title(city_map)
    title = f"{view}, {city_map.summary.area}"
    if view == UNUSUAL:
        key = Key("Unlike any cell that the model learned from", _UNUSUAL_KEY)
        # A coarser cell takes the commonest answer, which would hide a few unusual ones.
        picture = cell_maps.categorical(title, values, view, key, extent)
        if picture.notes:
            unusual = Layer("unusual", "cells", values.cells[values.columns[UNUSUAL] > 0], colours.ORANGE)
            picture = replace(picture, layers=[*picture.layers, unusual])
    elif view in values.classes:
        picture = cell_maps.categorical(title, values, view, cell_maps.class_key(target, values.classes[view]), extent)
    else:
        meaning = {WIDTH: f"Width of the 90% interval: {target}", PROBABILITY: "Probability of the predicted class"}
        legend = colours.sequential(meaning.get(view, target), values.columns[view], scale)
        picture = cell_maps.choropleth(title, values, view, legend, extent)
    layers = [replace(picture.layers[0], opacity=1), *picture.layers[1:]]
    legends = list(picture.legends)
    if dotted:
        layers.append(
            Layer("dots", "areas", cells_to_polygons(centre_children(values.cells[city_map.table["points"] > 0])), _DOT)
        )
        legends.append(Key("", [("A white dot: the cell holds data", _DOT)]))
    return replace(picture, layers=layers, legends=legends, table=lambda: city_map.table)
