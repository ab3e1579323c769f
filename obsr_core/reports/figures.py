"""The report's figures. In all of them a colour is one embedder, a shape is one split, and grey is a reference."""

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
from obsr_core.scoring import names
from obsr_core.viz import colours

_DASHES = [(4, 2), (1, 1.5), (4, 1.5, 1, 1.5)]
_CURVE_LINES = ["-", "-.", ":"]
_PUBLISHED = "CityRep’s published"
_GREY = "0.3"
_MARKERS = "osD^vPX*ph"
_CURVE_HEIGHT_IN = 1.15
_CURVE_LABELS_IN = 0.5
_PADDING_IN = 0.05
_MOST_RANK_TICKS = 12


def pdf_figures(findings: Findings) -> dict[str, bytes]:
    """Return a PDF file for each figure that has something to show. One that is too tall has several pages."""
    figures = {}
    with paper_style():
        if findings.scores:
            splits = tables.by_split(findings.contests)
            floors = [_legend_entry(f"baseline, {split}", **_floor_style(index)) for index, split in enumerate(splits)]
            figures["scores"] = _target_figure(findings, findings.scores, floors)
        if len(tables.ranked(findings)) > 1:
            figures["ranking"] = _ranking_figure(findings)
        judged = [gain for gain in findings.gains if gain.outcome != "outdated"]
        for base, gains in tables.by_base(judged).items():
            unclear = _legend_entry("hollow: unclear", **_marker_style(0, _GREY, hollow=True))
            known = findings.contests[gains[0].contest].gain_base if base == OVER_POSITION else base
            zero = _legend_entry(label(f"{known} alone"), color=_GREY, linewidth=0.6)
            name = "gains" if base == OVER_POSITION else "gains_over"
            figures[name] = _target_figure(findings, gains, [unclear, zero])
        if findings.curve:
            figures["curve"] = _curve_figure(findings)
    return figures


def _target_figure(findings: Findings, rows: Sequence[Score] | Sequence[Gain], notes: list[Line2D]) -> bytes:
    """Return a panel for each target, with a row for each embedder and a series for each split."""
    splits = list(tables.by_split(findings.contests))
    labels = {name: label(name) for name in tables.embedders_in(findings, rows)}
    published = findings.published if isinstance(rows[0], Score) else []
    if published:
        labels[_PUBLISHED] = label(_PUBLISHED, 12)
    row_height_in = _row_height_in(labels.values())
    panels = []
    for title, contests in tables.by_target(findings).items():
        indices = {contest.contest for contest in contests}
        target_rows = [row for row in rows if row.contest in indices]
        if not target_rows:
            continue
        target_labels = {name: labels[name] for name in tables.embedders_in(findings, target_rows)}
        others = [row.value for row in published if row.contest in indices]
        if others:
            target_labels[_PUBLISHED] = labels[_PUBLISHED]
        draw = partial(_draw_target, findings, contests, target_rows, target_labels, others)
        thin = [score.coverage for score in findings.scores if score.contest in indices and wording.is_thin(score)]
        if thin:
            title += f" (least coverage {min(thin):.0%})"
        leaking = [row.embedder for row in target_rows if isinstance(row, Score) and row.leaks]
        if leaking:
            title += f" (labels seem to leak into {wording.in_words(leaking)})"
        panels.append(Panel(title, row_height_in * len(target_labels) + _PADDING_IN, draw))

    drawn_splits = {findings.contests[row.contest].split_title for row in rows}
    legend = [
        _legend_entry(split, **_marker_style(series, _GREY))
        for series, split in enumerate(splits)
        if split in drawn_splits
    ]
    return to_pdf(panels, legend + notes, width_in(list(labels.values())))


def _draw_target(
    findings: Findings,
    contests: list[Contest],
    rows: Sequence[Score | Gain],
    labels: dict[str, str],
    published: list[float],
    axes: Axes,
) -> None:
    are_gains = isinstance(rows[0], Gain)
    values = [row.difference if isinstance(row, Gain) else row.value for row in rows]
    references = [0.0] if are_gains else [contest.floor for contest in contests]
    axes.set_xlim(axis_range([*values, *references, *published], [row.interval for row in rows]))
    metric = label(tables.metric_title(contests[0]), 99)
    axes.set_xlabel(f"Change in {metric}" if are_gains else metric)
    _format_metric_axis(axes.xaxis, contests[0].metric)
    _label_rows(axes, list(labels.values()))
    if are_gains:
        axes.axvline(0, color=_GREY, linewidth=0.6)
    axes.plot(published, [len(labels) - 1] * len(published), "|", color=_GREY, markersize=6)
    for index, contest in enumerate(contests):
        series = _series_of(findings, contest)
        if not are_gains and contest.floor is not None:
            axes.axvline(contest.floor, **_floor_style(series))
        for row, value in zip(rows, values, strict=True):
            if row.contest != contest.contest or value is None:
                continue
            is_unclear = isinstance(row, Gain) and row.outcome not in ("better", "worse")
            y = list(labels).index(row.embedder) + 0.7 * _dodge(index, len(contests))
            style = _marker_style(series, _colour(findings, row.embedder), is_unclear)
            _draw_estimate(axes, y, value, row.interval, style)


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
            _draw_estimate(
                axes,
                y,
                row.rank or 0,
                row.rank_interval,
                {"color": _colour(findings, row.embedder), "marker": "|", "markersize": 6, "markeredgewidth": 1.6},
            )

    height_in = len(labels) * _row_height_in(labels)
    return to_pdf([Panel("", height_in, draw)], [], width_in(labels))


