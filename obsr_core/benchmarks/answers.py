"""A benchmark's findings in plain sentences."""

from collections import Counter
from collections.abc import Iterable

from obsr_core.benchmarks.entrants import POSITION
from obsr_core.benchmarks.findings import THIN_COVERAGE, Findings, Verdict
from obsr_core.scoring import names

_MOST_DESCRIBED = 3


def answer(findings: Findings, own: list[str]) -> list[str]:
    """It is about the user's own embeddings or, without any, about the one that ranks first."""
    if not findings.scores:
        return ["No embedding could be scored. The reasons are listed below."]
    scored = [rank.embedder for rank in findings.ranking if any(s.embedder == rank.embedder for s in findings.scores)]
    subjects = [name for name in scored if name in own][:_MOST_DESCRIBED] or scored[:1]
    sentences = [_leader(findings)]
    for name in subjects:
        rivals = [other for other in scored if other != name and other not in subjects[: subjects.index(name)]]
        sentences += [_against(findings, name, rival) for rival in rivals[:_MOST_DESCRIBED]]
        sentences += [_gain(findings, name), _floor(findings, name), _curve(findings, name), _transfer(findings, name)]
    if subjects == [POSITION]:
        sentences += [_gain(findings, name) for name in scored[1 : _MOST_DESCRIBED + 1]]
    sentences.append(_thin(findings))
    lacking = "For want of vectors or a map, some runs are missing on"
    for gaps, what in ((findings.not_covered, lacking), (findings.failed, "Some runs failed on")):
        if gaps:
            sentences.append(f"{what} {_and(dict.fromkeys(gap.dataset for gap in gaps))}.")
    return [sentence for sentence in sentences if sentence]


def _and(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def _contests(count: int) -> str:
    return f"{count} contest" if count == 1 else f"{count} contests"


def _leader(findings: Findings) -> str:
    ranked = [each for each in findings.ranking if each.rank and each.rank_interval]
    if len(ranked) < 2:
        return ""
    entrants = Counter(score.contest for score in findings.scores)
    counted = sum(not contest.unranked and entrants[contest.contest] > 1 for contest in findings.contests)
    scope = f"Over {_contests(counted)} (a contest is one target under one split)"
    if len(firsts := [each.embedder for each in ranked if each.rank == 1]) > 1:
        return f"{scope}, {_and(firsts)} share first place among {len(ranked)} embedders."
    close = [each.embedder for each in ranked[1:] if each.rank_interval and each.rank_interval[0] == 1]
    doubt = (
        f"but the data also allows {_and(close)} to be first"
        if close
        else "and no other's rank interval reaches first place"
    )
    partly = f" It has a score in only {ranked[0].contests} of them." if ranked[0].contests < counted else ""
    return f"{scope}, {firsts[0]} ranks first of {len(ranked)} embedders, {doubt}.{partly}"


def _tally(outcomes: Iterable[str]) -> str:
    counts = Counter(outcome if outcome in ("better", "worse") else "unclear" for outcome in outcomes)
    total = counts.total()
    phrases = {"better": "better", "worse": "worse", "unclear": "not clearly different"}
    if len(counts) > 1:
        parts = [f"{phrase} in {counts[outcome]}" for outcome, phrase in phrases.items() if counts[outcome]]
        return f"is {_and(parts)} of {total} contests"
    several = (
        ("either contest", f"any of {total} contests")
        if counts["unclear"]
        else ("both contests", f"all {total} contests")
    )
    return f"is {phrases[next(iter(counts))]} in {('the one contest', *several)[min(total, 3) - 1]}"


def _against(findings: Findings, name: str, rival: str) -> str:
    verdicts = [each for each in findings.comparisons if (each.first, each.second) == (name, rival)]
    if not verdicts:
        return f"{name} and {rival} have no dataset in common."
    tally = _tally(each.outcome for each in verdicts)
    return f"Against {rival}, {name} {tally}.{_resolution(findings, verdicts)}"


def _gain(findings: Findings, name: str) -> str:
    if not (gains := [each for each in findings.gains if each.embedder == name]):
        return ""
    tally = _tally(each.outcome for each in gains)
    joined = name if POSITION in name.split("+") else f"position with {name}"
    return f"Against position alone, {joined} {tally}.{_resolution(findings, gains)}"


def _floor(findings: Findings, name: str) -> str:
    outcomes = (score.against_floor for score in findings.scores if score.embedder == name)
    return f"Against the strongest floor, which needs no embedding, {name} {_tally(outcomes)}."


def _curve(findings: Findings, name: str) -> str:
    if not (points := [each for each in findings.curve if each.embedder == name]):
        return ""
    own = sorted((each for each in points if each.contest == points[0].contest), key=lambda each: each.train_fraction)
    fewest, most, contest = own[0], own[-1], findings.contests[own[0].contest]
    low, high = (names.written(contest.metric, each.value, contest.unit) for each in (fewest, most))
    return (
        f"On {contest.title}, the {names.title(contest.metric)} of {name} is {low} with {fewest.train_fraction:.0%} "
        f"of the labels, and {high} with {most.train_fraction:.0%}."
    )


def _transfer(findings: Findings, name: str) -> str:
    if not (moved := next((each for each in findings.transfer if each.embedder == name), None)):
        return ""
    contest = findings.contests[moved.contest]
    far, near = (names.written(contest.metric, value, contest.unit) for value in (moved.value, moved.local))
    return (
        f"On {contest.title}, the {names.title(contest.metric)} of {name} is {far} when trained on {moved.train_on}, "
        f"and {near} with local labels."
    )


def _thin(findings: Findings) -> str:
    thin = [score for score in findings.scores if score.coverage < THIN_COVERAGE]
    if not thin:
        return ""
    places = _and(dict.fromkeys(findings.contests[score.contest].title for score in thin))
    return (
        f"On {places}, the vectors or the map of {_and(dict.fromkeys(score.embedder for score in thin))} cover as "
        f"little as {min(score.coverage for score in thin):.0%} of the cells, which counts against them."
    )


def _resolution(findings: Findings, verdicts: Iterable[Verdict]) -> str:
    """Where nothing is clear, how large a difference would have had to be."""
    verdicts = list(verdicts)
    if any(each.outcome != "unclear" for each in verdicts) or not (first := verdicts[0]).detectable:
        return ""
    contest = findings.contests[first.contest]
    size = f"{names.written(first.metric, first.detectable, contest.unit)} in {names.title(first.metric)}"
    return f" On {contest.title} ({contest.split}), a true difference under about {size} could have gone unseen."
