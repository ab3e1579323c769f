"""The command that answers "is my embedding better?"."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import typer

from obsr_core.cli.listings import WithListings
from obsr_core.cli.options import Jobs, Json, Scheduler, listed, option, parameters, with_flags
from obsr_core.cli.output import print_json, print_table, printable, showing_progress, warn
from obsr_core.errors import ObsrError
from obsr_core.options.runs import BenchmarkOptions

if TYPE_CHECKING:
    from obsr_core.benchmarks.findings import Findings

app = typer.Typer()
Words = list[str] | None
_EMBEDDING = "An embedding of your own, in any form. It may be repeated. Files with one NAME are seeds of one method."


@app.command(cls=WithListings)
@with_flags()
def benchmark(
    names: Annotated[Words, typer.Argument(help="Datasets. Default: the builtin suite.", metavar="[NAME...]")] = None,
    suite: Annotated[str | None, option("builtin, obsr or cityrep.", "S")] = None,
    protocol: Annotated[str | None, option("cityrep scores as CityRep does, beside its published models.", "P")] = None,
    embedders: Annotated[
        Words, option("Ours or your NAMEs, as in location,mine+count.", "E,...", "--embedders", "--embedder")
    ] = None,
    embedding: Annotated[Words, option(_EMBEDDING, "[NAME=]FILE")] = None,
    config: Annotated[Path | None, option("A TOML file, such as a report's. Flags overrule it.", "FILE")] = None,
    out: Annotated[Path | None, option("Write the report: HTML, LaTeX, PDF, CSV and TOML.", "FOLDER")] = None,
    param: Annotated[Words, option("As in hex2vec.dimensions=8,16.", "E.NAME=VALUE,...")] = None,
    target: Annotated[Words, option("Targets of the named datasets. It may be repeated.", "COLUMN")] = None,
    model: Annotated[str | None, option("The probe. Default: ridge; for trips, boosted or lstm.", "M")] = None,
    splits: Annotated[Words, option("Default: cells,blocks, or trips.", "S,...", "--splits", "--split")] = None,
    folds: Annotated[int | None, option("Default: 5.", "K")] = None,
    train_fraction: Annotated[Words, option("Add a curve over these shares of labels, as in 0.1,0.3.", "F,...")] = None,
    train_on: Annotated[
        str | None, option("Add transfer: train on this dataset, and test on the others.", "NAME")
    ] = None,
    metric: Annotated[str | None, option("What to judge by, such as r2 or mae. Default: each task's own.", "M")] = None,
    gain_over: Annotated[str | None, option("Also test what each embedding adds to this one.", "NAME")] = None,
    replicates: Annotated[int | None, option("Train our trained embedders under this many seeds.", "N")] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    as_json: Json = False,
    **options: Unpack[BenchmarkOptions],
) -> None:
    """Judge embeddings on many datasets, with verdicts and a report. Exits with 1 if any run failed."""
    from obsr_core.benchmarks import recipes, running
    from obsr_core.reports.files import check_folder, write_report

    fields = recipes.fields_of(names or [], target or [], options) | {
        "suite": suite,
        "protocol": protocol,
        "embedders": listed(embedders),
        "embeddings": _files(embedding, options.get("shapes"), options.get("on"), options.get("missing")),
        "param": parameters(param),
        "model": model,
        "splits": listed(splits),
        "folds": folds,
        "train_fraction": listed(train_fraction),
        "train_on": train_on,
        "metric": metric,
        "gain_over": gain_over,
        "replicates": replicates,
    }
    recipe = recipes.recipe_of(fields, config)
    if out:
        check_folder(out)
    with showing_progress():
        findings = running.run_benchmark(recipe, jobs=jobs, scheduler=scheduler)
        if out:
            write_report(findings, out)
    if as_json:
        print_json(findings.model_dump(mode="json"))
    else:
        _print_findings(findings)
        print(f"\nThe report is in {out}." if out else "\n--out FOLDER writes the report, and reuses these runs.")
    warn(findings.warnings)
    for what, gaps in (("Not covered", findings.not_covered), ("Failed", findings.failed)):
        warn(f"{what}: {', '.join(gap.embedders)} on {gap.dataset}. {gap.reason}" for gap in gaps)
    raise typer.Exit(1 if findings.failed or not findings.scores else 0)


def _files(files: list[str] | None, shapes: str | None, on: str | None, missing: Words) -> list[dict[str, Any]]:
    if (shapes or on or missing) and not files:
        raise ObsrError("--shapes, --on and --missing describe an embedding of your own. Name that with --embedding.")
    from obsr_core.benchmarks.entrants import named_file

    reading = {"shapes": shapes, "on": on, "missing": missing or None}
    return [{"file": file, "label": label, **reading} for label, file in map(named_file, dict.fromkeys(files or ()))]


def _print_findings(findings: "Findings") -> None:
    from obsr_core.reports import published_tables, tables

    print(*map(printable, findings.answer), sep="\n")
    shown = [tables.score_list(findings), tables.curve_table(findings), tables.transfer_table(findings)]
    if len(findings.ranking) > 1:
        shown.append(tables.ranking_table(findings))
    shown += published_tables.frames(findings)
    for table in shown:
        if len(table):
            print()
            print_table(list(table.columns), table.itertuples(index=False))
