"""The frame around every page. Each page stands alone on it, so a deep link works on a cold server."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from obsr_core.ui.shared import address, following, internals, jobs, maps, messages, run_form
from obsr_core.ui.shared.internals import Container
from obsr_core.ui.shared.state import PINNED, Scope
from obsr_core.ui.shared.view import PAGES, View, choose_view
from obsr_core.ui.shared.widgets import explained
from obsr_core.viz import glossary

# Streamlit would fetch one of its own icons from the web.
_ICON = '<svg viewBox="0 0 32 32"><path d="M16 1l13 7.5v15L16 31 3 23.5v-15z" fill="#0b6aa8"/></svg>'
_STYLE = Path(__file__).with_name("style.css")
# Pages add these to a link unasked.
_COMPLETED = PINNED | {"target", "city", "embedder", "charts"}


def _open(name: str) -> Container:
    """Returns the menu's place. It is filled last, so that its links carry all that the sidebar put in the URL."""
    st.set_page_config(f"{name} · OBSR Explorer", _ICON, "wide")
    st.html(f"{internals.STYLE}<style>{_STYLE.read_text()}</style>")
    st.sidebar.subheader("OBSR Explorer", anchor=False)
    menu = st.container(key="menu", horizontal=True, vertical_alignment="center", gap=None, wrap=False)
    # The style hides this container. The browser follows any link in it.
    with menu.container():
        internals.adjust_browser(_COMPLETED, "like")
        internals.watch_window()
        jobs.take_in_results(name)
    address.go(address.current())
    return menu


def _fill_menu(menu: Container) -> None:
    for title, script in PAGES.items():
        menu.page_link(script, label=title, query_params=address.current(Scope.RUN))
    with menu.popover("Glossary", type="tertiary", key="glossary", on_change="rerun") as box:
        if box.open:
            st.markdown(glossary.as_markdown(*glossary.TERMS))


def _warn(warnings: list[str]) -> None:
    """Always one element, so that the maps below keep their places and are not set up again."""
    with st.container(key="notices"):
        for warning in warnings:
            st.warning(messages.on_page(warning), icon=":material/link_off:")


@contextmanager
def page(name: str) -> Iterator[View]:
    menu, notices = _open(name), address.notices(name)
    with st.sidebar:
        view, warnings = choose_view()
        following.follow_shown_run(view, name)
        maps.settings(view.name)
        with st.container(), explained():
            run_form.show(view)
    _fill_menu(menu)
    _warn([*notices, *warnings])
    jobs.panel(name)
    with explained():
        yield view


@contextmanager
def page_without_datasets(name: str) -> Iterator[Container]:
    """Yields the place for the page's own sidebar."""
    _fill_menu(_open(name))
    _warn(address.notices(name))
    jobs.panel(name)
    with explained():
        yield st.sidebar.container()
