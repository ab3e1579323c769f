"""Getting a dataset ready: work that joins its table and its map features."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from obsr_core.datasets import official, store
from obsr_core.datasets.catalogue import CATALOGUE
from obsr_core.datasets.trips import occupied
from obsr_core.errors import ObsrError
from obsr_core.features.coverage import coverage, poor_coverage_warning
from obsr_core.features.store import find_features
from obsr_core.features.store import folder_of as features_folder
from obsr_core.ingest import importing, map_features
from obsr_core.storage import workspace
from obsr_core.storage.user_files import remember_sources


def _catalogue_rows() -> list[dict[str, Any]]:
    """Every dataset that is ready or can be fetched. One with a damaged record says so, and hides no other."""
    ready, rows = store.ready_names(), []
    for name in [*ready, *(name for name in CATALOGUE if name not in ready)]:
        dataset, problem = None, None
        try:
            dataset = store.open_dataset(name) if name in ready else None
        except ObsrError as error:
            problem = str(error)
        entry = dataset.entry if dataset else CATALOGUE.get(name)
        rows.append(
            {
                "name": name,
                "kind": entry.kind if entry else None,
                "ready": dataset is not None,
                "title": entry.title if entry else name,
                "built_in": bool(dataset and dataset.built_in),
                "simulated": bool(entry and entry.simulated),
                "rows": dataset.record["rows"] if dataset else None,
                "trips": dataset.record.get("trips") if dataset else None,
                "source": entry.source if entry else "",
                "licence": entry.licence if entry else "",
                "problem": problem,
            }
        )
    return rows


def overview() -> list[dict[str, Any]]:
    rows = _catalogue_rows()
    for row in rows:
        try:
            features = find_features(row["name"]) if row["ready"] else None
        except ObsrError as error:
            features, row["problem"] = None, str(error)
        row["features"] = features.record["features"] if features else None
    return rows


def cells_of(dataset: store.Dataset) -> np.ndarray:
    return occupied(dataset, dataset.entry.resolution).cells


def import_files(
    name: str, paths: Sequence[Path | str], given: dict[str, Any], overwrite: bool = False
) -> dict[str, Any]:
    dataset = importing.import_dataset(name, [Path(path) for path in paths], given, overwrite=overwrite)
    remember_sources(dataset.folder, paths)
    return import_report(dataset)


def import_report(dataset: store.Dataset) -> dict[str, Any]:
    report = {
        "name": dataset.name,
        **{key: dataset.record.get(key) for key in ("kind", "rows", "trips", "dropped", "notes", "columns")},
    }
    # The dataset is stored by now, so a fault in its map is a note and not a failure.
    try:
        features = find_features(dataset.name)
        warning = features and poor_coverage_warning(coverage(features, cells_of(dataset)))
    except (ObsrError, OSError) as error:
        warning = f"The data was imported, but its map features could not be checked. {error}"
    return report | {"notes": [*dataset.record["notes"], warning]} if warning else report


def attach_files(name: str, paths: Sequence[Path | str], add: bool = False, origin: Any = None) -> dict[str, Any]:
    dataset = store.open_dataset(name)
    features = map_features.attach(
        name, cells_of(dataset), dataset.has_trips, [Path(path) for path in paths], add=add, origin=origin
    )
    remember_sources(features.folder, paths, add)
    report = {key: features.record[key] for key in ("features", "coverage", "tags", "dropped")}
    notes = [*features.record.get("notes", []), poor_coverage_warning(report["coverage"])]
    return {"name": name, **report, "notes": list(filter(None, notes))}


def delete(name: str) -> None:
    """The dataset goes last, so that a deletion which is cut short can be repeated."""
    store.check_deletable(name)
    with workspace.lock(f"dataset-{name}"), workspace.lock(f"features-{name}"):
        workspace.remove_folders([features_folder(name), official.folder_of(name), store.folder_of(name)])
