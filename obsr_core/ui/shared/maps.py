"""A picture on screen: map, legend, credits and downloads."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from obsr_core.features.store import MapFeatures, usable_features
from obsr_core.storage import workspace
from obsr_core.ui.shared import address, internals, layout, memo
from obsr_core.ui.shared.layout import Stage
from obsr_core.viz import exports
from obsr_core.viz.basemaps import BASEMAPS, DEFAULT_BASEMAP
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.colours import INK_ON_DARK, INK_ON_LIGHT, SCALES, Colour
from obsr_core.viz.decks import to_deck
from obsr_core.viz.pictures import Picture, backdrop_layers

_AUTOMATIC = "Automatic"
_ENOUGH_COVERAGE = 0.9


def is_dark() -> bool:
    return st.context.theme.type == "dark"


def ink() -> Colour:
    return INK_ON_DARK if is_dark() else INK_ON_LIGHT


def settings(dataset: str) -> None:
    with st.expander("Map settings"):
        about = "OpenFreeMap's tiles come from the web. Automatic leaves them out where the dataset has its own map."
        address.choice(st.selectbox, "Basemap", "basemap", [_AUTOMATIC, *BASEMAPS], help=about)
        if usable_features(dataset):
            about = "Drawn from the dataset's map features. They need no network."
            address.choice(st.selectbox, "Roads and water", "roads", ["Shown", "Hidden"], help=about)


def _basemap() -> str:
    chosen = address.state().get("basemap") or ""
    return chosen if chosen in BASEMAPS else DEFAULT_BASEMAP


def _basemap_on_screen(dataset: str | None) -> str:
    """A basemap is a second canvas, which is slow without a GPU."""
    features = _backdrop_features(dataset)
    has_own = features and features.record["coverage"] >= _ENOUGH_COVERAGE
    return "None" if has_own and address.state().get("basemap") not in BASEMAPS else _basemap()


def _backdrop_features(dataset: str | None) -> MapFeatures | None:
    return usable_features(dataset) if dataset and address.state().get("roads") != "Hidden" else None


def _with_backdrop(pictures: Sequence[Picture], dataset: str | None, aspect: float) -> Sequence[Picture]:
    if (features := _backdrop_features(dataset)) is None:
        return pictures
    roads = memo.backdrop_within(features, pictures[0].extent.widened(aspect / len(pictures)), len(pictures))
    return [replace(picture, layers=[*backdrop_layers(roads), *picture.layers]) for picture in pictures]


def _pick_cell(on_cell: Callable[[str], None], row: Mapping[str, Any]) -> None:
    if "h" in row:
        on_cell(row["h"])


def select_cell(cell: str | None = None) -> None:
    address.pick(cell=cell)


def choose_scale() -> str:
    about = "Quantile gives each colour as many cells. Linear and Log follow the values."
    return address.choice(st.segmented_control, "Colour scale", "scale", SCALES, required=True, help=about)


def show(
    pictures: Picture | Sequence[Picture],
    stage: Stage,
    dataset: str | None,
    key: str,
    on_cell: Callable[[str], None] | None = None,
) -> None:
    """Draw a map, or several side by side, with legends, credits and downloads."""
    pictures = [pictures] if isinstance(pictures, Picture) else pictures
    with stage.map:
        with st.container(key=f"panels-{len(pictures)}"):
            _draw(pictures, stage, dataset, key, on_cell)
        # On a phone, a legend needs the whole width.
        with st.container(horizontal=not layout.is_phone(), wrap=layout.is_phone()):
            legends = dict.fromkeys(legend.html() for picture in pictures for legend in picture.legends)
            st.html(f'<div class="obsr-legends">{"".join(legends)}</div>', width="stretch")
            with st.popover("Download", key=f"download-{key}"):
                _downloads(pictures, key)
        notes = dict.fromkeys(note for picture in pictures for note in picture.notes)
        if pictures[0].extent.is_drawable:
            notes |= dict.fromkeys(pictures[0].extent.notes)
        uses_osm = _basemap() != "None" or (dataset and usable_features(dataset))
        st.caption(escape_markdown(" ".join([*notes, *[f"{exports.OSM_CREDIT}."] * bool(uses_osm)])))


def _draw(
    pictures: Sequence[Picture], stage: Stage, dataset: str | None, key: str, on_cell: Callable[[str], None] | None
) -> None:
    extent = pictures[0].extent
    if not extent.is_drawable:
        st.info(" ".join(extent.notes), icon=":material/public_off:")
        return
    styles = BASEMAPS[_basemap_on_screen(dataset)]
    width_px, height_px = stage.width_px, stage.height_px
    internals.draw_deck(
        to_deck(_with_backdrop(pictures, dataset, width_px / height_px), width_px, height_px),
        basemap_style=styles[is_dark()] if styles else None,
        height_px=height_px,
        key=f"map-{key}-{dataset}",
        alt="; ".join(picture.title for picture in pictures),
        on_click=partial(_pick_cell, on_cell) if on_cell else None,
    )


def _downloads(pictures: Sequence[Picture], key: str) -> None:
    def offer(label: str, picture: Picture, suffix: str, content: Callable[[], bytes]) -> None:
        name = workspace.suggested_name(picture.title) + suffix
        st.download_button(label, content, name, key=f"{key}-{label}", on_click="ignore", width="stretch")

    if pictures[0].extent.is_drawable:
        for picture in pictures:
            label = escape_markdown(picture.title) if len(pictures) > 1 else "Map"
            offer(f"{label} as HTML", picture, ".html", partial(exports.to_html, picture, _basemap()))
        fetched = "Leaflet" if _basemap() == "None" else "Leaflet and the basemap"
        st.caption(f"The HTML file holds the data, and loads {fetched} from the web.")
    for label, suffix in exports.DATA_FORMATS.items():
        offer(f"Data as {label}", pictures[0], suffix, partial(exports.to_data_file, pictures[0], suffix))
