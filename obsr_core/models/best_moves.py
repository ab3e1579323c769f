"""Our strongest next-cell model: boosted trees rank the six neighbours by what earlier trips did."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_softmax, softmax

from obsr_core.grid.cells import cells_to_latlon, distinct, find, parents, resolutions_of
from obsr_core.grid.directions import DIRECTIONS
from obsr_core.grid.hashing import mix
from obsr_core.grid.rings import with_margin
from obsr_core.jobs import progress
from obsr_core.models import trees
from obsr_core.models.base import Examples, Lesson, Prediction
from obsr_core.models.continuing import continue_trips
from obsr_core.models.duration_trees import clock_features, leading_components
from obsr_core.models.markov import ORDER, MoveCounts, backed_off, route_contexts
from obsr_core.models.walks import UNIT, Walks, taken_moves

if TYPE_CHECKING:
    import lightgbm

_FOLDS = 10
_MOST_EXAMPLES = 180_000
_MOVES = UNIT[:DIRECTIONS]


def _sector(vectors: np.ndarray, count: int) -> np.ndarray:
    return np.floor(np.angle(vectors) / (2 * np.pi) * count + 0.51).astype(int) % count


def _contexts(walks: Walks, hours: np.ndarray) -> Iterator[np.ndarray]:
    yield from route_contexts(walks)
    cell, came, resolution = walks.cell, walks.move(), int(resolutions_of(walks.cell[:1])[0])
    yield mix(cell)
    yield mix(cell, walks.last_moves(8))
    yield mix(cell, walks.last_moves(12))
    for coarser in (0, 1, 2):
        yield mix(cell, came, parents(walks.origin, resolution - coarser))
    yield mix(cell, _sector(walks.offset, 12))
    yield mix(cell, came, _sector(walks.offset, 6), np.log2(np.abs(walks.offset) + 1.1).astype(int))
    yield mix(cell, _sector(walks.heading(4), 12))
    yield mix(cell, came, _sector(walks.heading(8), 12))
    yield mix(cell, came, hours[walks.trip] // 6)
    yield mix(parents(cell, resolution - 1), walks.last_moves(2))
    # Where the trip was some moves ago, whichever way the fixes zigzagged from there.
    for moves, coarseness in ((3, 1), (5, 1), (6, 2), (10, 3), (16, 4)):
        back = walks.heading(moves) / coarseness
        yield mix(cell, came, *(np.rint(2 * part + 100).astype(int) for part in (back.real, back.imag)))
    yield mix(walks.last_moves(4))
    yield mix(walks.last_moves(6))


class _Tally:
    """Move counts that can leave a fold of trips out, so that training looks like testing.

    Leaving out only the trip itself would not do: trees learn that a count one short of the usual is the answer.
    """

    def __init__(self, contexts: np.ndarray, moves: np.ndarray, folds: np.ndarray) -> None:
        self._all, self._by_fold = MoveCounts(contexts, moves), MoveCounts(mix(contexts, folds), moves)

    def __call__(self, contexts: np.ndarray, folds: np.ndarray | None) -> np.ndarray:
        return self._all(contexts) - (0 if folds is None else self._by_fold(mix(contexts, folds)))


class _Evidence:
    """What some trips say about each neighbour of a state."""

    def __init__(self, lesson: Lesson, trips: Examples) -> None:
        self._compass, paths = lesson.compass, trips.paths
        walks, moves = taken_moves(paths, lesson.compass)
        self._folds = (mix(np.arange(len(paths)), lesson.seed) % np.uint64(_FOLDS)).astype(int)
        folds, hours = self._folds[walks.trip], clock_features(trips.departure)[:, 0].astype(int)
        self._tallies = [_Tally(contexts, moves, folds) for contexts in _contexts(walks, hours)]
        self._leaving = self._tallies[ORDER]
        # Most streets run both ways, so trips read backwards add to what is known of them.
        back, back_moves = taken_moves(paths.reversed(), lesson.compass)
        self._reversed = [_Tally(c, back_moves, self._folds[back.trip]) for c in self._short_contexts(back)]
        self._cells = with_margin(np.append(distinct(lesson.known.paths.values), distinct(lesson.test.paths.values)), 1)
        self._passes, self._ends, self._starts = (
            self._by_cell_and_fold(cells, owners)
            for cells, owners in ((paths.values, paths.owners), (paths.last, slice(None)), (paths.first, slice(None)))
        )
        vectors = leading_components(lesson, self._cells, 4)
        self._vectors = np.vstack([vectors, np.zeros_like(vectors[:1])])

    def _by_cell_and_fold(self, cells: np.ndarray, trips: np.ndarray | slice) -> np.ndarray:
        """Column f counts the trips outside fold f, and the last column all trips. The last row is for no cell."""
        counts = np.zeros((len(self._cells) + 1, _FOLDS + 1), np.float32)
        np.add.at(counts, (find(self._cells, cells), self._folds[trips]), 1)
        return counts.sum(axis=1, keepdims=True) - counts

    @staticmethod
    def _short_contexts(walks: Walks) -> list[np.ndarray]:
        return [mix(walks.cell, walks.last_moves(count)) for count in (0, 1, 2, 3)]

    def features(self, walks: Walks, trips: Examples, is_known: bool) -> np.ndarray:
        """Six rows a state."""
        clock, own = clock_features(trips.departure), self._folds[walks.trip] if is_known else None
        counts = [
            tally(c, own) for tally, c in zip(self._tallies, _contexts(walks, clock[:, 0].astype(int)), strict=True)
        ]
        against = [tally(c, own) for tally, c in zip(self._reversed, self._short_contexts(walks), strict=True)]
        markov = backed_off(counts[:ORDER], 6)
        columns = [markov, markov - markov.max(axis=1, keepdims=True)]
        columns.append(backed_off(against[1:], 6))
        for table in [*counts, *against]:
            total = table.sum(axis=1, keepdims=True)
            columns += [(table + markov) / (total + 1), table]
        for heading in (*(walks.heading(count) for count in (1, 2, 4, 8)), walks.offset):
            columns.append((heading[:, None] * _MOVES.conj()).real / (np.abs(heading)[:, None] + 1e-3))
        columns += self._about_neighbours(walks, own) + self._onwards(walks, own)
        about_state = [
            walks.position,
            np.abs(walks.offset) / (walks.position + 1),
            clock[walks.trip, 0],
            *cells_to_latlon(walks.cell),
        ]
        about_state += [counts[index].sum(axis=1) for index in (1, 3, 5)]
        columns += [column[:, None] for column in about_state]
        return np.stack(np.broadcast_arrays(*columns), axis=2, dtype=np.float32).reshape(-1, len(columns))

    def _onwards(self, walks: Walks, folds: np.ndarray | None) -> list[np.ndarray]:
        """How well the trips that passed each neighbour, from anywhere, went on in this trip's direction."""
        around = self._compass.neighbours(walks.cell)
        counts = self._leaving(mix(around.ravel()), None if folds is None else np.repeat(folds, DIRECTIONS))
        counts = counts.reshape(*around.shape, DIRECTIONS)
        totals = counts.sum(axis=2)
        flow = counts @ _MOVES / (totals + 2)
        along = [
            (flow * (each / (np.abs(each) + 1e-3)).conj()[:, None]).real for each in (walks.heading(4), walks.offset)
        ]
        return [totals, *along, (flow * _MOVES.conj()).real]

    def _about_neighbours(self, walks: Walks, folds: np.ndarray | None) -> list[np.ndarray]:
        around = self._compass.neighbours(walks.cell)
        rows, column = find(self._cells, around), _FOLDS if folds is None else folds[:, None]
        passes, ends, starts = (table[rows, column] for table in (self._passes, self._ends, self._starts))
        steps_back = np.full(around.shape, 9)
        for back in range(8, 0, -1):
            steps_back[np.abs(walks.heading(back)[:, None] + _MOVES) < 0.1] = back
        shares = [total / (total.sum(axis=1, keepdims=True) + 1) for total in (passes, ends, starts)]
        return [*shares, ends / (passes + 5), steps_back, *np.moveaxis(self._vectors[rows], 2, 0)]


