"""What a benchmark found. The command's JSON, the report and the Leaderboard page all show this one record."""

from __future__ import annotations

import pandas as pd
from pydantic import BaseModel

from obsr_core.benchmarks.recipes import Recipe

Interval = list[float] | None
# A score on less of the cells than this is marked, since it says little about its embedder.
THIN_COVERAGE = 0.9


class Row(BaseModel):
    # The place of its contest among the findings' contests.
    contest: int
    dataset: str
    # The column, or else the task where the dataset has no target column.
    target: str
    split: str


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
    items: int
    # The strongest floor.
    floor: float | None
    floor_name: str
    # Why it does not count towards the ranking, if it does not.
    unranked: str = ""
    source: str
    licence: str
    fingerprint: str


class Measured(Row):
    embedder: str
    metric: str
    value: float | None
    interval: Interval
    floor: float | None
    run: str


class Score(Measured):
    # The share of the cells that have a vector or, for a map embedder, map features.
    coverage: float = 1
    # "best", "tied" where the best does not beat it after a correction within this contest, or empty.
    mark: str = ""
    # The corrected outcome against the strongest floor.
    against_floor: str = "unknown"


class CurvePoint(Measured):
    train_fraction: float


class Transfer(Measured):
    train_on: str
    # The score with the dataset's own labels.
    local: float | None


class Verdict(Row):
    """`first` less `second`. The interval is of this comparison alone; the outcome is corrected for its family."""

    first: str
    second: str
    metric: str
    difference: float | None
    interval: Interval
    # After the correction for their number.
    p_value: float | None
    # "better", "worse", "unclear" or "same"; "unknown" where the metric is undefined.
    outcome: str
    # The true difference that one comparison on this data would show four times in five.
    detectable: float | None


class Gain(Verdict):
    """Position with the embedding, against position alone."""

    embedder: str


class Rank(BaseModel):
    embedder: str
    # None for an embedder that met no other.
    rank: int | None
    rank_interval: list[int] | None
    # The share of the contests in which it scored above a rival, as a mean over its rivals.
    win_share: float | None
    contests: int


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
    recipe: Recipe
    embedders: list[str]
    # While it runs, only contests and scores are filled in.
    finished: bool = False
    # The answer, in plain sentences.
    answer: list[str] = []
    contests: list[Contest] = []
    scores: list[Score] = []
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

    def frames(self) -> dict[str, pd.DataFrame]:
        kinds: dict[str, type[BaseModel]] = {"scores": Score, "ranking": Rank, "comparisons": Verdict, "gains": Gain}
        kinds |= {"curve": CurvePoint, "transfer": Transfer, "contests": Contest, "not_covered": Gap, "failed": Gap}
        rows = self.model_dump(include=set(kinds))
        return {name: pd.DataFrame(rows[name], columns=list(kind.model_fields)) for name, kind in kinds.items()}
