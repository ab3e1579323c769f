"""The report's figures. Series differ in shape as well as in colour, so they survive print in grey."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from matplotlib import markers
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from obsr_core.benchmarks.findings import OVER_POSITION, Contest, CurvePoint, Findings, Gain, Score
from obsr_core.reports import tables, wording
from obsr_core.reports.ranges import axis_range
from obsr_core.reports.sheets import LINE_IN, Panel, label, line_count, paper_style, to_pdf, width_in
from obsr_core.viz import colours

# Yellow is left out, since it fades on white.
_COLOURS = [colours.css(colour) for colour in colours.SERIES if colour != colours.YELLOW]
_GREY = "0.3"
_MARKERS = "osD^vPX*ph"
_CURVE_HEIGHT_IN = 1.15
_CURVE_LABELS_IN = 0.45
_PADDING_IN = 0.05
_MOST_RANK_TICKS = 12


def pdf_figures(findings: Findings) -> dict[str, bytes]:
    """Return a PDF file for each figure that has something to show. One that is too tall has several pages."""
    figures = {}
    with paper_style():
        if findings.scores:
            figures["scores"] = _target_figure(findings, findings.scores, [_floor_legend_entry()])
        if tables.ranked(findings):
            figures["ranking"] = _ranking_figure(findings)
        judged = [gain for gain in findings.gains if gain.outcome != "outdated"]
        for base, gains in tables.by_base(judged).items():
            unclear = _legend_entry("unclear", **_marker_style(0, _GREY, hollow=True))
            zero = _legend_entry(label(f"{base} alone"), color=_GREY, linewidth=0.6)
            name = "gains" if base == OVER_POSITION else "gains_over"
            figures[name] = _target_figure(findings, gains, [unclear, zero])
        if findings.curve:
            figures["curve"] = _curve_figure(findings)
    return figures


def _target_figure(findings: Findings, rows: Sequence[Score] | Sequence[Gain], notes: list[Line2D]) -> bytes:
    """Return a panel for each target, with a row for each embedder and a series for each split."""
    splits = list(tables.by_split(findings.contests))
    labels = {name: label(name) for name in tables.embedders_in(findings, rows)}
    row_height_in = _row_height_in(labels.values())
    panels = []
    for title, contests in tables.by_target(findings).items():
        indices = {contest.contest for contest in contests}
        target_rows = [row for row in rows if row.contest in indices]
        if not target_rows:
            continue
        target_labels = {name: labels[name] for name in tables.embedders_in(findings, target_rows)}
        draw = partial(_draw_target, contests=contests, rows=target_rows, labels=target_labels, splits=splits)
        thin = [score.coverage for score in findings.scores if score.contest in indices and wording.is_thin(score)]
        if thin:
            title += f" (least coverage {min(thin):.0%})"
        leaking = [row.embedder for row in target_rows if isinstance(row, Score) and row.leaks]
        if leaking:
            title += f" (labels seem to leak into {wording.in_words(leaking)})"
        panels.append(Panel(title, row_height_in * len(target_labels) + _PADDING_IN, draw))

    drawn_splits = {row.split for row in rows}
    legend = [
        _legend_entry(split, **_marker_style(series)) for series, split in enumerate(splits) if split in drawn_splits
    ]
    return to_pdf(panels, legend + notes, width_in(list(labels.values())))


def _draw_target(
    axes: Axes, contests: list[Contest], rows: Sequence[Score | Gain], labels: dict[str, str], splits: list[str]
) -> None:
    are_gains = isinstance(rows[0], Gain)
    values = [row.difference if isinstance(row, Gain) else row.value for row in rows]
    references = [0.0] if are_gains else [contest.floor for contest in contests]
    axes.set_xlim(axis_range([*values, *references], [row.interval for row in rows]))
    metric = label(tables.metric_title(contests[0]), 99)
    axes.set_xlabel(f"Change in {metric}" if are_gains else metric)
    _format_metric_axis(axes.xaxis, contests[0].metric)
    _label_rows(axes, list(labels.values()))
    if are_gains:
        axes.axvline(0, color=_GREY, linewidth=0.6)
    for index, contest in enumerate(contests):
        series = splits.index(contest.split)
        if not are_gains and contest.floor is not None:
            axes.axvline(contest.floor, **_floor_style(_colour(series), index))
        for row, value in zip(rows, values, strict=True):
            if row.contest != contest.contest or value is None:
                continue
            is_unclear = isinstance(row, Gain) and row.outcome not in ("better", "worse")
            y = list(labels).index(row.embedder) + 0.7 * _dodge(index, len(contests))
            _draw_estimate(axes, y, value, row.interval, _marker_style(series, hollow=is_unclear))


def _ranking_figure(findings: Findings) -> bytes:
    ranked = tables.ranked(findings)
    labels = [label(row.embedder) for row in ranked]

    def draw(axes: Axes) -> None:
        axes.set_xlim(0.5, len(ranked) + 0.5)
        tick_step = math.ceil(len(ranked) / _MOST_RANK_TICKS)
        axes.set_xticks(range(1, len(ranked) + 1, tick_step))
        axes.set_xlabel("Rank, with its 95% interval")
        axes.xaxis.grid(True)
        _label_rows(axes, labels)
        for y, row in enumerate(ranked):
            _draw_estimate(axes, y, row.rank or 0, row.rank_interval, _marker_style(0))

    height_in = len(labels) * _row_height_in(labels)
    return to_pdf([Panel("", height_in, draw)], [], width_in(labels))


def _curve_figure(findings: Findings) -> bytes:
    """Return a panel for each contest, with each embedder's learning curve."""
    embedders = tables.embedders_in(findings, findings.curve)
    panels = []
    for index, points in sorted(tables.by_contest(findings.curve).items()):
        contest = findings.contests[index]
        draw = partial(_draw_curves, contest=contest, points=points, embedders=embedders)
        panels.append(Panel(f"{contest.title}, {contest.split}", _CURVE_HEIGHT_IN, draw))
    legend = [_legend_entry(name, **_marker_style(series)) for series, name in enumerate(embedders)]
    return to_pdf(panels, [*legend, _floor_legend_entry()], _CURVE_LABELS_IN)


