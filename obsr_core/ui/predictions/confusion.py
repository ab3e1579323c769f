"""The confusion matrix of a run on classes, and the cells or polygons behind an entry."""

from __future__ import annotations

import numpy as np
import streamlit as st

from obsr_core.ui.shared import address, maps, widgets
from obsr_core.viz import class_charts
from obsr_core.viz.cell_values import CellValues

TRUTH, PREDICTION = "Truth", "Prediction"
# The URL holds an entry as the places of its two classes.
_PARAMETERS = {TRUTH: "true", PREDICTION: "predicted"}
_ANY = "any"
_MOST_LISTED = 1000


def _chosen(values: CellValues, column: str) -> int | None:
    place = address.state().get("true") if column == TRUTH else address.state().get("predicted")
    return place if place in range(len(values.classes[column])) else None


def chosen_rows(values: CellValues) -> np.ndarray | None:
    """Those of the chosen entry, row or column of the matrix."""
    places = {column: _chosen(values, column) for column in _PARAMETERS}
    matches = [values.columns[column] == place for column, place in places.items() if place is not None]
    return np.all(matches, axis=0) if matches else None


def _choose_entry(entry: str) -> None:
    true, predicted = map(int, entry.split(","))
    address.pick(true=true, predicted=predicted)


def show(values: CellValues) -> None:
    names, items = values.classes[TRUTH], f"{values.item}s"
    entries = values.columns[TRUTH] * len(names) + values.columns[PREDICTION]
    counts = np.bincount(entries, minlength=len(names) ** 2).reshape(len(names), -1)
    chosen = _chosen(values, TRUTH), _chosen(values, PREDICTION)
    matrix_side, list_side = st.columns([3, 2])
    with matrix_side:
        st.markdown("**Confusion matrix**")
        matrix = class_charts.confusion(counts, names, items, chosen, maps.is_dark())
        widgets.chart(matrix, f"confusion-{chosen}", _choose_entry)
    with list_side:
        labels = {_ANY: "Any"} | {str(place): name for place, name in enumerate(names)}
        for side, name in zip(st.columns(2), _PARAMETERS.values(), strict=True):
            address.choice(side.selectbox, f"{name.title()} class", name, list(labels), format_func=labels.get)
        if (rows := chosen_rows(values)) is None:
            st.caption(f"Click an entry of the matrix, or choose classes here, to find those {items} on the maps.")
            return
        with st.container(horizontal=True, vertical_alignment="center"):
            cut = f" The first {_MOST_LISTED:,} are listed." * int(rows.sum() > _MOST_LISTED)
            st.markdown(f"Marked on the maps: **{rows.sum():,}** of {len(rows):,} {items}.{cut}", width="stretch")
            st.button("Show all", on_click=address.pick, args=[_PARAMETERS.values()], type="tertiary")
        table = values.take(np.flatnonzero(rows)[:_MOST_LISTED]).table()
        st.dataframe(table.drop(columns=["geometry", "Outcome"], errors="ignore"), hide_index=True)
