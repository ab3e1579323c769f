"""Choosing a stored run, and its scores beside their floors."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from obsr_core.items.cuts import HORIZON
from obsr_core.results import tables, titles
from obsr_core.results.comparisons import comparable
from obsr_core.runs import store
from obsr_core.runs.store import Run
from obsr_core.scoring import names
from obsr_core.storage.spreadsheets import to_csv
from obsr_core.ui.shared import address, memo, run_form, widgets
from obsr_core.ui.shared.view import View
from obsr_core.ui.shared.visitors import is_owner
from obsr_core.viz import boards, charts
from obsr_core.viz.boards import escape_markdown

_ICONS = {"better": ":green[:material/check_circle:]", "worse": ":red[:material/cancel:]"}


def label(run: Run) -> str:
    task = f"{run.task_spec.short_title} · " if run.task_spec.short_title else ""
    return f"{task}{titles.title(run)} · res. {run.resolution} · {run.id[:6]}"


def choose_run(view: View) -> Run | None:
    """The run in the URL, or else the newest at this resolution. With none, offer to make one."""
    of_trips = view.shows_trips
    runs = {run.id: run for run in view.runs if (run.task_spec.page == "Trajectories") == of_trips}
    here = [run for run in runs.values() if view.city is None or run.city in (None, view.city)]
    fitting = [run for run in here if run.resolution == view.resolution]
    if not fitting and address.state().get("run") not in runs:
        others = sorted({run.resolution for run in here})
        elsewhere = f" There are runs at resolution {', '.join(map(str, others))}." if others else ""
        st.info(f"No run at resolution {view.resolution} yet.{elsewhere} Start one here, or choose in the sidebar.")
        if view.stored:
            run_form.first_result_button(view)
        return None
    default = fitting[0].id if fitting else None
    chosen = address.choice(
        st.selectbox,
        "Run",
        "run",
        list(runs),
        default,
        address.OF_A_RUN,
        format_func=lambda key: label(runs[key]),
        label_visibility="collapsed",
    )
    _caveats(view, runs[chosen])
    return runs[chosen]


def _caveats(view: View, run: Run) -> None:
    if view.stored and not view.of_run(run).stored:
        st.warning("This run was made on other data than this workspace now has under that name.")
    if view.city and not run.city:
        metric, own = run.task_spec.headline, run.by_city.get(view.city)
        alone = (
            f" In {view.city} alone, {names.title(metric)} is {names.written(metric, own[metric], run.unit)}."
            if own
            else ""
        )
        st.info(escape_markdown(f"These scores cover all cities.{alone}"))


def rivals_of(run: Run, view: View) -> dict[str, Run]:
    return {other.id: other for other in view.runs if other.id != run.id and comparable(run, other)}


def choose_rival(run: Run, view: View, title: str) -> Run | None:
    if not (others := rivals_of(run, view)):
        address.check("versus", False, title)
        st.info("No other run shares this run's test side. Start one in the sidebar with the same split and seed.")
        return None
    return others[
        address.choice(st.selectbox, title, "versus", list(others), format_func=lambda key: label(others[key]))
    ]


def command(run: Run) -> None:
    if run.our_model:
        widgets.command(run.request().command())


def say(outcome: str, sentence: str) -> str:
    return f"{_ICONS.get(outcome, ':orange[:material/help:]')} {escape_markdown(sentence)}"


def comparisons(run: Run, rivals: Sequence[Run], metric: str | None = None) -> None:
    verdicts = (memo.compare(run, rival, metric) for rival in rivals)
    # Always one element, so that the maps below keep their places and are not set up again.
    st.markdown("  \n".join(say(found.outcome, sentence) for found, sentence in verdicts))


def summary(run: Run) -> None:
    metrics = [*run.task_spec.main_metrics]
    if run.options["futures"] > 1:
        metrics[-1] = f"min_haversine@{HORIZON}"
    row = widgets.row_of_figures()
    for metric in metrics:
        interval = boards.interval_text(run, metric)
        row.metric(
            names.title(metric) + (" (0 to 1 scale)" if run.scaling and metric != "r2" else ""),
            escape_markdown(names.written(metric, run.metrics[metric], run.unit)),
            f"95%: {interval}" if run.intervals[metric] else interval,
            delta_color="off",
            delta_arrow="off",
            help=names.meaning(metric),
            width="content",
        )
    if (reaching := titles.trips_reaching(run, metrics[-1])) is not None:
        st.caption(
            f"{reaching:,} of the {run.counts['test']:,} test trips have {HORIZON} steps left. The others are scored "
            "on the steps that they have."
        )
    st.markdown("  \n".join(say(*verdict) for verdict in titles.floor_verdicts(run)))
    for warning in run.warnings:
        st.warning(escape_markdown(warning))


def details(run: Run) -> None:
    entry, counts = run.our_model, run.counts
    theirs = (
        "These predictions were made elsewhere." if run.submitted else f"{escape_markdown(titles.model_title(run))}."
    )
    made = entry.summary if entry else theirs
    st.markdown(
        f"**{run.task_spec.title}.** {made} It learned from {counts['trained_on']:,} items, was checked on "
        f"{counts['validation']:,} and is scored on {counts['test']:,}."
        + f" The first two counts are of one fold, and the score pools all {run.options['folds']}."
        * bool(run.options["folds"])
    )
    for note in run.notes:
        st.caption(escape_markdown(note))
    st.dataframe(boards.score_table(run), hide_index=True, height="content")
    if run.by_city:
        st.dataframe(boards.city_table(run), hide_index=True)
    if run.losses:
        widgets.chart(charts.loss_curves(run.losses), "losses")
    st.caption(" · ".join(f"{escape_markdown(stage)} {seconds:.1f} s" for stage, seconds in run.seconds.items()))
    with st.container(horizontal=True):
        st.download_button(
            "Predictions as CSV",
            lambda: to_csv(tables.prediction_table(run)),
            f"predictions_{run.id}.csv",
            on_click="ignore",
            icon=":material/download:",
        )
        if is_owner():
            with st.popover("Delete this run", icon=":material/delete:"):
                st.button("Yes, delete it", key=f"delete-{run.id}", on_click=_delete, args=[run])


def _delete(run: Run) -> None:
    if store.find_run(run.id):
        store.delete_runs([run.id])
    address.pick(address.OF_A_RUN)
