"""Commands that bring datasets in and describe them."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Unpack

import typer

from obsr_core.cli.listings import WithListings
from obsr_core.cli.options import Json, Name, Replace, option, request_of, with_flags
from obsr_core.cli.output import print_dropped, print_json, print_table, showing_progress, warn
from obsr_core.errors import ObsrError
from obsr_core.ingest.reports import DatasetStatus, ImportReport
from obsr_core.options.imports import ImportOptions
from obsr_core.options.runs import SplitOptions

app = typer.Typer()


@app.command()
def datasets(as_json: Json = False) -> None:
    """List the datasets that are ready or can be downloaded."""
    from obsr_core.ingest.inventory import overview

    rows = overview()
    warn(row.problem for row in rows if row.problem)
    if as_json:
        return print_json(list(map(asdict, rows)))
    print_table(["Name", "Kind", "State", "Size", "Map features", "Title"], map(_dataset_row, rows))


def _dataset_row(row: DatasetStatus) -> list[object]:
    state = "built in" if row.built_in else "ready" if row.ready else "damaged" if row.problem else "to download"
    size = row.ready and (f"{row.trips:,} trips" if row.trips else f"{row.rows:,} {row.kind}")
    return [row.name, row.kind, state, size or "", row.features and f"{row.features:,}", row.title]


def _print_import(report: ImportReport, as_json: bool) -> None:
    if as_json:
        return print_json(asdict(report))
    rows = f"{report.rows:,}"
    kept = f"{report.trips:,} trips of {rows} fixes" if report.trips else f"{rows} {report.kind}"
    print(f"Imported {report.name}: {kept}.")
    print("Columns: " + ", ".join(f"{role} = {column!r}" for role, column in report.columns.items()))
    print_dropped(asdict(report))


@app.command("import")
@with_flags()
def import_(
    name: Annotated[
        str, typer.Argument(help="One of the OBSR paper's datasets, or a name of your own.", metavar="NAME")
    ],
    paths: Annotated[list[Path], typer.Argument(help="Files, archives or folders.", metavar="PATH...")],
    replace: Replace = False,
    as_json: Json = False,
    **options: Unpack[ImportOptions],
) -> None:
    """Import points, polygons, a raster or trajectories, and report what was dropped and why."""
    from obsr_core.ingest.inventory import import_files

    with showing_progress():
        report = import_files(name, paths, options, replace)
    _print_import(report, as_json)


@app.command()
def download(name: Name, replace: Replace = False, as_json: Json = False) -> None:
    """Fetch a city of CityRep, or one of the paper's datasets with its authors' split."""
    from obsr_core.ingest.downloads import download_dataset

    with showing_progress():
        report = download_dataset(name, replace)
    _print_import(report, as_json)


@app.command()
def features(
    name: Name,
    paths: Annotated[
        list[Path] | None, typer.Argument(help="OSM data; with none, it is downloaded.", metavar="[PATH...]")
    ] = None,
    add: Annotated[bool, option("Keep the features that are attached already.", None, "--add")] = False,
    as_json: Json = False,
) -> None:
    """Attach OpenStreetMap features, which the map embedders count."""
    from obsr_core.ingest import downloads, inventory

    with showing_progress():
        report = inventory.attach_files(name, paths, add) if paths else downloads.download_features(name, add)
    if as_json:
        return print_json(asdict(report))
    print(f"Attached {report.features:,} features to {name}. They cover {report.coverage:.0%} of its cells.")
    print(
        "Distinct tags: " + ", ".join(f"{count:,} in the set {tag_set}" for tag_set, count in report.tags.items()) + "."
    )
    print_dropped(asdict(report))


@app.command(cls=WithListings)
@with_flags()
def describe(name: Name, as_json: Json = False, **options: Unpack[SplitOptions]) -> None:
    """Show a dataset's size, target and split."""
    request = request_of(name, **options)
    from obsr_core.runs.choices import dataset_and_setting
    from obsr_core.tasks import description

    with showing_progress():
        dataset, setting = dataset_and_setting(request)
        about = description.describe(dataset, setting)
    if as_json:
        return print_json(about)
    print(f"{dataset.entry.title} ({name}), task {about['task']}, resolution {about['resolution']}")
    keys = (
        "rows",
        "trips",
        "cells",
        "target",
        "classes",
        "other_targets",
        "duration_s",
        "path_cells",
        "bounds",
        "period",
        "cities",
        "split",
        "published_split",
    )
    print_table(None, [(key, _in_words(about[key])) for key in keys if about.get(key)])
    if not about["split"]:
        print("The data is too small to split at this resolution.")
    print_dropped(about)


def _in_words(value: Any) -> str:
    from obsr_core.scoring.names import number

    if isinstance(value, dict):
        return ", ".join(f"{key} {part if isinstance(part, str) else number(part)}" for key, part in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else f"{value:,}"


@app.command()
def delete(
    name: Annotated[str | None, typer.Argument(help="An imported dataset.", metavar="[NAME]")] = None,
    run: Annotated[list[str] | None, option("Delete this run instead. It may be repeated.", "RUN_ID")] = None,
    yes: Annotated[bool, option("Do not ask before deleting a dataset.", None, "--yes")] = False,
) -> None:
    """Delete a run, or an imported dataset and its map features. A dataset's runs stay."""
    from obsr_core.datasets.store import exists, open_dataset
    from obsr_core.ingest import inventory

    if bool(name) == bool(run):
        raise ObsrError("Name either a dataset or, with --run, a run.")
    if not name:
        from obsr_core.runs.store import delete_runs

        return print(f"Deleted {', '.join(delete_runs(run or []))}.")
    if not exists(name):
        open_dataset(name)
    if yes or typer.confirm(f"Delete {name} and its map features?", abort=True, err=True):
        inventory.delete(name)
        print(f"Deleted {name}.")
