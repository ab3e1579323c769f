"""Downloads from start to finish: fetch, import, and say what to do when a service fails."""

from dataclasses import asdict, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.datasets import official, store
from obsr_core.datasets.catalogue import CATALOGUE
from obsr_core.errors import ObsrError, listing
from obsr_core.grid.cells import cells_to_latlon, distinct, parents
from obsr_core.ingest import cityrep, cleaning, importing, inventory, official_splits
from obsr_core.ingest.reports import DownloadReport, FeaturesReport
from obsr_core.jobs import progress
from obsr_core.readers import formats
from obsr_core.readers.columns import column_named
from obsr_core.readers.files import File
from obsr_core.readers.report import Report
from obsr_core.readers.table import as_text, plain_name
from obsr_core.sources import extracts, hub, web
from obsr_core.sources.paper import SOURCES, Source
from obsr_core.storage import limits, workspace

DOWNLOADS = [*SOURCES, *(name for name in CATALOGUE if name.startswith(cityrep.PREFIX))]
LEAST_MATCH_RATE = 0.5
# How the authors' repositories name their splits of trips.
_TRIP_CONFIGS = ["hmp", "tte"]
# Dates that start with another year than the paper's 2022 and 2023.
_OTHER_YEARS = r"^20([^2]\d|2[^23])-"


def download_dataset(name: str, overwrite: bool = False) -> DownloadReport:
    """Where the data is here already, only the authors' split is fetched."""
    if name not in DOWNLOADS:
        raise ObsrError(f"{name[:80]!r} cannot be downloaded. These can: {listing(DOWNLOADS, 30)}.")
    if name not in SOURCES:
        return _report(cityrep.download_city(name, overwrite), [], {})
    source, kept = SOURCES[name], store.exists(name) and not overwrite
    with workspace.scratch() as scratch:
        if not kept:
            try:
                paths, origin = source.fetch(scratch)
            except web.SourceError as error:
                again = " --replace" * store.exists(name)
                raise ObsrError(
                    f"{error} To do it by hand, get {source.by_hand} and run `obsr import {name} FILE{again}`."
                ) from error
            if name == "airbnb":
                paths = [_papers_listings(paths[0])]
            importing.import_dataset(name, paths, overwrite=overwrite, origin=origin)
        dataset = store.open_dataset(name)
        try:
            notes = _fetch_official_split(dataset, scratch)
        except (ObsrError, OSError) as error:
            if kept:
                raise ObsrError(
                    f"{name} is here already, but the authors' split could not be fetched: {error}"
                ) from error
            # The data is stored by now, so the download has not failed.
            notes = [f"The authors' split could not be fetched: {error} Run `obsr download {name}` again for it."]
    try:
        rates = official.match_rates(dataset)
    except ObsrError as error:
        rates = {}
        notes.append(str(error))
    if kept:
        notes.insert(0, f"{name} was here already and is unchanged; --replace fetches it anew.")
    else:
        notes += _lacking_cities(dataset)
    return _report(dataset, notes, rates)


def _report(dataset: store.Dataset, notes: list[str], match_rates: dict[str, float]) -> DownloadReport:
    report = inventory.import_report(dataset)
    return DownloadReport(**asdict(replace(report, notes=report.notes + notes)), official_match_rates=match_rates)


def _papers_listings(path: Path) -> Path:
    """Write the listings of the paper's six cities in 2022 and 2023. The authors' file holds some 80 cities."""
    table = formats.open_parquet(File(path.name, path))
    city = column_named(table, "city")
    date = column_named(table, "date")
    cure = "Import Inside Airbnb's own files with `obsr import airbnb FILE...`."
    if city is None:
        raise ObsrError(f"{path.name} has no column `city`, so the OBSR paper's cities cannot be told apart. {cure}")

    def chosen(batch: pa.RecordBatch) -> pa.RecordBatch:
        names = as_text(batch[city])
        wanted = [name for name in pc.unique(names).drop_null().to_pylist() if _is_papers_city(name)]
        keep = pc.is_in(names, pa.array(wanted, pa.string()))
        if date is not None:
            in_other_year = pc.match_substring_regex(as_text(batch[date]), _OTHER_YEARS).fill_null(False)
            keep = pc.and_not(keep, in_other_year)
        return batch.filter(keep)

    listings = path.with_name("listings.parquet")
    if not cleaning.write_batches(listings, map(chosen, table.batches(Report()))):
        raise ObsrError(f"{path.name} has no listing in the OBSR paper's cities and years. {cure}")
    return listings


