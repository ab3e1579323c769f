"""What a model relies on, in the user's terms."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.inspection import permutation_importance

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.pooling import of_items
from obsr_core.embedders.standardising import Joined
from obsr_core.features.counts import cached_counts
from obsr_core.features.store import usable_features
from obsr_core.grid.cells import find
from obsr_core.jobs import progress
from obsr_core.mapping.refitting import Refit, Trained, labels_of, recipe_of
from obsr_core.mapping.uncertainty import references
from obsr_core.models.base import POSITION
from obsr_core.runs.store import Run

_MOST_ITEMS = 1000
_REPEATS = 3
_MOST_COMPANIONS = 5
_LEAST_CORRELATION = 0.2


def column_names(refit: Refit, trained: Trained) -> tuple[np.ndarray, set[str]]:
    """What each of the model's inputs stands for, and those names that stand for dimensions without a meaning."""
    assert isinstance(trained.lesson.vectors, Joined)
    names, unnamed = list[str](), set[str]()
    for part, scaled in zip(refit.plan.choices.parts, trained.lesson.vectors.parts, strict=True):
        if part.identity.label == "location":
            names += [POSITION] * len(scaled.columns)
        elif all(re.fullmatch(r"[^=]*?\d+", column) for column in scaled.columns):
            names += [part.identity.title()] * len(scaled.columns)
            unnamed.add(part.identity.title())
        else:
            names += [re.sub(r" \(ring \d\)$", "", column) for column in scaled.columns]
    used = np.array(names, object)[slice(None) if trained.fitted.dimensions is None else trained.fitted.dimensions]
    return np.array([*trained.fitted.leading, *used], object), unnamed


class _ByName(BaseEstimator):
    """Lets scikit-learn shuffle all columns of a name together. A row says which item each name's values come from."""

    def __init__(self, trained: Trained, inputs: np.ndarray, columns: list[np.ndarray]) -> None:
        self.trained, self.inputs, self.columns = trained, inputs, columns

    def fit(self, *_: Any) -> "_ByName":
        return self

    def predict(self, sources: np.ndarray) -> np.ndarray:
        inputs = self.inputs.copy()
        for name in np.flatnonzero((sources != np.arange(len(sources))[:, None]).any(axis=0)):
            inputs[:, self.columns[name]] = self.inputs[np.ix_(sources[:, name], self.columns[name])]
        return self.trained.output(inputs)


def explain(run: Run, embedding: Any = None) -> tuple[list[dict[str, Any]], list[str]]:
    """Largest first: the share of the labels' variance that is lost on held-out items when a name is shuffled."""
    own_split = {"split": "blocks", "block_levels": run.block_levels} if run.block_levels else {}
    choices, warnings = recipe_of(run, embedding, **own_split)
    refit = Refit.of(choices)
    reasons, more = reasons_of(refit, refit.in_fold(0))
    return reasons, [*warnings, *more]


def reasons_of(refit: Refit, trained: Trained) -> tuple[list[dict[str, Any]], list[str]]:
    """`trained` is the model of the first fold."""
    problem, choices = refit.plan.problem, refit.plan.choices
    rows = np.flatnonzero(problem.test)
    rows = rows[references(problem.items.keys[rows], _MOST_ITEMS)]
    keys, labels = problem.items.keys[rows], labels_of(problem)[rows]
    truth = np.eye(len(problem.items.classes))[labels.astype(int)] if problem.items.classes else labels
    inputs, (names, unnamed) = trained.fitted.inputs(keys), column_names(refit, trained)
    columns = defaultdict(list)
    for place, name in enumerate(names):
        columns[name].append(place)
    if not columns:
        return [], [f"The model {choices.model.name} predicts the same everywhere, so it relies on nothing."]

    progress.stage("Shuffling what the model sees")
    spread = float(((truth - truth.mean(axis=0)) ** 2).sum()) or 1.0
    found = permutation_importance(
        _ByName(trained, inputs, list(map(np.array, columns.values()))),
        np.tile(np.arange(len(keys))[:, None], len(columns)),
        truth,
        scoring=lambda model, sources, truth: -((model.predict(sources) - truth) ** 2).sum() / spread,
        n_repeats=_REPEATS if len(columns) > 20 else 5 * _REPEATS,
        random_state=choices.seed,
    )
    reasons = [
        {"name": name, "importance": float(mean), "deviation": float(deviation), "goes_with": []}
        for name, mean, deviation in zip(columns, found.importances_mean, found.importances_std, strict=True)
    ]
    for reason in reasons:
        if reason["name"] in unnamed:
            reason["goes_with"] = _companions(refit, trained, names == reason["name"])
    return sorted(reasons, key=lambda reason: -reason["importance"]), list(refit.plan.warnings)


def _companions(refit: Refit, trained: Trained, columns: np.ndarray) -> list[dict[str, Any]]:
    """The map's tags whose counts rise or fall with what an embedding adds to the prediction. That is association."""
    choices, items = refit.plan.choices, refit.plan.problem.items
    if not (features := usable_features(choices.dataset.name)):
        return []
    keys = items.keys[references(items.keys, _MOST_ITEMS)]
    inputs = trained.fitted.inputs(keys)
    pushes = (trained.output(inputs) - trained.output(np.where(columns, inputs.mean(axis=0), inputs))).reshape(
        len(keys), -1
    )
    # Of classes, the one whose probability it moves most.
    push = pushes[:, pushes.std(axis=0).argmax()]
    if not push.std():
        return []
    counts = cached_counts(features, choices.task.cells(choices.dataset, choices.setting), "wide")
    pooled = of_items(Embedding(counts.cells, counts.matrix, counts.tags), items)
    logs = np.log1p(pooled.rows(find(pooled.cells, keys)))
    correlations = (
        (push - push.mean()) @ (logs - logs.mean(axis=0)) / (len(push) * push.std() * logs.std(axis=0).clip(1e-9))
    )
    return [
        {"name": counts.tags[place], "correlation": float(correlations[place])}
        for place in np.argsort(-np.abs(correlations))[:_MOST_COMPANIONS]
        if abs(correlations[place]) >= max(_LEAST_CORRELATION, 4 / len(push) ** 0.5)
    ]
