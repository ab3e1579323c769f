"""Commands of CityCube."""

from pathlib import Path
from typing import Annotated, Any

import typer

from obsr_core.cli.options import Json, option
from obsr_core.cli.output import print_json, print_table, showing_progress, warn
from obsr_core.errors import ObsrError

Seed = Annotated[int, option("Seed of all randomness. Default: 0.", "N")]

app = typer.Typer(help="CityCube: ask vision-language models about several views of a city.", no_args_is_help=True)

Set = Annotated[str, typer.Argument(help="A question set; `obsr crossview sets` lists them.", metavar="SET")]
File = Annotated[Path, typer.Argument(metavar="FILE")]
ModelName = Annotated[str, option("random, a transformers model or folder, an adapter, or the endpoint's model.", "M")]
Endpoint = Annotated[str | None, option("An OpenAI-compatible address. Its key comes from OBSR_API_KEY.", "URL")]
Side = Annotated[str, option("all, train or test. Default: all.", "SIDE")]
Replace = Annotated[bool, option("Replace a set of the same name.", None, "--replace")]
Blind = Annotated[bool, option("Without the images.", None, "--blind")]
Reasoning = Annotated[bool, option("With reasoning before the letter.", None, "--reasoning")]
Limit = Annotated[int | None, option("At most this many questions.", "N")]


def _report(report: dict[str, Any], as_json: bool) -> None:
    warn(f"{problem['question']!r} was left out: {problem['problem']}." for problem in report.get("problems", ()))
    if as_json:
        return print_json(report)
    print_table(None, [(key, value) for key, value in report.items() if key != "problems"])


@app.command()
def sets(as_json: Json = False) -> None:
    """List the question sets."""
    from obsr_core.crossview.sets import open_set, set_names

    rows = []
    for name in set_names():
        try:
            found = open_set(name)
        except ObsrError as error:
            warn([str(error)])
            continue
        sizes = {"questions": len(found.accepted()), "test": len(found.accepted("test"))}
        rows.append({"name": name, **sizes, "generated": found.generated})
    if as_json:
        return print_json(rows)
    print_table(["Name", "Questions", "For testing", "Generated"], [list(row.values()) for row in rows])


