"""Commands that compute runs and compare them."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from obsr_core.cli import options
from obsr_core.cli.listings import WithListings
from obsr_core.cli.options import Json, Name, RunId, option, request_of
from obsr_core.cli.output import print_json, print_table, printable, showing_progress, warn
from obsr_core.errors import ObsrError

if TYPE_CHECKING:
    from obsr_core.runs.store import Run

app = typer.Typer()


def print_run(run: "Run", as_json: bool) -> None:
    from obsr_core.results import titles
    from obsr_core.viz import boards

    warn(run.warnings)
    if as_json:
        return print_json(run.as_json())
    print(f"Run {run.id}: {run.title}, task {run.task}, resolution {run.resolution}\n{titles.title(run)}\n")
    for table in (boards.score_table(run), *([boards.city_table(run)] if run.by_city else [])):
        print_table(list(table.columns), table.itertuples(index=False))
        print()
    print(*(sentence for _, sentence in titles.floor_verdicts(run)), sep="\n")
    for note in run.notes:
        print(f"Note: {printable(note)}")


@app.command(cls=WithListings)
def run(
    name: Name,
    task: options.Task = None,
    target: options.Target = None,
    embedder: options.Embedder = None,
    embedding: options.Embedding = None,
    shapes: options.Shapes = None,
    on: options.On = None,
    missing: options.Missing = None,
    label: options.Label = None,
    param: options.Param = None,
    transform: options.Transform = None,
    tags: options.Tags = None,
    model: Annotated[str | None, option("One of the models below. Default: the paper's baseline.", "M")] = None,
    resolution: options.Resolution = None,
    split: options.Split = None,
    seed: options.Seed = 0,
    split_seed: options.SplitSeed = None,
    epochs: options.Epochs = None,
    max_trips: options.MaxTrips = None,
    city: options.City = None,
    block_levels: options.BlockLevels = None,
    empty: options.Empty = None,
    group: options.Group = None,
    history: options.History = None,
    cut: options.Cut = None,
    futures: options.Futures = None,
    folds: options.Folds = None,
    train_fraction: options.TrainFraction = None,
    train_on: options.TrainOn = None,
    as_json: Json = False,
) -> None:
    """Train and score a model, and store the run."""
    request = request_of(locals())
    from obsr_core.runs import running

    with showing_progress():
        stored = running.run(request)
    print_run(stored, as_json)


def _numbers(flag: str, values: list[str] | None) -> list[int]:
    """From 8,9,10 or 0-4."""
    numbers: list[int] = []
    for word in options.listed(values):
        first, _, last = word.partition("-")
        if not (first.isdecimal() and (last or first).isdecimal() and 0 <= int(last or first) - int(first) < 10_000):
            raise ObsrError(f"{flag} takes whole numbers, as in 0,1,2 or 0-4, and {word[:40]!r} is not one.")
        numbers += range(int(first), int(last or first) + 1)
    return numbers


@app.command(cls=WithListings)
def sweep(
    names: Annotated[list[str], typer.Argument(help="Datasets.", metavar="NAME...")],
    embedders: Annotated[list[str] | None, option("As in count,hex2vec.", "E,...", "--embedders", "--embedder")] = None,
    models: Annotated[list[str] | None, option("As in ridge,boosted.", "M,...", "--models", "--model")] = None,
    resolutions: Annotated[list[str] | None, option("As in 8,9,10.", "R,...", "--resolutions", "--resolution")] = None,
    seeds: Annotated[list[str] | None, option("As in 0,1,2 or 0-4. Default: 0.", "N,...", "--seeds", "--seed")] = None,
    splits: Annotated[list[str] | None, option("As in cells,blocks.", "S,...", "--splits", "--split")] = None,
    tasks: Annotated[list[str] | None, option("As in hmp,tte.", "T,...", "--tasks", "--task")] = None,
    param: Annotated[list[str] | None, option("As in hex2vec.dimensions=8,16.", "E.NAME=VALUE,...")] = None,
    target: options.Target = None,
    missing: options.Missing = None,
    transform: options.Transform = None,
    tags: options.Tags = None,
    split_seed: options.SplitSeed = None,
    epochs: options.Epochs = None,
    max_trips: options.MaxTrips = None,
    city: options.City = None,
    block_levels: options.BlockLevels = None,
    empty: options.Empty = None,
    group: options.Group = None,
    history: options.History = None,
    cut: options.Cut = None,
    futures: options.Futures = None,
    folds: options.Folds = None,
    train_fraction: options.TrainFraction = None,
    train_on: options.TrainOn = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    as_json: Json = False,
) -> None:
    """Run every combination that is not stored yet. Exits with 1 if any run failed."""
    base = request_of(locals() | {"name": "", "param": None}).but(param=options.parameters(param))
    from obsr_core.runs import store, sweeps

    words = {"dataset": names, "task": tasks, "split": splits, "model": models, "embedder": embedders}
    numbers = {"resolution": _numbers("--resolutions", resolutions), "seed": _numbers("--seeds", seeds)}
    with showing_progress():
        outcome = sweeps.sweep(
            sweeps.grid(base, **{key: options.listed(value) for key, value in words.items()}, **numbers),
            jobs,
            scheduler,
        )
    if as_json:
        print_json(outcome.as_json())
    else:
        _print_standings([store.open_run(run_id) for run_id in outcome.skipped + outcome.computed])
        print(f"{len(outcome.computed)} computed, {len(outcome.skipped)} already stored, {len(outcome.failed)} failed.")
    warn(outcome.warnings)
    warn(f"{failure['command']} failed: {failure['error']}" for failure in outcome.failed)
    raise typer.Exit(1 if outcome.failed else 0)


def _print_standings(runs: "list[Run]") -> None:
    from obsr_core.results.leaderboard import standings
    from obsr_core.viz.boards import readable_standings

    if runs:
        table = readable_standings(standings(runs))
        print_table(list(table.columns), table.itertuples(index=False))


def _stored_runs(dataset: str | None) -> "list[Run]":
    from obsr_core.runs.store import list_runs

    stored, problems = list_runs()
    warn(problems)
    return [run for run in stored if dataset in (None, run.dataset)]


@app.command()
def runs(dataset: Annotated[str | None, option("Only this dataset's.", "NAME")] = None, as_json: Json = False) -> None:
    """List the stored runs, newest first."""
    from obsr_core.results import titles
    from obsr_core.scoring import names

    stored, rows = _stored_runs(dataset), []
    if as_json:
        return print_json([run.as_json() for run in stored])
    for run in stored:
        metric = run.posed.headline
        score = f"{metric} {names.written(metric, run.metrics[metric], run.unit)}"
        rows.append([run.id, run.dataset, run.task, run.resolution, score, titles.title(run)])
    print_table(["Id", "Dataset", "Task", "Res.", "Score", "Run"], rows)


@app.command()
def compare(
    first: RunId,
    second: RunId,
    metric: Annotated[str | None, option("Default: the task's headline.", "M")] = None,
    as_json: Json = False,
) -> None:
    """Say whether one run is really better than another on the same split."""
    from obsr_core.results import comparisons
    from obsr_core.runs import store

    comparison, sentence = comparisons.compare(store.open_run(first), store.open_run(second), metric)
    if as_json:
        return print_json(asdict(comparison) | {"verdict": sentence})
    print(sentence)


@app.command()
def leaderboard(
    dataset: Annotated[str | None, option("Only this dataset.", "NAME")] = None,
    out: Annotated[Path | None, option("Write a .csv, .md or .tex file.", "FILE")] = None,
    as_json: Json = False,
) -> None:
    """Rank embedders among runs with the same data, split and model."""
    import json

    from obsr_core.reports.formats.exports import export_table
    from obsr_core.reports.leaderboard import standings_table
    from obsr_core.results import leaderboard as boards
    from obsr_core.results.eligible import board_of
    from obsr_core.results.ranking import ranking
    from obsr_core.storage import user_files, workspace

    board = board_of(_stored_runs(dataset))
    stored = board.runs
    warn(f"The run {run_id} is left out. {reason}" for run_id, reason in board.left_out.items())
    tables = {"standings": boards.standings(stored), "ranking": ranking(stored)}
    if out:
        user_files.check_output(out)
        content = export_table(standings_table(tables["standings"]), out.suffix.lower())
        with workspace.replacing(out) as draft:
            draft.write_bytes(content)
    missing = [request.command() for request in boards.missing(stored)]
    if as_json:
        rows = {key: json.loads(table.to_json(orient="records", double_precision=15)) for key, table in tables.items()}
        return print_json(rows | {"missing": missing, "left_out": board.left_out})
    if not stored:
        return print("There are no runs yet. Try: obsr sweep chicago_shootings --embedders count,location --seeds 0-4")
    _print_standings(stored)
    if len(tables["ranking"]):
        print()
        ranks = [
            (row.entrant, f"{row.win_rate:.0%}", row.duels, row.contests) for row in tables["ranking"].itertuples()
        ]
        print_table(["Contestant", "Win rate", "Duels", "Contests"], ranks)
        print("A gap that the data cannot show is a draw, worth half. Leaky splits and simulated data do not count.")
    if missing:
        print(f"\n{len(missing)} runs are missing for every embedder to meet every other, such as:\n{missing[0]}")
