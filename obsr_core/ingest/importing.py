"""Files in, a stored dataset out. The workspace changes only at the very end."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from obsr_core.datasets import store
from obsr_core.datasets.catalogue import CATALOGUE, POINTS, POLYGONS, TRAJECTORIES, Entry
from obsr_core.datasets.records import DatasetRecord
from obsr_core.errors import ObsrError, listing
from obsr_core.ingest import cleaning
from obsr_core.ingest.points import build_points
from obsr_core.ingest.polygons import build_polygons
from obsr_core.ingest.rasters import Pixels, are_rasters, build_raster, hold_rasters
from obsr_core.ingest.trips import build_trips
from obsr_core.jobs import progress
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.columns import ROLES
from obsr_core.readers.files import NoData
from obsr_core.readers.options import Layout, read_options
from obsr_core.readers.rasters import offering_geotiff
from obsr_core.readers.report import Report
from obsr_core.readers.rows import RowReader
from obsr_core.storage import database, workspace

_MOST_FILE_NAMES = 50


def check_name_is_free(name: str, overwrite: bool) -> None:
    if store.exists(name) and not overwrite:
        raise ObsrError(f"There is a dataset named {name} already. Choose another name, or add --replace.")


def options_for(name: str, given: Mapping[str, Any]) -> ImportOptions:
    """Return the publisher's cleaning for a name in the catalogue, overridden by what the user gave."""
    publishers = CATALOGUE[name].options if name in CATALOGUE else {}
    return read_options({**publishers, **{key: value for key, value in given.items() if value is not None}})


def import_dataset(
    name: str,
    paths: Sequence[Path],
    given: Mapping[str, Any] | None = None,
    *,
    overwrite: bool = False,
    origin: dict[str, JsonValue] | None = None,
) -> store.Dataset:
    """Store the files as a dataset, and return it. `origin` records where downloaded files came from."""
    check_name_is_free(name, overwrite)
    with workspace.scratch() as scratch:
        record = build_dataset(name, paths, given or {}, scratch / "final.parquet")
        record = record.model_copy(update={"origin": origin or {}})
        whole = build_all_rows(name, paths, given or {}, scratch / store.ALL_ROWS)
        if whole:
            record = record.model_copy(update={"all_rows": whole.fingerprint})
        return commit(name, record, scratch / "final.parquet", overwrite, scratch / store.ALL_ROWS if whole else None)


def build_all_rows(name: str, paths: Sequence[Path], given: Mapping[str, Any], folder: Path) -> DatasetRecord | None:
    """Write the rows without trimming into a folder, where that is the paper's doing and not the user's choice."""
    entry = CATALOGUE.get(name)
    if not (entry and entry.kind == POINTS and entry.options.get("trim")) or given.get("trim") is not None:
        return None
    with workspace.scratch() as scratch:
        record = build_dataset(name, paths, {**given, "trim": 0}, scratch / "final.parquet")
        workspace.commit_table(folder, store.RECORD, record.as_json(), scratch / "final.parquet")
    return record


def commit(
    name: str, record: DatasetRecord, table: Path, overwrite: bool, all_rows: Path | None = None
) -> store.Dataset:
    record = record.model_copy(update={"created": workspace.now()})
    with workspace.lock(f"dataset-{name}"):
        check_name_is_free(name, overwrite)
        workspace.commit_table(store.folder_of(name), store.RECORD, record.as_json(), table)
        shutil.rmtree(store.folder_of(name) / store.ALL_ROWS, ignore_errors=True)
        if all_rows:
            shutil.move(all_rows, store.folder_of(name) / store.ALL_ROWS)
    return store.Dataset(name, store.folder_of(name), record)


def build_dataset(name: str, paths: Sequence[Path], given: Mapping[str, Any], target: Path) -> DatasetRecord:
    """Write the canonical table to `target`, using its folder for scratch files, and return its record."""
    options = options_for(name, given)
    progress.stage("Reading")
    build = _from_rasters if are_rasters(paths) else _from_tables
    record = build(name, paths, options, target)
    beyond_the_values = [part for part in (record.classes, record.outlines) if part]
    if beyond_the_values:
        return record.model_copy(update={"fingerprint": workspace.fingerprint(record.fingerprint, *beyond_the_values)})
    return record


