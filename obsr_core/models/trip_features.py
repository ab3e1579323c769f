"""What trees are told about a trip."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA

from obsr_core.grid.cells import cells_to_latlon, find
from obsr_core.grid.directions import Compass
from obsr_core.grid.hashing import mix
from obsr_core.grid.ragged import Ragged
from obsr_core.grid.sphere import bearing_deg, haversine_m
from obsr_core.items.base import Vectors
from obsr_core.items.trips import Trips
from obsr_core.models.base import TrainingData
from obsr_core.models.walks import UNIT

_CELLS_A_PASS = 20_000
_A_MONDAY = np.datetime64("1970-01-05")


def clock_features(departure: np.ndarray) -> np.ndarray:
    """Return three columns: the hour of the day, the day of the week, and the date."""
    hours = (departure - _A_MONDAY) / np.timedelta64(1, "h")
    return np.column_stack([hours % 24, hours // 24 % 7, hours / 24])


class Components:
    """The directions in which the vectors of the training trips' cells differ most.

    Each of several joined embeddings has its own, or a wide one would drown a narrow one.
    """

    def __init__(self, data: TrainingData[Any], count: int) -> None:
        cells = data.train.footprint()
        sample = data.train.embedding(cells[:: -(-len(cells) // _CELLS_A_PASS)])
        self._starts = np.cumsum(data.widths[:-1], dtype=int)
        # A constant embedding has no variance to share out.
        with np.errstate(invalid="ignore", divide="ignore"):
            self._of_parts = [
                PCA(min(count, *part.shape), random_state=data.seed).fit(part)
                for part in np.split(sample, self._starts, axis=1)
            ]

    def _of_vectors(self, vectors: np.ndarray) -> np.ndarray:
        # In single precision, a cell's last digits would depend on which other cells it is asked about with.
        parts = np.split(vectors.astype(float), self._starts, axis=1)
        return np.hstack([pca.transform(part) for pca, part in zip(self._of_parts, parts, strict=True)])

    def of_cells(self, embedding: Vectors, cells: np.ndarray) -> np.ndarray:
        parts = np.array_split(cells, -(-len(cells) // _CELLS_A_PASS))
        return np.vstack([self._of_vectors(embedding(part)) for part in parts], dtype=np.float32)

    def of_trips(self, trips: Trips) -> np.ndarray:
        """Return the components' mean along each trip, then their values at its start and at its end."""
        paths = trips.paths
        cells = trips.footprint()
        values = self.of_cells(trips.embedding, cells)
        visits = sparse.csr_array((np.ones(len(paths.values), np.float32), find(cells, paths.values), paths.offsets))
        means = visits @ values / paths.lengths[:, None]
        return np.column_stack([means, values[find(cells, paths.first)], values[find(cells, paths.last)]])


def shape_features(paths: Ragged, compass: Compass) -> np.ndarray:
    """Return where each path starts, ends and is halfway, how direct it is, and how often it turns by each angle."""
    start = cells_to_latlon(paths.first)
    end = cells_to_latlon(paths.last)
    middle = cells_to_latlon(paths.values[paths.offsets[:-1] + paths.lengths // 2])
    direct_m = haversine_m(*start, *end)
    revisits = paths.sums(pd.Series(mix(paths.values, paths.owners)).duplicated().to_numpy())
    arrivals = compass.arrivals(paths)
    angles = np.abs(np.angle(UNIT[arrivals] * UNIT[np.roll(arrivals, 1)].conj()))
    sixths = np.rint(angles * 3 / np.pi) * (paths.positions > 1)
    turns = [paths.sums(sixths == sharpness) for sharpness in range(4)]
    directness = [direct_m, direct_m / paths.lengths, bearing_deg(*start, *end), revisits]
    return np.column_stack([*start, *end, *middle, *directness, *turns])
