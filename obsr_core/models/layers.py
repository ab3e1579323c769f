"""A trained feed-forward network as plain arrays, which can be saved, and predicts without torch."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from obsr_core.models.places import FittedOnPlaces
from obsr_core.storage.objects import savable


@savable("network")
@dataclass(frozen=True, kw_only=True)
class FittedNetwork(FittedOnPlaces):
    # The weights and the biases of each layer.
    layers: tuple[tuple[np.ndarray, np.ndarray], ...]
    # For counts every layer ends in a sigmoid. Else the hidden ones end in a ReLU.
    of_counts: bool
    of_classes: bool
    # The network's outputs are in deviations from this centre.
    centre: float
    deviation: float

    def output(self, inputs: np.ndarray) -> np.ndarray:
        values = inputs
        for number, (weights, biases) in enumerate(self.layers, 1):
            values = values @ weights.T + biases
            if self.of_counts:
                values = expit(values)
            elif number < len(self.layers):
                values = values.clip(0)
        values = values.astype(float)
        if self.of_classes:
            return softmax(values, axis=1)
        return values[:, 0] * self.deviation + self.centre
