"""A stored run's recipe, fitted again through the pipeline: in folds, and on all labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from obsr_core.datasets.other_targets import with_all_rows
from obsr_core.embedders.location import Location
from obsr_core.errors import ObsrError
from obsr_core.items.base import TEST
from obsr_core.items.places import Places
from obsr_core.jobs import progress
from obsr_core.jobs.threads import single_threaded
from obsr_core.mapping.fallback import Fallback
from obsr_core.mapping.place_model import PlaceModel, Source, embedding_for
from obsr_core.models.places import NEARBY_LABELS, FittedOnPlaces
from obsr_core.runs import fitting, running, vectors
from obsr_core.runs.choices import Choices
from obsr_core.runs.parts import Part
from obsr_core.runs.plan import Plan
from obsr_core.runs.record import SEEMS_TO_LEAK
from obsr_core.runs.repeating import choices_of
from obsr_core.runs.store import Run
from obsr_core.runs.transfer import without_test_side
from obsr_core.splits.sides import stratified

FOLDS = 5


@dataclass(frozen=True)
class OwnWork:
    """What a run does not store, and its user gives again."""

    # Files, frames or objects, which can cover more cells than the vectors that the run stored.
    embeddings: Sequence[Any] = ()
    missing: Any = None
    estimator: Any = None


def recipe_of(run: Run, own: OwnWork, **changes: Any) -> tuple[Choices, list[str]]:
    """Return the run's choices on all of its dataset's own labels, and warnings about what differs from the run."""
    if run.task_spec.no_map:
        raise ObsrError(run.task_spec.no_map)
    if not issubclass(run.task_spec.kind, Places):
        raise ObsrError(f"The run {run.id} is about trips. Maps and reasons are for runs on places.")
    if run.leaks:
        raise ObsrError(f"The run {run.id} makes no map. {SEEMS_TO_LEAK}")
    split = "rows" if run.is_of_points else "cells"
    on_all = {"split": split, "block_levels": None, "folds": FOLDS, "train_fraction": None, "train_on": None}
    choices = choices_of(run, own.embeddings, own.missing, own.estimator, **on_all | changes)
    choices = replace(choices, dataset=with_all_rows(choices.dataset))
    if run.options["train_on"] or run.options["train_fraction"] < 1:
        return choices, [f"Unlike the run, this learns from all labels of {run.dataset}."]
    return choices, []


@dataclass(frozen=True)
class Refit:
    plan: Plan
    # All that it can learn from.
    places: Places

    @classmethod
    def of(cls, choices: Choices) -> Refit:
        plan = running.prepare(choices)
        return cls(plan, plan.folds[0].items)

    @property
    def choices(self) -> Choices:
        return self.plan.choices

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        progress.stage("Embedding the cells")
        return tuple(map(self._source, self.choices.parts))

    def _source(self, part: Part) -> Source:
        if not isinstance(part.embedder, Location):
            return vectors.load(self.choices, part)
        # Its wavelengths suit the labels' area, however wide the map is.
        location = Location()
        location.fit(vectors.fitting(replace(self.choices, beyond=None), part).area, self.choices.seed)
        return location.waves

    def random_folds(self) -> np.ndarray:
        """Return each place's fold, drawn at random as the run's own folds are."""
        places = self.places
        fold_of = np.zeros(len(places), int)
        for number in range(FOLDS):
            setting = replace(self.choices.setting, fold=number)
            fold_of[stratified(places.keys, places.labels, setting, bool(places.classes)) == TEST] = number
        return fold_of

    def trained_on(self, rows: np.ndarray) -> PlaceModel:
        """Return the model that learns from the places under this mask, and sees nothing of the others."""
        choices = self.choices
        known = self.places.take(rows)
        with single_threaded():
            fallback = Fallback.fit(known)
            if choices.model.probe and choices.parts:
                known = fallback.steadied(known)
        fold = without_test_side(known, choices.setting, known.usable)
        trained = fitting.train(choices, fold, [embedding_for(source, known) for source in self.sources])
        fitted = trained.fitted
        if not isinstance(fitted, FittedOnPlaces):
            raise ObsrError(f"The model {trained.model.name} does not say what its inputs are, so it cannot be mapped.")
        by_position = NEARBY_LABELS in fitted.leading or any(part.embedder.positional for part in choices.parts)
        return PlaceModel(
            fitted=fitted,
            sources=self.sources,
            standardisers=tuple(trained.standardisers),
            scale=trained.scale,
            fallback=fallback,
            fades=choices.model.probe and by_position,
            never_negative=bool(known.labels.min() >= 0),
        )

    @property
    def goes_by_position(self) -> bool:
        """Whether the model leans on position or on the labels nearby, and so knows less far from them."""
        parts = self.choices.parts
        return not (self.choices.model.probe and parts) or any(part.embedder.positional for part in parts)
