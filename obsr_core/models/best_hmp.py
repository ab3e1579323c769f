"""Our strongest next-cell model: boosted trees rank the six neighbours by what earlier trips did."""

from collections.abc import Iterator

import numpy as np

from obsr_core.datasets.trips import HORIZON, history_lengths
from obsr_core.grid.cells import cells_to_latlon, distinct, find, parents, resolutions_of
from obsr_core.grid.directions import DIRECTIONS
from obsr_core.grid.hashing import mix
from obsr_core.grid.rings import with_margin
from obsr_core.jobs import progress
from obsr_core.models import trees
from obsr_core.models.base import Items, Lesson, Prediction
from obsr_core.models.markov import ORDER, MoveCounts, backed_off, route_contexts
from obsr_core.models.trees_tte import clock_features, leading_components
from obsr_core.models.walks import UNIT, Walks, continue_trips, taken_moves

_MOST_EXAMPLES = 120_000
# Predictions start at 85% of a trip, so the trees learn from moves that are nearly as late.
_EXAMPLES_FROM = 0.6
_LATE_FROM = 0.7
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


class _Tally:
    """Move counts that can leave a trip's own moves out, so that training looks like testing."""

    def __init__(self, contexts: np.ndarray, moves: np.ndarray, trips: np.ndarray, asked: np.ndarray) -> None:
        self._all = MoveCounts(contexts, moves)
        self._own = MoveCounts(mix(contexts[asked], trips[asked]), moves[asked])

    def __call__(self, contexts: np.ndarray, trips: np.ndarray | None) -> np.ndarray:
        return self._all(contexts) - (0 if trips is None else self._own(mix(contexts, trips)))


class _Evidence:
    """What the known trips say about each neighbour of a state."""

    def __init__(self, lesson: Lesson, walks: Walks, moves: np.ndarray, example_trips: np.ndarray) -> None:
        self._compass, paths = lesson.compass, lesson.known.paths
        own, hours = np.isin(walks.trip, example_trips), clock_features(lesson.known.departure)[:, 0].astype(int)
        left = paths.lengths[walks.trip] - walks.position - 1
        late = walks.position + 1 >= _LATE_FROM * paths.lengths[walks.trip]
        self._tallies = [_Tally(contexts, moves, walks.trip, own) for contexts in _contexts(walks, hours)]
        self._late = [_Tally(c[late], moves[late], walks.trip[late], own[late]) for c in self._late_contexts(walks)]
        self._left = [
            _Tally(mix(context, np.minimum(left, 8)), moves, walks.trip, own)
            for context in self._late_contexts(walks)[:2]
        ]
        self._cells = with_margin(np.append(distinct(paths.values), distinct(lesson.test.paths.values)), 1)
        passes, ends = (
            np.bincount(find(self._cells, c), minlength=len(self._cells) + 1) for c in (paths.values, paths.last)
        )
        self._passes, self._ends, self._paths = passes, ends, paths
        self._visits = np.sort(mix(paths.values, paths.owners)[np.isin(paths.owners, example_trips)])
        vectors = leading_components(lesson, self._cells, 4)
        self._vectors = np.vstack([vectors, np.zeros_like(vectors[:1])])

    @staticmethod
    def _late_contexts(walks: Walks) -> list[np.ndarray]:
        return [mix(walks.cell, walks.last_moves(count)) for count in (0, 1, 2, 3)]

    def features(self, walks: Walks, trips: Items, history: np.ndarray, is_known: bool) -> np.ndarray:
        """Six rows a state. `history` is each trip's number of cells before prediction starts."""
        clock, own = clock_features(trips.departure), walks.trip if is_known else None
        counts = [
            tally(c, own) for tally, c in zip(self._tallies, _contexts(walks, clock[:, 0].astype(int)), strict=True)
        ]
        late = [tally(c, own) for tally, c in zip(self._late, self._late_contexts(walks), strict=True)]
        # The length of the history tells about how many steps are left.
        left = np.rint((history[walks.trip] + 0.5) / 0.85 - walks.position - 1).clip(1, 8).astype(int)
        for tally, context in zip(self._left, self._late_contexts(walks), strict=False):
            late.append(sum(tally(mix(context, left + shift), own) for shift in (-1, 0, 1)))
        markov = backed_off(counts[:ORDER], 6)
        columns = [markov, markov - markov.max(axis=1, keepdims=True), backed_off([*counts[:3], *late[1:4]], 6)]
        for table in [*counts, *late]:
            total = table.sum(axis=1, keepdims=True)
            columns += [(table + markov) / (total + 1), table]
        for heading in (*(walks.heading(count) for count in (1, 2, 4, 8)), walks.offset):
            columns.append((heading[:, None] * _MOVES.conj()).real / (np.abs(heading)[:, None] + 1e-3))
        columns += self._about_neighbours(walks, is_known)
        about_state = [
            left,
            walks.position,
            np.abs(walks.offset) / (walks.position + 1),
            clock[walks.trip, 0],
            *cells_to_latlon(walks.cell),
        ]
        about_state += [counts[index].sum(axis=1) for index in (1, 3, 5)]
        columns += [column[:, None] for column in about_state]
        return np.stack(np.broadcast_arrays(*columns), axis=2, dtype=np.float32).reshape(-1, len(columns))

    def _about_neighbours(self, walks: Walks, is_known: bool) -> list[np.ndarray]:
        around = self._compass.neighbours(walks.cell)
        rows = find(self._cells, around)
        passes, ends = self._passes[rows], self._ends[rows]
        if is_known:
            visits = mix(around, walks.trip[:, None])
            passes = passes - (np.searchsorted(self._visits, visits, "right") - np.searchsorted(self._visits, visits))
            ends = ends - (self._paths.last[walks.trip, None] == around)
        steps_back = np.full(around.shape, 9)
        for back in range(8, 0, -1):
            steps_back[np.abs(walks.heading(back)[:, None] + _MOVES) < 0.1] = back
        shares = [total / (total.sum(axis=1, keepdims=True) + 1) for total in (passes, ends)]
        return [*shares, ends / (passes + 5), steps_back, *np.moveaxis(self._vectors[rows], 2, 0)]


