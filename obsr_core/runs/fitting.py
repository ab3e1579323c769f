"""The one way from labels to a trained model. Test items stay behind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.standardising import Joined, Standardiser, of_items
from obsr_core.errors import ObsrError
from obsr_core.grid.hashing import mix
from obsr_core.items.base import TRAIN, VALIDATION, Items
from obsr_core.jobs.threads import single_threaded
from obsr_core.models.base import Fitted, Model, TrainingData
from obsr_core.runs.choices import Choices
from obsr_core.scoring.forecasts import Predicted
from obsr_core.tasks.base import Task
from obsr_core.tasks.folds import Fold
from obsr_core.tasks.scales import Scale

Kind = TypeVar("Kind", bound=Items)

_FEWEST_ITEMS = {TRAIN: 5, VALIDATION: 2}


@dataclass(frozen=True, kw_only=True)
class Trained:
    """A fitted model, with what it takes to show it any items as it saw those of its training."""

    task: Task
    model: Model
    fitted: Fitted[Any]
    embeddings: Sequence[Embedding]
    standardisers: Sequence[Standardiser]
    # The scale that its predictions are on.
    scale: Scale

    def prepared(self, items: Kind) -> Kind:
        """Return the items without their labels, and with their vectors."""
        hidden = items.hidden()
        vectors = Joined(self.standardisers, [of_items(embedding, hidden) for embedding in self.embeddings])
        return replace(hidden, embedding=vectors)

    def predict(self, items: Items) -> Predicted:
        with single_threaded():
            predicted = self.fitted.predict(self.prepared(items))
        if isinstance(predicted, np.ndarray) and not np.isfinite(predicted).all():
            raise ObsrError(
                f"The model {self.model.name} gave predictions that are not finite. "
                "Check the embedding for extreme values."
            )
        return self.task.finished(predicted)


def train(choices: Choices, fold: Fold[Any], embeddings: Sequence[Embedding] = ()) -> Trained:
    """Return the chosen model, fitted on a fold's training and validation sides."""
    data, vectors = training_data(choices, fold, embeddings)
    fit = choices.model.load()
    with single_threaded():
        fitted = fit(data)
    return Trained(
        task=choices.task,
        model=choices.model,
        fitted=fitted,
        embeddings=embeddings,
        standardisers=vectors.standardisers,
        scale=fold.scale,
    )


def training_data(
    choices: Choices, fold: Fold[Any], embeddings: Sequence[Embedding] = ()
) -> tuple[TrainingData[Any], Joined]:
    """Return what a model learns from, and the vectors that are attached to it."""
    items = replace(fold.items, labels=fold.labels)
    train_items = items.take(used_rows(choices, fold, TRAIN))
    validation_items = items.take(used_rows(choices, fold, VALIDATION))
    pooled = [of_items(embedding, items) for embedding in embeddings]
    standardisers = [
        Standardiser.fit(embedding, train_items.footprint(), part.identity.transform, items.pools_vectors)
        for embedding, part in zip(pooled, choices.parts, strict=False)
    ]
    vectors = Joined(standardisers, pooled)
    data = TrainingData(
        train=replace(train_items, embedding=vectors),
        validation=replace(validation_items, embedding=vectors),
        seed=choices.seed,
        options=choices.setting.options,
        counts=choices.task.counts,
    )
    return data, vectors


def used_rows(choices: Choices, fold: Fold[Any], side: int) -> np.ndarray:
    """Return a mask of the items that a model gets of a side. A smaller share of them is part of every larger one."""
    options = choices.setting.options
    rows = np.flatnonzero(fold.sides == side)
    most = max(round(len(rows) * options["train_fraction"]), _FEWEST_ITEMS[side])
    if options["max_trips"]:
        most = min(most, options["max_trips"] if side == TRAIN else max(options["max_trips"] // 9, 10))
    used = np.zeros(len(fold.sides), bool)
    used[rows[np.argsort(mix(rows, choices.seed))[:most]]] = True
    return used
