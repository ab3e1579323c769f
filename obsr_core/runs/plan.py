"""A run's choices with its data. Every input is fixed by a fingerprint, so the pipeline looks nothing up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from obsr_core.features.coverage import coverage, poor_coverage_warning
from obsr_core.items.base import Columns
from obsr_core.jobs import progress
from obsr_core.models.registry import floors_of
from obsr_core.runs import own_vectors, vectors
from obsr_core.runs.choices import Choices
from obsr_core.runs.record import SEES_LABEL, Fingerprints
from obsr_core.runs.transfer import source_fold
from obsr_core.scoring.forecasts import Predicted
from obsr_core.storage import workspace
from obsr_core.storage.cache import METHOD_VERSION
from obsr_core.tasks.folds import Fold
from obsr_core.tasks.setting_up import cautions, load_folds


@dataclass(frozen=True, kw_only=True)
class Plan:
    choices: Choices
    folds: tuple[Fold[Any], ...]
    # Where the model learns from another dataset, that one's items and sides.
    source: Fold[Any] | None = None
    coverage: dict[str, float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    seconds: dict[str, float] = field(default_factory=dict)
    # Where the model is not ours, the hash of its predictions names the run.
    predictions_key: str | None = None

    def training_side(self, fold: Fold[Any]) -> Fold[Any]:
        """Return what the model that is tested on this fold learns from."""
        return self.source or fold

    def table_of(self, predictions: Sequence[Predicted]) -> pa.Table:
        """Return a run's table, with a row for each test item of each fold, from each fold's predictions."""
        task = self.choices.task
        return pa.concat_tables(
            pa.table(shared | task.prediction_columns(fold, predicted))
            for fold, shared, predicted in zip(self.folds, self.test_columns, predictions, strict=True)
        )

    @property
    def inputs_fingerprint(self) -> str:
        return workspace.fingerprint(*self.folds[0].items.input_arrays())

    @cached_property
    def test_columns(self) -> list[Columns]:
        """For each fold, the columns of the run's table that are the same for every model."""
        return [self._test_columns(fold) for fold in self.folds]

    def _test_columns(self, fold: Fold[Any]) -> Columns:
        options = fold.setting.options
        columns = {"id": fold.items.ids.filter(fold.test)}
        columns |= self.choices.task.truth_columns(fold)
        columns |= fold.items.test_columns(fold.known, fold.test, options["block_levels"])
        if fold.cities is not None:
            columns["city"] = pa.array(fold.cities[fold.test], pa.string())
        if len(self.folds) > 1:
            columns["fold"] = np.full(fold.test.sum(), fold.setting.fold, np.int16)
        return columns

    @property
    def fingerprints(self) -> Fingerprints:
        choices = self.choices
        of_map = choices.features.fingerprint if choices.features and choices.tags else None
        of_folds = [fold.fingerprint for fold in self.folds]
        return Fingerprints(
            data=choices.dataset.fingerprint,
            source=of_map or choices.settings()["embedding"] or self.predictions_key,
            split=workspace.fingerprint(of_folds) if len(of_folds) > 1 else of_folds[0],
        )

    @property
    def id(self) -> str:
        """A hash of all that the result depends on. Defaults are left out, so a new option changes no id."""
        choices = self.choices
        assert all(part.identity.embedding for part in choices.parts if part.is_own)
        source_map = choices.source and choices.source.features
        return workspace.fingerprint(
            METHOD_VERSION,
            {name: value for name, value in choices.settings().items() if value is not None},
            self.fingerprints.model_dump(),
            self.inputs_fingerprint,
            [part.identity.model_dump(exclude={"labelled"}, exclude_defaults=True) for part in choices.parts],
            [choices.model.version, choices.model.parameters, self.predictions_key, choices.for_gain],
            {floor.name: floor.version for floor in floors_of(choices.task)},
            [self.source and self.source.fingerprint, source_map and source_map.fingerprint],
        )[:12]


def make_plan(choices: Choices) -> Plan:
    """Load a run's data. Nothing is trained, and nothing is written but to the cache."""
    seconds: dict[str, float] = {}
    warnings = cautions(choices.dataset, choices.setting)
    covered = {}
    source = None
    with progress.timed(seconds, "data", "Preparing the data"):
        folds = load_folds(choices.dataset, choices.setting)
        if choices.source:
            source, left_out = source_fold(choices.source, folds[0].items)
            warnings += left_out
        if choices.features:
            covered["features"] = coverage(choices.features, vectors.regions(choices)[0].cells)
    if source and any(part.embedder.positional for part in choices.parts):
        warnings.append("A position means nothing in another city, so location can only mislead in transfer.")
    if choices.sees_label:
        warnings.append(f"{choices.dataset.entry.target} {SEES_LABEL}")
    if choices.features:
        warnings += filter(None, [poor_coverage_warning(covered["features"])])
    return Plan(
        choices=choices, folds=folds, source=source, coverage=covered, warnings=tuple(warnings), seconds=seconds
    )


def with_own_vectors(plan: Plan, memory: own_vectors.Memory | None = None) -> Plan:
    """Return the plan after the user's code, if any, has run. Only then is the run's id known."""
    choices, stored = own_vectors.with_stored_vectors(plan.choices, memory)
    if not stored:
        return plan
    worst = max(stored, key=lambda each: each.uncovered)
    covered = {"embedding": 1 - worst.uncovered / worst.cells, "uncovered_cells": worst.uncovered}
    warnings = (*plan.warnings, *(warning for each in stored for warning in each.warnings))
    return replace(plan, choices=choices, coverage=plan.coverage | covered, warnings=warnings)
