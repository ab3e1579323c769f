"""The Trajectories page."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.datasets.targets import aggregate
from obsr_core.results import titles
from obsr_core.results.trip_errors import CONFIDENT_AND_WRONG, LARGEST_ERROR, Journeys
from obsr_core.runs.store import Run
from obsr_core.scoring.names import duration
from obsr_core.tasks.base import Predicts
from obsr_core.ui.shared import address, cell_details, layout, maps, memo, playing, scores, widgets
from obsr_core.ui.shared.view import View, link
from obsr_core.ui.trajectories import forecast
from obsr_core.ui.trajectories.forecast import named
from obsr_core.viz import cell_maps, charts, colours, leads, score_charts, trip_maps
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.pictures import Extent

TRIP = "Trips"
_FAILURES = "Where it fails"
_DURATIONS = "Durations"
_HORIZONS = "By horizon"
_DIRECTIONS = "Directions"
_DETAILS = "Details"
_MOST_LISTED = 1000


def show(view: View) -> None:
    if view.result_page != "Trajectories":
        layout.heading(view.title)
        st.info("This page shows predictions for trips, and this dataset has none.")
        link("Trajectories", "Try the harbor's vessels", address.on_dataset("harbor_vessels"))
        link("Predictions", "See this dataset's predictions")
        return
    if (run := scores.open_page(view)) is None:
        return
    layout.Lead(leads.of_run(run, "trips"))
    with layout.toolbar():
        if run.task_spec.predicts == Predicts.PATH:
            tab = widgets.tabs([TRIP, _FAILURES], more=[_HORIZONS, _DIRECTIONS, _DETAILS])
        else:
            tab = widgets.tabs([TRIP, _DURATIONS, _DETAILS])
        with st.popover("Compare", type="tertiary"):
            rivals = choose_rivals(run, view)
    journeys = memo.journeys(run)
    if tab == TRIP:
        playing.part(_trip, view, [run, *rivals])
    elif tab == _FAILURES:
        failures(run, journeys)
    elif tab == _DURATIONS:
        durations(run, journeys)
    elif tab == _HORIZONS:
        horizons([run, *rivals])
    elif tab == _DIRECTIONS:
        widgets.chart(score_charts.confusion(journeys.confusion(), run.directions or []), "confusion")
        st.caption("The first predicted move of each test trip, by compass point. A perfect model fills the diagonal.")
    scores.comparisons(run, rivals)
    if tab == _DETAILS:
        scores.details(view, run)
    else:
        scores.caveats(view, run)
    scores.command(run)


def choose_rivals(run: Run, view: View) -> list[Run]:
    others = scores.rivals_of(run, view)
    chosen = address.several(
        "Compare with",
        "versus",
        list(others),
        len(trip_maps.RUN_COLOURS) - 1,
        format_func=widgets.told_apart({key: titles.short_title(each) for key, each in reversed(others.items())}).get,
        placeholder="Choose runs" if others else "No other run has this test set",
        width=330,
        disabled=not others,
    )
    return [others[key] for key in chosen]


def open_trip(trip: str) -> None:
    # A search that the trip does not match would put another in its place.
    search = address.state().get("find") or ""
    address.pick(address.OF_A_TRIP, trip=trip, tab=TRIP, find=search if search and search in trip else None)


def _trip_table(run: Run, trips: pd.DataFrame, key: str, current: str | None = None, height: int = 300) -> None:
    """A click anywhere on a row opens its trip."""
    listed, column = trips.head(_MOST_LISTED), st.column_config.NumberColumn
    shown = {
        "id": st.column_config.TextColumn("Trip"),
        "error": st.column_config.TextColumn("Off by", alignment="right"),
        "cells": column("Cells", help="The length of the whole trip."),
    }
    if address.state().get("order") == CONFIDENT_AND_WRONG and "confidence" in listed:
        shown["confidence"] = column("Sure", format="%.0f%%", help="The probability of its wrong first move.")

    def picked() -> None:
        if cells := st.session_state[key]["selection"]["cells"]:
            open_trip(listed["id"].iloc[cells[0][0]])

    frame = listed[list(shown)].assign(id=np.where(listed["id"] == current, "▶ ", "") + listed["id"])
    frame["error"] = listed["error"].map(
        duration if run.task_spec.predicts == Predicts.DURATION else "{:,.0f} m".format
    )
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


def _trip(view: View, runs: Sequence[Run]) -> None:
    stage = layout.stage()
    with stage.panel:
        row = _choose_trip(runs[0], memo.journeys(runs[0]))
        draw = forecast.continuation if runs[0].task_spec.predicts == Predicts.PATH else forecast.duration
        draw(view, runs, row, stage)


def _choose_trip(run: Run, journeys: Journeys) -> int:
    bar = st.container(horizontal=True, vertical_alignment="center", wrap=False)
    title_place = bar.empty()
    with bar.popover("Choose"), st.container(width=380):
        with st.container(horizontal=True):
            order = address.choice(st.selectbox, "Order", "order", journeys.orders, clears=address.OF_A_TRIP)
            search = address.text("Find", "find", placeholder="Trip id")
        trips = journeys.ordered(order, search)
        wanted = address.state().get("trip")
        row = journeys.row_of(wanted)
        if wanted and row is None:
            gone = f"The trip {wanted[:80]} is not among this run's test trips. The page shows another."
            address.lost(gone, address.OF_A_TRIP)
        if row is None or (search and len(trips) and row not in trips.index):
            row = int(trips.index[0] if len(trips) else 0)
        trip = journeys.trips["id"][row]
        address.put(() if trip == wanted or not wanted else address.OF_A_TRIP, trip=trip)
        if len(trips):
            _trip_table(run, trips, f"trips-{run.id}-{order}-{search}", trip)
        else:
            st.info("No test trip has that in its id.")
    title_place.markdown(f"**Trip {escape_markdown(trip)}**", width="stretch")
    following = trips["id"].iloc[(trips.index.get_indexer([row])[0] + 1) % len(trips)] if len(trips) else trip
    bar.button("Next", on_click=open_trip, args=[following], disabled=following == trip)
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
        titles = "Trip length (cells)", "Mean error (min)"
        widgets.chart(
            charts.error_by(trips["cells"].to_numpy(), trips["error"].to_numpy() / 60, *titles, "trips"), "by-length"
        )


def horizons(runs: Sequence[Run]) -> None:
    metrics = {"Distance off": "haversine", "Cells right": "accuracy", "Path mismatch": "dtw"}
    metric = metrics[widgets.tabs(list(metrics), "measure")]
    widgets.chart(score_charts.by_horizon(named(runs), metric), "horizons")
    st.caption("Each score covers a trip's first k predicted steps, or all where it has fewer. Bars are 95% intervals.")


def failures(run: Run, journeys: Journeys) -> None:
    cells, sums, counts = aggregate(journeys.trips["last_known"].to_numpy(), journeys.trips["error"].to_numpy())
    title = "Mean error of trips predicted from here (m)"
    values = CellValues(cells, {title: sums / counts, "Trips": counts})
    scale = colours.sequential(title, sums / counts)
    picture = cell_maps.choropleth(f"Errors, {run.title}", values, title, scale, Extent.of_cells(cells))
    cell = cell_details.chosen_cell(values)
    stage = layout.stage()
    maps.show(cell_details.marked(picture, cell), stage, run.dataset, "failures", maps.select_cell)
    with stage.panel:
        if cell is None:
            widgets.hint("Each cell shows the test trips that are forecast from there. Click one to list them.")
            scores.summary(run, most=2)
        else:
            widgets.answer_title("Trips forecast from this cell", maps.select_cell)
            _trip_table(run, journeys.ordered(LARGEST_ERROR, start=cell), f"failures-{run.id}-{cell}", height=380)
