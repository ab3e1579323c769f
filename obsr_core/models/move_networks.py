"""Networks that classify each move's direction: the paper's LSTM with causal self-attention, and a Transformer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from obsr_core import training
from obsr_core.grid.cells import distance_m
from obsr_core.grid.directions import DIRECTIONS, NO_MOVE, Compass
from obsr_core.grid.ragged import Ragged
from obsr_core.items.base import Vectors
from obsr_core.items.trips import CutTrips
from obsr_core.models.attention import WIDTH, Memory, PathTransformer
from obsr_core.models.base import TrainingData
from obsr_core.models.continuing import MoveModel, Queries, continue_trips
from obsr_core.models.sequences import HIDDEN, CellVectors, by_length, padded_indices, within_memory
from obsr_core.models.walks import Walks
from obsr_core.scoring.forecasts import Forecast

GEO_WEIGHT = 0.7
# Attention grows with the square of a path's length, so a longer path is seen in windows of this many cells.
WINDOW = 256
_HEADS = 4

# From vectors, the moves that led to them, and a memory of the cells before: logits of the next moves, and a memory.
Network = Callable[[torch.Tensor, torch.Tensor, Memory | None], tuple[torch.Tensor, Memory]]


class MoveNetwork(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, HIDDEN, num_layers=2, batch_first=True)
        self.project = nn.Linear(HIDDEN, 3 * HIDDEN)
        self.merge = nn.Linear(HIDDEN, HIDDEN)
        self.classify = nn.Linear(HIDDEN, DIRECTIONS)

    def forward(self, vectors: torch.Tensor, _: Any, memory: Memory | None = None) -> tuple[torch.Tensor, Memory]:
        """With a memory, `vectors` holds the one cell that follows it."""
        carried = tuple(state.transpose(0, 1).contiguous() for state in memory[:2]) if memory else None
        states, (hidden, cell) = self.lstm(vectors, carried)
        queries, keys, values = self.project(states).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        if memory:
            keys = torch.cat([memory[2], keys], dim=2)
            values = torch.cat([memory[3], values], dim=2)
        attended = functional.scaled_dot_product_attention(queries, keys, values, is_causal=not memory)
        logits = self.classify(states + self.merge(attended.transpose(1, 2).flatten(2)))
        return logits, [hidden.transpose(0, 1), cell.transpose(0, 1), keys, values]


class MoveTransformer(nn.Module):
    def __init__(self, inputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.states = PathTransformer(inputs, generator, causal=True)
        self.classify = nn.Linear(WIDTH, DIRECTIONS)

    def forward(
        self, vectors: torch.Tensor, arrivals: torch.Tensor, memory: Memory | None = None
    ) -> tuple[torch.Tensor, Memory]:
        states, memory = self.states(vectors, arrivals, memory)
        return self.classify(states), memory


def miss_costs(cells: np.ndarray, compass: Compass) -> np.ndarray:
    """Return, by cell, true move and predicted move, log1p of the kilometres between the cells that they reach."""
    around = compass.neighbours(cells)
    return np.nan_to_num(np.log1p(distance_m(around[:, :, None], around[:, None, :]) / 1000)).astype(np.float32)


def hybrid_loss(logits: torch.Tensor, moves: torch.Tensor, costs: torch.Tensor) -> torch.Tensor:
    """Summed over steps. The geo term is an expectation under the predicted probabilities, so it has a gradient."""
    log_probabilities = logits.log_softmax(dim=1)
    entropy = functional.nll_loss(log_probabilities, moves, reduction="sum")
    return (1 - GEO_WEIGHT) * entropy + GEO_WEIGHT * (log_probabilities.exp() * costs).sum()


def _windows(paths: Ragged) -> Ragged:
    """Return flat indices of the cells that a move follows, in rows of up to WINDOW."""
    departures = paths.with_values(np.arange(len(paths.values))).between(0, paths.lengths - 1)
    return Ragged(
        departures.values, np.append(np.flatnonzero(departures.positions % WINDOW == 0), len(departures.values))
    )


@dataclass(frozen=True, kw_only=True)
class FittedMoves(MoveModel):
    network: Network

    def predict(self, items: CutTrips) -> Forecast:
        with torch.no_grad(), training.one_thread():
            return decode(self.network, items.embedding, self.queries(items))


def lstm(data: TrainingData[CutTrips]) -> FittedMoves:
    vectors = CellVectors(data.known)
    with training.initialising(data.seed):
        network = MoveNetwork(vectors.width)
    return _fit(data, vectors, network, hybrid_loss)


def transformer(data: TrainingData[CutTrips]) -> FittedMoves:
    vectors = CellVectors(data.known)
    with training.initialising(data.seed) as generator:
        network = MoveTransformer(vectors.width, generator)

    def entropy(logits: torch.Tensor, moves: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(logits, moves, reduction="sum")

    return _fit(data, vectors, network, entropy, rate=0.002, annealed=True)


def _fit(
    data: TrainingData[CutTrips],
    vectors: CellVectors,
    network: nn.Module,
    summed_loss: Callable[..., torch.Tensor],
    **settings: Any,
) -> FittedMoves:
    compass = data.train.compass
    cell_indices = vectors.indexed(data.known.paths).values
    arrivals = compass.arrivals(data.known.paths)
    next_moves = np.roll(arrivals, -1)
    costs = miss_costs(vectors.cells, compass)
    windows = _windows(data.known.paths)
    lengths = windows.lengths
    is_train = windows.first < len(data.train.paths.values)
    random = np.random.default_rng(data.seed)

    def loss(batch: np.ndarray) -> Iterator[torch.Tensor]:
        for rows in within_memory(batch, lengths):
            slots, sizes = padded_indices(windows, rows)
            flat = windows.values[slots]
            is_real = (np.arange(flat.shape[1]) < sizes[:, None]) & (next_moves[flat] != NO_MOVE)
            logits = network(vectors(cell_indices[flat]), training.tensor(arrivals[flat]))[0]
            logits = logits.flatten(0, 1)[training.tensor(np.flatnonzero(is_real))]
            made = next_moves[flat[is_real]].astype(np.int64)
            cost_of_each_move = training.tensor(costs[cell_indices[flat[is_real]], made])
            yield summed_loss(logits, training.tensor(made), cost_of_each_move) / lengths[batch].sum()

    def shuffled_batches() -> list[np.ndarray]:
        return training.length_buckets(np.flatnonzero(is_train), lengths, random)

    validation = by_length(np.flatnonzero(~is_train), lengths)
    losses = training.fit(network, loss, shuffled_batches, data.options["epochs"] or 0, validation, **settings)
    return FittedMoves(network=network, compass=compass, futures=data.options["futures"], losses=losses)


def decode(network: Network, embedding: Vectors, queries: Queries) -> Forecast:
    """Return the network's forecast. Histories of one length go together, so that nothing is padded."""
    lengths = queries.histories.lengths
    cells_in_memory = np.minimum(lengths, WINDOW) * queries.futures
    batches: list[np.ndarray] = []
    for length in np.unique(lengths):
        batches += within_memory(np.flatnonzero(lengths == length), cells_in_memory)
    parts = [_decode_batch(network, embedding, queries.take(rows)) for rows in batches]
    return Forecast.concatenate(parts).take(np.argsort(np.concatenate(batches)))


def _decode_batch(network: Network, embedding: Vectors, queries: Queries) -> Forecast:
    memory: Memory = []

    def probabilities(walks: Walks) -> np.ndarray:
        if memory:
            cells = walks.cell[:, None]
            arrivals = walks.move()[:, None]
        else:
            cells = queries.histories.values.reshape(len(walks), -1)[:, -WINDOW:]
            arrivals = queries.compass.arrivals(queries.histories).reshape(len(walks), -1)[:, -WINDOW:]
        vectors = training.tensor(embedding(cells.ravel()).reshape(*cells.shape, -1))
        logits, memory[:] = network(vectors, training.tensor(arrivals), memory)
        return logits[:, -1].softmax(dim=1).cpu().numpy()

    def follow(rows: np.ndarray) -> None:
        memory[:] = [part[training.tensor(rows)] for part in memory]

    return continue_trips(queries, probabilities, follow=follow)
