"""Background work in the sidebar: progress, Cancel, and what came of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import streamlit as st

from obsr_core.jobs import queue
from obsr_core.results import titles
from obsr_core.runs.store import Run, find_run
from obsr_core.storage import workspace
from obsr_core.ui.shared import address, internals
from obsr_core.ui.shared.view import PAGES, WHOLE_CITY, at_run, link, result_page
from obsr_core.ui.shared.visitors import is_owner
from obsr_core.viz import charts
from obsr_core.viz.boards import escape_markdown

_POLL_S = 1
_MOST_WARNINGS = 5
# Pages that start a result and do not show it.
_STARTS = ("Home", "Data")


def _own() -> set[str]:
    """This visitor's jobs. The latest is in the URL too, so that a reload does not disown it."""
    own = st.session_state.setdefault("own_jobs", set())
    own.update(filter(workspace.is_name, [address.state().get("job") or ""]))
    return own


def start(title: str, function: Callable[..., Any], **arguments: Any) -> None:
    _own().add(job_id := queue.submit(title, function, **arguments))
    st.session_state.pop("ended_job", None)
    address.put(job=job_id)
    st.rerun()


def last_ended() -> queue.Job | None:
    return st.session_state.get("ended_job")


def _run_of(job: queue.Job) -> Run | None:
    return find_run(job.result["run"]) if job.result and "run" in job.result else None


def _at_result(job: queue.Job, run: Run) -> address.Link:
    return at_run(run, tab=WHOLE_CITY if "map" in (job.result or {}) else None)


def _run_to_show(job: queue.Job, page: str) -> Run | None:
    """Return the job's run, unless the user has moved on to another dataset or page."""
    run = _run_of(job)
    if run is None or address.state().get("dataset") != run.dataset:
        return None
    starts = _STARTS if "map" in job.result else ("Home",)
    return run if page in starts or PAGES[page] == result_page(run) else None


def _showing(job: queue.Job, page: str) -> address.Link:
    """Return the link that puts a job's result on show on this page."""
    current, result = address.current(), job.result or {}
    if run := _run_to_show(job, page):
        stays = {"tab": current["tab"]} if "tab" in current else {}
        return stays | _at_result(job, run)
    if result.get("embedding") and page == "Embeddings":
        return address.changed(current, embedder=f"own:{result['embedding']}")
    if "kind" in result and page == "Data":
        return address.on_dataset(result["name"], tab=address.state().get("tab"))
    return current


def _without(link: address.Link, job_id: str) -> address.Link:
    return {name: texts for name, texts in link.items() if (name, texts) != ("job", [job_id])}


def take_in_results(page: str) -> None:
    """Put the results of this visitor's ended jobs on show, before anything else is drawn.

    A rerun can cut this short or bring an older URL, so each job is disowned only after its last write.
    """
    own = _own()
    for job_id in sorted(own):
        job = queue.load_job(job_id)
        if job and job.active:
            continue
        st.session_state["ended_job"] = job
        run = _run_to_show(job, page) if job else None
        if job and run and page in _STARTS:
            # The job stays owned until the browser has arrived there.
            address.go(_without(address.current(), job_id))
            internals.open_page(result_page(run), "See the result", _without(_at_result(job, run), job_id))
            return
        st.query_params.from_dict(_without(_showing(job, page) if job else address.current(), job_id))
        own.discard(job_id)


def panel(page: str) -> None:
    """Everyone's jobs are on show, since they share one queue."""
    watched = _own() | {job.id for job in queue.list_jobs() if job.active}
    if job := last_ended():
        watched.discard(job.id)
        _ending(job, page)
    if watched:
        _progress(sorted(watched))


@st.fragment(run_every=_POLL_S)
def _progress(watched: list[str]) -> None:
    jobs = [job for job_id in watched if (job := queue.load_job(job_id)) and job.active]
    if len(jobs) < len(watched):
        st.rerun()
    for job in jobs:
        status = job.status
        stage = "Waiting for its turn" if job.state == "queued" and job is not jobs[0] else status.stage
        with st.container(border=True):
            st.markdown(f"**{escape_markdown(job.title)}**")
            st.progress(status.fraction or 0.0, escape_markdown(" · ".join(filter(None, [status.heading, stage]))))
            if is_owner() or job.id in _own():
                st.button("Cancel", key=f"cancel-{job.id}", on_click=queue.cancel, args=[job.id], width="stretch")
            for notice in status.notices[-2:]:
                st.caption(escape_markdown(notice))
            if status.losses:
                chart = charts.loss_curves(status.losses, 170)
                st.plotly_chart(chart, key=f"loss-{job.id}", config={"displayModeBar": False})


def _ending(job: queue.Job, page: str) -> None:
    title = escape_markdown(job.title)
    if job.state == "failed":
        st.error(f"**{title}** failed. {escape_markdown(job.error)}")
    elif job.state == "cancelled":
        st.info(f"**{title}** was cancelled.")
    elif failed := (job.result or {}).get("failed"):
        st.warning(f"**{title}**: {len(failed)} runs failed. The Leaderboard page lists them.")
    elif run := _run_of(job):
        st.success(f"**{title if 'map' in (job.result or {}) else escape_markdown(titles.short_title(run))}** is done.")
        if address.state().get("run") != run.id or PAGES[page] != result_page(run):
            shown = _at_result(job, run)
            st.page_link(result_page(run), label="See the result", icon=":material/map:", query_params=shown)
    else:
        st.success(f"**{title}** is done.")
        if (key := (job.result or {}).get("benchmark")) and (page, address.state().get("benchmark")) != (
            "Leaderboard",
            key,
        ):
            link("Leaderboard", "Read the verdict", benchmark=key, tab="Benchmark")
    for warning in (job.result or {}).get("warnings", [])[:_MOST_WARNINGS]:
        st.warning(escape_markdown(warning))
