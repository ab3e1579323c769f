"""What models of places share."""

from dataclasses import dataclass

import numpy as np

from obsr_core.items.places import BLOCK_LEVELS, Places
from obsr_core.models.base import Fitted, TrainingData

NEARBY_LABELS = "nearby labels"
POSITION = "position"
_VALUES_A_CHUNK = 4_000_000


@dataclass(frozen=True, kw_only=True)
class FittedOnPlaces(Fitted[Places]):
    """It predicts in two steps, so that a map can say which inputs are unusual, and which it relies on."""

    # What the first columns of the inputs stand for. The others are columns of the places' vectors: these, or else all.
    leading: tuple[str, ...] = ()
    dimensions: np.ndarray | None = None

    def inputs(self, places: Places) -> np.ndarray:
        """Return a row of numbers for each place."""
        return places.vectors()

    def output(self, inputs: np.ndarray) -> np.ndarray:
        """Return a number, or a row of class probabilities, for each row of inputs."""
        raise NotImplementedError

    def predict(self, items: Places) -> np.ndarray:
        return np.concatenate([self.output(self.inputs(chunk)) for chunk in in_chunks(items)])


def in_chunks(places: Places) -> list[Places]:
    """Return the places in parts whose vectors take a bounded amount of memory."""
    width = max(places.take(np.arange(1)).vectors().shape[1], 100)
    size = _VALUES_A_CHUNK // width
    if len(places) <= size:
        return [places]
    return [places.take(rows) for rows in np.split(np.arange(len(places)), range(size, len(places), size))]


def from_label_columns(columns: np.ndarray, of_classes: bool) -> np.ndarray:
    """Return predictions of `Places.label_columns` as numbers, or as probabilities."""
    if not of_classes:
        return columns[:, 0]
    scores = columns.clip(1e-6)
    return scores / scores.sum(axis=1, keepdims=True)


def tuning_blocks(data: TrainingData[Places]) -> np.ndarray | None:
    """Return, under a block split, which known places a model should hold out together when it tunes itself."""
    levels = data.options["block_levels"]
    return data.known.blocks(min(levels, BLOCK_LEVELS)) if levels else None
