"""Position alone: the yardstick for embedders that look at the map."""

import numpy as np

from obsr_core.embedders.base import Area, numbered
from obsr_core.grid.cells import cells_to_xyz_m

_WAVELENGTHS_M = 2000 * 2 ** np.arange(0, 9, 0.5)
_GOLDEN = (1 + 5**0.5) / 2
# The six axes of an icosahedron. At any place on Earth, several lie close to the ground.
_AXES = np.array([np.roll([0, sign, _GOLDEN], shift) for shift in range(3) for sign in (1, -1)]) / np.hypot(1, _GOLDEN)


class Location:
    """Plane waves through Earth-centred positions, so there is no seam at the 180th meridian and nothing to fit."""

    def __init__(self, area: Area) -> None:
        self._waves = np.hstack(
            [2 * np.pi * _AXES[scale % 2 :: 2].T / metres for scale, metres in enumerate(_WAVELENGTHS_M)]
        )
        self.columns = numbered("location", 2 * self._waves.shape[1])

    def transform(self, cells: np.ndarray) -> np.ndarray:
        phases = cells_to_xyz_m(cells) @ self._waves
        return np.hstack([np.sin(phases), np.cos(phases)]).astype(np.float32)