def best(lesson: Lesson) -> Prediction:
    known, lengths = lesson.known, lesson.known.paths.lengths
    walks, moves = taken_moves(known.paths, lesson.compass)
    history = history_lengths(lengths)
    first = np.maximum(np.floor(_EXAMPLES_FROM * lengths), history - HORIZON)
    examples = np.flatnonzero(
        (walks.position + 1 >= first[walks.trip]) & (walks.position + 1 < history[walks.trip] + HORIZON)
    )
    if len(examples) > _MOST_EXAMPLES:
        examples = examples[mix(walks.trip[examples], lesson.seed) % len(examples) < _MOST_EXAMPLES]
    evidence = _Evidence(lesson, walks, moves, np.unique(walks.trip[examples]))
    progress.advance(1, 4)
    features = evidence.features(walks.take(examples), known, history, is_known=True)
    taken = (moves[examples, None] == np.arange(DIRECTIONS)).ravel()
    train_rows = DIRECTIONS * int((walks.trip[examples] < len(lesson.train)).sum())
    settings = {
        "objective": "binary",
        "num_leaves": 63,
        "min_data_in_leaf": 50,
        "feature_fraction": 0.3,
        "max_bin": 127,
    }
    booster = trees.grow_until_worse(features, taken, train_rows, lesson.seed, 600, **settings)

    def chances(walks: Walks) -> np.ndarray:
        parts = np.array_split(np.arange(len(walks)), -(-len(walks) // 50_000))
        rows = (
            evidence.features(walks.take(part), lesson.test, lesson.test.paths.lengths, is_known=False)
            for part in parts
        )
        return np.concatenate([trees.predict(booster, part) for part in rows]).reshape(-1, DIRECTIONS)

    return Prediction(
        continue_trips(lesson.test.paths, lesson.compass, chances), chosen={"trees": booster.best_iteration}
    )
