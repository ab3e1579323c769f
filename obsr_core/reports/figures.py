"""The report's figures. Series differ in shape as well as in colour, so they survive print in grey."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from obsr_core.benchmarks.findings import Contest, CurvePoint, Findings, Gain, Score
from obsr_core.reports import tables, wording
from obsr_core.reports.ranges import axis_range
from obsr_core.reports.sheets import LINE_IN, Panel, label, line_count, paper_style, to_pdf, width_in
from obsr_core.viz import colours

# Yellow is left out, since it fades on white.
_COLOURS = [colours.css(colour) for colour in colours.SERIES if colour != colours.YELLOW]
_MARKERS = "osD^vPX*ph"
_CURVE_IN = 1.15


def pdf_figures(findings: Findings) -> dict[str, bytes]:
    """Only those that have something to show. One that is too tall for a page has several."""
    figures = {}
    with paper_style():
        if findings.scores:
            figures["scores"] = _by_target(findings, findings.scores, [_key("strongest floor", **_floor())])
        if any(row.rank for row in findings.ranking):
            figures["ranking"] = _ranking(findings)
        if findings.gains:
            notes = [_key("unclear", **_look(0, "0.3", hollow=True)), _key("position alone", color="0.3", lw=0.6)]
            figures["gains"] = _by_target(findings, findings.gains, notes)
        if findings.curve:
            figures["curve"] = _curves(findings)
    return figures


def _look(series: int, colour: str = "", hollow: bool = False) -> dict[str, Any]:
    colour = colour or _COLOURS[series % len(_COLOURS)]
    return {"color": colour, "marker": _MARKERS[series % len(_MARKERS)], "mfc": "white" if hollow else colour}


def _floor(colour: str = "0.3", place: int = 0) -> dict[str, Any]:
    """Dashes are staggered, so that two equal floors both show."""
    return {"color": colour, "linestyle": (2.5 * place, (2.5, 2.5)), "linewidth": 0.8}


def _key(name: str, **look: Any) -> Line2D:
    return Line2D([], [], label=label(name), **look)


def _numbered(axis: Axis, metric: str) -> None:
    scale, sign = (100, "%") if metric.startswith("accuracy") else (1, "")
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(scale * value) + sign))
    axis.grid(True)


def _tick(value: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e4, "k")):
        if abs(value) >= size:
            return _tick(value / (1e3 if letter == "k" else size)) + letter
    return f"{round(value, 12):zg}".replace("-", "−")


def _named_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    for row in range(1, len(names), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.96", linewidth=0, zorder=0)


def _dot(axes: Axes, row: float, value: float, interval: Sequence[float] | None, look: dict[str, Any]) -> None:
    """An interval that runs past the axis ends in an arrow."""
    low, high = axes.get_xlim()
    if interval:
        axes.plot([max(interval[0], low), min(interval[1], high)], [row, row], color=look["color"])
        for is_cut, end, arrow in ((interval[0] < low, low, 4), (interval[1] > high, high, 5)):
            if is_cut:
                axes.plot(end, row, marker=arrow, color=look["color"], clip_on=False)
    axes.plot(value, row, zorder=3, **look)


def _by_target(findings: Findings, rows: Sequence[Score] | Sequence[Gain], notes: list[Line2D]) -> bytes:
    """A panel for each target, a row for each embedder and a series for each split."""
    shown, splits = {row.embedder for row in rows}, tables.splits_of(findings)
    names = {name: label(name) for name in tables.ordered_embedders(findings) if name in shown}
    row_in = LINE_IN * max(map(line_count, names.values())) + 0.05
    panels = []
    for title, contests in tables.by_target(findings).items():
        places = {contest.contest for contest in contests}
        if own := [row for row in rows if row.contest in places]:
            met = {name: text for name, text in names.items() if any(row.embedder == name for row in own)}
            draw = partial(_draw_target, contests=contests, rows=own, names=met, splits=splits)
            thin = [score.coverage for score in findings.scores if score.contest in places and wording.is_thin(score)]
            heading = f"{title} (least coverage {min(thin):.0%})" if thin else title
            panels.append(Panel(heading, row_in * len(met) + 0.05, draw))
    key = [_key(split, **_look(place)) for place, split in enumerate(splits) if any(row.split == split for row in rows)]
    return to_pdf(panels, [*key, *notes], width_in(list(names.values())))


def _draw_target(
    axes: Axes, contests: list[Contest], rows: Sequence[Score | Gain], names: dict[str, str], splits: list[str]
) -> None:
    are_gains = isinstance(rows[0], Gain)
    values = [row.difference if isinstance(row, Gain) else row.value for row in rows]
    references = [0.0] if are_gains else [contest.floor for contest in contests]
    axes.set_xlim(axis_range([*values, *references], [row.interval for row in rows]))
    metric = label(tables.metric_title(contests[0]), 99)
    axes.set_xlabel(f"Change in {metric}" if are_gains else metric)
    _numbered(axes.xaxis, contests[0].metric)
    _named_rows(axes, list(names.values()))
    if are_gains:
        axes.axvline(0, color="0.3", linewidth=0.6)
    for place, contest in enumerate(contests):
        series, shift = splits.index(contest.split), 0.7 * ((place + 0.5) / len(contests) - 0.5)
        if not are_gains and contest.floor is not None:
            axes.axvline(contest.floor, **_floor(_look(series)["color"], place))
        for row, value in zip(rows, values, strict=True):
            if row.contest == contest.contest and value is not None:
                look = _look(series, hollow=isinstance(row, Gain) and row.outcome not in ("better", "worse"))
                _dot(axes, list(names).index(row.embedder) + shift, value, row.interval, look)


def _ranking(findings: Findings) -> bytes:
    ranked = sorted((row for row in findings.ranking if row.rank), key=lambda row: row.rank or 0)
    names = [label(row.embedder) for row in ranked]

    def draw(axes: Axes) -> None:
        axes.set_xlim(0.5, len(ranked) + 0.5)
        axes.set_xticks(range(1, len(ranked) + 1, -(-len(ranked) // 12)))
        axes.set_xlabel("Rank, with its 95% interval")
        axes.xaxis.grid(True)
        _named_rows(axes, names)
        for place, row in enumerate(ranked):
            _dot(axes, place, row.rank or 0, row.rank_interval, _look(0))

    height_in = len(names) * (LINE_IN * max(map(line_count, names)) + 0.05)
    return to_pdf([Panel("", height_in, draw)], [], width_in(names))


def _curves(findings: Findings) -> bytes:
    shown = {point.embedder for point in findings.curve}
    names = [name for name in tables.ordered_embedders(findings) if name in shown]
    panels = []
    for place, points in sorted(tables.by_contest(findings.curve).items()):
        contest = findings.contests[place]
        draw = partial(_draw_curve, contest=contest, points=points, names=names)
        panels.append(Panel(f"{contest.title}, {contest.split}", _CURVE_IN, draw))
    key = [_key(name, **_look(place)) for place, name in enumerate(names)]
    return to_pdf(panels, [*key, _key("strongest floor", **_floor())], 0.45)


def _draw_curve(axes: Axes, contest: Contest, points: list[CurvePoint], names: list[str]) -> None:
    points = sorted(points, key=lambda point: point.train_fraction)
    floors = {point.train_fraction: point.floor for point in points}
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(list(floors), [tables.percent(share) for share in floors])
    axes.set_xlabel("Share of the training labels")
    axes.set_ylim(
        axis_range([*(point.value for point in points), *floors.values()], [each.interval for each in points])
    )
    axes.set_ylabel(label(tables.metric_title(contest), 20))
    _numbered(axes.yaxis, contest.metric)
    axes.plot(list(floors), [float("nan") if each is None else each for each in floors.values()], **_floor())
    for series, name in enumerate(names):
        own = [(each.train_fraction, each.value, each.interval) for each in points if each.embedder == name]
        # Side by side, so that the intervals do not hide each other.
        shift = (max(floors) / min(floors)) ** (0.06 * ((series + 0.5) / len(names) - 0.5))
        known = [(share * shift, value) for share, value, _ in own if value is not None]
        axes.plot([share for share, _ in known], [value for _, value in known], zorder=3, **_look(series))
        for share, _, interval in own:
            if interval:
                axes.plot([share * shift] * 2, interval, color=_look(series)["color"], linewidth=0.6)
