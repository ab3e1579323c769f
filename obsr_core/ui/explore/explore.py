"""The Explore page."""

from __future__ import annotations

from dataclasses import replace
from datetime import date

import numpy as np
import streamlit as st

from obsr_core.datasets.filters import Filter
from obsr_core.errors import listing
from obsr_core.grid.sizes import cell_width
from obsr_core.storage import workspace
from obsr_core.ui.explore.kinds import KINDS
from obsr_core.ui.shared import address, cell_details, first_results, layout, maps, memo, run_form, targets, widgets
from obsr_core.ui.shared.targets import target_title
from obsr_core.ui.shared.view import View
from obsr_core.viz import cell_maps, charts, class_charts
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.pictures import Picture

_WHOLE_DAY = (0, 24)
_MOST_TABLE_ROWS = 50_000


def show(view: View) -> None:
    dataset = view.dataset
    layout.heading(view.title)
    lead = layout.Lead()
    with layout.toolbar():
        first_results.button(view, strongest=True)
        with st.popover("Filter", icon=":material/filter_alt:"):
            where = _filters(view)
        conditions = _in_words(where)
        values, rows = targets.cell_values(view, where), memo.count_rows(dataset, where)
        if rows:
            with st.popover("Style", type="tertiary"):
                picture = _picture(view, where, values)
        if conditions:
            st.markdown(f":orange-badge[{escape_markdown(conditions)}]")
    if not rows:
        st.info("No row passes these filters. Widen them under Filter.")
        return
    if conditions:
        picture = replace(picture, title=f"{picture.title}, {conditions}", extent=cell_maps.extent_of(values))
    lead.say(_summary(view, values, rows))
    _map(view, where, values, picture)
    run_form.show_cautions(view)
    _charts(view, where, values)


def _summary(view: View, values: CellValues, rows: int) -> str:
    title = target_title(view.dataset)
    column = values.columns[title]
    what = f"{rows:,} {view.dataset.rows_are}"
    if not values.outlines:
        what += f" in {len(column):,} cells of {cell_width(view.resolution)}"
    if view.dataset.classes:
        counts = np.bincount(column.astype(int))
        commonest = values.written(title, int(counts.argmax()))
        return f"These are {what}; the commonest {title} is {commonest}, in {counts.max() / len(column):.0%} of them."
    least, most = (values.written(title, end) for end in (column.min(), column.max()))
    return f"These are {what}; “{title}” runs from {least} to {most}."


def _filters(view: View) -> Filter:
    dataset, where = view.dataset, view.where
    if names := memo.categories(dataset):
        label = escape_markdown(dataset.record.columns.get("category", "Category"))
        where = replace(where, categories=tuple(address.several(label, "category", names, placeholder="All")))
    if dataset.record.period:
        first, last = (date.fromisoformat(edge[:10]) for edge in dataset.record.period)
        if first < last:
            where = replace(where, days=address.span("Days", "days", (first, last)))
        if memo.timing(dataset, view.where)["hour"].any():
            where = replace(where, hours=address.span("Hours of the day", "hours", _WHOLE_DAY))
        else:
            address.check("hours", False, "hours of the day")
    elif not names:
        st.caption("This dataset has no time or category to filter by.")
    return where


def _in_words(where: Filter) -> str:
    parts = [listing(where.categories, 3)] if where.categories else []
    if where.days:
        parts.append("{} to {}".format(*where.days))
    if where.hours:
        parts.append("{} to {} h".format(*where.hours))
    return ", ".join(parts)


def _picture(view: View, where: Filter, values: CellValues) -> Picture:
    if view.dataset.classes:
        picture = targets.target_map(view, values)
    else:
        picture = targets.target_map(view, values, maps.choose_scale(), address.switch("3D columns", "raised"))
    return KINDS[view.dataset.kind].with_rows(picture, view, where)


@widgets.part
def _map(view: View, where: Filter, values: CellValues, picture: Picture) -> None:
    cell = cell_details.chosen_cell(values)
    stage = layout.stage()
    # Another filter is another map, whose view is fitted afresh.
    key = f"explore-{workspace.fingerprint(repr(where))}"
    maps.show(cell_details.marked(picture, cell), stage, view.name, key, maps.select_cell)
    with stage.panel:
        if cell is not None:
            cell_details.show(view, values, cell, where)
            return
        entry = view.dataset.entry
        widgets.hint(f"Click a {values.item} to see what is in it.")
        st.markdown(entry.summary)
        if entry.source:
            st.caption(f"Source: {entry.source}. Licence: {entry.licence}.")


@widgets.part
def _charts(view: View, where: Filter, values: CellValues) -> None:
    dataset = view.dataset
    if not widgets.wants_charts("distributions, times and the table", "tab" in address.state()):
        return
    # Points without times keep the tab, which says how to add them.
    timeless = not dataset.record.period and (values.outlines or dataset.record.measurement_m is not None)
    tab = widgets.tabs(["Distribution", "Table"] if timeless else ["Distribution", "When", "Table"])
    if tab == "When":
        _timing(view, where)
    elif tab == "Table":
        _table(values)
    elif dataset.classes:
        classes = values.columns[target_title(dataset)]
        widgets.chart(class_charts.shares({"": classes}, dataset.classes, f"{view.item}s"), "shares")
    else:
        KINDS[dataset.kind].distributions(view, where, values)


def _timing(view: View, where: Filter) -> None:
    counts = memo.timing(view.dataset, where)
    if counts.empty:
        st.info("These rows have no times. To add them, import the file again and name its time column.")
        return
    months, week = st.columns([2, 3])
    with months:
        widgets.chart(charts.by_month(counts, view.dataset.rows_are.capitalize()), "months")
    with week:
        widgets.chart(charts.by_weekday_and_hour(counts, view.dataset.rows_are.capitalize()), "week")
    if not counts["hour"].any():
        st.caption("The data has dates without a time of day.")


def _table(values: CellValues) -> None:
    frame = (
        values.table()
        .drop(columns="geometry", errors="ignore")
        .sort_values(next(iter(values.columns)), ascending=False)
    )
    if len(frame) > _MOST_TABLE_ROWS:
        st.caption(f"The {_MOST_TABLE_ROWS:,} first of {len(frame):,} {values.item}s. The map's download has them all.")
    st.dataframe(frame.head(_MOST_TABLE_ROWS), hide_index=True)
