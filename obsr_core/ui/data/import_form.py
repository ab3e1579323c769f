"""The Data page's form for a user's own files, with their preview."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import streamlit as st

from obsr_core.datasets import store
from obsr_core.datasets.catalogue import CATALOGUE
from obsr_core.ingest import importing, inventory, previews
from obsr_core.readers.options import read_options
from obsr_core.sources.paper import SOURCES
from obsr_core.storage import limits, workspace
from obsr_core.ui.shared import jobs, layout, maps, memo, uploads
from obsr_core.ui.shared.messages import CONTROLS, on_page
from obsr_core.ui.shared.visitors import is_owner
from obsr_core.ui.shared.widgets import explained
from obsr_core.viz import cell_maps
from obsr_core.viz.boards import escape_markdown

_OWN_LAYOUT = "My own data"
_ROLES = {
    "lat": "Latitude or y",
    "lon": "Longitude or x",
    "geometry": "Or a geometry",
    "time": "Time",
    "target": "Value or class to predict",
    "id": "Trip or polygon id",
    "category": "Category",
    "city": "City",
}
_HELP = {"target": "With none, points are counted.", "id": "With one, points are GPS fixes of trips."}
_NUMBERS = {CONTROLS["--classes"]: "classes", CONTROLS["--no-classes"]: "no_classes"}
_read_header, _read_rows = memo.kept(4)(previews.header), memo.kept(4)(previews.first_rows)
_read_bands = memo.kept(4)(previews.bands)


def choose_files(key: str, formats: str) -> list[Path]:
    """The fields are empty again after an import, so that the next file is not joined to the last."""
    key = f"{key}-{st.session_state.get(jobs.LAST_IMPORT, '')}"
    files = st.file_uploader(formats, accept_multiple_files=True, key=f"{key}-files", max_upload_size=limits.UPLOAD_MB)
    typed = st.text_input("Or a file or folder on this machine", key=f"{key}-path") if is_owner() else ""
    if files:
        return uploads.keep(files)
    return [Path(text).expanduser()] if (text := typed.strip().strip("\"'")) else []


def _reading_options() -> dict[str, Any]:
    usual, (left, middle, right) = read_options(), st.columns(3)
    unset: dict[str, Any] = {"index": None, "placeholder": "From the file"}
    given = {
        "crs": left.text_input(CONTROLS["--crs"], placeholder="Such as EPSG:3857"),
        "timezone": middle.selectbox(CONTROLS["--timezone"], sorted(available_timezones()), **unset),
        "date_order": right.selectbox(CONTROLS["--date-order"], ["dmy", "mdy"], **unset),
        "decimal": left.selectbox(CONTROLS["--decimal"], [".", ","], **unset),
        "encoding": middle.text_input(CONTROLS["--encoding"], placeholder="Such as cp1250"),
        "layer": right.text_input(CONTROLS["--layer"]),
        "time_format": left.text_input(CONTROLS["--time-format"], placeholder="Such as %d%m%Y %H%M"),
        "missing": middle.multiselect(
            CONTROLS["--missing"], [], accept_new_options=True, placeholder="Such as -999, or none"
        ),
        "time": right.text_input("Date and time in two columns", placeholder="Such as DATE+TIME"),
        "trim": left.number_input(CONTROLS["--trim"], 0.0, 49.0, None),
        "cut_gaps": middle.number_input("Cut trips at gaps of (minutes)", 0.1, value=None),
        "cut_stops": right.number_input("Cut trips at stops of (minutes)", 0.1, value=None),
        "max_speed": left.number_input("Highest speed (km/h)", 1.0, value=None, placeholder=f"{usual['max_speed']:g}"),
        "max_leap": middle.number_input("Longest leap (km)", 0.1, value=None, placeholder=f"{usual['max_leap']:g}"),
        "keep_strays": right.checkbox(CONTROLS["--keep-strays"]),
        "no_header": right.checkbox(CONTROLS["--no-header"]),
    }
    return {name: value for name, value in given.items() if value}


def _raster_options() -> dict[str, Any]:
    left, middle, right = st.columns(3)
    given = {
        "crs": left.text_input(CONTROLS["--crs"], placeholder="Such as EPSG:3857"),
        "missing": middle.multiselect(
            CONTROLS["--missing"], [], accept_new_options=True, placeholder="Such as -999, or none"
        ),
        "trim": right.number_input(CONTROLS["--trim"], 0.0, 49.0, None),
        "empty": left.checkbox("Pixels without data count as zero") and "zero",
    }
    return {name: value for name, value in given.items() if value}


def _choose_band(bands: list[str]) -> int | None:
    first = 0 if len(bands) == 1 else None
    band = st.selectbox(CONTROLS["--band"], bands, first, placeholder="Choose one", width=300)
    return bands.index(band) + 1 if band else None


def _column_choices(header: previews.Header) -> dict[str, str]:
    sides, chosen = st.columns(2), {}
    for place, (role, label) in enumerate(_ROLES.items()):
        # Set through the state, since a box with a default cannot be cleared.
        st.session_state.setdefault(key := f"{role}-{workspace.fingerprint(header.columns)}", header.guesses.get(role))
        chosen[role] = sides[place % 2].selectbox(
            label,
            header.columns,
            None,
            key=key,
            help=_HELP.get(role),
            placeholder="None" if role in _HELP else "Automatic",
        )
    return {role: column for role, column in chosen.items() if column}


def show() -> None:
    form_side, preview_side = st.columns(2, gap="medium")
    with form_side:
        paths = choose_files("import", "CSV, Excel, Parquet, GeoJSON, GeoPackage, zipped shapefile, GPX or GeoTIFF")
    if not paths:
        preview_side.markdown(
            "A table needs a position in each row, such as the columns `lat` and `lon`. It can also have a value to "
            "predict, a time, and the id of a trip. A map of its first rows appears here, before anything is imported."
        )
        return
    with form_side:
        _form(paths, layout.half_stage(preview_side))


def _form(paths: list[Path], stage: layout.Stage) -> None:
    stamps, (left, right) = previews.stamps(paths), st.columns(2)
    titles = {_OWN_LAYOUT: _OWN_LAYOUT} | {name: f"The OBSR paper's: {CATALOGUE[name].title}" for name in SOURCES}
    bands = _read_bands(stamps)
    publisher = left.selectbox("What is it?", list(titles), format_func=titles.__getitem__, disabled=bool(bands))
    publisher = _OWN_LAYOUT if bands else publisher
    own, suggestion = publisher == _OWN_LAYOUT, workspace.suggested_name(paths[0].name.split(".")[0])
    # A name in the catalogue brings its publisher's layout and cleaning with it.
    if suggestion in CATALOGUE:
        suggestion = f"my_{suggestion}"
    name = right.text_input("Name", suggestion if own else publisher, disabled=not own).strip()
    if own and name in CATALOGUE:
        st.info(f"The name `{name}` is kept for {CATALOGUE[name].title}. Choose another, such as `my_{name}`.")
        return
    columns_place = st.container()
    with st.expander("More options"):
        given = _raster_options() if bands else _reading_options()
    with columns_place:
        if bands:
            given["band"] = _choose_band(bands)
        elif own:
            given = _column_choices(_read_header(stamps, given)) | given
        if bands or "target" in given:
            numbers = st.radio("Its numbers are", list(_NUMBERS), None, horizontal=True)
            if numbers:
                given[_NUMBERS[numbers]] = True
    if bands and not given["band"]:
        st.info(f"The raster has {len(bands)} bands. Choose the one to predict.")
        return
    rows = _read_rows(name, stamps, given)
    exists = store.exists(name)
    overwrite = exists and is_owner() and stage.panel.checkbox(f"Replace the dataset {escape_markdown(name)}")
    if aimless := rows.shapes is not None and "target" not in given:
        stage.panel.info("These are polygons. Choose the value or class to predict.")
    if stage.panel.button("Import", type="primary", disabled=aimless):
        with stage.panel, explained():
            importing.check_name_is_free(name, overwrite)
            arguments = {"name": name, "paths": list(map(str, paths)), "given": given, "overwrite": overwrite}
            jobs.start(f"Importing {name}", inventory.import_files, **arguments)
    maps.show(cell_maps.preview_map(rows.points, rows.item, rows.classes, rows.shapes), stage, None, "preview")
    for note in rows.notes:
        stage.map.caption(on_page(note))
