"""A request with every name looked up, its defaults filled in, and what is impossible refused."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from obsr_core.datasets.items import Setting
from obsr_core.datasets.other_targets import open_target
from obsr_core.datasets.store import Dataset
from obsr_core.embedders.base import Needs
from obsr_core.embedders.identity import MISSING
from obsr_core.errors import ObsrError, listing
from obsr_core.features.store import MapFeatures
from obsr_core.features.tags import checked_tag_set
from obsr_core.models.base import Model
from obsr_core.models.estimators import as_model
from obsr_core.models.registry import models_for
from obsr_core.runs.parts import Part, choose_parts, features_for, own_resolution
from obsr_core.runs.request import Request, flag
from obsr_core.runs.transfer import Source, choose_source
from obsr_core.splits.registry import SPLITS
from obsr_core.tasks.base import Task
from obsr_core.tasks.posing import choose_setting
from obsr_core.tasks.registry import TASKS

_OF_AN_EMBEDDING = ("embedder", "embedding", "shapes", "on", "missing", "label", "param", "transform", "tags")


@dataclass(frozen=True)
class Ground:
    """An area's sorted cells and its map."""

    name: str
    cells: np.ndarray
    features: MapFeatures | None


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
    epochs: int | None = None
    max_trips: int | None = None
    train_fraction: float | None = None
    # Where the model learns from another dataset.
    source: Source | None = None
    # Further cells that need vectors, for a map.
    beyond: Ground | None = None
    # Warnings about the way that the run was asked for. They are told, and not stored.
    remarks: tuple[str, ...] = ()

    @property
    def task(self) -> Task:
        return TASKS[self.setting.task]

    def settings(self) -> dict[str, Any]:
        """As the run's record has them."""
        identities = [part.identity for part in self.parts]
        setting = self.setting
        return {
            "dataset": self.dataset.name,
            "task": setting.task,
            "embedder": "+".join(identity.name for identity in identities) or None,
            "embedding": next((identity.embedding for identity in identities if identity.embedding), None),
            "tags": self.tags,
            "model": self.model.name,
            "resolution": setting.resolution,
            "split": setting.split,
            "seed": self.seed,
            "split_seed": setting.split_seed,
            "epochs": self.epochs,
            "max_trips": self.max_trips,
            "city": setting.city,
            "block_levels": setting.block_levels if SPLITS[setting.split].takes_block_levels else None,
            "target_column": self.dataset.target,
            "folds": setting.folds,
            "empty": "zero" if setting.with_zeros else None,
            "history": setting.history,
            "cut": setting.cut,
            "futures": setting.futures,
            "group": setting.group,
            "train_fraction": self.train_fraction,
            "train_on": self.source and self.source.dataset.name,
        }


def setting_of(request: Request, dataset: Dataset) -> Setting:
    return choose_setting(
        dataset,
        task=request.task,
        resolution=request.resolution,
        split=request.split,
        seed=request.seed if request.split_seed is None else request.split_seed,
        city=request.city,
        block_levels=request.block_levels,
        folds=request.folds,
        with_zeros=request.empty == "zero",
        history=request.history,
        cut=request.cut,
        futures=request.futures,
        group=request.group,
    )


def posed(request: Request) -> tuple[Dataset, Setting]:
    """For work that needs the items and their sides, and no model."""
    dataset = open_target(request.dataset, request.target)
    return dataset, setting_of(request, dataset)


def resolve(request: Request) -> Choices:
    """It fits nothing, and of the dataset it reads a --target at most. A user's file is read last."""
    dataset, setting = posed(request)
    model = _choose_model(TASKS[setting.task], request.model)
    if not model.has_chances:
        setting = replace(setting, futures=None)
    if request.max_trips is not None and not dataset.has_trips:
        raise ObsrError("--max-trips caps the training trips of a trajectory dataset, and this one holds no trips.")
    tags = checked_tag_set(request.tags or dataset.entry.tags)
    parts = choose_parts(request, dataset) if model.needs_embedding or _is_named(request) else ()
    if (resolution := own_resolution(parts, request.resolution)) is not None:
        setting = setting_of(request.but(resolution=resolution), dataset)
    parts = parts if model.needs_embedding else ()
    counts_tags = any(part.embedder.needs != Needs.NOTHING and not part.is_own for part in parts)
    source = choose_source(request.train_on, dataset, setting) if request.train_on else None
    if source:
        source = replace(source, features=features_for(parts, source.dataset, tags if counts_tags else "wide"))
    return Choices(
        source=source,
        dataset=dataset,
        setting=setting,
        model=model,
        parts=parts,
        features=features_for(parts, dataset, tags if counts_tags else "wide"),
        tags=tags if counts_tags else None,
        seed=request.seed,
        epochs=model.epochs and (request.epochs or model.epochs),
        max_trips=request.max_trips,
        train_fraction=None if request.train_fraction == 1 else request.train_fraction,
        remarks=_unused(request, model, parts, counts_tags),
    )


def _is_named(request: Request) -> bool:
    return request.embedder is not None or request.embedding is not None


def _choose_model(task: Task, model: Any) -> Model:
    if not isinstance(model, str | None):
        return as_model(model, task)
    models = models_for(task)
    if (name := model or task.default_model) not in models:
        raise ObsrError(f"There is no model {name[:40]!r} for the task {task.name}. Choose from {listing(models)}.")
    return models[name]


def _unused(request: Request, model: Model, parts: tuple[Part, ...], counts_tags: bool) -> tuple[str, ...]:
    """Released programs pass these options to every model, so they are named and not refused."""
    reasons = {}
    if not model.epochs:
        reasons["epochs"] = f"the model {model.name} does not train in epochs"
    if not model.has_chances and request.futures != 1:
        reasons["futures"] = f"the model {model.name} has no probabilities"
    if not model.needs_embedding:
        reasons |= dict.fromkeys(_OF_AN_EMBEDDING, f"the model {model.name} takes no embedding")
    if parts and not counts_tags:
        reasons["tags"] = "this embedder counts no map features"
    if parts and not any(part.is_own for part in parts):
        reasons["label"] = "it names an embedding of your own"
    if parts and not any(MISSING in part.identity.parameters for part in parts):
        reasons["missing"] = "it is for a file, frame or code of your own"
    given = [name for name in reasons if getattr(request, name) is not None and (name != "param" or request.param)]
    return tuple(f"{flag(name)} was not used, since {reasons[name]}." for name in given)
