"""The home page: a dataset on the map, and one click to a first result."""

import streamlit as st

from obsr_core.datasets.store import ready_names
from obsr_core.ui.home import datasets_table
from obsr_core.ui.shared import address, first_results, layout, targets
from obsr_core.ui.shared.view import View, link
from obsr_core.viz import glossary
from obsr_core.viz.boards import escape_markdown

_LEAD = "Predict prices, events and trips across a city, and find out which embedding of its places does that best."
_EVENTS = "chicago_shootings"
_TRIPS = "chicago_simulated_trips"


def show(view: View) -> None:
    layout.heading("OBSR Explorer")
    layout.Lead(_LEAD)
    if view.stored:
        with layout.toolbar():
            first_results.button(view)
            st.markdown(f"It learns from the {escape_markdown(view.dataset.rows_are)} of **{view.title}**")
    stage = layout.stage()
    with stage.panel:
        _other_starts()
    if view.stored:
        targets.show_data(view, stage)
    with st.expander("All datasets"):
        datasets_table.show()


def _other_starts() -> None:
    st.markdown("**Or start from your own**")
    link("Leaderboard", "Test my embedding", benchmark="new")
    link("Data", "Map my data")
    st.markdown("**Or from another example**")
    if _EVENTS in ready_names():
        link("Predictions", "Next month's hot spots", address.on_dataset(_EVENTS, task="hotspots"))
    if _TRIPS in ready_names():
        link("Trajectories", "Where a trip goes next", address.on_dataset(_TRIPS))
    st.caption(
        "An embedding is a list of numbers that describes a place. The tasks come from the "
        f"[OBSR paper]({glossary.PAPER}), the Open Benchmark for Spatial Representations."
    )
