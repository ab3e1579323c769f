"""The one ranking of embedders, for a benchmark's runs and for the whole workspace's."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from pydantic import BaseModel

from obsr_core.results import titles
from obsr_core.results.rounds import Round, rounds_of
from obsr_core.results.verdicts import LEVEL, verdicts_on
from obsr_core.runs.store import Run

_POINTS = {"better": 1.0, "worse": 0.0}
_DRAW = 0.5
_COLUMNS = ["entrant", "rank", "rank_interval", "win_share", "contests", "win_rate", "duels", "floor"]

# For an entrant and a rival, and each contest that both are in: by how much it is ahead in each of the rounds.
Leads = Mapping[tuple[str, str], Mapping[Hashable, Sequence[np.ndarray]]]


class Rank(BaseModel):
    embedder: str
    # None for an embedder that met no other.
    rank: int | None
    rank_interval: list[int] | None
    # The share of the contests in which it scored above a rival, as a mean over its rivals.
    win_share: float | None
    contests: int


def rank_entrants(entrants: Sequence[str], rounds: Sequence[Round]) -> list[Rank]:
    """Return the entrants, the best first. One that seems to leak wherever it has a score is left out.

    Two meet only where both have a score, so a dataset that one does not cover is held against neither.
    """
    leads: dict[tuple[str, str], dict[Hashable, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    contests: dict[str, set[Hashable]] = defaultdict(set)
    for round_ in rounds:
        ranked = round_.ranked
        for name in ranked:
            contests[name].add(round_.contest)
        for first, second in combinations(ranked, 2):
            lead = round_.leads(ranked[first], ranked[second])
            if lead is not None:
                leads[first, second][round_.contest].append(lead)
                leads[second, first][round_.contest].append(-lead)
        round_.forget_tables()
    scored = {name for round_ in rounds for name in round_.entrants}
    judged = {name for round_ in rounds for name in round_.judged}
    listed = [name for name in entrants if name in judged or name not in scored]
    return ranks_from(leads, {name: len(contests[name]) for name in listed})


def ranks_from(leads: Leads, contests: Mapping[str, int]) -> list[Rank]:
    """Return a rank for each entrant of `contests`. A lead has the measured value first, and then its resamples."""
    against_rivals = defaultdict(list)
    for (name, _), by_contest in leads.items():
        wins = [(1 + np.sign(np.nan_to_num(np.mean(of_rounds, axis=0)))) / 2 for of_rounds in by_contest.values()]
        against_rivals[name].append(np.mean(wins, axis=0))
    shares = {name: np.mean(each, axis=0).round(9) for name, each in against_rivals.items()}

    ranks = []
    for name, count in contests.items():
        if name in shares:
            rank, interval = _rank_with_interval(shares[name], list(shares.values()))
            ranks.append(
                Rank(embedder=name, rank=rank, rank_interval=interval, win_share=shares[name][0], contests=count)
            )
        elif len(contests) == 1 and count:
            ranks.append(Rank(embedder=name, rank=1, rank_interval=[1, 1], win_share=None, contests=count))
        else:
            ranks.append(Rank(embedder=name, rank=None, rank_interval=None, win_share=None, contests=count))
    return sorted(ranks, key=lambda each: (each.rank or np.inf, each.embedder.lower()))


def _rank_with_interval(own: np.ndarray, everyone: list[np.ndarray]) -> tuple[int, list[int]]:
    # A tie leaves open which of its places an entrant has.
    highest = 1 + np.sum([share > own for share in everyone], axis=0)
    lowest = np.sum([share >= own for share in everyone], axis=0)
    rank = int(highest[0])
    best = min(rank, int(np.quantile(highest, LEVEL / 2, method="lower")))
    worst = max(int(lowest[0]), int(np.quantile(lowest, 1 - LEVEL / 2, method="higher")))
    return rank, [best, worst]


def ranking(runs: Sequence[Run]) -> pd.DataFrame:
    """Return the ranking of the leaderboard's runs, and below it the floors that they met.

    `win_rate` tallies the corrected verdicts against rivals and the strongest floor, an unclear one as half.
    """
    rounds = rounds_of([run for run in runs if not run.unranked])
    entrants = sorted({name for round_ in rounds for name in round_.entrants})
    tallies = _tallies(rounds)
    rows = [
        rank.model_dump() | {"entrant": rank.embedder, "floor": False} | tallies.pop(rank.embedder, {})
        for rank in rank_entrants(entrants, rounds)
    ]
    rows += [{"entrant": name, "floor": True} | tally for name, tally in tallies.items()]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"rank": "Int64", "floor": bool})


def _tallies(rounds: Sequence[Round]) -> dict[str, dict[str, float]]:
    """Return each contestant's share of points, its duels and its contests. A duel is one pair in one contest."""
    verdicts = verdicts_on(rounds)
    points = {key: _POINTS.get(comparison.outcome, _DRAW) for key, comparison in verdicts.pairs.items()}
    for (index, name), comparison in verdicts.floors.items():
        runs = rounds[index].entrants[name]
        floor = f"Baseline: {titles.floor_title(runs[0], rounds[index].strongest_floor(runs)[0])}"
        won = _POINTS.get(comparison.outcome, _DRAW)
        # A model that also sees position or nearby labels can beat a floor with any embedding at all.
        is_probe = runs[0].our_model is None or runs[0].our_model.probe
        points[index, name, floor] = won if is_probe else min(won, _DRAW)

    duels: dict[str, dict[tuple[Hashable, str], list[float]]] = defaultdict(lambda: defaultdict(list))
    for (index, first, second), won in points.items():
        duels[first][rounds[index].contest, second].append(won)
        duels[second][rounds[index].contest, first].append(1 - won)
    return {
        name: {
            "win_rate": float(np.mean([np.mean(of_rounds) for of_rounds in own.values()])),
            "duels": len(own),
            "contests": len({contest for contest, _ in own}),
        }
        for name, own in duels.items()
    }
