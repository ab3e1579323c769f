"""Hex2Vec (Woźniak and Szymański 2021): a skip-gram on the grid, with a cell's tag counts as its word."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional

from obsr_core import training
from obsr_core.features.counts import TagCounts
from obsr_core.grid.cells import NO_CELL, find
from obsr_core.grid.rings import adjacent, disks, with_margin

_NEAR_RINGS = 2
# With the usual 32 triples, a step costs more than its arithmetic. The rate grows with the root of the batch.
_BATCH = 256
_RATE = 0.003


class Triples:
    """Each cell with each of its neighbours, and a cell from beyond its two rings. All are rows of `cells`."""

    def __init__(self, anchors: np.ndarray) -> None:
        # The margin gives even one isolated cell neighbours and negatives.
        self.cells = with_margin(anchors, 1 if len(anchors) > 100 else _NEAR_RINGS + 1)
        around = adjacent(anchors)
        self._owner, _ = np.nonzero(around != NO_CELL)
        self._anchors, self._positives = (
            find(self.cells, anchors)[self._owner],
            find(self.cells, around[around != NO_CELL]),
        )
        self._near = find(self.cells, disks(anchors, _NEAR_RINGS).padded(19)).astype(np.int32)

    def draw(self, random: np.random.Generator) -> np.ndarray:
        negatives, todo = np.zeros(len(self._owner), int), np.arange(len(self._owner))
        while len(todo):
            negatives[todo] = random.integers(len(self.cells), size=len(todo))
            todo = todo[(self._near[self._owner[todo]] == negatives[todo, None]).any(axis=1)]
        return random.permutation(np.column_stack([self._anchors, self._positives, negatives]))


class Network(nn.Module):
    """Three linear layers. A cell has few of the tags, so the first adds up the weights of those alone."""

    def __init__(self, tags: int, size: int) -> None:
        super().__init__()
        first = nn.Linear(tags, 150)
        self.weights, self.bias = nn.Parameter(first.weight.detach().T.contiguous()), first.bias
        # In place, since getting fresh memory takes longer than these steps do.
        self.rest = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(150, 75), nn.ReLU(inplace=True), nn.Linear(75, size))

    def forward(self, inputs: sparse.csr_array) -> torch.Tensor:
        return self.rest(_SparseProduct.apply(inputs, self.weights).add_(self.bias))


class _SparseProduct(torch.autograd.Function):
    """SciPy's product, which on a CPU is faster than torch's embedding_bag."""

    @staticmethod
    def forward(context: Any, inputs: sparse.csr_array, weights: torch.Tensor) -> torch.Tensor:
        context.inputs = inputs
        return training.tensor(inputs @ weights.detach().cpu().numpy())

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, training.tensor(context.inputs.T @ gradient.cpu().numpy())


@dataclass(frozen=True)
class Encoder:
    network: nn.Module
    counts: TagCounts

    def encode(self, cells: np.ndarray) -> np.ndarray:
        with torch.no_grad(), training.one_thread():
            parts = [self.network(self.counts.of(part).log1p()).cpu() for part in training.in_batches(cells, 4096)]
        return torch.cat(parts).numpy()


def train(cells: np.ndarray, counts: TagCounts, size: int, epochs: int, seed: int) -> Encoder:
    triples = Triples(cells)
    inputs = counts.of(triples.cells).log1p()
    signs = training.tensor(np.array([1, -1], np.float32))
    with training.initialising(seed):
        network = Network(inputs.shape[1], size)

    def loss(batch: np.ndarray) -> Iterator[torch.Tensor]:
        vectors = network(inputs[batch.ravel()]).unflatten(0, batch.shape)
        anchors, others = vectors.split([1, 2], dim=1)
        logits = (anchors * others).sum(dim=2)
        yield -functional.logsigmoid(logits * signs).mean()

    random = np.random.default_rng(seed)
    training.fit(network, loss, lambda: training.in_batches(triples.draw(random), _BATCH), epochs, rate=_RATE)
    return Encoder(network, counts)
