"""A run on places: truth, prediction and error on the map, the whole city, and new addresses."""

import streamlit as st

from obsr_core.ui.predictions import addresses, predictions, whole_city
from obsr_core.ui.shared import address, scores, widgets
from obsr_core.ui.shared.shell import page
from obsr_core.ui.shared.view import ADDRESSES, WHOLE_CITY, link
from obsr_core.viz.colours import SCALES

with page("Predictions") as view:
    widgets.heading(f"Predictions: {view.title}")
    if view.shows_trips:
        st.info("This page shows predictions for cells. This dataset holds trips, which have a page of their own.")
        link("Trajectories", "Go to Trajectories")
        st.stop()
    if (run := scores.choose_run(view)) is None:
        st.stop()
    # The run's scores are of its test side, and the map has its own.
    if address.state().get("tab") not in (WHOLE_CITY, ADDRESSES):
        scores.summary(run)

    with st.container(horizontal=True, horizontal_alignment="distribute"):
        maps = predictions.tabs_of(run)
        tab = widgets.tabs([*maps, *([] if run.is_of_points else [WHOLE_CITY]), ADDRESSES, "Details"])
        scale = widgets.tabs(SCALES, "scale") if predictions.has_scale(run, maps.get(tab, [])) else SCALES[0]
    if tab == WHOLE_CITY:
        whole_city.show(run, view)
        st.stop()
    if tab == ADDRESSES:
        addresses.show(run, view)
        st.stop()
    if tab == "Details":
        scores.details(run)
    elif tab != "Compare":
        predictions.show(run, view, maps[tab], scale)
    elif rival := scores.choose_rival(run, view, "The other run"):
        scores.comparisons(run, [rival])
        predictions.show(run, view, maps[tab], scale, rival)
    scores.command(run)
