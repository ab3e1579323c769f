"""PDF pages as wide as a paper's column, with panels one below the other."""

import io
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from obsr_core.reports.formats.tex_text import code_point
from obsr_core.reports.paging import pack
from obsr_core.reports.wrapping import wrap

WIDTH_IN = 3.3
# The height of a line of text.
LINE_IN = 0.125
_TALLEST_IN = 8.2
# Below a panel, for its ticks and its axis label.
_TICKS_IN = 0.42
_EDGE_IN = 0.04
# Beside a legend's label, for its marker.
_HANDLE_IN = 0.3
_POINTS_PER_INCH = 72
_TITLE_CHARACTERS = 46
_FONT = "DejaVu Sans"
_SIZE_PT = 7
_LEGEND_STYLE: dict[str, Any] = {
    "loc": "upper center",
    "frameon": False,
    "borderpad": 0,
    "handlelength": 1.8,
    "handletextpad": 0.4,
    "columnspacing": 0.9,
    "labelspacing": 0.25,
}
_STYLE = {
    "font.family": _FONT,
    "font.size": _SIZE_PT,
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "axes.titlesize": _SIZE_PT,
    "axes.titleweight": "bold",
    "axes.linewidth": 0.5,
    "axes.labelpad": 2,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "lines.linewidth": 0.9,
    "lines.markersize": 3.4,
    "lines.markeredgewidth": 0.8,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
}
# matplotlib's settings belong to the process, and the dashboard has a thread for each visitor.
_SETTINGS_LOCK = threading.Lock()


@dataclass(frozen=True)
class Panel:
    title: str
    height_in: float
    draw: Callable[[Axes], None]


@contextmanager
def paper_style() -> Iterator[None]:
    """Draw in the report's own style, whatever a user's matplotlibrc says."""
    with _SETTINGS_LOCK, style.context(["default", _STYLE]):
        yield


def label(text: str, width: int = 22) -> str:
    """Return text on lines of at most `width` characters. A character that the font lacks becomes its code point."""
    font = font_manager.get_font(font_manager.findfont(_FONT))

    def drawable(line: str) -> str:
        return "".join(sign if font.get_char_index(ord(sign)) else code_point(sign) for sign in line)

    lines = wrap(text, width, lambda line: len(drawable(line)))
    return "\n".join(map(drawable, lines))


def line_count(text: str) -> int:
    return text.count("\n") + 1


def width_in(texts: Sequence[str]) -> float:
    """Return the width of the longest line of these texts."""
    font = font_manager.FontProperties(family=_FONT, size=_SIZE_PT)
    lines = [line for text in texts for line in text.splitlines()]
    widths_pt = [text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines]
    return max(widths_pt, default=0) / _POINTS_PER_INCH


def to_pdf(panels: Sequence[Panel], legend: Sequence[Line2D], left_in: float) -> bytes:
    """Return a PDF file of the panels, with the legend on each page and `left_in` free for their labels.

    The layout is worked out here, since matplotlib's own draws every page twice.
    """
    labels = [str(entry.get_label()) for entry in legend]
    legend_columns = _legend_columns(labels)
    legend_rows = math.ceil(len(labels) / legend_columns)
    legend_in = legend_rows * LINE_IN * max(map(line_count, labels), default=0) + 2 * _EDGE_IN
    file = io.BytesIO()
    with PdfPages(file, metadata={"CreationDate": None, "Creator": "OBSR Explorer", "Producer": None}) as pdf:
        for page in pack(panels, _height_in, _TALLEST_IN - legend_in):
            figure = _draw_page(page, legend_in, left_in)
            if legend:
                figure.legend(legend, labels, ncols=legend_columns, **_LEGEND_STYLE)
            pdf.savefig(figure)
    return file.getvalue()


def _legend_columns(labels: Sequence[str]) -> int:
    """Return how many entries fit side by side."""
    one_row_in = sum(width_in([text]) + _HANDLE_IN for text in labels)
    if one_row_in <= WIDTH_IN:
        return max(1, len(labels))
    return max(1, int(WIDTH_IN / (width_in(labels) + _HANDLE_IN)))


def _title(panel: Panel) -> str:
    return label(panel.title, _TITLE_CHARACTERS)


def _height_in(panel: Panel) -> float:
    """Return a panel's height with its title and its ticks."""
    title_in = 0.0
    if panel.title:
        title_in = line_count(_title(panel)) * LINE_IN + _EDGE_IN
    return title_in + panel.height_in + _TICKS_IN


def _draw_page(panels: Sequence[Panel], legend_in: float, left_in: float) -> Figure:
    page_in = legend_in + sum(map(_height_in, panels)) - LINE_IN + _EDGE_IN
    figure = Figure(figsize=(WIDTH_IN, page_in))
    # Positions without a unit are shares of the page.
    left = (left_in + 3 * _EDGE_IN) / WIDTH_IN
    top_in = page_in - legend_in
    for panel in panels:
        figure.text(_EDGE_IN / WIDTH_IN, (top_in - _EDGE_IN) / page_in, _title(panel), va="top", weight="bold")
        top_in -= _height_in(panel)
        bottom = (top_in + _TICKS_IN) / page_in
        panel.draw(figure.add_axes((left, bottom, 0.95 - left, panel.height_in / page_in)))
    return figure
