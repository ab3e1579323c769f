"""Travel times from a route's parts: each cell, edge and turn takes the time that training trips suggest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import Ridge

from obsr_core.grid.cells import parents, resolutions_of
from obsr_core.grid.directions import Compass
from obsr_core.grid.hashing import mix
from obsr_core.items.trips import Trips
from obsr_core.models.base import Fitted, TrainingData
from obsr_core.models.trip_features import clock_features

_FOLDS = 10
_MANY_TRIPS = 100_000


def _parts(trips: Trips, compass: Compass) -> list[tuple[float, tuple[np.ndarray, ...]]]:
    """Return each kind of part with its weight, and what names that part at each cell of each path."""
    paths = trips.paths
    cells = paths.values
    arrival = compass.arrivals(paths)
    departure = np.roll(arrival, -1)
    is_an_end = (departure > 5) | (arrival > 5)
    turn = (departure.astype(int) - arrival) % 6 + 6 * is_an_end
    hour, weekday = clock_features(trips.departure)[:, :2].astype(int)[paths.owners].T
    weekend = weekday > 4
    busy = ((hour >= 8) & (hour < 20)) + 2 * weekend
    minute = trips.departure.astype("datetime64[m]").astype(np.int64)[paths.owners]
    resolution = int(resolutions_of(cells[:1])[0])
    quarter = parents(cells, resolution - 1)
    district = parents(cells, resolution - 2)
    return [
        (1.0, (cells,)),
        (0.7, (cells, arrival)),
        (0.7, (cells, arrival, departure)),
        (2.0, (turn,)),
        (0.5, (quarter,)),
        (0.3, (district, hour // 2)),
        (0.3, (hour,)),
        (0.15, (minute // 60,)),
        (0.2, (district, minute // 60)),
        # Overlapping spans of time, so that trips a minute apart share most of theirs.
        *((0.1, ((minute + shift) // 20,)) for shift in (0, 10)),
        *((0.15, (quarter, (minute + shift) // 60)) for shift in (0, 30)),
        (0.6, (cells, busy)),
        (0.4, (cells, arrival, busy)),
        (0.3, (quarter, hour // 3, weekend)),
        (0.3, (hour, weekend)),
    ]


class RouteParts:
    """The parts that some trips passed, each with a column."""

    def __init__(self, trips: Trips, compass: Compass) -> None:
        self._compass = compass
        self._known = [pd.Index(pd.unique(mix(*key))) for _, key in _parts(trips, compass)]

    def matrix(self, trips: Trips) -> sparse.csr_array:
        """Return a row for each trip. A part that no known trip passed counts for nothing."""
        blocks = []
        for known, (weight, key) in zip(self._known, _parts(trips, self._compass), strict=True):
            columns = known.get_indexer(mix(*key)).astype(np.int32)
            weights = np.where(columns >= 0, weight, 0).astype(np.float32)
            blocks.append(sparse.csr_array((weights, columns.clip(0), trips.paths.offsets), (len(trips), len(known))))
        return sparse.hstack(blocks, format="csr")


def _for_factors(parts: sparse.csr_array, lengths: np.ndarray) -> sparse.csr_array:
    return sparse.hstack([sparse.diags_array(lengths**-0.5) @ parts, 10 * np.log(lengths)[:, None]], "csr")


def _robust_ridge(parts: sparse.csr_array, values: np.ndarray, penalty: float) -> Ridge:
    """Return a ridge that was refitted with less weight on outliers, which brings it close to the median."""
    ridge = Ridge(penalty, solver="sparse_cg", tol=1e-3).fit(parts, values)
    for _ in range(2):
        error = np.abs(values - ridge.predict(parts))
        weights = 1 / np.maximum(error, np.median(error) + 1e-6)
        ridge.fit(parts, values, weights / weights.mean())
    return ridge


@dataclass(frozen=True)
class RouteTimes:
    """Two models: in one the route's parts add seconds, and in the other they multiply them."""

    adding: Ridge
    multiplying: Ridge
    limits_s: tuple[float, float]

    @classmethod
    def fit(cls, parts: sparse.csr_array, trips: Trips, rows: np.ndarray) -> RouteTimes:
        """Learn from some rows of the trips' matrix."""
        seconds = np.maximum(trips.labels, 1e-3)
        return cls(
            adding=_robust_ridge(parts[rows], seconds[rows], 70),
            multiplying=_robust_ridge(_for_factors(parts[rows], trips.paths.lengths[rows]), np.log(seconds[rows]), 5),
            limits_s=(np.quantile(seconds, 0.01), 2 * seconds.max()),
        )

    def estimates(self, parts: sparse.csr_array, lengths: np.ndarray) -> np.ndarray:
        """Return a column of seconds from each of the two models."""
        added = self.adding.predict(parts)
        multiplied = np.exp(self.multiplying.predict(_for_factors(parts, lengths)))
        return np.column_stack([added, multiplied]).clip(*self.limits_s)


def out_of_fold_estimates(parts: sparse.csr_array, trips: Trips, seed: int) -> np.ndarray:
    """Return each trip's estimates by models that had not seen it, so that trees learn how far to trust them."""
    fold_count = _FOLDS if len(trips) < _MANY_TRIPS else 3
    folds = np.argsort(mix(np.arange(len(trips)), seed)) % fold_count
    estimates = np.empty((len(trips), 2))
    for fold in np.unique(folds):
        held_out = np.flatnonzero(folds == fold)
        times = RouteTimes.fit(parts, trips, np.flatnonzero(folds != fold))
        estimates[held_out] = times.estimates(parts[held_out], trips.paths.lengths[held_out])
    return estimates


@dataclass(frozen=True, kw_only=True)
class Routes(Fitted[Trips]):
    parts: RouteParts
    times: RouteTimes

    def predict(self, items: Trips) -> np.ndarray:
        return self.times.estimates(self.parts.matrix(items), items.paths.lengths).mean(axis=1)


def routes(data: TrainingData[Trips]) -> Routes:
    parts = RouteParts(data.known, data.train.compass)
    return Routes(parts=parts, times=RouteTimes.fit(parts.matrix(data.known), data.known, np.arange(len(data.known))))
