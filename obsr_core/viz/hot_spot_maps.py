"""A period's forecast as a map and as charts, beside the events that followed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import shapely

from obsr_core.grid.cells import cells_to_polygons, find, latlon_to_cells, resolutions_of
from obsr_core.results import titles
from obsr_core.runs.store import Run
from obsr_core.scoring.hot_spots import is_hot
from obsr_core.viz import cell_maps
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.charts import figure, plain
from obsr_core.viz.colours import BLUE, GREEN, GREY, ORANGE, RED, Colour, Key, Scale, css
from obsr_core.viz.pictures import Extent, Layer, Picture

EXPECTED = "Expected"
OCCURRED = "Occurred"
CAUGHT = BLUE
MISSED = (125, 130, 138)
MOST_EVENTS = 3000
# From pale to red, so that dots and outlines show on it.
_RAMP = np.array([(255, 247, 220), (254, 217, 140), (253, 150, 70), (222, 60, 35), (140, 10, 30)])


def scale_of(title: str, expected: np.ndarray) -> Scale:
    """Return one scale for all periods, so that a colour means the same in each."""
    top = float(np.quantile(expected, 0.995)) or float(expected.max()) or 1.0
    return Scale(title, top * np.linspace(0, 1, 5) ** 2, _RAMP)


def picture_of(
    title: str, values: CellValues, scale: Scale, extent: Extent, events: pd.DataFrame | None, ink: Colour
) -> Picture:
    """`events` has `lat` and `lon` for each one that followed. The coming period has none yet."""
    picture = cell_maps.choropleth(title, values, EXPECTED, scale, extent)
    hot_cells = values.cells[is_hot(values.columns[EXPECTED])]
    outlines = shapely.get_parts(
        shapely.boundary(shapely.union_all(shapely.buffer(cells_to_polygons(hot_cells), 1e-7, 1)))
    )
    outlines = outlines[~shapely.is_missing(outlines)]
    layers = [*picture.layers, Layer("hot spots", "lines", outlines, ink, size_px=1.3)]
    key = [("Outline: a hot spot", ink)]
    notes = list(picture.notes)
    if events is not None:
        resolution = int(resolutions_of(values.cells[:1])[0])
        is_caught = (
            find(hot_cells, latlon_to_cells(events["lat"].to_numpy(), events["lon"].to_numpy(), resolution)) >= 0
        )
        drawn = slice(None, None, len(events) // MOST_EVENTS + 1)
        dots = np.asarray(shapely.points(events["lon"], events["lat"]))[drawn]
        fills = np.where(is_caught[drawn, None], CAUGHT, MISSED)
        layers.append(Layer("events", "dots", dots, fills, size_px=3 if len(dots) < 300 else 1.6, keeps_size=True))
        key += [(f"Caught: {is_caught.sum():,}", CAUGHT), (f"Missed: {(~is_caught).sum():,}", MISSED)]
        if len(dots) < len(events):
            notes.append(f"The dots are {len(dots):,} of the {len(events):,} events.")
    return replace(picture, layers=layers, legends=[scale, Key("", key)], notes=notes)


def caught_by_area(table: pd.DataFrame) -> go.Figure:
    """Return the share of all periods' events that is caught, as the hot spots grow."""
    shares = np.linspace(0, 0.5, 101)

    def curve(column: str) -> np.ndarray:
        caught = np.zeros(len(shares))
        for _, period in table[table["in_area"]].groupby("period"):
            # Cells that tie are taken together, which a straight line between their ends does fairly.
            levels = period.groupby(-period[column])["truth"].agg(["size", "sum"]).cumsum()
            caught += np.interp(shares, np.append(0, levels["size"]) / len(period), np.append(0, levels["sum"]))
        return caught / max(table["truth"].sum(), 1)

    lines = [
        go.Scatter(x=shares, y=curve("truth"), name="Hindsight", line={"color": css(GREY), "dash": "dash"}),
        go.Scatter(x=shares, y=curve("prediction"), name="This forecast", line_color=css(RED)),
        go.Scatter(x=shares, y=shares, name="Chance", line={"color": css(GREY), "dash": "dot"}),
    ]
    return figure(
        lines, "Share of the area", "Share of the events caught", xaxis_tickformat=".0%", yaxis_tickformat=".0%"
    )


def by_period(run: Run) -> go.Figure:
    metric = run.task_spec.headline
    series = [("This forecast", run.by_period, RED)]
    for (name, floor), colour in zip(run.floors.items(), (GREY, GREEN, ORANGE), strict=False):
        if name != run.model:
            series.append((titles.floor_title(run, name), floor.by_period, colour))
    lines = [
        go.Scatter(
            x=list(scores), y=[each[metric] for each in scores.values()], name=plain(name), line_color=css(colour)
        )
        for name, scores, colour in series
    ]
    return figure(lines, "", "Caught in the top 5%", yaxis_tickformat=".0%", yaxis_rangemode="tozero")


def history_of_cell(counts: pd.Series, forecasts: pd.Series, events: str) -> go.Figure:
    """Both series are by the first day of each period."""
    traces = [
        go.Bar(x=counts.index, y=counts, name=OCCURRED, marker_color=css(GREY)),
        go.Scatter(x=forecasts.index, y=forecasts, name=EXPECTED, line_color=css(RED)),
    ]
    return figure(traces, "", events.capitalize(), 240)
