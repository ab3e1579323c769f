"""Sphere2Vec's sphereC (Mai et al. 2023), which is the row PE of CityRep's table."""

import numpy as np

from obsr_core.embedders.base import Embedder, Embedding, numbered
from obsr_core.grid.cells import cells_to_latlon

_SCALES = np.geomspace(0.001, 360, 64)


class Sphere(Embedder):
    name = "sphere"
    title = "Sphere"
    summary = "Sphere2Vec's fixed waves of position, as in CityRep's row PE. Needs no map features."
    positional = True
    pointwise = True

    def transform(self, cells: np.ndarray) -> Embedding:
        lat, lon = (np.radians(degrees)[:, None] / _SCALES for degrees in cells_to_latlon(cells))
        vectors = np.empty((len(cells), len(_SCALES), 3), np.float32)
        vectors[:, :, 0] = np.sin(lat)
        vectors[:, :, 1] = np.cos(lat) * np.cos(lon)
        vectors[:, :, 2] = np.cos(lat) * np.sin(lon)
        return Embedding(cells, vectors.reshape(len(cells), -1), numbered(self.name, 3 * len(_SCALES)))
