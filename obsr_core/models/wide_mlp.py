"""CityRep's probe: one hidden layer of 1,024 units, on vectors of length one.

Its weights and its batches are those that `torch.manual_seed` and a shuffling `DataLoader` give, so scores equal the
published ones. The gradients are written out, into memory that is reused, which is about twice as fast.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import log_softmax, softmax
from torch import nn

from obsr_core import training
from obsr_core.errors import ObsrError
from obsr_core.items.places import Places
from obsr_core.jobs import progress
from obsr_core.models.base import TrainingData
from obsr_core.models.layers import FittedNetwork

_HIDDEN = 1024
_BATCH = 512
_RATE = 0.001
_MOST_EPOCHS = 100
_PATIENCE = 10
_LEAST_GAIN = 1e-8


@dataclass(frozen=True, kw_only=True)
class WideNetwork(FittedNetwork):
    widths: tuple[int, ...]

    def inputs(self, places: Places) -> np.ndarray:
        return _of_length_one(places.vectors(), self.widths)


def _of_length_one(vectors: np.ndarray, widths: tuple[int, ...]) -> np.ndarray:
    """Embeddings that are joined count alike, whatever their units."""
    parts = np.split(vectors, np.cumsum(widths)[:-1], axis=1)
    scaled = [part / np.linalg.norm(part, axis=1, keepdims=True).clip(1e-12) for part in parts]
    return np.hstack(scaled) / np.float32(len(parts) ** 0.5)


class _Network:
    """Its arrays share their memory with tensors, so that torch's Adam steps them."""

    def __init__(self, width: int, outputs: int, of_classes: bool) -> None:
        first = nn.Linear(width, _HIDDEN)
        last = nn.Linear(_HIDDEN, outputs)
        # The first layer's biases are the weights of a last input, which is always one.
        weights = (torch.column_stack([first.weight, first.bias]), last.weight, last.bias)
        self.parameters = [each.detach() for each in weights]
        self._first, self._last, self._offset = (each.numpy() for each in self.parameters)
        self._gradients = [np.zeros_like(each.numpy()) for each in self.parameters]
        for parameter, gradient in zip(self.parameters, self._gradients, strict=True):
            parameter.grad = torch.from_numpy(gradient)
        self._of_classes = of_classes
        self._memory = np.empty((2, _HIDDEN * _BATCH), np.float32)

    def _scratch(self, which: int, units: int, items: int) -> np.ndarray:
        return self._memory[which, : units * items].reshape(units, items)

    def _forward(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the hidden units, with a row for each, and the outputs, with a row for each item."""
        hidden = np.matmul(self._first, inputs.T, out=self._scratch(0, _HIDDEN, len(inputs)))
        torch.from_numpy(hidden).relu_()
        return hidden, (self._last @ hidden).T + self._offset

    def _loss(self, outputs: np.ndarray, labels: np.ndarray) -> float:
        if self._of_classes:
            return float(-(log_softmax(outputs, axis=1) * labels).sum() / len(labels))
        return float(np.mean((outputs - labels) ** 2))

    def loss(self, inputs: np.ndarray, labels: np.ndarray) -> float:
        return self._loss(self._forward(inputs)[1], labels)

    def set_gradients(self, inputs: np.ndarray, labels: np.ndarray) -> float:
        """Return a batch's loss, and leave its gradient with each parameter."""
        of_first, of_last, of_offset = self._gradients
        hidden, outputs = self._forward(inputs)
        errors = softmax(outputs, axis=1) - labels if self._of_classes else 2 * (outputs - labels)
        errors /= len(labels)
        of_offset[:] = errors.sum(axis=0)
        of_last[:] = (hidden @ errors).T

        # A unit that is silent for the whole batch has no gradient. On smooth embeddings, many are.
        live = np.flatnonzero(of_last.any(axis=0))
        is_active = np.take(hidden, live, axis=0, out=self._scratch(1, len(live), len(inputs)), mode="clip")
        torch.from_numpy(is_active).sign_()
        of_first[:] = 0
        if self._of_classes:
            is_active *= np.matmul(self._last.T[live], errors.T, out=self._scratch(0, len(live), len(inputs)))
            of_first[live] = is_active @ inputs
        else:
            of_first[live] = (is_active @ (errors * inputs)) * self._last.T[live]
        return self._loss(outputs, labels)

    def layers(self) -> tuple[tuple[np.ndarray, np.ndarray], ...]:
        first = self._first.copy()
        return (first[:, :-1], first[:, -1]), (self._last.copy(), self._offset.copy())


def _drawn_seed(generator: torch.Generator) -> int:
    return int(torch.empty((), dtype=torch.int64).random_(generator=generator))


def shuffled_batches(count: int, generator: torch.Generator) -> list[np.ndarray]:
    """Return an epoch's batches. Each pass over a loader draws a seed for its workers, validation's too."""
    _drawn_seed(generator)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(_drawn_seed(generator)))
    _drawn_seed(generator)
    return training.in_batches(order.numpy(), _BATCH)


def _arrays(places: Places, widths: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    vectors = _of_length_one(places.vectors(), widths)
    inputs = np.column_stack([vectors, np.ones(len(places), np.float32)])
    return inputs, places.label_columns().astype(np.float32)


@training.one_thread()
def wide_mlp(data: TrainingData[Places]) -> WideNetwork:
    inputs, labels = _arrays(data.train, data.widths)
    in_batches = [training.in_batches(each, _BATCH) for each in _arrays(data.validation, data.widths)]
    validation = list(zip(*in_batches, strict=True))
    of_classes = bool(data.train.classes)
    with training.initialising(data.seed) as generator:
        network = _Network(inputs.shape[1] - 1, labels.shape[1], of_classes)
    optimiser = torch.optim.Adam(network.parameters, _RATE, fused=True)

    curve: training.Curve = []
    best_loss = np.inf
    best_epoch = 0
    for epoch in range(1, _MOST_EPOCHS + 1):
        losses = []
        for rows in shuffled_batches(len(inputs), generator):
            losses.append(network.set_gradients(inputs[rows], labels[rows]))
            optimiser.step()
        # The protocol takes the plain mean of the batches' means, although the last batch is smaller.
        loss = float(np.mean([network.loss(*batch) for batch in validation]))
        if not np.isfinite(loss):
            raise ObsrError(f"The loss was not finite in epoch {epoch}. Check the embedding for extreme values.")
        curve.append({"epoch": epoch, "train": float(np.mean(losses)), "validation": loss})
        progress.losses(curve)
        if loss < best_loss - _LEAST_GAIN:
            best_loss = loss
            best_epoch = epoch
            layers = network.layers()
        if epoch - best_epoch >= _PATIENCE:
            break
    return WideNetwork(
        layers=layers,
        widths=data.widths,
        of_counts=False,
        of_classes=of_classes,
        centre=0.0,
        deviation=1.0,
        losses=curve,
    )
