"""Where a trip is cut into the history that a model sees and the future that it is asked for."""

import numpy as np

from obsr_core.grid.ragged import Ragged
from obsr_core.options.runs import PAPER_HISTORY

SHORTEST_PATH = 3
# The longest horizon that is scored, and so the farthest that a prediction can wander.
HORIZON = 10
# Shares are counted in whole parts, since 0.85 × 20 falls short of 17 in floating point.
_PARTS = 1_000_000


def _in_parts(share: float) -> int:
    return min(max(round(share * _PARTS), 1), _PARTS - 1)


def history_lengths(lengths: np.ndarray, share: float = PAPER_HISTORY) -> np.ndarray:
    return np.maximum(lengths * _in_parts(share) // _PARTS, 1)


def at_last_fix(history: np.ndarray, observed: Ragged) -> np.ndarray:
    """Histories shortened to end on a cell that a fix lay in. A path starts on one."""
    latest = np.maximum.accumulate(np.where(observed.values, np.arange(len(observed.values)), 0))
    starts = observed.offsets[:-1]
    return latest[starts + history - 1] - starts + 1


def steps_to_predict(history: np.ndarray, share: float = PAPER_HISTORY) -> np.ndarray:
    """The most steps that can be scored after a history of this length. It only spares work: no model is told."""
    longest = ((history + 1) * _PARTS - 1) // _in_parts(share)
    return np.minimum(longest - history, HORIZON)
