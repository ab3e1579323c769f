"""What earlier trips say about each of the six moves that a trip could make next."""

from collections.abc import Iterator

import numpy as np

from obsr_core.grid.cells import NO_CELL, cells_to_latlon, find, parents, resolutions_of
from obsr_core.grid.directions import DIRECTIONS, Compass
from obsr_core.grid.hashing import mix
from obsr_core.items.trips import Trips
from obsr_core.models.markov import ORDER, MoveCounts, backed_off, route_contexts
from obsr_core.models.trip_features import Components, clock_features
from obsr_core.models.walks import UNIT, Walks, taken_moves

_FOLDS = 10
_MOVES = UNIT[:DIRECTIONS]


def _sector(vectors: np.ndarray, count: int) -> np.ndarray:
    return np.floor(np.angle(vectors) / (2 * np.pi) * count + 0.51).astype(int) % count


def _contexts(walks: Walks, hours: np.ndarray) -> Iterator[np.ndarray]:
    yield from route_contexts(walks)
    cell = walks.cell
    came = walks.move()
    resolution = int(resolutions_of(cell[:1])[0])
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
        self._all = MoveCounts(contexts, moves)
        self._by_fold = MoveCounts(mix(contexts, folds), moves)

    def __call__(self, contexts: np.ndarray, folds: np.ndarray | None) -> np.ndarray:
        return self._all(contexts) - (0 if folds is None else self._by_fold(mix(contexts, folds)))


def _short_contexts(walks: Walks) -> list[np.ndarray]:
    return [mix(walks.cell, walks.last_moves(count)) for count in range(4)]


def _hours(trips: Trips) -> np.ndarray:
    return clock_features(trips.departure)[:, 0]


class Evidence:
    """The moves of some trips, counted in many contexts."""

    def __init__(self, trips: Trips, compass: Compass, components: Components, seed: int) -> None:
        self._compass = compass
        self._components = components
        self._folds = (mix(np.arange(len(trips)), seed) % np.uint64(_FOLDS)).astype(int)
        paths = trips.paths

        walks, moves = taken_moves(paths, compass)
        contexts = _contexts(walks, _hours(trips).astype(int))
        self._tallies = [_Tally(context, moves, self._folds[walks.trip]) for context in contexts]
        self._leaving = self._tallies[ORDER]
        # Most streets run both ways, so trips read backwards add to what is known of them.
        walks, moves = taken_moves(paths.reversed(), compass)
        self._reversed = [_Tally(context, moves, self._folds[walks.trip]) for context in _short_contexts(walks)]

        self._cells = trips.footprint()
        self._passes = self._by_cell_and_fold(paths.values, self._folds[paths.owners])
        self._ends = self._by_cell_and_fold(paths.last, self._folds)
        self._starts = self._by_cell_and_fold(paths.first, self._folds)

    def _by_cell_and_fold(self, cells: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Return counts whose column f is of the trips outside fold f, and the last of all. The last row is zeros."""
        counts = np.zeros((len(self._cells) + 1, _FOLDS + 1), np.float32)
        np.add.at(counts, (find(self._cells, cells), folds), 1)
        return counts.sum(axis=1, keepdims=True) - counts

    def features(self, walks: Walks, trips: Trips, are_counted: bool) -> np.ndarray:
        """Return six rows for each state. Where the trips are the counted ones, each one's own fold is left out."""
        hours = _hours(trips)
        folds = self._folds[walks.trip] if are_counted else None
        contexts = _contexts(walks, hours.astype(int))
        counts = [tally(context, folds) for tally, context in zip(self._tallies, contexts, strict=True)]
        against = [tally(context, folds) for tally, context in zip(self._reversed, _short_contexts(walks), strict=True)]
        markov = backed_off(counts[:ORDER], 6)

        columns = [markov, markov - markov.max(axis=1, keepdims=True), backed_off(against[1:], 6)]
        for table in [*counts, *against]:
            total = table.sum(axis=1, keepdims=True)
            columns += [(table + markov) / (total + 1), table]
        for heading in (*(walks.heading(count) for count in (1, 2, 4, 8)), walks.offset):
            columns.append((heading[:, None] * _MOVES.conj()).real / (np.abs(heading)[:, None] + 1e-3))
        neighbours = self._compass.neighbours(walks.cell)
        columns += self._about_neighbours(walks, neighbours, folds)
        columns += self._vectors(trips, neighbours)
        columns += self._onwards(walks, neighbours, folds)

        directness = np.abs(walks.offset) / (walks.position + 1)
        about_state = [walks.position, directness, hours[walks.trip], *cells_to_latlon(walks.cell)]
        about_state += [counts[level].sum(axis=1) for level in (1, 3, 5)]
        columns += [column[:, None] for column in about_state]
        return np.stack(np.broadcast_arrays(*columns), axis=2, dtype=np.float32).reshape(-1, len(columns))

    def _about_neighbours(self, walks: Walks, neighbours: np.ndarray, folds: np.ndarray | None) -> list[np.ndarray]:
        rows = find(self._cells, neighbours)
        column = _FOLDS if folds is None else folds[:, None]
        passes, ends, starts = (table[rows, column] for table in (self._passes, self._ends, self._starts))
        steps_back = np.full(neighbours.shape, 9)
        for back in range(8, 0, -1):
            steps_back[np.abs(walks.heading(back)[:, None] + _MOVES) < 0.1] = back
        shares = [total / (total.sum(axis=1, keepdims=True) + 1) for total in (passes, ends, starts)]
        return [*shares, ends / (passes + 5), steps_back]

    def _vectors(self, trips: Trips, neighbours: np.ndarray) -> list[np.ndarray]:
        cells, rows = np.unique(neighbours, return_inverse=True)
        values = self._components.of_cells(trips.embedding, cells)
        values[cells == NO_CELL] = 0
        return list(np.moveaxis(values[rows.reshape(neighbours.shape)], 2, 0))

    def _onwards(self, walks: Walks, neighbours: np.ndarray, folds: np.ndarray | None) -> list[np.ndarray]:
        """Return how well the trips that passed each neighbour, from anywhere, went on in this trip's direction."""
        counts = self._leaving(mix(neighbours.ravel()), None if folds is None else np.repeat(folds, DIRECTIONS))
        counts = counts.reshape(*neighbours.shape, DIRECTIONS)
        totals = counts.sum(axis=2)
        flow = counts @ _MOVES / (totals + 2)
        columns = [totals]
        for heading in (walks.heading(4), walks.offset):
            direction = heading / (np.abs(heading) + 1e-3)
            columns.append((flow * direction.conj()[:, None]).real)
        return [*columns, (flow * _MOVES.conj()).real]
