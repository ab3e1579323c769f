"""95% intervals, and paired comparisons of two sets of predictions. docs/method.md gives the reasons."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr as normal_cdf
from scipy.special import ndtri as normal_quantile

from obsr_core.grid.hashing import mix
from obsr_core.scoring import names, sign_flips
from obsr_core.scoring.groups import FEWEST_GROUPS, Groups
from obsr_core.scoring.metrics import Terms, from_means
from obsr_core.scoring.stretching import allowing_for_heavy_tail, stretch_for, stretched

# Stored with a run. The first was a symmetric bootstrap-t, and the second made no allowance for heavy tails.
INTERVAL_METHOD = 3
RESAMPLES = 2000
# Where parts of blocks stand in for too few blocks: how many a block has, and by how much more intervals stretch.
_PARTS_A_BLOCK = 6
_FOR_PARTS = 1.3
# Pooling independent groups at random leaves the spread of a mean as it is, and bounds the work.
_MOST_GROUPS = 1000
# The probability beyond each end of an interval.
_TAIL = 0.025
# How often a detectable difference is shown.
_POWER = 0.8
# A count of fewer flips than this says little about the size of a p-value.
_FEWEST_FLIPS = 5
# A difference below this share of the scores is a rounding error.
_ROUNDING = 1e-12
_RELATIONS = {"better": "beats", "worse": "is worse than", "unclear": "cannot be told apart from"}

Interval = list[float] | None


@dataclass(frozen=True)
class Comparison:
    """The result of a paired test of two sets of predictions."""

    metric: str
    # The first's metric minus the second's.
    difference: float | None
    interval: Interval
    # Of the first: "better", "worse", "unclear", "same" or "unknown".
    outcome: str
    # Two-sided, for a correction over many comparisons.
    p_value: float | None = None
    # The size of true difference that this data would show four times in five.
    detectable: float | None = None
    # Neither embedding does better than one constant for all items.
    both_useless: bool = False


class Bootstrap:
    """Resamples whole groups (spatial blocks or trips), and the same ones for all predictions that it is given.

    Args:
        groups: The group of each test item.
        seed: Decides the resamples.

    >>> from obsr_core.scoring.metrics import regression_terms
    >>> truth = np.arange(40.0)
    >>> close = regression_terms(truth, truth + 1)
    >>> far = regression_terms(truth, truth + 3)
    >>> comparison = Bootstrap(np.arange(40) // 2).compare(close, far, "mae")
    >>> comparison.difference, comparison.outcome
    (-2.0, 'better')
    """

    def __init__(self, groups: Groups | np.ndarray, seed: int = 0) -> None:
        if not isinstance(groups, Groups):
            groups = Groups(groups)
        group_of_item, keys = pd.factorize(groups.keys, sort=True)
        # How many there are, before any pooling.
        self.groups = len(keys)
        self.caveat = groups.caveat
        self._seed = seed
        self._widening = groups.widening
        self._pooled_groups = min(self.groups, _MOST_GROUPS)
        shuffled = np.argsort(mix(np.arange(self.groups), seed))
        self._group_of_item = shuffled[group_of_item] % self._pooled_groups

    def resampled(self, terms: Terms, metric: str) -> np.ndarray:
        """Return the metric on each resample, for ranking several sets of predictions. NaN where it is undefined."""
        if metric in terms.undefined:
            return np.full(RESAMPLES, np.nan)
        totals = self._paired_weights @ self._totals(terms.columns)
        return _scores(terms.columns, totals)[metric]

    def intervals(self, terms: Terms) -> dict[str, Interval]:
        """Return each metric's 95% interval, from a Bayesian bootstrap.

        For each end, the group with the most influence in that direction counts once more. An interval is None
        where its metric is undefined, or where the groups are too few.
        """
        scores = terms.metrics()
        intervals: dict[str, Interval] = dict.fromkeys(scores)
        if self.groups < FEWEST_GROUPS:
            return intervals
        totals = self._totals(terms.columns)
        resampled_totals = self._weights[:, :-1] @ totals
        extra_weights = self._weights[:, -1:]
        # The scores with each group in turn counted twice.
        influences = _scores(terms.columns, totals.sum(axis=0) + totals)

        def quantile(metric: str, extra_group: np.integer, probability: float) -> float:
            with_extra = resampled_totals + extra_weights * totals[extra_group]
            return float(np.quantile(_scores(terms.columns, with_extra)[metric], probability))

        ends = {}
        for metric, score in scores.items():
            if score is None:
                continue
            low = quantile(metric, influences[metric].argmin(), _TAIL)
            high = quantile(metric, influences[metric].argmax(), 1 - _TAIL)
            stretch = stretch_for(influences[metric], _TAIL)
            if self.caveat:
                stretch = _FOR_PARTS * max(stretch, self._widening)
            ends[metric] = stretched(metric, score, [min(low, score), max(high, score)], stretch)
        if "rmse" in ends:
            blocks = self.groups / _PARTS_A_BLOCK if self.caveat else self.groups
            ends = allowing_for_heavy_tail(ends, scores, blocks)
            # No RMSE is below its MAE, but their ends can come from different groups.
            ends["rmse"] = np.maximum(ends["rmse"], ends["mae"]).tolist()
            ends["mse"] = np.square(ends["rmse"]).tolist()
        for metric, interval in ends.items():
            if np.isfinite(interval).all():
                intervals[metric] = interval
        return intervals

    def compare(self, first: Terms, second: Terms, metric: str) -> Comparison:
        """Return the comparison of two embeddings, by their predictions for the same items.

        Where neither beats a constant, the outcome is unclear: one only overfitted less, by the luck of training.
        """
        comparison = self.compare_predictions(first, second, metric)
        is_significant = comparison.outcome in ("better", "worse")
        if metric not in ("mse", "rmse", "r2") or not is_significant or not comparison.interval:
            return comparison
        if any(r2 is None or r2 > 0 for r2 in (first.metrics()["r2"], second.metrics()["r2"])):
            return comparison
        low, high = comparison.interval
        interval = [min(low, 0.0), max(high, 0.0)]
        return replace(comparison, interval=interval, outcome="unclear", p_value=1.0, both_useless=True)

    def compare_predictions(self, first: Terms, second: Terms, metric: str) -> Comparison:
        """Return the result of a paired sign-flip test of two sets of predictions for the same items.

        The interval inverts that test: its ends are quantiles of the differences on random halves of the groups.
        """
        first_score = first.metrics()[metric]
        second_score = second.metrics()[metric]
        if first_score is None or second_score is None:
            return Comparison(metric, None, None, "unknown")
        difference = first_score - second_score
        if self.groups < FEWEST_GROUPS or not np.isfinite(difference):
            return Comparison(metric, difference, None, "unknown")

        first_columns, second_columns = _aligned_columns(first, second, metric)
        pair = _PairedTotals(metric, list(first_columns), self._totals(first_columns), self._totals(second_columns))
        differences = pair.differences_on(self._halves)
        tolerance = _ROUNDING * max(abs(first_score), abs(second_score))
        differences = np.sort(np.where(np.abs(differences) > tolerance, differences, 0))
        if not differences.any():
            return Comparison(metric, difference, [0.0, 0.0], "same", 1.0)

        widened_tail = normal_cdf(normal_quantile(_TAIL) * self._widening)
        tail_count = max(1, int(widened_tail * (len(differences) + 1)))
        p_value = self._p_value(pair, difference, differences, tail_count)
        # The interval always holds the difference itself.
        inside = [float(differences[tail_count - 1]), float(differences[-tail_count]), difference]
        if p_value <= 2 * _TAIL:
            is_gain = (difference > 0) == names.higher_is_better(metric)
            outcome = "better" if is_gain else "worse"
        else:
            outcome = "unclear"
            # With very few groups, all halves can agree and still prove too little.
            inside.append(0.0)
        half_width = np.ptp(inside) / 2
        detectable = float(half_width * (1 - normal_quantile(_POWER) / normal_quantile(_TAIL)))
        return Comparison(metric, difference, [min(inside), max(inside)], outcome, p_value, detectable)

    def _p_value(self, pair: "_PairedTotals", difference: float, differences: np.ndarray, tail_count: int) -> float:
        """Return the two-sided p-value, from how many halves contradict the whole."""
        contradicting = int((differences * np.sign(difference) <= 0).sum())
        p_value = min(1, 2 * (contradicting + 1) / (len(differences) + 1))
        if contradicting < min(tail_count, _FEWEST_FLIPS):
            p_value = min(p_value, sign_flips.far_tail(pair.group_gains()))
        z_score = normal_quantile(p_value / 2) / self._widening
        return float(2 * normal_cdf(z_score))

    def _totals(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """Return a row for each group: its number of items, and then its sum of each term."""
        counts = np.bincount(self._group_of_item)
        sums = [np.bincount(self._group_of_item, weights=column) for column in columns.values()]
        return np.column_stack([counts, *sums])

    @cached_property
    def _weights(self) -> np.ndarray:
        """A row for each resample, with a weight for each group and for one group more."""
        random = np.random.default_rng([self._seed, 0])
        return random.standard_exponential((RESAMPLES, self._pooled_groups + 1))

    @cached_property
    def _paired_weights(self) -> np.ndarray:
        """A row for each resample, with weights that vary as much more as a difference between models does."""
        random = np.random.default_rng([self._seed, 1])
        return random.standard_gamma(self._widening**-2, (RESAMPLES, self._pooled_groups))

    @cached_property
    def _halves(self) -> np.ndarray:
        return sign_flips.halves(self._pooled_groups, np.random.default_rng([self._seed, 2]))


@dataclass(frozen=True)
class _PairedTotals:
    """The totals by group of two sets of predictions, with the same terms in the same order."""

    metric: str
    term_names: list[str]
    first: np.ndarray
    second: np.ndarray

    def differences_on(self, halves: np.ndarray) -> np.ndarray:
        """Return the first's score minus the second's, on each half of the groups."""
        with np.errstate(invalid="ignore"):
            return self._score(halves @ self.first) - self._score(halves @ self.second)

    def group_gains(self) -> np.ndarray:
        """Return what each group adds to the difference, measured midway between the two sets."""
        midway = (self.first + self.second).sum(axis=0) / 2
        steps = (self.first - self.second) / 2
        return self._score(midway + steps) - self._score(midway - steps)

    def _score(self, totals: np.ndarray) -> np.ndarray:
        return _scores(self.term_names, totals)[self.metric]


def _scores(term_names: Iterable[str], totals: np.ndarray) -> dict[str, np.ndarray]:
    """Return each metric for each row of totals."""
    counts = totals.T[0]
    sums = totals.T[1:]
    return from_means(dict(zip(term_names, sums / counts, strict=True)))


def _aligned_columns(first: Terms, second: Terms, metric: str) -> list[dict[str, np.ndarray]]:
    """Return the same terms of both, in one order. A class that one of them never meets counts as zeros there."""
    zeros = np.zeros(len(first))
    # A metric of paths is the mean of its own term, and needs no other.
    term_names = [metric] if "@" in metric else list(first.columns | second.columns)
    aligned = []
    for terms in (first, second):
        columns = {name: terms.columns.get(name, zeros) for name in term_names}
        # R² keeps the mean label of the whole test set, so that it is defined on a half of equal labels.
        columns |= {name: zeros for name in columns if re.fullmatch(r"(\d+\|)?centred", name)}
        aligned.append(columns)
    return aligned


def verdict(comparison: Comparison, first: str, second: str, unit: str = "") -> str:
    """Return a comparison in plain sentences.

    Args:
        comparison: What the paired test found.
        first: What to call the first set of predictions.
        second: What to call the second.
        unit: Of the target.

    >>> verdict(Comparison("mae", -2.0, [-3.0, -1.0], "better"), "count", "location", "s")
    'count beats location: its MAE is 2 s lower (95% interval 1 to 3).'
    """
    metric = comparison.metric
    difference = comparison.difference
    if difference is None:
        return f"{names.title(metric)} is undefined here, so {first} and {second} cannot be compared by it."

    def amount(size: float) -> str:
        return names.written(metric, abs(size), unit).replace("%", " points")

    direction = "higher" if difference > 0 else "lower"
    title = names.title(metric)
    gap = f"{f'“{title}”' if ' ' in title else title} is {amount(difference)} {direction}"
    if comparison.interval is None:
        return f"The test blocks, trips or periods are too few to tell {first} from {second}; its {gap}."
    if comparison.outcome == "same":
        return f"{first} scores exactly as {second} does."
    if comparison.both_useless:
        return f"{first} cannot be told apart from {second}: its {gap}, but neither does better than a constant."

    # The interval is of the amount, which the sentence gives without a sign.
    sign = 1 if difference > 0 else -1
    ends = sorted(sign * end for end in comparison.interval)
    low, high = (names.written(metric, end).rstrip("% m") for end in ends)
    sentence = f"{first} {_RELATIONS[comparison.outcome]} {second}: its {gap} (95% interval {low} to {high})."
    if comparison.outcome == "unclear" and comparison.detectable:
        sentence += f" With this much data, a gap under about {amount(comparison.detectable)} can go unnoticed."
    return sentence
