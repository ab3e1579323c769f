"""The parts of the Predictions page."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
import streamlit as st

from obsr_core.datasets.filters import Filter
from obsr_core.grid.cells import cells_to_hex, cells_to_polygons, hex_to_cells, parents
from obsr_core.results import titles
from obsr_core.runs.store import Run
from obsr_core.ui.predictions import confusion
from obsr_core.ui.predictions.confusion import PREDICTION, TRUTH
from obsr_core.ui.shared import cell_details, maps, memo, widgets
from obsr_core.ui.shared.view import View
from obsr_core.viz import cell_maps, charts, colours
from obsr_core.viz.cell_values import CellValues, Outlines
from obsr_core.viz.pictures import Extent, Picture

ERROR, OTHER_ERROR, GAIN = "Error", "The other's error", "Change in absolute error"
OUTCOME, DUEL = "Outcome", "Which is right"
# A third of the page cannot show more cells apart.
_MOST_IN_A_PANEL = 3000
_KEYS = {
    OUTCOME: [("Right", colours.BLUE), ("Wrong", colours.ORANGE)],
    DUEL: [
        ("Both", colours.SKY),
        ("Only this run", colours.BLUE),
        ("Only the other", colours.RED),
        ("Neither", colours.GREY),
    ],
}


def tabs_of(run: Run) -> dict[str, list[str]]:
    """The maps that each tab shows."""
    fault, compared = (OUTCOME, [DUEL]) if run.classes else (ERROR, [ERROR, OTHER_ERROR, GAIN])
    alone = {column: [column] for column in (TRUTH, PREDICTION, fault)}
    return {"Side by side": list(alone), **alone, "Compare": compared}


def has_scale(run: Run, columns: list[str]) -> bool:
    return not run.classes and bool({TRUTH, PREDICTION} & set(columns))


def _rows_on_show(run: Run, city: str | None) -> np.ndarray:
    frame = memo.predictions(run)
    in_city = (frame["city"] == city).to_numpy() if city and "city" in frame else np.zeros(len(frame), bool)
    return in_city if in_city.any() else ~in_city


def _items_on_show(run: Run, city: str | None) -> pd.DataFrame:
    """Return the run's rows. Single rows are too small to draw, so each cell stands for those in it."""
    frame = memo.predictions(run)[_rows_on_show(run, city)]
    if not run.is_of_points:
        return frame
    cells = cells_to_hex(parents(frame["key"].to_numpy(), run.resolution)).to_numpy(zero_copy_only=False)
    by_cell = frame[["truth", "prediction", "nearest_train_m"]].groupby(cells)
    return (by_cell.first() if run.classes else by_cell.mean()).reset_index(names="id")


def values_of(run: Run, view: View, rival: Run | None = None) -> CellValues:
    frame = _items_on_show(run, view.city)
    theirs = _items_on_show(rival, view.city)["prediction"] if rival else None
    if run.is_of_points:
        st.caption(f"Each cell shows {'the first' if run.classes else 'the mean'} of its test rows.")
    columns, classes = _class_columns(frame, theirs, run.classes) if run.classes else (_columns(frame, theirs), {})
    if "fold" in frame:
        columns["Fold"] = frame["fold"].to_numpy()
    if "key" not in frame:
        return CellValues(hex_to_cells(frame["id"]), columns, classes)
    keys, shapes = frame["key"].to_numpy(), memo.outlines(run, view.stored)[_rows_on_show(run, view.city)]
    if (lost := shapely.get_dimensions(shapes) == 0).any():
        shapes[lost] = cells_to_polygons(parents(keys[lost], run.resolution))
        st.caption(f"This workspace lacks the outlines of {lost.sum():,} polygons. A cell within each stands for it.")
    return CellValues(keys, columns, classes, Outlines(frame["id"].to_numpy(), shapes))


def _columns(frame: pd.DataFrame, theirs: pd.Series | None) -> dict[str, np.ndarray]:
    truth, prediction = frame["truth"].to_numpy(), frame["prediction"].to_numpy()
    columns = {TRUTH: truth, PREDICTION: prediction, ERROR: prediction - truth}
    if theirs is not None:
        other = theirs.to_numpy()
        columns |= {"Other prediction": other, OTHER_ERROR: other - truth}
        columns[GAIN] = np.abs(prediction - truth) - np.abs(other - truth)
    return columns


def _class_columns(
    frame: pd.DataFrame, theirs: pd.Series | None, names: list[str]
) -> tuple[dict[str, np.ndarray], dict[str, list[str]]]:
    """The columns, and the names of their classes."""
    places = pd.Index(names).get_indexer
    truth, prediction = places(frame["truth"]), places(frame["prediction"])
    columns = {TRUTH: truth, PREDICTION: prediction, OUTCOME: (prediction != truth).astype(int)}
    if theirs is not None:
        columns |= {"Other prediction": places(theirs), DUEL: 2 * columns[OUTCOME] + (places(theirs) != truth)}
    return columns, {column: [name for name, _ in _KEYS[column]] if column in _KEYS else names for column in columns}