def _curve_figure(findings: Findings) -> bytes:
    """Return a panel for each contest, with each embedder's learning curve."""
    embedders = tables.embedders_in(findings, findings.curve)
    panels = []
    for index, points in sorted(tables.by_contest(findings.curve).items()):
        contest = findings.contests[index]
        draw = partial(_draw_curves, findings, contest, points, embedders)
        panels.append(Panel(f"{contest.title} (test set: {contest.split_title})", _CURVE_HEIGHT_IN, draw))
    legend = [_legend_entry(name, **_curve_style(findings, name)) for name in embedders]
    return to_pdf(panels, [*legend, _legend_entry("baseline", **_floor_style(0))], _CURVE_LABELS_IN)


def _draw_curves(
    findings: Findings, contest: Contest, points: list[CurvePoint], embedders: list[str], axes: Axes
) -> None:
    points = sorted(points, key=lambda point: point.train_fraction)
    floor_of_share = {point.train_fraction: point.floor for point in points}
    shares = list(floor_of_share)
    floors = list(floor_of_share.values())
    axes.set_xscale("log")
    axes.minorticks_off()
    labels_of_share = {point.train_fraction: point.labels for point in points}
    ticks = [
        f"{count:,} ({tables.percent(share)})" if count else tables.percent(share)
        for share, count in labels_of_share.items()
    ]
    axes.set_xticks(shares, ticks if len(shares) < 5 else [tick.replace(" ", "\n") for tick in ticks])
    axes.set_xlabel("Training labels" if len(shares) < 5 else "")
    axes.margins(x=0.12)
    values = [point.value for point in points]
    axes.set_ylim(axis_range(values + floors, [point.interval for point in points]))
    axes.set_ylabel(label(tables.metric_title(contest), 20))
    _format_metric_axis(axes.yaxis, contest.metric)
    axes.plot(shares, [math.nan if floor is None else floor for floor in floors], **_floor_style(0))
    for series, name in enumerate(embedders):
        # On a logarithmic axis, a shift is a factor.
        shift = (max(shares) / min(shares)) ** (0.06 * _dodge(series, len(embedders)))
        style = _curve_style(findings, name)
        style |= _marker_style(_series_of(findings, contest), style["color"])
        _draw_curve(axes, [point for point in points if point.embedder == name], style, shift)


def _draw_curve(axes: Axes, points: list[CurvePoint], style: dict[str, Any], shift: float) -> None:
    x = [point.train_fraction * shift for point in points if point.value is not None]
    y = [point.value for point in points if point.value is not None]
    axes.plot(x, y, zorder=3, **style)
    for point in points:
        if point.interval:
            axes.plot([point.train_fraction * shift] * 2, point.interval, color=style["color"], linewidth=0.6)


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
        if names.is_share(metric):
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


def _colour(findings: Findings, embedder: str) -> str:
    embedders = tables.ordered_embedders(findings)
    # Yellow fades on white, and grey is for references.
    palette = [
        each for each in colours.class_colours(len(embedders) + 2) if tuple(each) not in (colours.YELLOW, colours.GREY)
    ]
    return colours.css(palette[embedders.index(embedder)])


def _series_of(findings: Findings, contest: Contest) -> int:
    return list(tables.by_split(findings.contests)).index(contest.split_title)


def _marker_style(series: int, colour: str, hollow: bool = False) -> dict[str, Any]:
    fill = "white" if hollow else colour
    return {"color": colour, "marker": _MARKERS[series % len(_MARKERS)], "markerfacecolor": fill}


def _curve_style(findings: Findings, embedder: str) -> dict[str, Any]:
    """Lines differ too, so that they survive print in grey."""
    index = tables.ordered_embedders(findings).index(embedder)
    return {"color": _colour(findings, embedder), "linestyle": _CURVE_LINES[index % len(_CURVE_LINES)]}


def _floor_style(series: int) -> dict[str, Any]:
    return {"color": _GREY, "dashes": _DASHES[series % len(_DASHES)], "linewidth": 0.8}


def _legend_entry(name: str, **style: Any) -> Line2D:
    return Line2D([], [], label=label(name, 30), **style)
