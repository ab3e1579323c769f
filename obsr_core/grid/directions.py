"""Moves between neighbouring cells as six direction classes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from obsr_core.grid.areas import label_areas
from obsr_core.grid.cells import NO_CELL, cells_to_latlon, cells_to_xyz_m, distinct
from obsr_core.grid.ragged import Ragged
from obsr_core.grid.rings import adjacent
from obsr_core.grid.sphere import bearing_deg, turn_deg

DIRECTIONS = 6
NO_MOVE = 6
_POINTS = ("N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE", "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW")


def bearings_to(cells: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    lat, lon = cells_to_latlon(cells)
    return bearing_deg(lat[:, None], lon[:, None], *cells_to_latlon(neighbours))


def compass_point(bearing: float) -> str:
    return _POINTS[round(bearing / 22.5) % 16]


def in_words(point: str) -> str:
    """Return a compass point spelled out.

    >>> in_words("WSW")
    'west-south-west'
    """
    return "-".join({"N": "north", "E": "east", "S": "south", "W": "west"}.get(letter, letter) for letter in point)


@dataclass(frozen=True)
class Compass:
    """Numbers a cell's neighbours clockwise, from the one that is most nearly north.

    Where two neighbours lie 30° either side of north, that rule alone would flip within a city.
    So each area fixes the bearing of class 0 once, at its centre.
    """

    anchors_xyz_m: np.ndarray
    first_bearings: np.ndarray

    @classmethod
    def around(cls, cells: np.ndarray) -> Compass:
        cells = distinct(cells)
        areas, xyz = label_areas(cells), cells_to_xyz_m(cells)
        centres = pd.DataFrame(xyz).groupby(areas).transform("mean").to_numpy()
        central = pd.Series(np.linalg.norm(xyz - centres, axis=1)).groupby(areas).idxmin().to_numpy()
        central = central[np.argsort(-np.bincount(areas), kind="stable")]
        turns = turn_deg(0, bearings_to(cells[central], adjacent(cells[central])))
        return cls(xyz[central], turns[np.arange(len(central)), np.nanargmin(np.abs(turns), axis=1)])

    @property
    def names(self) -> list[str]:
        """Compass points of the six classes in the largest area."""
        return [compass_point(self.first_bearings[0] + 60 * direction) for direction in range(DIRECTIONS)]

    def neighbours(self, cells: np.ndarray) -> np.ndarray:
        """Column d is the cell reached by a move of class d; a pentagon's last is NO_CELL."""
        codes, unique = pd.factorize(cells)
        around = adjacent(unique)
        bearings = bearings_to(unique, around)
        reference = self.first_bearings[(cells_to_xyz_m(unique) @ self.anchors_xyz_m.T).argmax(axis=1)]
        first = np.nanargmin(np.abs(turn_deg(reference[:, None], bearings)), axis=1)
        clockwise = (bearings - bearings[np.arange(len(unique)), first, None]) % 360
        return np.take_along_axis(around, np.argsort(clockwise, axis=1), axis=1)[codes]

    def step(self, cells: np.ndarray, moves: np.ndarray) -> np.ndarray:
        return self.neighbours(cells)[np.arange(len(cells)), moves]

    def moves_between(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The class of each move; NO_MOVE where the cells do not touch."""
        matches = (self.neighbours(starts) == ends[:, None]) & (ends != NO_CELL)[:, None]
        return np.where(matches.any(axis=1), matches.argmax(axis=1), NO_MOVE).astype(np.uint8)

    def arrivals(self, paths: Ragged) -> np.ndarray:
        """For each cell of each path, the move that led into it; NO_MOVE for a path's first cell."""
        parts = []
        for chunk in paths.chunks():
            moves = self.moves_between(np.roll(chunk.values, 1), chunk.values)
            moves[chunk.offsets[:-1]] = NO_MOVE
            parts.append(moves)
        return np.concatenate(parts)
