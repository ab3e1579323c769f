"""A benchmark's verdicts: on pairs, on floors and on gains, and its ranking."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from obsr_core.benchmarks.contests import ContestRuns
from obsr_core.benchmarks.entrants import POSITION
from obsr_core.benchmarks.findings import OVER_POSITION, Findings, Gain, Verdict
from obsr_core.results.ranking import rank_entrants
from obsr_core.results.rounds import Replicates, Round
from obsr_core.results.verdicts import OPPOSITE, corrected, verdicts_on
from obsr_core.scoring.intervals import Comparison


def with_verdicts(findings: Findings, contests: Sequence[ContestRuns], base: str | None = None) -> Findings:
    """Return the findings with their verdicts. `base` is the entrant of --gain-over."""
    rounds = [contest.round for contest in contests]
    verdicts = verdicts_on(rounds)
    comparisons = []
    for (index, first, second), comparison in verdicts.pairs.items():
        verdict = Verdict(**_fields(contests[index], first, second, comparison))
        comparisons += [verdict, _mirrored(verdict)]
    scores = []
    for score in findings.scores:
        key = score.contest, score.embedder
        outcome = verdicts.floors[key].outcome if key in verdicts.floors else "unknown"
        scores.append(score.model_copy(update={"mark": verdicts.marks.get(key, ""), "against_floor": outcome}))
    gains = _gains_over_position(contests) + (_gains_over(base, contests) if base else [])
    ranking = rank_entrants(findings.embedders, rounds)
    return findings.model_copy(
        update={"comparisons": comparisons, "scores": scores, "gains": gains, "ranking": ranking}
    )


def gain_over_position(round_: Round, with_embedding: Replicates, position_alone: Replicates) -> Comparison:
    """Return what an embedding adds to position under one model. To count, that must beat the strongest floor too."""
    gain = round_.compare(with_embedding, position_alone)
    if gain.outcome != "better":
        return gain
    over_floor = round_.against_floor(with_embedding)
    if over_floor.outcome == "worse":
        # The embedding helps this model, and so does no harm. Position can do better by other means.
        return replace(over_floor, outcome="unclear", p_value=1.0)
    if over_floor.outcome != "better":
        return over_floor
    return max(gain, over_floor, key=lambda each: each.p_value or 0)


def _gains_over_position(contests: Sequence[ContestRuns]) -> list[Gain]:
    found = {}
    for index, contest in enumerate(contests):
        alone = contest.others["position"].get(POSITION)
        for name, runs in contest.others["gain"].items():
            if alone and name in contest.round.judged:
                found[index, name] = gain_over_position(contest.round, runs, alone)
        contest.round.forget_tables()
    return [
        Gain(**_fields(contests[index], _joined(POSITION, name), POSITION, each), embedder=name, over=OVER_POSITION)
        for (index, name), each in corrected(found).items()
    ]


def _gains_over(base: str, contests: Sequence[ContestRuns]) -> list[Gain]:
    found = {}
    for index, contest in enumerate(contests):
        judged = contest.round.judged
        for name, runs in contest.others["gain over"].items():
            if base in judged and name in judged:
                found[index, name] = contest.round.compare(runs, judged[base])
        contest.round.forget_tables()
    return [
        Gain(**_fields(contests[index], _joined(base, name), base, each), embedder=name, over=base)
        for (index, name), each in corrected(found).items()
    ]


def _joined(base: str, name: str) -> str:
    return name if base in name.split("+") else f"{base}+{name}"


def _fields(contest: ContestRuns, first: str, second: str, comparison: Comparison) -> dict[str, Any]:
    names = ("difference", "interval", "p_value", "outcome", "detectable")
    return contest.row | {name: getattr(comparison, name) for name in names} | {"first": first, "second": second}


def _mirrored(verdict: Verdict) -> Verdict:
    changes = {
        "first": verdict.second,
        "second": verdict.first,
        "difference": verdict.difference and -verdict.difference,
        "interval": verdict.interval and [-end for end in reversed(verdict.interval)],
        "outcome": OPPOSITE.get(verdict.outcome, verdict.outcome),
    }
    return verdict.model_copy(update=changes)
