"""Commands that turn a run into a map of a whole area, and say why."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from obsr_core.cli.options import Json, Missing, RunId, option
from obsr_core.cli.output import print_json, print_table, printable, showing_progress, warn

if TYPE_CHECKING:
    from obsr_core.mapping.records import Summary

app = typer.Typer()


@app.command()
def predict(
    run_id: RunId,
    out: Annotated[Path, option("The .gpkg, .parquet, .geojson or .csv file to write.", "FILE")],
    area: Annotated[Path | None, option("Polygons to map. Default: the area that the data covers.", "FILE")] = None,
    crs: Annotated[str | None, option("The CRS of the area's file, such as EPSG:3857.", "CODE")] = None,
    layer: Annotated[str | None, option("The layer or sheet of the area's file.", "NAME")] = None,
    on: Annotated[str | None, option("Map another dataset's town, with its map features.", "NAME")] = None,
    embedding: Annotated[list[Path] | None, option("The run's own embedding again, for further cells.", "FILE")] = None,
    missing: Missing = None,
    as_json: Json = False,
) -> None:
    """Fit a run's recipe on all labels, and predict every cell of the area with a 90% interval."""
    from obsr_core.mapping import city_map, files
    from obsr_core.mapping.areas import AreaChoice
    from obsr_core.mapping.refitting import OwnWork
    from obsr_core.runs.store import open_run

    files.check_map_file(out, [area, *(embedding or ())])
    with showing_progress():
        own = OwnWork(embedding or (), missing)
        made = city_map.make_map(open_run(run_id), AreaChoice(area, crs, layer, on), own).city_map
        files.write_map(made, out)
    warn(made.summary.warnings)
    if as_json:
        return print_json(made.summary.model_dump() | {"file": str(out)})
    _print_summary(made.summary, out)


def _print_summary(summary: "Summary", out: Path) -> None:
    from obsr_core.scoring.names import number

    kinds = f"{summary.labelled:,} hold data, and {summary.unusual:,} are unusual"
    print(f"Wrote {summary.cells:,} cells to {out}: {kinds}.")
    what = "the class was right for" if summary.classes else "the 90% intervals held"
    print(f"Out of fold, {what} {summary.coverage:.1%} of the labels.\n")
    rows = [
        (f"{band.from_m:,} to {band.to_m:,} m", band.items, f"{band.coverage:.1%}", band.width and number(band.width))
        for band in summary.by_distance
    ]
    print_table(["From a label", "Items", "Right", "" if summary.classes else "Median width"], rows)
    for note in summary.notes:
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
    print(f"\nImportance is the R² lost when it is shuffled. These are {len(shown)} of {len(found)}; --json has all.")
    if any(companions):
        print("Tags go with what an embedding adds to the prediction. That is association, and no cause.")
