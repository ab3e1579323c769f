"""What is known of a finished run. docs/formats.md describes it; a field with a default came after format version 1."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel, ConfigDict, computed_field, field_validator, model_validator

from obsr_core.embedders.identity import Identity
from obsr_core.embedders.registry import BUILT_IN
from obsr_core.items.points import Points
from obsr_core.models.base import Model
from obsr_core.models.registry import models_for
from obsr_core.options.checking import with_defaults
from obsr_core.options.runs import VARIANTS, RunOptions
from obsr_core.runs.request import Request
from obsr_core.scoring.intervals import Comparison
from obsr_core.splits.registry import find_split
from obsr_core.tasks.base import Task
from obsr_core.tasks.registry import TASKS

Metrics = dict[str, float | None]

# An embedding that has vectors for a smaller share of the items does not cover the dataset.
LEAST_COVER = 0.5
SEEMS_TO_LEAK = "The embedding returns held-out labels all but exactly, so the labels seem to leak into it."
SEES_LABEL = "is made from OpenStreetMap, so this embedder sees its label."

# The choices of a run, as rows of tables have them.
SETTINGS = (
    "dataset", "task", "embedder", "embedding", "tags", "model", "resolution", "split", "seed", "split_seed", "city",
    "target_column", *VARIANTS,
)  # fmt: skip
# Embedders are compared only where all of these agree.
CONTEST = (
    "dataset", "task", "resolution", "split", "city", "model", "model_version", "model_parameters", "method_version",
    "target_column", *VARIANTS,
)  # fmt: skip


class Fingerprints(BaseModel):
    data: str
    # Of the map features, or else of the user's vectors or predictions.
    source: str | None
    split: str


class Floor(BaseModel):
    metrics: Metrics
    # Of the run with the floor.
    comparison: Comparison
    # The same by the task's other main metrics.
    others: list[Comparison] = []
    deviations: dict[str, float] = {}
    by_period: dict[str, Metrics] = {}

    def by(self, metric: str) -> Comparison | None:
        return next((each for each in (self.comparison, *self.others) if each.metric == metric), None)


class Record(BaseModel):
    # Each option that varies the contest is a further key. So is any that a later release adds, which travels on in a
    # bundle or in JSON.
    model_config = ConfigDict(frozen=True, extra="allow", protected_namespaces=())

    id: str
    dataset: str
    task: str
    embedder: str | None
    embedding: str | None
    tags: str | None
    model: str
    resolution: int
    split: str
    seed: int
    split_seed: int
    city: str | None
    # The flag --target, where it names another than the dataset's first.
    target_column: str | None = None
    parts: list[Identity] = []
    model_version: int = 1
    model_parameters: str | None = None
    # The name of the file that the predictions came in, where they were made elsewhere.
    submitted: str | None = None
    # Whether a benchmark made it only to test a gain. None where a release did not say.
    for_gain: bool | None = None
    # Whether its embedding returns held-out labels all but exactly.
    leaks: bool = False

    title: str
    simulated: bool
    target: str
    unit: str
    items_are: str | None = None
    coverage: dict[str, int | float] = {}
    warnings: list[str]
    notes: list[str] = []

    metrics: Metrics
    # Where a metric is the mean over several splits, its standard deviation over them.
    deviations: dict[str, float] = {}
    undefined: dict[str, str]
    intervals: dict[str, list[float] | None]
    interval_method: int = 1
    floors: dict[str, Floor]
    by_city: dict[str, Metrics]
    # Under the first day of each.
    by_period: dict[str, Metrics] = {}
    counts: dict[str, int]
    capped: bool
    dimensions: int | None
    dimensions_used: int | None = None
    scaling: list[float] | None = None
    classes: list[str] | None = None
    directions: list[str] | None = None
    # For each horizon, how many test trips have that many steps left.
    trips_at_horizon: dict[str, int] | None = None
    losses: list[dict[str, int | float]] = []
    chosen: dict[str, Any] = {}

    seconds: dict[str, int | float]
    fingerprints: Fingerprints
    method_version: int
    versions: dict[str, str] = {}
    created: str

    @model_validator(mode="before")
    @classmethod
    def _completed(cls, fields: Any) -> Any:
        """Fill in the options that a record does not mention. An early one has one embedder, and no `parts`."""
        fields = {key: value for key, value in fields.items() if key != "transform"}
        fields = dict.fromkeys(VARIANTS) | fields
        name = fields.get("embedder")
        if "parts" in fields or not isinstance(name, str):
            return fields
        transform = BUILT_IN[name].usual_transform if name in BUILT_IN else "none"
        return fields | {"parts": [{"label": name, "transform": transform, "embedding": fields.get("embedding")}]}

    @field_validator("task")
    @classmethod
    def _known(cls, task: str) -> str:
        if task not in TASKS:
            raise ValueError("unknown task")
        return task

    @computed_field  # type: ignore[prop-decorator]
    @property
    def transform(self) -> str | None:
        transforms = [part.transform for part in self.parts]
        return "+".join(transforms if len(set(transforms)) > 1 else transforms[:1]) or None

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set() if self.submitted else {"submitted"})

    @property
    def options(self) -> RunOptions:
        """The options that vary the contest, with the defaults filled in."""
        return with_defaults(RunOptions, {name: getattr(self, name) for name in VARIANTS})

    @property
    def task_spec(self) -> Task:
        """The task that `task` names."""
        return TASKS[self.task]

    @property
    def cover(self) -> float:
        """The share of the items that its embedding has a vector for."""
        return self.coverage.get("items", self.coverage.get("embedding", 1))

    @property
    def unranked_contest(self) -> str:
        """Why no run of its contest counts towards a ranking, if none does."""
        split = find_split(self.split, self.task_spec.kind)
        if self.simulated:
            return "Its data is simulated."
        if split and split.leaky:
            return "Its split lets test labels into training."
        if self.options["train_on"] or self.options["train_fraction"] < 1:
            return "Its models learn from a share of the labels, or from another dataset's."
        return ""

    @property
    def unranked(self) -> str:
        """Why it does not count towards a ranking, if it does not."""
        if self.leaks:
            return SEEMS_TO_LEAK
        if any(warning.endswith(SEES_LABEL) for warning in self.warnings):
            return "Its labels are made from OpenStreetMap, which this embedder reads."
        return self.unranked_contest

    @property
    def is_of_points(self) -> bool:
        """Whether it predicts single rows, and not cells, polygons or trips."""
        return issubclass(self.task_spec.kind, Points)

    @property
    def noun(self) -> str:
        """What its items are called, in the plural."""
        return self.items_are or self.task_spec.kind.noun

    @property
    def our_model(self) -> Model | None:
        """None for a user's estimator or predictions."""
        return None if self.submitted or self.model_parameters else models_for(self.task_spec).get(self.model)

    @property
    def score(self) -> float | None:
        return self.metrics[self.task_spec.headline]

    @property
    def contest(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in CONTEST)

    @property
    def entrant(self) -> tuple[Any, ...]:
        return tuple((*part.entrant, part.version) for part in self.parts), self.tags

    @property
    def replicate(self) -> tuple[Any, ...]:
        """Equal for runs of which a later one supersedes an earlier: they differ in vectors or versions alone."""
        contest = (getattr(self, name) for name in CONTEST if not name.endswith("_version"))
        parts = ((*part.entrant, part.own_seed) for part in self.parts)
        return *contest, *parts, self.tags, self.seed, self.split_seed, bool(self.for_gain)

    def request(self) -> Request:
        """Return what repeats the run, where its model is ours."""
        own = [part for part in self.parts if part.embedding]
        choices = {name: getattr(self, name) for name in SETTINGS}
        choices["target"] = choices.pop("target_column")
        if len(self.parts) == len(own) == 1:
            choices["embedder"] = None
        elif own:
            choices |= {"embedder": "+".join(part.embedding or part.label for part in self.parts), "embedding": None}
        ours = [part for part in self.parts if not part.embedding]
        choices |= {
            "label": own[0].label if len(own) == 1 else None,
            "param": {f"{part.label}.{name}": value for part in ours for name, value in part.parameters.items()},
            "transform": next((part.transform for part in self.parts if not part.has_usual_transform), None),
        }
        return Request(**choices)
