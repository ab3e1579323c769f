"""What is stored about a dataset beside its table. docs/formats.md describes the file."""

from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue


class PublishedScore(BaseModel):
    """A model's means and standard deviations on one target, by metric, as a benchmark's authors published them."""

    embedder: str
    values: dict[str, float]
    deviations: dict[str, float]


class TargetRecord(BaseModel):
    """The part of a record that depends on the target."""

    model_config = ConfigDict(frozen=True)

    # A hash of the values that scores depend on.
    fingerprint: str
    rows: int
    # West, south, east and north.
    bounds: list[float]
    # How many rows the import dropped, by reason.
    dropped: dict[str, int]
    notes: list[str]
    # Where the target holds classes, a row's value is its index in these.
    classes: list[str] = []
    # The default resolution, where the data settles it.
    resolution: int | None = None
    # For a raster: how far across one measurement reaches.
    measurement_m: int | None = None
    # For a download with several targets: this one's value in the column `layer`, and its title and unit.
    layer: str | None = None
    measures: tuple[str, str] | None = None
    made_from_osm: bool = False
    published: list[PublishedScore] = []

    @property
    def import_notes(self) -> list[str]:
        """What was dropped, and all else that the import had to say."""
        return [*(f"Dropped {count:,} {reason}." for reason, count in self.dropped.items()), *self.notes]


class DatasetRecord(TargetRecord):
    """A dataset with its first target."""

    kind: str
    trips: int | None = None
    # The first and the last time, in ISO 8601.
    period: list[str] | None
    cities: list[str]
    # The name of the user's column in each role, such as `target`.
    columns: dict[str, str]
    # The names of the other columns, which the table holds as a0, a1 and so on.
    attributes: list[str]
    files: list[str]
    options: dict[str, JsonValue]
    # For polygons: the resolution whose cells are nearest to them in size, and a hash of their outlines.
    grain: int | None = None
    outlines: str | None = None
    # The further targets of a download.
    layers: dict[str, TargetRecord] = {}
    # Where the paper trims the rows: the fingerprint of all of them, which lie in the folder `all_rows`.
    all_rows: str | None = None
    # Where a download came from.
    origin: dict[str, JsonValue] = {}
    created: str | None = None

    def as_json(self) -> dict[str, Any]:
        """Return the record as it is stored, without the keys that do not apply."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def target_record(self) -> TargetRecord:
        return TargetRecord(**{name: getattr(self, name) for name in TargetRecord.model_fields})
