"""Exact positions, or pixels, that each want a vector of their own, and not that of a cell."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from obsr_core.grid.cells import latlon_to_cells

# A cell of this resolution is a metre across, so it can stand for a position.
KEY_RESOLUTION = 15


@dataclass(frozen=True, kw_only=True)
class Spots:
    """In the order of their keys, which are distinct."""

    keys: np.ndarray
    lat: np.ndarray
    lon: np.ndarray
    # For pixels of a grid in degrees, the height and the width of one.
    pixel_deg: tuple[float, float] | None = None

    @classmethod
    def at(cls, lat: np.ndarray, lon: np.ndarray, pixel_deg: tuple[float, float] | None = None) -> Spots:
        keys, first = np.unique(latlon_to_cells(lat, lon, KEY_RESOLUTION), return_index=True)
        return cls(keys=keys, lat=lat[first], lon=lon[first], pixel_deg=pixel_deg)

    def cells(self, resolution: int) -> np.ndarray:
        """Return the cell that each lies in. That is not always its key's parent, since H3's cells do not nest."""
        return latlon_to_cells(self.lat, self.lon, resolution)
