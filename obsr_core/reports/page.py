"""The report as one HTML file, with no script and nothing to fetch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from obsr_core.benchmarks.findings import Contest, Findings, Interval, Row
from obsr_core.reports import tables, wording
from obsr_core.reports.citations import data_credits
from obsr_core.reports.ranges import axis_range
from obsr_core.scoring import names

# With more targets than this, each one's details are folded away.
_MOST_UNFOLDED = 8


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float

    def at(self, value: float) -> float:
        """In percent of its cell, which keeps 4 free at each end."""
        return round(4 + 92 * min(1, max(0, (value - self.low) / (self.high - self.low))), 1)


def _axis(rows: Sequence[Any], field: str, references: Sequence[float | None]) -> _Axis:
    intervals: list[Interval] = [row.interval for row in rows]
    return _Axis(*axis_range([*(getattr(row, field) for row in rows), *references], intervals))


def _rows_of(contests: Sequence[Contest], by_contest: dict[int, list[Row]]) -> list[Row]:
    return [row for contest in contests for row in by_contest.get(contest.contest, [])]


def _flattened(facts: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}: ")
        else:
            yield f"{prefix}{name}", value


def html_page(findings: Findings) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    folder = files(__package__)
    embedders, targets = tables.ordered_embedders(findings), tables.by_target(findings)
    place = {embedder: place for place, embedder in enumerate(embedders)}
    made_with = findings.recipe.made_with
    return environment.from_string((folder / "page.html").read_text(encoding="utf-8")).render(
        style=(folder / "page.css").read_text(encoding="utf-8"),
        findings=findings,
        tables=tables,
        wording=wording,
        numbers=tables.Numbers(findings),
        axis_for=_axis,
        rows_of=_rows_of,
        rank_axis=_Axis(0.5, max([1, *(row.rank or 0 for row in findings.ranking), len(findings.ranking)]) + 0.5),
        embedders=embedders,
        targets=targets,
        has_thin=any(map(wording.is_thin, findings.scores)),
        unfolded=len(targets) <= _MOST_UNFOLDED,
        scores=tables.by_contest(sorted(findings.scores, key=lambda row: place[row.embedder])),
        score_of={(score.contest, score.embedder): score for score in findings.scores},
        gains=tables.by_contest(sorted(findings.gains, key=lambda row: place[row.embedder])),
        gain_tally=Counter((gain.embedder, gain.split, gain.outcome) for gain in findings.gains),
        pairs=tables.by_contest(tables.pairs(findings)),
        pair_tally=Counter((row.first, row.second, row.outcome) for row in findings.comparisons),
        glossary=names.glossary(contest.metric for contest in findings.contests),
        credits=data_credits(findings),
        versions=list(_flattened(made_with.get("versions", {}))),
        fingerprints=list(_flattened(made_with.get("fingerprints", {}))),
    )
