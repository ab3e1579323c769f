"""Files in, a stored dataset out. The workspace changes only at the very end."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from obsr_core.datasets import store
from obsr_core.datasets.catalogue import CATALOGUE, POINTS, POLYGONS, TRAJECTORIES, Entry
from obsr_core.errors import ObsrError, listing
from obsr_core.ingest import cleaning
from obsr_core.ingest.points import build_points
from obsr_core.ingest.polygons import build_polygons
from obsr_core.ingest.rasters import Pixels, are_rasters, build_raster, hold_rasters
from obsr_core.ingest.trips import build_trips
from obsr_core.jobs import progress
from obsr_core.readers.columns import ROLES
from obsr_core.readers.files import NoData
from obsr_core.readers.no_data import as_words
from obsr_core.readers.options import Layout, ReadOptions
from obsr_core.readers.rasters import offering_geotiff
from obsr_core.readers.report import Report
from obsr_core.readers.rows import RowReader
from obsr_core.storage import database, workspace


def check_name_is_free(name: str, overwrite: bool) -> None:
    if store.exists(name) and not overwrite:
        raise ObsrError(f"There is a dataset named {name} already. Choose another name, or add --replace.")


def read_options(name: str, given: dict[str, Any]) -> ReadOptions:
    """The publisher's cleaning for a name in the catalogue, overridden by what the user gave."""
    known = asdict(ReadOptions())
    if unknown := given.keys() - known.keys():
        raise ObsrError(f"Unknown import option: {listing(unknown)}. The options are {listing(known, 30)}.")
    defaults = CATALOGUE[name].options if name in CATALOGUE else ReadOptions()
    given = given | {"missing": as_words(given.get("missing")) or None}
    return replace(defaults, **{key: value for key, value in given.items() if value is not None})


def import_dataset(
    name: str,
    paths: Sequence[Path],
    given: dict[str, Any] | None = None,
    *,
    overwrite: bool = False,
    origin: dict[str, Any] | None = None,
) -> store.Dataset:
    """`origin` records where downloaded files came from."""
    check_name_is_free(name, overwrite)
    with workspace.scratch() as scratch:
        record = build_dataset(name, paths, given or {}, scratch / "final.parquet")
        return commit(name, record | ({"origin": origin} if origin else {}), scratch / "final.parquet", overwrite)


def commit(name: str, record: dict[str, Any], table: Path, overwrite: bool) -> store.Dataset:
    record = record | {"created": workspace.now()}
    with workspace.lock(f"dataset-{name}"):
        check_name_is_free(name, overwrite)
        workspace.commit_table(store.folder_of(name), store.RECORD, record, table)
    return store.Dataset(name, store.folder_of(name), record)


def build_dataset(name: str, paths: Sequence[Path], given: dict[str, Any], target: Path) -> dict[str, Any]:
    """Write the canonical table to `target`, using its folder for scratch files, and return its record."""
    options = read_options(name, given)
    progress.stage("Reading")
    about, report = (_from_rasters if are_rasters(paths) else _from_tables)(name, paths, options, target)
    if about.get("rows") == 0:
        reasons = "; ".join(f"{number:,} {reason}" for reason, number in report.dropped.items())
        raise ObsrError(f"Nothing is left to import. Dropped: {reasons}. {' '.join(report.notes)}".strip())
    progress.stage("Saving")
    with database.connect(target.parent) as connection:
        summary = cleaning.summarise(connection, target, about["kind"] == TRAJECTORIES)
    if beyond_the_values := [about[key] for key in ("classes", "outlines") if key in about]:
        summary["fingerprint"] = workspace.fingerprint(summary["fingerprint"], *beyond_the_values)
    return {
        **summary,
        **about,
        "dropped": dict(report.dropped),
        "notes": report.notes,
        "options": {key: value for key, value in asdict(options).items() if value is not None},
    }


def _from_rasters(
    name: str, paths: Sequence[Path], options: ReadOptions, target: Path
) -> tuple[dict[str, Any], Report]:
    if name in CATALOGUE:
        raise _reserved(name)
    pixels = Pixels.of(paths, options, target.parent)
    about = {"kind": POINTS, "attributes": [], "files": [file.name for file in pixels.files[:50]]}
    return about | build_raster(pixels, Entry(name, POINTS), target), pixels.report


def _from_tables(name: str, paths: Sequence[Path], options: ReadOptions, target: Path) -> tuple[dict[str, Any], Report]:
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
    if reader.polygons:
        about = build_polygons(reader, options, target)
    else:
        count = (build_trips if reader.trajectories else build_points)(reader, options, entry, target)
        about = {} if count else {"rows": 0}
    about |= {
        "kind": entry.kind,
        "columns": {role: column for role in ROLES if (column := reader.column_of(role))},
        "attributes": reader.attributes,
        "files": [table.name for table in reader.tables[:50]],
    }
    return about | ({"classes": reader.classes} if reader.classes else {}), reader.report


def _kind_of(reader: RowReader) -> str:
    return TRAJECTORIES if reader.trajectories else POLYGONS if reader.polygons else POINTS


def _reserved(name: str) -> ObsrError:
    return ObsrError(
        f"The name {name} is kept for another kind of data ({CATALOGUE[name].title}). Choose another name."
    )


def _check_request(name: str, entry: Entry, reader: RowReader, options: ReadOptions) -> None:
    has_target = reader.column_of("target") is not None
    if entry.kind != _kind_of(reader) or (entry.counts_points and has_target) or (entry.task and reader.classes):
        raise _reserved(name)
    if reader.polygons and not has_target:
        raise ObsrError(
            f"{reader.tables[0].name} holds Polygon shapes. Name the column to predict with --target, from: "
            f"{listing(reader.attributes, 30) or 'none'}. If they are map features, attach them with `obsr features`."
        )
    if options.band is not None:
        raise ObsrError("--band chooses a band of a GeoTIFF. For a table, name the column with --target.")
    if options.empty:
        raise ObsrError("--empty is for a raster's pixels. For cells without points, give it to `obsr run`.")
    if options.classes and not has_target:
        raise ObsrError("--classes says what the target holds, so it needs --target.")
    if options.trim and reader.classes:
        raise ObsrError("--trim drops extreme values, and classes have none. Leave it out.")
    if reader.trajectories and has_target:
        raise ObsrError(
            "Trips take no --target: their tasks are travel time and next cells. Leave out --target or --id."
        )
    if not reader.trajectories and (options.cut_gaps or options.cut_stops):
        raise ObsrError("--cut-gaps and --cut-stops apply to trips. Name the column of trip ids with --id.")
    if options.trim and not reader.trajectories and not has_target:
        raise ObsrError("--trim drops extreme values, so it needs --target.")
