"""What every model is given, and what it gives back: `fit(training data)`, then `predict(items)`."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from obsr_core.items.base import Items
from obsr_core.options.checking import with_defaults
from obsr_core.options.runs import RunOptions
from obsr_core.scoring.forecasts import Predicted
from obsr_core.tasks.base import Predicts

Kind = TypeVar("Kind", bound=Items)


@dataclass(frozen=True, kw_only=True)
class TrainingData(Generic[Kind]):
    """All that a model may see while it is fitted. It holds no test item."""

    train: Kind
    # For deciding when to stop, and for tuning. A model that needs neither learns from `known`.
    validation: Kind
    seed: int = 0
    # Such as "epochs", or "block_levels" under a block split.
    options: RunOptions = field(default_factory=lambda: with_defaults(RunOptions, {}))
    # Whether the labels are counts, scaled from 0 to 1.
    counts: bool = False
    # For the items' own columns, if any, and for each of the joined embeddings: how many columns of the vectors it
    # has, and whether it holds nothing but position.
    widths: tuple[int, ...] = ()
    positional: tuple[bool, ...] = ()

    @cached_property
    def known(self) -> Kind:
        """The training items, then the validation items."""
        return self.train + self.validation


@dataclass(frozen=True, kw_only=True)
class Fitted(Generic[Kind]):
    """A trained model. A score, a map and a forecast are this one object, asked about different items."""

    # For the run's record: the losses of each epoch, and what was chosen on validation data.
    losses: list[dict[str, float]] = field(default_factory=list)
    chosen: dict[str, Any] = field(default_factory=dict)

    def predict(self, items: Kind) -> Predicted:
        """Return a number or a row of class probabilities for each item, or a forecast of the trips' next cells."""
        raise NotImplementedError


Fit = Callable[[TrainingData[Any]], Fitted[Any]]


@dataclass(frozen=True, kw_only=True)
class Model:
    """A model as the registry, the help and the sidebar know it."""

    name: str
    title: str
    # What it is, and what it sees.
    summary: str
    predicts: Predicts
    # As "module:function", its libraries load only when it runs.
    fit: str | Fit
    # The kind of item that it needs, where that is narrower than all that have such labels.
    kind: type[Items] = Items
    needs_embedding: bool = True
    # A probe draws on the embedding alone, so beating a floor is the embedding's doing.
    probe: bool = True
    # Whether each dimension of its vectors is standardised on the training items.
    standardised: bool = True
    # The options that it heeds, and its own defaults for them.
    options: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    # Raise it when the same settings give other predictions. That outdates this model's runs alone.
    version: int = 1
    # Those of a user's estimator, as text. None for our own models.
    parameters: str | None = None

    def load(self) -> Fit:
        return pkgutil.resolve_name(self.fit) if isinstance(self.fit, str) else self.fit
