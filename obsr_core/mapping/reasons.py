"""What a model relies on, in the user's terms."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.inspection import permutation_importance

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.standardising import of_items
from obsr_core.features.counts import cached_counts
from obsr_core.features.store import usable_features
from obsr_core.grid.cells import find
from obsr_core.grid.hashing import references
from obsr_core.jobs import progress
from obsr_core.mapping.place_model import PlaceModel
from obsr_core.mapping.records import Companion, Reason
from obsr_core.mapping.refitting import OwnWork, Refit, recipe_of
from obsr_core.models.places import POSITION
from obsr_core.runs.store import Run

_MOST_ITEMS = 1000
_REPEATS = 3
_MOST_COMPANIONS = 5
_LEAST_CORRELATION = 0.2


def input_names(refit: Refit, model: PlaceModel) -> tuple[np.ndarray, set[str]]:
    """Return what each of the model's inputs stands for, and the names that stand for dimensions without a meaning."""
    names = list(refit.places.own_names)
    unnamed = set()
    for part, standardiser in zip(refit.choices.parts, model.standardisers, strict=True):
        columns = standardiser.columns
        if part.embedder.positional:
            names += [POSITION] * len(columns)
        elif all(re.fullmatch(r"[^=]*?\d+", column) for column in columns):
            names += [part.identity.title()] * len(columns)
            unnamed.add(part.identity.title())
        else:
            names += [re.sub(r" \(ring \d\)$", "", column) for column in columns]
    if model.fitted.dimensions is not None:
        names = [names[index] for index in model.fitted.dimensions]
    return np.array([*model.fitted.leading, *names], object), unnamed


class _ByName(BaseEstimator):
    """Lets scikit-learn shuffle all columns of a name together. A row says which item each name's values come from."""

    def __init__(self, model: PlaceModel, inputs: np.ndarray, columns: list[np.ndarray]) -> None:
        self.model = model
        self.inputs = inputs
        self.columns = columns

    def fit(self, *_: Any) -> "_ByName":
        return self

    def predict(self, sources: np.ndarray) -> np.ndarray:
        inputs = self.inputs.copy()
        is_shuffled = (sources != np.arange(len(sources))[:, None]).any(axis=0)
        for name in np.flatnonzero(is_shuffled):
            inputs[:, self.columns[name]] = self.inputs[np.ix_(sources[:, name], self.columns[name])]
        return self.model.output(inputs)


def explain(run: Run, own: OwnWork | None = None) -> tuple[list[Reason], list[str]]:
    """Return what the run's model relies on, largest first, and any warnings."""
    levels = run.options["block_levels"]
    own_split = {"split": "blocks", "block_levels": levels} if levels else {}
    choices, warnings = recipe_of(run, own or OwnWork(), **own_split)
    reasons, more = reasons_of(Refit.of(choices))
    return reasons, [*warnings, *more]


def reasons_of(refit: Refit) -> tuple[list[Reason], list[str]]:
    """Return what the first fold's model loses on its test side when each name is shuffled, and any warnings."""
    choices = refit.choices
    fold = refit.plan.folds[0]
    progress.stage("Training on four fifths of the labels")
    first_fold = replace(refit, places=fold.items).trained_on(fold.known)
    tested = fold.tested()
    tested = tested.take(references(tested.keys, _MOST_ITEMS))
    truth = tested.label_columns() if tested.classes else tested.labels
    names, unnamed = input_names(refit, first_fold)
    columns = {name: np.flatnonzero(names == name) for name in names}
    if not columns:
        return [], [f"The model {choices.model.name} predicts the same everywhere, so it relies on nothing."]

    progress.stage("Shuffling what the model sees")
    total_squares = float(((truth - truth.mean(axis=0)) ** 2).sum()) or 1.0
    found = permutation_importance(
        _ByName(first_fold, first_fold.inputs(tested), list(columns.values())),
        np.tile(np.arange(len(tested))[:, None], len(columns)),
        truth,
        scoring=lambda model, sources, truth: -((model.predict(sources) - truth) ** 2).sum() / total_squares,
        n_repeats=_REPEATS if len(columns) > 20 else 5 * _REPEATS,
        random_state=choices.seed,
    )
    reasons = []
    for name, importance, deviation in zip(columns, found.importances_mean, found.importances_std, strict=True):
        companions = _companions(refit, first_fold, names == name) if name in unnamed else []
        reasons.append(Reason(name=name, importance=importance, deviation=deviation, goes_with=companions))
    return sorted(reasons, key=lambda reason: -reason.importance), list(refit.plan.warnings)


def _companions(refit: Refit, model: PlaceModel, columns: np.ndarray) -> list[Companion]:
    """Return the tags whose counts rise or fall with what some inputs add to the prediction. That is association."""
    choices = refit.choices
    features = usable_features(choices.dataset.name)
    if not features:
        return []
    places = refit.places.take(references(refit.places.keys, _MOST_ITEMS))
    inputs = model.inputs(places)
    without = np.where(columns, inputs.mean(axis=0), inputs)
    effects = (model.output(inputs) - model.output(without)).reshape(len(places), -1)
    # Of classes, the one whose probability it moves most.
    effect = effects[:, effects.std(axis=0).argmax()]
    if not effect.std():
        return []
    counts = cached_counts(features, choices.task.cells(choices.dataset, choices.setting), "wide")
    pooled = of_items(Embedding(counts.cells, counts.matrix, counts.tags), places)
    logs = np.log1p(pooled.rows(find(pooled.cells, places.vector_keys)))
    covariances = (effect - effect.mean()) @ (logs - logs.mean(axis=0)) / len(places)
    correlations = covariances / (effect.std() * logs.std(axis=0).clip(1e-9))
    least = max(_LEAST_CORRELATION, 4 / len(places) ** 0.5)
    return [
        Companion(name=counts.tags[index], correlation=correlations[index])
        for index in np.argsort(-np.abs(correlations))[:_MOST_COMPANIONS]
        if abs(correlations[index]) >= least
    ]
