"""Travel times from boosted trees: a quick probe, and our strongest model."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from obsr_core.grid.cells import cells_to_latlon, distinct, find, parents, resolutions_of
from obsr_core.grid.hashing import mix
from obsr_core.grid.ragged import Ragged
from obsr_core.grid.sphere import bearing_deg, haversine_m
from obsr_core.models import trees
from obsr_core.models.base import Examples, Lesson, Prediction
from obsr_core.models.walks import UNIT

_COMPONENTS = 16
_FOLDS = 10


def clock_features(departure: np.ndarray) -> np.ndarray:
    """Hour of the day, day of the week, and the date."""
    hours = (departure - np.datetime64("1970-01-05")) / np.timedelta64(1, "h")
    return np.column_stack([hours % 24, hours // 24 % 7, hours / 24])


def leading_components(lesson: Lesson, cells: np.ndarray, count: int) -> np.ndarray:
    """The cells' vectors, cut down to the directions in which the training cells differ most."""
    sample = distinct(lesson.train.paths.values)
    sample = lesson.vectors(sample[:: -(-len(sample) // 20_000)])
    with np.errstate(invalid="ignore", divide="ignore"):  # A constant embedding has no variance to share out.
        pca = PCA(min(count, *sample.shape), random_state=lesson.seed).fit(sample)
    return np.vstack([pca.transform(lesson.vectors(part)) for part in np.array_split(cells, -(-len(cells) // 20_000))])


def _embedding_features(lesson: Lesson, trips: Examples, components: int) -> np.ndarray:
    paths, cells = trips.paths, distinct(trips.paths.values)
    vectors = leading_components(lesson, cells, components)
    visits = sparse.csr_array((np.ones(len(paths.values), np.float32), find(cells, paths.values), paths.offsets))
    ends = [vectors[find(cells, end)] for end in (paths.first, paths.last)]
    return np.column_stack(
        [paths.lengths, clock_features(trips.departure), visits @ vectors / paths.lengths[:, None], *ends]
    )


def boosted(lesson: Lesson) -> Prediction:
    count = len(lesson.known)
    features = _embedding_features(lesson, lesson.known + lesson.test, _COMPONENTS).astype(np.float32)
    settings = trees.for_a_probe(features.shape[1])
    booster = trees.grow_until_worse(
        features[:count], lesson.known.labels, len(lesson.train), lesson.seed, objective="l1", **settings
    )
    return Prediction(np.maximum(trees.predict(booster, features[count:]), 0), chosen={"trees": booster.best_iteration})


def _shape_features(lesson: Lesson, paths: Ragged) -> np.ndarray:
    start, end = cells_to_latlon(paths.first), cells_to_latlon(paths.last)
    arrivals = lesson.compass.arrivals(paths)
    turns = np.rint(np.abs(np.angle(UNIT[arrivals] * UNIT[np.roll(arrivals, 1)].conj())) * 3 / np.pi) * (
        paths.positions > 1
    )
    revisits = paths.sums(pd.Series(mix(paths.values, paths.owners)).duplicated().to_numpy())
    direct_m = haversine_m(*start, *end)
    middle = cells_to_latlon(paths.values[paths.offsets[:-1] + paths.lengths // 2])
    bends = [paths.sums(turns == turn) for turn in range(4)]
    return np.column_stack(
        [*start, *end, *middle, direct_m, direct_m / paths.lengths, bearing_deg(*start, *end), revisits, *bends]
    )


def _route_matrix(lesson: Lesson, trips: Examples) -> sparse.csr_array:
    """A column for each cell, edge and turn passed, for each district and hour, and for where trips start and end."""
    paths, arrivals = trips.paths, lesson.compass.arrivals(trips.paths)
    cells, owners, following = paths.values, paths.owners, np.roll(arrivals, -1)
    hours, weekdays = clock_features(trips.departure)[:, :2].astype(int)[owners].T
    minutes = trips.departure.astype("datetime64[m]").astype(np.int64)[owners]
    stamps, weekend = minutes // 60, weekdays > 4
    busy = ((hours >= 8) & (hours < 20)) + 2 * weekend
    resolution = int(resolutions_of(cells[:1])[0])
    district, turn = (
        parents(cells, resolution - 2),
        (following.astype(int) - arrivals) % 6 + 6 * ((following > 5) | (arrivals > 5)),
    )
    quarter = parents(cells, resolution - 1)
    kinds = [
        (1.0, (cells,)),
        (0.7, (cells, arrivals)),
        (0.7, (cells, arrivals, following)),
        (2.0, (turn,)),
        (0.5, (quarter,)),
        (0.3, (district, hours // 2)),
        (0.3, (hours,)),
        (0.15, (stamps,)),
        (0.2, (district, stamps)),
        # Overlapping spans of time, so that trips a minute apart share most of theirs.
        *((0.1, ((minutes + shift) // 20,)) for shift in (0, 10)),
        *((0.15, (quarter, (minutes + shift) // 60)) for shift in (0, 30)),
        (0.6, (cells, busy)),
        (0.4, (cells, arrivals, busy)),
        (0.3, (quarter, hours // 3, weekend)),
        (0.3, (hours, weekend)),
    ]
    blocks = []
    for weight, key in kinds:
        columns = pd.factorize(mix(*key))[0].astype(np.int32)
        blocks.append(sparse.csr_array((np.full(len(cells), weight, np.float32), columns, paths.offsets)))
    return sparse.hstack(blocks, format="csr")


def _robust_estimate(
    routes: sparse.csr_array, values: np.ndarray, asked: sparse.csr_array, penalty: float
) -> np.ndarray:
    """A ridge that is refitted with less weight on outliers, which brings it close to the median."""
    model = Ridge(penalty, solver="sparse_cg", tol=1e-3).fit(routes, values)
    for _ in range(2):
        error = np.abs(values - model.predict(routes))
        weights = 1 / np.maximum(error, np.median(error) + 1e-6)
        model.fit(routes, values, weights / weights.mean())
    return model.predict(asked)


def _route_estimates(lesson: Lesson, trips: Examples) -> np.ndarray:
    """Two columns: the route's parts add seconds, or they multiply them.

    Out of fold for the known trips, so that the trees learn how far to trust them on new ones.
    """
    count, seconds, lengths = len(lesson.known), np.maximum(lesson.known.labels, 1e-3), trips.paths.lengths
    adding, estimates = _route_matrix(lesson, trips), np.empty((len(trips), 2))
    multiplying = sparse.hstack([sparse.diags_array(lengths**-0.5) @ adding, 10 * np.log(lengths)[:, None]], "csr")
    folds = np.argsort(mix(np.arange(count), lesson.seed)) % (_FOLDS if count < 100_000 else 3)
    for held in [*(np.flatnonzero(folds == fold) for fold in np.unique(folds)), np.arange(count, len(trips))]:
        rest = np.setdiff1d(np.arange(count), held)
        estimates[held, 0] = _robust_estimate(adding[rest], seconds[rest], adding[held], 70)
        estimates[held, 1] = np.exp(_robust_estimate(multiplying[rest], np.log(seconds[rest]), multiplying[held], 5))
    return estimates.clip(np.quantile(seconds, 0.01), 2 * seconds.max())


def best(lesson: Lesson) -> Prediction:
    count, trips, seconds = len(lesson.known), lesson.known + lesson.test, lesson.known.labels
    estimates = _route_estimates(lesson, trips)
    route = estimates.mean(axis=1)
    parts = [
        route,
        estimates[:, 0] / route,
        route / trips.paths.lengths,
        _shape_features(lesson, trips.paths),
        _embedding_features(lesson, trips, 6),
    ]
    features = np.column_stack(parts).astype(np.float32)
    # The trees correct the route model by a factor.
    factors = np.log(np.maximum(seconds, 1e-3) / route[:count])
    settings: dict[str, Any] = {
        "objective": "huber",
        "alpha": 0.1,
        "metric": "l1",
        "min_data_in_leaf": 30,
        "learning_rate": 0.03,
    }
    rounds = trees.grow_until_worse(
        features[:count], factors, len(lesson.train), lesson.seed, **settings
    ).best_iteration
    booster = trees.grow(features[:count], factors, lesson.seed, rounds, **settings)
    return Prediction(route[count:] * np.exp(trees.predict(booster, features[count:])), chosen={"trees": rounds})
