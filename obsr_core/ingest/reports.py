"""What the user is told about datasets. The fields are the keys of `--json`, and of the API's Series and frames."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ImportReport:
    name: str
    kind: str
    rows: int
    trips: int | None
    # How many rows were dropped, by reason.
    dropped: dict[str, int]
    notes: list[str]
    # The name of the file's column in each role.
    columns: dict[str, str]


@dataclass(frozen=True)
class DownloadReport(ImportReport):
    # For each of the authors' splits, the share of its items that are in our copy.
    official_match_rates: dict[str, float]


@dataclass(frozen=True)
class FeaturesReport:
    name: str
    features: int
    # The share of the dataset's cells that they cover.
    coverage: float
    # How many different tags they have, by tag set.
    tags: dict[str, int]
    dropped: dict[str, int]
    notes: list[str]


@dataclass(frozen=True)
class DatasetStatus:
    """A row of the inventory. What only a stored dataset has is None for the others."""

    name: str
    kind: str | None
    ready: bool
    title: str
    built_in: bool
    simulated: bool
    rows: int | None
    trips: int | None
    source: str
    licence: str
    # Why the dataset or its map features do not open.
    problem: str | None
    features: int | None
