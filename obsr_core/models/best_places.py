"""Our strongest model of regions: trees on the embedding and on what the training labels nearby suggest."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from obsr_core.grid.cells import cells_to_latlon, cells_to_xyz_m, distinct, find
from obsr_core.grid.hashing import mix
from obsr_core.jobs import progress
from obsr_core.models import trees
from obsr_core.models.base import NEARBY_LABELS, POSITION, Fitted, Lesson, Prediction
from obsr_core.splits import blocks

Transform = Callable[[np.ndarray], np.ndarray]

_FOLDS = 20
_NEAREST = 40
_MOST_DIMENSIONS = 100
# Ranges, in typical distances to the fourth nearest cell, and shares of noise.
_KRIGING = ((2, 0.3), (6, 0.1), (20, 0.1))


class _Surroundings:
    """Features of a cell from the labels of other cells around it. It is given their roots, then themselves."""

    def __init__(self, cells: np.ndarray, labels: np.ndarray, spacing_m: float) -> None:
        self._xyz, self._labels, self._spacing_m = cells_to_xyz_m(cells) / spacing_m, labels, spacing_m
        self._tree = KDTree(self._xyz)

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        return np.vstack(
            [
                self._features(cells_to_xyz_m(part) / self._spacing_m)
                for part in np.array_split(cells, -(-len(cells) // 2000))
            ]
        )

    def _features(self, xyz: np.ndarray) -> np.ndarray:
        distance, nearest = self._tree.query(xyz, np.arange(1, min(_NEAREST, len(self._labels)) + 1))
        labels, offsets = self._labels[nearest, 0], self._xyz[nearest] - xyz[:, None]
        squares = distance**2
        between = np.sqrt(np.maximum(squares[:, :, None] + squares[:, None] - 2 * offsets @ offsets.mT, 0))
        krigings = [_kriging_weights(between, distance, reach, noise) for reach, noise in _KRIGING]
        columns = [(weights * labels).sum(axis=1) for weights in krigings]
        for count in (1, 3, 6, 12, _NEAREST):
            columns.append(np.average(labels[:, :count], axis=1, weights=1 / (distance[:, :count] + 0.1)))
            columns.append(distance[:, :count].mean(axis=1))
        for count in (6, 18):
            columns += [*np.quantile(labels[:, :count], [0, 0.5, 1], axis=1), labels[:, :count].std(axis=1)]
        columns += [(weights * self._labels[nearest, 1]).sum(axis=1) for weights in krigings]
        return np.column_stack(columns)


def _kriging_weights(between: np.ndarray, distance: np.ndarray, reach: float, noise: float) -> np.ndarray:
    """Ordinary kriging with an exponential covariance."""
    covariance = np.exp(-between / reach) + noise * np.eye(between.shape[1])
    solved = np.linalg.solve(covariance, np.stack([np.exp(-distance / reach), np.ones_like(distance)], axis=2))
    weights, to_mean = solved[..., 0], solved[..., 1] / solved[..., 1].sum(axis=1, keepdims=True)
    return weights + (1 - weights.sum(axis=1, keepdims=True)) * to_mean


class _Votes(_Surroundings):
    """Each class's share among the cells around. Its labels have a column for each class."""

    def _features(self, xyz: np.ndarray) -> np.ndarray:
        distance, nearest = self._tree.query(xyz, np.arange(1, min(_NEAREST, len(self._labels)) + 1))
        columns = []
        for count in (3, 10, _NEAREST):
            weights = 1 / (distance[:, :count] + 0.1)
            shares = np.einsum("ij,ijk->ik", weights, self._labels[nearest[:, :count]]) / weights.sum(axis=1)[:, None]
            columns += [shares, distance[:, :count].mean(axis=1)]
        return np.column_stack(columns)


def _nearby_labels(
    lesson: Lesson, labels: np.ndarray, around: type[_Surroundings] = _Surroundings
) -> tuple[np.ndarray, _Surroundings]:
    """For known cells out of fold, held out the way the split holds out test cells; and what gives them for others."""
    cells, levels = lesson.known.cells, lesson.block_levels
    xyz = cells_to_xyz_m(distinct(cells))
    spacing_m = float(np.median(KDTree(xyz).query(xyz, [min(5, len(xyz))])[0])) or 1
    groups = blocks.blocks_of(cells, lesson.grain, levels) if levels else np.arange(len(cells))
    names, codes = np.unique(groups, return_inverse=True)
    folds = np.argsort(mix(names, lesson.seed))[codes] % _FOLDS
    for_others = around(cells, labels, spacing_m)
    for_known = np.empty((len(cells), for_others(cells[:1]).shape[1]))
    for fold in np.unique(folds):
        held = folds == fold
        hidden = held | blocks.next_to(distinct(groups[held]), cells, lesson.grain, levels) if levels else held
        visible = next(mask for mask in (~hidden, ~held, held) if mask.any())
        for_known[held] = around(cells[visible], labels[visible], spacing_m)(cells[held])
    return for_known, for_others


