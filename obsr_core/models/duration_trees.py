"""Travel times from boosted trees: a quick probe, and our strongest model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from obsr_core.grid.directions import Compass
from obsr_core.items.trips import Trips
from obsr_core.models import trees
from obsr_core.models.base import Fitted, TrainingData
from obsr_core.models.routes import RouteParts, RouteTimes, out_of_fold_estimates
from obsr_core.models.trip_features import Components, clock_features, shape_features

_CORRECTING: dict[str, Any] = {
    "objective": "huber",
    "alpha": 0.1,
    "metric": "l1",
    "min_data_in_leaf": 30,
    "learning_rate": 0.03,
}


def _probe_features(trips: Trips, components: Components) -> np.ndarray:
    columns = [trips.paths.lengths, clock_features(trips.departure), components.of_trips(trips)]
    return np.column_stack(columns).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class BoostedDurations(Fitted[Trips]):
    components: Components
    booster: Any

    def predict(self, items: Trips) -> np.ndarray:
        return np.maximum(trees.predict(self.booster, _probe_features(items, self.components)), 0)


def boosted(data: TrainingData[Trips]) -> BoostedDurations:
    components = Components(data, 16)
    features = _probe_features(data.known, components)
    settings = trees.for_a_probe(features.shape[1])
    booster = trees.grow_until_worse(
        features, data.known.labels, len(data.train), data.seed, objective="l1", **settings
    )
    return BoostedDurations(components=components, booster=booster, chosen={"trees": booster.best_iteration})


def _best_features(trips: Trips, estimates: np.ndarray, compass: Compass, components: Components) -> np.ndarray:
    route_s = estimates.mean(axis=1)
    of_route = [route_s, estimates[:, 0] / route_s, route_s / trips.paths.lengths]
    columns = [*of_route, shape_features(trips.paths, compass), _probe_features(trips, components)]
    return np.column_stack(columns).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class CorrectedRoutes(Fitted[Trips]):
    """The route model, corrected by a factor that trees give."""

    compass: Compass
    parts: RouteParts
    times: RouteTimes
    components: Components
    booster: Any

    def predict(self, items: Trips) -> np.ndarray:
        estimates = self.times.estimates(self.parts.matrix(items), items.paths.lengths)
        features = _best_features(items, estimates, self.compass, self.components)
        return estimates.mean(axis=1) * np.exp(trees.predict(self.booster, features))


def best(data: TrainingData[Trips]) -> CorrectedRoutes:
    known = data.known
    compass = data.train.compass
    parts = RouteParts(known, compass)
    matrix = parts.matrix(known)
    estimates = out_of_fold_estimates(matrix, known, data.seed)
    components = Components(data, 6)
    features = _best_features(known, estimates, compass, components)
    log_factors = np.log(np.maximum(known.labels, 1e-3) / estimates.mean(axis=1))
    rounds = trees.grow_until_worse(features, log_factors, len(data.train), data.seed, **_CORRECTING).best_iteration
    return CorrectedRoutes(
        compass=compass,
        parts=parts,
        times=RouteTimes.fit(matrix, known, np.arange(len(known))),
        components=components,
        booster=trees.grow(features, log_factors, data.seed, rounds, **_CORRECTING),
        chosen={"trees": rounds},
    )
