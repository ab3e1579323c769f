"""The paper's two learned embedders. Their networks load with the first fit, since torch takes seconds to import."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from obsr_core.embedders.base import Area, Embedder, Embedding, Needs, numbered

Dimensions = Annotated[int, Field(ge=1, le=1024)]
Epochs = Annotated[int, Field(ge=1, le=1000)]


@dataclass
class Hex2Vec(Embedder):
    name = "hex2vec"
    title = "Hex2Vec"
    summary = "Learns to give adjacent cells similar vectors from their counts."
    version = 2
    needs = Needs.COUNTS
    seeded = True

    # The paper has 50 for regions and 25 for trips.
    dimensions: Dimensions | None = None
    epochs: Epochs = 10

    def fit(self, area: Area, seed: int) -> None:
        from obsr_core.embedders.hex2vec import train

        assert area.counts
        size = self.dimensions or (25 if area.for_trips else 50)
        self.counts = area.counts
        self._encoder = train(area.cells, area.counts, size, self.epochs, seed)

    def transform(self, cells: np.ndarray) -> Embedding:
        vectors = replace(self._encoder, counts=self.counts).encode(cells)
        return Embedding(cells, vectors, numbered(self.name, vectors.shape[1]))


@dataclass
class GeoVex(Embedder):
    name = "geovex"
    title = "GeoVex"
    summary = "A convolutional autoencoder of the counts around the cell."
    needs = Needs.COUNTS
    seeded = True

    dimensions: Dimensions = 32
    epochs: Epochs = 3

    def fit(self, area: Area, seed: int) -> None:
        from obsr_core.embedders.geovex import train

        assert area.counts
        self.counts = area.counts
        self._encoder = train(area.cells, area.counts, self.dimensions, self.epochs, seed)

    def transform(self, cells: np.ndarray) -> Embedding:
        vectors = replace(self._encoder, counts=self.counts).encode(cells)
        return Embedding(cells, vectors, numbered(self.name, self.dimensions))
