"""The Leaderboard page."""

from __future__ import annotations

from collections import Counter
from typing import Any

import streamlit as st

from obsr_core.grid.sizes import cell_width
from obsr_core.reports.leaderboard import standings_table
from obsr_core.results import leaderboard
from obsr_core.results.eligible import board_of
from obsr_core.results.paper_tables import table_groups
from obsr_core.scoring import names
from obsr_core.ui.leaderboard import benchmark, run_tables, sharing
from obsr_core.ui.shared import address, jobs, layout, memo, messages, scores, widgets
from obsr_core.ui.shared.view import View, at_run, link, result_page
from obsr_core.viz import boards, score_charts
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.colours import with_unit

_MOST_LISTED = 30
_COMPARE = "Compare two runs"


def show(view: View) -> None:
    heading = st.container()
    lead = layout.Lead()
    with layout.toolbar():
        default = "Tables" if address.state().get("table") else None
        tab = widgets.tabs(["Benchmark", "Tables", "Ranking"], "tab", default, ["Score and cost", _COMPARE, "Share"])
    with heading:
        layout.heading("Leaderboard" if tab in ("Benchmark", "Ranking") else f"Leaderboard: {view.title}")
    if tab == "Benchmark":
        benchmark.show(view, lead)
    elif tab == "Tables":
        run_tables.show(view, lead)
    elif tab == "Ranking":
        ranking(view, lead)
    elif tab == "Score and cost":
        lead.say("Each embedding's score, against the time that it takes and the numbers that it has for a place.")
        costs(view)
    elif tab == _COMPARE:
        lead.say("Is one run really better than another with the same test set, or is the difference luck?")
        duel(view)
    else:
        lead.say("Exchange runs with a colleague, or have predictions scored that you made elsewhere.")
        sharing.show(view)
    problems(view)


def problems(view: View) -> None:
    for problem in view.damaged_runs[:_MOST_LISTED]:
        st.warning(escape_markdown(f"A run was skipped. {problem}"))
    if left_out := board_of(view.all_runs).left_out:
        with st.expander(f"Runs that the tables leave out: {len(left_out)}"):
            runs = [run for run in view.all_runs if run.id in left_out]
            rows = [{"Dataset": run.dataset, "Run": scores.label(run), "Why": left_out[run.id]} for run in runs]
            st.dataframe(rows, hide_index=True)
    job = jobs.last_ended()
    for failure in (job.result or {}).get("failed", [])[:_MOST_LISTED] if job else ():
        st.error(f"{escape_markdown(failure['command'])} failed: {messages.on_page(failure['error'])}")


def ranking(view: View, lead: layout.Lead) -> None:
    if not view.all_runs:
        lead.say("There are no runs to rank yet. A benchmark makes some.")
        link("Leaderboard", "Start a benchmark", tab="Benchmark", benchmark="new")
        return
    runs = board_of(view.all_runs).runs
    ranks, standings = memo.ranking(runs), leaderboard.standings(runs)
    lead.say("The embeddings of all stored runs, in the order of how often each scored higher than a rival.")
    st.caption("Where the possible ranks of two embeddings overlap, the data does not settle their order.")
    if ranks.empty:
        st.info("No run counts towards the ranking yet. Run an embedding on real data.")
    else:
        st.dataframe(boards.readable_ranking(ranks), hide_index=True)
    for reason, count in Counter(run.unranked for run in runs if run.parts and run.unranked).items():
        st.caption(f"Runs that do not count here: {count}. {reason} The table below has them.")
    if missing := leaderboard.missing(runs):
        with st.expander(f"{len(missing)} runs are missing for every embedding to meet every other"):
            if st.button(f"Run the {len(missing)} missing", type="primary"):
                run_tables.start_runs(missing)
            st.code("\n".join(request.command() for request in missing[:_MOST_LISTED]), "bash")
    st.subheader("Every contest", anchor=False)
    # Left to itself, the table clips a name that is much longer than the others in its column.
    table = boards.readable_standings(standings)
    longest = {name: max(len(str(text)) for text in [name, *table[name]]) for name in table}
    widths: dict[str, Any] = {name: {"width": 24 + 6 * letters} for name, letters in longest.items()}
    st.dataframe(table, hide_index=True, column_config=widths)
    widgets.table_downloads(standings_table(standings), "leaderboard")
    widgets.command("obsr leaderboard")


def costs(view: View) -> None:
    contests = {
        f"{boards.group_title(runs[0])} · {cell_width(resolution)} cells": members
        for runs in table_groups(board_of(view.runs).runs)
        for resolution in sorted({run.resolution for run in runs})
        if (members := [run for run in runs if run.resolution == resolution and run.embedder])
    }
    if not contests:
        st.info("No run on this dataset uses an embedding yet. Start one in the sidebar.")
        return
    runs = contests[address.choice(st.selectbox, "Contest", "contest", list(contests))]
    standings, metric = leaderboard.standings(runs), runs[0].task_spec.headline
    score_title = with_unit(names.title(metric), "" if names.higher_is_better(metric) else runs[0].unit)
    for side, (cost, title) in zip(
        st.columns(2), [("seconds", "Seconds to embed and train"), ("dimensions", "Dimensions")], strict=True
    ):
        with side:
            widgets.chart(score_charts.cost_and_score(standings, cost, title, score_title), cost)
    st.caption(
        "Bars are standard deviations over seeds, and time is their median. A cached embedding counts with the time "
        "that it first took. Your own embeddings count with none."
    )
    widgets.command(f"obsr leaderboard --dataset {view.name} --json")


def duel(view: View) -> None:
    if (run := scores.choose_run(view)) is None:
        st.info(f"There is no run for cells of {cell_width(view.resolution)} yet. Start one in the sidebar.")
        return
    if (rival := scores.choose_rival(run, view, "Against")) is None:
        return
    for metric in run.task_spec.main_metrics:
        scores.comparisons(run, [rival], metric)
    st.caption(
        "Both runs are scored on the same bootstrap resamples of spatial blocks or trips. That covers the luck of the "
        "test set, not the luck of training: for that, compare several seeds under Tables."
    )
    st.page_link(
        result_page(run),
        label="See them on the map",
        icon=":material/map:",
        query_params=at_run(run, versus=[rival.id], tab="Compare" if run.task_spec.page == "Predictions" else None),
    )
    widgets.command(f"obsr compare {run.id} {rival.id}")
