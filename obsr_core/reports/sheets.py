"""PDF pages as wide as a paper's column, with panels one below the other."""

import io
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from obsr_core.reports.formats.tex_text import code_point
from obsr_core.reports.wrapping import wrapped

WIDTH_IN, LINE_IN = 3.3, 0.125
_TALLEST_IN, _TICKS_IN, _EDGE_IN, _HANDLE_IN = 8.2, 0.42, 0.04, 0.3
_FONT, _SIZE_PT = "DejaVu Sans", 7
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
    """Whatever a user's matplotlibrc says."""
    with _SETTINGS_LOCK, style.context(["default", _STYLE]):
        yield


def label(text: str, most: int = 22) -> str:
    """On lines of `most` characters. A character that the font lacks becomes its code point."""
    font = font_manager.get_font(font_manager.findfont(_FONT))

    def drawable(line: str) -> str:
        return "".join(sign if font.get_char_index(ord(sign)) else code_point(sign) for sign in line)

    return "\n".join(map(drawable, wrapped(text, most, lambda line: len(drawable(line)))))


def line_count(text: str) -> int:
    return text.count("\n") + 1


def width_in(texts: Sequence[str]) -> float:
    font = font_manager.FontProperties(family=_FONT, size=_SIZE_PT)
    lines = [line for text in texts for line in text.splitlines()]
    return max((text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines), default=0) / 72


def to_pdf(panels: Sequence[Panel], key: Sequence[Line2D], left_in: float) -> bytes:
    """The layout is worked out here, since matplotlib's own draws every page twice."""
    labels = [str(handle.get_label()) for handle in key]
    is_one_row = sum(width_in([text]) + _HANDLE_IN for text in labels) <= WIDTH_IN
    columns = max(1, len(key) if is_one_row else int(WIDTH_IN / (width_in(labels) + _HANDLE_IN)))
    key_in = -(-len(key) // columns) * LINE_IN * max(map(line_count, labels), default=0) + 2 * _EDGE_IN
    pages: list[list[Panel]] = [[]]
    for panel in panels:
        if pages[-1] and key_in + sum(map(_height_in, [*pages[-1], panel])) > _TALLEST_IN:
            pages.append([])
        pages[-1].append(panel)
    file = io.BytesIO()
    with PdfPages(file, metadata={"CreationDate": None, "Creator": "OBSR Explorer", "Producer": None}) as pdf:
        for page in pages:
            figure = _page(page, key_in, left_in)
            if key:
                spacing = {"handlelength": 1.8, "handletextpad": 0.4, "columnspacing": 0.9, "labelspacing": 0.25}
                figure.legend(key, labels, loc="upper center", ncols=columns, frameon=False, borderpad=0, **spacing)
            pdf.savefig(figure)
    return file.getvalue()


def _title(panel: Panel) -> str:
    return label(panel.title, 46)


def _title_in(panel: Panel) -> float:
    return line_count(_title(panel)) * LINE_IN + _EDGE_IN if panel.title else 0


def _height_in(panel: Panel) -> float:
    return _title_in(panel) + panel.height_in + _TICKS_IN


def _page(panels: Sequence[Panel], key_in: float, left_in: float) -> Figure:
    page_in = key_in + sum(map(_height_in, panels)) - LINE_IN + _EDGE_IN
    figure = Figure(figsize=(WIDTH_IN, page_in))
    top_in, left = page_in - key_in, (left_in + 3 * _EDGE_IN) / WIDTH_IN
    for panel in panels:
        figure.text(_EDGE_IN / WIDTH_IN, (top_in - _EDGE_IN) / page_in, _title(panel), va="top", weight="bold")
        top_in -= _height_in(panel)
        panel.draw(figure.add_axes((left, (top_in + _TICKS_IN) / page_in, 0.95 - left, panel.height_in / page_in)))
    return figure
