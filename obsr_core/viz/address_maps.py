"""The map of valued addresses."""

import numpy as np
import pandas as pd
import shapely

from obsr_core.grid.cells import latlon_to_cells
from obsr_core.grid.spots import KEY_RESOLUTION
from obsr_core.mapping.valuing import Valued
from obsr_core.scoring.names import number
from obsr_core.viz import cell_maps, colours
from obsr_core.viz.colours import Colour, Key, Scale
from obsr_core.viz.pictures import Extent, Layer, Picture

MOST_DOTS = 5000


def drawn_rows(valued: Valued) -> np.ndarray:
    """Return the rows that get a dot: those with a position, thinned evenly where they are too many."""
    rows = np.flatnonzero(valued.placed)
    return rows[:: -(-len(rows) // MOST_DOTS)]


def keys_of(valued: Valued, rows: np.ndarray) -> np.ndarray:
    """Return what a click on each row's dot gives."""
    return latlon_to_cells(valued.addresses.lat[rows], valued.addresses.lon[rows], KEY_RESOLUTION)


def picture_of(valued: Valued, chosen: int | None, ink: Colour) -> Picture:
    about = valued.summary
    rows = drawn_rows(valued)
    shown = valued.table.iloc[rows]
    points = shapely.points(valued.addresses.lon, valued.addresses.lat)
    legend: Key | Scale
    if about.classes:
        legend = cell_maps.class_key(about.target, about.classes)
        fills = colours.class_colours(len(about.classes))[pd.Index(about.classes).get_indexer(shown["prediction"])]
        answers = [f"{name} ({chance:.0%})" for name, chance in shown[["prediction", "probability"]].to_numpy()]
    else:
        legend = colours.sequential(colours.with_unit(about.target, about.unit), shown["prediction"].to_numpy())
        fills = legend.colours(shown["prediction"].to_numpy())
        ends = shown[["prediction", "low", "high"]].to_numpy()
        answers = [f"{number(value)} ({number(low)} to {number(high)})" for value, low, high in ends]
    tooltips = [f"Row {row + 1:,}\n{answer}" for row, answer in zip(rows, answers, strict=True)]
    size_px = 5 if len(rows) < 500 else 2.5
    layers = [
        Layer(
            "addresses",
            "dots",
            points[rows],
            fills,
            tooltips,
            size_px=size_px,
            keys=keys_of(valued, rows),
            keeps_size=True,
        )
    ]
    if chosen is not None and valued.placed[chosen]:
        layers.insert(0, Layer("chosen", "dots", points[[chosen]], ink, size_px=size_px + 4, keeps_size=True))
    placed = int(valued.placed.sum())
    notes = [f"The dots are {len(rows):,} of {placed:,} addresses."] if len(rows) < placed else []
    extent = Extent.of_points(valued.addresses.lat[rows], valued.addresses.lon[rows], 0.01)
    points[~valued.placed] = None
    return Picture("Addresses", layers, [legend], extent, lambda: valued.table.assign(geometry=points), notes)
