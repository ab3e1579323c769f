"""The one sentence that answers a benchmark, for a reader to quote."""

from collections import Counter
from collections.abc import Iterable, Sequence

from obsr_core.benchmarks.findings import OVER_POSITION, Findings, Score


def in_words(items: Iterable[str]) -> str:
    """Return the distinct items as a list in a sentence.

    >>> in_words(["cells", "blocks", "cells", "time"])
    'cells, blocks and time'
    """
    *others, last = dict.fromkeys(items)
    return f"{', '.join(others)} and {last}" if others else last


def headline(findings: Findings, own: Sequence[str]) -> str:
    """Return who leads, and whether that beats what needs no embedding. `own` names the user's embeddings."""
    honest = list(dict.fromkeys(score.embedder for score in findings.scores if not score.leaks))
    if not honest:
        return ""
    if findings.gains and all(contest.gain_base != OVER_POSITION for contest in findings.contests):
        return _adds_to_base(findings)
    ranked = [each for each in findings.ranking if each.rank and each.win_share is not None]
    if len(ranked) < 2:
        name = next((each for each in honest if each in own), honest[0])
        return f"{name} {_against_floor(findings, name, 'no embedding')}."

    leader = ranked[0].embedder
    rivals = [each.embedder for each in ranked[1:] if not _is_shown_worse(findings, each.embedder, leader)]
    if ranked[1].rank == 1:
        firsts = in_words(each.embedder for each in ranked if each.rank == 1)
        place = f"{firsts} share first place among {len(ranked)} embeddings"
    elif rivals:
        place = f"{leader} ranks first of {len(ranked)} embeddings (not clearly ahead of {in_words(rivals[:3])})"
    else:
        place = f"{leader} is the best of {len(ranked)} embeddings"
    outcomes = _floor_outcomes(findings, leader)
    if outcomes["worse"] > outcomes["better"]:
        floor = _floor_name(findings, leader, "worse")
        return f"{place}, but {floor}, which needs none, is better{_in_some(outcomes, 'worse')}."
    subject = f"{leader} " if ranked[1].rank == 1 else ""
    return f"{place}, {'and' if outcomes['better'] else 'but'} {subject}{_against_floor(findings, leader, 'none')}."


def _adds_to_base(findings: Findings) -> str:
    """Where the model knows much without an embedding, beating a floor is not the embedding's doing."""
    base = findings.contests[0].gain_base
    gains = [gain for gain in findings.gains if gain.over == OVER_POSITION]
    outcomes = {
        gain.embedder: Counter(each.outcome for each in gains if each.embedder == gain.embedder) for gain in gains
    }
    adding = [f"{name}{_in_some(own, 'better')}" for name, own in outcomes.items() if own["better"]]
    if adding:
        return f"A clear gain over {base} alone comes from {in_words(adding)}."
    return f"No clear gain over {base} alone comes from {in_words(outcomes)}."


def _is_shown_worse(findings: Findings, name: str, leader: str) -> bool:
    """Return whether verdicts, and not only scores, put an embedder behind the leader."""
    interval = next(each.rank_interval for each in findings.ranking if each.embedder == name) or [1]
    outcomes = Counter(each.outcome for each in findings.comparisons if (each.first, each.second) == (name, leader))
    return interval[0] > 1 and outcomes["worse"] > outcomes["better"]


def _scores_of(findings: Findings, name: str) -> list[Score]:
    return [score for score in findings.scores if score.embedder == name and not score.leaks]


def _floor_outcomes(findings: Findings, name: str) -> Counter[str]:
    return Counter(score.against_floor for score in _scores_of(findings, name))


def _floor_name(findings: Findings, name: str, outcome: str | None = None) -> str:
    scores = [score for score in _scores_of(findings, name) if outcome in (None, score.against_floor)]
    floors = {findings.contests[score.contest].floor_name for score in scores}
    if floors == {"Kriging"}:
        return "kriging"
    return f"the baseline “{floors.pop()}”" if len(floors) == 1 else "the strongest baseline"


def _in_some(outcomes: Counter[str], outcome: str) -> str:
    return "" if outcomes[outcome] == outcomes.total() else f" in {outcomes[outcome]} of {outcomes.total()} contests"


def _against_floor(findings: Findings, name: str, needs: str) -> str:
    outcomes = _floor_outcomes(findings, name)

    def floor(outcome: str | None) -> str:
        return f"{_floor_name(findings, name, outcome)}, which needs {needs}"

    def verdict(verb: str, outcome: str) -> str:
        where = _in_some(outcomes, outcome)
        return f"{verb} {floor(outcome)}{',' if where else ''}{where}"

    if outcomes["worse"] > outcomes["better"]:
        return verdict("is worse than", "worse")
    if outcomes["better"]:
        losses = f", and loses to it in {outcomes['worse']}" if outcomes["worse"] else ""
        return verdict("beats", "better") + losses
    if outcomes["unknown"] == outcomes.total():
        return f"cannot be tested against {floor(None)}"
    return f"does not clearly beat {floor(None)}"
