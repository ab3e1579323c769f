"""Commands that compute runs."""

from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from obsr_core.cli.listings import WithListings
from obsr_core.cli.options import Jobs, Json, Name, Scheduler, listed, option, parameters, request_of, with_flags
from obsr_core.cli.output import print_json, print_table, printable, showing_progress, warn
from obsr_core.cli.results import print_standings
from obsr_core.errors import ObsrError
from obsr_core.options.runs import RunOptions

if TYPE_CHECKING:
    from obsr_core.runs.store import Run

app = typer.Typer()
Words = list[str] | None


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
@with_flags()
def run(name: Name, as_json: Json = False, **options: Unpack[RunOptions]) -> None:
    """Train and score a model, and store the run."""
    request = request_of(name, **options)
    from obsr_core.runs import running

    with showing_progress():
        stored = running.run(request)
    print_run(stored, as_json)


def _numbers(flag: str, values: list[str] | None) -> list[int]:
    """Return the numbers in words such as 8,9,10 or 0-4."""
    numbers: list[int] = []
    for word in listed(values):
        first, _, last = word.partition("-")
        if not (first.isdecimal() and (last or first).isdecimal() and 0 <= int(last or first) - int(first) < 10_000):
            raise ObsrError(f"{flag} takes whole numbers, as in 0,1,2 or 0-4, and {word[:40]!r} is not one.")
        numbers += range(int(first), int(last or first) + 1)
    return numbers


@app.command(cls=WithListings)
@with_flags(without=("embedder", "model", "resolution", "seed", "split", "task"))
def sweep(
    names: Annotated[list[str], typer.Argument(help="Datasets.", metavar="NAME...")],
    embedders: Annotated[Words, option("As in count,hex2vec.", "E,...", "--embedders", "--embedder")] = None,
    models: Annotated[Words, option("As in ridge,boosted.", "M,...", "--models", "--model")] = None,
    resolutions: Annotated[Words, option("As in 8,9,10.", "R,...", "--resolutions", "--resolution")] = None,
    seeds: Annotated[Words, option("As in 0,1,2 or 0-4. Default: 0.", "N,...", "--seeds", "--seed")] = None,
    splits: Annotated[Words, option("As in cells,blocks.", "S,...", "--splits", "--split")] = None,
    tasks: Annotated[Words, option("As in hmp,tte.", "T,...", "--tasks", "--task")] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    as_json: Json = False,
    **options: Unpack[RunOptions],
) -> None:
    """Run every combination that is not stored yet. Exits with 1 if any run failed.

    A --param with several values, as in hex2vec.dimensions=8,16, gives a run for each.
    """
    from obsr_core.runs import store, sweeps

    param = parameters(options.pop("param", None))
    with showing_progress():
        requests = sweeps.grid(
            request_of("", **options).but(param=param),
            dataset=listed(names),
            task=listed(tasks),
            split=listed(splits),
            model=listed(models),
            embedder=listed(embedders),
            resolution=_numbers("--resolutions", resolutions),
            seed=_numbers("--seeds", seeds),
        )
        outcome = sweeps.sweep(requests, jobs, scheduler)
    if as_json:
        print_json(outcome.as_json())
    else:
        print_standings([store.open_run(run_id) for run_id in outcome.skipped + outcome.computed])
        print(f"{len(outcome.computed)} computed, {len(outcome.skipped)} already stored, {len(outcome.failed)} failed.")
    warn(outcome.warnings)
    warn(f"{failure['command']} failed: {failure['error']}" for failure in outcome.failed)
    raise typer.Exit(1 if outcome.failed else 0)
