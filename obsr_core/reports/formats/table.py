"""The one model of a table. It holds plain text, and each format's writer escapes that in its own way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import pandas as pd

# A "name" says what its row is about. Figures stand to the right, and everything else to the left.
ColumnKind = Literal["name", "text", "number", "plot"]


@dataclass(frozen=True)
class Span:
    """A piece of a cell's text. Its `style` is "small", "italic", "code", "raised" or a CSS class.

    LaTeX knows "small" and "raised".
    """

    text: str
    style: str = ""
    starts_line: bool = False


@dataclass(frozen=True)
class Plot:
    """A value with its interval, drawn within a cell in HTML. Positions are in percent of the cell's width."""

    value: float | None = None
    interval: tuple[float, float] | None = None
    reference: float | None = None
    # The ends, "low" or "high", at which the interval runs past the axis.
    cut_ends: Sequence[str] = ()


@dataclass(frozen=True)
class Cell:
    content: str | Sequence[Span] = ""
    # Small print after the content.
    notes: Sequence[str] = ()
    # "best" is bold and "tied" is underlined, but for small or raised text. In HTML, any mark is a CSS class.
    mark: str = ""
    # Only HTML shows the last three.
    link: str = ""
    tooltip: str = ""
    plot: Plot | None = None

    @classmethod
    def from_lines(cls, lines: Sequence[str]) -> Cell:
        return cls([Span(line, starts_line=index > 0) for index, line in enumerate(lines)])

    @property
    def spans(self) -> Sequence[Span]:
        if isinstance(self.content, str):
            return [Span(self.content)]
        return self.content

    @property
    def lines(self) -> list[str]:
        """The content and the notes, without styles."""
        lines = [""]
        for span in self.spans:
            if span.starts_line:
                lines.append("")
            lines[-1] += span.text
        lines[-1] = " ".join([lines[-1], *self.notes])
        return lines

    @property
    def text(self) -> str:
        """All that it says, on one line."""
        return " ".join(self.lines)


@dataclass(frozen=True)
class Column:
    heading: Cell
    kind: ColumnKind = "number"


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell]
    # Rows that follow each other with the same panel stand under that title.
    panel: str = ""
    # What the others are measured against, such as a floor. It is set apart.
    is_reference: bool = False


@dataclass(frozen=True)
class Table:
    """Columns, and rows with a cell for each.

    >>> table = Table.from_frame(pd.DataFrame({"Embedder": ["count"], "R²": ["0.41"]}), text_columns=1)
    >>> [column.kind for column in table.columns]
    ['text', 'number']
    """

    columns: Sequence[Column]
    rows: Sequence[Row]
    # The unrounded numbers behind the text. CSV holds these in its place.
    data: pd.DataFrame | None = None

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, *, text_columns: int | None = None, data: pd.DataFrame | None = None
    ) -> Table:
        """Return a frame's values as a table.

        Args:
            frame: What people read. A missing value is an empty cell.
            text_columns: How many of the first columns are text, and not figures. By default, all.
            data: What CSV holds. By default, the frame.
        """
        columns = []
        for index, title in enumerate(frame.columns):
            is_text = text_columns is None or index < text_columns
            columns.append(column(str(title), "text" if is_text else "number"))
        values = frame.astype(object).where(frame.notna(), "")
        rows = [Row([Cell(str(value)) for value in row]) for row in values.to_numpy()]
        return cls(columns, rows, frame if data is None else data)

    def panels(self) -> list[tuple[str, list[Row]]]:
        """Return each panel's title and rows. A table without panels has one, without a title."""
        return [(title, list(rows)) for title, rows in groupby(self.rows, lambda row: row.panel)]


def column(title: str, kind: ColumnKind = "number") -> Column:
    """Return a column with a heading of plain text."""
    return Column(Cell(title), kind)
