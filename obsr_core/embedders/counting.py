"""The embedders that count map features and learn nothing."""

import numpy as np
from scipy import sparse

from obsr_core.embedders.base import Area, Embedder, Embedding, Needs
from obsr_core.grid.rings import ring_means

RADIUS = 2


class Count(Embedder):
    name = "count"
    title = "Count"
    summary = "How many map features of each tag touch the cell."
    needs = Needs.COUNTS
    usual_transform = "log1p"

    def fit(self, area: Area, seed: int) -> None:
        assert area.counts
        self.counts = area.counts

    def transform(self, cells: np.ndarray) -> Embedding:
        return Embedding(cells, self.counts.of(cells), self.counts.tags)

    def _by_ring(self, cells: np.ndarray) -> list[sparse.csr_array]:
        involved, means = ring_means(cells, RADIUS)
        counts = self.counts.of(involved)
        return [mean @ counts for mean in means]


class Contextual(Count):
    name = "contextual"
    title = "Contextual count"
    summary = "The cell's counts, then the means of its two rings."

    def transform(self, cells: np.ndarray) -> Embedding:
        tags = self.counts.tags
        columns = [f"{tag} (ring {ring})" if ring else tag for ring in range(RADIUS + 1) for tag in tags]
        return Embedding(cells, sparse.hstack(self._by_ring(cells), format="csr"), columns)


class ContextualSum(Count):
    name = "contextual_sum"
    title = "Contextual sum"
    summary = "The counts and two ring means, added with weights 1, 1/4, 1/9."

    def transform(self, cells: np.ndarray) -> Embedding:
        own, *rings = self._by_ring(cells)
        total = sum((mean / np.float32((ring + 1) ** 2) for ring, mean in enumerate(rings, 1)), own)
        return Embedding(cells, total, self.counts.tags)
