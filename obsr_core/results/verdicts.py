"""Verdicts on many rounds, corrected for their number. A benchmark and the leaderboard both get theirs here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TypeVar

import numpy as np
from scipy.stats import false_discovery_control

from obsr_core.results.rounds import Round
from obsr_core.scoring.intervals import Comparison

Key = TypeVar("Key")

LEVEL = 0.05
OPPOSITE = {"better": "worse", "worse": "better"}


@dataclass(frozen=True)
class Verdicts:
    """Each key starts with the index of a round. Pairs and floors are two families, each corrected by itself."""

    # One way round for each pair.
    pairs: dict[tuple[int, str, str], Comparison]
    # With the strongest floor.
    floors: dict[tuple[int, str], Comparison]
    # "best", or "tied" where the best does not beat it.
    marks: dict[tuple[int, str], str]


def corrected(family: Mapping[Key, Comparison]) -> dict[Key, Comparison]:
    """Return the family after Benjamini and Hochberg's correction.

    Of the verdicts that stand, one in twenty at most is expected to be false. Where nothing differs, that is also the
    chance of any verdict at all.
    """
    result = dict(family)
    tested = {key: each.p_value for key, each in family.items() if each.p_value is not None}
    if not tested:
        return result
    adjusted = np.atleast_1d(false_discovery_control(list(tested.values()))).tolist()
    for key, p_value in zip(tested, adjusted, strict=True):
        outcome = family[key].outcome
        if outcome in OPPOSITE and p_value > LEVEL:
            outcome = "unclear"
        result[key] = replace(family[key], p_value=p_value, outcome=outcome)
    return result


def verdicts_on(rounds: Sequence[Round]) -> Verdicts:
    pairs: dict[tuple[int, str, str], Comparison] = {}
    floors: dict[tuple[int, str], Comparison] = {}
    marks: dict[tuple[int, str], str] = {}
    for index, round_ in enumerate(rounds):
        judged = round_.judged
        own = {
            (first, second): round_.compare(judged[first], judged[second]) for first, second in combinations(judged, 2)
        }
        pairs |= {(index, *pair): comparison for pair, comparison in own.items()}
        floors |= {(index, name): round_.against_floor(runs) for name, runs in judged.items()}
        marks |= {(index, name): mark for name, mark in _marks(round_, own).items()}
        round_.forget_tables()
    return Verdicts(corrected(pairs), corrected(floors), marks)


def _marks(round_: Round, pairs: Mapping[tuple[str, str], Comparison]) -> dict[str, str]:
    """Each round is corrected alone, so that its marks do not change when a dataset is added."""
    losses: dict[str, int] = {}
    beaten = set()
    for (first, second), comparison in corrected(pairs).items():
        if comparison.difference is None:
            continue
        lead = round_.sign * comparison.difference
        losses[first] = losses.get(first, 0) + (lead < 0)
        losses[second] = losses.get(second, 0) + (lead > 0)
        if comparison.outcome in OPPOSITE:
            beaten.add((first, second) if comparison.outcome == "better" else (second, first))
    best = [name for name, count in losses.items() if count == min(losses.values())]
    tied = [name for name in losses if not any((leader, name) in beaten for leader in best)]
    return dict.fromkeys(tied, "tied") | dict.fromkeys(best, "best")
