"""A variable-order Markov model of moves, which backs off to shorter routes where a long one is rare."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from obsr_core.grid.cells import find
from obsr_core.grid.directions import DIRECTIONS, Compass
from obsr_core.grid.hashing import mix
from obsr_core.grid.ragged import Ragged
from obsr_core.items.trips import CutTrips
from obsr_core.jobs import progress
from obsr_core.models.base import TrainingData
from obsr_core.models.continuing import MoveModel
from obsr_core.models.walks import Walks, taken_moves

ORDER = 6
_BACK_OFF_WEIGHTS = (1, 2, 4, 8, 16, 32)
_MOST_TUNING_MOVES = 200_000


class MoveCounts:
    """How often each of the six moves followed each context. A context is a 61-bit hash."""

    def __init__(self, contexts: np.ndarray, moves: np.ndarray) -> None:
        self._keys = np.empty(0, np.uint64)
        # One entry more than the keys, which answers for those that are not among them.
        self._counts = np.zeros(1, np.float32)
        self.add(contexts, moves)

    def add(self, contexts: np.ndarray, moves: np.ndarray) -> None:
        keys, counts = np.unique(contexts << np.uint64(3) | moves, return_counts=True)
        rows = find(self._keys, keys)
        new = rows < 0
        self._counts[rows[~new]] += counts[~new]
        indices = np.searchsorted(self._keys, keys[new])
        self._keys = np.insert(self._keys, indices, keys[new])
        self._counts = np.insert(self._counts, indices, counts[new])

    def __call__(self, contexts: np.ndarray) -> np.ndarray:
        distinct, codes = np.unique(contexts << np.uint64(3), return_inverse=True)
        return self._counts[find(self._keys, distinct[:, None] | np.arange(DIRECTIONS, dtype=np.uint64))][codes]


def route_contexts(walks: Walks) -> Iterator[np.ndarray]:
    """Yield contexts from general to specific: the last turn anywhere, then this cell after ever longer routes."""
    yield mix(walks.last_moves(2))
    for moves in range(1, ORDER):
        yield mix(walks.cell, walks.last_moves(moves))


def backed_off(counts: list[np.ndarray], weight: float) -> np.ndarray:
    """Return probabilities from each level's counts, plus `weight` imagined trips that follow the level below."""
    probabilities = np.full(counts[0].shape, 1 / DIRECTIONS, np.float32)
    for level in counts:
        probabilities = (level + weight * probabilities) / (level.sum(axis=1, keepdims=True) + weight)
    return probabilities


def _tables(paths: Ragged, compass: Compass) -> list[MoveCounts]:
    """Count chunk by chunk, so that memory grows with the routes and not with the trips."""
    tables = [MoveCounts(np.empty(0, np.uint64), np.empty(0, np.uint8)) for _ in range(ORDER)]
    for chunk in paths.chunks():
        walks, moves = taken_moves(chunk, compass)
        for table, contexts in zip(tables, route_contexts(walks), strict=True):
            table.add(contexts, moves)
    return tables


def _counts(tables: list[MoveCounts], walks: Walks) -> list[np.ndarray]:
    return [table(contexts) for table, contexts in zip(tables, route_contexts(walks), strict=True)]


@dataclass(frozen=True, kw_only=True)
class Markov(MoveModel):
    train: list[MoveCounts]
    validation: list[MoveCounts]
    back_off_weight: float

    def probabilities(self, walks: Walks, trips: CutTrips) -> np.ndarray:
        counts = map(np.add, _counts(self.train, walks), _counts(self.validation, walks))
        return backed_off(list(counts), self.back_off_weight)


def markov(data: TrainingData[CutTrips]) -> Markov:
    compass = data.train.compass
    train = _tables(data.train.paths, compass)
    progress.advance(1, 2)
    walks, moves = taken_moves(next(data.validation.paths.chunks(_MOST_TUNING_MOVES)), compass)
    counts = _counts(train, walks)

    def log_likelihood(weight: float) -> float:
        return np.log(backed_off(counts, weight)[np.arange(len(moves)), moves]).sum()

    weight = max(_BACK_OFF_WEIGHTS, key=log_likelihood)
    return Markov(
        compass=compass,
        futures=data.options["futures"],
        train=train,
        validation=_tables(data.validation.paths, compass),
        back_off_weight=weight,
        chosen={"back_off_weight": weight},
    )
