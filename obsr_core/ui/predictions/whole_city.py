"""The whole-city view of the Predictions page."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.grid.cells import find
from obsr_core.mapping import cached_maps, files
from obsr_core.mapping.records import Reason
from obsr_core.results import titles
from obsr_core.runs.store import Run
from obsr_core.scoring.names import number
from obsr_core.storage import workspace
from obsr_core.ui.predictions import explaining
from obsr_core.ui.shared import address, cell_details, jobs, layout, maps, memo, messages, scores, targets, widgets
from obsr_core.ui.shared.state import FORM
from obsr_core.ui.shared.view import View, dataset_title, link
from obsr_core.viz import bars, city_maps
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.colours import BLUE

_MOST_REASONS = 10


@widgets.part
def show(run: Run, view: View, lead: layout.Lead, scale: str) -> None:
    if (found := _ready(run, view, lead)) is None:
        return
    city_map, about = found.city_map, found.city_map.summary
    skill = about.briefly(about.unit, run.model == "kriging")
    lead.say(
        f"{titles.short_title(run)} predicts {about.cells:,} cells from the {about.labelled:,} with data; {skill}."
    )
    stage = layout.stage()
    with stage.panel:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            views = city_maps.views_of(city_map)
            shown = address.choice(st.selectbox, "Map of", "layer", views, label_visibility="collapsed")
            name, icon = workspace.suggested_name(f"{run.dataset} map") + ".gpkg", ":material/download:"
            content = partial(files.as_bytes, city_map, ".gpkg")
            st.download_button("GeoPackage", content, name, on_click="ignore", type="primary", icon=icon)
        if about.kriging_is_better and st.button("Map with kriging, which is better", icon=":material/map:"):
            address.put(FORM)
            jobs.start(f"Kriging of {dataset_title(run.dataset)}", cached_maps.kriging_map_job, run=run.id)
        dotted = address.switch("Mark the cells with data", "dots")
    values = city_maps.values_of(city_map)
    cell = cell_details.chosen_cell(values)
    picture = cell_details.marked(city_maps.picture_of(city_map, values, shown, scale, dotted), cell)
    maps.show(picture, stage, run.dataset, "whole-city", maps.select_cell)
    with stage.panel:
        if cell is None:
            widgets.hint("Click a cell for its range, and for what raises or lowers its prediction.")
            st.caption(
                f"{about.unusual:,} cells are unusual: unlike any that the model learned from. Blank places are water, "
                "or too far from the data."
            )
            scores.about(run)
        else:
            _cell(view, found, values.take(values.inside(cell)))
    messages.warn(*about.warnings)
    with st.expander("How sure the map is, and what the model relies on"):
        st.markdown(escape_markdown(about.in_words()))
        reasons_side, uncertainty_side = st.columns(2, gap="medium")
        with reasons_side:
            _reasons(found.reasons)
        with uncertainty_side:
            explaining.show_bands(about, about)
    widgets.command(f"obsr predict {run.id} --out map.gpkg")


def can_be_fitted(run: Run, view: View) -> bool:
    """Return whether the run's recipe can be fitted again here, or else say why not."""
    if run.our_model is None:
        st.info("This fits the run's model again, and this one is not ours. Start a run in the sidebar.")
    elif view.stored is None:
        st.info("This fits the run's model on its dataset, which is not in this workspace.")
        link("Data", "Bring the data in")
    return run.our_model is not None and view.stored is not None


def _ready(run: Run, view: View, lead: layout.Lead) -> cached_maps.ExplainedMap | None:
    """Return the map, or else show the way to get it."""
    if not can_be_fitted(run, view):
        return None
    if cached_maps.is_ready(run):
        return memo.city_map(run, cached_maps.map_key(run))
    lead.say(f"{titles.short_title(run)} can learn from all of this data, and then predict the cells that have none.")
    stage = layout.stage()
    targets.show_data(view, stage)
    with stage.panel:
        if st.button("Make the map", type="primary", icon=":material/map:"):
            jobs.start(f"Map of {dataset_title(run.dataset)}", cached_maps.map_job, run=run.id)
        st.caption("It takes about seven runs' time.")
    return None


def _cell(view: View, found: cached_maps.ExplainedMap, clicked: CellValues) -> None:
    """A large map is drawn in coarser cells. The answer then gives their mean, as the tooltip does."""
    about, table = found.city_map.summary, found.city_map.table
    rows = table.iloc[find(found.city_map.cells, clicked.cells)]
    held = cell_details.counted(int(rows["points"].sum()), view.dataset.rows_are) if rows["points"].any() else "no data"
    widgets.answer_title(f"{'A cell' if len(rows) == 1 else f'{len(rows):,} cells'} with {held}", maps.select_cell)
    if len(rows) > 1:
        whole = clicked.merged(np.zeros(len(rows), np.uint64))
        widgets.figures({name: escape_markdown(whole.written(name, each[0])) for name, each in whole.columns.items()})
        st.caption(f"Their {'commonest class' if about.classes else 'mean'}. The GeoPackage has each cell.")
    else:
        row = rows.iloc[0]
        known = "none" if pd.isna(row["label"]) else row["label"] if about.classes else number(row["label"])
        explaining.show_place(explaining.prediction_figures(row, about) | {"Known value": known}, row, "cell")
        explaining.show_pushes(found.contributions_at(row["cell"]), about, found.surrogate.fidelity)
    cell_details.what_is_there(view, clicked.cells)


def _reasons(reasons: list[Reason]) -> None:
    st.markdown("**What the model relies on**")
    if not (shown := [reason for reason in reasons[:_MOST_REASONS] if reason.importance > 0]):
        st.caption("Nothing: it predicts its test set no worse with its inputs shuffled.")
        return
    names, sizes = zip(*((explaining.input_title(reason.name), reason.importance) for reason in shown), strict=True)
    st.html(bars.across(names, sizes, [BLUE] * len(names), "How much worse it tests without each (R²)"))
    for reason in shown:
        if tags := [f"{tag.name} ({tag.correlation:+.2f})" for tag in reason.goes_with]:
            said = f"What {reason.name} adds goes with {', '.join(tags)}. That is association, and no cause."
            st.caption(escape_markdown(said))
