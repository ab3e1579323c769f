"""The parts of the Leaderboard page."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Sequence
from typing import Any

import streamlit as st

from obsr_core.models.registry import models_for
from obsr_core.options.declaring import options_of
from obsr_core.options.runs import ScoreOptions
from obsr_core.reports.formats.html import to_html
from obsr_core.reports.leaderboard import flat_paper_table, paper_tables_by_resolution, standings_table
from obsr_core.results import leaderboard
from obsr_core.results.eligible import board_of
from obsr_core.results.paper_tables import paper_table, table_groups
from obsr_core.results.titles import departures, shown_metrics
from obsr_core.runs import bundles, submissions, sweeps
from obsr_core.runs.request import Request
from obsr_core.scoring import names, published
from obsr_core.storage import limits, workspace
from obsr_core.tasks.base import Task
from obsr_core.ui.shared import address, internals, jobs, memo, run_form, scores, uploads, widgets
from obsr_core.ui.shared.view import View, at_run, result_page
from obsr_core.viz import boards, score_charts
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.colours import with_unit

_MOST_LISTED = 30


def _start_sweep(requests: Sequence[Request]) -> None:
    fields = [request.fields() for request in requests]
    jobs.start(f"Sweep of {len(requests)} runs", sweeps.sweep_job, requests=fields)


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
        st.error(escape_markdown(f"{failure['command']} failed: {failure['error']}"))


def paper_tables(view: View) -> None:
    groups = table_groups(board_of(view.runs).runs)
    if groups:
        titles = {boards.group_title(runs[0]): runs for runs in groups}
        runs = titles[address.choice(st.selectbox, "Task, model and split", "table", list(titles))]
        task = runs[0].task_spec
        measured = f"Measured here{' on simulated data' * runs[0].simulated}: mean ± standard deviation over seeds."
        st.caption(f"{measured} {escape_markdown(boards.unit_note(runs[0]))}")
        if (unlike := departures(runs[0])) and not published.published(view.name, task.name).empty:
            st.caption(f"No published figures, as these runs differ: {escape_markdown(', '.join(unlike))}.")
    else:
        st.info("This dataset has no runs yet. A sweep fills its table.")
        runs, task = [], run_form.task_on_show(view.dataset)
    tables = paper_table(runs, view.name, task.name)
    if "published" in tables.columns.unique("source"):
        st.caption(
            "*Published* figures are the paper's, with its baseline, splits, map extracts and years of data, so they "
            "are never ranked with ours. † marks a mean squared error that disagrees with its root."
        )
    if not tables.empty:
        st.html("".join(to_html(table, "obsr-table") for table in paper_tables_by_resolution(tables)))
        glossary = names.glossary(shown_metrics(runs[0]) if runs else task.main_metrics)
        st.caption(" · ".join(f"{name}: {meaning}" for name, meaning in glossary.items()))
        stem = "_".join(filter(None, [view.name, view.target, task.name]))
        widgets.table_downloads(flat_paper_table(tables), workspace.suggested_name(stem))
    if runs:
        widgets.command(f"obsr leaderboard --dataset {view.name}")
    if view.stored:
        with st.expander("Fill the table with a sweep", expanded=not groups):
            _sweep_form(view, task)


def _sweep_form(view: View, task: Task) -> None:
    models = models_for(task)
    usable = {name.removeprefix(run_form.OWN): title for name, title in run_form.embedder_titles(view).items()}
    usual = [name for name in (*published.EMBEDDERS, "location") if name in usable]
    left, right = st.columns([3, 2])
    chosen = left.multiselect("Embedders", list(usable), usual, format_func=usable.__getitem__)
    resolutions = right.multiselect("Resolutions", list(limits.RESOLUTIONS), [view.resolution])
    trained = left.multiselect(
        "Models", list(models), [task.default_model], format_func=lambda name: models[name].title
    )
    seeds = right.number_input("Seeds", 1, 20, 3)
    with st.container(horizontal=True):
        base = run_form.choose_variants(view, run_form.choose_split(view, "sweep-"), models.values(), prefix="sweep-")
        if run_form.counts_tags(*chosen):
            base = base.but(tags=run_form.choose_tags(view.dataset, "sweep-tags"))
    every_seed = range(base.options["seed"], base.options["seed"] + seeds)
    requests = sweeps.grid(base, embedder=chosen, model=trained, resolution=resolutions, seed=every_seed)
    if st.button(f"Start {len(requests)} runs", type="primary", disabled=not (chosen and trained and resolutions)):
        _start_sweep(requests)
    st.caption(f"{task.title}. Runs that are stored already are skipped.")


def ranking(view: View) -> None:
    runs = board_of(view.all_runs).runs
    ranks, standings = memo.ranking(runs), leaderboard.standings(runs)
    st.subheader("Embedders across all datasets", anchor=False)
    st.caption(
        "This is a benchmark's ranking, applied to all stored runs. The win share is how often an embedder scored "
        "above a rival on the same items. Where rank intervals overlap, the data does not settle the order."
    )
    if ranks.empty:
        st.info("No run counts towards the ranking yet. Run an embedder on real data.")
    else:
        st.dataframe(boards.readable_ranking(ranks), hide_index=True)
    for reason, count in Counter(run.unranked for run in runs if run.parts and run.unranked).items():
        st.caption(f"Runs that do not count here: {count}. {reason} The table below has them.")
    if missing := leaderboard.missing(runs):
        with st.expander(f"{len(missing)} runs are missing for every embedder to meet every other"):
            if st.button(f"Run the {len(missing)} missing", type="primary"):
                _start_sweep(missing)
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
        f"{boards.group_title(runs[0])} · res. {resolution}": members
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


def share(view: View) -> None:
    out_side, in_side = st.columns(2, border=True)
    with out_side:
        st.markdown("**Send runs to a colleague**")
        everything = st.toggle("All datasets")
        runs = [run for run in view.all_runs if everything or run.dataset == view.name]

        def packed() -> bytes:
            bundles.write_bundle(runs, file := io.BytesIO())
            return file.getvalue()

        st.download_button(f"Bundle {len(runs)} runs", packed, "obsr_runs.zip", on_click="ignore", disabled=not runs)
        st.caption("A bundle holds the test side's labels and paths. Check that their licence lets you pass them on.")
    with in_side:
        st.markdown("**Merge a colleague's runs**")
        if (file := st.file_uploader("Bundle", "zip", label_visibility="collapsed")) and st.button("Merge"):
            outcome = bundles.merge_bundle(file, file.name)
            st.success(f"Added {len(outcome['added'])} runs; {len(outcome['already_here'])} were here already.")
    if view.stored:
        with st.container(border=True):
            _submission(view)


def _submission(view: View) -> None:
    st.markdown(f"**Score predictions made elsewhere** on {view.title}")
    st.caption(
        "Columns `id` and `prediction`, for the test side of the split. The Splits page has that split as a file."
    )
    with st.container(horizontal=True):
        request = run_form.choose_split(view, "submission-")
        models = models_for(run_form.task_on_show(view.dataset)).values()
        request = run_form.choose_variants(view, request, models, options_of(ScoreOptions), "submission-")
    file = st.file_uploader("Predictions", ["csv", "tsv", "parquet", "xlsx", "gz"], label_visibility="collapsed")
    if file and st.button("Score them"):
        run = submissions.score_file(request, uploads.keep_as_one([file]))
        internals.open_page(result_page(run), "See the result", at_run(run))
