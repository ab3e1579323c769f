"""CityRep's samples as items: each pixel of a raster, or each point, just as it is published."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import shapely

from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import cells_to_latlon, latlon_to_cells
from obsr_core.grid.spots import KEY_RESOLUTION, Spots
from obsr_core.items.base import Columns, Items
from obsr_core.items.places import Places
from obsr_core.scoring.groups import Groups

_BLOCKS_ACROSS = 10
# In pixels. Centres that are further off their places lie on no grid in degrees.
_MOST_OFFSET = 0.01


@dataclass(frozen=True, kw_only=True)
class Samples(Places):
    """A sample's key is the cell, a metre across, at its centre. It has a vector of its own."""

    noun = "samples"
    shares_keys = True

    # Which of the city's 10 by 10 squares each lies in.
    squares: np.ndarray

    @classmethod
    def load(cls, dataset: Dataset, resolution: int) -> Samples:
        """Return the samples in CityRep's order, with numbers as standard scores."""
        table = dataset.query("SELECT lat, lon, value FROM data")
        lat, lon, labels = (column.to_numpy() for column in table.columns)
        if dataset.classes:
            down, across = lat, lon
        else:
            down, _ = _grid_steps(-lat, dataset)
            across, _ = _grid_steps(lon, dataset)
            values = labels.astype(np.float32)
            labels = ((values - float(values.mean())) / float(values.std() + 1e-6)).astype(float)
        return cls(
            ids=pa.array(np.arange(1, len(lat) + 1)).cast(pa.string()),
            keys=latlon_to_cells(lat, lon, KEY_RESOLUTION),
            labels=labels,
            classes=tuple(dataset.classes),
            grain=resolution,
            points=np.ones(len(lat)),
            squares=_BLOCKS_ACROSS * _tenth(down) + _tenth(across),
        )

    def count_sides(self, known: np.ndarray, test: np.ndarray) -> dict[str, int]:
        return Items.count_sides(self, known, test)

    def cities(self, dataset: Dataset, resolution: int) -> None:
        return None

    def outlines(self, dataset: Dataset) -> np.ndarray:
        return shapely.points(*cells_to_latlon(self.keys)[::-1])

    def test_columns(self, known: np.ndarray, test: np.ndarray, block_levels: int | None) -> Columns:
        own = {"key": self.keys[test], "block": self.squares[test]}
        return super().test_columns(known, test, block_levels) | own

    @classmethod
    def resampling_groups(cls, table: pa.Table) -> Groups:
        """Return the squares. One that several seeds test counts once."""
        return Groups(table["block"].to_numpy(), folded=True)


def spots_of(dataset: Dataset) -> Spots:
    """Return the samples' points or pixels."""
    lat, lon = (column.to_numpy() for column in dataset.query("SELECT lat, lon FROM data").columns)
    if dataset.classes:
        return Spots.at(lat, lon)
    return Spots.at(lat, lon, (_grid_steps(lat, dataset)[1], _grid_steps(lon, dataset)[1]))


def _grid_steps(centres: np.ndarray, dataset: Dataset) -> tuple[np.ndarray, float]:
    """Return each pixel's row or column, counted from the least, and the size of a pixel."""
    span = np.ptp(centres)
    gaps = np.diff(np.unique(centres))
    size = float(span / round(span / gaps.min())) if span else 1.0
    steps = (centres - centres.min()) / size
    if not span or steps.max() > len(centres) or np.abs(steps - steps.round()).max() > _MOST_OFFSET:
        raise ObsrError(
            f"The pixels of {dataset.name} lie on no grid of latitude and longitude, as CityRep's do. "
            f"`obsr download {dataset.name} --replace` gets its own files."
        )
    return steps.round(), size


def _tenth(positions: np.ndarray) -> np.ndarray:
    shares = (positions - positions.min()) / np.ptp(positions)
    return np.floor(_BLOCKS_ACROSS * shares).clip(0, _BLOCKS_ACROSS - 1).astype(np.int16)
