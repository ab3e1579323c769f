"""The view of the Predictions page in which a user's new addresses are valued."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.grid.cells import hex_to_cells
from obsr_core.mapping import cached_maps, files, saving
from obsr_core.mapping.contributions import Surrogate
from obsr_core.mapping.predictor import Predictor
from obsr_core.mapping.preparing import Preparation
from obsr_core.mapping.valuing import Valued, value
from obsr_core.readers.options import read_options
from obsr_core.results import titles
from obsr_core.runs.store import Run
from obsr_core.storage import workspace
from obsr_core.storage.spreadsheets import to_csv
from obsr_core.ui.predictions import explaining, whole_city
from obsr_core.ui.shared import address, jobs, layout, maps, memo, messages, targets, uploads, widgets
from obsr_core.ui.shared.view import View, dataset_title
from obsr_core.viz import address_maps
from obsr_core.viz.boards import escape_markdown

_ICON = ":material/download:"


@dataclass(frozen=True)
class _Explained:
    valued: Valued
    surrogate: Surrogate


# `key` identifies the data that the model is fitted on.
@memo.kept(4)
def _preparation(run: Run, key: str) -> Preparation:
    return Preparation.of(run)


@memo.kept(2, "Reading the model")
def _predictor(run: Run, key: str) -> Predictor:
    return _preparation(run, key).predictor()


@memo.kept(2, "Valuing the addresses")
def _explained(run: Run, key: str, file: str, crs: str | None) -> _Explained:
    predictor = _predictor(run, key)
    valued = value(predictor, Path(file), read_options({"crs": crs}))
    return _Explained(valued, Surrogate.of_addresses(predictor, valued.places))


@widgets.part
def show(run: Run, view: View, lead: layout.Lead) -> None:
    if not whole_city.can_be_fitted(run, view):
        return
    key = cached_maps.map_key(run)
    stage = layout.stage()
    lead.say(f"{titles.short_title(run)} can learn from all of this data, and then value any addresses that you bring.")
    if not _preparation(run, key).is_fitted:
        targets.show_data(view, stage)
        if stage.panel.button("Fit the model", type="primary", icon=":material/home_pin:"):
            jobs.start(f"Model of {dataset_title(run.dataset)}", cached_maps.model_job, run=run.id)
        return
    predictor = _predictor(run, key)
    # The answers come first, and the form stays below them.
    answers = stage.panel.container(gap="xsmall")
    with stage.panel:
        uploaded, crs = _form(predictor, run)
    if uploaded:
        with answers, widgets.explained():
            _results(_explained(run, key, str(uploaded), crs), run, stage, lead)
    else:
        targets.show_data(view, stage)
    with st.expander("How sure the model is"):
        st.markdown(escape_markdown(predictor.skill.in_words("places")))
        explaining.show_bands(predictor.skill, predictor.subject)
    widgets.command(f"obsr predict {run.id} --at new.csv --out valued.csv --save model.obsr")


def _form(predictor: Predictor, run: Run) -> tuple[Path | None, str | None]:
    """Return the uploaded addresses, if any, and their CRS."""
    columns = ["lat", "lon", *(column.name for column in predictor.columns)]
    uploaded = st.file_uploader("**New addresses**", accept_multiple_files=True, key="addresses")
    st.caption(escape_markdown(f"A table or a GIS file with a row for each address. It needs: {', '.join(columns)}."))
    with st.container(horizontal=True, vertical_alignment="center"):
        template = to_csv(pd.DataFrame(columns=columns))
        st.download_button("Empty table to fill in", template, "addresses.csv", on_click="ignore", icon=_ICON)
        name = workspace.suggested_name(f"{run.dataset} model") + saving.SUFFIX
        st.download_button(
            "The model", lambda: saving.as_bytes(predictor), name, help=saving.HOLDS_DATA, on_click="ignore", icon=_ICON
        )
        crs = st.text_input("Coordinate system", placeholder="Unless in degrees")
    return uploads.keep_as_one(uploaded) if uploaded else None, crs.strip() or None


def _results(found: _Explained, run: Run, stage: layout.Stage, lead: layout.Lead) -> None:
    valued = found.valued
    about = valued.summary
    unusual = f", of which {about.unusual:,} are unusual" if about.unusual else ""
    skill = about.briefly(about.unit, run.model == "kriging")
    lead.say(f"{titles.short_title(run)} valued your {about.rows:,} addresses{unusual}; {skill}.")
    content = partial(files.as_bytes, valued, ".csv")
    st.download_button("Valued addresses", content, "valued.csv", on_click="ignore", type="primary", icon=_ICON)

    def pick(cell: str) -> None:
        rows = address_maps.drawn_rows(valued)
        address.pick(row=int(rows[np.argmax(address_maps.keys_of(valued, rows) == hex_to_cells([cell]))]) + 1)

    row = (address.whole_number("Row of your file, or click a dot", "row", 1, 1, about.rows) or 1) - 1
    _one(found, row)
    maps.show(address_maps.picture_of(valued, row, maps.ink()), stage, run.dataset, "addresses", pick)
    with stage.map:
        messages.warn(*about.warnings)


def _one(found: _Explained, row: int) -> None:
    valued = found.valued
    about = valued.summary
    answer = valued.table.iloc[row]
    if not valued.placed[row]:
        st.warning(f"This row has {answer['reason']}.")
        return
    explaining.show_place(explaining.prediction_figures(answer, about), answer, "address")
    pushes = found.surrogate.contributions(int(valued.placed[:row].sum()), answer["prediction"], about.classes)
    explaining.show_pushes(pushes, about, found.surrogate.fidelity)
