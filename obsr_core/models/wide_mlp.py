"""CityRep's probe: one hidden layer of 1,024 units, on vectors of length one.

Its weights and its batches are those that `torch.manual_seed` and a shuffling `DataLoader` give, so scores equal the
published ones. The gradients are written out, into memory that is reused, which is several times as fast.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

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
    def __init__(self, width: int, outputs: int, of_classes: bool) -> None:
        first = nn.Linear(width, _HIDDEN)
        last = nn.Linear(_HIDDEN, outputs)
        # The first layer's biases are the weights of a last input, which is always one.
        self._first = torch.column_stack([first.weight, first.bias]).detach().to(training.device())
        self._last = last.weight.detach().to(training.device())
        self._offset = last.bias.detach().to(training.device())
        self.parameters = [self._first, self._last, self._offset]
        self._of_classes = of_classes

    def _outputs(self, hidden: torch.Tensor) -> torch.Tensor:
        return functional.linear(hidden, self._last, self._offset)

    def _loss(self, outputs: torch.Tensor, labels: torch.Tensor) -> float:
        criterion = functional.cross_entropy if self._of_classes else functional.mse_loss
        return float(criterion(outputs, labels))

    def loss(self, inputs: torch.Tensor, labels: torch.Tensor) -> float:
        return self._loss(self._outputs(functional.linear(inputs, self._first).relu_()), labels)

    def set_gradients(self, inputs: torch.Tensor, labels: torch.Tensor) -> float:
        """Return a batch's loss, and leave its gradient with each parameter."""
        hidden = functional.linear(inputs, self._first).relu_()
        outputs = self._outputs(hidden)
        errors = outputs.softmax(dim=1) - labels if self._of_classes else 2 * (outputs - labels)
        errors /= len(labels)
        self._offset.grad = errors.sum(dim=0)
        self._last.grad = errors.T @ hidden
        is_active = hidden.sign_()
        if self._of_classes:
            self._first.grad = (errors @ self._last).mul_(is_active).T @ inputs
        else:
            self._first.grad = (is_active.T @ (errors * inputs)).mul_(self._last.T)
        return self._loss(outputs, labels)

    def layers(self) -> tuple[tuple[np.ndarray, np.ndarray], ...]:
        first, last, offset = (parameter.cpu().numpy().copy() for parameter in self.parameters)
        return (first[:, :-1], first[:, -1]), (last, offset)


def _drawn_seed(generator: torch.Generator) -> int:
    return int(torch.empty((), dtype=torch.int64).random_(generator=generator))


def shuffled_batches(count: int, generator: torch.Generator) -> tuple[torch.Tensor, ...]:
    """Return an epoch's batches. Each pass over a loader draws a seed for its workers, validation's too."""
    _drawn_seed(generator)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(_drawn_seed(generator)))
    _drawn_seed(generator)
    return order.split(_BATCH)


def _tensors(places: Places, widths: tuple[int, ...]) -> tuple[torch.Tensor, torch.Tensor]:
    vectors = _of_length_one(places.vectors(), widths)
    inputs = np.column_stack([vectors, np.ones(len(places), np.float32)])
    return training.tensor(inputs), training.tensor(places.label_columns().astype(np.float32))


@training.one_thread()
def wide_mlp(data: TrainingData[Places]) -> WideNetwork:
    inputs, labels = _tensors(data.train, data.widths)
    validation = list(zip(*(each.split(_BATCH) for each in _tensors(data.validation, data.widths)), strict=True))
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
