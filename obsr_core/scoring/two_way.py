"""Intervals and paired comparisons where items err alike by place and by period, from a jackknife over both."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from obsr_core.scoring import names
from obsr_core.scoring.groups import FEWEST_GROUPS, Groups
from obsr_core.scoring.intervals import RESAMPLES, Bootstrap, Comparison, Interval
from obsr_core.scoring.metrics import Terms, from_means

_FEWEST_PERIODS = 3
_LEVEL = 0.05
_POWER = 0.8
# All blocks and periods share what each model has learnt, so they show less than all of the variance.
_LUCK_OF_TRAINING = 1.25
_ROUNDING = 1e-9

# From totals of the terms to a score, over any leading axes.
Score = Callable[[np.ndarray], np.ndarray]


class TwoWay:
    """The variance is that by blocks plus that by periods, less that of their crossings, which both count."""

    def __init__(self, groups: Groups) -> None:
        assert groups.periods is not None
        block_of_item, blocks = pd.factorize(groups.keys, sort=True)
        period_of_item, periods = pd.factorize(groups.periods, sort=True)
        self.groups = len(blocks)
        self._periods = len(periods)
        self._crossing_of_item = block_of_item * self._periods + period_of_item
        self.caveat = None
        if self.groups < FEWEST_GROUPS or self._periods < _FEWEST_PERIODS:
            self.caveat = f"Intervals and verdicts need {_FEWEST_PERIODS} tested periods and {FEWEST_GROUPS} cells."

    def _totals(self, terms: Terms) -> np.ndarray:
        """Return, by block and period, the number of items and then the sum of each term."""
        columns = [np.ones(len(terms)), *terms.columns.values()]
        sums = [np.bincount(self._crossing_of_item, column, self.groups * self._periods) for column in columns]
        return np.column_stack(sums).reshape(self.groups, self._periods, -1)

    def _deviation(self, score: Score, totals: np.ndarray) -> tuple[float, float]:
        """Return a score's standard error, and its degrees of freedom."""
        whole = totals.sum(axis=(0, 1))
        parts = totals.sum(axis=1), totals.sum(axis=0), totals.reshape(-1, len(whole))
        by_block, by_period, by_crossing = (float((len(each) - 1) * score(whole - each).var()) for each in parts)
        variance = max(by_block + by_period - by_crossing, by_block, by_period)
        uncertainty = by_block**2 / (self.groups - 1) + by_period**2 / (self._periods - 1)
        return variance**0.5, variance**2 / uncertainty if uncertainty else np.inf

    def intervals(self, terms: Terms) -> dict[str, Interval]:
        scores = terms.metrics()
        intervals: dict[str, Interval] = dict.fromkeys(scores)
        totals = self._totals(terms)
        for metric, value in scores.items():
            if value is None or self.caveat:
                continue
            deviation, freedom = self._deviation(_score(terms, metric), totals)
            reach = deviation * float(stats.t.isf(_LEVEL / 2, freedom))
            if np.isfinite(reach):
                intervals[metric] = [max(value - reach, 0), min(value + reach, 1 if names.is_share(metric) else np.inf)]
        return intervals

    def compare(self, first: Terms, second: Terms, metric: str) -> Comparison:
        """Return the paired test of two forecasts for the same items."""
        first_score = first.metrics()[metric]
        second_score = second.metrics()[metric]
        if first_score is None or second_score is None:
            return Comparison(metric, None, None, "unknown")
        difference = first_score - second_score
        if self.caveat:
            return Comparison(metric, difference, None, "unknown")

        def lead(totals: np.ndarray) -> np.ndarray:
            of_first, of_second = np.split(totals, 2, axis=-1)
            return _score(first, metric)(of_first) - _score(second, metric)(of_second)

        deviation, freedom = self._deviation(lead, np.concatenate([self._totals(first), self._totals(second)], axis=-1))
        if not np.isfinite(deviation):
            return Comparison(metric, difference, None, "unknown")
        deviation *= _LUCK_OF_TRAINING**0.5
        if max(deviation, abs(difference)) < _ROUNDING:
            return Comparison(metric, difference, [0.0, 0.0], "same", 1.0)
        p_value = float(2 * stats.t.sf(abs(difference) / max(deviation, _ROUNDING), freedom))
        outcome = "better" if (difference > 0) == names.higher_is_better(metric) else "worse"
        reach = deviation * float(stats.t.isf(_LEVEL / 2, freedom))
        detectable = reach + deviation * float(stats.norm.ppf(_POWER))
        interval = [difference - reach, difference + reach]
        return Comparison(
            metric, difference, interval, outcome if p_value <= _LEVEL else "unclear", p_value, detectable
        )

    compare_predictions = compare

    def resampled(self, terms: Terms, metric: str) -> np.ndarray:
        """Return the metric on each resample of blocks and periods, for ranking several forecasts."""
        of_blocks, of_periods = self._weights
        totals = self._totals(terms)
        by_period = (of_blocks @ totals.reshape(self.groups, -1)).reshape(RESAMPLES, self._periods, -1)
        return _score(terms, metric)(np.einsum("rp,rpt->rt", of_periods, by_period))

    @cached_property
    def _weights(self) -> list[np.ndarray]:
        random = np.random.default_rng(0)
        return [random.standard_exponential((RESAMPLES, count)) for count in (self.groups, self._periods)]


def _score(terms: Terms, metric: str) -> Score:
    def score(totals: np.ndarray) -> np.ndarray:
        counts, *sums = np.moveaxis(totals, -1, 0)
        return from_means({name: total / counts for name, total in zip(terms.columns, sums, strict=True)})[metric]

    return score


Resampler = Bootstrap | TwoWay


def resampler(groups: Groups) -> Resampler:
    """Return what gives intervals and verdicts for test items in these groups."""
    return Bootstrap(groups) if groups.periods is None else TwoWay(groups)
