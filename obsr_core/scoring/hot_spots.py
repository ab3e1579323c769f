"""How many events the top of a forecast catches."""

import numpy as np
from scipy import stats
from scipy.special import xlogy

from obsr_core.scoring.metrics import HOT_PERCENTS, Terms

# A forecast of no event at all would have an infinite deviance. This is a share of the period's mean forecast.
_LEAST_EXPECTED = 0.01


def top_shares(values: np.ndarray, cells: float) -> np.ndarray:
    """Return how much of each cell lies among the highest so many. Equal values share what room is left.

    >>> top_shares(np.array([5, 1, 1, 0]), 2).tolist()
    [1.0, 0.5, 0.5, 0.0]
    """
    _, level_of_cell, tied = np.unique(-values, return_inverse=True, return_counts=True)
    higher = np.cumsum(tied) - tied
    return ((cells - higher) / tied).clip(0, 1)[level_of_cell]


def is_hot(expected: np.ndarray, percent: float = HOT_PERCENTS[-1]) -> np.ndarray:
    """Return which cells are marked as hot spots. Cells that tie at the margin are, if most of them fit."""
    return top_shares(expected, len(expected) * percent / 100) >= 0.5


def ranks_of(expected: np.ndarray) -> np.ndarray:
    return stats.rankdata(-expected, method="min").astype(int)


def hot_spot_terms(truth: np.ndarray, expected: np.ndarray, periods: np.ndarray, in_area: np.ndarray) -> Terms:
    """Return the terms of the hit rate, PAI, PEI* and the Poisson deviance. An event outside the area is missed.

    >>> counts, forecast = np.array([6.0, 2.0] + [0.0] * 18), np.array([1.0, 2.0] + [0.0] * 18)
    >>> scores = hot_spot_terms(counts, forecast, np.zeros(20), np.ones(20, bool)).metrics()
    >>> [round(scores[name], 2) for name in ("hit_rate@5", "pai@5", "pei@5")]
    [0.25, 5.0, 0.33]
    """
    names = [f"{kind} {percent}" for kind in ("caught", "hindsight") for percent in HOT_PERCENTS]
    columns = {"events": truth.astype(float), **{name: np.zeros(len(truth)) for name in ["deviance", *names]}}
    for period in np.unique(periods):
        rows = np.flatnonzero(periods == period)
        inside = rows[in_area[rows]]
        mean = expected[rows].clip(_LEAST_EXPECTED * (expected[inside].mean() or 1 / len(inside)))
        columns["deviance"][rows] = 2 * (xlogy(truth[rows], truth[rows] / mean) - truth[rows] + mean)
        for percent in HOT_PERCENTS:
            cells = len(inside) * percent / 100
            columns[f"caught {percent}"][inside] = _caught(truth[inside], expected[inside], cells)
            columns[f"hindsight {percent}"][rows] = _caught(truth[rows], truth[rows], cells)
    shares = [f"{name}@{percent}" for name in ("hit_rate", "pai", "pei") for percent in HOT_PERCENTS]
    return Terms(columns, {} if truth.any() else dict.fromkeys(shares, "No event occurred in the tested periods."))


def _caught(truth: np.ndarray, expected: np.ndarray, cells: float) -> np.ndarray:
    """Return what each cell adds to the events that are caught. These add up to just that number.

    The hot spots' area is fixed, so a cell that is one keeps another out. Each is charged what a cell at the margin
    catches, and the charges are handed back evenly. Else a block would seem to matter for its hot spots alone.
    """
    hot = top_shares(expected, cells)
    at_margin = top_shares(expected, 1.5 * cells) - top_shares(expected, 0.5 * cells)
    return hot * truth - np.average(truth, weights=at_margin) * (hot - hot.mean())
