"""What can be predicted for trips with no embedding, and next to no learning."""

from dataclasses import dataclass

import numpy as np

from obsr_core.grid.directions import DIRECTIONS
from obsr_core.items.trips import CutTrips, Trips
from obsr_core.models.base import Fitted, TrainingData
from obsr_core.models.continuing import MoveModel, continue_trips
from obsr_core.models.walks import UNIT, Walks
from obsr_core.scoring.forecasts import Forecast


@dataclass(frozen=True, kw_only=True)
class ConstantSpeed(Fitted[Trips]):
    seconds_a_cell: float

    def predict(self, items: Trips) -> np.ndarray:
        return items.paths.lengths * self.seconds_a_cell


def speed(data: TrainingData[Trips]) -> ConstantSpeed:
    seconds = float(np.median(data.known.labels / data.known.paths.lengths))
    return ConstantSpeed(seconds_a_cell=seconds, chosen={"seconds_a_cell": seconds})


@dataclass(frozen=True, kw_only=True)
class RandomMoves(MoveModel):
    seed: int

    def predict(self, items: CutTrips) -> Forecast:
        def equal(walks: Walks) -> np.ndarray:
            return np.ones((len(walks), DIRECTIONS))

        return continue_trips(self.queries(items), equal, np.random.default_rng(self.seed))


def random(data: TrainingData[CutTrips]) -> RandomMoves:
    return RandomMoves(compass=data.train.compass, futures=data.options["futures"], seed=data.seed)


class StraightOn(MoveModel):
    def probabilities(self, walks: Walks, trips: CutTrips) -> np.ndarray:
        # The last move breaks ties.
        heading = walks.heading(3) + 0.01 * walks.heading(1)
        alignment = (heading[:, None] * UNIT[:DIRECTIONS].conj()).real
        return np.eye(DIRECTIONS)[alignment.argmax(axis=1)]


def straight(data: TrainingData[CutTrips]) -> StraightOn:
    """Return a model that keeps its heading. It has no probabilities, and so one future."""
    return StraightOn(compass=data.train.compass, futures=1)
