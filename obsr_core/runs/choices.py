"""A request with every name looked up, its defaults filled in, and what is impossible refused."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from obsr_core.datasets.other_targets import open_target
from obsr_core.datasets.store import Dataset
from obsr_core.embedders.base import Needs
from obsr_core.embedders.identity import MISSING
from obsr_core.errors import ObsrError, listing
from obsr_core.features.store import MapFeatures
from obsr_core.features.tags import checked_tag_set
from obsr_core.grid.spots import Spots
from obsr_core.items.setting import Setting
from obsr_core.models.base import Model
from obsr_core.models.estimators import as_model
from obsr_core.models.registry import models_for
from obsr_core.options.applying import applicable, refusal
from obsr_core.options.declaring import flag
from obsr_core.options.runs import VARIANTS
from obsr_core.runs.parts import Part, choose_parts, features_for, own_resolution
from obsr_core.runs.request import Request
from obsr_core.runs.transfer import Source, choose_source
from obsr_core.tasks.base import Task
from obsr_core.tasks.registry import TASKS, choose_task
from obsr_core.tasks.setting_up import choose_setting

_OF_AN_EMBEDDING = ("embedder", "embedding", "shapes", "on", "missing", "label", "param", "transform", "tags")


@dataclass(frozen=True)
class Region:
    """An area's sorted cells and its map features."""

    name: str
    cells: np.ndarray
    features: MapFeatures | None
    # Where its items want vectors of their own, in place of their cells'.
    spots: Spots | None = None

    @property
    def keys(self) -> np.ndarray:
        """What an embedding of it has its vectors under."""
        return self.spots.keys if self.spots else self.cells


@dataclass(frozen=True, kw_only=True)
class Choices:
    dataset: Dataset
    setting: Setting
    model: Model
    # Empty where the model takes no embedding.
    parts: tuple[Part, ...] = ()
    features: MapFeatures | None = None
    tags: str | None = None
    seed: int = 0
    # Where the model learns from another dataset.
    source: Source | None = None
    # Further cells that need vectors, for a map.
    beyond: Region | None = None
    for_gain: bool = False
    # Options that were given and make no difference to this run, each with the reason.
    unused: dict[str, str] = field(default_factory=dict)

    @property
    def task(self) -> Task:
        return TASKS[self.setting.task]

    @property
    def sees_label(self) -> bool:
        """Whether the embedder reads the map that the labels were made from."""
        return bool(self.features and self.dataset.record.made_from_osm)

    @property
    def remarks(self) -> list[str]:
        """Warnings about the way that the run was asked for. They are shown, and not stored."""
        return [f"{flag(name)} was not used, since {reason}." for name, reason in self.unused.items()]

    def settings(self) -> dict[str, Any]:
        """Return the choices as a run's record has them. None stands for an option at its default."""
        identities = [part.identity for part in self.parts]
        return {
            "dataset": self.dataset.name,
            "task": self.setting.task,
            "embedder": "+".join(identity.name for identity in identities) or None,
            "embedding": next((identity.embedding for identity in identities if identity.embedding), None),
            "tags": self.tags,
            "model": self.model.name,
            "resolution": self.setting.resolution,
            "split": self.setting.split,
            "seed": self.seed,
            "split_seed": self.setting.split_seed,
            "city": self.setting.city,
            "target_column": self.dataset.target,
            **dict.fromkeys(VARIANTS),
            **self.setting.variants,
        }


def setting_of(request: Request, dataset: Dataset, model: Model | None = None) -> Setting:
    """Return the request's setting. An option that no run of this task and split could use is refused."""
    setting = choose_setting(dataset, request.given, [model] if model else [])
    misplaced = misplaced_options(request, setting)
    if misplaced:
        raise ObsrError(refusal(misplaced[0]))
    return setting


def misplaced_options(request: Request, setting: Setting) -> list[str]:
    """Return the given options that neither the task, nor the split, nor any model of the task heeds."""
    of_models = applicable(models_for(TASKS[setting.task]).values())
    return [name for name in request.given if name in VARIANTS and name not in (*setting.variants, *of_models)]


def dataset_and_setting(request: Request) -> tuple[Dataset, Setting]:
    """Return what work on the items and their sides needs, where there is no model."""
    dataset = open_target(request.dataset, request.options["target"])
    return dataset, setting_of(request, dataset)


def resolve(request: Request) -> Choices:
    """Return the request's choices. Nothing is fitted, and a user's file is read last."""
    options = request.options
    dataset = open_target(request.dataset, options["target"])
    model = _choose_model(choose_task(dataset, options["task"]), options["model"])
    setting = setting_of(request, dataset, model)
    tags = checked_tag_set(options["tags"] or dataset.entry.tags)

    # An embedder that the model has no use for is still looked up, so that a slip in its name is pointed out.
    is_named = "embedder" in request.given or "embedding" in request.given
    parts = choose_parts(request, dataset) if model.needs_embedding or is_named else ()
    setting = setting_of(request.but(resolution=own_resolution(parts, options["resolution"])), dataset, model)
    if not model.needs_embedding:
        parts = ()

    counts_tags = any(part.embedder.needs != Needs.NOTHING and not part.is_own for part in parts)
    tags_needed = tags if counts_tags else "wide"
    source = None
    if options["train_on"]:
        source = choose_source(options["train_on"], dataset, setting)
        source = replace(source, features=features_for(parts, source.dataset, tags_needed))
    choices = Choices(
        dataset=dataset,
        setting=setting,
        model=model,
        parts=parts,
        features=features_for(parts, dataset, tags_needed),
        tags=tags if counts_tags else None,
        seed=options["seed"],
        source=source,
        for_gain=request.for_gain,
    )
    return replace(choices, unused=_unused(request, choices))


def _choose_model(task: Task, model: Any) -> Model:
    if not isinstance(model, str | None):
        return as_model(model, task)
    models = models_for(task)
    name = model or task.default_model
    if name not in models:
        raise ObsrError(f"There is no model {name[:40]!r} for the task {task.name}. Choose from {listing(models)}.")
    return models[name]


def _unused(request: Request, choices: Choices) -> dict[str, str]:
    """A loop over models passes the same options to each, so these are named and not refused."""
    model = choices.model
    parts = choices.parts
    reasons = {
        name: f"it is for {option.only_for}, which {model.name} is not"
        for name, option in VARIANTS.items()
        if name not in choices.setting.variants
    }
    if not model.needs_embedding:
        reasons |= dict.fromkeys(_OF_AN_EMBEDDING, f"the model {model.name} takes no embedding")
    if parts and not choices.tags:
        reasons["tags"] = "this embedder counts no map features"
    if parts and not any(part.is_own for part in parts):
        reasons["label"] = "it names an embedding of your own"
    if parts and not any(MISSING in part.identity.parameters for part in parts):
        reasons["missing"] = "it is for a file, frame or code of your own"
    return {name: reason for name, reason in reasons.items() if name in request.given}
