"""A benchmark's tables as HTML, in which every score is a link to its run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from urllib.parse import urlencode

import pandas as pd

from obsr_core.benchmarks.findings import Contest, Findings, Gain, Score
from obsr_core.reports import tables, wording
from obsr_core.reports.formats.html import to_html
from obsr_core.reports.formats.table import Cell, Row, Span, Table, column
from obsr_core.tasks.registry import TASKS

STYLE = """<style>
.obsr-board { overflow-x: auto; font-size: 0.93rem; font-variant-numeric: tabular-nums; }
.obsr-board table { width: 100%; border-collapse: collapse; }
.obsr-board :is(td, th) { padding: 0.25rem 0.5rem; border-bottom: 1px solid #8490a030; text-align: right; }
.obsr-board td { white-space: nowrap; vertical-align: top; line-height: 1.35; }
.obsr-board th { vertical-align: top; font-weight: 400; overflow-wrap: break-word; }
.obsr-board :is(.name, .text) { text-align: left; white-space: normal; }
.obsr-board thead th { font-weight: 600; background: #8490a01c; }
.obsr-board .panel th { font-weight: 600; padding-top: 0.6rem; }
.obsr-board small { opacity: 0.8; font-size: 0.85em; font-weight: 400; white-space: nowrap; }
.obsr-board td small { display: block; }
.obsr-board a { color: light-dark(#0b6aa8, #6cb8ec); text-decoration: none; display: block; }
.obsr-board a:hover { text-decoration: underline; }
.obsr-board .best { font-weight: 700; background: #2b8fd12b; }
.obsr-board .tied { background: #2b8fd114; }
.obsr-board .better { font-weight: 600; color: light-dark(#15753a, #5cd68a); }
.obsr-board .worse { font-weight: 600; color: light-dark(#b3261e, #ff8a80); }
</style>"""
_REM_A_COLUMN = 19
_AGAINST_FLOOR = {"better": "✓", "worse": "✗"}


def board(table: Table) -> str:
    """Return the table's HTML. With few columns it stays narrow, so that a figure is near its row's name."""
    width_rem = _REM_A_COLUMN * len(table.columns)
    return f'<div class="obsr-board" style="max-width: {width_rem}rem">{to_html(table)}</div>'


def _by_split(contests: Sequence[Contest], headings: Sequence[str], cells: Callable[[Contest], list[Cell]]) -> Table:
    """Return a row for each contest, with a panel for each split."""
    rows = []
    for members in tables.by_split(contests).values():
        for contest in members:
            note = tables.metric_title(contest)
            if contest.unranked:
                note += " · not ranked"
            tooltip = f"{contest.measures}. {contest.items:,} scored by {contest.model}. {contest.unranked}"
            name = Cell(contest.title, notes=[note], tooltip=tooltip)
            rows.append(Row([name, *cells(contest)], wording.split_title(contest)))
    return Table([column("Target", "name"), *map(column, headings)], rows)


def scores_html(findings: Findings, carried: Mapping[str, str], awaited: bool) -> str:
    """Links take the `carried` URL parameters along. While scores are `awaited`, an empty place is no gap yet."""
    numbers = tables.Numbers(findings)
    embedders = tables.ordered_embedders(findings)
    scores = tables.by_contest_and_embedder(findings.scores)

    def cell(contest: Contest, score: Score | None) -> Cell:
        if score is None:
            return Cell("…" if awaited else tables.MISSING)
        page = TASKS[contest.task].page.lower()
        place = {"dataset": contest.dataset, "resolution": contest.resolution}
        url = f"{page}?{urlencode({'run': score.run, **place, **carried})}"
        spans = [Span(numbers.with_deviation(score))]
        if score.against_floor in _AGAINST_FLOOR:
            spans = [Span(_AGAINST_FLOOR[score.against_floor], score.against_floor), Span(" "), *spans]
        notes = [numbers.interval(score, score.interval)]
        if tables.score_notes(score):
            notes.append(", ".join(tables.score_notes(score)))
        return Cell(spans, notes=notes, mark=score.mark, link=url)

    def cells(contest: Contest) -> list[Cell]:
        floor = Cell(numbers.value(contest, contest.floor), notes=[contest.floor_name])
        return [*(cell(contest, scores.get((contest.contest, name))) for name in embedders), floor]

    return board(_by_split(findings.contests, [*embedders, tables.FLOOR], cells))


def gains_html(findings: Findings, shown: Sequence[Gain]) -> str:
    numbers = tables.Numbers(findings)
    embedders = tables.embedders_in(findings, shown)
    gains = tables.by_contest_and_embedder(shown)

    def cell(gain: Gain | None) -> Cell:
        if gain is None:
            return Cell(tables.MISSING)
        verdict = Span(f"{tables.OUTCOMES[gain.outcome]}:", gain.outcome)
        note = f"with − without: {numbers.interval(gain, gain.interval)}"
        missed = [f"could miss {numbers.detectable(gain)}"] if numbers.detectable(gain) else []
        return Cell([verdict, Span(f" {numbers.change(gain)}")], notes=[note, *missed])

    def cells(contest: Contest) -> list[Cell]:
        return [cell(gains.get((contest.contest, name))) for name in embedders]

    with_gains = tables.by_contest(shown)
    contests = [contest for contest in findings.contests if contest.contest in with_gains]
    return board(_by_split(contests, embedders, cells))


def frame_html(frame: pd.DataFrame, texts: int) -> str:
    """The first `texts` columns are words, and the others numbers."""
    return board(Table.from_frame(frame, text_columns=texts))
