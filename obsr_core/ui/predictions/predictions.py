"""The Predictions page, and which view of a run it shows."""

import streamlit as st

from obsr_core.runs.store import Run
from obsr_core.tasks.base import Predicts
from obsr_core.ui.predictions import addresses, held_out, hot_spots, whole_city
from obsr_core.ui.predictions.held_out import COMPARE, SIDE_BY_SIDE
from obsr_core.ui.shared import layout, maps, scores, widgets
from obsr_core.ui.shared.view import ADDRESSES, WHOLE_CITY, View, link
from obsr_core.viz import leads
from obsr_core.viz.colours import SCALES

_DETAILS = "Details"
_FORECAST = "Forecast"


def show(view: View) -> None:
    if view.result_page != "Predictions":
        layout.heading(view.title)
        st.info("This page shows predictions for places. This dataset holds trips, which have a page of their own.")
        link(view.result_page, f"Go to {view.result_page}")
        return
    if (run := scores.open_page(view)) is None:
        return
    lead = layout.Lead()
    if run.task_spec.predicts == Predicts.EVENTS:
        _of_events(run, view, lead)
    else:
        _of_places(run, view, lead)


def _of_events(run: Run, view: View, lead: layout.Lead) -> None:
    with layout.toolbar():
        tab = widgets.tabs([_FORECAST, COMPARE, _DETAILS])
    if tab == _FORECAST:
        hot_spots.show(run, view, lead)
    else:
        lead.say(leads.of_backtest(run))
    if tab == _DETAILS:
        scores.details(view, run)
    elif tab == COMPARE and (rival := scores.choose_rival(run, view, "The other run")):
        for metric in run.task_spec.main_metrics[:4]:
            scores.comparisons(run, [rival], metric)
    scores.command(run)


def _of_places(run: Run, view: View, lead: layout.Lead) -> None:
    beyond = [] if run.task_spec.no_map else [ADDRESSES] if run.is_of_points else [WHOLE_CITY, ADDRESSES]
    with layout.toolbar():
        options = [*held_out.columns_of(run), *beyond[:1]]
        tab = widgets.tabs(options, more=[*beyond[1:], SIDE_BY_SIDE, COMPARE, _DETAILS])
        scale = SCALES[0]
        if not run.classes and tab not in (ADDRESSES, _DETAILS):
            with st.popover("Style", type="tertiary"):
                scale = maps.choose_scale()
    if tab == WHOLE_CITY:
        whole_city.show(run, view, lead, scale)
    elif tab == ADDRESSES:
        addresses.show(run, view, lead)
    else:
        lead.say(leads.of_run(run, view.stored.rows_are if run.is_of_points and view.stored else run.noun))
        if tab == _DETAILS:
            scores.details(view, run)
        elif tab == COMPARE:
            held_out.compare(run, view, lead)
        else:
            held_out.show(run, view, tab, scale)
        scores.command(run)
