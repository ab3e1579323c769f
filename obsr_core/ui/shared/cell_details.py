"""What lies in a clicked cell or polygon: its values, its points and its main map features."""

from __future__ import annotations

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.datasets import browsing
from obsr_core.datasets.filters import Filter
from obsr_core.features.store import usable_features
from obsr_core.ui.shared import address, maps, memo, widgets
from obsr_core.ui.shared.view import View, link
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.cell_maps import with_marks
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.pictures import Picture

_MOST_ROWS = 1000


def chosen_cell(values: CellValues) -> np.uint64 | None:
    cell = address.get_cell()
    is_here = cell is not None and bool(values.inside(cell).any())
    address.check("cell", is_here, f"the chosen {values.item}")
    return cell if is_here else None


def marked(picture: Picture, cell: np.uint64 | None) -> Picture:
    return picture if cell is None else with_marks(picture, np.array([cell]), "chosen", maps.ink(), 3)


def show(view: View, values: CellValues, cell: np.uint64 | None, where: Filter) -> None:
    if cell is None:
        more = " and its other columns" if values.outlines else ", its points and its map features"
        st.caption(f"Click a {values.item} to see its values{more}.")
        return
    inside = values.take(values.inside(cell))
    polygon = inside.outlines.ids[0] if inside.outlines and len(inside.cells) == 1 else None
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            name = f"Cell {cell:x}" if polygon is None else f"Polygon {escape_markdown(polygon)}"
            summary = (
                f" (the {'commonest class' if values.classes else 'mean'} of {len(inside.cells):,} {values.item}s)"
            )
            st.markdown(f"**{name}**" + summary * (len(inside.cells) > 1), width="stretch")
            st.button("Clear", on_click=maps.select_cell, args=[None], type="tertiary", icon=":material/close:")
        whole = inside.merged(np.full(len(inside.cells), cell))
        texts = {name: whole.written(name, column[0]) for name, column in whole.columns.items()}
        widgets.figures({escape_markdown(name): escape_markdown(text) for name, text in texts.items()})
        if view.stored and polygon is not None:
            st.dataframe(browsing.polygon_row(view.stored, polygon), hide_index=True)
        if view.stored is None or values.outlines:
            return
        points_side, features_side = st.columns([2, 1])
        if not view.has_trips:
            points = browsing.points_in_cell(view.dataset, cell, view.resolution, where)
            points_side.caption(
                f"Points: {len(points):,}" + f", the first {_MOST_ROWS:,} shown" * (len(points) > _MOST_ROWS)
            )
            points_side.dataframe(points.head(_MOST_ROWS), hide_index=True, height=min(250, 36 * len(points) + 40))
        with points_side if view.has_trips else features_side:
            _features(view, inside.cells, where.city)


def _features(view: View, cells: np.ndarray, city: str | None) -> None:
    if (features := usable_features(view.name)) is None:
        link("Data", "Attach map features", tab="Map features")
        return
    counts = memo.tag_counts(features, view.dataset, view.resolution, city)
    totals = pd.DataFrame({"Tag": counts.tags, "Count": counts.of(cells).sum(axis=0).astype(int)})
    totals = totals[totals["Count"] > 0].nlargest(30, "Count")
    st.caption("Main map features" if len(totals) else "No map feature touches this cell.")
    if len(totals):
        st.dataframe(totals, hide_index=True, height=min(250, 36 * len(totals) + 40))
