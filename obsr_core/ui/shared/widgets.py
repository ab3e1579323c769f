"""Small pieces that several pages use."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from obsr_core.errors import ObsrError, explaining_disk_errors
from obsr_core.reports.formats.exports import export_table
from obsr_core.reports.formats.html import to_html
from obsr_core.reports.formats.table import Table
from obsr_core.ui.shared import address, messages
from obsr_core.ui.shared.internals import Container
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.colours import ORANGE, css

F = TypeVar("F", bound=Callable[..., Any])

_PLAIN_CHART = {"displaylogo": False}
EXPORTS = {"CSV": ".csv", "Markdown": ".md", "LaTeX": ".tex"}


@contextmanager
def explained() -> Iterator[None]:
    """Show a user's mistake as a message, in place."""
    try:
        with explaining_disk_errors():
            yield
    except ObsrError as error:
        st.error(messages.on_page(error), icon=":material/error:")


def part(draw: F) -> F:
    """A part of a page that its own controls and clicks draw again, without the rest."""
    return st.fragment(explained()(draw))


def command(text: str) -> None:
    with st.expander("Repeat this from a shell"):
        st.code(text, None, wrap_lines=True)


def wants_charts(about: str, linked: bool = False) -> bool:
    """Charts take as long to draw as the map above them, so they wait to be asked for, or `linked` to."""
    now = address.state()
    if "charts" not in now and (linked or now.keys() & {"true", "predicted", "box", "projection"}):
        address.put(charts=True)
    wanted = address.switch(f"Show {about}", "charts")
    # The menu's links must carry it on, and a part of a page cannot draw them again.
    if st.session_state.setdefault("charts-in-menu", asked := address.state().get("charts")) != asked:
        st.session_state["charts-in-menu"] = asked
        st.rerun()
    return wanted


def told_apart(titles: Mapping[str, str]) -> dict[str, str]:
    """Return the titles of a list of options, with a number on each that an earlier one has taken."""
    seen: Counter[str] = Counter()
    numbered = {}
    for key, title in titles.items():
        seen[title] += 1
        numbered[key] = title if seen[title] == 1 else f"{title} ({seen[title]})"
    return numbered


def answer_title(title: str, on_clear: Callable[[], None]) -> None:
    """The first line of what answers a click."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"**{escape_markdown(title)}**", width="stretch")
        st.button("Clear", on_click=on_clear, type="tertiary", icon=":material/close:")


def hint(text: str) -> None:
    st.markdown(f":blue[:material/touch_app:] {text}")


def figures(values: Mapping[str, object], helps: Mapping[str, str] | None = None) -> None:
    with row_of_figures():
        for label, value in values.items():
            text = f"{value:,}" if isinstance(value, int) else str(value)
            st.metric(label, text, help=(helps or {}).get(label), width="content")


def share(count: int, total: int) -> str:
    """Only none is 0%, and only all is 100%."""
    text = f"{count / total:.0%}"
    return {"0%": "under 1%", "100%": "over 99%"}.get(text, text) if 0 < count < total else text


def with_share(count: int, total: int) -> str:
    return f"{count:,} ({share(count, total)})"


def row_of_figures() -> Container:
    """Unlike columns, it neither cuts figures off nor stacks them all in a narrow window."""
    return st.container(horizontal=True, gap="small")


def small_table(table: pd.DataFrame, words: int = 1) -> None:
    """Of a few rows, whose first columns are `words`. Streamlit's own takes a canvas, and far longer to draw."""
    st.html(to_html(Table.from_frame(table, text_columns=words), "obsr-table obsr-fitted"))


def tabs(
    options: Sequence[str], name: str = "tab", default: str | None = None, more: Sequence[str] = (), **settings: Any
) -> str:
    """Only the chosen part is computed, and a link leads to it. Those in `more` are one click further in."""
    asked = [*address.current().get(name, []), default][0]
    shown = [*options, *(each for each in more if each == asked)]
    settings |= {"required": True, "label_visibility": "collapsed"}
    chosen = address.choice(st.segmented_control, name.title(), name, shown, default, **settings)
    if more:
        # Its key changes with the choice, which closes it.
        with st.popover("More", key=f"more-{name}-{chosen}"):
            for each in more:
                st.button(each, key=f"{name}-{each}", on_click=address.pick, kwargs={name: each}, type="tertiary")
    return chosen


def chart(figure: go.Figure, key: str, on_dot: Callable[[str], None] | None = None, boxes: bool = False) -> None:
    """`on_dot` hears the id of a dot that is clicked. With `boxes`, one that is drawn goes into the link."""
    if on_dot is None:
        st.plotly_chart(figure, key=key, config=_PLAIN_CHART)
        return

    def selected() -> None:
        selection = st.session_state[key]["selection"]
        if selection["box"]:
            (left, right), (bottom, top) = (sorted(selection["box"][0][axis]) for axis in "xy")
            address.pick(box=(left, right, bottom, top))
        elif dots := [point["customdata"] for point in selection["points"] if point.get("customdata")]:
            on_dot(dots[0])

    if box := boxes and address.state().get("box"):
        figure.add_shape(type="rect", x0=box[0], x1=box[1], y0=box[2], y1=box[3], line={"color": css(ORANGE)})
    modes: Any = ["points", "box"] if boxes else "points"
    st.plotly_chart(
        figure, key=key, config=_PLAIN_CHART | {"displayModeBar": boxes}, on_select=selected, selection_mode=modes
    )
    if box:
        st.button("Remove the box", on_click=address.pick, args=[["box"]], type="tertiary", icon=":material/close:")


def in_box(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which dots lie in the link's box, drawn or not."""
    left, right, bottom, top = address.state().get("box") or (np.nan,) * 4
    return (left <= x) & (x <= right) & (bottom <= y) & (y <= top)


def table_downloads(table: Table, stem: str) -> None:
    with st.container(horizontal=True):
        for label, suffix in EXPORTS.items():
            content, icon = partial(export_table, table, suffix), ":material/download:"
            st.download_button(label, content, stem + suffix, key=stem + suffix, on_click="ignore", icon=icon)