def _draw_curves(axes: Axes, contest: Contest, points: list[CurvePoint], embedders: list[str]) -> None:
    points = sorted(points, key=lambda point: point.train_fraction)
    floor_of_share = {point.train_fraction: point.floor for point in points}
    shares = list(floor_of_share)
    floors = list(floor_of_share.values())
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(shares, [tables.percent(share) for share in shares])
    axes.set_xlabel("Share of the training labels")
    values = [point.value for point in points]
    axes.set_ylim(axis_range(values + floors, [point.interval for point in points]))
    axes.set_ylabel(label(tables.metric_title(contest), 20))
    _format_metric_axis(axes.yaxis, contest.metric)
    axes.plot(shares, [math.nan if floor is None else floor for floor in floors], **_floor_style())
    for series, name in enumerate(embedders):
        # On a logarithmic axis, a shift is a factor.
        shift = (max(shares) / min(shares)) ** (0.06 * _dodge(series, len(embedders)))
        _draw_curve(axes, [point for point in points if point.embedder == name], series, shift)


def _draw_curve(axes: Axes, points: list[CurvePoint], series: int, shift: float) -> None:
    x = [point.train_fraction * shift for point in points if point.value is not None]
    y = [point.value for point in points if point.value is not None]
    axes.plot(x, y, zorder=3, **_marker_style(series))
    for point in points:
        if point.interval:
            axes.plot([point.train_fraction * shift] * 2, point.interval, color=_colour(series), linewidth=0.6)


def _draw_estimate(axes: Axes, y: float, value: float, interval: Sequence[float] | None, style: dict[str, Any]) -> None:
    """Draw a value and its interval. An interval that runs past the axis ends in an arrow."""
    if interval:
        left, right = axes.get_xlim()
        low, high = interval
        colour = style["color"]
        axes.plot([max(low, left), min(high, right)], [y, y], color=colour)
        if low < left:
            axes.plot(left, y, marker=markers.CARETLEFT, color=colour, clip_on=False)
        if high > right:
            axes.plot(right, y, marker=markers.CARETRIGHT, color=colour, clip_on=False)
    axes.plot(value, y, zorder=3, **style)


def _dodge(index: int, count: int) -> float:
    """Return an offset between -0.5 and 0.5 that sets series side by side, so that no interval hides another."""
    return (index + 0.5) / count - 0.5


def _row_height_in(labels: Iterable[str]) -> float:
    return LINE_IN * max(map(line_count, labels)) + _PADDING_IN


def _label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Name the rows from the top down, and shade every other one."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    for row in range(1, len(labels), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.96", linewidth=0, zorder=0)


def _format_metric_axis(axis: Axis, metric: str) -> None:
    def tick_label(value: float, _position: int) -> str:
        if metric.startswith("accuracy"):
            return _short_number(100 * value) + "%"
        return _short_number(value)

    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    axis.set_major_formatter(FuncFormatter(tick_label))
    axis.grid(True)


def _short_number(value: float) -> str:
    for least, unit, letter in ((1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if abs(value) >= least:
            return _short_number(value / unit) + letter
    return f"{round(value, 12):zg}".replace("-", "−")


def _colour(series: int) -> str:
    return _COLOURS[series % len(_COLOURS)]


def _marker_style(series: int, colour: str = "", hollow: bool = False) -> dict[str, Any]:
    colour = colour or _colour(series)
    fill = "white" if hollow else colour
    return {"color": colour, "marker": _MARKERS[series % len(_MARKERS)], "markerfacecolor": fill}


def _floor_style(colour: str = _GREY, index: int = 0) -> dict[str, Any]:
    """Return a dashed line's style. Dashes are staggered by `index`, so that two equal floors both show."""
    return {"color": colour, "linestyle": (2.5 * index, (2.5, 2.5)), "linewidth": 0.8}


def _legend_entry(name: str, **style: Any) -> Line2D:
    return Line2D([], [], label=label(name), **style)


def _floor_legend_entry() -> Line2D:
    return _legend_entry("strongest floor", **_floor_style())
