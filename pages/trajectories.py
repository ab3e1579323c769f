"""A trajectory run: from its scores to single trips."""

import streamlit as st

from obsr_core.tasks.base import Predicts
from obsr_core.ui.shared import address, memo, scores, widgets
from obsr_core.ui.shared.shell import page
from obsr_core.ui.shared.view import link
from obsr_core.ui.trajectories import trajectories
from obsr_core.viz import score_charts

TABS = {
    Predicts.PATH: [trajectories.TRIP, "By horizon", "Directions", "Where it fails", "Details"],
    Predicts.DURATION: ["Durations", trajectories.TRIP, "Details"],
}

with page("Trajectories") as view:
    widgets.heading(f"Trajectories: {view.title}")
    if not view.shows_trips:
        st.info("This page shows predictions for trips, and this dataset holds points.")
        link("Trajectories", "Try the harbor's vessels", address.on_dataset("harbor_vessels"))
        link("Predictions", "See this dataset's predictions")
        st.stop()
    if (run := scores.choose_run(view)) is None:
        st.stop()
    scores.summary(run)

    with st.container(horizontal=True):
        tab = widgets.tabs(
            TABS[run.task_spec.predicts], default=trajectories.TRIP if address.state().get("trip") else None
        )
        rivals = trajectories.choose_rivals(run, view)
    scores.comparisons(run, rivals)
    journeys = memo.journeys(run)

    if tab == trajectories.TRIP:
        trajectories.trips(view, [run, *rivals])
    elif tab == "Durations":
        trajectories.durations(run, journeys)
    elif tab == "By horizon":
        trajectories.horizons([run, *rivals])
    elif tab == "Directions":
        widgets.chart(score_charts.confusion(journeys.confusion(), run.directions or []), "confusion")
        st.caption("The first predicted move of each test trip, by compass point. A perfect model fills the diagonal.")
    elif tab == "Where it fails":
        trajectories.failures(run, journeys)
    else:
        scores.details(run)
    scores.command(run)
