"""The findings as tables of text. The report, the command and the Leaderboard page show the same ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import TypeVar

import pandas as pd

from obsr_core.benchmarks.findings import Contest, Findings, Interval, Measured, Row, Verdict
from obsr_core.scoring import names

R = TypeVar("R", bound=Row)
FLOOR = "Strongest floor"
MISSING = "–"
MARKS = {"best": "*", "tied": "†"}
MARKS_KEY = "* best; † not shown to be worse than the best; – no run"
OUTCOMES = {"better": "better", "worse": "worse", "unclear": "unclear", "same": "the same", "unknown": "no verdict"}


def ordered_embedders(findings: Findings) -> list[str]:
    """By rank, and then as they were asked for."""
    ranked = sorted((row for row in findings.ranking if row.rank), key=lambda row: row.rank or 0)
    scored = [score.embedder for score in findings.scores]
    return list(dict.fromkeys([*(row.embedder for row in ranked), *findings.embedders, *scored]))


def by_contest(rows: Iterable[R]) -> dict[int, list[R]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.contest].append(row)
    return groups


def by_target(findings: Findings) -> dict[str, list[Contest]]:
    """Each target's contests, one a split."""
    groups = defaultdict(list)
    for contest in findings.contests:
        groups[contest.title].append(contest)
    return dict(groups)


def splits_of(findings: Findings) -> list[str]:
    return list(dict.fromkeys(contest.split for contest in findings.contests))


def unit_of(contest: Contest) -> str:
    """Of its metric. Percentages carry their own sign."""
    if contest.metric.startswith(("haversine", "dtw")):
        return "m"
    return contest.unit if contest.metric in ("rmse", "mae") else ""


def metric_title(contest: Contest) -> str:
    """With its unit, and an arrow that points to the better side."""
    unit = f" ({unit_of(contest)})" if unit_of(contest) else ""
    return f"{names.title(contest.metric)}{unit} {'↑' if names.higher_is_better(contest.metric) else '↓'}"


class Numbers:
    """Writes a target's values with the same decimals, so that they line up and compare."""

    def __init__(self, findings: Findings) -> None:
        self._contests = findings.contests
        sizes = defaultdict(list)
        for score in findings.scores:
            if score.value:
                sizes[self._contests[score.contest].title].append(abs(score.value))
        self._like = {title: median(values) for title, values in sizes.items()}

    def value(self, row: Row, value: float | None) -> str:
        contest = self._contests[row.contest]
        text = names.written(contest.metric, value, like=self._like.get(contest.title)).removesuffix(" m")
        return text.replace("-", "−")

    def interval(self, row: Row, interval: Interval) -> str:
        return f"{self.value(row, interval[0])} to {self.value(row, interval[1])}" if interval else "no interval"

    def measured(self, row: Measured) -> str:
        return self.value(row, row.value) + (f" [{self.interval(row, row.interval)}]" if row.interval else "")

    def difference(self, row: Verdict) -> str:
        return ("+" if (row.difference or 0) > 0 else "") + self.value(row, row.difference)

    def detectable(self, row: Verdict) -> str:
        return self.value(row, row.detectable) if row.outcome == "unclear" and row.detectable is not None else ""


def p_value(row: Verdict) -> str:
    return "" if row.p_value is None else "<0.001" if row.p_value < 0.001 else f"{row.p_value:.3f}"


def leaderboard_tables(findings: Findings, intervals: bool = False) -> dict[str, pd.DataFrame]:
    """For each split, targets down and embedders across, with `MARKS`. The index holds each row's contest."""
    numbers, scores, embedders = Numbers(findings), by_contest(findings.scores), ordered_embedders(findings)
    rows: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for contest in findings.contests:
        cells = {
            score.embedder: (numbers.measured(score) if intervals else numbers.value(score, score.value))
            + MARKS.get(score.mark, "")
            for score in scores[contest.contest]
        }
        rows[contest.split][contest.contest] = [
            contest.title,
            metric_title(contest),
            *(cells.get(embedder, MISSING) for embedder in embedders),
            numbers.value(contest, contest.floor),
        ]
    columns = ["Target", "Metric", *embedders, FLOOR]
    return {split: pd.DataFrame(list(some.values()), list(some), columns) for split, some in rows.items()}


def ranking_table(findings: Findings) -> pd.DataFrame:
    rows = [
        [
            str(row.rank or MISSING),
            row.embedder,
            " to ".join(map(str, dict.fromkeys(row.rank_interval))) if row.rank_interval else MISSING,
            MISSING if row.win_share is None else f"{row.win_share:.0%}",
            str(row.contests),
        ]
        for row in findings.ranking
    ]
    return pd.DataFrame(rows, columns=["Rank", "Embedder", "Rank interval", "Win share", "Contests"])


def gain_table(findings: Findings) -> pd.DataFrame:
    return _verdict_table(findings, findings.gains, {"Embedder": "embedder"})


def comparison_table(findings: Findings) -> pd.DataFrame:
    return _verdict_table(findings, pairs(findings), {"First": "first", "Second": "second"})


def pairs(findings: Findings) -> list[Verdict]:
    """Each pair once, with the higher rank first."""
    place = {embedder: place for place, embedder in enumerate(ordered_embedders(findings))}
    kept = [row for row in findings.comparisons if place[row.first] < place[row.second]]
    return sorted(kept, key=lambda row: (row.contest, place[row.first], place[row.second]))


def _verdict_table(findings: Findings, verdicts: Sequence[Verdict], who: dict[str, str]) -> pd.DataFrame:
    numbers = Numbers(findings)
    rows = [
        [
            findings.contests[row.contest].title,
            row.split,
            *(getattr(row, field) for field in who.values()),
            metric_title(findings.contests[row.contest]),
            numbers.difference(row),
            numbers.interval(row, row.interval),
            p_value(row),
            OUTCOMES[row.outcome],
            numbers.detectable(row),
        ]
        for row in verdicts
    ]
    columns = ["Target", "Split", *who, "Metric", "Difference", "95% interval", "Corrected p", "Verdict", "Detectable"]
    return pd.DataFrame(rows, columns=columns)


def curve_table(findings: Findings) -> pd.DataFrame:
    """A column for each share of the labels."""
    numbers, shares = Numbers(findings), sorted({point.train_fraction for point in findings.curve})
    rows = []
    for place, points in by_contest(findings.curve).items():
        contest = findings.contests[place]
        cells = {(point.embedder, point.train_fraction): numbers.measured(point) for point in points}
        cells |= {(FLOOR, point.train_fraction): numbers.value(point, point.floor) for point in points}
        met = {name for name, _ in cells}
        for name in (name for name in [*ordered_embedders(findings), FLOOR] if name in met):
            values = (cells.get((name, share), MISSING) for share in shares)
            rows.append([contest.title, contest.split, name, metric_title(contest), *values])
    return pd.DataFrame(rows, columns=["Target", "Split", "Embedder", "Metric", *map(percent, shares)])


def transfer_table(findings: Findings) -> pd.DataFrame:
    numbers = Numbers(findings)
    rows = [
        [
            findings.contests[row.contest].title,
            row.split,
            row.embedder,
            row.train_on,
            metric_title(findings.contests[row.contest]),
            numbers.measured(row),
            numbers.value(row, row.floor),
            numbers.value(row, row.local),
        ]
        for row in findings.transfer
    ]
    columns = ["Target", "Split", "Embedder", "Trained on", "Metric", "Score", FLOOR, "With its own labels"]
    return pd.DataFrame(rows, columns=columns)


def percent(share: float) -> str:
    return f"{100 * share:g}%"
