"""A city of CityRep as one dataset, with a layer of points for each target."""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from obsr_core.datasets import store
from obsr_core.datasets.catalogue import CATALOGUE
from obsr_core.datasets.records import DatasetRecord, PublishedScore
from obsr_core.errors import ObsrError, listing
from obsr_core.ingest import importing
from obsr_core.options.imports import ImportOptions
from obsr_core.sources import cityrep, web
from obsr_core.storage import workspace

PREFIX = "cityrep_"
# These files declare their no-data value, and hold amounts.
_OF_A_RASTER: ImportOptions = {"band": 1, "no_classes": True, "empty": "skip", "missing": "none"}
_COLUMNS = ["lat", "lon", "value", "time", "category", "city"]


@dataclass(frozen=True)
class _Layer:
    title: str
    unit: str = ""
    options: ImportOptions = field(default_factory=_OF_A_RASTER.copy)
    made_from_osm: bool = False


# The first is the dataset's own target.
LAYERS = {
    "population": _Layer("People a pixel"),
    "landuse": _Layer("Land use", options={"lat": "y", "lon": "x", "target": "label", "classes": True}),
    "gdp": _Layer("GDP a pixel"),
    "nightlight": _Layer("Night lights"),
    "pm25": _Layer("PM2.5", "µg/m³"),
    "lst_day_mean": _Layer("Daytime surface temperature", "°C"),
    "road_density": _Layer("Road density", made_from_osm=True),
}


_METRICS = {"R2": "r2", "MAE": "mae", "RMSE": "rmse", "F1_macro": "macro_f1"}
_SCORES_FILES = ("summary.csv", "published_scores.csv")


def is_city(name: str) -> bool:
    return name.startswith(PREFIX) and name in CATALOGUE


def download_city(name: str, overwrite: bool) -> store.Dataset:
    importing.check_name_is_free(name, overwrite)
    with workspace.scratch() as scratch:
        try:
            paths = cityrep.fetch_city(name.removeprefix(PREFIX), scratch)
        except web.SourceError as error:
            raise ObsrError(
                f"{error} To do it by hand, get the GitHub repository {cityrep.REPOSITORY}, and run "
                f"`obsr import {name} FOLDER`."
            ) from error
        try:
            return _store_city(name, paths, cityrep.fetch_scores(scratch), [], overwrite)
        except web.SourceError as error:
            note = f"The published scores could not be fetched: {error} Download it again with --replace for them."
            return _store_city(name, paths, None, [note], overwrite)


def import_city(name: str, folders: Sequence[Path], given: Mapping[str, Any], overwrite: bool) -> store.Dataset:
    """Store what `download_city` would, from a copy of CityRep's files."""
    if any(value not in (None, False, []) for value in given.values()):
        raise ObsrError(
            f"{name} is read as CityRep publishes it, and takes no options. For those, choose another name."
        )
    importing.check_name_is_free(name, overwrite)
    city = name.removeprefix(PREFIX)
    paths = {}
    notes = []
    for task, row in cityrep.listed_files(city).items():
        wanted = Path(*Path(row["path"]).parts[-2:])
        found = [path for folder in folders for path in sorted(folder.absolute().parent.glob(_within(folder, wanted)))]
        if found:
            paths[task] = found[0]
        else:
            notes.append(f"It lacks the target {task}, since there is no file {wanted.as_posix()}.")
    if not paths:
        raise ObsrError(
            f"{listing(folder.name for folder in folders)} has none of the files of {name}, such as "
            f"{wanted.as_posix()}. Name CityRep's folder, or give your own data another name."
        )
    candidates = (path for folder in folders for file in _SCORES_FILES for path in folder.rglob(file))
    scores = next((path for path in candidates if workspace.file_sha256(path) == cityrep.SCORES_SHA256), None)
    if scores is None:
        notes.append(f"It has no published scores. For those, put {cityrep.SCORES_ADDRESS} in the folder, unchanged.")
    return _store_city(name, paths, scores, notes, overwrite)


