"""Folds whose test places lie as far from training as a map's cells lie from the labels.

This is k-fold nearest neighbour distance matching, after Linnenbrink, Milà, Ludwig and Meyer (2024).
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import wasserstein_distance
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from obsr_core.grid.cells import cells_to_xyz_m
from obsr_core.grid.hashing import references
from obsr_core.jobs.threads import single_threaded

_FEWEST_PLACES = 50
_MOST_CLUSTERS = 400
_TRIES = 10
_LARGEST_FOLD = 0.5


def matching_folds(keys: np.ndarray, mapped_m: np.ndarray, folds: int) -> np.ndarray | None:
    """Return each place's fold, or None where the places allow no such folds. `mapped_m` are the map's distances."""
    if len(keys) < _FEWEST_PLACES:
        return None
    xyz_m = cells_to_xyz_m(keys)
    sample = references(keys)
    counts = np.geomspace(folds, min(len(sample) // 4, _MOST_CLUSTERS), _TRIES).round().astype(int)
    candidates = [_dealt_clusters(xyz_m, sample, count, folds) for count in np.unique(counts)]
    balanced = [fold for fold in candidates if np.bincount(fold).max() <= _LARGEST_FOLD * len(keys)]

    def mismatch(fold: np.ndarray) -> float:
        return wasserstein_distance(_test_distances_m(xyz_m, fold), mapped_m)

    return min(balanced, key=mismatch, default=None)


def _dealt_clusters(xyz_m: np.ndarray, sample: np.ndarray, count: int, folds: int) -> np.ndarray:
    """Cluster the places, and deal the clusters out along the area's long axis, so that each fold spans all of it."""
    with single_threaded():
        centres = KMeans(count, n_init=1, random_state=0).fit(xyz_m[sample]).cluster_centers_
    along = np.argsort(PCA(1).fit_transform(centres)[:, 0])
    return KDTree(centres[along]).query(xyz_m)[1] % folds


def _test_distances_m(xyz_m: np.ndarray, fold: np.ndarray) -> np.ndarray:
    return np.concatenate([KDTree(xyz_m[fold != each]).query(xyz_m[fold == each])[0] for each in np.unique(fold)])
