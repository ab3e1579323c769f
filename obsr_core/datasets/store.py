"""Datasets on disk: a record and one Parquet table each. docs/formats.md describes both."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from obsr_core.datasets.catalogue import CATALOGUE, POINTS, POLYGONS, TRAJECTORIES, Entry
from obsr_core.datasets.records import DatasetRecord
from obsr_core.errors import ObsrError, listing
from obsr_core.storage import database, workspace

RECORD = "dataset.json"
ALL_ROWS = "all_rows"


@dataclass(frozen=True)
class Dataset:
    name: str
    folder: Path
    record: DatasetRecord
    # Set where it stands for another of its targets than the first. The record then describes that target.
    target: str | None = None
    # That target's value in each stored row, where it is one of the other columns.
    values: np.ndarray | None = field(default=None, compare=False, repr=False)
    # What the user should hear of how that column was read.
    target_notes: tuple[str, ...] = ()
    # The fingerprint that names the stored table, where the record has another target's.
    table_key: str | None = None

    @property
    def kind(self) -> str:
        return self.record.kind

    @property
    def has_trips(self) -> bool:
        return self.kind == TRAJECTORIES

    @property
    def has_polygons(self) -> bool:
        return self.kind == POLYGONS

    @property
    def classes(self) -> list[str]:
        """Where the target holds classes, a row's value is its place among these."""
        return self.record.classes

    @property
    def counts_points(self) -> bool:
        """Whether a cell's label is its number of points, for want of a target column."""
        return self.kind == POINTS and "target" not in self.record.columns

    @property
    def rows_are(self) -> str:
        """What its rows are called, in the plural."""
        if self.name in CATALOGUE and CATALOGUE[self.name].rows_are:
            return CATALOGUE[self.name].rows_are
        if self.record.measurement_m is not None:
            return "pixels"
        if self.counts_points and self.record.period:
            return "events"
        return "trips" if self.has_trips else self.kind

    @property
    def target_columns(self) -> list[str]:
        """As the user's file named them."""
        return [self.record.columns["target"]] if "target" in self.record.columns else []

    @property
    def fingerprint(self) -> str:
        return self.record.fingerprint

    @property
    def built_in(self) -> bool:
        return self.folder.is_relative_to(built_in_root())

    @property
    def cities(self) -> list[str]:
        return self.record.cities

    @property
    def entry(self) -> Entry:
        """The catalogue's entry, or its like for a user's own data."""
        entry = CATALOGUE.get(self.name) or Entry(self.name, self.kind, "Your own data.")
        if self.target or not entry.target:
            column = self.record.columns.get("target")
            title = "Points"
            if column:
                title = column if self.classes or self.has_polygons else f"Mean {column}"
            title, unit = self.record.measures or (title, "")
            entry = replace(entry, target=title, unit=unit, task=None, counts_points=False, paper_counts={})
        return replace(entry, resolution=self.record.resolution or entry.resolution)

    def _rows(self, connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyRelation:
        path = workspace.table_path(self.folder, self.table_key or self.fingerprint)
        rows = connection.read_parquet(database.literal_path(path), hive_partitioning=False)
        rows.create_view("stored")
        if layer := self.record.layer:
            return rows.filter(duckdb.ColumnExpression("layer") == duckdb.ConstantExpression(layer))
        if self.values is not None:
            connection.register("other", pa.table({"other": pa.array(self.values, from_pandas=True)}))
            rows = connection.sql("SELECT stored.* REPLACE (other.other AS value) FROM stored POSITIONAL JOIN other")
        return rows.filter("value IS NOT NULL") if self.values is not None or self.has_polygons else rows

    @contextmanager
    def _query(self, sql: str, parameters: Sequence[object]) -> Iterator[duckdb.DuckDBPyRelation]:
        with database.connect() as connection:
            try:
                self._rows(connection).create_view("data")
                yield connection.sql(sql, params=list(parameters) or None)
            except (duckdb.InvalidInputException, duckdb.IOException) as error:
                raise ObsrError(
                    f"The table of {self.name} is damaged or has just been replaced. Try again, or import it "
                    "again with --replace."
                ) from error

    def query(self, sql: str, parameters: Sequence[object] = ()) -> pa.Table:
        """The dataset is the view `data`. The view `stored` also has the rows that lack this target."""
        with self._query(sql, parameters) as result:
            return result.to_arrow_table()

    def stream(self, sql: str, parameters: Sequence[object] = (), rows: int = 500_000) -> Iterator[pa.RecordBatch]:
        with self._query(sql, parameters) as result:
            yield from result.to_arrow_reader(rows)


def built_in_root() -> Path:
    return workspace.bundle() / "data" / "datasets"


def folder_of(name: str) -> Path:
    return workspace.home() / "datasets" / workspace.checked_name(name)


def _locate(name: str) -> Path | None:
    """An import hides a built-in dataset of the same name."""
    return next((folder for folder in (folder_of(name), built_in_root() / name) if (folder / RECORD).exists()), None)


def exists(name: str) -> bool:
    return _locate(name) is not None


def ready_names() -> list[str]:
    found = {
        path.parent.name
        for root in (workspace.home() / "datasets", built_in_root())
        for path in root.glob(f"*/{RECORD}")
    }
    found = {name for name in found if workspace.is_name(name)}
    return [name for name in CATALOGUE if name in found] + sorted(found - CATALOGUE.keys())


def _read_record(path: Path) -> DatasetRecord:
    try:
        return DatasetRecord.model_validate(workspace.read_record(path))
    except ValidationError as error:
        raise ObsrError(f"{path} is damaged. Restore it from a backup, or delete its folder.") from error


def open_dataset(name: str) -> Dataset:
    if workspace.is_name(name) and (folder := _locate(name)):
        return Dataset(name, folder, _read_record(folder / RECORD))
    if name in CATALOGUE:
        raise ObsrError(f"{name} is not here yet. Get it with `obsr download {name}`, or `obsr import {name} FILE`.")
    raise ObsrError(f"There is no dataset {name[:80]!r}. These are ready: {listing(ready_names(), 30)}.")


def check_deletable(name: str) -> None:
    if not (folder_of(name) / RECORD).exists():
        open_dataset(name)
        raise ObsrError(f"{name} is built in, so it cannot be deleted.")
