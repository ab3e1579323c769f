"""The whole-city view of the Predictions page."""

from __future__ import annotations

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.mapping import cached_maps, files
from obsr_core.mapping.records import Reason, Summary
from obsr_core.runs.store import Run
from obsr_core.scoring.names import number
from obsr_core.storage import workspace
from obsr_core.ui.predictions import explaining
from obsr_core.ui.shared import address, cell_details, jobs, maps, memo, widgets
from obsr_core.ui.shared.view import View, dataset_title, link
from obsr_core.viz import bars, city_maps
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.colours import BLUE, SCALES

_MOST_REASONS = 10


def first_map_button(view: View) -> None:
    about = "Trains our strongest model on all of the data, and predicts every cell with an interval."
    if st.button("Map the whole city", type="primary", icon=":material/map:", help=about):
        choices = {"target": view.target, "resolution": view.resolution, "city": view.city}
        jobs.start(f"Map of {dataset_title(view.name)}", cached_maps.first_map_job, dataset=view.name, **choices)


@widgets.part
def show(run: Run, view: View) -> None:
    if (found := _ready(run, view)) is None:
        return
    city_map, about = found.city_map, found.city_map.summary
    _skill(run, about)
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = widgets.tabs(city_maps.views_of(city_map), "layer")
        scale = SCALES[0] if shown == city_maps.UNUSUAL or about.classes else widgets.tabs(SCALES, "scale")
        dotted = address.switch("Mark data", "dots", True)
        every_cell = about.cells <= city_maps.MOST_AT_FIRST or address.switch("Every cell", "detail")
    with st.container(horizontal=True, vertical_alignment="center"):
        counted = f"**{about.cells:,}** cells, of which {about.labelled:,} hold data and {about.unusual:,} are unusual."
        st.markdown(counted, width="stretch")
        name, icon = workspace.suggested_name(f"{run.dataset} map") + ".gpkg", ":material/download:"
        st.download_button(
            "GeoPackage", lambda: files.as_bytes(city_map, ".gpkg"), name, on_click="ignore", type="primary", icon=icon
        )
    cell = cell_details.chosen_cell(values := city_maps.values_of(city_map, every_cell))
    picture = cell_details.marked(city_maps.picture_of(city_map, values, shown, scale, dotted, cell), cell)
    maps.show(picture, run.dataset, "whole-city", height_px=520, on_cell=maps.select_cell)
    if cell is None:
        st.caption("Click a cell for its interval, and for what pushes its prediction up and down.")
    else:
        _cell(found, np.flatnonzero(values.inside(cell)))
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


def _ready(run: Run, view: View) -> cached_maps.ExplainedMap | None:
    """Return the map, or else show the way to get it."""
    if not can_be_fitted(run, view):
        return None
    if cached_maps.is_ready(run):
        return memo.city_map(run, cached_maps.map_key(run))
    st.info("Fit this recipe on all labels, and predict the cells that have none too. It takes about seven runs' time.")
    if st.button("Make the map", type="primary", icon=":material/map:"):
        jobs.start(f"Map of {dataset_title(run.dataset)}", cached_maps.map_job, run=run.id)
    return None


def _skill(run: Run, about: Summary) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(escape_markdown(about.in_words()), width="stretch")
        if about.kriging_is_better and st.button("Map with kriging, which is better", icon=":material/map:"):
            jobs.start(f"Kriging of {dataset_title(run.dataset)}", cached_maps.kriging_map_job, run=run.id)
    for warning in about.warnings:
        st.warning(escape_markdown(warning))


def _cell(found: cached_maps.ExplainedMap, rows: np.ndarray) -> None:
    """A large map is drawn in coarser cells, and a click on one gives the first cell within it."""
    about = found.city_map.summary
    row = found.city_map.table.iloc[rows[0]]
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            among = f", one of the {len(rows):,} under the click. Click again for another." if len(rows) > 1 else ""
            st.markdown(f"**Cell {row['cell']}**{among}", width="stretch")
            st.button("Clear", on_click=maps.select_cell, args=[None], type="tertiary", icon=":material/close:")
        label = "none" if pd.isna(row["label"]) else row["label"] if about.classes else number(row["label"])
        figures = explaining.prediction_figures(row, about) | {"Label": label, "Points": f"{row['points']:,}"}
        explaining.show_place(figures, row, "cell")
        explaining.show_pushes(found.contributions_at(row["cell"]), about, found.surrogate.fidelity)


def _reasons(reasons: list[Reason]) -> None:
    st.markdown("**What the model relies on**")
    if not (shown := [reason for reason in reasons[:_MOST_REASONS] if reason.importance > 0]):
        st.caption("Nothing: it predicts held-out items no worse with its inputs shuffled.")
        return
    names, sizes = zip(*((reason.name, reason.importance) for reason in shown), strict=True)
    st.html(bars.across(names, sizes, [BLUE] * len(names), "R² lost on held-out items when it is shuffled"))
    for reason in shown:
        if tags := [f"{tag.name} ({tag.correlation:+.2f})" for tag in reason.goes_with]:
            said = f"What {reason.name} adds goes with {', '.join(tags)}. That is association, and no cause."
            st.caption(escape_markdown(said))