@app.command("import")
def import_(
    name: Set,
    source: Annotated[str, typer.Argument(help="A file, folder or zip file, or hf:OWNER/NAME.", metavar="SOURCE")],
    column: Annotated[list[str] | None, option("The column of a field, as in answer=gt.", "FIELD=NAME")] = None,
    file: Annotated[str | None, option("Only the question files that fit this pattern.", "PATTERN")] = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Import questions from JSONL, Parquet or VLMEvalKit's TSV, and report those with a fault."""
    from obsr_core.crossview.importing import import_set, read_mapping

    with showing_progress():
        report = import_set(name, source, read_mapping(column or ()), file, replace)
    _report(report, as_json)


@app.command()
def generate(
    name: Set,
    extract: Annotated[Path, typer.Argument(help="OpenStreetMap data with buildings.", metavar="FILE")],
    scenes: Annotated[int, option("Each gives about ten questions. Default: 30.", "N")] = 30,
    seed: Seed = 0,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Render scenes from building footprints, with questions that follow from their geometry."""
    from obsr_core.crossview.generating import generate_set

    with showing_progress():
        report = generate_set(name, extract, scenes, seed, replace)
    _report(report, as_json)


@app.command()
def pair(
    street: Annotated[Path, typer.Argument(help="MatrixCity's street poses.", metavar="STREET")],
    aerial: Annotated[Path, typer.Argument(help="MatrixCity's aerial poses.", metavar="AERIAL")],
    distance: Annotated[float, option("The most metres apart on the ground. Default: 150.", "M")] = 150,
    lowest: Annotated[float, option("The least metres above the street view. Default: 20.", "M")] = 20,
    highest: Annotated[float, option("The most metres above it. Default: 400.", "M")] = 400,
    turn: Annotated[float, option("The most degrees between the headings. Default: 45.", "DEG")] = 45,
    overlap: Annotated[float, option("The least share of ground in common. Default: 0.6.", "SHARE")] = 0.6,
    as_json: Json = False,
) -> None:
    """Find the aerial view that best matches each street view."""
    from obsr_core.crossview.poses import Pair, PairLimits, pair_views, read_matrixcity

    limits = PairLimits(distance, lowest, highest, turn, overlap)
    pairs = [vars(found) for found in pair_views(read_matrixcity(street), read_matrixcity(aerial), limits)]
    if as_json:
        return print_json(pairs)
    rows = ([f"{value:.3g}" if isinstance(value, float) else value for value in found.values()] for found in pairs)
    print_table(list(Pair.__dataclass_fields__), rows)


def _print_results(name: str, side: str, as_json: bool, only: str | None = None) -> None:
    from obsr_core.crossview import evaluations, results
    from obsr_core.crossview.sets import open_set

    stored, (found, problems) = open_set(name), evaluations.list_evaluations(name)
    warn(problems)
    found = [evaluation for evaluation in found if only in (None, evaluation.id)]
    warn(warning for evaluation in found for warning in evaluation.warnings(stored.accepted(side)))
    scored = (results.summary(evaluation, stored.accepted(side)) for evaluation in found)
    summaries = [summary | {"generated": stored.generated} for summary in scored if summary]
    if as_json:
        return print_json(next(iter(summaries), None) if only else summaries)
    if not summaries:
        return print(f"There is no reply yet to a question of {name} that has an answer.")
    print(f"{name}: generated questions, not the CityCube paper's." if stored.generated else name)
    table = results.overview(summaries)
    print_table(list(table.columns), table.itertuples(index=False))


@app.command()
def run(
    name: Set,
    model: ModelName,
    endpoint: Endpoint = None,
    side: Side = "all",
    limit: Limit = None,
    circular: Annotated[bool, option("Also ask once for each rotation of the options.", None, "--circular")] = False,
    blind: Blind = False,
    reasoning: Reasoning = False,
    max_tokens: Annotated[int | None, option("The longest reply.", "N")] = None,
    concurrency: Annotated[int, option("Requests to an endpoint at a time. Default: 4.", "N")] = 4,
    as_json: Json = False,
) -> None:
    """Ask a model. The same command goes on where it stopped."""
    from obsr_core.crossview.running import evaluate

    about = {"name": model, "endpoint": endpoint, "reasoning": reasoning, "max_tokens": max_tokens}
    with showing_progress():
        done = evaluate(name, about, side, limit, blind, circular, concurrency)
    _print_results(name, side, as_json, done["evaluation"])


@app.command("import-replies")
def import_replies(
    name: Set,
    file: File,
    label: Annotated[str | None, option("The model's name. Default: the file's.", "TEXT")] = None,
    blind: Blind = False,
    as_json: Json = False,
) -> None:
    """Score replies made elsewhere: JSONL, Parquet or TSV with `id` and `reply`."""
    from obsr_core.crossview import evaluations

    _print_results(name, "all", as_json, evaluations.import_replies(name, file, label or file.stem, blind).id)


@app.command()
def results(name: Set, side: Side = "all", as_json: Json = False) -> None:
    """Show each model's accuracy. The JSON has it by category and task too."""
    _print_results(name, side, as_json)


@app.command()
def delete(
    name: Annotated[str | None, typer.Argument(help="A question set.", metavar="[SET]")] = None,
    evaluation: Annotated[list[str] | None, option("Delete only this evaluation. It may be repeated.", "ID")] = None,
    yes: Annotated[bool, option("Do not ask before deleting a set.", None, "--yes")] = False,
    as_json: Json = False,
) -> None:
    """Delete evaluations, or a question set with its images and evaluations. `results` shows the ids."""
    from obsr_core.crossview import deleting

    if evaluation:
        ids = deleting.delete_evaluations(evaluation, name)
        gone = ", ".join(ids)
    elif name:
        gone = deleting.going_with(name)
        if not yes:
            typer.confirm(f"Delete {gone}?", abort=True, err=True)
        ids = deleting.delete_set(name)
    else:
        raise ObsrError("Name a question set or, with --evaluation, an evaluation.")
    if as_json:
        return print_json({"set": None if evaluation else name, "evaluations": ids})
    print(f"Deleted {gone}.")


@app.command("read-replies")
def read_replies(
    file: File,
    options: Annotated[str, option("The options' texts in order, as in left,right.", "A,B,...")],
    as_json: Json = False,
) -> None:
    """Print the letter that each reply in a BLINK result file chooses, `val` then `test`."""
    from obsr_core.crossview.records import read_blink_replies
    from obsr_core.crossview.replies import read_letter

    texts = [text.strip() for text in options.split(",")]
    if not 2 <= len(texts) <= 26 or not all(texts):
        raise ObsrError("--options lists two or more texts, as in left,right.")
    letters = [read_letter(reply, texts) for reply in read_blink_replies(file)]
    if as_json:
        return print_json(letters)
    print_table(["Reply", "Letter"], [(number, letter or "unread") for number, letter in enumerate(letters, 1)])


@app.command()
def draft(
    name: Set,
    model: ModelName,
    endpoint: Endpoint = None,
    count: Annotated[int, option("Default: 10.", "N")] = 10,
    as_json: Json = False,
) -> None:
    """Have a model write new questions on a set's views. They wait for review on the CityCube page."""
    from obsr_core.crossview import curation

    with showing_progress():
        report = curation.draft(name, {"name": model, "endpoint": endpoint}, count)
    _report(report, as_json)


@app.command("blind-filter")
def blind_filter(
    name: Set,
    models: Annotated[list[str], option("Give it once for each model.", "M", "--model")],
    endpoint: Endpoint = None,
    everything: Annotated[bool, option("Accepted questions too, not only drafts.", None, "--all")] = False,
    as_json: Json = False,
) -> None:
    """Set aside the questions that all models get right, or all get wrong, without the images."""
    from obsr_core.crossview import curation

    with showing_progress():
        report = curation.blind_filter(name, [{"name": model, "endpoint": endpoint} for model in models], everything)
    _report(report, as_json)


@app.command()
def finetune(
    name: Set,
    model: Annotated[str, option("A transformers model or folder.", "M")],
    adapter: Annotated[str, option("The name to give the adapter, and later to --model.", "NAME")],
    rank: int = 8,
    alpha: int = 32,
    learning_rate: float = 1e-4,
    epochs: int = 5,
    warm_up: float = 0.05,
    accumulation: int = 4,
    reasoning: Reasoning = False,
    vision: Annotated[bool, option("Adapt the vision layers too.", None, "--vision")] = False,
    limit: Limit = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train a LoRA adapter on a set's training side. The defaults are those of the paper's CityBot."""
    from obsr_core.crossview import finetuning

    settings = finetuning.Settings(
        rank, alpha, learning_rate, epochs, warm_up, accumulation, reasoning, vision, limit, seed
    )
    with showing_progress():
        record = finetuning.finetune(name, model, adapter, settings)
    if as_json:
        return print_json(record)
    print_table(["Epoch", "Loss"], [(point["epoch"], f"{point['train']:.4f}") for point in record["losses"]])
    print(f"Evaluate it with: obsr crossview run {name} --model {adapter} --side test")
