"""A run's choices with its data. Every input is fixed by a fingerprint, so the pipeline looks nothing up."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from obsr_core.features.coverage import coverage, poor_coverage_warning
from obsr_core.jobs import progress
from obsr_core.runs import own_vectors, vectors
from obsr_core.runs.choices import Choices
from obsr_core.runs.record import LATER_SETTINGS, Fingerprints
from obsr_core.runs.transfer import source_problem
from obsr_core.storage import workspace
from obsr_core.storage.cache import METHOD_VERSION
from obsr_core.tasks.posing import cautions, load_problems
from obsr_core.tasks.problem import Problem


@dataclass(frozen=True, kw_only=True)
class Plan:
    choices: Choices
    # One for each fold.
    problems: tuple[Problem, ...]
    # Where the model learns from another dataset, that one's items and sides.
    source: Problem | None = None
    coverage: dict[str, float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    seconds: dict[str, float] = field(default_factory=dict)
    # Where the model is not ours, the hash of its predictions names the run.
    predictions_key: str | None = None

    @property
    def problem(self) -> Problem:
        return self.problems[0]

    @property
    def fingerprints(self) -> Fingerprints:
        choices = self.choices
        on_map = choices.features.fingerprint if choices.features and choices.tags else None
        source = on_map or choices.settings()["embedding"] or self.predictions_key
        splits = [problem.fingerprint for problem in self.problems]
        split = workspace.fingerprint(splits) if choices.setting.folds else splits[0]
        return Fingerprints(data=choices.dataset.fingerprint, source=source, split=split)

    @property
    def id(self) -> str:
        """What format version 1 did not have counts only where it is used, so that its runs keep their ids."""
        choices = self.choices
        assert all(part.identity.embedding for part in choices.parts if part.is_own)
        later: list[Any] = [
            part.identity.model_dump(exclude={"labelled"})
            for part in choices.parts
            if not part.identity.is_plain or len(choices.parts) > 1
        ]
        if choices.model.version > 1 or choices.model.parameters:
            later.append([choices.model.version, choices.model.parameters, self.predictions_key])
        if self.source and choices.source:
            later.append([self.source.fingerprint, choices.source.features and choices.source.features.fingerprint])
        settings = {name: value for name, value in choices.settings().items() if value or name not in LATER_SETTINGS}
        return workspace.fingerprint(METHOD_VERSION, settings, self.fingerprints.model_dump(), *later)[:12]


def make_plan(choices: Choices) -> Plan:
    """It trains nothing, and writes nothing but to the cache."""
    seconds: dict[str, float] = {}
    with progress.timed(seconds, "data", "Preparing the data"):
        problems, warnings = load_problems(choices.dataset, choices.setting), cautions(choices.dataset, choices.setting)
        source, left_out = source_problem(choices.source, problems[0].items) if choices.source else (None, [])
        warnings += left_out
        if source and any(part.identity.label == "location" for part in choices.parts):
            warnings.append("A position means nothing in another city, so location can only mislead in transfer.")
        plan = Plan(choices=choices, problems=problems, source=source, seconds=seconds, warnings=tuple(warnings))
        if choices.features is None:
            return plan
        share = coverage(choices.features, vectors.areas(choices)[0].cells)
    if choices.dataset.record.made_from_osm:
        warnings.append(f"{choices.dataset.entry.target} is made from OpenStreetMap, so this embedder sees its label.")
    warnings += filter(None, [poor_coverage_warning(share)])
    return replace(plan, coverage={"features": share}, warnings=tuple(warnings))


def with_own_vectors(plan: Plan, memory: own_vectors.Memory | None = None) -> Plan:
    """Runs the user's code, if any. Only then is the run's id known."""
    choices, kept = own_vectors.kept(plan.choices, memory)
    if not kept:
        return plan
    worst = max(kept, key=lambda each: each.uncovered)
    covered = {"embedding": 1 - worst.uncovered / worst.cells, "uncovered_cells": worst.uncovered}
    warnings = (*plan.warnings, *(warning for each in kept for warning in each.warnings))
    return replace(plan, choices=choices, coverage=plan.coverage | covered, warnings=warnings)
