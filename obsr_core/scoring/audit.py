"""How much a split lets a model lean on its training data."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from obsr_core.datasets.problems import Problem
from obsr_core.grid.cells import cells_to_xyz_m, distinct, find
from obsr_core.grid.rings import adjacent


@dataclass(frozen=True)
class Audit:
    """For trips, the cells are those that the paths pass."""

    train_cells: np.ndarray
    test_cells: np.ndarray
    shared: int
    touching: int
    # From each test cell to the nearest training cell.
    distance_m: np.ndarray
    # The largest gap between the two sides' cumulative distributions of the target (Kolmogorov-Smirnov).
    imbalance: float


def nearest_m(known: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return KDTree(cells_to_xyz_m(known)).query(cells_to_xyz_m(cells))[0]


def audit(problem: Problem) -> Audit:
    train, test = (distinct(problem.paths.take(side).values) for side in (problem.known, problem.test))
    known, unseen = np.sort(problem.labels[problem.known]), np.sort(problem.labels[problem.test])
    below = [np.searchsorted(side, np.unique(problem.labels), "right") / len(side) for side in (known, unseen)]
    return Audit(
        train,
        test,
        int((find(train, test) >= 0).sum()),
        int((find(train, adjacent(test)) >= 0).any(axis=1).sum()),
        nearest_m(train, test),
        float(np.abs(below[0] - below[1]).max()),
    )
