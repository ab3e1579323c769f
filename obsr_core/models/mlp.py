"""The paper's feed-forward baselines for prices and for counts, and the same network for classes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from scipy.special import logit
from torch import nn
from torch.nn import functional

from obsr_core import training
from obsr_core.items.places import Places
from obsr_core.models.base import TrainingData
from obsr_core.models.layers import FittedNetwork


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
    if not data.counts:
        return functional.smooth_l1_loss
    if data.options["empty"] == "zero":
        # The L1 loss asks for the median, which is zero nearly everywhere once the empty cells count.
        return partial(functional.poisson_nll_loss, log_input=False)
    return functional.l1_loss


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
    linear = [layer for layer in network.cpu() if isinstance(layer, nn.Linear)]
    return FittedNetwork(
        layers=tuple((layer.weight.detach().numpy(), layer.bias.detach().numpy()) for layer in linear),
        of_counts=data.counts,
        of_classes=of_classes,
        centre=centre,
        deviation=deviation,
        losses=losses,
    )
