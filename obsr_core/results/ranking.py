"""Embedders across all contests, by the duels that they win against each other and against the floors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import pandas as pd

from obsr_core.results import titles
from obsr_core.runs.store import Run
from obsr_core.scoring.intervals import Bootstrap
from obsr_core.scoring.metrics import Terms

_POINTS = {"better": 1.0, "worse": 0.0}
_DRAW = 0.5


def is_ranked(run: Run) -> bool:
    """A leaky split rewards looking labels up, and simulated data rewards the simulator's rules."""
    return bool(run.parts) and not (run.is_leaky or run.simulated)


def _mean_terms(runs: list[Run]) -> Terms:
    """Of an entrant's replicates on one split."""
    return Terms.mean_of([run.task_spec.terms(run.predictions()) for run in runs])


def _duels(entrants: dict[str, list[Run]]) -> Iterator[tuple[str, str, float]]:
    """On one split: two contestants, and the first one's points. A gap that the data cannot show is a draw."""
    for entrant, runs in entrants.items():
        for run in runs:
            for name, floor in run.floors.items():
                points = _POINTS.get(floor.comparison.outcome, _DRAW)
                # A model that also sees position or nearby labels beats a floor with any embedding at all.
                earned = run.our_model is None or run.our_model.probe
                yield entrant, f"Floor: {titles.floor_title(run, name)}", points if earned else min(points, _DRAW)
    if len(entrants) > 1:
        run = next(iter(entrants.values()))[0]
        bootstrap = Bootstrap(run.task_spec.groups(run.predictions()))
        terms = {entrant: _mean_terms(runs) for entrant, runs in entrants.items()}
        for first, second in combinations(sorted(terms), 2):
            outcome = bootstrap.compare(terms[first], terms[second], run.task_spec.headline).outcome
            yield first, second, _POINTS.get(outcome, _DRAW)


def ranking(runs: Sequence[Run]) -> pd.DataFrame:
    """A duel is one pair in one contest, over the splits that they share. A draw counts as half."""
    runs = [run for run in runs if is_ranked(run)]
    contests = {contest: number for number, contest in enumerate(dict.fromkeys(run.contest for run in runs))}
    entrants = titles.entrant_titles(runs)
    by_split: dict[tuple[int, str], dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run, entrant in zip(runs, entrants, strict=True):
        by_split[contests[run.contest], run.fingerprints.split][entrant].append(run)
    rows = []
    for (contest, _), members in by_split.items():
        for first, second, points in _duels(members):
            rows += [(contest, first, second, points), (contest, second, first, 1 - points)]
    duels = pd.DataFrame(rows, columns=["contest", "entrant", "rival", "points"]).astype({"points": float})
    duels = duels.groupby(["contest", "entrant", "rival"], as_index=False)["points"].mean()
    table = duels.groupby("entrant", as_index=False).agg(
        win_rate=("points", "mean"), duels=("points", "size"), contests=("contest", "nunique")
    )
    table["floor"] = ~table["entrant"].isin(entrants)
    return table.sort_values(["win_rate", "duels"], ascending=False, ignore_index=True)
