"""Which side each cell or trip is on. Hashes stand in for random numbers, so no library's generator matters."""

import numpy as np

from obsr_core.errors import ObsrError
from obsr_core.grid.hashing import mix
from obsr_core.items.base import TEST, TRAIN, VALIDATION
from obsr_core.items.setting import Setting

FEWEST_ITEMS = 10
_BINS = 7


class TooSmallToSplit(ObsrError):
    """Too few cells, blocks or trips for three sides."""


def check_size(count: int, items: str) -> None:
    if count < FEWEST_ITEMS:
        raise TooSmallToSplit(
            f"A split needs at least {FEWEST_ITEMS} {items}, and there are {count}. "
            "Choose a finer resolution, or import more data."
        )


def quantile_bins(values: np.ndarray) -> np.ndarray:
    """Return each value's bin. Equal values share one, so tied bins merge."""
    edges = np.sort(values)[np.arange(1, _BINS) * len(values) // _BINS]
    return np.searchsorted(np.unique(edges), values, side="right")


def _one_in(every: int, keys: np.ndarray, bins: np.ndarray, seed: int, turn: int = 0) -> np.ndarray:
    """Shuffle within bins and deal the items out in turn, which gives each bin its share to within one item."""
    order = np.lexsort((mix(keys, seed, every), bins))
    chosen = np.zeros(len(keys), bool)
    chosen[order[(every // 2 + turn) % every :: every]] = True
    return chosen


def with_validation(
    sides: np.ndarray, keys: np.ndarray, strata: np.ndarray, seed: int, by_class: bool = False
) -> np.ndarray:
    """Return the sides, with a tenth of the training side set aside for validation."""
    train = np.flatnonzero(sides == TRAIN)
    sides = sides.astype(np.int8)
    if len(train):
        bins = strata[train] if by_class else quantile_bins(strata[train])
        sides[train[_one_in(10, keys[train], bins, seed)]] = VALIDATION
    return sides


def stratified(keys: np.ndarray, strata: np.ndarray, setting: Setting, by_class: bool = False) -> np.ndarray:
    """Return sides with a fifth, or one fold, for testing. A single split is the first of five folds."""
    bins = strata if by_class else quantile_bins(strata)
    test = _one_in(setting.options["folds"] or 5, keys, bins, setting.split_seed, setting.fold)
    return with_validation(np.where(test, TEST, TRAIN), keys, strata, setting.split_seed, by_class)
