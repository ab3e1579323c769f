"""The embedders that count map features and learn nothing."""

import numpy as np
from scipy import sparse

from obsr_core.embedders.base import Area
from obsr_core.grid.rings import ring_means

RADIUS = 2


class Count:
    def __init__(self, area: Area) -> None:
        self._counts, self.columns = area.counts, area.counts.tags

    def transform(self, cells: np.ndarray) -> sparse.csr_array:
        return self._counts.of(cells)

    def _by_ring(self, cells: np.ndarray) -> list[sparse.csr_array]:
        involved, means = ring_means(cells, RADIUS)
        counts = self._counts.of(involved)
        return [mean @ counts for mean in means]


class Contextual(Count):
    def __init__(self, area: Area) -> None:
        super().__init__(area)
        self.columns = [f"{tag} (ring {ring})" if ring else tag for ring in range(RADIUS + 1) for tag in self.columns]

    def transform(self, cells: np.ndarray) -> sparse.csr_array:
        return sparse.hstack(self._by_ring(cells), format="csr")


class ContextualSum(Count):
    def transform(self, cells: np.ndarray) -> sparse.csr_array:
        own, *rings = self._by_ring(cells)
        return sum((mean / np.float32((ring + 1) ** 2) for ring, mean in enumerate(rings, 1)), own)
