"""The home page."""

import streamlit as st

from obsr_core.ui.home import datasets_table
from obsr_core.ui.shared import maps, run_form, targets
from obsr_core.ui.shared.shell import page
from obsr_core.ui.shared.view import link
from obsr_core.ui.shared.widgets import explained

with page("Home") as view:
    st.title("OBSR Explorer", anchor=False)
    st.markdown(
        "The Open Benchmark for Spatial Representations: how well do a city's vectors predict what happens there?"
    )
    browse, test, chart = st.columns(3, border=True)
    with browse:
        st.markdown("**Browse the benchmark**  \nPrices, crime and trips on maps, with the paper's baselines.")
        link("Explore", "Explore the data")
    with test:
        st.markdown("**Test my embedding**  \nBring it in any form. Leave with a verdict and a table for your paper.")
        link("Leaderboard", "Start a benchmark", benchmark="new")
    with chart:
        st.markdown("**Map my data**  \nBring points. Leave with a map of the whole city, and how sure it is.")
        link("Data", "Upload a file")

    text_side, map_side = st.columns([5, 6], gap="medium")
    with text_side:
        st.header(view.title, anchor=False)
        if view.stored:
            st.markdown(view.dataset.entry.summary)
            run_form.first_result_button(view)
            st.caption("Every score has a 95% interval, stands beside simple guesses, and leads to its cells or trips.")
    with map_side, explained():
        maps.show(targets.target_map(view, targets.cell_values(view, view.where)), view.name, "home", 0.53, 320)
    st.header("Datasets", anchor=False)
    st.caption("Map features are OpenStreetMap shapes and tags. All embedders but Location need them.")
    datasets_table.show()
