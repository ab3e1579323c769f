"""What a model of next cells predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from obsr_core.grid.ragged import Ragged


@dataclass(frozen=True)
class Futures:
    """Several paths for each trip, likeliest first."""

    # A row for each path, trip after trip.
    paths: Ragged
    # A row for each trip, with the probability of each of its paths.
    chances: Ragged

    def take(self, trips: np.ndarray) -> "Futures":
        """Return the futures of the trips at these indices."""
        path_indices = self.chances.with_values(np.arange(len(self.paths))).take(trips)
        return Futures(self.paths.take(path_indices.values), self.chances.take(trips))


@dataclass(frozen=True)
class Forecast:
    """The predicted cells of each trip."""

    paths: Ragged
    # A row for each predicted cell, with the probabilities of the six moves that could have been made in its place.
    probabilities: np.ndarray
    # Where several were asked for. The first of each trip is its path.
    futures: Futures | None = None

    @classmethod
    def concatenate(cls, parts: Sequence["Forecast"]) -> "Forecast":
        """Return one forecast with the trips of all parts, in order."""
        paths = Ragged.concatenate([part.paths for part in parts])
        probabilities = np.vstack([part.probabilities for part in parts])
        futures = [part.futures for part in parts if part.futures]
        if not futures:
            return cls(paths, probabilities)
        future_paths = Ragged.concatenate([each.paths for each in futures])
        future_chances = Ragged.concatenate([each.chances for each in futures])
        return cls(paths, probabilities, Futures(future_paths, future_chances))

    def take(self, trips: np.ndarray) -> "Forecast":
        """Return the forecast of the trips at these indices."""
        probabilities = self.paths.with_values(self.probabilities).take(trips).values
        futures = self.futures.take(trips) if self.futures else None
        return Forecast(self.paths.take(trips), probabilities, futures)

    def arrays(self) -> list[np.ndarray]:
        """Return the arrays that tell it from any other forecast, for a fingerprint."""
        parts = [self.paths]
        if self.futures:
            parts += [self.futures.paths, self.futures.chances]
        return [array for part in parts for array in (part.values, part.offsets)]


Predicted: TypeAlias = np.ndarray | Forecast
