"""The views of the Predictions page that show a run's test set, alone or beside another run's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
import streamlit as st

from obsr_core.datasets.conditions import narrowed
from obsr_core.datasets.filters import Filter
from obsr_core.grid.cells import cells_to_hex, cells_to_polygons, hex_to_cells, parents
from obsr_core.items.points import Points
from obsr_core.items.samples import Samples
from obsr_core.results import titles
from obsr_core.runs.store import Run
from obsr_core.ui.predictions import confusion
from obsr_core.ui.predictions.confusion import PREDICTION, TRUTH
from obsr_core.ui.shared import address, cell_details, layout, maps, memo, scores, targets, widgets
from obsr_core.ui.shared.view import View
from obsr_core.viz import cell_maps, charts, colours, leads
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.colours import SCALES
from obsr_core.viz.pictures import Extent, Picture

ERROR, OTHER_ERROR, GAIN = "Error", "The other's error", "Which is closer"
OUTCOME, DUEL = "Outcome", "Which is right"
SIDE_BY_SIDE, COMPARE = "Side by side", "Compare"
_KEYS = {
    OUTCOME: [("Right", colours.BLUE), ("Wrong", colours.ORANGE)],
    DUEL: [
        ("Both", colours.SKY),
        ("Only this run", colours.BLUE),
        ("Only the other", colours.RED),
        ("Neither", colours.GREY),
    ],
}


def columns_of(run: Run) -> list[str]:
    return [PREDICTION, TRUTH, OUTCOME if run.classes else ERROR]


def _rows_on_show(run: Run, city: str | None) -> np.ndarray:
    frame = memo.predictions(run)
    in_city = (frame["city"] == city).to_numpy() if city and "city" in frame else np.zeros(len(frame), bool)
    return in_city if in_city.any() else ~in_city


def _in_counts(run: Run, scaled: pd.Series) -> pd.Series:
    """The OBSR paper scores counts on a scale from 0 to 1. A map shows the counts."""
    low, high = run.scaling or (0, 1)
    return low + (high - low) * scaled


def _is_of_rows(run: Run) -> bool:
    return issubclass(run.task_spec.kind, Points | Samples)


def _items_on_show(run: Run, city: str | None) -> pd.DataFrame:
    """Return the run's rows. Single rows are too small to draw, so each cell stands for those in it."""
    frame = memo.predictions(run)[_rows_on_show(run, city)]
    if run.scaling:
        frame = frame.assign(
            truth=_in_counts(run, frame["truth"]).round(), prediction=_in_counts(run, frame["prediction"])
        )
    if not _is_of_rows(run):
        return frame
    cells = cells_to_hex(parents(frame["key"].to_numpy(), run.resolution)).to_numpy(zero_copy_only=False)
    by_cell = frame[["truth", "prediction", "nearest_train_m"]].groupby(cells)
    return (by_cell.first() if run.classes else by_cell.mean()).reset_index(names="id")


def values_of(run: Run, view: View, rival: Run | None = None) -> tuple[CellValues, list[str]]:
    """Return what the maps show, and notes on it."""
    notes = [f"Each cell shows {'the first' if run.classes else 'the mean'} of its test rows."] * _is_of_rows(run)
    if run.task_spec.counts and run.options["empty"] == "skip":
        notes.append("Cells without any are left out, as in the OBSR paper.")
    frame = _items_on_show(run, view.city)
    theirs = _items_on_show(rival, view.city)["prediction"] if rival else None
    columns, classes = _class_columns(frame, theirs, run.classes) if run.classes else (_columns(frame, theirs), {})
    if "key" not in frame:
        return CellValues(hex_to_cells(frame["id"]), columns, classes, about=run.target), notes
    keys, shapes = frame["key"].to_numpy(), memo.outlines(run, view.stored)[_rows_on_show(run, view.city)]
    if (lost := shapely.get_dimensions(shapes) == 0).any():
        shapes[lost] = cells_to_polygons(parents(keys[lost], run.resolution))
        notes.append(f"This workspace lacks the outlines of {lost.sum():,} polygons. A cell within each stands for it.")
    return CellValues(keys, columns, classes, targets.named(view, frame["id"].to_numpy(), shapes), run.target), notes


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


def _target(run: Run) -> str:
    return f"{run.target.partition(',')[0]} per cell" if run.scaling else run.target


