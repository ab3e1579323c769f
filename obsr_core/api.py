"""Internal home of the public functions. Import them from `obsr_core`.

Keywords are the command's flags with underscores. A request that cannot be met raises `ObsrError`.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack

import geopandas
import pandas as pd

from obsr_core.datasets.polygons import shapes_of
from obsr_core.datasets.store import open_dataset
from obsr_core.errors import refusing_unknown_options
from obsr_core.features.frames import features_of
from obsr_core.grid.cells import cells_to_polygons, hex_to_cells
from obsr_core.ingest import inventory
from obsr_core.options.imports import ImportOptions
from obsr_core.options.keywords import takes_options
from obsr_core.results import comparisons, tables, titles
from obsr_core.results.eligible import board_of
from obsr_core.results.leaderboard import standings
from obsr_core.runs import running, store, submissions, sweeps
from obsr_core.runs.choices import posed
from obsr_core.runs.request import Request
from obsr_core.storage import workspace
from obsr_core.tasks import description
from obsr_core.tasks.posing import load_problem

File = str | PathLike[str]
Missing = str | float | list[str | float] | tuple[str | float, ...] | None
Cut = Literal["paper", "observed"]
Empty = Literal["skip", "zero"]
Transform = Literal["none", "log1p"]


def _request(arguments: dict[str, Any]) -> Request:
    """From a function's own arguments, which are named as a request's fields are."""
    return Request(arguments["name"], **{key: value for key, value in arguments.items() if key in Request.model_fields})


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=4)


def _on_map(frame: pd.DataFrame, column: str) -> geopandas.GeoDataFrame:
    return geopandas.GeoDataFrame(frame, geometry=cells_to_polygons(hex_to_cells(frame[column])), crs="EPSG:4326")


def _summary(stored: store.Run) -> pd.Series:
    return pd.Series(titles.as_row(stored) | {"verdict": " ".join(text for _, text in titles.floor_verdicts(stored))})


def list_datasets() -> pd.DataFrame:
    """Every dataset that is ready or can be downloaded."""
    return pd.DataFrame(inventory.overview())


@takes_options
def import_dataset(
    name: str, *sources: File | pd.DataFrame, replace: bool = False, **options: Unpack[ImportOptions]
) -> pd.Series:
    """Import files, folders or frames, and return a report of what was kept and dropped.

    Parameters
    ----------
    name
        One of the paper's datasets, or a name of your own.
    *sources
        Files, archives, folders or frames. Their rows are joined.
    replace
        Replace a dataset of the same name.
    **options
    """
    with workspace.scratch() as scratch:
        paths = [
            scratch / f"frame {place}.parquet" if isinstance(s, pd.DataFrame) else Path(s)
            for place, s in enumerate(sources, 1)
        ]
        for source, path in zip(sources, paths, strict=True):
            if isinstance(source, pd.DataFrame):
                source.rename(columns=str).to_parquet(path)
        return pd.Series(asdict(inventory.import_files(name, paths, options, replace)))


def download(name: str, *, replace: bool = False) -> pd.Series:
    """Fetch a city of CityRep, or one of the paper's seven datasets with its authors' split."""
    from obsr_core.ingest.downloads import download_dataset

    return pd.Series(asdict(download_dataset(name, replace)))


def attach_features(name: str, *paths: File, add: bool = False) -> pd.Series:
    """Attach OpenStreetMap features from files or, with none, download them. `add` keeps those already there."""
    from obsr_core.ingest.downloads import download_features

    if paths:
        return pd.Series(asdict(inventory.attach_files(name, [Path(path) for path in paths], add)))
    return pd.Series(asdict(download_features(name, add)))


@refusing_unknown_options
def describe(
    name: str,
    *,
    task: str | None = None,
    target: str | None = None,
    resolution: int | None = None,
    split: str | None = None,
    seed: int = 0,
    city: str | None = None,
    block_levels: int | None = None,
    empty: Empty | None = None,
    group: str | None = None,
) -> pd.Series:
    """A dataset in numbers."""
    return pd.Series(description.describe(*posed(_request(locals()))))


@refusing_unknown_options
def get_cells(
    name: str, *, target: str | None = None, resolution: int | None = None, city: str | None = None
) -> geopandas.GeoDataFrame:
    """The cells that an embedding should cover, with `count` (points or passes) and, for points, `target`."""
    return _on_map(tables.cell_table(_request(locals())), "cell")


def get_features(name: str) -> geopandas.GeoDataFrame:
    """A dataset's map features as SRAI's loaders give them: a row for each, and a column for each OpenStreetMap key."""
    return features_of(open_dataset(name).name)


@refusing_unknown_options
def get_split(
    name: str,
    *,
    task: str | None = None,
    target: str | None = None,
    resolution: int | None = None,
    split: str | None = None,
    seed: int = 0,
    city: str | None = None,
    block_levels: int | None = None,
    empty: Empty | None = None,
    group: str | None = None,
    history: float | None = None,
    cut: Cut | None = None,
) -> pd.DataFrame:
    """Every cell, polygon or trip with its side and label. Places come with their outlines."""
    dataset, setting = posed(_request(locals()))
    problem = load_problem(dataset, setting)
    frame = tables.split_table(problem)
    if dataset.has_polygons:
        return geopandas.GeoDataFrame(frame, geometry=shapes_of(dataset, problem.items.keys), crs="EPSG:4326")
    return frame if dataset.has_trips else _on_map(frame, "id")


@refusing_unknown_options
def embed(
    name: str,
    embedder: Any = None,
    *,
    embedding: File | pd.DataFrame | None = None,
    shapes: File | pd.DataFrame | None = None,
    on: str | None = None,
    missing: Missing = None,
    param: Mapping[str, Any] | None = None,
    tags: str | None = None,
    resolution: int | None = None,
    seed: int = 0,
    city: str | None = None,
) -> pd.DataFrame:
    """A vector for each cell of `get_cells`, indexed by cell, before any transform."""
    _, embeddings, messages = running.embed(_request(locals()))
    _warn(messages)
    return tables.embedding_table(embeddings).set_index("cell")


@refusing_unknown_options
def run(
    name: str,
    *,
    task: str | None = None,
    target: str | None = None,
    embedder: Any = None,
    embedding: File | pd.DataFrame | None = None,
    shapes: File | pd.DataFrame | None = None,
    on: str | None = None,
    missing: Missing = None,
    label: str | None = None,
    param: Mapping[str, Any] | None = None,
    transform: Transform | None = None,
    tags: str | None = None,
    model: Any = None,
    resolution: int | None = None,
    split: str | None = None,
    seed: int = 0,
    split_seed: int | None = None,
    epochs: int | None = None,
    max_trips: int | None = None,
    city: str | None = None,
    block_levels: int | None = None,
    folds: int | None = None,
    train_fraction: float | None = None,
    train_on: str | None = None,
    empty: Empty | None = None,
    group: str | None = None,
    history: float | None = None,
    cut: Cut | None = None,
    futures: int | None = None,
) -> pd.Series:
    """Train and score a model, or fetch the stored run. Returns its id, settings, metrics and a verdict.

    `embedder` is a name, a function of `lat` and `lon`, an SRAI embedder, an object with `transform(cells)` and
    perhaps `fit(cells)`, or a list of them to join. `embedding` is a raster, or a file or frame of vectors by cell, by
    position or, with `shapes` and `on`, by polygon. `label` names either on the leaderboard.
    `missing` is a number that stands for no data in it, a list of them, or "none" where those in doubt are real.
    `model` is a name, or a scikit-learn estimator.
    """
    stored = running.run(_request(locals()))
    _warn(stored.warnings)
    return _summary(stored)


@refusing_unknown_options
def score(
    name: str,
    predictions: File | pd.DataFrame,
    *,
    label: str | None = None,
    task: str | None = None,
    target: str | None = None,
    resolution: int | None = None,
    split: str | None = None,
    seed: int = 0,
    city: str | None = None,
    block_levels: int | None = None,
    empty: Empty | None = None,
    group: str | None = None,
    history: float | None = None,
    cut: Cut | None = None,
    futures: int | None = None,
) -> pd.Series:
    """Score and store predictions made elsewhere: columns `id` and `prediction`."""
    request = _request(locals())
    if isinstance(predictions, pd.DataFrame):
        stored = submissions.score_frame(request, predictions)
    else:
        stored = submissions.score_file(request, Path(predictions))
    _warn(stored.warnings)
    return _summary(stored)


def _axis(values: Any) -> list[Any]:
    """One value stands for a list of one."""
    several = isinstance(values, Iterable) and not isinstance(values, str | pd.DataFrame) and not hasattr(values, "fit")
    return list(values) if several else [values]


@refusing_unknown_options
def sweep(
    datasets: Sequence[str],
    *,
    embedders: Sequence[Any] = (),
    models: Sequence[Any] = (),
    resolutions: Sequence[int] = (),
    seeds: Sequence[int] = (),
    jobs: int = 1,
    scheduler: str | None = None,
    task: str | None = None,
    target: str | None = None,
    missing: Missing = None,
    param: Mapping[str, Any] | None = None,
    transform: Transform | None = None,
    tags: str | None = None,
    model: Any = None,
    resolution: int | None = None,
    split: str | None = None,
    seed: int = 0,
    split_seed: int | None = None,
    epochs: int | None = None,
    max_trips: int | None = None,
    city: str | None = None,
    block_levels: int | None = None,
    folds: int | None = None,
    train_fraction: float | None = None,
    train_on: str | None = None,
    empty: Empty | None = None,
    group: str | None = None,
    history: float | None = None,
    cut: Cut | None = None,
    futures: int | None = None,
) -> pd.DataFrame:
    """Run every combination that is not stored yet. Returns a row a run; each failed run is a warning.

    `embedders` holds what `run` takes as `embedder`, and paths or frames. A parameter with a list of values is an axis.
    """
    base = _request(locals() | {"name": ""})
    axes = {"dataset": datasets, "embedder": embedders, "model": models, "resolution": resolutions, "seed": seeds}
    axes = {key: _axis(values) for key, values in axes.items()}
    overruled = [key for key in ("model", "resolution", "seed") if axes[key] and getattr(base, key) not in (None, 0)]
    _warn(f"`{key}` was not used, since `{key}s` is given." for key in overruled)
    outcome = sweeps.sweep(sweeps.grid(base, **axes), jobs, scheduler)
    _warn([*outcome.warnings, *(f"{failure['command']} failed: {failure['error']}" for failure in outcome.failed)])
    return titles.as_frame(store.open_run(run_id) for run_id in [*outcome.skipped, *outcome.computed])


@refusing_unknown_options
def benchmark(
    datasets: str | Sequence[str] = (),
    *,
    suite: str | None = None,
    embedders: Sequence[Any] | Mapping[str, Any] = (),
    embedding: File | pd.DataFrame | Sequence[File | pd.DataFrame] = (),
    shapes: File | pd.DataFrame | None = None,
    on: str | None = None,
    missing: Missing = None,
    config: File | None = None,
    out: File | None = None,
    param: Mapping[str, Any] | None = None,
    target: str | Sequence[str] = (),
    task: str | None = None,
    resolution: int | None = None,
    city: str | None = None,
    max_trips: int | None = None,
    model: Any = None,
    splits: str | Sequence[str] = (),
    folds: int | None = None,
    seed: int | None = None,
    tags: str | None = None,
    transform: Transform | None = None,
    train_fraction: float | Sequence[float] = (),
    train_on: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> pd.Series:
    """Judge embeddings on many datasets. Returns the `answer` in words, and frames such as `scores` and `ranking`.

    `embedders` holds what `run` takes as `embedder`, and paths or frames. As a dict, it names your own.
    """
    from obsr_core.benchmarks import entrants, recipes
    from obsr_core.benchmarks.running import run_benchmark
    from obsr_core.reports.files import check_folder, write_report

    named = embedders.items() if isinstance(embedders, Mapping) else [(None, thing) for thing in _axis(embedders)]
    fields, objects = entrants.sorted_out(named, _axis(embedding), shapes, on, missing)
    choices = {"task": task, "resolution": resolution, "city": city, "max_trips": max_trips}
    fields |= {"datasets": recipes.cases(_axis(datasets), _axis(target), **choices), "suite": suite, "param": param}
    fields |= {"splits": _axis(splits), "folds": folds, "seed": seed, "tags": tags, "transform": transform}
    fields |= {"train_fraction": _axis(train_fraction), "train_on": train_on}
    estimator = None if isinstance(model, str) else model
    recipe = recipes.recipe_of(
        fields | {"model": model if estimator is None else None}, Path(config) if config else None
    )
    if out:
        check_folder(Path(out))
    findings = run_benchmark(recipe, objects, estimator, jobs, scheduler)
    if out:
        write_report(findings, Path(out))
    _warn([*findings.warnings, *(f"{gap.dataset} failed: {gap.reason}" for gap in findings.failed)])
    return pd.Series({"id": findings.id, "answer": " ".join(findings.answer), **findings.frames()})


def list_runs() -> pd.DataFrame:
    """A row for each stored run, newest first. A damaged run is a warning."""
    runs, problems = store.list_runs()
    for problem in problems:
        warnings.warn(problem, stacklevel=2)
    return titles.as_frame(runs)


def delete_run(run_id: str) -> None:
    """Remove a run from the workspace, by its id or the start of it."""
    store.delete_runs([run_id])


def get_predictions(run_id: str) -> pd.DataFrame:
    """A run's test items with `prediction` and `truth`; places come with their outlines."""
    frame = tables.prediction_table(stored := store.open_run(run_id))
    if stored.posed.has_trips:
        return frame
    return geopandas.GeoDataFrame(frame, geometry=tables.outlines(stored), crs="EPSG:4326")


