"""The parts of the Trajectories page."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.datasets.targets import aggregate
from obsr_core.results import titles
from obsr_core.results.trip_errors import CONFIDENT_AND_WRONG, Journeys
from obsr_core.runs.store import Run
from obsr_core.tasks.base import Predicts
from obsr_core.ui.shared import address, cell_details, maps, memo, scores, widgets
from obsr_core.ui.shared.view import View
from obsr_core.ui.trajectories import forecast
from obsr_core.ui.trajectories.forecast import MAP_SHARE, named
from obsr_core.viz import cell_maps, charts, colours, score_charts, trip_maps
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.pictures import Extent

TRIP = "Trips"
_MOST_LISTED = 1000


def choose_rivals(run: Run, view: View) -> list[Run]:
    others = scores.rivals_of(run, view)
    chosen = address.several(
        "Compare with",
        "versus",
        list(others),
        len(trip_maps.RUN_COLOURS) - 1,
        format_func=lambda key: f"{titles.short_title(others[key])} · {key[:6]}",
        placeholder="Compare with other runs" if others else "No other run on this split",
        width=330,
        disabled=not others,
        label_visibility="collapsed",
    )
    return [others[key] for key in chosen]


def open_trip(trip: str) -> None:
    address.pick(address.OF_A_TRIP, trip=trip, tab=TRIP)


def _trip_table(run: Run, trips: pd.DataFrame, key: str, current: str | None = None, height: int = 480) -> None:
    """A click anywhere on a row opens its trip."""
    listed, column = trips.head(_MOST_LISTED), st.column_config.NumberColumn
    shown = {
        "id": st.column_config.TextColumn("Trip"),
        "error": column("Error (s)" if run.task_spec.predicts == Predicts.DURATION else "Error (m)", format="%.0f"),
        "cells": column("Cells", help="The length of the whole trip."),
    }
    if address.state().get("order") == CONFIDENT_AND_WRONG and "confidence" in listed:
        shown["confidence"] = column("Sure", format="%.0f%%", help="The probability of its wrong first move.")

    def picked() -> None:
        if cells := st.session_state[key]["selection"]["cells"]:
            open_trip(listed["id"].iloc[cells[0][0]])

    frame = listed[list(shown)].assign(id=np.where(listed["id"] == current, "▶ ", "") + listed["id"])
    st.dataframe(
        frame,
        column_config=shown,
        hide_index=True,
        height=height,
        key=key,
        on_select=picked,
        selection_mode="single-cell",
    )
    st.caption(f"{len(listed):,} of {len(trips):,} trips. Click one to draw it.")


@widgets.part
def trips(view: View, runs: Sequence[Run]) -> None:
    table_side, map_side = st.columns([1 - MAP_SHARE, MAP_SHARE])
    with table_side:
        row = _choose_trip(runs[0], memo.journeys(runs[0]))
    with map_side:
        draw = forecast.continuation if runs[0].task_spec.predicts == Predicts.PATH else forecast.duration
        draw(view, runs, row)


def _choose_trip(run: Run, journeys: Journeys) -> int:
    with st.container(horizontal=True):
        order = address.choice(st.selectbox, "Order", "order", journeys.orders, clears=address.OF_A_TRIP)
        search = address.text("Find", "find", address.OF_A_TRIP, placeholder="Trip id")
    trips = journeys.ordered(order, search)
    if (row := journeys.row_of(wanted := address.state().get("trip"))) is None:
        if wanted:
            address.lost(
                f"The trip {wanted[:80]} is not among this run's test trips. The page shows another.", address.OF_A_TRIP
            )
        row = int(trips.index[0] if len(trips) else 0)
    address.put(trip=(trip := journeys.trips["id"][row]))
    _trip_table(run, trips, f"trips-{run.id}-{order}-{search}", trip)
    return row


def durations(run: Run, journeys: Journeys) -> None:
    trips, (scatter_side, length_side) = journeys.trips, st.columns(2)
    drawn = trips.iloc[charts.dots_to_draw(len(trips))]
    truth, prediction = (drawn[name].to_numpy() / 60 for name in ("truth", "prediction"))
    with scatter_side:
        titles, current = (
            ("True duration (min)", "Predicted duration (min)"),
            drawn["id"] == address.state().get("trip"),
        )
        scatter = charts.linked_scatter(truth, prediction, drawn["id"].tolist(), titles, current.to_numpy())
        widgets.chart(charts.with_diagonal(scatter, truth), f"durations-{run.id}", open_trip)
        st.caption(f"{len(drawn):,} of {len(trips):,} test trips. Click a dot to open its trip.")
    with length_side:
        titles = "Trip length (cells)", "Mean absolute error (s)"
        widgets.chart(
            charts.error_by(trips["cells"].to_numpy(), trips["error"].to_numpy(), *titles, "trips"), "by-length"
        )


def horizons(runs: Sequence[Run]) -> None:
    metrics = {"Distance": "haversine", "Accuracy": "accuracy", "Dynamic time warping": "dtw"}
    metric = metrics[widgets.tabs(list(metrics), "measure")]
    widgets.chart(score_charts.by_horizon(named(runs), metric), "horizons")
    st.caption("Each score covers a trip's first k predicted steps, or all where it has fewer. Bars are 95% intervals.")


def failures(run: Run, journeys: Journeys) -> None:
    cells, sums, counts = aggregate(journeys.trips["last_known"].to_numpy(), journeys.trips["error"].to_numpy())
    title = "Mean error of trips predicted from here (m)"
    values = CellValues(cells, {title: sums / counts, "Trips": counts})
    scale = colours.sequential(title, sums / counts)
    picture = cell_maps.choropleth(f"Errors, {run.title}", values, title, scale, Extent.of_cells(cells))
    cell, (map_side, list_side) = cell_details.chosen_cell(values), st.columns([MAP_SHARE, 1 - MAP_SHARE])
    with map_side:
        maps.show(cell_details.marked(picture, cell), run.dataset, "failures", MAP_SHARE, 440, maps.select_cell)
    with list_side:
        if cell is None:
            st.info("Each cell shows the test trips whose history ends there. Click one to list them.")
        else:
            st.markdown(f"**Trips predicted from cell {cell:x}**")
            _trip_table(run, journeys.ordered("Worst", start=cell), f"failures-{run.id}-{cell}", height=380)