def _is_papers_city(name: str) -> bool:
    """Inside Airbnb writes new-york-city for New York."""
    return plain_name(name).removesuffix("_city") in map(plain_name, CATALOGUE["airbnb"].cities)


def _lacking_cities(dataset: store.Dataset) -> list[str]:
    found = list(filter(_is_papers_city, dataset.cities))
    if dataset.name != "airbnb" or len(found) >= len(dataset.entry.cities):
        return []
    return [f"Of the OBSR paper's six cities, the authors' file names only {listing(found)}."]


def _fetch_official_split(dataset: store.Dataset, scratch: Path) -> list[str]:
    source = SOURCES[dataset.name]
    configs = _TRIP_CONFIGS if dataset.has_trips else list(map(str, limits.PAPER_RESOLUTIONS))
    progress.stage("Looking for the authors' split")
    files = hub.list_repository(source.repository)
    if not any(map(files.split_pair, configs)):
        try:
            files = hub.list_repository(source.repository, hub.CONVERTED)
        except web.SourceError as error:
            if error.status != 404:
                raise
    pairs = {config: pair for config in configs if (pair := files.split_pair(config))}
    if not pairs:
        return [f"{source.repository} has no unambiguous pair of train and test files, so there is no official split."]
    size = files.size([path for pair in pairs.values() for side in pair for path in side])
    progress.notice(f"To download: the authors' split ({web.size_text(size)}).")
    tables, rates, notes = [], {}, []
    for config, pair in pairs.items():
        train, test = (
            [
                files.fetch(path, scratch / f"{config}-{side}-{number}{Path(path).suffix}")
                for number, path in enumerate(paths)
            ]
            for side, paths in zip(("train", "test"), pair, strict=True)
        )
        what = f"The authors' split for {'task' if dataset.has_trips else 'resolution'} {config}"
        try:
            table, rate = official_splits.match(dataset, config, (train, test), source.id_column, scratch)
        except (ObsrError, pa.ArrowException) as error:
            notes.append(f"{what} cannot be used. {error}")
            continue
        notes.append(f"{what}: {_what_matches(source, rate)}")
        if rate >= LEAST_MATCH_RATE:
            tables.append(table)
            rates[config] = round(float(rate), 4)
    if tables:
        official.save(
            dataset, pa.concat_tables(tables), rates, {"repository": source.repository, "commit": files.commit}
        )
    return notes


def _what_matches(source: Source, rate: float) -> str:
    """Say what was compared. Only ids or cells are, and never labels."""
    found = f"{rate:.1%} of its {'ids' if source.id_column else 'cells'} are in our copy"
    if rate < LEAST_MATCH_RATE:
        return f"{found}, too few to use it."
    if source.id_column:
        return f"{found}. --split official uses those, with labels from our copy."
    return f"{found}. --split official uses all of them, with labels from the authors' rows."


def download_features(name: str, add: bool = False) -> FeaturesReport:
    cells = distinct(parents(inventory.cells_of(store.open_dataset(name)), 8))
    with workspace.scratch() as scratch:
        try:
            paths, origins = extracts.fetch_extracts(*cells_to_latlon(cells), scratch)
        except web.SourceError as error:
            raise ObsrError(
                f"{error} To do it by hand, get an .osm.pbf extract of the area and run `obsr features {name} FILE`."
            ) from error
        report = inventory.attach_files(name, paths, add, origins)
    return replace(report, notes=report.notes + extracts.checksum_notes(origins))
