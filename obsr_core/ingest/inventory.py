"""Getting a dataset ready: work that joins its table and its map features."""

from collections.abc import Mapping, Sequence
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
from obsr_core.ingest import cityrep, importing, map_features
from obsr_core.ingest.reports import DatasetStatus, FeaturesReport, ImportReport
from obsr_core.storage import workspace
from obsr_core.storage.user_files import remember_sources


def overview() -> list[DatasetStatus]:
    """Return every dataset that is ready or can be fetched. One with a damaged record says so, and hides no other."""
    ready = store.ready_names()
    to_fetch = [name for name in CATALOGUE if name not in ready]
    return [_status(name, name in ready) for name in [*ready, *to_fetch]]


def _status(name: str, is_stored: bool) -> DatasetStatus:
    dataset = features = problem = None
    if is_stored:
        try:
            dataset = store.open_dataset(name)
            features = find_features(name)
        except ObsrError as error:
            problem = str(error)
    entry = dataset.entry if dataset else CATALOGUE.get(name)
    return DatasetStatus(
        name=name,
        kind=entry.kind if entry else None,
        ready=dataset is not None,
        title=entry.title if entry else name,
        built_in=bool(dataset and dataset.built_in),
        simulated=bool(entry and entry.simulated),
        rows=dataset.record.rows if dataset else None,
        trips=dataset.record.trips if dataset else None,
        source=entry.source if entry else "",
        licence=entry.licence if entry else "",
        problem=problem,
        features=features.record["features"] if features else None,
    )


def cells_of(dataset: store.Dataset) -> np.ndarray:
    return occupied(dataset, dataset.entry.resolution).cells


def import_files(
    name: str, paths: Sequence[Path | str], given: Mapping[str, Any], overwrite: bool = False
) -> ImportReport:
    files = [Path(path) for path in paths]
    if cityrep.is_city(name):
        dataset = cityrep.import_city(name, files, given, overwrite)
    else:
        dataset = importing.import_dataset(name, files, given, overwrite=overwrite)
    remember_sources(dataset.folder, paths)
    return import_report(dataset)


def import_report(dataset: store.Dataset) -> ImportReport:
    # The dataset is stored by now, so a fault in its map is a note and not a failure.
    try:
        features = find_features(dataset.name)
        warning = poor_coverage_warning(coverage(features, cells_of(dataset))) if features else None
    except (ObsrError, OSError) as error:
        warning = f"The data was imported, but its map features could not be checked. {error}"
    record = dataset.record
    notes = [*record.notes, warning] if warning else record.notes
    return ImportReport(dataset.name, record.kind, record.rows, record.trips, record.dropped, notes, record.columns)


def attach_files(name: str, paths: Sequence[Path | str], add: bool = False, origin: Any = None) -> FeaturesReport:
    dataset = store.open_dataset(name)
    features = map_features.attach(
        name, cells_of(dataset), dataset.has_trips, [Path(path) for path in paths], add=add, origin=origin
    )
    remember_sources(features.folder, paths, add)
    record = features.record
    notes = list(filter(None, [*record.get("notes", []), poor_coverage_warning(record["coverage"])]))
    return FeaturesReport(name, record["features"], record["coverage"], record["tags"], record["dropped"], notes)


def delete(name: str) -> None:
    """The dataset goes last, so that a deletion which is cut short can be repeated."""
    store.check_deletable(name)
    with workspace.lock(f"dataset-{name}"), workspace.lock(f"features-{name}"):
        workspace.remove_folders([features_folder(name), official.folder_of(name), store.folder_of(name)])