def _within(folder: Path, file: Path) -> str:
    """Return the pattern, from the folder's parent, of a file that lies anywhere in it."""
    name = glob.escape(folder.absolute().name)
    return file.as_posix() if name == file.parent.name else f"{name}/**/{file.as_posix()}"


def _store_city(
    name: str, paths: Mapping[str, Path], scores: Path | None, notes: list[str], overwrite: bool
) -> store.Dataset:
    city = name.removeprefix(PREFIX)
    listed = cityrep.listed_files(city)
    records: dict[str, DatasetRecord] = {}
    tables = []
    with workspace.scratch() as scratch:
        for task in filter(paths.__contains__, LAYERS):
            record, table = _build(task, paths[task], scratch)
            if workspace.file_sha256(paths[task]) != listed[task]["sha256"]:
                notes.append(f"The file of {task} differs from CityRep's, so no published score stands beside it.")
            elif scores:
                record = record.model_copy(update={"published": _published(scores, city, task)})
            records[task] = record
            tables.append(table)
        pq.write_table(pa.concat_tables(tables), scratch / "all.parquet", 100_000)
        first, *others = records
        of_targets = [f"--target chooses another of its targets: {', '.join(others)}."] if others else []
        of_city = {
            "fingerprint": workspace.fingerprint([record.fingerprint for record in records.values()]),
            "columns": {"target": first},
            "attributes": [],
            "layers": {task: records[task].target_record() for task in others},
            "files": [path.name for path in paths.values()],
            "origin": {"repository": cityrep.REPOSITORY, "commit": cityrep.COMMIT},
            "notes": [*records[first].notes, *of_targets, *notes],
        }
        record = records[first].model_copy(update=of_city)
        return importing.commit(name, record, scratch / "all.parquet", overwrite)


def _published(scores: Path, city: str, task: str) -> list[PublishedScore]:
    rows = pd.read_csv(scores)
    found = []
    for row in rows[(rows["city"] == city) & (rows["task"] == task)].to_dict("records"):
        given = {column: metric for column, metric in _METRICS.items() if pd.notna(row[column])}
        values = {metric: row[column] for column, metric in given.items()}
        deviations = {metric: row[f"{column}_std"] for column, metric in given.items()}
        found.append(PublishedScore(embedder=row["model_label"], values=values, deviations=deviations))
    return found


def _in_published_order(record: DatasetRecord, table: pa.Table, path: Path) -> tuple[DatasetRecord, pa.Table]:
    """Return the classes numbered as CityRep has them, since that decides which first weights each one gets."""
    numbered = pd.read_parquet(path, columns=["label", "label_id"]).drop_duplicates("label").sort_values("label_id")
    classes = [name for name in numbered["label"] if name in record.classes]
    codes = pd.Index(classes).get_indexer(record.classes)[table["value"].to_numpy().astype(int)]
    changes = {"classes": classes, "fingerprint": workspace.fingerprint(record.fingerprint, classes)}
    return record.model_copy(update=changes), table.set_column(2, "value", pa.array(codes, pa.float64()))


def _build(task: str, path: Path, scratch: Path) -> tuple[DatasetRecord, pa.Table]:
    layer = LAYERS[task]
    record = importing.build_dataset(task, [path], layer.options | {"keep_strays": True}, scratch / "layer.parquet")
    table = pq.read_table(scratch / "layer.parquet", columns=_COLUMNS)
    # A city's islands are not cities of their own, and a file's other columns are not kept.
    for empty in ("category", "city"):
        table = table.set_column(_COLUMNS.index(empty), empty, pa.nulls(len(table), pa.string()))
    if record.classes:
        record, table = _in_published_order(record, table, path)
    of_layer = {
        "layer": task,
        "measures": (layer.title, layer.unit),
        "made_from_osm": layer.made_from_osm,
        "cities": [],
        "resolution": record.resolution or 9,
    }
    return record.model_copy(update=of_layer), table.append_column("layer", pa.repeat(task, len(table)))
