"""The one way from labels to a trained model. Test items stay behind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.own import NotCovered
from obsr_core.embedders.screening import likeness_to_labels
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
# A dimension that follows the training labels this closely is a copy of them, and is left out.
_A_COPY = 0.9999


@dataclass(frozen=True, kw_only=True)
class Trained:
    """A fitted model, with what it takes to show it any items as it saw those of its training."""

    task: Task
    model: Model
    fitted: Fitted[Any]
    embeddings: Sequence[Embedding]
    standardisers: Sequence[Standardiser]
    # Those of the embeddings that are the user's, and so may lack vectors.
    own_embeddings: Sequence[Embedding]
    # The scale that its predictions are on.
    scale: Scale

    def covered(self, items: Items) -> np.ndarray:
        return covered_by(self.own_embeddings, items)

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
        own_embeddings=_own(choices, embeddings),
        standardisers=vectors.standardisers,
        scale=fold.scale,
    )


def training_data(
    choices: Choices, fold: Fold[Any], embeddings: Sequence[Embedding] = ()
) -> tuple[TrainingData[Any], Joined]:
    """Return what a model learns from, and the vectors that are attached to it."""
    items = replace(fold.items, labels=fold.labels)
    train_rows, validation_rows = _rows_to_learn_from(choices, fold, embeddings)
    train_items = items.take(train_rows)
    validation_items = items.take(validation_rows)
    pooled = [of_items(embedding, items) for embedding in embeddings]
    standardisers = []
    for embedding, part in zip(pooled, choices.parts, strict=False):
        # The scale clips no known label, so a copy stays a copy.
        copies = likeness_to_labels(embedding, train_items) > _A_COPY if part.is_own else None
        transform = part.identity.transform
        if choices.model.standardised:
            cells = train_items.footprint()
            standardisers.append(Standardiser.fit(embedding, cells, transform, items.pools_vectors, copies))
        else:
            standardisers.append(Standardiser.unscaled(embedding, transform, copies))
    vectors = Joined(standardisers, pooled)
    own_width = [len(items.own_names)] if items.own_names else []
    data = TrainingData(
        train=replace(train_items, embedding=vectors),
        validation=replace(validation_items, embedding=vectors),
        seed=choices.seed if fold.seed is None else fold.seed,
        options=choices.setting.options,
        counts=choices.task.counts,
        widths=(*own_width, *(len(standardiser.columns) for standardiser in standardisers)),
        positional=(*(False for _ in own_width), *(part.embedder.positional for part in choices.parts)),
    )
    return data, vectors


def _own(choices: Choices, embeddings: Sequence[Embedding]) -> list[Embedding]:
    return [embedding for embedding, part in zip(embeddings, choices.parts, strict=False) if part.is_own]


def covered_by(embeddings: Sequence[Embedding], items: Items) -> np.ndarray:
    """Return which items have a vector in each of the embeddings."""
    covered = np.ones(len(items), bool)
    for embedding in embeddings:
        covered &= items.covered(items.pool(embedding.cells, np.zeros((len(embedding.cells), 0)))[0])
    return covered


def _rows_to_learn_from(
    choices: Choices, fold: Fold[Any], embeddings: Sequence[Embedding]
) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the training and validation items. A probe can learn nothing from an item without a vector."""
    train_rows = used_rows(choices, fold, TRAIN)
    validation_rows = used_rows(choices, fold, VALIDATION)
    covered = covered_by(_own(choices, embeddings), fold.items)
    if covered.all():
        return train_rows, validation_rows
    if (train_rows & covered).sum() < _FEWEST_ITEMS[TRAIN]:
        raise NotCovered(
            f"The embedding has vectors for only {covered.sum():,} of the {len(covered):,} {fold.items.noun} of "
            f"{choices.dataset.name}, which is too few to learn from. `obsr cells` lists the cells that need a vector."
        )
    if choices.task.without_vector or not choices.model.probe:
        return train_rows, validation_rows
    train_rows &= covered
    validation_rows &= covered
    if not validation_rows.any():
        spare = np.flatnonzero(train_rows)[::10]
        train_rows[spare] = False
        validation_rows[spare] = True
    return train_rows, validation_rows


def used_rows(choices: Choices, fold: Fold[Any], side: int) -> np.ndarray:
    """Return a mask of the items that a model gets of a side. A smaller share of them is part of every larger one."""
    options = choices.setting.options
    rows = np.flatnonzero(fold.sides == side)
    most = max(round(len(rows) * options["train_fraction"]), _FEWEST_ITEMS[side])
    if options["max_trips"]:
        most = min(most, options["max_trips"] if side == TRAIN else max(options["max_trips"] // 9, 10))
    if most >= len(rows):
        return fold.sides == side
    used = np.zeros(len(fold.sides), bool)
    used[rows[np.argsort(mix(rows, choices.seed))[:most]]] = True
    return used
