"""Networks that estimate a travel time: the paper's LSTM, and a Transformer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from obsr_core import training
from obsr_core.grid.directions import Compass
from obsr_core.items.trips import Trips
from obsr_core.models.attention import WIDTH, PathTransformer
from obsr_core.models.base import Fitted, TrainingData
from obsr_core.models.sequences import HIDDEN, CellVectors, by_length, padded_indices, within_memory

_PATIENCE = 5
# Attention grows with the square of a path's length, so a longer path is read in parts of this many cells.
_WINDOW = 256


class DurationNetwork(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, HIDDEN, num_layers=2, batch_first=True)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(HIDDEN, 1))

    def forward(self, vectors: torch.Tensor, _: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        states, _ = self.lstm(vectors)
        return self.head(states[torch.arange(len(states)), lengths - 1])[:, 0]


class DurationTransformer(nn.Module):
    """It gives each cell a time, and adds them up."""

    def __init__(self, inputs: int, generator: torch.Generator, usual_length: float) -> None:
        super().__init__()
        self.states = PathTransformer(inputs, generator, causal=False)
        self.head = nn.Linear(WIDTH, 1)
        self.offset = nn.Parameter(-torch.ones(()))
        self._usual_length = usual_length

    def forward(self, vectors: torch.Tensor, arrivals: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        parts = []
        for start in range(0, vectors.shape[1], _WINDOW):
            part = slice(start, start + _WINDOW)
            left = (lengths - start).clamp(min=1)
            parts.append(self.states(vectors[:, part], arrivals[:, part], lengths=left)[0])
        real = torch.arange(vectors.shape[1], device=lengths.device) < lengths[:, None]
        return ((self.head(torch.cat(parts, dim=1))[..., 0] + 1) * real).sum(dim=1) / self._usual_length + self.offset


class _Batches:
    """Some trips, ready to be passed to a network a few at a time."""

    def __init__(self, trips: Trips, compass: Compass) -> None:
        self.vectors = CellVectors(trips)
        self.lengths = trips.paths.lengths
        self._paths = self.vectors.indexed(trips.paths)
        self._arrivals = compass.arrivals(trips.paths)

    def through(self, network: nn.Module, rows: np.ndarray) -> torch.Tensor:
        flat, lengths = padded_indices(self._paths, rows)
        vectors = self.vectors(self._paths.values[flat])
        return network(vectors, training.tensor(self._arrivals[flat]), training.tensor(lengths))


@dataclass(frozen=True, kw_only=True)
class FittedDurations(Fitted[Trips]):
    network: nn.Module
    compass: Compass
    # The network's outputs are in deviations from the mean.
    mean_s: float
    deviation_s: float

    def predict(self, items: Trips) -> np.ndarray:
        batches = _Batches(items, self.compass)
        values = np.empty(len(items))
        with torch.no_grad(), training.one_thread():
            for rows in by_length(np.arange(len(items)), batches.lengths):
                values[rows] = batches.through(self.network, rows).cpu().numpy()
        return np.maximum(values * self.deviation_s + self.mean_s, 0)


def lstm(data: TrainingData[Trips]) -> FittedDurations:
    batches = _Batches(data.known, data.train.compass)
    with training.initialising(data.seed):
        network = DurationNetwork(batches.vectors.width)
    return _fit(data, batches, network, patience=_PATIENCE)


def transformer(data: TrainingData[Trips]) -> FittedDurations:
    batches = _Batches(data.known, data.train.compass)
    with training.initialising(data.seed) as generator:
        network = DurationTransformer(batches.vectors.width, generator, float(data.train.paths.lengths.mean()))
    return _fit(data, batches, network, annealed=True)


def _fit(data: TrainingData[Trips], batches: _Batches, network: nn.Module, **settings: Any) -> FittedDurations:
    mean_s = float(data.train.labels.mean())
    deviation_s = float(data.train.labels.std() or 1)
    targets = ((data.known.labels - mean_s) / deviation_s).astype(np.float32)
    train, validation = np.split(np.arange(len(data.known)), [len(data.train)])
    random = np.random.default_rng(data.seed)

    def loss(batch: np.ndarray) -> Iterator[torch.Tensor]:
        for rows in within_memory(batch, batches.lengths):
            errors = batches.through(network, rows) - training.tensor(targets[rows])
            yield errors.abs().sum() / len(batch)

    def shuffled_batches() -> list[np.ndarray]:
        return training.length_buckets(train, batches.lengths, random)

    epochs = data.options["epochs"] or 0
    losses = training.fit(network, loss, shuffled_batches, epochs, by_length(validation, batches.lengths), **settings)
    return FittedDurations(
        network=network, compass=data.train.compass, mean_s=mean_s, deviation_s=deviation_s, losses=losses
    )