def _most_relevant(relevance: np.ndarray) -> np.ndarray:
    """The dimensions that best follow what the labels nearby leave unexplained."""
    return np.argsort(-relevance, kind="stable")[:_MOST_DIMENSIONS]


def _features(lesson: Lesson, cells: np.ndarray, nearby: np.ndarray, dimensions: np.ndarray) -> np.ndarray:
    return np.column_stack([nearby, *cells_to_latlon(cells), lesson.vectors(cells)[:, dimensions]]).astype(np.float32)


def _prediction(
    lesson: Lesson, known: np.ndarray, nearby: Transform, dimensions: np.ndarray, output: Transform
) -> Prediction:
    order = np.argsort(lesson.known.cells)

    def inputs(cells: np.ndarray) -> np.ndarray:
        """On a map, a cell with a label of its own is predicted as in training: without it."""
        rows = find(lesson.known.cells[order], cells)
        features, new = known[order[rows]], cells[rows < 0]
        if len(new):
            features[rows < 0] = _features(lesson, new, nearby(new), dimensions)
        return features

    leading = (NEARBY_LABELS,) * (known.shape[1] - len(dimensions) - 2) + (POSITION,) * 2
    test = _features(lesson, lesson.test.cells, nearby(lesson.test.cells), dimensions)
    return Prediction(output(test), fitted=Fitted(inputs, output, leading, dimensions))


def _linear(features: np.ndarray, labels: np.ndarray, nearby_columns: int) -> Transform:
    """A ridge on the labels' roots, with less penalty on the labels nearby."""
    scaler, lowest = StandardScaler().fit(features), labels.min()
    emphasis = np.where(np.arange(features.shape[1]) < nearby_columns, 3, 1)
    roots = np.sqrt(labels - lowest)
    ridge = RidgeCV(10.0 ** np.arange(0, 5, 0.5)).fit(scaler.transform(features.astype(float)) * emphasis, roots)

    def squares(rows: np.ndarray) -> np.ndarray:
        return ridge.predict(scaler.transform(rows.astype(float)) * emphasis).clip(0, roots.max()) ** 2

    # The square of a mean root falls short of the mean.
    factor = (labels.mean() - lowest) / (squares(features).mean() or 1)
    return lambda rows: lowest + squares(rows) * factor


def best(lesson: Lesson) -> Prediction:
    labels, count = lesson.known.labels, len(lesson.known)
    # Counts and prices are skewed, and their roots are easier to interpolate.
    tamed = np.sqrt(labels - labels.min())
    nearby, around = _nearby_labels(lesson, np.column_stack([tamed, labels]))
    progress.advance(1, 3)
    residuals = tamed - nearby[:, 1]
    residuals = (residuals - residuals.mean()).astype(np.float32)
    dimensions = _most_relevant(np.abs(residuals @ lesson.vectors(lesson.known.cells)))
    known = _features(lesson, lesson.known.cells, nearby, dimensions)
    forest = ExtraTreesRegressor(200, min_samples_leaf=3, max_features=0.3, random_state=lesson.seed)
    forest.set_params(bootstrap=count > 20_000, max_samples=20_000 if count > 20_000 else None)
    counts = lesson.intensity and labels.any()
    settings = {
        "objective": "poisson" if counts else "l2",
        "num_leaves": 15,
        "min_data_in_leaf": 10,
        "feature_fraction": 0.3,
    }
    booster = trees.grow(
        known, labels, lesson.seed, 400 if counts else 250, learning_rate=0.03 if counts else 0.02, **settings
    )
    forest.fit(known, labels)
    linear = _linear(known, labels, nearby.shape[1])
    return _prediction(
        lesson,
        known,
        around,
        dimensions,
        lambda rows: (forest.predict(rows) + trees.predict(booster, rows) + linear(rows)) / 3,
    )


def best_class(lesson: Lesson) -> Prediction:
    count, (votes, votes_around) = len(lesson.known), _nearby_labels(lesson, lesson.known_columns, _Votes)
    unexplained = lesson.known_columns - votes[:, : lesson.classes]
    dimensions = _most_relevant(((unexplained.T @ lesson.vectors(lesson.known.cells)) ** 2).sum(axis=0))
    known = _features(lesson, lesson.known.cells, votes, dimensions)
    # Macro-F1 counts a rare class as much as a common one, so the forest does too.
    forest = ExtraTreesClassifier(
        200, min_samples_leaf=2, max_features=0.3, class_weight="balanced", random_state=lesson.seed
    )
    forest.set_params(bootstrap=count > 20_000, max_samples=20_000 if count > 20_000 else None)
    spread = np.eye(lesson.classes)[forest.fit(known, lesson.known.labels.astype(int)).classes_]
    return _prediction(lesson, known, votes_around, dimensions, lambda rows: forest.predict_proba(rows) @ spread)
