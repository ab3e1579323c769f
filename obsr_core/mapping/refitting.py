"""A stored run's recipe, fitted again through the pipeline: in folds, and on all labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from obsr_core.embedders.base import Embedding
from obsr_core.errors import ObsrError
from obsr_core.items.places import Places
from obsr_core.jobs import progress
from obsr_core.jobs.threads import single_threaded
from obsr_core.models.places import FittedOnPlaces, in_chunks
from obsr_core.runs import fitting, running
from obsr_core.runs.choices import Choices
from obsr_core.runs.plan import Plan
from obsr_core.runs.record import SEEMS_TO_LEAK
from obsr_core.runs.repeating import choices_of
from obsr_core.runs.store import Run
from obsr_core.runs.transfer import without_test_side
from obsr_core.tasks.folds import Fold

FOLDS = 5


@dataclass(frozen=True)
class OwnWork:
    """What a run does not store, and its user gives again."""

    # Files, frames or objects, which can cover more cells than the vectors that the run stored.
    embeddings: Sequence[Any] = ()
    missing: Any = None
    estimator: Any = None


@dataclass(frozen=True)
class PlaceModel:
    """A trained model of places, in the user's units: counts, and never the scale from 0 to 1."""

    trained: fitting.Trained
    fitted: FittedOnPlaces

    def input_chunks(self, places: Places) -> Iterator[np.ndarray]:
        """Yield the model's inputs for many places, a bounded number at a time."""
        chunks = in_chunks(self.trained.prepared(places))
        for done, chunk in enumerate(chunks):
            progress.advance(done, len(chunks))
            yield self.fitted.inputs(chunk)

    def inputs(self, places: Places) -> np.ndarray:
        return np.vstack(list(self.input_chunks(places)))

    def output(self, inputs: np.ndarray) -> np.ndarray:
        with single_threaded():
            return self.trained.scale.invert(self.fitted.output(inputs))

    def predict(self, places: Places) -> np.ndarray:
        return np.concatenate([self.output(inputs) for inputs in self.input_chunks(places)])


def recipe_of(run: Run, own: OwnWork, **changes: Any) -> tuple[Choices, list[str]]:
    """Return the run's choices on all of its dataset's own labels, and warnings about what differs from the run."""
    if not issubclass(run.task_spec.kind, Places):
        raise ObsrError(f"The run {run.id} is about trips. Maps and reasons are for runs on places.")
    if run.leaks:
        raise ObsrError(f"The run {run.id} makes no map. {SEEMS_TO_LEAK}")
    on_all = {"split": "cells", "block_levels": None, "folds": FOLDS, "train_fraction": None, "train_on": None}
    choices = choices_of(run, own.embeddings, own.missing, own.estimator, **on_all | changes)
    if run.options["train_on"] or run.options["train_fraction"] < 1:
        return choices, [f"Unlike the run, this learns from all labels of {run.dataset}."]
    return choices, []


@dataclass(frozen=True)
class Refit:
    plan: Plan
    embeddings: list[Embedding]

    @classmethod
    def of(cls, choices: Choices) -> Refit:
        plan = running.prepare(choices)
        return cls(plan, running.embeddings_of(plan.choices))

    @property
    def places(self) -> Places:
        return self.plan.folds[0].items

    def in_fold(self, number: int) -> PlaceModel:
        progress.stage(f"Training on fold {number + 1} of {len(self.plan.folds)}")
        return self._trained(self.plan.folds[number])

    def on_everything(self) -> PlaceModel:
        progress.stage("Training on all labels")
        return self._trained(without_test_side(self.places, self.plan.choices.setting, self.places.usable))

    def _trained(self, fold: Fold[Any]) -> PlaceModel:
        trained = fitting.train(self.plan.choices, fold, self.embeddings)
        if not isinstance(trained.fitted, FittedOnPlaces):
            raise ObsrError(f"The model {trained.model.name} does not say what its inputs are, so it cannot be mapped.")
        return PlaceModel(trained, trained.fitted)
