"""Deleting evaluations and question sets."""

from __future__ import annotations

import streamlit as st

from obsr_core.crossview import deleting, evaluations, sets
from obsr_core.errors import ObsrError
from obsr_core.ui.shared import address
from obsr_core.ui.shared.visitors import is_owner
from obsr_core.ui.shared.widgets import explained
from obsr_core.viz.boards import escape_markdown


def _evaluations(name: str) -> None:
    st.markdown("**Evaluations**")
    titles = {found.id: f"{found.title} · {found.id}" for found in evaluations.list_evaluations(name)[0]}
    if not titles:
        st.caption("Nobody has answered this set yet.")
        return
    chosen = [key for key, title in titles.items() if st.checkbox(escape_markdown(title), key=f"doomed-{key}")]
    if st.button("Delete their replies for good", type="primary", disabled=not chosen):
        deleting.delete_evaluations(chosen, name)
        st.rerun()


def _set(name: str) -> None:
    st.markdown("**The question set**")
    try:
        going = deleting.going_with(name)
    except ObsrError as error:
        st.caption(escape_markdown(error))
        return
    sure = st.checkbox(f"Delete {escape_markdown(going)} for good.", key=f"sure-{name}")
    if st.button("Delete the set", type="primary", disabled=not sure):
        deleting.delete_set(name)
        address.pick(set=None, question=None, replies=None)
        st.rerun()


def choices(stored: sets.QuestionSet) -> None:
    if not is_owner():
        st.info("This dashboard is shared beyond its own machine, so nothing can be deleted from here.")
        return
    evaluations_side, set_side = st.columns(2, border=True)
    with evaluations_side, explained():
        _evaluations(stored.name)
    with set_side, explained():
        _set(stored.name)
