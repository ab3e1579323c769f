"""Paired verdicts, corrected for their number, and a ranking with rank intervals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, groupby
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from obsr_core.benchmarks.entrants import POSITION
from obsr_core.benchmarks.findings import Findings, Gain, Rank, Verdict
from obsr_core.benchmarks.scores import Heat, strongest_floor
from obsr_core.scoring import names
from obsr_core.scoring.intervals import Bootstrap, Comparison

_LEVEL = 0.05
_OPPOSITE = {"better": "worse", "worse": "better"}


def corrected(family: Sequence[Comparison]) -> list[Comparison]:
    """Benjamini and Hochberg's method: of the verdicts that stand, one in twenty at most is expected to be false.

    Where no pair differs, that is also the chance of any verdict at all.
    """
    found = list(family)
    tested = {place: each.p_value for place, each in enumerate(family) if each.p_value is not None}
    adjusted = np.atleast_1d(false_discovery_control(list(tested.values()))).tolist() if tested else []
    for place, p_value in zip(tested, adjusted, strict=True):
        stands = p_value <= _LEVEL or family[place].outcome not in _OPPOSITE
        found[place] = replace(family[place], p_value=p_value, outcome=family[place].outcome if stands else "unclear")
    return found


def _fields(heat: Heat, first: str, second: str, comparison: Comparison) -> dict[str, Any]:
    figures = {
        name: getattr(comparison, name) for name in ("difference", "interval", "p_value", "outcome", "detectable")
    }
    return heat.row | figures | {"first": first, "second": second}


def _mirrored(verdict: Verdict) -> Verdict:
    changes = {
        "first": verdict.second,
        "second": verdict.first,
        "difference": verdict.difference and -verdict.difference,
        "interval": verdict.interval and [-edge for edge in reversed(verdict.interval)],
        "outcome": _OPPOSITE.get(verdict.outcome, verdict.outcome),
    }
    return verdict.model_copy(update=changes)


def with_verdicts(findings: Findings, heats: Sequence[Heat]) -> Findings:
    """Pairs, gains over position, and floors are three families, each corrected by itself."""
    pairs: dict[tuple[int, str, str], Comparison] = {}
    gains: dict[tuple[int, str], Comparison] = {}
    merits: list[dict[str, np.ndarray]] = []
    for place, heat in enumerate(heats):
        runs, metric = heat.runs["score"], heat.contest.metric
        any_run = next(iter(runs.values()))
        task, sign = any_run.task_spec, 1 if names.higher_is_better(metric) else -1
        bootstrap = Bootstrap(task.groups(any_run.predictions()))
        terms = {name: task.terms(run.predictions()) for name, run in runs.items()}
        pairs |= {(place, a, b): bootstrap.compare(terms[a], terms[b], metric) for a, b in combinations(terms, 2)}
        if position := heat.runs["position"].get(POSITION):
            alone = task.terms(position.predictions())
            for name, run in heat.runs["gain"].items():
                gains[place, name] = bootstrap.compare(task.terms(run.predictions()), alone, metric)
        if not heat.contest.unranked and any_run.score is not None:
            merits.append(
                {n: sign * np.append(run.score or 0, bootstrap.resampled(terms[n], metric)) for n, run in runs.items()}
            )
    one_way = [
        Verdict(**_fields(heats[place], first, second, comparison))
        for (place, first, second), comparison in zip(pairs, corrected(list(pairs.values())), strict=True)
    ]
    findings.comparisons = [each for verdict in one_way for each in (verdict, _mirrored(verdict))]
    findings.gains = [
        Gain(**_fields(heats[place], _joined(name), POSITION, comparison), embedder=name)
        for (place, name), comparison in zip(gains, corrected(list(gains.values())), strict=True)
    ]
    findings.ranking = ranking(findings.embedders, merits)
    _mark(findings, heats, pairs)
    return findings


def _joined(name: str) -> str:
    return name if POSITION in name.split("+") else f"{POSITION}+{name}"


def _beaten(pairs: dict[tuple[int, str, str], Comparison]) -> set[tuple[int, str, str]]:
    """Contest, winner and loser. Each contest is corrected alone, so that its marks do not hang on the others."""
    found = set()
    for _, group in groupby(pairs, key=lambda pair: pair[0]):
        own = list(group)
        for (place, first, second), comparison in zip(own, corrected([pairs[pair] for pair in own]), strict=True):
            if comparison.outcome in _OPPOSITE:
                found.add((place, first, second) if comparison.outcome == "better" else (place, second, first))
    return found


def _mark(findings: Findings, heats: Sequence[Heat], pairs: dict[tuple[int, str, str], Comparison]) -> None:
    runs = [heats[score.contest].runs["score"][score.embedder] for score in findings.scores]
    floors = corrected([run.floors[strongest_floor(run)[0]].comparison for run in runs])
    beaten = _beaten(pairs)
    for score, floor in zip(findings.scores, floors, strict=True):
        score.against_floor = floor.outcome
        rivals = {name: run.score for name, run in heats[score.contest].runs["score"].items() if run.score is not None}
        if score.value is not None and len(rivals) > 1:
            best = (max if names.higher_is_better(score.metric) else min)(rivals, key=rivals.__getitem__)
            tied = (score.contest, best, score.embedder) not in beaten
            score.mark = "best" if score.value == rivals[best] else "tied" if tied else ""


def ranking(embedders: Sequence[str], merits: Sequence[dict[str, np.ndarray]]) -> list[Rank]:
    """For each contest, `merits` has each embedder's score, signed so that more is better, and then its resamples.

    Two embedders meet only where both have a score, so a dataset that one does not cover is held against neither.
    """
    wins: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    draws = min((len(values) for contest in merits for values in contest.values()), default=1)
    for contest in merits:
        for first, second in combinations(contest, 2):
            won = (1 + np.sign(np.nan_to_num(contest[first][:draws] - contest[second][:draws]))) / 2
            wins[first][second].append(won)
            wins[second][first].append(1 - won)
    shares = {
        name: np.mean([np.mean(won, axis=0) for won in own.values()], axis=0).round(9) for name, own in wins.items()
    }
    ranks = []
    for name in embedders:
        contests = sum(name in contest for contest in merits)
        if name not in shares:
            alone = 1 if len(embedders) == 1 and contests else None
            interval = [1, 1] if alone else None
            ranks.append(Rank(embedder=name, rank=alone, rank_interval=interval, win_share=None, contests=contests))
            continue
        # A tie leaves open which of its places an embedder has.
        highest = 1 + np.sum([share > shares[name] for share in shares.values()], axis=0)
        lowest = np.sum([share >= shares[name] for share in shares.values()], axis=0)
        rank = int(highest[0])
        interval = [
            min(rank, int(np.quantile(highest, _LEVEL / 2, method="lower"))),
            max(int(lowest[0]), int(np.quantile(lowest, 1 - _LEVEL / 2, method="higher"))),
        ]
        ranks.append(
            Rank(embedder=name, rank=rank, rank_interval=interval, win_share=shares[name][0], contests=contests)
        )
    return sorted(ranks, key=lambda each: each.rank or np.inf)
