"""The tables of the report's page."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from obsr_core.benchmarks.findings import Contest, Findings, Gain, Score, Verdict
from obsr_core.reports import tables, wording
from obsr_core.reports.formats.table import Cell, Column, Plot, Row, Span, Table, column
from obsr_core.reports.ranges import axis_range

# Of a plot's cell, at each end.
_MARGIN_PERCENT = 4


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float

    def cell(self, value: float | None, interval: Sequence[float] | None, reference: float | None = None) -> Cell:
        """Return a cell that plots a value, its interval and a dashed line at `reference`."""
        ends = None
        cut_ends = []
        if interval:
            ends = (self._percent(interval[0]), self._percent(interval[1]))
            if interval[0] < self.low:
                cut_ends.append("low")
            if interval[1] > self.high:
                cut_ends.append("high")
        dot = None if value is None else self._percent(value)
        line = None if reference is None else self._percent(reference)
        return Cell(plot=Plot(dot, ends, line, cut_ends))

    def _percent(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        share = min(1, max(0, share))
        return round(_MARGIN_PERCENT + (100 - 2 * _MARGIN_PERCENT) * share, 1)


def ranking(findings: Findings) -> Table:
    """Return the ranking, with a plot of each rank's interval."""
    last_rank = max([1, len(findings.ranking), *(row.rank or 0 for row in findings.ranking)])
    axis = _Axis(0.5, last_rank + 0.5)
    frame = tables.ranking_table(findings)
    rank, embedder, interval, *others = frame.columns
    columns = [column(rank, "text"), column(embedder, "name"), column(interval), column("", "plot")]
    columns += map(column, others)
    rows = []
    for row, texts in zip(findings.ranking, frame.to_numpy(), strict=True):
        cells = [Cell(text) for text in texts]
        cells.insert(3, axis.cell(row.rank, row.rank_interval))
        rows.append(Row(cells))
    return Table(columns, rows)


def scores(findings: Findings) -> Table:
    """Return targets down and embedders across, with a panel for each split."""
    numbers = tables.Numbers(findings)
    embedders = tables.ordered_embedders(findings)
    score_of = tables.by_contest_and_embedder(findings.scores)
    rows = []
    for contests in tables.by_split(findings.contests).values():
        for contest in contests:
            metric = tables.metric_title(contest).replace(" ", "\N{NO-BREAK SPACE}")
            cells = [Cell(contest.title, notes=[metric])]
            cells += [tables.score_cell(numbers, score_of.get((contest.contest, name))) for name in embedders]
            cells.append(Cell(numbers.value(contest, contest.floor), mark="reference"))
            rows.append(Row(cells, wording.split_title(contest)))
    return Table([column("Target", "name"), *map(column, embedders), column(tables.FLOOR)], rows)


def intervals(findings: Findings) -> list[tuple[Contest, Table]]:
    """Return, for each target, its first contest and a table of its scores with their intervals."""
    numbers = tables.Numbers(findings)
    order = tables.ordered_embedders(findings)
    scores_of = tables.by_contest(sorted(findings.scores, key=lambda score: order.index(score.embedder)))
    columns = [
        column("Embedder", "name"),
        column("Score"),
        column("95% interval"),
        column("", "plot"),
        column("Against the baseline", "text"),
    ]
    results = []
    for contests in tables.by_target(findings).values():
        shown = [score for contest in contests for score in scores_of[contest.contest]]
        values = [score.value for score in shown] + [contest.floor for contest in contests]
        axis = _Axis(*axis_range(values, [score.interval for score in shown]))
        rows = []
        for contest in contests:
            rows += _interval_rows(contest, scores_of[contest.contest], numbers, axis)
        results.append((contests[0], Table(columns, rows)))
    return results


def _interval_rows(contest: Contest, scores: Sequence[Score], numbers: tables.Numbers, axis: _Axis) -> list[Row]:
    panel = f"{wording.split_title(contest)} · {wording.size_of(contest)}"
    if contest.unranked:
        panel += f" · Not ranked: {contest.unranked}"
    rows = []
    for score in scores:
        notes = [note.replace(" ", "\N{NO-BREAK SPACE}") for note in tables.score_notes(score)]
        cells = [
            Cell(score.embedder, notes=notes),
            Cell(numbers.with_deviation(score), mark=score.mark),
            Cell(numbers.interval(score, score.interval)),
            axis.cell(score.value, score.interval, contest.floor),
            _outcome_cell(score.against_floor),
        ]
        rows.append(Row(cells, panel))
    floor_cells = [
        Cell(f"Baseline: {contest.floor_name}"),
        Cell(numbers.value(contest, contest.floor)),
        Cell(),
        axis.cell(None, None, contest.floor),
        Cell(),
    ]
    return [*rows, Row(floor_cells, panel, is_reference=True)]