def _nothing_left(report: Report) -> ObsrError:
    reasons = "; ".join(f"{number:,} {reason}" for reason, number in report.dropped.items())
    return ObsrError(f"Nothing is left to import. Dropped: {reasons}. {' '.join(report.notes)}".strip())


def _record_of(table: Path, kind: str, options: ImportOptions, report: Report, **fields: Any) -> DatasetRecord:
    """Return the record of a finished table. `fields` are those that depend on what it was read from."""
    progress.stage("Saving")
    with database.connect(table.parent) as connection:
        summary = cleaning.summarise(connection, table, kind == TRAJECTORIES)
    return DatasetRecord(
        kind=kind,
        dropped=report.dropped,
        notes=report.notes,
        options={name: value for name, value in dict[str, Any](options).items() if value is not None},
        **asdict(summary) | fields,
    )


def _from_rasters(name: str, paths: Sequence[Path], options: ImportOptions, target: Path) -> DatasetRecord:
    if name in CATALOGUE:
        raise _reserved(name)
    pixels = Pixels.of(paths, options, target.parent)
    summary = build_raster(pixels, Entry(name, POINTS), target)
    if summary is None:
        raise _nothing_left(pixels.report)
    return _record_of(
        target,
        POINTS,
        options,
        pixels.report,
        columns={"target": pixels.name},
        attributes=[],
        files=[file.name for file in pixels.files[:_MOST_FILE_NAMES]],
        **asdict(summary),
    )


def _from_tables(name: str, paths: Sequence[Path], options: ImportOptions, target: Path) -> DatasetRecord:
    known = CATALOGUE.get(name)
    try:
        with offering_geotiff():
            reader = RowReader(paths, options, known.layout if known else Layout(), target.parent)
    except NoData as error:
        if hold_rasters(paths):
            raise ObsrError(f"{error} To import the GeoTIFF files beside it, name them by themselves.") from error
        raise
    entry = known or Entry(name, _kind_of(reader))
    _check_request(name, entry, reader, options)
    polygons = None
    if reader.polygons:
        polygons = build_polygons(reader, options, target)
        count = polygons.rows if polygons else 0
    elif reader.trajectories:
        count = build_trips(reader, options, entry, target)
    else:
        count = build_points(reader, options, entry, target)
    if not count:
        raise _nothing_left(reader.report)
    return _record_of(
        target,
        entry.kind,
        options,
        reader.report,
        columns={role: column for role in ROLES if (column := reader.column_of(role))},
        attributes=reader.attributes,
        files=[table.name for table in reader.tables[:_MOST_FILE_NAMES]],
        classes=reader.classes or [],
        **asdict(polygons) if polygons else {},
    )


def _kind_of(reader: RowReader) -> str:
    return TRAJECTORIES if reader.trajectories else POLYGONS if reader.polygons else POINTS


def _reserved(name: str) -> ObsrError:
    return ObsrError(
        f"The name {name} is kept for another kind of data ({CATALOGUE[name].title}). Choose another name."
    )


def _check_request(name: str, entry: Entry, reader: RowReader, options: ImportOptions) -> None:
    has_target = reader.column_of("target") is not None
    if entry.kind != _kind_of(reader) or (entry.counts_points and has_target) or (entry.task and reader.classes):
        raise _reserved(name)
    if reader.polygons and not has_target:
        raise ObsrError(
            f"{reader.tables[0].name} holds Polygon shapes. Name the column to predict with --target, from: "
            f"{listing(reader.attributes, 30) or 'none'}. If they are map features, attach them with `obsr features`."
        )
    if options["band"] is not None:
        raise ObsrError("--band chooses a band of a GeoTIFF. For a table, name the column with --target.")
    if options["empty"]:
        raise ObsrError("--empty is for a raster's pixels. For cells without points, give it to `obsr run`.")
    if options["classes"] and not has_target:
        raise ObsrError("--classes says what the target holds, so it needs --target.")
    if options["trim"] and reader.classes:
        raise ObsrError("--trim drops extreme values, and classes have none. Leave it out.")
    if reader.trajectories and has_target:
        raise ObsrError(
            "Trips take no --target: their tasks are travel time and next cells. Leave out --target or --id."
        )
    if not reader.trajectories and (options["cut_gaps"] or options["cut_stops"]):
        raise ObsrError("--cut-gaps and --cut-stops apply to trips. Name the column of trip ids with --id.")
    if options["trim"] and not reader.trajectories and not has_target:
        raise ObsrError("--trim drops extreme values, so it needs --target.")
