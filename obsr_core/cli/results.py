"""Commands that list stored runs and compare them."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from obsr_core.cli.options import Json, RunId, option
from obsr_core.cli.output import print_json, print_table, warn

if TYPE_CHECKING:
    from obsr_core.runs.store import Run

app = typer.Typer()


def print_standings(runs: "list[Run]") -> None:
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
        metric = run.task_spec.headline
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
    from obsr_core.viz.boards import readable_ranking

    board = board_of(_stored_runs(dataset))
    stored = board.runs
    warn(board.warnings())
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
    print_standings(stored)
    ranked = tables["ranking"][~tables["ranking"]["floor"]]
    if len(ranked) > 1:
        print()
        table = readable_ranking(ranked)
        print_table(list(table.columns), table.itertuples(index=False))
        print("Leaky splits, simulated data and embeddings that seem to leak do not count.")
    if missing:
        print(f"\n{len(missing)} runs are missing for every embedder to meet every other, such as:\n{missing[0]}")
