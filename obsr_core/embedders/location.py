"""Position alone, as vectors."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from obsr_core.embedders.base import Area, Embedder, Embedding, numbered
from obsr_core.grid.cells import cells_to_xyz_m
from obsr_core.storage.objects import savable

_SCALES = 18
_GOLDEN = (1 + 5**0.5) / 2
# The six axes of an icosahedron. At any place on Earth, several lie close to the ground.
_AXES = np.array([np.roll([0, sign, _GOLDEN], shift) for shift in range(3) for sign in (1, -1)]) / np.hypot(1, _GOLDEN)
_MOST_MEASURED = 2000


@savable("waves")
@dataclass(frozen=True)
class Waves:
    """The fitted embedder, which serves any position."""

    # A column for each wave: its direction, in radians a metre.
    directions: np.ndarray

    def transform(self, cells: np.ndarray) -> Embedding:
        phases = cells_to_xyz_m(cells) @ self.directions
        vectors = np.hstack([np.sin(phases), np.cos(phases)], dtype=np.float32)
        return Embedding(cells, vectors, numbered(Location.name, vectors.shape[1]))


class Location(Embedder):
    """Plane waves through Earth-centred positions, so that there is no seam at the 180th meridian."""

    name = "location"
    title = "Location"
    summary = "Sines and cosines of position, at wavelengths that suit the area. Needs no map features."
    version = 2
    positional = True
    pointwise = True

    def fit(self, area: Area, seed: int) -> None:
        """Choose wavelengths from a twentieth of the area's width to four times that width, in even steps."""
        wavelengths_m = _width_m(area.cells) * np.geomspace(0.05, 4, _SCALES)
        directions = [2 * np.pi * _AXES[scale % 2 :: 2].T / metres for scale, metres in enumerate(wavelengths_m)]
        self.waves = Waves(np.hstack(directions))

    def transform(self, cells: np.ndarray) -> Embedding:
        return self.waves.transform(cells)


def _width_m(cells: np.ndarray) -> float:
    """Return about how wide the land is that the cells cover. The space between far-apart cities does not count."""
    sample = cells_to_xyz_m(cells[:: -(-len(cells) // _MOST_MEASURED)])
    # A disc that holds a tenth of the places has a tenth of the area.
    count = max(len(sample) // 10, 1)
    radii_m = KDTree(sample).query(sample, [min(count + 1, len(sample))])[0]
    return max(2 * float(np.median(radii_m)) * (len(sample) / count) ** 0.5, 100.0)
