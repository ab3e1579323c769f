"""The best forecast of events: each cell's own history, drawn towards what its surroundings make likely.

A negative binomial regression says what a cell like this one should have, from its neighbours' events and from its
embedding. The shorter the cell's own history, the more that counts. The city's total follows its trend and seasons.
"""

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from scipy.special import gammaln

from obsr_core.items.cell_periods import CellPeriods, Outlook
from obsr_core.models.base import TrainingData
from obsr_core.models.event_floors import ExpectedCounts, fading, neighbours_in, tuned_kernel, walked
from obsr_core.models.kriged_trend import LikeliestRidge

_ITERATIONS = 8
_WIDE_STEPS = 60
_YEAR_DAYS = 365.25
# The most that an embedding can move the logarithm of a cell's rate.
_MOST_SHIFT = 2


def best(data: TrainingData[CellPeriods]) -> ExpectedCounts:
    outlook = data.train.known
    history = data.train.history()
    if not history.nnz:
        return ExpectedCounts(area=outlook.area, expected=np.zeros(len(outlook.area)))
    neighbours = neighbours_in(outlook.area)
    weights = fading(outlook, tuned_kernel(history, outlook, neighbours).half_life)
    # On this scale a faded count varies as a Poisson count does.
    counts = history @ weights * weights.sum() / (weights**2).sum()

    design = _surroundings(counts, neighbours)
    usual, shape = _negative_binomial(design, counts, np.zeros(len(counts)))
    shifts = _shifts_by_embedding(data, design, counts, usual, shape)
    if shifts.any():
        usual, shape = _negative_binomial(design, counts, shifts)
    rates = (shape + counts) / (shape / usual + 1)
    total = _events_a_day(history.sum(axis=0), outlook) * outlook.days
    chosen = {"shape": round(shape, 2), "uses_embedding": bool(shifts.any())}
    return ExpectedCounts(area=outlook.area, expected=total * rates / rates.sum(), chosen=chosen)


def _surroundings(counts: np.ndarray, neighbours: sparse.csr_array) -> np.ndarray:
    """Return a constant, and the logarithms of the mean counts around each cell, without its own."""
    itself = sparse.eye_array(len(counts), dtype=np.float32)
    within_two = ((neighbours + itself) @ (neighbours + itself)).sign()
    means = []
    for near in (neighbours, within_two - itself, (within_two @ within_two).sign() - itself):
        # The city's mean counts as one more cell, which gives a cell without neighbours a value too.
        means.append((near @ counts + counts.mean()) / (near.sum(axis=1) + 1))
    means.append(walked(neighbours, means[-1], _WIDE_STEPS))
    return np.column_stack([np.ones(len(counts)), *np.log(np.array(means) / counts.mean())])


def _negative_binomial(design: np.ndarray, counts: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each cell's mean under the regression, and the shape of the cells' own rates around it."""
    means = np.full(len(counts), counts.mean())
    shape = 1.0
    # The slopes are held back a little, since the columns are much alike.
    penalty = np.diag([0.0, *np.ones(design.shape[1] - 1)])
    for iteration in range(_ITERATIONS):
        weighted = design.T * (means / (1 + means / shape))
        working = np.log(means) - shifts + (counts - means) / means
        slopes = np.linalg.solve(weighted @ design + penalty, weighted @ working)
        means = np.exp(design @ slopes + shifts).clip(1e-4 * counts.mean(), counts.max())
        if iteration % 4 == 3:
            shape = likeliest_shape(counts, means)
    return means, shape


def likeliest_shape(counts: np.ndarray, means: np.ndarray) -> float:
    """Return the shape of a negative binomial around these means. The larger it is, the nearer to Poisson's."""

    def surprise(log_shape: float) -> float:
        shape = np.exp(log_shape)
        fit = gammaln(counts + shape) - gammaln(shape) + shape * log_shape - (counts + shape) * np.log(means + shape)
        return -float(fit.sum())

    return float(np.exp(optimize.minimize_scalar(surprise, bounds=(-4, 7), options={"xatol": 0.02}).x))


def _shifts_by_embedding(
    data: TrainingData[CellPeriods], design: np.ndarray, counts: np.ndarray, usual: np.ndarray, shape: float
) -> np.ndarray:
    """Return what the embedding adds to each cell's logarithm. Position adds nothing to the events around."""
    telling = np.repeat(np.logical_not(data.positional), data.widths)
    if not telling.any():
        return np.zeros(len(counts))
    vectors = data.train.embedding(data.train.known.area)[:, telling]
    trust = np.sqrt(usual / (1 + usual / shape))[:, None]
    explained = np.linalg.lstsq(design * trust, vectors * trust, rcond=None)[0]
    novel = (vectors - design @ explained).astype(np.float32)
    weights = LikeliestRidge(novel * trust.astype(np.float32)).weights(trust * (counts / usual - 1)[:, None])
    return (novel @ weights)[:, 0].clip(-_MOST_SHIFT, _MOST_SHIFT)


def _events_a_day(totals: np.ndarray, outlook: Outlook) -> float:
    """Return the city's rate in the coming period: its recent level without the seasons, times the season."""
    *seasons, season = _seasons(totals, outlook)
    levels = pd.Series(totals / outlook.earlier_days / seasons)
    smoothed = [levels.ewm(halflife=half_life).mean() for half_life in (1e6, 24, 8, 3, 1)]
    closest = min(smoothed, key=lambda each: ((each.shift() - levels) ** 2).sum())
    return float(closest.iloc[-1] * season)


def _seasons(totals: np.ndarray, outlook: Outlook) -> np.ndarray:
    """Return a factor for each earlier period and the coming one, from cycles that the history has seen repeat."""
    days = np.append(outlook.earlier_starts, outlook.start).astype(int)
    span_days = days[-1] - days[0]
    logs = pd.Series(np.log((totals + 0.5) / outlook.earlier_days))
    cycles = [(7.0, 3)] if outlook.unit == "day" else []
    effects = np.zeros(len(days))
    for cycle_days, harmonics in [*cycles, (_YEAR_DAYS, 2)]:
        if span_days < 1.9 * cycle_days:
            continue
        phases = 2 * np.pi * np.outer(days / cycle_days, np.arange(1, harmonics + 1))
        waves = np.hstack([np.sin(phases), np.cos(phases)])
        trend = logs.rolling(max(1, round(cycle_days * len(logs) / span_days)), min_periods=1, center=True).mean()
        known = waves[:-1]
        effects += waves @ np.linalg.solve(known.T @ known + np.eye(2 * harmonics), known.T @ (logs - trend))
    return np.exp(effects)
