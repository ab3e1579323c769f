"""Metrics as functions of per-item terms, so that a bootstrap only has to resample sums."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from obsr_core.errors import ObsrError
from obsr_core.grid.cells import cells_to_latlon
from obsr_core.grid.ragged import Ragged
from obsr_core.grid.sphere import haversine_m
from obsr_core.scoring.forecasts import Futures

# The numbers of steps after which a predicted path is scored.
HORIZONS = (1, 3, 5, 7, 10)
# The shares of the area, in per cent, that count as hot spots.
HOT_PERCENTS = (1, 5)
_CHUNK_TRIPS = 20_000
_TESTED = "tested"
# Keeps the log loss of a move that was ruled out finite.
_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Terms:
    """A column for each quantity whose mean some metric needs, and a row for each test item."""

    columns: dict[str, np.ndarray]
    # The metrics that these items leave undefined, each with the reason.
    undefined: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @classmethod
    def mean_of(cls, replicates: Sequence[Terms]) -> Terms:
        """Return the mean terms of several predictions for the same items.

        A class that one of them never meets counts as zeros there.
        """
        names = dict.fromkeys(name for terms in replicates for name in terms.columns)
        zeros = np.zeros(len(replicates[0]))
        columns = {}
        for name in names:
            columns[name] = np.mean([terms.columns.get(name, zeros) for terms in replicates], axis=0)
        return cls(columns, replicates[0].undefined)

    @classmethod
    def of_splits(cls, splits: Sequence[tuple[np.ndarray, Terms]]) -> Terms:
        """Return terms whose metrics are the means of those of several test sides, each given with a mask of its rows.

        Each side keeps columns of its own, named as in "0|squared", which are zero in the other sides' rows.
        """
        columns = {}
        undefined: dict[str, str] = {}
        for number, (rows, terms) in enumerate(splits):
            undefined |= terms.undefined
            for name, values in {_TESTED: np.ones(len(terms), np.int8), **terms.columns}.items():
                column = np.zeros(len(rows), values.dtype)
                column[rows] = values
                columns[f"{number}|{name}"] = column
        return cls(columns, undefined)

    def metrics(self) -> dict[str, float | None]:
        """Return each metric over all items, or None where it is undefined."""
        means = {name: np.asarray(column.mean()) for name, column in self.columns.items()}
        scores = from_means(means)
        return {name: None if name in self.undefined else float(score) for name, score in scores.items()}


def from_means(means: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return each metric from the means of the terms. A mean may be an array, with a value for each resample."""
    if f"0|{_TESTED}" in means:
        return _mean_over_splits(means)
    if "right" in means:
        return _class_metrics(means)
    if "events" in means:
        return _hot_spot_metrics(means)
    if "squared" in means:
        return _regression_metrics(means)
    # Every metric of paths is a plain mean.
    return means


