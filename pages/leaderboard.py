"""Benchmarks with their verdicts, stored runs as the paper's tables, and embedders ranked on equal terms."""

import streamlit as st

from obsr_core.ui.leaderboard import benchmark, leaderboard
from obsr_core.ui.shared import address, run_form, widgets
from obsr_core.ui.shared.shell import page

TABS = ["Benchmark", "Tables", "Ranking", "Score and cost", "Compare two runs", "Share"]

with page("Leaderboard") as view:
    heading = st.container()
    tab = widgets.tabs(TABS, default="Tables" if address.state().get("table") else None)
    with heading:
        widgets.heading("Leaderboard" if tab in ("Benchmark", "Ranking") else f"Leaderboard: {view.title}")
    if tab == "Benchmark":
        benchmark.show(view)
    leaderboard.problems(view)
    if tab == "Tables":
        leaderboard.paper_tables(view)
    elif tab == "Ranking" and view.all_runs:
        leaderboard.ranking(view)
    elif tab == "Ranking":
        st.info("There are no runs yet.")
        run_form.first_result_button(view)
    elif tab == "Score and cost":
        leaderboard.costs(view)
    elif tab == "Compare two runs":
        leaderboard.duel(view)
    elif tab == "Share":
        leaderboard.share(view)
