"""Runs that leave and enter the workspace: bundles, and predictions that were made elsewhere."""

from __future__ import annotations

import io

import streamlit as st

from obsr_core.models.registry import models_for
from obsr_core.options.declaring import options_of
from obsr_core.options.runs import ScoreOptions
from obsr_core.runs import bundles, submissions
from obsr_core.runs.store import open_run
from obsr_core.ui.shared import address, internals, run_form, uploads
from obsr_core.ui.shared.view import View, at_run, dataset_title, link, result_page
from obsr_core.viz.boards import escape_markdown


def show(view: View) -> None:
    out_side, in_side = st.columns(2, border=True)
    with out_side:
        st.markdown("**Send runs to a colleague**")
        everything = st.toggle("All datasets")
        runs = [run for run in view.all_runs if everything or run.dataset == view.name]

        def packed() -> bytes:
            bundles.write_bundle(runs, file := io.BytesIO())
            return file.getvalue()

        st.download_button(f"Bundle {len(runs)} runs", packed, "obsr_runs.zip", on_click="ignore", disabled=not runs)
        st.caption(
            "A bundle holds the test set's known values and paths. Check that their licence lets you pass them on."
        )
    with in_side:
        st.markdown("**Merge a colleague's runs**")
        if (file := st.file_uploader("Bundle", "zip", label_visibility="collapsed")) and st.button("Merge"):
            outcome = bundles.merge_bundle(file, file.name)
            st.success(f"Added {len(outcome['added'])} runs; {len(outcome['already_here'])} were here already.")
            for name in sorted({open_run(run).dataset for run in outcome["added"]}):
                link(
                    "Leaderboard",
                    f"Runs on {escape_markdown(dataset_title(name))}",
                    address.on_dataset(name, tab="Tables"),
                )
    if view.stored:
        with st.container(border=True):
            _submission(view)


def _submission(view: View) -> None:
    st.markdown(f"**Score predictions made elsewhere** on {view.title}")
    st.caption(
        "Columns `id` and `prediction`, for the test set of the split. The Splits page has that split as a file."
    )
    with st.container(horizontal=True):
        request = run_form.choose_seed(run_form.choose_split(view, "submission-"), "submission-")
        models = models_for(run_form.task_on_show(view.dataset)).values()
        request = run_form.choose_variants(view, request, models, options_of(ScoreOptions), "submission-")
    file = st.file_uploader("Predictions", ["csv", "tsv", "parquet", "xlsx", "gz"], label_visibility="collapsed")
    if file and st.button("Score them"):
        run = submissions.score_file(request, uploads.keep_as_one([file]))
        internals.open_page(result_page(run), "See the result", at_run(run))
