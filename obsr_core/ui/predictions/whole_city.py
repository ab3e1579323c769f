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
from obsr_core.ui.shared import address, cell_details, jobs, maps, memo, widgets
from obsr_core.ui.shared.view import View, dataset_title, link
from obsr_core.viz import bars, city_maps
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.colours import BLUE, RED, SCALES, with_unit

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
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = widgets.tabs(city_maps.views_of(city_map), "layer")
        scale = SCALES[0] if shown == city_maps.UNUSUAL or about.classes else widgets.tabs(SCALES, "scale")
        dotted = address.switch("Mark data", "dots", True)
        every_cell = about.cells <= city_maps.MOST_AT_FIRST or address.switch("Every cell", "detail")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(_summary(about), width="stretch")
        name, icon = workspace.suggested_name(f"{run.dataset} map") + ".gpkg", ":material/download:"
        st.download_button(
            "GeoPackage", lambda: files.geopackage(city_map), name, on_click="ignore", type="primary", icon=icon
        )
    cell = cell_details.chosen_cell(values := city_maps.values_of(city_map, every_cell))
    picture = cell_details.marked(city_maps.picture_of(city_map, values, shown, scale, dotted, cell), cell)
    maps.show(picture, run.dataset, "whole-city", height_px=520, on_cell=maps.select_cell)
    if cell is None:
        st.caption("Click a cell for its interval, and for what pushes its prediction up and down.")
    else:
        _cell(found, np.flatnonzero(values.inside(cell)))
    for warning in about.warnings:
        st.warning(escape_markdown(warning))
    reasons_side, uncertainty_side = st.columns(2, gap="medium")
    with reasons_side:
        _reasons(found.reasons)
    with uncertainty_side:
        _uncertainty(about)
    widgets.command(f"obsr predict {run.id} --out map.gpkg")


def _ready(run: Run, view: View) -> cached_maps.ExplainedMap | None:
    """Or else, why not, and the way to get it."""
    if run.our_model is None:
        st.info("A map fits the run's model again, and this one is not ours. Start a run in the sidebar.")
    elif view.stored is None:
        st.info("A map is fitted on the run's dataset, which is not in this workspace.")
        link("Data", "Bring the data in")
    elif cached_maps.is_ready(run):
        return memo.city_map(run, cached_maps.map_key(run))
    else:
        st.info(
            "Fit this recipe on all labels, and predict the cells that have none too. It takes about six runs' time."
        )
        if st.button("Make the map", type="primary", icon=":material/map:"):
            jobs.start(f"Map of {dataset_title(run.dataset)}", cached_maps.map_job, run=run.id)
    return None


def _summary(about: Summary) -> str:
    what = "the class was right for" if about.classes else "the 90% intervals held"
    return (
        f"**{about.cells:,}** cells, of which {about.labelled:,} hold data and {about.unusual:,} are unusual. "
        f"Out of fold, {what} **{about.coverage:.1%}** of the labels."
    )


def _cell(found: cached_maps.ExplainedMap, rows: np.ndarray) -> None:
    """A large map is drawn in coarser cells, and a click on one gives the first cell within it."""
    about, row = found.city_map.summary, found.city_map.table.iloc[rows[0]]
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            among = f", one of the {len(rows):,} under the click. Click again for another." if len(rows) > 1 else ""
            st.markdown(f"**Cell {row['cell']}**{among}", width="stretch")
            st.button("Clear", on_click=maps.select_cell, args=[None], type="tertiary", icon=":material/close:")
        if about.classes:
            figures = {"Prediction": row["prediction"], "Probability": f"{row['probability']:.0%}"}
            figures["Label"] = "none" if pd.isna(row["label"]) else row["label"]
        else:
            figures = {with_unit("Prediction", about.unit): number(row["prediction"])}
            figures["90% interval"] = f"{number(row['low'])} to {number(row['high'])}"
            figures["Label"] = "none" if pd.isna(row["label"]) else number(row["label"])
        figures["Nearest label"] = f"{row['nearest_label_m']:,.0f} m"
        widgets.figures({escape_markdown(name): escape_markdown(text) for name, text in figures.items()})
        if row["unusual"]:
            st.warning("This cell is unlike any in training, so its interval promises nothing.")
        if pushes := found.contributions_at(row["cell"]):
            scale = "log-odds of its class" if about.classes else city_maps.target_title(found.city_map)
            names, sizes = zip(*((push.name, push.push) for push in pushes), strict=True)
            fills = [RED if size > 0 else BLUE for size in sizes]
            st.html(bars.across(names, sizes, fills, f"Push from the map's mean: {scale}"))
            st.caption(
                "Red pushes up, and blue down. These are Shapley values of trees that imitate the map, and match "
                f"{found.surrogate.fidelity:.0%} of it."
            )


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


def _uncertainty(about: Summary) -> None:
    st.markdown("**How sure, by distance from the nearest label**")
    rows = [
        {
            "Distance (m)": f"{band.from_m:,} to {band.to_m:,}",
            "Items": f"{band.items:,}",
            "Right" if about.classes else "In the interval": f"{band.coverage:.0%}",
        }
        | ({} if about.classes else {with_unit("Median width", about.unit): number(band.width or 0)})
        for band in about.by_distance
    ]
    widgets.small_table(pd.DataFrame(rows))
    st.caption(escape_markdown(" ".join(["Each label was predicted by a model that had not seen it.", *about.notes])))
