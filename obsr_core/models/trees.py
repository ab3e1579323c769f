"""LightGBM, set to give the same trees on any number of cores."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from obsr_core.errors import ObsrError
from obsr_core.jobs import progress
from obsr_core.storage.objects import savable

if TYPE_CHECKING:
    import lightgbm

_PATIENCE = 50
_FEWEST_COLUMNS = 32
_MOST_SAMPLED_VALUES = 5_000_000


def import_lightgbm() -> ModuleType:
    """Return LightGBM. It needs OpenMP from the system, so all that grows no trees must work without it."""
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise ObsrError(
            f"This needs LightGBM, which could not be loaded: {str(error)[:200]}. It needs the OpenMP library. "
            "On a Mac, run `brew install libomp`; on Debian or Ubuntu, `apt install libgomp1`. Then try again."
        ) from error
    return lightgbm


def _parameters(seed: int, settings: dict[str, Any]) -> dict[str, Any]:
    fixed = {"seed": seed, "deterministic": True, "force_col_wise": True, "num_threads": 1, "verbosity": -1}
    return (
        fixed | {"learning_rate": 0.05, "bagging_fraction": 0.8, "bagging_freq": 1, "feature_fraction": 0.5} | settings
    )


def for_a_probe(columns: int) -> dict[str, Any]:
    """Settings that suit an embedding of any width."""
    return {
        # Half of a narrow embedding, such as latitude alone, says too little.
        "feature_fraction": float(np.clip(_FEWEST_COLUMNS / columns, 0.5, 1)),
        # LightGBM holds this sample at three times its size.
        "bin_construct_sample_cnt": int(np.clip(_MOST_SAMPLED_VALUES // columns, 10_000, 200_000)),
    }


def grow(
    features: np.ndarray, labels: np.ndarray, seed: int, rounds: int, weights: np.ndarray | None = None, **settings: Any
) -> lightgbm.Booster:
    def report(state: Any) -> None:
        progress.advance(state.iteration, rounds)

    lightgbm = import_lightgbm()
    return lightgbm.train(
        _parameters(seed, settings), lightgbm.Dataset(features, labels, weight=weights), rounds, callbacks=[report]
    )


def grow_until_worse(
    features: np.ndarray,
    labels: np.ndarray,
    train_rows: int,
    seed: int,
    most_rounds: int = 2000,
    loss: Callable[..., Any] | None = None,
    **settings: Any,
) -> lightgbm.Booster:
    """Rows past `train_rows` are the validation data that decide when to stop."""
    lightgbm = import_lightgbm()
    train = lightgbm.Dataset(features[:train_rows], labels[:train_rows])
    return lightgbm.train(
        _parameters(seed, settings),
        train,
        most_rounds,
        valid_sets=[train.create_valid(features[train_rows:], labels[train_rows:])],
        feval=loss,
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
    )


def predict(booster: lightgbm.Booster, features: np.ndarray) -> np.ndarray:
    return np.asarray(booster.predict(features, num_threads=1))


@savable("trees")
@dataclass(frozen=True)
class Trees:
    """Grown trees as LightGBM's text, which can be saved."""

    text: str
    # How many of the last columns of the features they do not see.
    hidden: int = 0

    @classmethod
    def of(cls, booster: lightgbm.Booster, hidden: int = 0) -> Trees:
        return cls(booster.model_to_string(), hidden)

    @classmethod
    def grow(
        cls,
        features: np.ndarray,
        labels: np.ndarray,
        seed: int,
        rounds: int,
        weights: np.ndarray,
        hidden: int = 0,
        **settings: Any,
    ) -> Trees:
        seen = features[:, : features.shape[1] - hidden]
        return cls.of(grow(seen, labels, seed, rounds, weights / weights.mean(), **settings), hidden)

    @cached_property
    def booster(self) -> lightgbm.Booster:
        return import_lightgbm().Booster(model_str=self.text)

    def predict(self, features: np.ndarray) -> np.ndarray:
        return predict(self.booster, features[:, : features.shape[1] - self.hidden])
