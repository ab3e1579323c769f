"""Our strongest next-cell model: boosted trees rank the six neighbours by what earlier trips did."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from obsr_core.grid.directions import DIRECTIONS
from obsr_core.grid.hashing import mix
from obsr_core.items.trips import CutTrips
from obsr_core.jobs import progress
from obsr_core.models import trees
from obsr_core.models.base import TrainingData
from obsr_core.models.continuing import MoveModel
from obsr_core.models.move_evidence import Evidence
from obsr_core.models.trip_features import Components
from obsr_core.models.walks import Walks, taken_moves

_MOST_EXAMPLES = 180_000
_STATES_A_PASS = 50_000


def _softmax_gradients(scores: np.ndarray, examples: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient and the curvature of a loss in which a state's six rows compete, as its neighbours do."""
    probabilities = softmax(scores.reshape(-1, DIRECTIONS), axis=1).ravel()
    return probabilities - examples.get_label(), probabilities * (1 - probabilities) + 1e-6


def _cross_entropy(scores: np.ndarray, examples: Any) -> tuple[str, float, bool]:
    log_probabilities = log_softmax(scores.reshape(-1, DIRECTIONS), axis=1).ravel()
    return "cross-entropy", -DIRECTIONS * float(np.mean(log_probabilities * examples.get_label())), False


_SETTINGS: dict[str, Any] = {
    "objective": _softmax_gradients,
    "metric": "none",
    "lambda_l2": 20,
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 50,
    "feature_fraction": 0.3,
    "max_bin": 63,
}


@dataclass(frozen=True, kw_only=True)
class RankedMoves(MoveModel):
    evidence: Evidence
    booster: Any

    def probabilities(self, walks: Walks, trips: CutTrips) -> np.ndarray:
        scores = []
        for rows in np.array_split(np.arange(len(walks)), -(-len(walks) // _STATES_A_PASS)):
            features = self.evidence.features(walks.take(rows), trips, are_counted=False)
            scores.append(trees.predict(self.booster, features))
        return softmax(np.concatenate(scores).reshape(-1, DIRECTIONS), axis=1)


def _booster(data: TrainingData[CutTrips], components: Components) -> Any:
    # Validation trips stay out of the counts. Else the trees seem to improve long after they have begun to work out
    # a fold's moves from what is missing of each total.
    evidence = Evidence(data.train, data.train.compass, components, data.seed)
    progress.advance(1, 4)
    features, taken = [], []
    for trips, most in ((data.train, _MOST_EXAMPLES), (data.validation, _MOST_EXAMPLES // 9)):
        walks, moves = taken_moves(trips.paths, data.train.compass)
        sample = np.flatnonzero(mix(np.arange(len(walks)), data.seed) % len(walks) < most)
        features.append(evidence.features(walks.take(sample), trips, are_counted=trips is data.train))
        taken.append((moves[sample, None] == np.arange(DIRECTIONS)).ravel())
    joined = np.concatenate(features)
    features.clear()
    return trees.grow_until_worse(
        joined, np.concatenate(taken), len(taken[0]), data.seed, 600, _cross_entropy, **_SETTINGS
    )


def best(data: TrainingData[CutTrips]) -> RankedMoves:
    """Learn from moves all along the trips, so that nothing tells the trees where they are cut, or how much is left."""
    components = Components(data, 4)
    booster = _booster(data, components)
    return RankedMoves(
        compass=data.train.compass,
        futures=data.options["futures"],
        evidence=Evidence(data.known, data.train.compass, components, data.seed),
        booster=booster,
        chosen={"trees": booster.best_iteration},
    )