def _mean_over_splits(means: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A test side of which a resample has no item is left out of its mean."""
    by_split: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for key, mean in means.items():
        number, _, name = key.partition("|")
        by_split[number][name] = mean
    scores = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for own in by_split.values():
            share = own.pop(_TESTED)
            scores.append(from_means({name: mean / share for name, mean in own.items()}))
        stacked = {metric: np.array([each[metric] for each in scores]) for metric in scores[0]}
        return {metric: np.nansum(each, axis=0) / (~np.isnan(each)).sum(axis=0) for metric, each in stacked.items()}


def _hot_spot_metrics(means: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    scores = {}
    with np.errstate(divide="ignore", invalid="ignore"):
        for percent in HOT_PERCENTS:
            caught = means[f"caught {percent}"]
            scores[f"hit_rate@{percent}"] = caught / means["events"]
            scores[f"pai@{percent}"] = caught / means["events"] / (percent / 100)
            scores[f"pei@{percent}"] = caught / means[f"hindsight {percent}"]
    return scores | {"deviance": means["deviance"]}


def _class_metrics(means: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    classes = [name.removeprefix("met ") for name in means if name.startswith("met ")]
    true_positives = np.array([means[f"hit {name}"] for name in classes])
    occurrences = np.array([means[f"met {name}"] for name in classes])
    # Leaving a group out of a sum can leave rounding where a class has gone.
    is_present = occurrences > 1e-12
    f1 = 2 * true_positives / np.where(is_present, occurrences, np.inf)
    return {"macro_f1": f1.sum(axis=0) / is_present.sum(axis=0), "accuracy": means["right"]}


def _regression_metrics(means: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    mse = means["squared"]
    with np.errstate(divide="ignore", invalid="ignore"):
        label_variance = means["spread"] - means["centred"] ** 2
        r2 = 1 - mse / label_variance
    scores = {"mse": mse, "rmse": np.sqrt(mse), "mae": means["absolute"], "r2": r2}
    for name in ("mape", "smape"):
        if name in means:
            scores[name] = means[name]
    return scores


def regression_terms(truth: np.ndarray, prediction: np.ndarray, percentages: bool = True) -> Terms:
    """Return the terms of MSE, RMSE, MAE and R².

    Args:
        truth: The label of each test item.
        prediction: The predicted value of each.
        percentages: Whether to add the terms of MAPE and sMAPE.

    >>> scores = regression_terms(np.array([10.0, 20.0]), np.array([11.0, 17.0])).metrics()
    >>> scores["mae"], scores["mape"]
    (2.0, 12.5)
    """
    error = np.abs(prediction - truth)
    centred = truth - truth.mean()
    columns = {"squared": error**2, "absolute": error, "centred": centred, "spread": centred**2}
    undefined = {}
    if np.ptp(truth) == 0:
        undefined["r2"] = "Every test label is the same."
    if percentages:
        total = np.abs(prediction) + np.abs(truth)
        columns["mape"] = 100 * error / np.where(truth == 0, 1, np.abs(truth))
        columns["smape"] = 200 * error / np.where(total == 0, 1, total)
        if (truth == 0).any():
            undefined["mape"] = "A test label is zero."
    return Terms(columns, undefined)


def class_terms(truth: np.ndarray, prediction: np.ndarray) -> Terms:
    """Return the terms of accuracy and macro-F1.

    Macro-F1 averages over the classes that are true or predicted anywhere, as scikit-learn's does.

    Args:
        truth: The class of each test item.
        prediction: The predicted class of each.

    >>> class_terms(np.array(["park", "shop"]), np.array(["park", "park"])).metrics()["accuracy"]
    0.5
    """
    classes, codes = np.unique(np.concatenate([truth, prediction]).astype(str), return_inverse=True)
    true_codes, predicted_codes = codes.reshape(2, -1)
    columns = {"right": (true_codes == predicted_codes).astype(float)}
    for code, name in enumerate(classes):
        is_true = true_codes == code
        is_predicted = predicted_codes == code
        # A class's F1 is twice the mean of the first, over the mean of the second.
        columns[f"hit {name}"] = (is_true & is_predicted).astype(np.int8)
        columns[f"met {name}"] = is_true.astype(np.int8) + is_predicted
    return Terms(columns)


def check_whole(truth: Ragged, prediction: Ragged, horizon: int = HORIZONS[-1]) -> None:
    """Raise an ObsrError if a predicted path ends before both its trip and the horizon.

    Scoring only the steps that were submitted would reward stopping early.
    """
    needed_steps = np.minimum(truth.lengths, horizon)
    short_count = int((prediction.lengths < needed_steps).sum())
    if short_count:
        raise ObsrError(
            f"Steps are missing from {short_count:,} predictions. Each needs as many cells as its trip has left, "
            f"up to {horizon}."
        )


def forecast_terms(
    truth: Ragged, prediction: Ragged, futures: Futures | None, chances: np.ndarray, true_moves: np.ndarray
) -> Terms:
    """Return the terms of `sequence_terms`, of the best of several futures, and of the first move.

    Args:
        truth: The true next cells of each trip.
        prediction: The predicted cells of each.
        futures: Several paths for each trip. Without them, its prediction is its only one.
        chances: The probabilities of each trip's six first moves, or NaN where the model gives none.
        true_moves: The index of each trip's true first move among the six.
    """
    columns = sequence_terms(truth, prediction).columns
    if futures:
        truth_of_future = truth.between(0, HORIZONS[-1]).take(futures.chances.owners)
        future_columns = sequence_terms(truth_of_future, futures.paths).columns
        first_future = futures.chances.offsets[:-1]
    else:
        future_columns = columns
        first_future = np.arange(len(truth))
    for k in HORIZONS:
        columns[f"min_haversine@{k}"] = np.minimum.reduceat(future_columns[f"haversine@{k}"], first_future)

    first_move = _first_move_columns(chances, true_moves)
    undefined = {}
    if not np.isfinite(chances).all():
        undefined = dict.fromkeys(first_move, "These predictions have no probabilities.")
    return Terms(columns | first_move, undefined)


def _first_move_columns(probabilities: np.ndarray, true_moves: np.ndarray) -> dict[str, np.ndarray]:
    """Return the terms of top-2 and top-3 accuracy, and of the log loss."""
    trip_count, move_count = probabilities.shape
    probabilities = np.nan_to_num(probabilities, nan=1 / move_count)
    of_true_move = probabilities[np.arange(trip_count), true_moves]
    likelier = (probabilities > of_true_move[:, None]).sum(axis=1)
    tied = (probabilities == of_true_move[:, None]).sum(axis=1)
    # Moves that are equally likely share the places that are left.
    columns = {f"top{k}": ((k - likelier) / tied).clip(0, 1) for k in (2, 3)}
    columns["log_loss"] = -np.log(of_true_move.astype(float).clip(_LEAST_PROBABILITY))
    return columns


def sequence_terms(truth: Ragged, prediction: Ragged, horizons: tuple[int, ...] = HORIZONS) -> Terms:
    """Return each trip's accuracy, mean distance and DTW distance, at each horizon.

    Args:
        truth: The true next cells of each trip.
        prediction: The predicted cells of each.
        horizons: Each k scores a trip's first k true steps, or all of them where it has fewer.
    """
    check_whole(truth, prediction, max(horizons))
    scored_steps = np.minimum(truth.lengths, max(horizons))
    columns = {f"{name}@{k}": np.empty(len(truth)) for name in ("accuracy", "haversine", "dtw") for k in horizons}
    # Trips of one length are scored together, so nothing is padded.
    for length in np.unique(scored_steps).tolist():
        same_length = np.flatnonzero(scored_steps == length)
        chunk_count = math.ceil(len(same_length) / _CHUNK_TRIPS)
        for trips in np.array_split(same_length, chunk_count):
            scores = _cumulative_scores(_first_cells(truth, trips, length), _first_cells(prediction, trips, length))
            for name, by_step in scores.items():
                for k in horizons:
                    columns[f"{name}@{k}"][trips] = by_step[min(k, length) - 1]
    return Terms(columns)


def _first_cells(paths: Ragged, trips: np.ndarray, length: int) -> np.ndarray:
    """Return the first cells of some paths, with a row for each step and a column for each trip."""
    return paths.values[paths.offsets[trips, None] + np.arange(length)].T


def _cumulative_scores(true_cells: np.ndarray, predicted_cells: np.ndarray) -> dict[str, np.ndarray]:
    """Return, for each metric, an array whose row i holds each trip's score over its first i + 1 steps."""
    lat, lon = cells_to_latlon(np.stack([true_cells, predicted_cells]))
    true_lat, predicted_lat = lat
    true_lon, predicted_lon = lon
    # By true step, predicted step and trip.
    distances_m = haversine_m(true_lat[:, None], true_lon[:, None], predicted_lat[None], predicted_lon[None])
    steps = np.arange(len(true_cells))
    step_counts = steps[:, None] + 1
    return {
        "accuracy": np.cumsum(true_cells == predicted_cells, axis=0) / step_counts,
        "haversine": np.cumsum(distances_m[steps, steps], axis=0) / step_counts,
        "dtw": _warping_costs(distances_m)[steps, steps],
    }


def _warping_costs(distances: np.ndarray) -> np.ndarray:
    """Return the cost of dynamic time warping up to each pair of steps, for all trips at once."""
    length, _, trip_count = distances.shape
    costs = np.full((length + 1, length + 1, trip_count), np.inf)
    costs[0, 0] = 0
    for i, j in np.ndindex(length, length):
        cheapest_before = np.minimum(costs[i, j], np.minimum(costs[i, j + 1], costs[i + 1, j]))
        costs[i + 1, j + 1] = distances[i, j] + cheapest_before
    return costs[1:, 1:]
