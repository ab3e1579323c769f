"""What every page is made of, from the top: a title, one sentence, a row of controls, and a map with its panel."""

from __future__ import annotations

from dataclasses import dataclass

import streamlit as st

from obsr_core.ui.shared import internals
from obsr_core.ui.shared.internals import Container
from obsr_core.viz import glossary
from obsr_core.viz.boards import escape_markdown

# The width of a page in a window of 1280 px, which maps are fitted to.
_PAGE_PX = 920
_MAP_SHARE = 0.66
# With its legend, a map of this height ends within a window of 800 px.
_MAP_PX = 460
_WIDE_MAP_PX = 320
_PHONE_MAP_PX = 320
_PHONE_MARGINS_PX = 30
_PANEL_PX = 555


def is_phone() -> bool:
    return internals.narrow_width() is not None


def heading(title: str) -> Container:
    """Draw the page's title, and return its row, which has room for one control."""
    row = st.container(horizontal=True, vertical_alignment="center", key="heading")
    row.header(title, anchor=False, width="stretch")
    return row


class Lead:
    """The place of the sentence that leads a page. A view can fill it after the controls below are drawn."""

    def __init__(self, text: str = "") -> None:
        self._place = st.container(key="lead").empty()
        if text:
            self.say(text)

    def say(self, text: str) -> None:
        self._place.markdown(escape_markdown(text), help=glossary.explanations(text) or None)


def toolbar() -> Container:
    return st.container(horizontal=True, vertical_alignment="center", key="toolbar")


@dataclass(frozen=True)
class Stage:
    """The places of a map and of the panel that answers a click on it."""

    map: Container
    panel: Container
    width_px: int
    height_px: int


def stage(wide: bool = False) -> Stage:
    """The panel is beside the map. It is below a `wide` one, and on a phone."""
    phone_px = internals.narrow_width()
    if phone_px:
        return Stage(_map_place(), st.container(key="panel", gap="xsmall"), phone_px - _PHONE_MARGINS_PX, _PHONE_MAP_PX)
    if wide:
        return Stage(_map_place(), st.container(key="panel", gap="xsmall"), _PAGE_PX, _WIDE_MAP_PX)
    map_side, panel_side = st.columns([_MAP_SHARE, 1 - _MAP_SHARE])
    with map_side:
        map_place = _map_place()
    panel = panel_side.container(key="panel", height=_PANEL_PX, border=False, gap="xsmall")
    return Stage(map_place, panel, round(_PAGE_PX * _MAP_SHARE), _MAP_PX)


def half_stage(side: Container) -> Stage:
    """A map in one half of the page, with its panel below it."""
    with side:
        return Stage(_map_place(), st.container(), _PAGE_PX // 2, _WIDE_MAP_PX)


def _map_place() -> Container:
    return st.container(key="map", gap="xsmall")
