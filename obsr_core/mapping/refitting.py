"""A stored run's recipe, fitted again through the pipeline: in folds, and on all labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from obsr_core.datasets.items import Items
from obsr_core.embedders.base import Embedding
from obsr_core.errors import ObsrError
from obsr_core.jobs import progress
from obsr_core.jobs.threads import single_threaded
from obsr_core.models.base import Fitted, Lesson
from obsr_core.runs import pipeline, running
from obsr_core.runs.choices import Choices
from obsr_core.runs.plan import Plan
from obsr_core.runs.repeating import choices_of
from obsr_core.runs.store import Run
from obsr_core.splits.sides import TEST, TRAIN, with_validation
from obsr_core.tasks.posing import with_unit_scale
from obsr_core.tasks.problem import Problem

FOLDS = 5
_VALUES_A_CHUNK = 4_000_000


@dataclass(frozen=True)
class Trained:
    """Its predictions are in the user's units: counts, and never the scale from 0 to 1."""

    lesson: Lesson
    fitted: Fitted
    scaling: tuple[float, float] | None

    def output(self, inputs: np.ndarray) -> np.ndarray:
        with single_threaded():
            values = self.fitted.output(inputs)
        return self.scaling[0] + values.clip(0, 1) * np.ptp(self.scaling) if self.scaling else values

    def chunks(self, cells: np.ndarray) -> Iterator[np.ndarray]:
        """The inputs of many cells, a bounded number at a time."""
        width = max(self.fitted.inputs(cells[:1]).shape[1], len(getattr(self.lesson.vectors, "columns", ())), 1)
        for start in range(0, len(cells), size := max(_VALUES_A_CHUNK // width, 1)):
            progress.advance(start, len(cells))
            yield self.fitted.inputs(cells[start : start + size])

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        return np.concatenate([self.output(inputs) for inputs in self.chunks(cells)])


def recipe_of(run: Run, embedding: Any = None, **changes: Any) -> tuple[Choices, list[str]]:
    """The run's choices on all of its dataset's own labels, and warnings about what differs from the run."""
    if run.posed.has_trips:
        raise ObsrError(f"The run {run.id} is about trips. Maps and reasons are for runs on places.")
    if run.our_model is None:
        raise ObsrError(f"The model of the run {run.id} is not one of ours, so it cannot be fitted again.")
    on_all = {"split": "cells", "block_levels": None, "folds": FOLDS, "train_fraction": None, "train_on": None}
    sources = embedding if isinstance(embedding, list) else [] if embedding is None else [embedding]
    choices = choices_of(run, sources, **on_all | changes)
    warnings = []
    if run.train_on or run.train_fraction:
        warnings.append(f"Unlike the run, this learns from all labels of {run.dataset}.")
    return choices, warnings


def labels_of(problem: Problem) -> np.ndarray:
    return problem.items.labels if problem.unscaled is None else problem.unscaled


@dataclass(frozen=True)
class Refit:
    plan: Plan
    embeddings: list[Embedding]

    @classmethod
    def of(cls, choices: Choices) -> "Refit":
        plan = running.prepare(choices)
        return cls(plan, running.embeddings_of(plan.choices))

    def in_fold(self, fold: int) -> Trained:
        progress.stage(f"Training on fold {fold + 1} of {len(self.plan.problems)}")
        return self._trained(self.plan, fold)

    def on_everything(self, cells: np.ndarray) -> Trained:
        """It can be asked about any cell that has a vector. `cells` are some of them."""
        progress.stage("Training on all labels")
        first, seed = self.plan.problem, self.plan.choices.setting.split_seed
        items = replace(first.items, labels=labels_of(first))
        sides = with_validation(np.full(len(items), TRAIN), items.keys, items.labels, seed, bool(items.classes))
        whole = Problem(setting=first.setting, items=items, sides=sides)
        asked = Problem(setting=first.setting, items=Items.of_cells(cells[:1], np.zeros(1)), sides=np.array([TEST]))
        return self._trained(
            replace(self.plan, problems=(asked,), source=with_unit_scale(whole) if first.scaling else whole)
        )

    def _trained(self, plan: Plan, fold: int = 0) -> Trained:
        choices, lesson = plan.choices, pipeline.lesson_for(plan, self.embeddings, fold)
        if (fitted := pipeline.predict(choices.task, choices.model, lesson).fitted) is None:
            raise ObsrError(f"The model {choices.model.name} predicts only its test side, so it cannot be mapped.")
        return Trained(lesson, fitted, (plan.source or plan.problems[fold]).scaling)
