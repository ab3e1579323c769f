"""A table as Markdown, in GitHub's dialect."""

import re
from collections.abc import Sequence

from obsr_core.reports.formats.table import Cell, Table

# An underscore within a word starts no emphasis, so names such as king_county stay readable.
_MARKUP = re.compile(r"([\\|*`<>\[\]&$~]|\b_|_\b)")


def to_markdown(table: Table) -> str:
    """Return a pipe table. A panel's title is a row of its own."""
    lines = [_row([column.heading for column in table.columns]), "|" + "---|" * len(table.columns)]
    for title, rows in table.panels():
        if title:
            lines.append(_row([Cell(title)] + [Cell()] * (len(table.columns) - 1)))
        lines += [_row(row.cells) for row in rows]
    return "\n".join(lines) + "\n"


def _row(cells: Sequence[Cell]) -> str:
    return f"| {' | '.join(map(_cell, cells))} |"


def _cell(cell: Cell) -> str:
    one_line = " ".join(cell.text.split())
    return _MARKUP.sub(r"\\\1", one_line)
