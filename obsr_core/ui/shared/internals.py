"""All that relies on what Streamlit and pydeck do not promise: their private names, markup and habits.

pyproject.toml caps both at the versions that this was tried with. Run tests/browser before raising a cap.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pydeck
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from obsr_core.viz.deck_layers import Spec, as_json
from obsr_core.viz.decks import ROWS_PREFIX, Deck

# What `st.container` returns. Streamlit has no public name for it.
Container = DeltaGenerator

# Streamlit reads pydeck's placeholder as "no basemap", and no style at all as Carto's.
_NO_BASEMAP = "__MAP_STYLE__"
_TOOLTIP_STYLE = {"fontSize": "13px", "padding": "8px", "color": "white"}

STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 0.9rem 2rem 3rem; }
[data-testid="stMainBlockContainer"] > [data-testid="stVerticalBlock"] { gap: 0.55rem; }
[data-testid="stHeader"] { background: none; pointer-events: none; }
[data-testid="stHeader"] * { pointer-events: none; }
[data-testid="stHeader"] button { pointer-events: auto; }
[data-testid="stSidebarHeader"] { height: 0; margin: 0; position: relative; top: 2rem; z-index: 1; }
[data-testid="stSidebarHeader"], [data-testid="stSidebarHeader"] > * { pointer-events: none; }
[data-testid="stSidebarHeader"] button { pointer-events: auto; }
[data-testid="stSidebarUserContent"] [data-testid="stVerticalBlock"] { gap: 0.6rem; }
[data-testid="stSidebarUserContent"] { padding-bottom: 1rem; }
[data-testid="stMetricValue"] { font-size: 1.3rem; }
/* Streamlit's own grey has a contrast of 3.9 to 1. */
[data-testid="stCaptionContainer"] { opacity: 0.8; }
/* An element's toolbar would float above it, over the buttons there. */
[data-testid="stElementToolbar"] { top: 0 !important; padding: 0.2rem !important; }
[data-testid="stDeckGlJsonChart"] [data-testid="stElementToolbar"] { right: 2.6rem !important; }
.st-key-menu [data-testid="stPageLink"] a { padding: 0 0.45rem; }
[data-testid="stDeckGlJsonChart"] { background: #8490a01c; border-radius: 0.5rem; }
.st-key-panels-3 [data-testid="stDeckGlJsonChart"] { border-radius: 0; background: linear-gradient(90deg,
  #8490a01c 32.67%, #0000 0 33.67%, #8490a01c 0 66.33%, #0000 0 67.33%, #8490a01c 0); }
[data-testid="stDeckGlJsonChart"][data-failure] > * { visibility: hidden; }
[data-testid="stDeckGlJsonChart"][data-failure]::after { content: attr(data-failure); position: absolute; inset: 0;
  display: grid; place-content: center; padding: 2rem; text-align: center; background: #ff2b2b1a; }
.st-key-menu > :has([data-testid="stHtml"]) { display: none; }
:has(> .st-key-notices:empty), :has(> .st-key-work), :has(> .st-key-no-work) { position: absolute; }
/* Room for the button that opens a closed sidebar, and for the one that opens Streamlit's menu. */
.stApp:has([data-testid="stExpandSidebarButton"]) .st-key-menu { margin-left: 1.6rem; width: calc(100% - 3.2rem); }
@media (max-width: 700px) { [data-testid="stMainBlockContainer"] { padding: 0.9rem 1rem 3rem; } }
</style>"""

# Streamlit makes each change of the URL a step in the history. Back would then lead to a link that is completed again,
# and so never leave the page. A change that only adds pinned values takes the place of its step instead.
_COMPLETE_LINKS_IN_PLACE = """
const push = history.pushState;
history.pushState = function (state, title, address) {
  const now = new URL(location.href);
  const next = new URL(address, now);
  const follows = next.searchParams.has(settings.follower)
    && next.searchParams.get(settings.follower) !== now.searchParams.get(settings.follower);
  const added = [...next.searchParams.keys()].filter(name => !now.searchParams.has(name));
  const rest = new URLSearchParams(next.search);
  added.forEach(name => rest.delete(name));
  const onlyPins = added.every(name => settings.pinned.includes(name)) && `${rest}` === `${now.searchParams}`;
  const completes = now.pathname === next.pathname && (follows || onlyPins);
  (completes ? history.replaceState : push).call(history, state, title, address);
};
// The link that opened the tab can have been completed before this ran. Back passes over it.
const opened = performance.getEntriesByType("navigation")[0]?.name;
if (opened !== location.href) addEventListener("popstate", () => location.href === opened && history.back());
"""

