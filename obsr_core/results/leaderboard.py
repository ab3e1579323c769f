"""Each contest's embedders, ranked on equal terms, and the runs that would let them all meet."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from obsr_core.embedders.registry import BUILT_IN
from obsr_core.errors import ObsrError
from obsr_core.results import titles
from obsr_core.results.rounds import Round
from obsr_core.runs.choices import resolve
from obsr_core.runs.record import CONTEST
from obsr_core.runs.request import Request
from obsr_core.runs.store import Run
from obsr_core.scoring import names

_FACTS = (*CONTEST, "embedder", "tags", "simulated", "capped")
_COLUMNS = ["entrant", *_FACTS, "metric", "mean", "deviation", "runs", "ranked_runs", "floor", "seconds", "dimensions"]
_COLUMNS += ["coverage", "note"]
_OF_AN_ENTRANT = ("embedder", "embedding", "label", "param", "transform", "tags")


def best_floor(run: Run) -> float:
    metric = run.task_spec.headline
    values = [value for floor in run.floors.values() if (value := floor.metrics[metric]) is not None]
    return (max if names.higher_is_better(metric) else min)(values, default=np.nan)


def _shared_splits(splits: dict[str, set[str]]) -> set[str]:
    """Those that all entrants have or, where there is none, that the largest group of them has."""
    holders = ([own for own in splits.values() if split in own] for split in sorted(set.union(*splits.values())))
    return set.intersection(*max(holders, key=len))


def _note(runs: Sequence[Run]) -> str:
    if any(run.leaks for run in runs):
        return "seems to leak"
    cover = min(run.cover for run in runs)
    return f"covers {cover:.0%}" if cover < 0.99 else ""


def _on_shared_items(entrants: dict[str, list[Run]], splits: set[str]) -> pd.Series:
    """Return each entrant's mean score over some splits, on the items that all of them cover."""
    any_run = next(iter(entrants.values()))[0]
    scores = []
    for split in splits:
        on_split = {name: [run for run in runs if run.fingerprints.split == split] for name, runs in entrants.items()}
        scores.append(Round(any_run.contest, any_run.task_spec.headline, on_split).shared_scores())
    return pd.DataFrame(scores).mean()


def _contest(entrants: dict[str, list[Run]]) -> pd.DataFrame:
    splits = {entrant: {run.fingerprints.split for run in runs} for entrant, runs in entrants.items()}
    shared, rows = _shared_splits(splits), []
    for entrant, runs in entrants.items():
        counted = [run for run in runs if run.fingerprints.split in shared] if splits[entrant] >= shared else runs
        scores = pd.Series([run.score for run in counted], [run.fingerprints.split for run in counted], float)
        rows.append(
            {
                "entrant": entrant,
                **{name: getattr(runs[0], name) for name in _FACTS},
                "metric": runs[0].task_spec.headline,
                "mean": scores.groupby(level=0).mean().mean(),
                "deviation": scores.std(),
                "runs": len(runs),
                "ranked_runs": len(counted),
                "floor": np.mean([best_floor(run) for run in counted]),
                # Preparing the data is slow for whichever run comes first, and says nothing of its embedder.
                "seconds": np.median([run.seconds.get("embedding", 0) + run.seconds.get("model", 0) for run in runs]),
                "dimensions": max(run.dimensions or 0 for run in runs) or None,
                "coverage": min(run.cover for run in runs),
                "note": _note(runs),
            }
        )
    table = pd.DataFrame(rows)
    meets = table["entrant"].map(lambda entrant: splits[entrant] >= shared)
    meets &= table["entrant"].map(lambda entrant: not any(run.leaks for run in entrants[entrant]))
    figures = table["mean"]
    if (table["coverage"][meets] < 1).any():
        figures = table["entrant"].map(
            _on_shared_items({name: entrants[name] for name in table["entrant"][meets]}, shared)
        )
    ranks = figures[meets].rank(method="min", ascending=not names.higher_is_better(table["metric"][0]))
    return table.assign(rank=ranks if meets.sum() > 1 else np.nan).sort_values(["rank", "entrant"])


def standings(runs: Sequence[Run]) -> pd.DataFrame:
    """A row for each embedder in each contest. `mean` is the figure that is ranked: that of the shared splits."""
    contests: dict[tuple[object, ...], dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run, entrant in zip(runs, titles.entrant_titles(runs), strict=True):
        contests[run.contest][entrant].append(run)
    if not contests:
        return pd.DataFrame(columns=[*_COLUMNS, "rank"])
    rows = [row for entrants in contests.values() for row in _contest(entrants).to_dict("records")]
    return pd.DataFrame(rows).sort_values(list(CONTEST), kind="stable", ignore_index=True)


def missing(runs: Sequence[Run]) -> list[Request]:
    """The runs that would let every embedder in these runs meet every other, on every seed of each contest."""
    runs = [run for run in runs if run.parts and run.our_model and not run.leaks]
    places = {(run.contest, run.seed, run.split_seed): run for run in runs}
    entrants = defaultdict(list)
    for run in runs:
        # A user's vectors belong to one dataset and resolution.
        entrants[run.entrant, (run.dataset, run.resolution) if run.embedding else None].append(run)
    met = {(run.contest, run.seed, run.split_seed, run.entrant) for run in runs}
    wanted = {}
    for (key, place), ((entrant, home), own) in product(places.items(), entrants.items()):
        # Vectors that change with the seed can come only from their author.
        repeatable = len({run.embedding for run in own}) == 1
        if (*key, entrant) not in met and repeatable and home in (None, (place.dataset, place.resolution)):
            theirs = own[0].request()
            request = place.request().but(**{name: theirs.given.get(name) for name in _OF_AN_ENTRANT})
            wanted[request.command()] = request
    done = {run.request().command() for run in runs if _is_current(run)}
    return [wanted[command] for command in sorted(wanted.keys() - done) if _can_run(wanted[command])]


def _is_current(run: Run) -> bool:
    ours = [(part.version, BUILT_IN[part.label].version) for part in run.parts if part.label in BUILT_IN]
    return bool(run.our_model and run.model_version == run.our_model.version and all(old == new for old, new in ours))


def _can_run(request: Request) -> bool:
    try:
        resolve(request)
    except ObsrError:
        return False
    return True
