"""A table divided into parts, where it is too wide or too long for a page of a paper."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from obsr_core.reports.formats.table import Cell, Row, Span, Table
from obsr_core.reports.formats.tex_text import printed_length

T = TypeVar("T")
# The narrowest common page of one column.
NARROW_PT = 345
# What stays legible when it is scaled to the full width of a page of two columns.
WIDE_PT = 560
# In \footnotesize, below a caption.
MOST_LINES = 44
_CHARACTER_PT = 4.5
_SMALL_CHARACTER_PT = 3.3
_BETWEEN_COLUMNS_PT = 8
# The rules around the head, and the rule and title above a panel.
_HEAD_LINES = 2
_PANEL_LINES = 2


@dataclass(frozen=True)
class Part:
    """A table that fits a page, and its estimated size."""

    table: Table
    width_pt: float
    line_count: int


def pack(items: Sequence[T], size: Callable[[T], float], capacity: float) -> list[list[T]]:
    """Return the items in order, in as few groups as stay within `capacity`."""
    groups: list[list[T]] = [[]]
    for item in items:
        if groups[-1] and sum(map(size, [*groups[-1], item])) > capacity:
            groups.append([])
        groups[-1].append(item)
    return groups


def divide(table: Table, page_width_pt: float = NARROW_PT) -> list[Part]:
    """Return the table in parts that each fit a page. Every part repeats the first column."""
    widths_pt = [_column_width_pt(table, index) for index in range(len(table.columns))]
    # An embedder's width belongs with its name.
    repeated = [0, 1] if table.columns[1].heading.text == "Dim." else [0]
    column_groups = pack(
        range(len(repeated), len(table.columns)),
        lambda index: widths_pt[index] + _BETWEEN_COLUMNS_PT,
        page_width_pt - sum(widths_pt[index] for index in repeated),
    )
    parts = []
    for rows in _rows_by_page(table):
        for others in column_groups:
            indices = [*repeated, *others]
            part = _select(table, rows, indices)
            width_pt = sum(widths_pt[index] for index in indices) + _BETWEEN_COLUMNS_PT * (len(indices) - 1)
            body_lines = sum(_panel_lines(panel) for _, panel in part.panels())
            parts.append(Part(part, width_pt, _head_lines(part) + body_lines))
    return parts


def _rows_by_page(table: Table) -> list[list[Row]]:
    """Return the rows of each page. A panel is broken only where it is longer than a page."""
    free_lines = MOST_LINES - _head_lines(table) - 1
    panels = []
    for _, rows in table.panels():
        panels += pack(rows, _row_lines, free_lines - _PANEL_LINES)
    pages = pack(panels, _panel_lines, free_lines)
    return [[row for panel in page for row in panel] for page in pages]


def _select(table: Table, rows: Sequence[Row], column_indices: Sequence[int]) -> Table:
    columns = [table.columns[index] for index in column_indices]
    narrowed = [replace(row, cells=[row.cells[index] for index in column_indices]) for row in rows]
    return Table(columns, narrowed)


def _column_width_pt(table: Table, index: int) -> float:
    cells: list[Cell] = [table.columns[index].heading, *(row.cells[index] for row in table.rows)]
    return max(map(_cell_width_pt, cells))


def _cell_width_pt(cell: Cell) -> float:
    widths_pt = [0.0]
    for span in [*cell.spans, *(Span(note, "small") for note in cell.notes)]:
        if span.starts_line:
            widths_pt.append(0.0)
        widths_pt[-1] += printed_length(span.text) * (_SMALL_CHARACTER_PT if span.style else _CHARACTER_PT)
    return max(widths_pt)


def _head_lines(table: Table) -> int:
    return _HEAD_LINES + max(len(column.heading.lines) for column in table.columns)


def _panel_lines(rows: Sequence[Row]) -> int:
    return _PANEL_LINES + sum(map(_row_lines, rows))


def _row_lines(row: Row) -> int:
    return max(len(cell.lines) for cell in row.cells)