def picture_of(run: Run, values: CellValues, column: str, extent: Extent, scale: str = "Quantile") -> Picture:
    """Truth and prediction share one scale, and so do all errors."""
    heading = f"{column}, {run.title}, {titles.short_title(run)}"
    if run.classes:
        key = colours.Key(column, _KEYS[column]) if column in _KEYS else cell_maps.class_key(run.target, run.classes)
        picture, rows = cell_maps.categorical(heading, values, column, key, extent), confusion.chosen_rows(values)
        return picture if rows is None else cell_maps.with_focus(picture, values, rows)
    if column in (TRUTH, PREDICTION):
        both = np.append(values.columns[TRUTH], values.columns[PREDICTION])
        legend = colours.sequential(colours.with_unit(_target(run), run.unit), both, scale)
    else:
        unit = run.unit or _target(run).lower()
        title = f"Error in {unit}: blue is too low, and red too high"
        if column == GAIN:
            title = f"Blue: this run is closer. Red: the other run is. In {unit}"
        errors = np.concatenate([values.columns[name] for name in (ERROR, OTHER_ERROR) if name in values.columns])
        legend = colours.diverging(title, errors)
    return cell_maps.choropleth(heading, values, column, legend, extent)


@widgets.part
def show(run: Run, view: View, tab: str, scale: str) -> None:
    columns = [tab]
    if tab == SIDE_BY_SIDE:
        prediction, truth, fault = columns_of(run)
        columns = [prediction] if layout.is_phone() else [truth, prediction, fault]
    stage = layout.stage(wide=len(columns) > 1)
    values, cell = _show_maps(run, view, stage, columns, scale)
    if cell is None:
        with stage.panel:
            widgets.hint(f"Click a {values.item} to see its values.")
            if not run.options["folds"]:
                st.caption(f"Only the test set is drawn: the {run.noun} that were hidden from the model.")
            scores.summary(run, most=1 if run.scaling else 2)
            mean = "" if run.classes else values.written(TRUTH, values.columns[TRUTH].mean())
            scores.about(run, f"{mean} {run.unit}".strip() if mean else "")
    scores.caveats(view, run)
    if run.classes and widgets.wants_charts("the confusion matrix"):
        confusion.show(values)
    elif not run.classes and widgets.wants_charts("charts: predicted against true, and error by distance"):
        _show_charts(run, view.city, values, cell)


def compare(run: Run, view: View, lead: layout.Lead) -> None:
    stage = layout.stage()
    with stage.panel:
        rival = scores.choose_rival(run, view, "The other run")
        if rival is None:
            _show_maps(run, view, stage, columns_of(run)[-1:], SCALES[0])
            return
        column = DUEL if run.classes else address.choice(st.selectbox, "Map of", "layer", [GAIN, ERROR, OTHER_ERROR])
    found, sentence = memo.compare(run, rival, None)
    lead.say(leads.of_pair(run, rival, found))
    values, cell = _show_maps(run, view, stage, [column], SCALES[0], rival)
    with stage.panel:
        if cell is None:
            widgets.hint(f"Click a {values.item} to see both predictions.")
        st.markdown(scores.say(found.outcome, sentence))


def _show_maps(
    run: Run, view: View, stage: layout.Stage, columns: list[str], scale: str, rival: Run | None = None
) -> tuple[CellValues, np.uint64 | None]:
    """Draw the maps and the answer to a click. Return what they show, and the clicked cell."""
    values, notes = values_of(run, view, rival)
    own = view.of_run(run)
    cell = cell_details.chosen_cell(values)
    # The dataset's extent, so that another run leaves the maps where they are.
    extent = memo.extent(own.dataset, view.city, run.resolution) if own.stored else cell_maps.extent_of(values)
    pictures = [cell_details.marked(picture_of(run, values, column, extent, scale), cell) for column in columns]
    pictures = [replace(picture, notes=[*picture.notes, *notes]) for picture in pictures]
    if not run.classes and (boxed := widgets.in_box(values.columns[TRUTH], values.columns[PREDICTION])).any():
        pictures = [cell_maps.with_focus(picture, values, boxed) for picture in pictures]
    if len(columns) > 1:
        stage.map.html(f'<div class="obsr-panels">{"".join(f"<b>{column}</b>" for column in columns)}</div>')
    maps.show(pictures, stage, run.dataset, f"predictions-{len(columns)}", maps.select_cell)
    if cell is not None:
        with stage.panel:
            cell_details.show(own, values, cell, _rows_of(run, own))
    return values, cell


def _rows_of(run: Run, view: View) -> Filter:
    rows = Filter(run.city)
    return narrowed(view.stored, rows, run.options["where"])[0] if view.stored and run.options["where"] else rows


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
            "A rising line means that the model leans on known values nearby. A test set of whole areas goes further."
        )
