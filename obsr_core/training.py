"""Internal: the torch training loop that embedders and models share."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn
from torch.optim.adam import adam

from obsr_core.errors import ObsrError
from obsr_core.jobs import progress

BATCH = 32
_LEARNING_RATE = 0.001

# Given the items of a batch, parts of its loss that add up to the whole. Each is differentiated before the
# next is computed, which bounds the memory that a batch of long trips takes.
Loss = Callable[[np.ndarray], Iterable[torch.Tensor]]
Curve = list[dict[str, float]]


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensor(array: np.ndarray) -> torch.Tensor:
    return torch.as_tensor(np.require(array, requirements=["C", "W"]), device=device())


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """One thread is faster than several on batches this small. The caller's torch state is put back."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            yield np.random.default_rng(seed)
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)


def in_batches(items: np.ndarray, size: int = BATCH) -> list[np.ndarray]:
    return np.split(items, range(size, len(items), size))


def length_buckets(items: np.ndarray, lengths: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Shuffled batches of trips of similar length, so that little is spent on padding."""
    blurred = lengths[items] * random.uniform(0.9, 1.1, len(items))
    batches = in_batches(items[np.argsort(blurred, kind="stable")])
    return [batches[index] for index in random.permutation(len(batches))]


class Adam:
    """torch's fused Adam without its Optimizer class, which imports the compiler: 3 s on every run."""

    def __init__(self, network: nn.Module) -> None:
        self._parameters: list[torch.Tensor] = list(network.parameters())
        self._means, self._squares = ([torch.zeros_like(p) for p in self._parameters] for _ in range(2))
        self._steps = [torch.zeros((), device=p.device) for p in self._parameters]

    def step(self) -> None:
        """Apply the gradients, and clear them."""
        gradients = [p.grad for p in self._parameters if p.grad is not None]
        with torch.no_grad():
            adam(
                self._parameters, gradients, self._means, self._squares, [], self._steps, fused=True,
                lr=_LEARNING_RATE, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False,
            )  # fmt: skip
        for parameter in self._parameters:
            parameter.grad = None


def fit(
    network: nn.Module,
    loss: Loss,
    batches: Callable[[], list[np.ndarray]],
    epochs: int,
    validation: list[np.ndarray] | None = None,
    patience: int | None = None,
) -> Curve:
    """Train with Adam, and leave the network in evaluation mode with its best validation epoch."""
    optimiser = Adam(network.to(device()))
    curve: Curve = []
    best_loss, best_epoch, best_state = math.inf, 0, None
    for epoch in range(1, epochs + 1):
        network.train()
        total, todo = torch.zeros((), device=device()), batches()
        for number, batch in enumerate(todo):
            for part in loss(batch):
                part.backward()
                total += part.detach()
            optimiser.step()
            if number % 50 == 0:
                progress.advance(epoch - 1 + number / len(todo), epochs)
        network.eval()
        point = {"epoch": epoch, "train": total.item() / len(todo)}
        if validation:
            with torch.no_grad():
                sums = [len(batch) * float(part) for batch in validation for part in loss(batch)]
            point["validation"] = sum(sums) / sum(map(len, validation))
        if not all(map(math.isfinite, point.values())):
            raise ObsrError(f"The loss was not finite in epoch {epoch}. Check the embedding for extreme values.")
        progress.losses(curve := [*curve, point])
        if validation and point["validation"] < best_loss:
            best_loss, best_epoch, best_state = point["validation"], epoch, copy.deepcopy(network.state_dict())
        if patience and epoch - best_epoch >= patience:
            break
    if best_state:
        network.load_state_dict(best_state)
    return curve
