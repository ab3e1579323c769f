"""95% bootstrap intervals, and paired comparisons of two sets of predictions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from obsr_core.grid.hashing import mix
from obsr_core.scoring import names
from obsr_core.scoring.metrics import Terms, from_means

FEWEST_GROUPS = 10
_RESAMPLES = 2000
# Pooling independent groups at random leaves the spread of a mean as it is, and bounds the work.
_MOST_GROUPS = 1000

Interval = list[float] | None


@dataclass(frozen=True)
class Comparison:
    """`difference` is the first's metric minus the second's. `outcome` is better, worse, unclear, same or unknown."""

    metric: str
    difference: float | None
    interval: Interval
    outcome: str


class Bootstrap:
    """Resamples whole groups (spatial blocks or trips), and the same ones for all predictions that it is given."""

    def __init__(self, groups: np.ndarray, seed: int = 0) -> None:
        codes, unique = pd.factorize(groups, sort=True)
        self.groups, self._size = len(unique), min(len(unique), _MOST_GROUPS)
        self._codes = np.argsort(mix(np.arange(self.groups), seed))[codes] % self._size
        drawn = np.random.default_rng(seed).integers(self._size, size=(_RESAMPLES, self._size))
        drawn += np.arange(_RESAMPLES)[:, None] * self._size
        weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        # Rows: the sample itself, then the sample without each group, then the resamples.
        self._weights = np.vstack([np.ones(self._size), 1 - np.eye(self._size), weights])

    def _estimates(self, terms: Terms) -> dict[str, np.ndarray]:
        if self.groups < FEWEST_GROUPS:
            return {}
        items = self._weights @ np.bincount(self._codes)
        means = {
            name: self._weights @ np.bincount(self._codes, column) / items for name, column in terms.columns.items()
        }
        return {name: values for name, values in from_means(means).items() if name not in terms.undefined}

    def _interval(self, estimates: np.ndarray | None) -> Interval:
        """Bias-corrected and accelerated, and widened by Student's t, since few groups make a bootstrap too sure."""
        if estimates is None:
            return None
        whole, left_out, resampled = estimates[0], estimates[1 : self._size + 1], estimates[self._size + 1 :]
        left_out, resampled = left_out[np.isfinite(left_out)], resampled[np.isfinite(resampled)]
        if np.ptp(resampled) <= 1e-12 * abs(whole):
            return [float(whole)] * 2
        pull = left_out.mean() - left_out
        acceleration = (pull**3).sum() / (6 * (pull**2).sum() ** 1.5 or 1)
        bias = special.ndtri(np.clip((resampled < whole).mean() + (resampled == whole).mean() / 2, 0.05, 0.95))
        z = bias + np.array([-1, 1]) * special.stdtrit(self._size - 1, 0.975) * np.sqrt(self._size / (self._size - 1))
        return np.quantile(resampled, special.ndtr(bias + z / (1 - acceleration * z))).tolist()

    def intervals(self, terms: Terms) -> dict[str, Interval]:
        estimates = self._estimates(terms)
        return {name: self._interval(estimates.get(name)) for name in terms.metrics()}

    def compare(self, first: Terms, second: Terms, metric: str) -> Comparison:
        ours, theirs = first.metrics()[metric], second.metrics()[metric]
        if ours is None or theirs is None:
            return Comparison(metric, None, None, "unknown")
        if self.groups < FEWEST_GROUPS:
            return Comparison(metric, ours - theirs, None, "unknown")
        with np.errstate(invalid="ignore"):
            interval = self._interval(self._estimates(first)[metric] - self._estimates(second)[metric]) or []
        if interval[0] <= 0 <= interval[1]:
            return Comparison(metric, ours - theirs, interval, "same" if interval == [0, 0] else "unclear")
        gain = (interval[0] > 0) == names.higher_is_better(metric)
        return Comparison(metric, ours - theirs, interval, "better" if gain else "worse")


def verdict(comparison: Comparison, first: str, second: str, unit: str = "") -> str:
    metric, difference = comparison.metric, comparison.difference
    if difference is None:
        return f"{names.title(metric)} is undefined here, so {first} and {second} cannot be compared by it."

    amount = names.written(metric, abs(difference), unit).replace("%", " points")
    gap = f"{names.title(metric)} is {amount} {'higher' if difference > 0 else 'lower'}"
    if comparison.interval is None:
        return (
            f"There are fewer than {FEWEST_GROUPS} test blocks or trips, too few to tell {first} from {second}; "
            f"its {gap}."
        )
    if comparison.outcome == "same":
        return f"{first} scores exactly as {second} does."
    edges = sorted(edge * (1 if difference > 0 else -1) for edge in comparison.interval)
    low, high = (names.written(metric, edge).rstrip("% m") for edge in edges)
    relation = {"better": "beats", "worse": "is worse than", "unclear": "cannot be told apart from"}[comparison.outcome]
    return f"{first} {relation} {second}: its {gap} (95% interval {low} to {high})."
