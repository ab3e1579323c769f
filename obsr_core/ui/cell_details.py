"""What lies in a clicked cell: its values, its points and its main map features."""

from __future__ import annotations

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.datasets import browsing
from obsr_core.datasets.filters import Filter
from obsr_core.features.store import usable_features
from obsr_core.scoring.names import number
from obsr_core.ui import address, maps, memo, widgets
from obsr_core.ui.view import View, link
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.cell_maps import CellValues, with_marks
from obsr_core.viz.pictures import Picture

_MOST_ROWS = 1000


def chosen_cell(values: CellValues) -> np.uint64 | None:
    """A cell from another dataset or resolution counts as none."""
    cell = address.get_cell()
    return cell if cell is not None and values.inside(cell).any() else None


def marked(picture: Picture, cell: np.uint64 | None) -> Picture:
    return picture if cell is None else with_marks(picture, np.array([cell]), "chosen", maps.ink(), 3)


def show(view: View, values: CellValues, cell: np.uint64 | None, where: Filter) -> None:
    if cell is None:
        st.caption("Click a cell to see its values, its points and its map features.")
        return
    inside = values.inside(cell)
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**Cell {cell:x}**" + f" (the mean of {inside.sum():,} cells)" * int(inside.sum() > 1), width="stretch"
            )
            st.button("Clear", on_click=maps.select_cell, args=[None], type="tertiary", icon=":material/close:")
        means = {escape_markdown(name): number(column[inside].mean()) for name, column in values.columns.items()}
        widgets.figures(means)
        if view.stored is None:
            return
        points_side, features_side = st.columns([2, 1])
        if not view.has_trips:
            points = browsing.points_in_cell(view.dataset, cell, view.resolution, where)
            points_side.caption(
                f"Points: {len(points):,}" + f", the first {_MOST_ROWS:,} shown" * (len(points) > _MOST_ROWS)
            )
            points_side.dataframe(points.head(_MOST_ROWS), hide_index=True, height=min(250, 36 * len(points) + 40))
        with points_side if view.has_trips else features_side:
            _features(view, values.cells[inside], where.city)


def _features(view: View, cells: np.ndarray, city: str | None) -> None:
    if (features := usable_features(view.name)) is None:
        link("Data", "Attach map features", st.query_params.to_dict() | {"tab": "Map features"})
        return
    counts = memo.tag_counts(features, view.dataset, view.resolution, city)
    totals = pd.DataFrame({"Tag": counts.tags, "Count": counts.of(cells).sum(axis=0).astype(int)})
    totals = totals[totals["Count"] > 0].nlargest(30, "Count")
    st.caption("Main map features" if len(totals) else "No map feature touches this cell.")
    if len(totals):
        st.dataframe(totals, hide_index=True, height=min(250, 36 * len(totals) + 40))