def _softmax_gradients(scores: np.ndarray, examples: "lightgbm.Dataset") -> tuple[np.ndarray, np.ndarray]:
    """The six rows of a state compete, as its neighbours do."""
    chances = softmax(scores.reshape(-1, DIRECTIONS), axis=1).ravel()
    return chances - examples.get_label(), chances * (1 - chances) + 1e-6


def _cross_entropy(scores: np.ndarray, examples: "lightgbm.Dataset") -> tuple[str, float, bool]:
    log_chances = log_softmax(scores.reshape(-1, DIRECTIONS), axis=1).ravel()
    return "cross-entropy", -DIRECTIONS * float(np.mean(log_chances * examples.get_label())), False


def _examples(
    lesson: Lesson, evidence: _Evidence, trips: Examples, most: int, is_known: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The features of about `most` moves at most, and which of each one's six rows was taken."""
    walks, moves = taken_moves(trips.paths, lesson.compass)
    rows = np.flatnonzero(mix(np.arange(len(walks)), lesson.seed) % len(walks) < most)
    return evidence.features(walks.take(rows), trips, is_known), (moves[rows, None] == np.arange(DIRECTIONS)).ravel()


def best(lesson: Lesson) -> Prediction:
    """It learns from moves all along the trips, so nothing tells it where they are cut, nor how much is left."""
    # Validation trips stay out of the counts at first. Else the trees seem to improve long after they have begun to
    # work out a fold's moves from what is missing of each total.
    evidence, most = _Evidence(lesson, lesson.train), _MOST_EXAMPLES
    progress.advance(1, 4)
    train = _examples(lesson, evidence, lesson.train, most, is_known=True)
    train_rows, validation = len(train[1]), _examples(lesson, evidence, lesson.validation, most // 9, is_known=False)
    features, taken = map(np.concatenate, zip(train, validation, strict=True))
    del train, validation
    settings = {
        "objective": _softmax_gradients,
        "metric": "none",
        "lambda_l2": 20,
        "learning_rate": 0.1,
        "num_leaves": 31,
        "min_data_in_leaf": 50,
        "feature_fraction": 0.3,
        "max_bin": 63,
    }
    booster = trees.grow_until_worse(features, taken, train_rows, lesson.seed, 600, _cross_entropy, **settings)

    evidence = _Evidence(lesson, lesson.known)

    def chances(walks: Walks) -> np.ndarray:
        parts = np.array_split(np.arange(len(walks)), -(-len(walks) // 50_000))
        rows = (evidence.features(walks.take(part), lesson.test, is_known=False) for part in parts)
        return softmax(np.concatenate([trees.predict(booster, part) for part in rows]).reshape(-1, DIRECTIONS), axis=1)

    return Prediction(continue_trips(lesson.questions, chances), chosen={"trees": booster.best_iteration})
