"""A grid of text as booktabs tabulars, divided where it is too wide or too long for a page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

from obsr_core.reports.formats.tex_text import printed_length, tex
from obsr_core.reports.wrapping import wrapped

T = TypeVar("T")
# The narrowest common page of one column, and what stays legible when scaled to the full width of a page of two.
NARROW_PT, WIDE_PT = 345, 560
# In \footnotesize, below a caption.
MOST_LINES = 44
_CHARACTER_PT, _BETWEEN_COLUMNS_PT = 4.5, 8
NOTE = r"$^\ddagger$"
_STYLES = {"best": r"\textbf", "tied": r"\underline"}


@dataclass(frozen=True)
class Cell:
    lines: list[str]
    mark: str = ""
    noted: bool = False

    @property
    def width_pt(self) -> float:
        return _CHARACTER_PT * max(map(printed_length, self.lines))

    def source(self, across: str = "r", down: str = "t") -> str:
        text = r"\\".join(map(tex, self.lines))
        if len(self.lines) > 1:
            return rf"\begin{{tabular}}[{down}]{{@{{}}{across}@{{}}}}{text}\end{{tabular}}"
        return (f"{_STYLES[self.mark]}{{{text}}}" if self.mark else text) + (rf"\rlap{{{NOTE}}}" if self.noted else "")


@dataclass(frozen=True)
class Line:
    """A row of the grid. Its first cell is its name."""

    panel: str
    cells: list[Cell]
    stands_apart: bool = False


@dataclass(frozen=True)
class Tabular:
    source: str
    width_pt: float
    lines: int


def name_cell(text: str, most: int) -> Cell:
    """On lines of `most` characters."""
    return Cell(wrapped(text, most, printed_length))


def packed(items: Sequence[T], size: Callable[[T], float], most: float) -> list[list[T]]:
    """In order, in as few groups as stay within `most`."""
    groups: list[list[T]] = [[]]
    for item in items:
        if groups[-1] and sum(map(size, [*groups[-1], item])) > most:
            groups.append([])
        groups[-1].append(item)
    return groups


def tabulars(head: list[Cell], body: list[Line], page_pt: float = NARROW_PT) -> list[Tabular]:
    widths = [max(cell.width_pt for cell in column) for column in zip(head, *(row.cells for row in body), strict=True)]
    room = MOST_LINES - max(len(cell.lines) for cell in head) - 3
    panels = [list(rows) for _, rows in groupby(body, lambda row: row.panel)]
    pieces = [piece for panel in panels for piece in packed(panel, _height, room - 2)]
    pages = packed(pieces, lambda piece: 2 + sum(map(_height, piece)), room)
    across = packed(range(1, len(head)), lambda column: widths[column] + _BETWEEN_COLUMNS_PT, page_pt - widths[0])
    return [_tabular(head, page, [0, *columns], widths) for page in pages for columns in across]


def _height(row: Line) -> int:
    return max(len(cell.lines) for cell in row.cells)


def _tabular(head: list[Cell], panels: list[list[Line]], columns: list[int], widths: list[float]) -> Tabular:
    def row_of(cells: list[Cell], down: str) -> str:
        return " & ".join(cells[column].source("r" if column else "l", down) for column in columns) + r" \\"

    rows = [rf"\begin{{tabular}}{{@{{}}l{'r' * (len(columns) - 1)}@{{}}}}", r"\toprule", row_of(head, "b")]
    for panel in panels:
        # Of no width, so that a long heading does not stretch the columns.
        rows += [r"\midrule", rf"\makebox[0pt][l]{{\textit{{{tex(panel[0].panel)}}}}} \\"]
        for row in panel:
            rows += [r"\addlinespace[2pt]"] if row.stands_apart else []
            rows.append(row_of(row.cells, "t"))
    rows += [r"\bottomrule", r"\end{tabular}"]
    width_pt = sum(widths[column] for column in columns) + _BETWEEN_COLUMNS_PT * (len(columns) - 1)
    lines = 2 + max(len(head[column].lines) for column in columns)
    return Tabular("\n".join(rows), width_pt, lines + sum(2 + sum(map(_height, panel)) for panel in panels))
