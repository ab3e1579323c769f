"""The view of the Predictions page for a forecast of hot spots: each period in turn, and then the coming one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from obsr_core.datasets import browsing
from obsr_core.datasets.backtests import Backtest
from obsr_core.datasets.filters import Filter
from obsr_core.datasets.other_targets import with_all_rows
from obsr_core.datasets.periods import period_title
from obsr_core.datasets.store import Dataset
from obsr_core.grid.cells import cells_to_hex, hex_to_cells, parents, resolutions_of
from obsr_core.mapping import files
from obsr_core.mapping.forecasting import NextPeriod
from obsr_core.runs.choices import setting_of
from obsr_core.runs.store import Run
from obsr_core.scoring.hot_spots import is_hot, ranks_of
from obsr_core.storage import workspace
from obsr_core.tasks.hotspots import RECORDED_EVENTS, backtest_of
from obsr_core.ui.shared import address, cell_details, layout, maps, memo, playing, scores, widgets
from obsr_core.ui.shared.view import View
from obsr_core.viz import hot_spot_maps, leads
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.colours import Scale
from obsr_core.viz.hot_spot_maps import EXPECTED, OCCURRED
from obsr_core.viz.pictures import Extent


@dataclass(frozen=True)
class _Events:
    """The rows that a run counted."""

    dataset: Dataset
    where: Filter
    backtest: Backtest

    @property
    def coming(self) -> str:
        return str(self.backtest.calendar.edges[self.backtest.coming])

    def during(self, period: str) -> pd.DataFrame:
        edges = self.backtest.calendar.edges
        place = int(np.searchsorted(edges, np.datetime64(period)))
        days = edges[place].item(), edges[place + 1].item() - timedelta(1)
        return browsing.positions(self.dataset, replace(self.where, days=days))

    def history_of(self, cell: np.uint64) -> pd.Series:
        """Return the cell's count in each recorded period, by its first day."""
        backtest, calendar = self.backtest, self.backtest.calendar
        inside = parents(backtest.cells, int(resolutions_of(np.array([cell]))[0])) == cell
        counts = np.bincount(backtest.periods[inside], backtest.counts[inside], len(calendar.recorded_days))
        return pd.Series(counts[calendar.recorded], calendar.edges[calendar.recorded].astype(str))


@memo.kept(4)
def _events(run: Run, dataset: Dataset) -> _Events:
    setting = setting_of(run.request().but(model=None), dataset)
    return _Events(with_all_rows(dataset), setting.where, backtest_of(dataset, setting))


@memo.kept(4, "Forecasting the coming period")
def _coming(run: Run, dataset: Dataset) -> NextPeriod:
    return NextPeriod.of(run)


@memo.kept(4)
def _frame(run: Run) -> tuple[Scale, Extent]:
    """Return the colour scale and the extent, which all periods share."""
    table = memo.predictions(run).query("in_area")
    title = f"Expected {leads.events_of(run)} per cell"
    extent = Extent.of_cells(hex_to_cells(table["cell"].drop_duplicates()))
    return hot_spot_maps.scale_of(title, table["prediction"].to_numpy()), extent


def show(run: Run, view: View, lead: layout.Lead) -> None:
    playing.part(_period, run, view.of_run(run), lead)
    st.caption(RECORDED_EVENTS)
    scores.caveats(view, run)
    _charts(run)


def _period(run: Run, view: View, lead: layout.Lead) -> None:
    events = _events(run, view.stored) if view.stored else None
    coming = [events.coming] if events and run.our_model else []
    periods = [*run.by_period, *coming]
    stage = layout.stage()

    def title(period: str) -> str:
        return period_title(period, run.options["period"]) + " (coming)" * (period in coming)

    with stage.panel:
        period = periods[0]
        if len(periods) > 1:
            period = playing.slider("Period", "at", periods, list(run.by_period)[-1], format_func=title)
        if period in coming:
            values, followed = _outlook(run, view, lead), None
        else:
            lead.say(leads.of_period(run, period))
            values, followed = _tested(run, period), events.during(period) if events else None
            if coming:
                label = f"Forecast {period_title(coming[0], run.options['period'])}"
                st.button(label, type="primary", on_click=address.pick, kwargs={"at": coming[0]})
    cell = cell_details.chosen_cell(values)
    picture = hot_spot_maps.picture_of(f"Hot spots, {title(period)}", values, *_frame(run), followed, maps.ink())
    maps.show(cell_details.marked(picture, cell), stage, run.dataset, "hot-spots", maps.select_cell)
    with stage.panel:
        if cell is None:
            widgets.hint("Click a cell for its history.")
            st.markdown(escape_markdown(leads.of_backtest(run)))
        else:
            _cell(run, view, values, cell, events)


def _tested(run: Run, period: str) -> CellValues:
    table = memo.predictions(run)
    rows = table[table["in_area"] & (table["period"] == period)]
    columns = {EXPECTED: rows["prediction"].to_numpy(), OCCURRED: rows["truth"].to_numpy()}
    return CellValues(hex_to_cells(rows["cell"]), columns)


def _outlook(run: Run, view: View, lead: layout.Lead) -> CellValues:
    forecast = _coming(run, view.dataset)
    about = forecast.summary
    lead.say(
        f"About {about.expected:,.0f} {leads.events_of(run)} are expected in {about.period_title}; the outlines mark "
        f"the {about.hot_spots:,} cells with the highest forecast."
    )
    name = workspace.suggested_name(f"{run.dataset} forecast {about.period}")
    with st.container(horizontal=True):
        for label, suffix in (("GeoPackage", ".gpkg"), ("CSV", ".csv")):
            content = partial(files.as_bytes, forecast, suffix)
            st.download_button(label, content, name + suffix, on_click="ignore", icon=":material/download:")
    columns = {EXPECTED: "prediction", "At least (90%)": "low", "At most (90%)": "high"}
    return CellValues(forecast.cells, {title: forecast.table[name].to_numpy() for title, name in columns.items()})


def _cell(run: Run, view: View, values: CellValues, cell: np.uint64, events: _Events | None) -> None:
    inside = values.inside(cell)
    expected = values.columns[EXPECTED]
    kind = "A hot spot" if is_hot(expected)[inside].any() else "No hot spot"
    widgets.answer_title(f"{kind}: rank {ranks_of(expected)[inside].min():,} of {len(inside):,}", maps.select_cell)
    widgets.figures({name: values.written(name, column[inside].sum()) for name, column in values.columns.items()})
    table = memo.predictions(run)
    tested = table[table["cell"].isin(cells_to_hex(values.cells[inside]).to_pylist())].groupby("period")
    counts = events.history_of(cell) if events else tested["truth"].sum()
    widgets.chart(hot_spot_maps.history_of_cell(counts, tested["prediction"].sum(), leads.events_of(run)), "history")
    if view.stored:
        cell_details.what_is_there(view, values.cells[inside])


@memo.kept(4)
def _caught_by_area(run: Run) -> go.Figure:
    return hot_spot_maps.caught_by_area(memo.predictions(run))


@widgets.part
def _charts(run: Run) -> None:
    if not widgets.wants_charts("charts: caught against area, and the score by period"):
        return
    area_side, period_side = st.columns(2)
    with area_side:
        st.markdown("**More area catches more**")
        widgets.chart(_caught_by_area(run), "caught-by-area")
    with period_side:
        st.markdown("**Each period, beside the baselines**")
        widgets.chart(hot_spot_maps.by_period(run), "by-period")
