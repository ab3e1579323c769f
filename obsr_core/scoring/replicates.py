"""Comparisons of methods that were each trained under several seeds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from obsr_core.scoring import names
from obsr_core.scoring.intervals import Comparison, Interval

_LEVEL = 0.05
_NORMAL_REACH = float(stats.norm.isf(_LEVEL / 2))


def variance_of_mean(scores: Sequence[float]) -> float:
    """Return how much the mean of some seeds' scores would vary with other seeds. One seed cannot tell."""
    return float(np.var(scores, ddof=1) / len(scores)) if len(scores) > 1 else 0.0


def _reach(groups: Sequence[Sequence[float]]) -> float:
    """Return half of the 95% interval that the luck of seeds alone gives a difference of means (Welch)."""
    variance = sum(map(variance_of_mean, groups))
    return float(stats.t.isf(_LEVEL / 2, _degrees_of_freedom(variance, groups)) * variance**0.5) if variance else 0.0


def _degrees_of_freedom(variance: float, groups: Sequence[Sequence[float]]) -> float:
    """Return Satterthwaite's number for a variance of which these groups of seeds give a part."""
    return variance**2 / sum(variance_of_mean(scores) ** 2 / max(len(scores) - 1, 1) for scores in groups)


def widened(interval: Interval, centre: float, *groups: Sequence[float]) -> Interval:
    """Return an interval over places, widened to hold over seeds too."""
    if interval is None:
        return None
    reach = _reach(groups)
    return [
        centre - float(np.hypot(centre - interval[0], reach)),
        centre + float(np.hypot(interval[1] - centre, reach)),
    ]


def over_seeds(comparison: Comparison, first: Sequence[float], second: Sequence[float]) -> Comparison:
    """Return a comparison over places, made to hold over seeds too. The two sequences are the seeds' scores.

    The variance from the test places and that from the seeds add up. Few seeds make the second uncertain, which
    Student's t allows for.
    """
    of_seeds = variance_of_mean(first) + variance_of_mean(second)
    difference = comparison.difference
    if not of_seeds or difference is None or comparison.interval is None or comparison.p_value is None:
        return comparison
    if comparison.p_value <= _LEVEL:
        of_places = (difference / stats.norm.isf(comparison.p_value / 2)) ** 2
    else:
        of_places = (np.ptp(comparison.interval) / 2 / _NORMAL_REACH) ** 2
    variance = of_places + of_seeds
    freedom = _degrees_of_freedom(variance, [first, second])
    p_value = max(float(2 * stats.t.sf(abs(difference) / variance**0.5, freedom)), comparison.p_value)

    reach = float(stats.t.isf(_LEVEL / 2, freedom) * variance**0.5)
    interval = [min(difference - reach, comparison.interval[0]), max(difference + reach, comparison.interval[1])]
    if p_value > _LEVEL:
        outcome = "unclear"
    else:
        outcome = "better" if (difference > 0) == names.higher_is_better(comparison.metric) else "worse"
    detectable = float((stats.t.isf(_LEVEL / 2, freedom) + stats.norm.ppf(0.8)) * variance**0.5)
    return replace(comparison, interval=interval, outcome=outcome, p_value=p_value, detectable=detectable)
