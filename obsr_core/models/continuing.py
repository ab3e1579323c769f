"""From a model's probabilities of the next move to whole paths: the likeliest at each step, or several futures."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from obsr_core.grid.cells import NO_CELL
from obsr_core.grid.directions import DIRECTIONS, Compass
from obsr_core.grid.ragged import Ragged
from obsr_core.items.trips import CutTrips
from obsr_core.models.base import Fitted
from obsr_core.models.walks import Walks
from obsr_core.scoring.forecasts import Forecast, Futures

# From some states of walks to a row of six weights each, one for each move.
MoveWeights = Callable[[Walks], np.ndarray]
# It hears which rows of one step's states the rows of the next step's continue.
Follow = Callable[[np.ndarray], None]
_TRIPS_A_SEARCH = 20_000


@dataclass(frozen=True)
class Queries:
    """Histories to continue, by how many steps each, and in how many ways."""

    histories: Ragged
    steps: np.ndarray
    futures: int
    compass: Compass

    def take(self, rows: np.ndarray) -> Queries:
        return replace(self, histories=self.histories.take(rows), steps=self.steps[rows])


@dataclass(frozen=True, kw_only=True)
class MoveModel(Fitted[CutTrips]):
    """A model of next cells. It gives the probabilities of one move, and is asked again after each."""

    compass: Compass
    futures: int

    def probabilities(self, walks: Walks, trips: CutTrips) -> np.ndarray:
        """Return a row of six for each state. `walks.trip` says which of the trips a state belongs to."""
        raise NotImplementedError

    def queries(self, trips: CutTrips) -> Queries:
        return Queries(trips.paths, trips.steps, self.futures, self.compass)

    def predict(self, items: CutTrips) -> Forecast:
        return continue_trips(self.queries(items), lambda walks: self.probabilities(walks, items))


def continue_trips(
    queries: Queries,
    weights: MoveWeights,
    random: np.random.Generator | None = None,
    follow: Follow = lambda rows: None,
) -> Forecast:
    """Return the likeliest continuations of the histories. With `random`, moves are drawn instead."""
    walks = Walks.at_ends(queries.histories, queries.compass)
    if queries.futures == 1:
        return _greedy(queries, walks, weights, random)
    parts = np.array_split(np.arange(len(walks)), -(-len(walks) // _TRIPS_A_SEARCH))
    return Forecast.concatenate([_beams(queries, walks.take(part), weights, random, follow) for part in parts])


def _next_cells(queries: Queries, walks: Walks, weights: MoveWeights) -> tuple[np.ndarray, np.ndarray]:
    """Return each state's neighbours, and their probabilities."""
    neighbours = queries.compass.neighbours(walks.cell)
    possible = (weights(walks) + 1e-12) * (neighbours != NO_CELL)
    return neighbours, possible / possible.sum(axis=1, keepdims=True)


def _greedy(queries: Queries, walks: Walks, weights: MoveWeights, random: np.random.Generator | None) -> Forecast:
    paths = Ragged.from_lengths(np.zeros(queries.steps.sum(), np.uint64), queries.steps)
    by_step = np.zeros((len(paths.values), DIRECTIONS), np.float32)
    for step in range(queries.steps.max()):
        walks = walks.take(queries.steps[walks.trip] > step)
        neighbours, probabilities = _next_cells(queries, walks, weights)
        ranked = probabilities if random is None else probabilities / random.exponential(size=probabilities.shape)
        moves = ranked.argmax(axis=1)
        walks = walks.after(moves, neighbours[np.arange(len(walks)), moves])
        paths.values[paths.offsets[walks.trip] + step] = walks.cell
        by_step[paths.offsets[walks.trip] + step] = probabilities
    return Forecast(paths, by_step)


def _beams(
    queries: Queries, walks: Walks, weights: MoveWeights, random: np.random.Generator | None, follow: Follow
) -> Forecast:
    """Return the result of a beam search. Rows go by trip, and then from the likeliest path down."""
    trips = len(walks)
    steps = int(queries.steps.max())
    log_probability = np.zeros(trips)
    cells = np.empty((trips, 0), np.uint64)
    by_step = np.empty((trips, 0, DIRECTIONS), np.float32)
    for _ in range(steps):
        neighbours, probabilities = _next_cells(queries, walks, weights)
        with np.errstate(divide="ignore"):
            candidates = (log_probability[:, None] + np.log(probabilities)).reshape(trips, -1)
        ranked = candidates if random is None else candidates + random.gumbel(size=candidates.shape)
        # A pentagon has five neighbours, so at least so many candidates are real.
        width = min(queries.futures, 5 * len(walks) // trips)
        best = np.argsort(-ranked, axis=1, kind="stable")[:, :width]
        rows, moves = np.divmod((best + candidates.shape[1] * np.arange(trips)[:, None]).ravel(), DIRECTIONS)
        log_probability = np.take_along_axis(candidates, best, axis=1).ravel()
        walks = walks.take(rows).after(moves, neighbours[rows, moves])
        cells = np.column_stack([cells[rows], walks.cell])
        by_step = np.concatenate([by_step[rows], probabilities[rows, None]], axis=1, dtype=np.float32)
        follow(rows)
    width = len(walks) // trips
    paths = Ragged.from_lengths(cells.ravel(), np.full(len(cells), steps))
    futures = Futures(paths, Ragged.from_lengths(np.exp(log_probability).astype(np.float32), np.full(trips, width)))
    return Forecast(paths.take(futures.chances.offsets[:-1]), by_step[::width].reshape(-1, DIRECTIONS), futures)
