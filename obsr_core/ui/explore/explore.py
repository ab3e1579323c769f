"""The parts of the Explore page."""

from __future__ import annotations

from dataclasses import replace
from datetime import date

import streamlit as st

from obsr_core.datasets.filters import Filter
from obsr_core.datasets.store import Dataset
from obsr_core.storage import limits
from obsr_core.ui.shared import address, cell_details, maps, memo, widgets
from obsr_core.ui.shared.targets import target_title
from obsr_core.ui.shared.view import View
from obsr_core.viz import cell_maps, charts, class_charts, trip_maps
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.pictures import Picture

_WHOLE_DAY = (0, 24)
_MOST_TABLE_ROWS = 50_000


def item_name(dataset: Dataset) -> str:
    if dataset.record.measurement_m is not None:
        return "Pixels"
    return "Trips" if dataset.has_trips else "Polygons" if dataset.has_polygons else "Points"


def tabs(dataset: Dataset) -> list[str]:
    """Points without times keep the tab, which says how to add them."""
    timeless = not dataset.record.period and item_name(dataset) in ("Pixels", "Polygons")
    return ["Distribution", "Table"] if timeless else ["Distribution", "When", "Table"]


def filters(view: View) -> Filter:
    dataset, where = view.dataset, view.where
    if names := memo.categories(dataset):
        where = replace(where, categories=tuple(address.several("Category", "category", names, placeholder="All")))
    if dataset.record.period:
        first, last = (date.fromisoformat(edge[:10]) for edge in dataset.record.period)
        if first < last:
            where = replace(where, days=address.span("Days", "days", (first, last)))
        where = replace(where, hours=address.span("Hours of the day", "hours", _WHOLE_DAY))
    elif not names:
        st.caption("This dataset has no time or category to filter by.")
    return where


def with_rows(picture: Picture, view: View, where: Filter) -> Picture:
    dataset, total = view.dataset, memo.count_rows(view.dataset, where)
    if view.has_trips:
        return trip_maps.with_trips(picture, memo.sample(dataset, trip_maps.SAMPLE_TRIPS, where), total)
    points = memo.sample(dataset, cell_maps.MOST_POINTS, where)
    return cell_maps.with_points(picture, points, total, dataset.record.columns.get("target", "Value"))


@widgets.part
def show_map(view: View, where: Filter, values: CellValues, picture: Picture) -> None:
    cell = cell_details.chosen_cell(values)
    maps.show(cell_details.marked(picture, cell), view.name, f"explore-{view.city}", 1, 500, maps.select_cell)
    cell_details.show(view, values, cell, where)


@widgets.part
def show_charts(view: View, where: Filter, values: CellValues) -> None:
    if not widgets.wants_charts("distributions, times and the table", "tab" in address.state()):
        return
    tab = widgets.tabs(tabs(view.dataset))
    if tab == "Distribution":
        distributions(view, where, values)
    elif tab == "When":
        timing(view, where)
    else:
        table(values)


def distributions(view: View, where: Filter, values: CellValues) -> None:
    dataset, title = view.dataset, target_title(view.dataset)
    if dataset.classes:
        widgets.chart(class_charts.shares({"": values.columns[title]}, dataset.classes, f"{view.item}s"), "shares")
        return
    if dataset.has_polygons:
        widgets.chart(charts.histogram({"": values.columns[title]}, title, "Polygons"), "distribution")
        return
    columns = st.columns(3)
    if view.has_trips:
        trips, passes = memo.trip_measures(dataset, where), memo.occupied(dataset, view.resolution, where).values
        figures = [
            charts.histogram({"": trips["duration_s"].to_numpy() / 60}, "Duration (min)", "Trips"),
            charts.histogram({"": trips["length_m"].to_numpy() / 1000}, "Length (km)", "Trips"),
            charts.histogram({"": passes}, target_title(dataset), "Cells", log_counts=True),
        ]
        for place, figure in enumerate(figures):
            with columns[place]:
                widgets.chart(figure, f"distribution-{place}")
        return
    # A coarse raster is seen at its own resolution and below.
    finest = (
        min(dataset.entry.resolution, 10) if dataset.record.measurement_m is not None else limits.PAPER_RESOLUTIONS[-1]
    )
    for column, resolution in zip(columns, [r for r in limits.RESOLUTIONS if r <= finest][-3:], strict=False):
        labels = memo.occupied(dataset, resolution, where).values
        with column:
            st.markdown(f"**Resolution {resolution}** · {len(labels):,} cells")
            figure = charts.histogram({"": labels}, title, "Cells", log_counts=dataset.counts_points)
            widgets.chart(figure, f"distribution-{resolution}")


def timing(view: View, where: Filter) -> None:
    counts = memo.timing(view.dataset, where)
    if counts.empty:
        st.info("These rows have no times. To add them, import the file again and name its time column.")
        return
    months, week = st.columns([2, 3])
    with months:
        widgets.chart(charts.by_month(counts, item_name(view.dataset)), "months")
    with week:
        widgets.chart(charts.by_weekday_and_hour(counts, item_name(view.dataset)), "week")
    if not counts["hour"].any():
        st.caption("The data has dates without a time of day.")


def table(values: CellValues) -> None:
    frame = (
        values.table()
        .drop(columns="geometry", errors="ignore")
        .sort_values(next(iter(values.columns)), ascending=False)
    )
    if len(frame) > _MOST_TABLE_ROWS:
        st.caption(f"The {_MOST_TABLE_ROWS:,} first of {len(frame):,} {values.item}s. The map's download has them all.")
    st.dataframe(frame.head(_MOST_TABLE_ROWS), hide_index=True)
