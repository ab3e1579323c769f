"""A benchmark's tables as HTML, in which every score is a link to its run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from urllib.parse import urlencode

import pandas as pd

from obsr_core.benchmarks.findings import Contest, Findings, Gain, Score
from obsr_core.reports import tables, wording
from obsr_core.tasks.registry import TASKS
from obsr_core.viz.colours import escape_html

STYLE = """<style>
.obsr-board { overflow-x: auto; font-size: 0.93rem; font-variant-numeric: tabular-nums; }
.obsr-board table { width: 100%; border-collapse: collapse; }
.obsr-board :is(td, th) { padding: 0.25rem 0.5rem; border-bottom: 1px solid #8490a030; text-align: right; }
.obsr-board td { white-space: nowrap; vertical-align: top; line-height: 1.35; }
.obsr-board th { vertical-align: top; font-weight: 400; overflow-wrap: break-word; }
.obsr-board .text { text-align: left; white-space: normal; }
.obsr-board thead th { font-weight: 600; background: #8490a01c; }
.obsr-board .split th { font-weight: 600; padding-top: 0.6rem; }
.obsr-board small { opacity: 0.72; font-size: 0.85em; font-weight: 400; white-space: nowrap; }
.obsr-board td small { display: block; }
.obsr-board a { color: light-dark(#0b6aa8, #6cb8ec); text-decoration: none; display: block; }
.obsr-board a:hover { text-decoration: underline; }
.st-key-verdict h3 { padding-top: 0; }
.obsr-board .best { font-weight: 700; background: #2b8fd12b; }
.obsr-board .tied { background: #2b8fd114; }
.obsr-board .better { font-weight: 600; color: light-dark(#15753a, #5cd68a); }
.obsr-board .worse { font-weight: 600; color: light-dark(#b3261e, #ff8a80); }
</style>"""
_REM_A_COLUMN = 19
_AGAINST_FLOOR = {"better": "✓", "worse": "✗"}


def _table(head: str, body: str) -> str:
    """With few columns it stays narrow, so that a figure is near its row's name."""
    width = f"max-width: {_REM_A_COLUMN * head.count('</th>')}rem"
    return f'<div class="obsr-board" style="{width}"><table><thead><tr>{head}</tr></thead>{body}</table></div>'


def _by_split(contests: Sequence[Contest], columns: Sequence[str], cells: Callable[[Contest], str]) -> str:
    rows = []
    for split in dict.fromkeys(contest.split for contest in contests):
        title = escape_html(wording.split_title(split))
        rows.append(f'<tr class="split"><th class="text" colspan="{len(columns) + 1}">{title}</th></tr>')
        for contest in (contest for contest in contests if contest.split == split):
            about = tables.metric_title(contest) + (" · not ranked" if contest.unranked else "")
            name = f"{escape_html(contest.title)} <small>{escape_html(about)}</small>"
            hint = escape_html(f"{contest.measures}. {contest.items:,} scored by {contest.model}. {contest.unranked}")
            rows.append(f'<tr><th class="text" title="{hint}">{name}</th>{cells(contest)}</tr>')
    head = '<th class="text">Target</th>' + "".join(f"<th>{escape_html(name)}</th>" for name in columns)
    return _table(head, "".join(rows))


def scores_html(findings: Findings, carried: Mapping[str, str], awaited: bool) -> str:
    """Links take the `carried` URL parameters along. While scores are `awaited`, an empty place is no gap yet."""
    numbers, embedders = tables.Numbers(findings), tables.ordered_embedders(findings)
    scores = {(score.contest, score.embedder): score for score in findings.scores}

    def cell(contest: Contest, score: Score | None) -> str:
        if score is None:
            return f"<td>{'…' if awaited else tables.MISSING}</td>"
        page = "trajectories" if TASKS[contest.task].has_trips else "predictions"
        # Whole, since a page that has to complete its link puts a step in the way of the Back button.
        place = {"dataset": contest.dataset, "resolution": contest.resolution}
        url = escape_html(f"{page}?{urlencode({'run': score.run, **place, **carried})}")
        sign = _AGAINST_FLOOR.get(score.against_floor)
        mark = f'<span class="{score.against_floor}">{sign}</span> ' if sign else ""
        notes = [numbers.interval(score, score.interval)]
        if score.coverage < 0.995:
            notes.append("covers under 1%" if score.coverage < 0.01 else f"covers {score.coverage:.0%}")
        link = f'<a href="{url}">{mark}{numbers.value(score, score.value)}</a>'
        return f'<td class="{escape_html(score.mark)}">{link}{"".join(f"<small>{note}</small>" for note in notes)}</td>'

    def cells(contest: Contest) -> str:
        floor = f"<td>{numbers.value(contest, contest.floor)}<small>{escape_html(contest.floor_name)}</small></td>"
        return "".join(cell(contest, scores.get((contest.contest, name))) for name in embedders) + floor

    return _by_split(findings.contests, [*embedders, tables.FLOOR], cells)


def gains_html(findings: Findings) -> str:
    numbers, gains = tables.Numbers(findings), {(gain.contest, gain.embedder): gain for gain in findings.gains}
    embedders = [name for name in tables.ordered_embedders(findings) if any(name == own for _, own in gains)]

    def cell(gain: Gain | None) -> str:
        if gain is None:
            return f"<td>{tables.MISSING}</td>"
        verdict = f'<span class="{escape_html(gain.outcome)}">{tables.OUTCOMES[gain.outcome]}:</span>'
        size = f" · detectable: {text}" if (text := numbers.detectable(gain)) else ""
        interval = numbers.interval(gain, gain.interval)
        return f"<td>{verdict} {numbers.difference(gain)}<small>{interval}{size}</small></td>"

    contests = [contest for contest in findings.contests if any(contest.contest == place for place, _ in gains)]
    return _by_split(contests, embedders, lambda row: "".join(cell(gains.get((row.contest, n))) for n in embedders))


def frame_html(frame: pd.DataFrame, texts: int) -> str:
    """The first `texts` columns are words, and the others numbers."""

    def row(tag: str, values: Sequence[object]) -> str:
        kinds = ["text" if place < texts else "" for place in range(len(values))]
        return "".join(f'<{tag} class="{k}">{escape_html(v)}</{tag}>' for k, v in zip(kinds, values, strict=True))

    return _table(row("th", list(frame.columns)), "".join(f"<tr>{row('td', each)}</tr>" for each in frame.values))