def gains(findings: Findings, shown: Sequence[Gain]) -> list[tuple[Contest, Table]]:
    """Return, for each target that has any, its first contest and a table of these gains."""
    order = tables.ordered_embedders(findings)
    return _verdicts(findings, sorted(shown, key=lambda gain: order.index(gain.embedder)), "Embedder")


def pairs(findings: Findings) -> list[tuple[Contest, Table]]:
    """Return, for each target that has any, its first contest and a table of the paired verdicts."""
    return _verdicts(findings, tables.pairs(findings), "Pair")


def _verdicts(findings: Findings, verdicts: Sequence[Verdict], heading: str) -> list[tuple[Contest, Table]]:
    numbers = tables.Numbers(findings)
    verdicts_of = tables.by_contest(verdicts)
    columns = [
        Column(Cell(heading, mark="names"), "name"),
        column("Verdict", "text"),
        column("Difference"),
        column("95% interval"),
        column("", "plot"),
        column("Corrected\N{NO-BREAK SPACE}p"),
        column("Could miss"),
    ]
    results = []
    for contests in tables.by_target(findings).values():
        shown = [verdict for contest in contests for verdict in verdicts_of[contest.contest]]
        if not shown:
            continue
        differences = [verdict.difference for verdict in shown]
        axis = _Axis(*axis_range([*differences, 0], [verdict.interval for verdict in shown]))
        rows = [_verdict_row(verdict, findings.contests[verdict.contest], numbers, axis) for verdict in shown]
        results.append((contests[0], Table(columns, rows)))
    return results


def _verdict_row(verdict: Verdict, contest: Contest, numbers: tables.Numbers, axis: _Axis) -> Row:
    if isinstance(verdict, Gain):
        name = Cell(verdict.embedder)
    else:
        name = Cell([Span(f"{verdict.first} "), Span("vs", "small"), Span(f" {verdict.second}")])
    cells = [
        name,
        _outcome_cell(verdict.outcome),
        Cell(numbers.difference(verdict)),
        Cell(numbers.interval(verdict, verdict.interval)),
        axis.cell(verdict.difference, verdict.interval, 0),
        Cell(tables.p_value(verdict)),
        Cell(numbers.detectable(verdict)),
    ]
    return Row(cells, wording.split_title(contest))


def _outcome_cell(outcome: str) -> Cell:
    return Cell(tables.OUTCOMES[outcome], mark=outcome)


def gain_tally(findings: Findings, shown: Sequence[Gain]) -> Table:
    """Return on how many targets each embedder gains, under each split."""
    counts = Counter((gain.embedder, findings.contests[gain.contest].split_title, gain.outcome) for gain in shown)
    splits = list(dict.fromkeys(split for _, split, _ in counts))
    rows = []
    for name in tables.embedders_in(findings, shown):
        rows.append(Row([Cell(name), *(_tally_cell(counts, name, split) for split in splits)]))
    return Table([column("Embedder", "name"), *map(column, splits)], rows)


def pair_tally(findings: Findings) -> Table:
    """Return in how many contests each row's embedder beats each column's."""
    embedders = tables.ordered_embedders(findings)
    counts = Counter((verdict.first, verdict.second, verdict.outcome) for verdict in findings.comparisons)
    rows = []
    for first in embedders:
        cells = [Cell() if first == second else _tally_cell(counts, first, second) for second in embedders]
        rows.append(Row([Cell(first), *cells]))
    return Table([column("", "name"), *map(column, embedders)], rows)


def _tally_cell(counts: Counter[tuple[str, str, str]], row_name: str, column_name: str) -> Cell:
    """Return how many verdicts are better, unclear and worse. Only a count above zero is coloured."""
    better = counts[row_name, column_name, "better"]
    worse = counts[row_name, column_name, "worse"]
    unclear = sum(counts[row_name, column_name, outcome] for outcome in ("unclear", "same"))
    if not (better or unclear or worse):
        return Cell(tables.MISSING)
    spans = [
        Span(str(better), "better" if better else "unclear"),
        Span(" · "),
        Span(str(unclear), "unclear"),
        Span(" · "),
        Span(str(worse), "worse" if worse else "unclear"),
    ]
    return Cell(spans)


def with_contest_panels(frame: pd.DataFrame) -> Table:
    """Return a frame's rows with a panel for each contest, in place of the columns that name it."""
    shared = ["Target", "Split", "Metric"]
    name, *figures = frame.columns.drop(shared)
    rows = []
    for key, group in frame.groupby(shared, sort=False):
        for texts in group[[name, *figures]].to_numpy():
            rows.append(Row([Cell(text) for text in texts], " · ".join(key)))
    return Table([column(name, "name"), *map(column, figures)], rows)


def fingerprints(named: Iterable[tuple[str, object]]) -> Table:
    """Return a row for each input, with its name and its fingerprint."""
    rows = [Row([Cell(name), Cell([Span(str(fingerprint), "code")])]) for name, fingerprint in named]
    return Table([column("", "name"), column("", "text")], rows)