def picture_of(run: Run, values: CellValues, column: str, extent: Extent, scale: str = "Quantile") -> Picture:
    """Truth and prediction share one scale, and so do all errors."""
    heading = f"{column}, {run.title}, {titles.short_title(run)}"
    if run.classes:
        key = colours.Key(column, _KEYS[column]) if column in _KEYS else cell_maps.class_key(run.target, run.classes)
        picture, rows = cell_maps.categorical(heading, values, column, key, extent), confusion.chosen_rows(values)
        return picture if rows is None else cell_maps.with_focus(picture, values, rows)
    if column in (TRUTH, PREDICTION):
        both = np.append(values.columns[TRUTH], values.columns[PREDICTION])
        legend = colours.sequential(colours.with_unit(run.target, run.unit), both, scale)
    else:
        title = "This run's absolute error − the other's" if column == GAIN else "Prediction − truth"
        errors = np.concatenate([values.columns[name] for name in (ERROR, OTHER_ERROR) if name in values.columns])
        legend = colours.diverging(colours.with_unit(title, run.unit or "0 to 1 scale" * bool(run.scaling)), errors)
    return cell_maps.choropleth(heading, values, column, legend, extent)


@widgets.part
def show(run: Run, view: View, columns: list[str], scale: str, rival: Run | None = None) -> None:
    values, own = values_of(run, view, rival), view.of_run(run)
    if len(columns) > 1 and not values.outlines:
        values = replace(values, most_drawn=_MOST_IN_A_PANEL)
    cell = cell_details.chosen_cell(values)
    # The dataset's extent, so that another run leaves the maps where they are.
    extent = memo.extent(own.dataset, view.city, run.resolution) if own.stored else cell_maps.extent_of(values)
    _show_maps(run, values, {column: picture_of(run, values, column, extent, scale) for column in columns}, cell)
    cell_details.show(own, values, cell, Filter(run.city))
    if run.classes and widgets.wants_charts("the confusion matrix"):
        confusion.show(values)
    elif not run.classes and widgets.wants_charts("charts: predicted against true, and error by distance"):
        _show_charts(run, view.city, values, cell)


def _show_maps(run: Run, values: CellValues, panels: dict[str, Picture], cell: np.uint64 | None) -> None:
    columns, pictures = list(panels), [cell_details.marked(picture, cell) for picture in panels.values()]
    if not run.classes and (boxed := widgets.in_box(values.columns[TRUTH], values.columns[PREDICTION])).any():
        pictures = [cell_maps.with_focus(picture, values, boxed) for picture in pictures]
    with st.container(gap="xsmall", key=f"panels-{len(columns)}"):
        st.html(f'<div class="obsr-panels">{"".join(f"<b>{column}</b>" for column in columns)}</div>')
        maps.draw(pictures, run.dataset, f"predictions-{len(columns)}", height_px=440, on_cell=maps.select_cell)
        legends = {legend.html(): legend for picture in pictures for legend in picture.legends}
        widths = [2, 1] if len(columns) == 3 else len(legends)
        for side, legend in zip(st.columns(widths), legends.values(), strict=True):
            side.html(legend.html())
        maps.footer(pictures, run.dataset, "predictions", legends=False)


def _show_charts(run: Run, city: str | None, values: CellValues, cell: np.uint64 | None) -> None:
    item = values.item
    chosen = np.zeros(len(values.cells), bool) if cell is None else values.inside(cell)
    rows = charts.dots_to_draw(len(chosen), np.flatnonzero(chosen))
    truth, prediction = values.columns[TRUTH], values.columns[PREDICTION]
    titles = colours.with_unit(TRUTH, run.unit), colours.with_unit(PREDICTION, run.unit)
    scatter_side, distance_side = st.columns(2)
    with scatter_side:
        st.markdown("**Predicted against true**")
        ids = cells_to_hex(values.cells[rows]).to_pylist()
        scatter = charts.linked_scatter(truth[rows], prediction[rows], ids, titles, chosen[rows])
        widgets.chart(charts.with_diagonal(scatter, truth), f"scatter-{run.id}", maps.select_cell, boxes=True)
        sampled = f" These are {len(rows):,} of {len(truth):,} {item}s." * (len(rows) < len(truth))
        st.caption(f"Click a dot, or use the box tool, to find {item}s on the map.{sampled}")
    with distance_side:
        st.markdown("**Error against distance to training data**")
        distance_m = _items_on_show(run, city)["nearest_train_m"].to_numpy()
        titles = f"Distance to the nearest training {item} (m)", colours.with_unit("Mean absolute error", run.unit)
        widgets.chart(charts.error_by(distance_m, values.columns[ERROR], *titles, f"{item}s"), "by-distance")
        st.caption(
            "A rising line means that the model leans on labels nearby. The blocks split tests longer distances."
        )