# deck.gl tells only the console when it cannot draw, and leaves the map blank or in part.
_REPORT_FAILED_MAPS = """
const chart = '[data-testid="stDeckGlJsonChart"]';
const fail = (map, cause) => map?.setAttribute("data-failure", `This map could not be drawn. ${cause}`);
const onCanvas = (name, cause) => addEventListener(name, event => fail(event.target.closest(chart), cause), true);
onCanvas("webglcontextcreationerror", "It needs WebGL 2. Switch that on in the browser, or use Download below.");
onCanvas("webglcontextlost", "The browser took back its graphics memory. Reload the page.");
const fetchAnything = window.fetch;
window.fetch = (address, ...options) => fetchAnything(address, ...options).catch(error => {
  if (String(address).startsWith(settings.rowsPrefix) && error.name !== "AbortError") {
    const cause = "The browser did not load its data. Reload the page. A proxy must allow data: URLs in connect-src.";
    document.querySelectorAll(chart).forEach(map => fail(map, cause));
  }
  throw error;
});
"""

# The link can be drawn a moment after the script runs.
_FOLLOW_LINK = """
const script = document.currentScript;
const timer = setInterval(() => {
  const link = document.querySelector(".st-key-onward a");
  if (link || !script.isConnected) clearInterval(timer);
  link?.click();
}, 50);
"""


# Only a narrow window answers, so that a wide one is drawn once.
_REPORT_NARROW_WINDOW = """
export default ({ data, setStateValue }) => {
  const report = () => {
    const width = innerWidth <= 700 ? 10 * Math.floor(innerWidth / 10) : 0;
    if (width !== data.known) setStateValue("width", width);
  };
  report();
  addEventListener("resize", report);
  return () => removeEventListener("resize", report);
};
"""
_NARROW = "narrow-window"


def watch_window() -> None:
    """Streamlit does not tell a page how wide it is."""

    def keep() -> None:
        st.session_state[_NARROW] = st.session_state["window"]["width"]

    watcher = st.components.v2.component("window", js=_REPORT_NARROW_WINDOW)
    watcher(key="window", data={"known": narrow_width() or 0}, on_width_change=keep)


def narrow_width() -> int | None:
    """Return the window's width in pixels, where it is as narrow as a phone's."""
    return st.session_state.get(_NARROW) or None


def _run_in_browser(code: str) -> None:
    st.html(f"<script>{{{code}}}</script>", width="content", unsafe_allow_javascript=True)


def adjust_browser(pinned: Iterable[str], follower: str) -> None:
    """Set up the tab, once.

    `pinned` names the parameters that a page adds to its link unasked. `follower` changes only where a page sets others
    unasked.
    """
    settings = json.dumps({"pinned": sorted(pinned), "follower": follower, "rowsPrefix": ROWS_PREFIX})
    _run_in_browser(
        f"if (!window.obsrAdjusted) {{ window.obsrAdjusted = true; const settings = {settings};"
        f"{_COMPLETE_LINKS_IN_PLACE}{_REPORT_FAILED_MAPS}}}"
    )


def open_page(script: str, label: str, query: Mapping[str, list[str]]) -> None:
    """Draw a link to another page, and have the browser follow it.

    With `st.switch_page` the server turns the page first. A poll that the browser sent before it heard of that still
    names the old page, and leaves it blank. A browser that turns the page itself stops its polls as it does so.
    """
    with st.container(key="onward", width="content"):
        st.page_link(script, label=label, icon=":material/arrow_forward:", query_params=query)
        _run_in_browser(_FOLLOW_LINK)


class _ReadyDeck(pydeck.Deck):
    """A deck whose JSON is given. pydeck inspects and indents every value, which takes seconds for a city."""

    def __init__(self, spec: Spec, tooltip: str) -> None:
        super().__init__(map_provider=None, tooltip={"text": tooltip, "style": _TOOLTIP_STYLE})
        self._spec = spec

    def to_json(self) -> str:
        return as_json(self._spec)


def draw_deck(
    deck: Deck,
    basemap_style: str | None,
    height_px: int,
    key: str,
    alt: str,
    on_click: Callable[[Mapping[str, Any]], None] | None = None,
) -> None:
    """Draw a map. `on_click` hears the row of the shape that is clicked."""
    clicks_key = f"{key}-clicks"
    clicks = st.session_state.get(clicks_key, 0)

    def clicked() -> None:
        for rows in st.session_state[key].selection.objects.values():
            if rows and on_click:
                st.session_state[clicks_key] = clicks + 1
                on_click(rows[0])

    # Streamlit dims a map around its own selection, which no link holds. It drops that when the layer's id changes.
    layers = [
        layer | {"id": f"{layer['id']}-{clicks}"} if layer["pickable"] else layer for layer in deck.spec["layers"]
    ]
    spec = deck.spec | {"layers": layers, "mapStyle": basemap_style or _NO_BASEMAP}
    on_select: Any = clicked if on_click else "ignore"
    st.pydeck_chart(_ReadyDeck(spec, deck.tooltip), height=height_px, key=key, on_select=on_select, alt=alt)
