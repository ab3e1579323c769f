"""A variable-order Markov model of moves, which backs off to shorter routes where a long one is rare."""

from collections.abc import Iterator

import numpy as np

from obsr_core.grid.cells import find
from obsr_core.grid.directions import DIRECTIONS
from obsr_core.grid.hashing import mix
from obsr_core.jobs import progress
from obsr_core.models.base import Lesson, Prediction
from obsr_core.models.walks import Walks, continue_trips, taken_moves

ORDER = 6
_BACK_OFF_WEIGHTS = (1, 2, 4, 8, 16, 32)
_MOST_TUNING_MOVES = 200_000


class MoveCounts:
    """How often each of the six moves followed each context. A context is a 61-bit hash."""

    def __init__(self, contexts: np.ndarray, moves: np.ndarray) -> None:
        self._keys, counts = np.unique(contexts << np.uint64(3) | moves, return_counts=True)
        self._counts = np.append(counts, 0).astype(np.float32)

    def __call__(self, contexts: np.ndarray) -> np.ndarray:
        distinct, codes = np.unique(contexts << np.uint64(3), return_inverse=True)
        return self._counts[find(self._keys, distinct[:, None] | np.arange(DIRECTIONS, dtype=np.uint64))][codes]


def route_contexts(walks: Walks) -> Iterator[np.ndarray]:
    """From general to specific: the last turn anywhere, then this cell after ever longer routes."""
    yield mix(walks.last_moves(2))
    for moves in range(1, ORDER):
        yield mix(walks.cell, walks.last_moves(moves))


def backed_off(counts: list[np.ndarray], weight: float) -> np.ndarray:
    """Each level's counts, plus `weight` imagined trips that follow the level below."""
    chances = np.full(counts[0].shape, 1 / DIRECTIONS, np.float32)
    for level in counts:
        chances = (level + weight * chances) / (level.sum(axis=1, keepdims=True) + weight)
    return chances


def _tables(walks: Walks, moves: np.ndarray) -> list[MoveCounts]:
    return [MoveCounts(contexts, moves) for contexts in route_contexts(walks)]


def _counts(tables: list[MoveCounts], walks: Walks) -> list[np.ndarray]:
    return [table(contexts) for table, contexts in zip(tables, route_contexts(walks), strict=True)]


def markov(lesson: Lesson) -> Prediction:
    train = _tables(*taken_moves(lesson.train.paths, lesson.compass))
    progress.advance(1, 2)
    walks, moves = taken_moves(lesson.validation.paths, lesson.compass)
    rows = np.arange(0, len(walks), -(-len(walks) // _MOST_TUNING_MOVES))
    counts = _counts(train, walks.take(rows))
    weight = max(
        _BACK_OFF_WEIGHTS, key=lambda w: np.log(backed_off(counts, w)[np.arange(len(rows)), moves[rows]]).sum()
    )
    validation = _tables(walks, moves)

    def chances(walks: Walks) -> np.ndarray:
        return backed_off(list(map(np.add, _counts(train, walks), _counts(validation, walks))), weight)

    return Prediction(continue_trips(lesson.test.paths, lesson.compass, chances), chosen={"back_off_weight": weight})
