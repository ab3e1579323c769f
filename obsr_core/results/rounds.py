"""Entrants that meet on one split. Two are compared on the items that both cover, and over their replicates."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from obsr_core.results import titles
from obsr_core.runs.store import Run
from obsr_core.scoring import names
from obsr_core.scoring.intervals import Comparison
from obsr_core.scoring.metrics import Terms
from obsr_core.scoring.replicates import over_seeds, variance_of_mean
from obsr_core.scoring.two_way import Resampler, resampler

# An entrant's runs on one split: one for each seed, or for each of the user's files.
Replicates = Sequence[Run]


@dataclass(frozen=True)
class Scored:
    """An entrant on some of the test items."""

    terms: Terms
    # One for each replicate. Empty where the metric is undefined.
    scores: list[float]


@dataclass
class Round:
    """One split of a contest. A benchmark's contest has one, and the leaderboard's has one for each split seed."""

    contest: Hashable
    metric: str
    entrants: dict[str, list[Run]] = field(default_factory=dict)
    _tables: dict[str, pa.Table] = field(default_factory=dict, repr=False)
    _terms: dict[tuple[str, bytes], Terms] = field(default_factory=dict, repr=False)
    _bootstraps: dict[bytes, Resampler] = field(default_factory=dict, repr=False)

    @property
    def sign(self) -> int:
        """The factor that makes more of the metric better."""
        return 1 if names.higher_is_better(self.metric) else -1

    @property
    def judged(self) -> dict[str, list[Run]]:
        """The entrants that get verdicts."""
        return {name: runs for name, runs in self.entrants.items() if not any(run.leaks for run in runs)}

    @property
    def ranked(self) -> dict[str, list[Run]]:
        """The entrants whose results count towards the overall ranking."""
        return {name: runs for name, runs in self.entrants.items() if not any(run.unranked for run in runs)}

    def _table(self, run: Run) -> pa.Table:
        if run.id not in self._tables:
            self._tables[run.id] = run.predictions()
        return self._tables[run.id]

    def _covered(self, runs: Sequence[Run]) -> np.ndarray:
        covered = np.ones(len(self._table(runs[0])), bool)
        for table in map(self._table, runs):
            if "covered" in table.column_names:
                covered &= table["covered"].to_numpy()
        return covered

    def _scored(self, runs: Replicates, rows: np.ndarray) -> Scored:
        each = []
        for run in runs:
            key = run.id, np.packbits(rows).tobytes()
            if key not in self._terms:
                self._terms[key] = run.task_spec.terms(self._table(run).filter(rows))
            each.append(self._terms[key])
        scores = [terms.metrics()[self.metric] for terms in each]
        return Scored(Terms.mean_of(each), [score for score in scores if score is not None])

    def _bootstrap(self, run: Run, rows: np.ndarray) -> Resampler:
        key = np.packbits(rows).tobytes()
        if key not in self._bootstraps:
            self._bootstraps[key] = resampler(run.task_spec.groups(self._table(run).filter(rows)))
        return self._bootstraps[key]

    def caveat(self, run: Run) -> str | None:
        return self._bootstrap(run, self._covered([run])).caveat

    def forget_tables(self) -> None:
        for cache in (self._tables, self._terms, self._bootstraps):
            cache.clear()

    def shared_scores(self) -> dict[str, float]:
        """Return each judged entrant's mean score on the items that all of them cover."""
        judged = self.judged
        rows = self._covered([run for runs in judged.values() for run in runs])
        scores = {name: self._scored(runs, rows).scores if rows.any() else [] for name, runs in judged.items()}
        return {name: float(np.mean(each)) for name, each in scores.items() if each}

    def compare(self, first: Replicates, second: Replicates) -> Comparison:
        """Return the first's score less the second's, with a verdict that holds over places and seeds."""
        rows = self._covered([*first, *second])
        if not rows.any():
            return Comparison(self.metric, None, None, "unknown")
        ours = self._scored(first, rows)
        theirs = self._scored(second, rows)
        bootstrap = self._bootstrap(first[0], rows)
        if first[0].parts and second[0].parts:
            over_places = bootstrap.compare(ours.terms, theirs.terms, self.metric)
        else:
            over_places = bootstrap.compare_predictions(ours.terms, theirs.terms, self.metric)
        return over_seeds(over_places, ours.scores, theirs.scores)

    def leads(self, first: Replicates, second: Replicates) -> np.ndarray | None:
        """Return by how much the first is ahead: as measured, and then on each resample of places and seeds."""
        rows = self._covered([*first, *second])
        if not rows.any():
            return None
        merits = []
        for runs in (first, second):
            scored = self._scored(runs, rows)
            if not scored.scores:
                return None
            resampled = self._bootstrap(runs[0], rows).resampled(scored.terms, self.metric)
            luck = np.random.default_rng(min(int(run.id, 16) for run in runs)).normal(size=len(resampled))
            merits.append(np.append(np.mean(scored.scores), resampled + luck * variance_of_mean(scored.scores) ** 0.5))
        return self.sign * (merits[0] - merits[1])

    def strongest_floor(self, runs: Replicates) -> tuple[str, float | None]:
        """Return the name and score of the floor that does best on the entrant's items."""
        scores = {name: floor.metrics.get(self.metric) for name, floor in runs[0].floors.items()}
        name = max(scores, key=lambda name: self.sign * (scores[name] or 0))
        return name, scores[name]

    def against_floor(self, runs: Replicates) -> Comparison:
        """Return the entrant's comparison with the strongest floor, over places and seeds."""
        name, _ = self.strongest_floor(runs)
        unknown = Comparison(self.metric, None, None, "unknown")
        each = [run.floors[name].by(self.metric) or unknown for run in runs if name in run.floors]
        differences = [found.difference for found in each if found.difference is not None]
        if len(differences) < 2:
            return each[0]
        # The replicate in the middle stands for the luck of places, and the others add that of seeds.
        middle = sorted(each, key=lambda found: self.sign * (found.difference or 0))[(len(each) - 1) // 2]
        shift = float(np.mean(differences)) - (middle.difference or 0)
        interval = middle.interval and [end + shift for end in middle.interval]
        return over_seeds(replace(middle, difference=float(np.mean(differences)), interval=interval), differences, [])


def rounds_of(runs: Sequence[Run]) -> list[Round]:
    """Return the rounds in which some stored runs with embeddings meet."""
    runs = [run for run in runs if run.parts]
    groups: dict[tuple[Hashable, str], dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run, entrant in zip(runs, titles.entrant_titles(runs), strict=True):
        groups[run.contest, run.fingerprints.split][entrant].append(run)
    rounds = []
    for (contest, _), entrants in groups.items():
        any_run = next(iter(entrants.values()))[0]
        rounds.append(Round(contest, any_run.task_spec.headline, dict(entrants)))
    return rounds
