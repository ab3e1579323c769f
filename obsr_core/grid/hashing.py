"""Integer hashes that are the same on every machine and library version."""

import numpy as np


def mix(*columns: np.ndarray | int) -> np.ndarray:
    """One well-spread uint64 per row of the integer columns, with the SplitMix64 finaliser."""
    state = np.zeros(1, np.uint64)
    for column in columns:
        state = state + np.asarray(column).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state


def references(keys: np.ndarray, most: int = 2000) -> np.ndarray:
    """Return the rows of a sample that is the same each time."""
    return np.sort(np.argsort(mix(keys, 0), kind="stable")[:most])
