"""What lies in a clicked cell or polygon: its values, its points and its main map features."""

from __future__ import annotations

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.datasets import browsing
from obsr_core.datasets.catalogue import POINTS
from obsr_core.datasets.filters import Filter
from obsr_core.features.store import usable_features
from obsr_core.features.tags import in_words
from obsr_core.ui.shared import address, maps, memo, widgets
from obsr_core.ui.shared.view import View
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.cell_maps import with_marks
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.pictures import Picture

_MOST_ROWS = 1000
_MOST_TAGS = 6


def chosen_cell(values: CellValues) -> np.uint64 | None:
    cell = address.get_cell()
    is_here = cell is not None and bool(values.inside(cell).any())
    address.check("cell", is_here, f"the chosen {values.item}")
    return cell if is_here else None


def marked(picture: Picture, cell: np.uint64 | None) -> Picture:
    return picture if cell is None else with_marks(picture, np.array([cell]), "chosen", maps.ink(), 3)


def show(view: View, values: CellValues, cell: np.uint64, where: Filter) -> None:
    inside = values.take(values.inside(cell))
    polygon = inside.outlines if len(inside.cells) == 1 else None
    has_points = view.stored is not None and view.stored.kind == POINTS
    points = browsing.points_in_cell(view.dataset, cell, view.resolution, where) if has_points else None
    if polygon:
        title = f"Polygon {polygon.ids[0]}" if polygon.titles[0] == polygon.ids[0] else polygon.titles[0]
    else:
        title = "This cell" if points is None else f"A cell with {counted(len(points), view.dataset.rows_are)}"
    widgets.answer_title(title, maps.select_cell)
    whole = inside.merged(np.full(len(inside.cells), cell))
    texts = {name: whole.written(name, column[0]) for name, column in whole.columns.items()}
    widgets.figures({escape_markdown(name): escape_markdown(text) for name, text in texts.items()})
    if len(inside.cells) > 1:
        st.caption(f"The {'commonest class' if values.classes else 'mean'} of {len(inside.cells):,} {values.item}s.")
    if view.stored and polygon:
        row = browsing.polygon_row(view.stored, polygon.ids[0]).iloc[0]
        widgets.small_table(pd.DataFrame({"Column": row.index, "Value": row.astype(str).to_numpy()}), words=2)
    if view.stored and not values.outlines:
        what_is_there(view, inside.cells)
    if points is not None and len(points):
        _rows(points, view.dataset.rows_are)
    if not polygon:
        st.caption(f"H3 cell {cell:x}")


def counted(count: int, plural: str) -> str:
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"


def _rows(points: pd.DataFrame, plural: str) -> None:
    with st.expander(f"Its {plural}", key="cell-rows", on_change="rerun") as box:
        if box.open:
            st.dataframe(points.head(_MOST_ROWS), hide_index=True, height=min(250, 36 * len(points) + 40))
            if len(points) > _MOST_ROWS:
                st.caption(f"The first {_MOST_ROWS:,} of {len(points):,}.")


def main_features(view: View, cells: np.ndarray, most: int) -> dict[str, int]:
    """Return the commonest tags in some cells, in words, with their counts."""
    if (features := usable_features(view.name)) is None:
        return {}
    counts = memo.tag_counts(features, view.dataset, view.resolution, view.city)
    totals = pd.Series(counts.of(cells).sum(axis=0).astype(int), counts.tags)
    return {in_words(str(tag)): count for tag, count in totals[totals > 0].nlargest(most).items()}


def what_is_there(view: View, cells: np.ndarray) -> None:
    if tags := main_features(view, cells, _MOST_TAGS):
        listed = ", ".join(f"{tag} ({count:,})" for tag, count in tags.items())
        st.markdown(f"**On the map here:** {escape_markdown(listed)}.")
