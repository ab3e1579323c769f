"""A benchmark's findings as frames of text. The report, the command and the Leaderboard page show the same ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import TypeVar

import pandas as pd

from obsr_core.benchmarks.findings import (
    OVER_POSITION,
    Contest,
    Findings,
    Gain,
    Interval,
    Measured,
    Row,
    Score,
    Verdict,
)
from obsr_core.reports import wording
from obsr_core.reports.formats.table import Cell, Span
from obsr_core.results.ranking import Rank
from obsr_core.scoring import names

AnyRow = TypeVar("AnyRow", bound=Row)
EmbedderRow = TypeVar("EmbedderRow", Score, Gain)
FLOOR = "Strongest baseline"
MISSING = "–"
_LABELS = "Training labels"
MARKS = {"best": "*", "tied": "†"}
MARKS_KEY = "* best; † not shown to be worse than the best; – no run"
OUTCOMES = {
    "better": "better",
    "worse": "worse",
    "unclear": "unclear",
    "same": "the same",
    "unknown": "no verdict",
    "outdated": "an old test, no verdict",
}


def ranked(findings: Findings) -> list[Rank]:
    """Return the rows of the ranking that have a rank, the best first."""
    rows = [row for row in findings.ranking if row.rank]
    return sorted(rows, key=lambda row: row.rank or 0)


def ordered_embedders(findings: Findings) -> list[str]:
    """Return the embedders by rank, and then as they were asked for."""
    by_rank = [row.embedder for row in ranked(findings)]
    scored = [score.embedder for score in findings.scores]
    return list(dict.fromkeys([*by_rank, *findings.embedders, *scored]))


def embedders_in(findings: Findings, rows: Iterable[Measured | Gain]) -> list[str]:
    """Return the embedders that have one of these rows, in their usual order."""
    present = {row.embedder for row in rows}
    return [name for name in ordered_embedders(findings) if name in present]


def by_contest(rows: Iterable[AnyRow]) -> dict[int, list[AnyRow]]:
    """Return the rows of each contest, under its index."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.contest].append(row)
    return groups


def by_contest_and_embedder(rows: Iterable[EmbedderRow]) -> dict[tuple[int, str], EmbedderRow]:
    """Return each row under its contest's index and its embedder."""
    return {(row.contest, row.embedder): row for row in rows}


def by_base(gains: Iterable[Gain]) -> dict[str, list[Gain]]:
    """Return the gains over position, and those over another embedding, each under that name."""
    groups = defaultdict(list)
    for gain in gains:
        groups[gain.over].append(gain)
    return dict(groups)


def by_target(findings: Findings) -> dict[str, list[Contest]]:
    """Return each target's contests, one for each split, under its title."""
    groups = defaultdict(list)
    for contest in findings.contests:
        groups[contest.title].append(contest)
    return dict(groups)


def by_split(contests: Iterable[Contest]) -> dict[str, list[Contest]]:
    """Return each split's contests, under what it holds out."""
    groups = defaultdict(list)
    for contest in contests:
        groups[contest.split_title].append(contest)
    return dict(groups)


def has_missing_scores(findings: Findings) -> bool:
    """Return whether some embedder has no score in some contest."""
    return len(findings.scores) < len(findings.contests) * len(ordered_embedders(findings))


def unit_of(contest: Contest) -> str:
    """Return the unit of the contest's metric. Percentages have none, since they carry their own sign."""
    if contest.metric.startswith(("haversine", "dtw")):
        return "m"
    if contest.metric in ("rmse", "mae"):
        return contest.unit
    return ""


def metric_title(contest: Contest) -> str:
    """Return the metric's title with its unit, and an arrow that points to the better side."""
    title = names.title(contest.metric)
    if unit_of(contest):
        title += f" ({unit_of(contest)})"
    arrow = "↑" if names.higher_is_better(contest.metric) else "↓"
    return f"{title} {arrow}"


