"""Choosing a stored run, and its scores beside their floors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from obsr_core.embedders.registry import BUILT_IN
from obsr_core.grid.sizes import cell_width
from obsr_core.items.cuts import HORIZON
from obsr_core.results import tables, titles
from obsr_core.results.comparisons import comparable
from obsr_core.runs import store
from obsr_core.runs.store import Run
from obsr_core.scoring import names
from obsr_core.storage.spreadsheets import to_csv
from obsr_core.ui.shared import address, first_results, layout, memo, messages, targets, widgets
from obsr_core.ui.shared.state import FORM
from obsr_core.ui.shared.view import View
from obsr_core.ui.shared.visitors import is_owner
from obsr_core.viz import boards, charts
from obsr_core.viz.boards import escape_markdown

_ICONS = {"better": ":green[:material/check_circle:]", "worse": ":red[:material/trending_down:]"}


def label(run: Run) -> str:
    task = f"{run.task_spec.short_title} · " if run.task_spec.short_title else ""
    return f"{task}{titles.title(run)} · {cell_width(run.resolution)} cells"


def labels(runs: Mapping[str, Run]) -> dict[str, str]:
    """The oldest of like runs keeps its label, so that a new run changes none."""
    return widgets.told_apart({key: label(run) for key, run in reversed(list(runs.items()))})


def open_page(view: View) -> Run | None:
    """Draw the title of a page of results, with its choice of a run. With no run, draw the way to one."""
    with layout.heading(view.title):
        run = choose_run(view, width=540)
    if run is None:
        _without_run(view)
    return run


def choose_run(view: View, **settings: Any) -> Run | None:
    if (shown := view.shown_run) is None:
        return None
    runs = {run.id: run for run in view.runs if run.task_spec.page == view.result_page}
    settings |= {"format_func": labels(runs).get, "label_visibility": "collapsed"}
    return runs[
        address.choice(st.selectbox, "Run", "run", list(runs), shown.id, [*address.OF_A_RUN, *FORM], **settings)
    ]


def _without_run(view: View) -> None:
    task = address.state().get("task")
    others = sorted({run.resolution for run in view.runs if task in (None, run.task)} - {view.resolution})
    elsewhere = f" There are results at {', '.join(map(cell_width, others))}." if others else ""
    size = cell_width(view.resolution)
    layout.Lead(f"There is no result yet for cells of {size}, so this is the data itself.{elsewhere}")
    if view.stored:
        with layout.toolbar():
            first_results.button(view)
        stage = layout.stage()
        targets.show_data(view, stage)
        stage.panel.markdown(
            "The button gives a quick first result. For any other model, use **Next run** in the sidebar."
        )


def caveats(view: View, run: Run) -> None:
    """What qualifies a run's scores."""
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
    messages.warn(*run.warnings)


def rivals_of(run: Run, view: View) -> dict[str, Run]:
    return {other.id: other for other in view.runs if other.id != run.id and comparable(run, other)}


def choose_rival(run: Run, view: View, title: str) -> Run | None:
    if not (others := rivals_of(run, view)):
        address.check("versus", False, title)
        st.info("No other run shares this run's test set. Start one in the sidebar with the same test set and seed.")
        return None
    return others[address.choice(st.selectbox, title, "versus", list(others), format_func=labels(others).get)]


def command(run: Run) -> None:
    if run.our_model:
        widgets.command(run.request().command())


def say(outcome: str, sentence: str) -> str:
    return f"{_ICONS.get(outcome, ':orange[:material/help:]')} {escape_markdown(sentence)}"


def comparisons(run: Run, rivals: Sequence[Run], metric: str | None = None) -> None:
    verdicts = (memo.compare(run, rival, metric) for rival in rivals)
    # Always one element, so that the maps below keep their places and are not set up again.
    st.markdown("  \n".join(say(found.outcome, sentence) for found, sentence in verdicts))


def _metric_title(run: Run, metric: str) -> str:
    if titles.trips_reaching(run, metric) == 0:
        return f"{names.title(metric).partition(',')[0]}, to the trip's end"
    return names.title(metric) + (" (0 to 1 scale)" if run.scaling and metric != "r2" else "")


def summary(run: Run, most: int | None = None) -> None:
    """Draw the run's main scores, or the first few, and its verdicts."""
    metrics = [*run.task_spec.main_metrics]
    if run.options["futures"] > 1:
        metrics[-1] = f"min_haversine@{HORIZON}"
    row = widgets.row_of_figures()
    for metric in metrics[:most]:
        interval = boards.interval_text(run, metric)
        row.metric(
            _metric_title(run, metric),
            escape_markdown(names.written(metric, run.metrics[metric], run.unit)),
            f"95%: {interval}" if run.intervals[metric] else interval,
            delta_color="off",
            delta_arrow="off",
            help=names.meaning(metric),
            width="content",
        )
    if reaching := titles.trips_reaching(run, metrics[:most][-1]):
        st.caption(
            f"{reaching:,} of the {run.counts['test']:,} test trips have {HORIZON} steps left. The others are scored "
            "on the steps that they have."
        )
    verdicts = "  \n".join(say(*verdict) for verdict in titles.floor_verdicts(run))
    with st.expander("Against each baseline") if most else st.container():
        st.markdown(verdicts)


def about(run: Run, mean: str = "") -> None:
    """Say what the run's model and embeddings are. `mean` is that of the true values, to judge an error by."""
    sentences = [f"The true values average {mean}."] if mean else []
    if run.our_model:
        sentences.append(f"{run.our_model.title}: {run.our_model.summary}")
    ours = [BUILT_IN[part.label] for part in run.parts if not part.embedding and part.label in BUILT_IN]
    sentences += [f"{embedder.title}: {embedder.summary}" for embedder in ours]
    st.caption("  \n".join(map(escape_markdown, sentences)))


def details(view: View, run: Run) -> None:
    summary(run)
    caveats(view, run)
    entry, counts = run.our_model, run.counts
    theirs = (
        "These predictions were made elsewhere." if run.submitted else f"{escape_markdown(titles.model_title(run))}."
    )
    made = entry.summary if entry else theirs
    st.markdown(
        f"**{run.task_spec.title}.** {made} It learned from {counts['trained_on']:,} {run.noun}, was checked on "
        f"{counts['validation']:,} and is scored on {counts['test']:,}."
        + f" The first two counts are of one fold, and the score pools all {run.options['folds']}."
        * bool(run.options["folds"])
    )
    for note in run.notes:
        st.caption(messages.on_page(note))
    st.dataframe(boards.score_table(run), hide_index=True, height="content")
    if run.by_city:
        st.dataframe(boards.city_table(run), hide_index=True)
    if run.losses:
        widgets.chart(charts.loss_curves(run.losses), "losses")
    times = (f"{escape_markdown(stage)} {seconds:.1f} s" for stage, seconds in run.seconds.items())
    st.caption(" · ".join([f"Run {run.id}", *times]))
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
