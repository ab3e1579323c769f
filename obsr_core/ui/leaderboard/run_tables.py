"""A dataset's runs as the OBSR paper's tables, and the form that fills them."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from obsr_core.grid.sizes import cell_width
from obsr_core.jobs import queue
from obsr_core.models.registry import models_for
from obsr_core.options.runs import VARIANTS
from obsr_core.reports.formats.html import to_html
from obsr_core.reports.leaderboard import flat_paper_table, paper_tables_by_resolution
from obsr_core.results.eligible import board_of
from obsr_core.results.paper_tables import paper_table, table_groups
from obsr_core.results.titles import departures, held_out, shown_metrics
from obsr_core.runs import sweeps
from obsr_core.runs.request import Request
from obsr_core.runs.store import Run, list_runs
from obsr_core.scoring import names, published
from obsr_core.storage import limits, workspace
from obsr_core.tasks.base import Task
from obsr_core.ui.shared import address, jobs, layout, run_form, widgets
from obsr_core.ui.shared.view import View
from obsr_core.viz import boards
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.glossary import PAPER

_POLL_S = 2


def start_runs(requests: Sequence[Request]) -> None:
    fields = [request.fields() for request in requests]
    jobs.start(f"A series of {len(requests)} runs", sweeps.sweep_job, requests=fields)


@st.fragment(run_every=_POLL_S)
def _await_runs(known: int) -> None:
    if len(list_runs()[0]) != known:
        address.rerun_from_poll()


def show(view: View, lead: layout.Lead) -> None:
    if any(job.active for job in queue.list_jobs()):
        _await_runs(len(view.all_runs))
    wanted = address.state().get("task")
    groups = table_groups(board_of(view.runs).runs)
    # The sidebar's task comes first. Where it has no table yet, the page offers to make one.
    groups.sort(key=lambda runs: runs[0].task != wanted)
    if wanted and groups and groups[0][0].task != wanted and "table" not in address.state():
        groups = []
    if groups:
        titles = {boards.group_title(runs[0]): runs for runs in groups}
        runs = titles[address.choice(st.selectbox, "Task, model and test set", "table", list(titles))]
        task = runs[0].task_spec
        lead.say("Each embedding's scores on this dataset with one model, as the mean ± the deviation over seeds.")
        measured = f"Measured here{' on simulated data' * runs[0].simulated}."
        st.caption(f"{measured} {escape_markdown(boards.unit_note(runs[0]))}")
        if (unlike := departures(runs[0])) and not published.published(view.name, task.name).empty:
            st.caption(f"No published figures, as these runs differ: {escape_markdown(', '.join(unlike))}.")
    else:
        runs, task = [], run_form.task_on_show(view.dataset)
        lead.say(f"This dataset has no runs yet for “{task.title}”. The form below fills its table.")
    tables = paper_table(runs, view.name, task.name)
    if "published" in tables.columns.unique("source"):
        st.caption(
            f"*Published* figures are from the [OBSR paper]({PAPER}), with its own model, splits, map extracts and "
            "years of data, so they are never ranked with ours. † marks a mean squared error that disagrees with its "
            "root."
        )
    if not tables.empty:
        st.html("".join(to_html(table, "obsr-table") for table in paper_tables_by_resolution(tables)))
        glossary = names.glossary(shown_metrics(runs[0]) if runs else task.main_metrics)
        st.caption(" · ".join(f"{name}: {meaning}" for name, meaning in glossary.items()))
        stem = "_".join(filter(None, [view.name, view.target, task.name]))
        widgets.table_downloads(flat_paper_table(tables), workspace.suggested_name(stem))
    if view.stored:
        with st.expander("Fill the table with more runs", expanded=not groups):
            _form(view, task, runs[0] if runs and runs[0].our_model and view.of_run(runs[0]).stored else None)
    if runs:
        widgets.command(f"obsr leaderboard --dataset {view.name}")


def _form(view: View, task: Task, like: Run | None) -> None:
    """`like` is a run of the table on show, whose settings the new runs share unless the user asks for others."""
    if like is None or st.toggle("Use other settings than this table's"):
        like, task = None, run_form.task_on_show(view.dataset)
    models = models_for(task)
    usable = {name.removeprefix(run_form.OWN): title for name, title in run_form.embedder_titles(view).items()}
    usual = [name for name in (*published.EMBEDDERS, "location") if name in usable]
    left, right = st.columns([3, 2])
    chosen = left.multiselect("Embeddings", list(usable), usual, format_func=usable.__getitem__)
    resolutions = right.multiselect("Cell sizes", list(limits.RESOLUTIONS), [view.resolution], format_func=cell_width)
    model = like.model if like else task.default_model
    trained = left.multiselect("Models", list(models), [model], format_func=lambda name: models[name].title)
    seeds = right.number_input("Seeds", 1, 20, 3)
    if like:
        settings = {name: getattr(like, name) for name in ("task", "split", *VARIANTS)}
        base = view.request(**settings).but(city=like.city)
        st.caption(escape_markdown(f"{task.title}. Test set: {held_out(like)}."))
    else:
        with st.container(horizontal=True):
            base = run_form.choose_seed(run_form.choose_split(view, "sweep-"), "sweep-")
            base = run_form.choose_variants(view, base, models.values(), prefix="sweep-")
    if run_form.counts_tags(*chosen):
        base = base.but(tags=run_form.choose_tags(view.dataset, "sweep-tags"))
    every_seed = range(base.options["seed"], base.options["seed"] + seeds)
    requests = sweeps.grid(base, embedder=chosen, model=trained, resolution=resolutions, seed=every_seed)
    if st.button(f"Start {len(requests)} runs", type="primary", disabled=not (chosen and trained and resolutions)):
        start_runs(requests)
    st.caption("Runs that are stored already are skipped.")