class Numbers:
    """Writes a target's values with the same decimals, so that they line up and compare."""

    def __init__(self, findings: Findings) -> None:
        self._contests = findings.contests
        self._gains = {(gain.contest, gain.embedder, gain.over) for gain in findings.gains if gain.outcome == "better"}
        sizes = defaultdict(list)
        for score in findings.scores:
            if score.value:
                target = self._contests[score.contest].title
                sizes[target].append(abs(score.value))
        self._typical_size = {target: median(values) for target, values in sizes.items()}

    def value(self, row: Row, value: float | None) -> str:
        """Return a value of the row's metric, without its unit."""
        contest = self._contests[row.contest]
        text = names.written(contest.metric, value, like=self._typical_size.get(contest.title))
        return text.removesuffix(" m").replace("-", "−")

    def with_deviation(self, score: Score) -> str:
        text = self.value(score, score.value)
        return text if score.deviation is None else f"{text} ± {self.value(score, score.deviation)}"

    def flags(self, score: Score) -> str:
        """Return the signs of its verdicts against the floor and on its gains."""
        bases = {
            over for contest, embedder, over in self._gains if (contest, embedder) == (score.contest, score.embedder)
        }
        kinds = [score.against_floor, *sorted("gain" if over == OVER_POSITION else "gain over" for over in bases)]
        return "".join(wording.FLAGS.get(kind, "") for kind in kinds)

    def interval(self, row: Row, interval: Interval) -> str:
        if not interval:
            return "no interval"
        return f"{self.value(row, interval[0])} to {self.value(row, interval[1])}"

    def measured(self, row: Measured) -> str:
        """Return the row's value, with its interval in brackets."""
        text = self.value(row, row.value)
        if row.interval:
            text += f" [{self.interval(row, row.interval)}]"
        return text

    def difference(self, row: Verdict) -> str:
        """Return the difference with its sign."""
        text = self.value(row, row.difference)
        if row.difference is not None and row.difference > 0:
            return f"+{text}"
        return text

    def change(self, row: Verdict) -> str:
        """Return the difference in words, as in "error 41,297 lower"."""
        if not row.difference:
            return self.difference(row)
        measure = "score" if names.higher_is_better(row.metric) else "error"
        return f"{measure} {self.value(row, abs(row.difference))} {'higher' if row.difference > 0 else 'lower'}"

    def detectable(self, row: Verdict) -> str:
        """Return the detectable difference where the verdict is unclear, and else nothing."""
        if row.outcome == "unclear" and row.detectable is not None:
            return self.value(row, row.detectable)
        return ""


def score_cell(numbers: Numbers, score: Score | None, with_interval: bool = False) -> Cell:
    """Return a score with its mark and its verdicts' signs. Its deviation, a thin cover or a leak follow."""
    if score is None:
        return Cell(MISSING)
    spans = [Span(numbers.value(score, score.value)), Span(numbers.flags(score), "raised")]
    if score.deviation is not None:
        spans.append(Span(f" ± {numbers.value(score, score.deviation)}", "small"))
    spans.append(Span(remarks_on(score), "small"))
    if with_interval and score.interval:
        low, high = (numbers.value(score, end) for end in score.interval)
        spans.append(Span(f"[{low}, {high}]", "small", starts_line=True))
    return Cell([span for span in spans if span.text], mark=score.mark)


def remarks_on(score: Score) -> str:
    remarks = []
    if score.leaks or score.unranked:
        remarks.append("leak" if score.leaks else "unranked")
    if wording.is_thin(score):
        remarks.append(f"{score.coverage:.0%}")
    return f" ({', '.join(remarks)})" if remarks else ""


def dimensions_of(findings: Findings, embedder: str) -> str:
    """Return an embedding's width. That of a count of tags differs from one map to the next."""
    widths = [score.dimensions for score in findings.scores if score.embedder == embedder and score.dimensions]
    ends = dict.fromkeys([min(widths), max(widths)] if widths else [])
    return "–".join(f"{end:,}" for end in ends) or MISSING


def p_value(row: Verdict) -> str:
    if row.p_value is None:
        return ""
    if row.p_value < 0.001:
        return "<0.001"
    return f"{row.p_value:.3f}"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def leaderboard_tables(findings: Findings, intervals: bool = False) -> dict[str, pd.DataFrame]:
    """Return a frame for each split: targets down and embedders across, with `MARKS`.

    The index holds each row's contest. With `intervals`, each score has its own in brackets.
    """
    numbers = Numbers(findings)
    embedders = ordered_embedders(findings)
    scores = by_contest_and_embedder(findings.scores)

    def score_text(score: Score | None) -> str:
        if score is None:
            return MISSING
        text = numbers.measured(score) if intervals else numbers.value(score, score.value)
        return text + MARKS.get(score.mark, "")

    frames = {}
    for split, contests in by_split(findings.contests).items():
        rows = []
        for contest in contests:
            texts = [score_text(scores.get((contest.contest, name))) for name in embedders]
            rows.append([contest.title, metric_title(contest), *texts, numbers.value(contest, contest.floor)])
        index = [contest.contest for contest in contests]
        frames[split] = pd.DataFrame(rows, index=index, columns=["Target", "Metric", *embedders, FLOOR])
    return frames


def score_notes(score: Score) -> list[str]:
    """Return what a reader must know beside a score."""
    notes = []
    if score.leaks:
        notes.append("seems to leak")
    elif score.unranked:
        notes.append("not ranked")
    if score.replicates > 1:
        notes.append(f"{score.replicates} seeds")
    elif score.one_seed:
        notes.append("one seed")
    if wording.is_thin(score):
        notes.append(f"covers {score.coverage:.0%}")
    return notes


