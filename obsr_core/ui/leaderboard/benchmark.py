"""The Leaderboard's first tab: a new benchmark, or one that is running or done."""

from __future__ import annotations

from functools import partial
from typing import Any

import streamlit as st

from obsr_core.benchmarks.findings import Findings
from obsr_core.ui.leaderboard import benchmark_form, benchmark_list
from obsr_core.ui.leaderboard.benchmark_list import Benchmark
from obsr_core.ui.shared import address, layout, messages, widgets
from obsr_core.ui.shared.view import View
from obsr_core.ui.shared.visitors import is_owner
from obsr_core.viz.boards import escape_markdown

_NEW = "new"
_POLL_S = 2


def show(view: View, lead: layout.Lead) -> None:
    benchmarks, problems = benchmark_list.list_benchmarks()
    for problem in problems:
        st.warning(escape_markdown(f"A benchmark was skipped. {problem}"))
    if (wanted := address.state().get("benchmark")) and wanted not in (_NEW, *benchmarks):
        gone = f"The benchmark {wanted[:40]} is not in this workspace. It was deleted, or it ran somewhere else."
        address.put(benchmark=_NEW)
        address.lost(gone, [])
    bar = st.container(horizontal=True, vertical_alignment="center")
    with bar:
        shown = _choose(benchmarks) if benchmarks else None
    address.put(benchmark=shown.id if shown else _NEW)
    lead.say(_in_words(shown))
    if shown is None:
        with st.container(key="benchmark-form"):
            benchmark_form.show(view)
        return
    with bar:
        _actions(shown)
    with st.container(key=f"benchmark-{shown.id}"):
        _body(shown)


def _in_words(shown: Benchmark | None) -> str:
    if shown is None:
        return (
            "Is your embedding better? A benchmark tests it against its rivals and against baselines, with one model."
        )
    if shown.findings and shown.finished and shown.findings.answer:
        answer = shown.findings.answer[0]
        name, _, rest = answer.partition(" ")
        return f"The embedding “{name}” {rest}" if name in shown.findings.embedders and rest[:4] != "and " else answer
    return "This benchmark has no verdict yet."


def _choose(benchmarks: dict[str, Benchmark]) -> Benchmark | None:
    """The one in the URL, or else the newest. None asks for the form."""
    numbered = widgets.told_apart({key: each.label for key, each in reversed(benchmarks.items())})
    labels = {key: numbered[key] for key in benchmarks} | {_NEW: "A new benchmark"}
    settings: dict[str, Any] = {"format_func": labels.get, "label_visibility": "collapsed"}
    key = address.choice(st.selectbox, "Benchmark", "benchmark", list(labels), **settings)
    return benchmarks.get(key)


def _report(findings: Findings) -> bytes:
    from obsr_core.reports.files import zipped

    return zipped(findings)


def _actions(shown: Benchmark) -> None:
    st.button("New", icon=":material/add:", on_click=address.pick, kwargs={"benchmark": _NEW})
    if shown.findings and shown.finished:
        st.download_button(
            "Report",
            partial(_report, shown.findings),
            f"benchmark_{shown.id}.zip",
            "application/zip",
            on_click="ignore",
            type="primary",
            icon=":material/download:",
        )
    if is_owner() and not shown.running:
        with st.popover("Delete", icon=":material/delete:", key=f"deleting-{shown.id}"):
            st.caption("Its runs stay. Its uploads go a day after their last use, unless another benchmark names them.")
            st.button("Yes, delete it", key=f"delete-{shown.id}", on_click=benchmark_list.delete, args=[shown])


def _body(shown: Benchmark) -> None:
    from obsr_core.ui.leaderboard import benchmark_findings, benchmark_tables

    st.html(benchmark_tables.STYLE)
    if shown.findings and shown.finished:
        benchmark_findings.show(shown.findings)
    elif shown.job and shown.stopped:
        if shown.job.state == "failed":
            st.error(messages.on_page(f"This benchmark failed, so it has no verdict. {shown.job.error}"))
        else:
            st.warning("This benchmark was cancelled, so it has no verdict. The runs that it finished are kept.")
        _resume(shown, "Resume")
        if shown.findings and shown.findings.scores:
            benchmark_findings.scores(shown.findings)
    else:
        if not shown.running:
            st.info("This benchmark has not finished. If it is still running elsewhere, its table fills here.")
            _resume(shown, "Resume it here")
        _filling(shown.id, shown.running)
    if shown.findings and shown.finished and shown.findings.failed:
        _resume(shown, "Try the failed runs again")
    with st.expander("Repeat this from a shell"):
        st.code(command := shown.recipe.command(), "bash", wrap_lines=True)
        if not shown.repeatable:
            st.caption("This benchmark was also given objects or frames in Python, and the command leaves those out.")
        elif "--config" in command.split():
            st.caption("`benchmark.toml` is in the report. Put the files that it names beside it.")


def _resume(shown: Benchmark, label: str) -> None:
    if shown.repeatable and st.button(label, icon=":material/play_arrow:"):
        benchmark_list.start(shown.recipe)


@st.fragment(run_every=_POLL_S)
def _filling(key: str, was_running: bool) -> None:
    from obsr_core.ui.leaderboard import benchmark_findings

    shown = benchmark_list.list_benchmarks()[0].get(key)
    if shown is None or shown.finished or shown.running != was_running:
        address.rerun_from_poll()
    if shown.job and shown.running:
        stage = "Waiting for its turn" if shown.job.state == "queued" else shown.job.status.heading or "Starting"
        st.info(f"**{escape_markdown(stage)}.** The verdict comes at the end. You can leave this page.", icon="spinner")
    if shown.findings and shown.findings.scores:
        benchmark_findings.scores(shown.findings, awaited=True)
