"""Which cells, polygons or trips are for training and which for testing, and how far apart they are."""

from dataclasses import replace

import numpy as np
import streamlit as st

from obsr_core.options.runs import OF_ITEMS
from obsr_core.results.tables import split_table
from obsr_core.runs.choices import setting_of
from obsr_core.storage.spreadsheets import to_csv
from obsr_core.tasks.audit import CLASS_NAMES
from obsr_core.tasks.setting_up import load_fold, split_of
from obsr_core.ui.shared import address, maps, memo, run_form, targets, widgets
from obsr_core.ui.shared.shell import page
from obsr_core.viz import cell_maps, charts, class_charts
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.colours import BLUE, GREEN, GREY, ORANGE, SKY, with_unit

with page("Splits") as view:
    widgets.heading(f"Train and test: {view.title}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        task = run_form.task_on_show(view.dataset)
        request = run_form.choose_variants(view, run_form.choose_split(view, "page-"), among=OF_ITEMS, prefix="page-")
        setting = setting_of(request, view.dataset)
        folds = setting.options["folds"]
        if folds:
            setting = replace(setting, fold=address.choice(st.selectbox, "Fold", "fold", range(folds)))
        st.download_button(
            "Split as CSV",
            lambda: to_csv(split_table(load_fold(view.dataset, setting))),
            f"{view.name}_split.csv",
            on_click="ignore",
            icon=":material/download:",
        )
    in_folds = f" With folds, the test side is instead one of {folds} parts, each in its turn."
    split = split_of(view.dataset, setting)
    st.caption(split.summary + in_folds * bool(folds))
    run_form.show_cautions(view)
    report = memo.split_report(view.dataset, setting)
    audit, counts, items = report.audit, report.counts, "trips" if view.has_trips else f"{view.item}s"

    map_side, audit_side = st.columns([2, 1])
    with map_side:
        key = list(zip(CLASS_NAMES, (BLUE, SKY, ORANGE, GREY, GREEN), strict=True))
        extent = memo.extent(view.dataset, view.city, view.resolution)
        title, outlines = f"Split of {view.dataset.entry.title}", targets.outlines(view, report.cells)
        picture = cell_maps.class_map(title, report.cells, report.classes, key, extent, outlines)
        maps.show(picture, view.name, f"split-{view.city}", 0.66, 440)
    with audit_side:
        widgets.figures({f"Train {items}": counts["train"], f"Test {items}": counts["test"]})
        st.caption(f"Train includes {counts['validation']:,} for validation. Left out: {counts['left_out']:,}.")
        tested, item = len(audit.test_cells), view.item
        st.metric(f"Test {item}s also in train", widgets.with_share(audit.shared, tested))
        st.metric(f"Test {item}s that touch a training {item}", widgets.with_share(audit.touching, tested))
        far = np.median(audit.distance_m) >= 10_000
        unit, distances = ("km", audit.distance_m / 1000) if far else ("m", audit.distance_m)
        median = f"{np.median(distances):,.0f} {unit}"
        st.metric(f"Median distance to a training {item}", median, help="From centre to centre.")
        for name, share in report.overlaps.items():
            st.metric(f"Test trips whose {escape_markdown(name)} is in train", f"{share:.1%}")
        measure = "shares of a class" if view.dataset.classes else "cumulative distributions (Kolmogorov-Smirnov)"
        gap = f"The largest gap between the two sides' {measure}. 0 is perfect."
        st.metric("Imbalance of the target", f"{audit.imbalance:.3f}", help=gap)
    if view.has_trips:
        st.caption(
            "No trip is on both sides, but trips share streets. The map and the audit count the cells they pass."
        )
        if any(report.overlaps.values()) and "group" not in split.options:
            st.info(
                "A model can learn the habits of a recording or a vehicle. The split *groups* keeps each on one side."
            )
    elif audit.shared:
        st.warning("Cells on both sides let a model look their labels up, so scores on this split are too good.")

    if not folds:
        widgets.command(request.command("split") + " --out split.csv")
    if not widgets.wants_charts("charts of the two sides' targets and distances"):
        st.stop()
    target_side, distance_side = st.columns(2)
    with target_side:
        title = with_unit(*task.target(view.dataset))
        sides = {"Train": report.train_labels, "Test": report.test_labels}
        if view.dataset.classes:
            widgets.chart(class_charts.shares(sides, view.dataset.classes, items), "targets")
        else:
            widgets.chart(charts.histogram(sides, title, items, log_counts=task.counts), "targets")
    with distance_side:
        title = f"Distance to the nearest training {item} ({unit})"
        widgets.chart(charts.histogram({"": distances}, title, f"Test {item}s", [ORANGE]), "distances")
