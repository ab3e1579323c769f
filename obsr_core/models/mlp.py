"""The paper's feed-forward baselines for prices and for counts, and the same network for classes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import logit, softmax
from torch import nn
from torch.nn import functional

from obsr_core import training
from obsr_core.items.places import Places
from obsr_core.models.base import TrainingData
from obsr_core.models.places import FittedOnPlaces


@dataclass(frozen=True, kw_only=True)
class FittedNetwork(FittedOnPlaces):
    network: nn.Module
    of_classes: bool
    # The network's outputs are in deviations from this centre.
    centre: float
    deviation: float

    def output(self, inputs: np.ndarray) -> np.ndarray:
        with torch.no_grad(), training.one_thread():
            values = self.network(training.tensor(inputs)).cpu().numpy().astype(float)
        if self.of_classes:
            return softmax(values, axis=1)
        return values[:, 0] * self.deviation + self.centre


def _network(inputs: int, outputs: int, mean_count: float | None, generator: torch.Generator) -> nn.Sequential:
    activation = nn.ReLU if mean_count is None else nn.Sigmoid
    output = nn.Linear(50, outputs)
    network = nn.Sequential(
        nn.Linear(inputs, 50),
        activation(),
        nn.Linear(50, 100),
        activation(),
        training.Dropout(0.2, generator),
        nn.Linear(100, 50),
        activation(),
        output,
    )
    if mean_count is not None:
        # Scaled counts are mostly near 0. Starting at 0.5, the L1 loss would drive the sigmoid into saturation.
        nn.init.constant_(output.bias, logit(np.clip(mean_count, 1e-4, 1 - 1e-4)))
        network.append(nn.Sigmoid())
    return network


def _criterion(data: TrainingData[Places]) -> Callable[[torch.Tensor, torch.Tensor], torch.Tensor]:
    if data.train.classes:
        return functional.cross_entropy
    return functional.l1_loss if data.counts else functional.smooth_l1_loss


def mlp(data: TrainingData[Places]) -> FittedNetwork:
    labels = data.train.labels
    of_classes = bool(data.train.classes)
    standardised = not (data.counts or of_classes)
    centre = float(labels.mean()) if standardised else 0.0
    deviation = float(labels.std() or 1) if standardised else 1.0
    inputs = training.tensor(data.known.vectors())
    targets = training.tensor(((data.known.label_columns() - centre) / deviation).astype(np.float32))
    criterion = _criterion(data)
    with training.initialising(data.seed) as generator:
        network = _network(inputs.shape[1], targets.shape[1], labels.mean() if data.counts else None, generator)
    random = np.random.default_rng(data.seed)

    def loss(batch: np.ndarray) -> Iterator[torch.Tensor]:
        rows = training.tensor(batch)
        yield criterion(network(inputs[rows]), targets[rows])

    def shuffled_batches() -> list[np.ndarray]:
        return training.in_batches(random.permutation(len(labels)))

    validation = training.in_batches(np.arange(len(labels), len(inputs)), 4096)
    losses = training.fit(network, loss, shuffled_batches, data.options["epochs"] or 0, validation)
    return FittedNetwork(network=network, of_classes=of_classes, centre=centre, deviation=deviation, losses=losses)
