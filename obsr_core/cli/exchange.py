"""Commands that hand tables and runs to other programs and people, and take them back."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from obsr_core.cli.listings import WithListings
from obsr_core.cli.options import Json, Name, Out, RunId, option, request_of, with_flags
from obsr_core.cli.output import print_json, printable, showing_progress, warn
from obsr_core.cli.runs import print_run
from obsr_core.errors import ObsrError
from obsr_core.options.runs import RUN_OPTIONS, CellOptions, EmbedOptions, ScoreOptions, SplitOptions

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    import pandas as pd

app = typer.Typer()


def _write(out: Path, as_json: bool, table: "Callable[[], pd.DataFrame]", inputs: "Iterable[object]" = ()) -> None:
    from obsr_core.storage import table_files
    from obsr_core.storage.user_files import check_output

    table_files.check_name(out)
    check_output(out, inputs)
    with showing_progress():
        frame = table()
        table_files.write_table(frame, out)
    if as_json:
        return print_json({"file": str(out), "rows": len(frame), "columns": frame.shape[1]})
    print(f"Wrote {len(frame):,} rows and {frame.shape[1]:,} columns to {out}.")


@app.command(cls=WithListings)
@with_flags()
def split(name: Name, out: Out, as_json: Json = False, **options: Unpack[SplitOptions]) -> None:
    """Write every cell or trip with its side and label."""
    request = request_of(name, **options)
    from obsr_core.results import tables
    from obsr_core.runs.choices import dataset_and_setting
    from obsr_core.tasks.setting_up import load_fold

    _write(out, as_json, lambda: tables.split_table(load_fold(*dataset_and_setting(request))))


@app.command()
@with_flags()
def cells(name: Name, out: Out, as_json: Json = False, **options: Unpack[CellOptions]) -> None:
    """Write the cells that an embedding should cover, with a margin around trajectories."""
    request = request_of(name, **options)
    from obsr_core.results import tables

    _write(out, as_json, lambda: tables.cell_table(request)[["cell", "margin"]])


@app.command(cls=WithListings)
@with_flags()
def embed(
    name: Name,
    out: Out,
    embedder: Annotated[list[str] | None, option(RUN_OPTIONS["embedder"].help, "E")] = None,
    as_json: Json = False,
    **options: Unpack[EmbedOptions],
) -> None:
    """Write an embedder's vector for each cell."""
    request = request_of(name, embedder=embedder, **options)
    from obsr_core.results import tables
    from obsr_core.runs import running

    def table() -> "pd.DataFrame":
        choices, embeddings, warnings = running.embed(request)
        warn(warnings)
        for part in choices.parts:
            if part.note and not as_json:
                print(f"Note: {printable(part.note)}")
        return tables.embedding_table(embeddings)

    _write(out, as_json, table, [*options.get("embedding", ()), options.get("shapes")])


@app.command(cls=WithListings)
@with_flags()
def score(
    name: Name,
    file: Annotated[
        Path, typer.Argument(help="Columns `id` and `prediction`, for the test set of the split.", metavar="FILE")
    ],
    as_json: Json = False,
    **options: Unpack[ScoreOptions],
) -> None:
    """Score predictions made elsewhere, and store them as a run."""
    request = request_of(name, **options)
    from obsr_core.runs.submissions import score_file

    with showing_progress():
        stored = score_file(request, file)
    print_run(stored, as_json)


@app.command()
def export(run_id: RunId, out: Out, as_json: Json = False) -> None:
    """Write a run's predictions with the truth."""
    from obsr_core.results import tables
    from obsr_core.runs import store

    _write(out, as_json, lambda: tables.prediction_table(store.open_run(run_id)))


@app.command()
def bundle(
    out: Annotated[Path, option("The .zip file to write.", "FILE")],
    run_ids: Annotated[list[str] | None, typer.Argument(help="Default: all runs.", metavar="[RUN_ID...]")] = None,
    dataset: Annotated[str | None, option("Only this dataset's runs.", "NAME")] = None,
    as_json: Json = False,
) -> None:
    """Pack runs into one file for a colleague."""
    from obsr_core.runs import bundles, store
    from obsr_core.storage import user_files, workspace

    user_files.check_output(out)
    runs, problems = ([store.open_run(run_id) for run_id in run_ids], []) if run_ids else store.list_runs()
    warn(problems)
    if not (runs := [run for run in {run.id: run for run in runs}.values() if dataset in (None, run.dataset)]):
        raise ObsrError("There are no such runs to bundle. `obsr runs` lists the stored runs.")
    with workspace.replacing(out) as draft:
        bundles.write_bundle(runs, draft)
    print(
        "A bundle holds the test set's labels and paths. Check that their licence lets you pass them on.",
        file=sys.stderr,
    )
    if as_json:
        return print_json({"file": str(out), "runs": [run.id for run in runs]})
    print(f"Wrote {len(runs)} runs to {out}.")


@app.command()
def merge(
    file: Annotated[Path, typer.Argument(help="A file from `obsr bundle`.", metavar="FILE")], as_json: Json = False
) -> None:
    """Add a colleague's runs to this workspace."""
    from obsr_core.runs.bundles import merge_bundle

    outcome = merge_bundle(file, file.name)
    if as_json:
        return print_json(outcome)
    print(f"Added {len(outcome['added'])} runs; {len(outcome['already_here'])} were here already.")
