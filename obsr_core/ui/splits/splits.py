"""The Splits page."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import streamlit as st

from obsr_core.items.setting import Setting
from obsr_core.options.runs import OF_ITEMS
from obsr_core.results.tables import split_table
from obsr_core.runs.choices import setting_of
from obsr_core.runs.request import Request
from obsr_core.storage.spreadsheets import to_csv
from obsr_core.tasks.audit import CLASS_NAMES, SplitReport
from obsr_core.tasks.base import Task
from obsr_core.tasks.setting_up import load_fold, split_of
from obsr_core.ui.shared import address, layout, maps, memo, run_form, targets, widgets
from obsr_core.ui.shared.view import View
from obsr_core.viz import cell_maps, charts, class_charts
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.colours import BLUE, GREEN, GREY, ORANGE, SKY, with_unit

_KEY = list(zip(CLASS_NAMES, (BLUE, SKY, ORANGE, GREY, GREEN), strict=True))
_FAR_M = 10_000


def show(view: View) -> None:
    layout.heading(view.title)
    lead = layout.Lead()
    task = run_form.task_on_show(view.dataset)
    with layout.toolbar():
        request, setting = _choose(view)
    report = memo.split_report(view.dataset, setting)
    things = task.kind_for(view.dataset).noun.partition(" of ")[0]
    lead.say(_in_words(report, things, view.item))

    stage = layout.stage()
    extent = memo.extent(view.dataset, view.city, view.resolution)
    title, outlines = f"Split of {view.dataset.entry.title}", targets.outlines(view, report.cells)
    picture = cell_maps.class_map(title, report.cells, report.classes, _KEY, extent, outlines)
    maps.show(picture, stage, view.name, f"split-{view.city}")
    with stage.panel:
        _audit(view, setting, report, things)
    run_form.show_cautions(view)
    if widgets.wants_charts("charts of the two sets' values and distances"):
        _charts(view, task, report, things)
    if not setting.options["folds"]:
        widgets.command(request.command("split") + " --out split.csv")


def _choose(view: View) -> tuple[Request, Setting]:
    st.markdown("Test set:", width="content")
    request = run_form.choose_split(view, "page-", width=260, label_visibility="collapsed")
    with st.popover("More settings"):
        request = run_form.choose_variants(view, run_form.choose_seed(request, "page-"), among=OF_ITEMS, prefix="page-")
        setting = setting_of(request, view.dataset)
        if folds := setting.options["folds"]:
            setting = replace(setting, fold=address.choice(st.selectbox, "Fold", "fold", range(folds)))
    st.download_button(
        "Split as CSV",
        lambda: to_csv(split_table(load_fold(view.dataset, setting))),
        f"{view.name}_split.csv",
        on_click="ignore",
        icon=":material/download:",
    )
    return request, setting


def _in_words(report: SplitReport, things: str, item: str) -> str:
    counts, audit = report.counts, report.audit
    touching = widgets.share(audit.touching, len(audit.test_cells))
    return (
        f"A model learns from {counts['train']:,} {things} and is tested on {counts['test']:,} others; {touching} "
        f"of the tested {item}s touch one that it learned from. A higher share is an easier test."
    )


def _distances(report: SplitReport) -> tuple[np.ndarray, str]:
    distance_m = report.audit.distance_m
    return (distance_m / 1000, "km") if np.median(distance_m) >= _FAR_M else (distance_m, "m")


def _audit(view: View, setting: Setting, report: SplitReport, things: str) -> None:
    audit, counts, item = report.audit, report.counts, view.item
    split = split_of(view.dataset, setting)
    folds = setting.options["folds"]
    st.markdown(split.summary + f" With folds, the test set is one of {folds} parts, each in its turn." * bool(folds))
    if split.leaky and audit.shared:
        st.warning("Cells in both sets let a model look their values up, so scores on this split are too good.")
    if any(report.overlaps.values()) and "group" not in split.options:
        st.info("A model can learn the habits of a recording or a vehicle. The test set *groups* keeps each whole.")
    distances, unit = _distances(report)
    tested = len(audit.test_cells)
    measure = "shares of a class" if view.dataset.classes else "cumulative distributions (Kolmogorov-Smirnov)"
    imbalance = "Imbalance of the sets, 0 (best) to 1"
    figures = {
        f"Train {things}": counts["train"],
        f"Test {things}": counts["test"],
        f"Test {item}s also in train": widgets.with_share(audit.shared, tested),
        f"Test {item}s that touch a training {item}": widgets.with_share(audit.touching, tested),
        f"Median distance to a training {item}": f"{np.median(distances):,.0f} {unit}",
        **{
            f"Test trips whose {escape_markdown(name)} is in train": f"{share:.1%}"
            for name, share in report.overlaps.items()
        },
        imbalance: f"{audit.imbalance:.3f}",
    }
    widgets.figures(figures, {imbalance: f"The largest gap between their {measure}. 0 is perfect, and 1 the worst."})
    st.caption(
        f"Train includes {counts['validation']:,} for validation, on which a model tunes itself. Left out: "
        f"{counts['left_out']:,}."
        + f" None of the {things} is in both sets, but they share cells."
        * (bool(audit.shared) and not split.leaky)
    )


def _charts(view: View, task: Task, report: SplitReport, things: str) -> None:
    target_side, distance_side = st.columns(2)
    with target_side:
        sides = {"Train": report.train_labels, "Test": report.test_labels}
        if view.dataset.classes:
            widgets.chart(class_charts.shares(sides, view.dataset.classes, things), "targets")
        else:
            title = with_unit(*task.target(view.dataset))
            widgets.chart(charts.histogram(sides, title, things, log_counts=task.counts), "targets")
    with distance_side:
        distances, unit = _distances(report)
        title = f"Distance to the nearest training {view.item} ({unit})"
        widgets.chart(charts.histogram({"": distances}, title, f"Test {view.item}s", [ORANGE]), "distances")
