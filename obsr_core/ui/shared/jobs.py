"""Background work on the page: progress, Cancel, and what came of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import streamlit as st

from obsr_core.jobs import queue
from obsr_core.results import titles
from obsr_core.runs.store import Run, find_run
from obsr_core.storage import workspace
from obsr_core.ui.shared import address, internals, messages
from obsr_core.ui.shared.view import PAGES, WHOLE_CITY, at_run, link, result_page
from obsr_core.ui.shared.visitors import is_owner
from obsr_core.viz import charts
from obsr_core.viz.boards import escape_markdown

LAST_IMPORT = "last-import"
_POLL_S = 1
_MOST_WARNINGS = 5
# Pages that start a result and do not show it.
_STARTS = ("Home", "Explore", "Data")


def _own() -> set[str]:
    """This visitor's jobs. The latest is in the URL too, so that a reload does not disown it."""
    own = st.session_state.setdefault("own_jobs", set())
    own.update(filter(workspace.is_name, [address.state().get("job") or ""]))
    return own


def start(title: str, function: Callable[..., Any], then: dict[str, Any] | None = None, /, **arguments: Any) -> None:
    """Where the job gives a run, `then` holds values for the link that shows it."""
    _own().add(job_id := queue.submit(title, function, **arguments))
    st.session_state[f"then-{job_id}"] = then or {}
    forget_last()
    address.put(job=job_id)
    st.rerun()


def last_ended() -> queue.Job | None:
    return st.session_state.get("ended_job")


def forget_last() -> None:
    st.session_state.pop("ended_job", None)


def _run_of(job: queue.Job) -> Run | None:
    return find_run(job.result["run"]) if job.result and "run" in job.result else None


def _at_result(job: queue.Job, run: Run) -> address.Link:
    then = st.session_state.get(f"then-{job.id}", {})
    return at_run(run, keeps_form=True, tab=WHOLE_CITY if "map" in (job.result or {}) else None, **then)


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
    if "set" in result and page == "CityCube" and result["set"] != address.state().get("set"):
        return address.changed(current, ["question", "replies"], set=result["set"])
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
        if job and "dropped" in (job.result or {}):
            st.session_state[LAST_IMPORT] = job.id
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
    if ended := last_ended():
        watched.discard(ended.id)
    if ended and ended.id in st.session_state.get("read_jobs", ()):
        ended = None
    # Always one element, so that the maps below keep their places and are not set up again.
    with st.container(key="work" if ended or watched else "no-work", gap="xsmall"):
        if ended:
            _ending(ended, page)
        if watched:
            _progress(sorted(watched))


@st.fragment(run_every=_POLL_S)
def _progress(watched: list[str]) -> None:
    jobs = [job for job_id in watched if (job := queue.load_job(job_id)) and job.active]
    if len(jobs) < len(watched):
        address.rerun_from_poll()
    for job in jobs:
        status = job.status
        stage = "Waiting for its turn" if job.state == "queued" and job is not jobs[0] else status.stage
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(f"**{escape_markdown(job.title)}**", width="stretch")
            if is_owner() or job.id in _own():
                st.button("Cancel", key=f"cancel-{job.id}", on_click=queue.cancel, args=[job.id])
        st.progress(status.fraction or 0.0, escape_markdown(" · ".join(filter(None, [status.heading, stage]))))
        for notice in status.notices[-2:]:
            st.caption(messages.on_page(notice))
        if status.losses:
            chart = charts.loss_curves(status.losses, 150)
            st.plotly_chart(chart, key=f"loss-{job.id}", config={"displayModeBar": False})


def _ending(job: queue.Job, page: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(_outcome(job), width="stretch")
        close = st.session_state.setdefault("read_jobs", set()).add
        st.button("Close", type="tertiary", key="close-job", on_click=close, args=[job.id])
    result = job.result or {}
    if job.state == "failed":
        st.error(messages.on_page(job.error))
    elif result.get("failed"):
        st.warning(f"{len(result['failed'])} runs failed. The Leaderboard page lists them.")
    elif run := _run_of(job):
        if address.state().get("run") == run.id and PAGES[page] == result_page(run):
            # The page has the run's warnings.
            return
        st.page_link(result_page(run), label="See the result", icon=":material/map:", query_params=_at_result(job, run))
    elif (key := result.get("benchmark")) and (page, address.state().get("benchmark")) != ("Leaderboard", key):
        link("Leaderboard", "Read the verdict", benchmark=key, tab="Benchmark")
    messages.warn(*result.get("warnings", [])[:_MOST_WARNINGS])


def _outcome(job: queue.Job) -> str:
    run = _run_of(job)
    title = escape_markdown(titles.short_title(run) if run and "map" not in job.result else job.title)
    if job.state == "failed":
        return f":red[:material/error:] **{title}** failed."
    if job.state == "cancelled":
        return f"**{title}** was cancelled."
    return f":green[:material/check_circle:] **{title}** is done."