def score_list(findings: Findings) -> pd.DataFrame:
    """Return a row for each score, with its floor and its gains."""
    numbers = Numbers(findings)
    bases = list(dict.fromkeys(gain.over for gain in findings.gains))
    gains = {(gain.contest, gain.embedder, gain.over): OUTCOMES[gain.outcome] for gain in findings.gains}
    rows = []
    for score in findings.scores:
        value = f"{names.title(score.metric)} {numbers.with_deviation(score)}"
        rows.append(
            [
                findings.contests[score.contest].title,
                findings.contests[score.contest].split_title,
                score.embedder,
                value,
                numbers.interval(score, score.interval),
                numbers.value(score, score.floor),
                *(gains.get((score.contest, score.embedder, base), "") for base in bases),
                ", ".join(filter(None, [score.mark, *score_notes(score)])),
            ]
        )
    of_gains = [f"Gain over {base}" for base in bases]
    return pd.DataFrame(rows, columns=["Data", "Split", "Embedder", "Score", "95% interval", "Baseline", *of_gains, ""])


def ranking_table(findings: Findings) -> pd.DataFrame:
    """Return a row for each embedder, in the order of `findings.ranking`."""
    rows = []
    for row in findings.ranking:
        distinct_ends = dict.fromkeys(row.rank_interval or [])
        interval = " to ".join(map(str, distinct_ends)) or MISSING
        win_share = MISSING if row.win_share is None else f"{row.win_share:.0%}"
        rows.append([str(row.rank or MISSING), row.embedder, interval, win_share, str(row.contests)])
    return pd.DataFrame(rows, columns=["Rank", "Embedder", "Possible ranks", "Scored higher", "Contests"])


def gain_table(findings: Findings) -> pd.DataFrame:
    """Return the verdict on each embedder's gains, in each contest."""
    return _verdict_table(findings, findings.gains, {"Embedder": "embedder", "Over": "over"})


def comparison_table(findings: Findings) -> pd.DataFrame:
    """Return the verdict on each pair of embedders, in each contest."""
    return _verdict_table(findings, pairs(findings), {"First": "first", "Second": "second"})


def pairs(findings: Findings) -> list[Verdict]:
    """Return each pair's verdict once, with the higher rank first."""
    order = {embedder: index for index, embedder in enumerate(ordered_embedders(findings))}
    verdicts = [row for row in findings.comparisons if order[row.first] < order[row.second]]
    return sorted(verdicts, key=lambda row: (row.contest, order[row.first], order[row.second]))


def _verdict_table(findings: Findings, verdicts: Sequence[Verdict], name_fields: dict[str, str]) -> pd.DataFrame:
    """Return a row for each verdict. `name_fields` has a heading for each field that names an embedder."""
    numbers = Numbers(findings)
    rows = [
        [
            findings.contests[row.contest].title,
            findings.contests[row.contest].split_title,
            *(getattr(row, field) for field in name_fields.values()),
            metric_title(findings.contests[row.contest]),
            numbers.difference(row),
            numbers.interval(row, row.interval),
            p_value(row),
            OUTCOMES[row.outcome],
            numbers.detectable(row),
        ]
        for row in verdicts
    ]
    results = ["Difference", "95% interval", "Corrected p", "Verdict", "Could miss"]
    return pd.DataFrame(rows, columns=["Target", "Split", *name_fields, "Metric", *results])


def curve_table(findings: Findings) -> pd.DataFrame:
    """Return the learning curves, with a column for each share of the labels."""
    numbers = Numbers(findings)
    shares = sorted({point.train_fraction for point in findings.curve})
    rows = []
    for index, points in by_contest(findings.curve).items():
        contest = findings.contests[index]
        texts = {}
        for point in points:
            texts[point.embedder, point.train_fraction] = numbers.measured(point)
            texts[FLOOR, point.train_fraction] = numbers.value(point, point.floor)
            texts[_LABELS, point.train_fraction] = f"{point.labels:,}" if point.labels else MISSING
        for name in [*embedders_in(findings, points), FLOOR, _LABELS]:
            values = [texts.get((name, share), MISSING) for share in shares]
            rows.append([contest.title, contest.split_title, name, metric_title(contest), *values])
    return pd.DataFrame(rows, columns=["Target", "Split", "Embedder", "Metric", *map(percent, shares)])


def transfer_table(findings: Findings) -> pd.DataFrame:
    """Return the scores of probes that learnt from another dataset's labels."""
    numbers = Numbers(findings)
    rows = [
        [
            findings.contests[row.contest].title,
            findings.contests[row.contest].split_title,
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
