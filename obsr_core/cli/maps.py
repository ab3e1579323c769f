"""Commands that turn a run into a map of a whole area, and say why."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from obsr_core.cli.options import Json, Missing, RunId, option, with_flags
from obsr_core.cli.output import print_json, print_table, printable, showing_progress, warn
from obsr_core.errors import ObsrError
from obsr_core.options.imports import AddressOptions

if TYPE_CHECKING:
    from obsr_core.mapping.records import Outlook, Skill, Subject, Summary, Valuation

app = typer.Typer()


@app.command()
@with_flags()
def predict(
    run_id: Annotated[str, typer.Argument(help="A run's id, or its start, or a saved model.", metavar="RUN_ID|FILE")],
    out: Annotated[Path | None, option("The .gpkg, .parquet, .geojson or .csv file to write.", "FILE")] = None,
    at: Annotated[Path | None, option("Positions to predict at, in place of a map.", "FILE")] = None,
    save: Annotated[Path | None, option("The .obsr file to save the fitted model in.", "FILE")] = None,
    area: Annotated[Path | None, option("Polygons to map. Default: the area that the data covers.", "FILE")] = None,
    on: Annotated[str | None, option("Map another dataset's town, with its map features.", "NAME")] = None,
    embedding: Annotated[list[Path] | None, option("The run's own embedding again, for further cells.", "FILE")] = None,
    missing: Missing = None,
    as_json: Json = False,
    **options: Unpack[AddressOptions],
) -> None:
    """Fit a run's recipe on all labels, and predict every cell, some addresses or the next period, with intervals."""
    from obsr_core.mapping import saving
    from obsr_core.mapping.predicting import Order, carry_out, forecast_for
    from obsr_core.mapping.refitting import OwnWork

    if not (out or save):
        raise ObsrError("Name a file for the predictions with --out, or for the model with --save.")
    own = OwnWork(embedding or (), missing)
    order = Order(model=run_id, at=at, area=area, on=on, reading=options, own=own, out=out, save=save)
    with showing_progress():
        forecast = forecast_for(order)
    if forecast:
        return _print_forecast(forecast.summary, out, as_json)
    with showing_progress():
        predictor, result = carry_out(order)
    subject = result.summary if result else predictor.subject
    warn(subject.warnings)
    if as_json:
        said = predictor.skill.model_dump() | subject.model_dump()
        return print_json(said | {"file": out and str(out), "model_file": save and str(save)})
    _print_skill(result.summary if result else predictor.skill, subject, "cells" if out and not at else "places")
    if out and result:
        print(f"Wrote {_counted(result.summary, out)}")
    if save:
        print(f"Saved the model as {save}. {saving.HOLDS_DATA}")


def _print_forecast(outlook: "Outlook", out: Path | None, as_json: bool) -> None:
    warn(outlook.warnings)
    if as_json:
        return print_json(outlook.model_dump() | {"file": str(out)})
    print(printable(outlook.in_words()), *outlook.notes)
    print(f"Wrote {outlook.cells:,} cells to {out}: {outlook.hot_spots:,} are hot spots.")


def _counted(summary: "Summary | Valuation", out: Path) -> str:
    from obsr_core.mapping.records import Summary

    if isinstance(summary, Summary):
        return f"{summary.cells:,} cells to {out}: {summary.labelled:,} hold data, and {summary.unusual:,} are unusual."
    return f"{summary.rows:,} rows to {out}: {summary.unusual:,} are unusual."


def _print_skill(skill: "Skill", subject: "Subject", places: str) -> None:
    from obsr_core.scoring.names import number

    print(skill.in_words(places))
    if skill.kriging_is_better:
        print(f"Kriging does better here. To use it, predict from this run: {printable(subject.kriging_command)}")
    rows = [
        (
            f"{band.from_m:,} to {band.to_m:,} m",
            f"{band.share:.0%}",
            band.items,
            skill.shown(band.error),
            skill.shown(band.kriging_error),
            *([] if band.width is None else [f"{band.coverage:.1%}", number(band.width)]),
        )
        for band in skill.by_distance
    ]
    of_intervals = [] if subject.classes else ["In the interval", "Median width"]
    print()
    print_table(["From a label", "Share", "Tests", "Error", "Kriging's", *of_intervals], rows)
    for note in subject.notes:
        print(f"Note: {printable(note)}")


@app.command()
def explain(
    run_id: RunId,
    cell: Annotated[str | None, option("Say what pushes this cell of the run's map up and down.", "H3")] = None,
    as_json: Json = False,
) -> None:
    """Rank what a run's model relies on, as measured on held-out items."""
    from obsr_core.mapping import cached_maps, reasons
    from obsr_core.runs.store import open_run
    from obsr_core.scoring.names import number

    run = open_run(run_id)
    if cell:
        with showing_progress():
            contributions = cached_maps.explained_map(run).contributions_at(cell)
        if as_json:
            return print_json([each.model_dump() for each in contributions])
        return print_table(["What", "Push"], [(each.name, number(each.push)) for each in contributions])

    with showing_progress():
        found, warnings = reasons.explain(run)
    warn(warnings)
    if as_json:
        return print_json([reason.model_dump() for reason in found])
    shown = [reason for reason in found[:20] if reason.importance > 0]
    companions = [", ".join(f"{tag.name} ({tag.correlation:+.2f})" for tag in reason.goes_with) for reason in shown]
    rows = [(reason.name, f"{reason.importance:.3f}", tags) for reason, tags in zip(shown, companions, strict=True)]
    print_table(["What", "Importance", "Goes with" if any(companions) else ""], rows)
    lost = "the R² lost on the classes' probabilities" if run.classes else "the R² lost"
    print(f"\nImportance is {lost} when it is shuffled. These are {len(shown)} of {len(found)}; --json has all.")
    if any(companions):
        print("Tags go with what an embedding adds to the prediction. That is association, and no cause.")
