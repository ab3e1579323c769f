"""What a benchmark found. The command's JSON, the report and the Leaderboard page all show this one record."""

from __future__ import annotations

from typing import Any

import pandas as pd
from pydantic import BaseModel, model_validator

from obsr_core.benchmarks.recipes import Recipe
from obsr_core.results.ranking import Rank
from obsr_core.splits.registry import split_title
from obsr_core.tasks.registry import TASKS

Interval = list[float] | None
# Every table gives the cover of a score that is on a smaller share of the items than this.
THIN_COVERAGE = 0.99
OVER_POSITION = "position"
# The first tested a gain against a ridge on position, which an embedding of position alone could beat.
JUDGE_VERSION = 2
_OLD_GAINS = (
    "Its gains over position come from an earlier test that was too easy, so they are no verdicts. Run it again."
)


class Row(BaseModel):
    # The place of its contest among the findings' contests.
    contest: int
    dataset: str
    # The column, or else the task where the dataset has no target column.
    target: str
    split: str


class FloorScore(BaseModel):
    value: float | None
    # Over the splits, where the value is a mean over several.
    deviation: float | None = None


class Contest(Row):
    """One target under one split. Its embedders are scored on the same items, by the same probe."""

    # Tells the target from the benchmark's others, and is the same under each split.
    title: str
    # What the labels measure.
    measures: str
    task: str
    metric: str
    unit: str
    model: str
    resolution: int
    # How many were scored, how many the dataset has, and what they are called.
    items: int
    size: int | None = None
    noun: str = "items"
    # The options that vary the contest and are not at their defaults, and the probe by its name.
    options: dict[str, Any] = {}
    model_name: str = ""
    # Each floor under its title, and the strongest.
    floors: dict[str, FloorScore] = {}
    floor: float | None
    floor_name: str
    # Why it does not count towards the ranking, if it does not.
    unranked: str = ""
    source: str
    licence: str
    fingerprint: str
    # What its import dropped or changed, and what the benchmark chose for it.
    notes: list[str] = []

    @property
    def split_title(self) -> str:
        return split_title(self.split, TASKS[self.task].kind) if self.task in TASKS else self.split

    @property
    def gain_base(self) -> str:
        return TASKS[self.task].gain_base if self.task in TASKS else OVER_POSITION


class Measured(Row):
    embedder: str
    metric: str
    value: float | None
    interval: Interval
    floor: float | None
    run: str


class Score(Measured):
    # With several, the value is their mean, and `run` is the first.
    replicates: int = 1
    deviation: float | None = None
    # Whether it could have had other seeds and has one, so that its verdicts are about these vectors alone.
    one_seed: bool = False
    dimensions: int | None = None
    # Every metric of its task, as a mean over the replicates.
    metrics: dict[str, float | None] = {}
    # Where the value is a mean over several splits, the standard deviation over those.
    split_deviation: float | None = None
    # The place that it would take among the published scores.
    published_rank: int | None = None
    # The share of the items that have a vector or, for a map embedder, of the cells that have map features.
    coverage: float = 1
    # Whether it returns held-out labels all but exactly.
    leaks: bool = False
    # Why it does not count towards the ranking, where its contest does.
    unranked: str = ""
    # "best", "tied" where the best does not beat it after a correction within this contest, or empty.
    mark: str = ""
    # The corrected outcome against the strongest floor.
    against_floor: str = "unknown"


class CurvePoint(Measured):
    train_fraction: float
    # How many labels the probe was trained on, in one fold.
    labels: int | None = None


class Transfer(Measured):
    train_on: str
    # The score with the dataset's own labels.
    local: float | None


class Published(Row):
    """A score that others measured under the same protocol. It has no predictions, and so gets no verdict."""

    embedder: str
    metric: str
    value: float
    deviation: float


class Verdict(Row):
    """`first` less `second`. The interval is of this comparison alone; the outcome is corrected for its family."""

    first: str
    second: str
    metric: str
    difference: float | None
    interval: Interval
    # After the correction for their number.
    p_value: float | None
    # "better", "worse", "unclear" or "same"; "unknown" where none can be given; "outdated" for an old test.
    outcome: str
    # The true difference that one comparison on this data would show four times in five.
    detectable: float | None


class Gain(Verdict):
    """The embedding joined to position or to another embedding, against that alone."""

    embedder: str
    # "position", or the other embedding's name.
    over: str = OVER_POSITION


class Gap(BaseModel):
    """Runs that are not there, and why."""

    dataset: str
    target: str | None
    splits: list[str]
    embedders: list[str]
    reason: str


class Findings(BaseModel):
    id: str
    created: str
    judge_version: int = 1
    recipe: Recipe
    embedders: list[str]
    # While it runs, only contests and scores are filled in.
    finished: bool = False
    # The answer, in plain sentences.
    answer: list[str] = []
    contests: list[Contest] = []
    scores: list[Score] = []
    published: list[Published] = []
    ranking: list[Rank] = []
    # Each ordered pair.
    comparisons: list[Verdict] = []
    gains: list[Gain] = []
    # With the point for all labels.
    curve: list[CurvePoint] = []
    transfer: list[Transfer] = []
    not_covered: list[Gap] = []
    failed: list[Gap] = []
    warnings: list[str] = []

    @model_validator(mode="after")
    def _without_old_verdicts_on_gains(self) -> Findings:
        if self.judge_version < JUDGE_VERSION and self.gains and _OLD_GAINS not in self.answer:
            self.gains = [gain.model_copy(update={"outcome": "outdated", "p_value": None}) for gain in self.gains]
            self.answer = [text for text in self.answer if not text.startswith("Against position alone")]
            self.answer.append(_OLD_GAINS)
        return self

    def frames(self) -> dict[str, pd.DataFrame]:
        kinds: dict[str, type[BaseModel]] = {"scores": Score, "ranking": Rank, "comparisons": Verdict, "gains": Gain}
        kinds |= {"curve": CurvePoint, "transfer": Transfer, "contests": Contest, "not_covered": Gap, "failed": Gap}
        kinds["published"] = Published
        rows = self.model_dump(include=set(kinds))
        return {name: pd.DataFrame(rows[name], columns=list(kind.model_fields)) for name, kind in kinds.items()}
