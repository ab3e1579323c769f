"""The frame around every page. Each page stands alone on it, so a deep link works on a cold server."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from obsr_core.ui.shared import address, internals, jobs, maps, run_form
from obsr_core.ui.shared.internals import Container
from obsr_core.ui.shared.state import PINNED, Scope
from obsr_core.ui.shared.view import PAGES, View, choose_view
from obsr_core.ui.shared.widgets import explained
from obsr_core.viz.boards import escape_markdown

# Streamlit would fetch one of its own icons from the web.
_ICON = '<svg viewBox="0 0 32 32"><path d="M16 1l13 7.5v15L16 31 3 23.5v-15z" fill="#0b6aa8"/></svg>'
_STYLE = """<style>
.obsr-panels { display: grid; grid-auto-flow: column; grid-auto-columns: 1fr; gap: 1%; }
h2 { padding: 0 0 0.9rem !important; }
.st-key-menu { border-bottom: 1px solid #8490a040; padding-bottom: 0.5rem; }
.obsr-table { width: 100%; table-layout: fixed; border-collapse: collapse; margin-bottom: 1rem; font-size: 0.9rem; }
.obsr-table :is(td, th) { padding: 0.2rem 0.5rem; text-align: right; border-bottom: 1px solid #8490a030; }
.obsr-table :is(td, th):first-child { text-align: left; width: 7rem; }
.obsr-fitted { table-layout: auto; margin: 0; }
.obsr-table.obsr-fitted .text { width: auto; text-align: left; }
.obsr-fitted td.number { white-space: nowrap; }
.obsr-table td { vertical-align: top; }
.obsr-table i { opacity: 0.65; font-size: 0.85em; }
.obsr-table th { background: #8490a01c; }
</style>"""
# Pages add these to a link unasked.
_COMPLETED = PINNED | {"target", "city", "embedder", "charts"}


def _open(name: str) -> Container:
    """Returns the menu's place. It is filled last, so that its links carry all that the sidebar put in the URL."""
    st.set_page_config(f"{name} · OBSR Explorer", _ICON, "wide")
    st.html(internals.STYLE + _STYLE)
    st.sidebar.subheader("OBSR Explorer", anchor=False)
    menu = st.container(key="menu", horizontal=True, gap="xxsmall")
    # The style hides this container. The browser follows any link in it.
    with menu.container():
        internals.adjust_browser(_COMPLETED)
        jobs.take_in_results(name)
    return menu


def _fill_menu(menu: Container) -> None:
    for title, script in PAGES.items():
        menu.page_link(script, label=title, query_params=address.current(Scope.RUN))


def _warn(warnings: list[str]) -> None:
    """Always one element, so that the maps below keep their places and are not set up again."""
    with st.empty().container():
        for warning in warnings:
            st.warning(escape_markdown(warning), icon=":material/link_off:")


@contextmanager
def page(name: str) -> Iterator[View]:
    menu, notices = _open(name), address.notices(name)
    with st.sidebar:
        view, warnings = choose_view()
        with st.container(), explained():
            run_form.show(view)
        with st.container():
            jobs.panel(name)
        maps.settings(view.name)
    _fill_menu(menu)
    _warn([*notices, *warnings])
    with explained():
        yield view


@contextmanager
def page_without_datasets(name: str) -> Iterator[Container]:
    """Yields the place for the page's own sidebar."""
    _fill_menu(_open(name))
    _warn(address.notices(name))
    with st.sidebar:
        sidebar = st.container()
        with st.container():
            jobs.panel(name)
    with explained():
        yield sidebar
