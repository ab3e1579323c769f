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


@app.command(cls=WithListings)
@with_flags()
def benchmark(
    names: Annotated[Words, typer.Argument(help="Datasets. Default: the builtin suite.", metavar="[NAME...]")] = None,
    suite: Annotated[str | None, option("builtin, obsr or cityrep.", "S")] = None,
    embedders: Annotated[Words, option("As in location,location+count.", "E,...", "--embedders", "--embedder")] = None,
    embedding: Annotated[Words, option("An embedding of your own, in any form. It may be repeated.", "FILE")] = None,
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
        "embedders": listed(embedders),
        "embeddings": _files(embedding, options.get("shapes"), options.get("on"), options.get("missing")),
        "param": parameters(param),
        "model": model,
        "splits": listed(splits),
        "folds": folds,
        "train_fraction": listed(train_fraction),
        "train_on": train_on,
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
    return [
        {"file": file, "shapes": shapes, "on": on, "missing": missing or None} for file in dict.fromkeys(files or ())
    ]


def _print_findings(findings: "Findings") -> None:
    from obsr_core.scoring.names import title, written

    print(*map(printable, findings.answer), sep="\n")
    gains = {(gain.contest, gain.embedder): gain.outcome for gain in findings.gains}
    rows = []
    for score in [*findings.scores, *findings.curve, *findings.transfer]:
        contest, extra = findings.contests[score.contest], score.model_dump()
        value, floor, *edges = (written(score.metric, x) for x in (score.value, score.floor, *(score.interval or ())))
        name = score.embedder + (f", on {extra['train_fraction']:.0%} of labels" if "train_fraction" in extra else "")
        name += f", trained on {extra['train_on']}" if "train_on" in extra else ""
        gain = gains.get((score.contest, score.embedder)) if "mark" in extra else None
        figures = [f"{title(score.metric)} {value}", " to ".join(edges), extra.get("mark"), floor, gain]
        rows.append([contest.title, score.split, name, *figures])
    if rows:
        print()
        print_table(["Data", "Split", "Embedder", "Score", "95% interval", "", "Floor", "With position"], rows)
    if len(findings.ranking) > 1:
        print()
        ranks = [
            (r.rank, r.embedder, " to ".join(map(str, r.rank_interval or ())), r.contests) for r in findings.ranking
        ]
        print_table(["Rank", "Embedder", "95% interval", "Contests"], ranks)
