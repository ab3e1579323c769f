"""Forecasts of events that an analyst makes without a model: the last period, the average, and a kernel density."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from obsr_core.grid.cells import find, resolutions_of
from obsr_core.grid.rings import adjacent
from obsr_core.grid.sizes import cell_spacing_m
from obsr_core.items.cell_periods import CellPeriods, Outlook
from obsr_core.models.base import Fitted, TrainingData

# A kernel is so many steps of a random walk on the grid, and takes so much of each event from its own cell.
_STEPS = (1, 3, 9, 27)
_SPREAD_SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)
# Half-lives as shares of the history.
_HALF_LIVES = (np.inf, 1 / 2, 1 / 6, 1 / 18)
_MOST_TUNING_PERIODS = 12
# The share of the events that is expected anywhere.
_EVEN_SHARE = 0.01


@dataclass(frozen=True, kw_only=True)
class ExpectedCounts(Fitted[CellPeriods]):
    area: np.ndarray
    expected: np.ndarray

    def predict(self, items: CellPeriods) -> np.ndarray:
        """Nothing is expected outside the area."""
        return np.append(self.expected, 0)[find(self.area, items.keys)]


def last_period(data: TrainingData[CellPeriods]) -> ExpectedCounts:
    return ExpectedCounts(area=data.train.known.area, expected=data.train.history()[:, [-1]].toarray()[:, 0])


def average(data: TrainingData[CellPeriods]) -> ExpectedCounts:
    outlook = data.train.known
    per_day = data.train.history().sum(axis=1) / outlook.earlier_days.sum()
    return ExpectedCounts(area=outlook.area, expected=per_day * outlook.days)


def neighbours_in(area: np.ndarray) -> sparse.csr_array:
    """Return a matrix with a one for each two cells of the area that adjoin."""
    around = find(area, adjacent(area))
    cells, sides = np.nonzero(around >= 0)
    return sparse.csr_array((np.ones(len(cells), np.float32), (cells, around[cells, sides])), (len(area), len(area)))


def walked(neighbours: sparse.csr_array, values: np.ndarray, steps: int) -> np.ndarray:
    """Return the values after steps in which a seventh goes to each neighbour. Nothing leaves the area."""
    step = (neighbours + sparse.diags_array(7 - neighbours.sum(axis=1))) / 7
    for _ in range(steps):
        values = step @ values
    return values


def fading(outlook: Outlook, half_life: float, before: int | None = None) -> np.ndarray:
    """Return the weight of each earlier period, as seen from the coming one or from an earlier one."""
    ages = outlook.earlier[-1 if before is None else before - 1] - outlook.earlier
    return np.where(ages >= 0, 0.5 ** (ages.clip(0) / half_life), 0)


@dataclass(frozen=True)
class Kernel:
    half_life: float = np.inf
    steps: int = 3
    spread_share: float = 0.5


def tuned_kernel(history: sparse.csr_array, outlook: Outlook, neighbours: sparse.csr_array) -> Kernel:
    """Return the kernel under which the events of the last periods were likeliest, each from those before it."""
    count = history.shape[1]
    targets = range(max(1, count - _MOST_TUNING_PERIODS), count)
    events = history[:, list(targets)].tocoo()
    if not events.nnz:
        return Kernel()
    fits = {}
    for half_life in dict.fromkeys(max(share * count, 1) for share in _HALF_LIVES):
        own = history @ np.column_stack([fading(outlook, half_life, target) for target in targets])
        own = (own / own.sum(axis=0).clip(1e-12)).astype(np.float32)
        spread = {0: own}
        for steps in _STEPS:
            spread[steps] = walked(neighbours, spread[max(spread)], steps - max(spread))
        for steps, share in product(_STEPS, _SPREAD_SHARES):
            chances = (1 - share) * own[events.coords] + share * spread[steps][events.coords]
            fits[Kernel(half_life, steps, share)] = events.data @ np.log(chances + _EVEN_SHARE / len(own))
    return max(fits, key=fits.__getitem__)


def kernel(data: TrainingData[CellPeriods]) -> ExpectedCounts:
    outlook = data.train.known
    history = data.train.history()
    neighbours = neighbours_in(outlook.area)
    tuned = tuned_kernel(history, outlook, neighbours)
    weights = fading(outlook, tuned.half_life)
    own = history @ weights * outlook.days / (weights @ outlook.earlier_days)
    smoothed = (1 - tuned.spread_share) * own + tuned.spread_share * walked(neighbours, own, tuned.steps)
    spacing_m = cell_spacing_m(int(resolutions_of(outlook.area[:1])[0]))
    chosen = {
        "radius_m": round(spacing_m * (6 * tuned.steps / 7) ** 0.5),
        "spread_share": tuned.spread_share,
        "half_life": round(tuned.half_life, 1) if np.isfinite(tuned.half_life) else None,
    }
    expected = (1 - _EVEN_SHARE) * smoothed + _EVEN_SHARE * own.mean()
    return ExpectedCounts(area=outlook.area, expected=expected, chosen=chosen)