@refusing_unknown_options
def predict(
    run_id: str,
    *,
    area: File | None = None,
    crs: str | None = None,
    layer: str | None = None,
    on: str | None = None,
    embedding: Any = None,
    missing: Missing = None,
    out: File | None = None,
) -> geopandas.GeoDataFrame:
    """A run's recipe, fitted on all labels, for every cell of the area: `prediction`, `low`, `high` and `unusual`.

    `area` is a file of polygons. `crs` and `layer` say how to read it, where the file does not.
    `embedding` is the run's own file, frame, function or object again, for cells that the run did not need.
    The frame's `attrs` say how often the intervals held.
    """
    from obsr_core.mapping import city_map, files

    given = [] if embedding is None else _axis(embedding)
    source = [Path(each) if isinstance(each, str) else each for each in given]
    if out:
        files.check_map_file(Path(out), [area, *source])
    made = city_map.make_map(
        store.open_run(run_id), Path(area) if area else None, on, source, missing, crs, layer
    ).city_map
    if out:
        files.write_map(made, Path(out))
    _warn(made.about["warnings"])
    frame = files.with_outlines(made)
    frame.attrs = made.about
    return frame


@refusing_unknown_options
def explain(run_id: str, *, cell: str | None = None) -> pd.DataFrame:
    """What a run's model relies on, by `name` and `importance`. With `cell`, each name's `push` on that cell."""
    from obsr_core.mapping import kept, reasons

    if cell:
        return pd.DataFrame(kept.explained_map(store.open_run(run_id)).pushes_at(cell), columns=["name", "push"])
    found, messages = reasons.explain(store.open_run(run_id))
    _warn(messages)
    return pd.DataFrame(found, columns=["name", "importance", "deviation", "goes_with"])


def compare(first_id: str, second_id: str, *, metric: str | None = None) -> pd.Series:
    """A paired comparison of two runs on one split: `difference`, its `interval`, the `outcome` and a `verdict`."""
    comparison, sentence = comparisons.compare(store.open_run(first_id), store.open_run(second_id), metric)
    return pd.Series(asdict(comparison) | {"verdict": sentence})


def leaderboard() -> pd.DataFrame:
    """Each embedder's headline metric and rank, among those with the same data, split and model.

    `mean` covers the splits that they share. Runs that are left out are named in a warning.
    """
    runs, problems = store.list_runs()
    board = board_of(runs)
    for message in [*problems, *(f"The run {run_id} is left out. {why}" for run_id, why in board.left_out.items())]:
        warnings.warn(message, stacklevel=2)
    return standings(board.runs)
