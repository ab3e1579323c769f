"""Trips as states of a walk on the grid."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from obsr_core.grid.directions import DIRECTIONS, NO_MOVE, Compass
from obsr_core.grid.ragged import Ragged

REMEMBERED_MOVES = 16
# A move as a complex number, and 0 for NO_MOVE.
UNIT = np.append(np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS), 0).astype(np.complex64)


@dataclass(frozen=True)
class Walks:
    """One row for each state: where a trip is, and how it came there."""

    cell: np.ndarray
    # The last moves, three bits each, the latest lowest; NO_MOVE before the trip's start.
    recent: np.ndarray
    origin: np.ndarray
    # The sum of all moves so far, and their number.
    offset: np.ndarray
    position: np.ndarray
    trip: np.ndarray

    @classmethod
    def along(cls, paths: Ragged, compass: Compass) -> Walks:
        """Return the state at every cell of every path."""
        arrivals = compass.arrivals(paths)
        positions = paths.positions.astype(np.int32)
        trips = paths.owners.astype(np.int32)
        recent = np.zeros(len(arrivals), np.uint64)
        for back in range(REMEMBERED_MOVES):
            move = np.where(positions >= back, np.roll(arrivals, back), NO_MOVE)
            recent |= move.astype(np.uint64) << np.uint64(3 * back)

        def since_start(of_each_move: np.ndarray) -> np.ndarray:
            # Summed in whole numbers, so that a trip's offset does not depend on the trips before it.
            total = np.cumsum(np.rint(of_each_move).astype(np.int8)[arrivals], dtype=np.int32)
            return total - total[paths.offsets[:-1]][trips]

        offset = since_start(UNIT.real * 2) / 2 + 1j * since_start(UNIT.imag) * UNIT[1].imag
        return cls(paths.values, recent, paths.first[trips], offset.astype(np.complex64), positions, trips)

    @classmethod
    def at_ends(cls, paths: Ragged, compass: Compass) -> Walks:
        parts = [vars(cls.along(chunk, compass).take(chunk.offsets[1:] - 1)).values() for chunk in paths.chunks()]
        return replace(cls(*map(np.concatenate, zip(*parts, strict=True))), trip=np.arange(len(paths)))

    def __len__(self) -> int:
        return len(self.cell)

    def take(self, rows: np.ndarray) -> Walks:
        return Walks(*(column[rows] for column in vars(self).values()))

    def move(self, back: int = 0) -> np.ndarray:
        return ((self.recent >> np.uint64(3 * back)) & np.uint64(7)).astype(np.uint8)

    def last_moves(self, count: int) -> np.ndarray:
        return self.recent & np.uint64(8**count - 1)

    def heading(self, moves: int) -> np.ndarray:
        return sum((UNIT[self.move(back)] for back in range(1, moves)), UNIT[self.move()])

    def after(self, moves: np.ndarray, cells: np.ndarray) -> Walks:
        recent = self.last_moves(REMEMBERED_MOVES - 1) << np.uint64(3) | moves.astype(np.uint64)
        return Walks(cells, recent, self.origin, self.offset + UNIT[moves], self.position + 1, self.trip)


def taken_moves(paths: Ragged, compass: Compass) -> tuple[Walks, np.ndarray]:
    """Return every state from which a trip went on, and the move that it made."""
    states = Walks.along(paths, compass)
    following = np.roll(states.move(), -1)
    went_on = following != NO_MOVE
    return states.take(went_on), following[went_on]
