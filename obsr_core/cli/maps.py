"""Commands that turn a run into a map of a whole area, and say why."""

from pathlib import Path
from typing import Annotated

import typer

from obsr_core.cli.options import Json, Missing, RunId, option
from obsr_core.cli.output import print_json, print_table, printable, showing_progress, warn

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
    from obsr_core.runs.store import open_run
    from obsr_core.scoring.names import number

    files.check_map_file(out, [area, *(embedding or ())])
    with showing_progress():
        made = city_map.make_map(
            open_run(run_id), area, on, list(embedding or ()), missing or None, crs, layer
        ).city_map
        files.write_map(made, out)
    warn((about := made.about)["warnings"])
    if as_json:
        return print_json(about | {"file": str(out)})
    kinds = f"{about['labelled']:,} hold data, and {about['unusual']:,} are unusual"
    print(f"Wrote {about['cells']:,} cells to {out}: {kinds}.")
    what = "the class was right for" if about["classes"] else "the 90% intervals held"
    print(f"Out of fold, {what} {about['coverage']:.1%} of the labels.\n")
    rows = [
        (
            f"{row['from_m']:,} to {row['to_m']:,} m",
            row["items"],
            f"{row['coverage']:.1%}",
            row["width"] and number(row["width"]),
        )
        for row in about["by_distance"]
    ]
    print_table(["From a label", "Items", "Right", "" if about["classes"] else "Median width"], rows)
    for note in about["notes"]:
        print(f"Note: {printable(note)}")


@app.command()
def explain(
    run_id: RunId,
    cell: Annotated[str | None, option("Say what pushes this cell of the run's map up and down.", "H3")] = None,
    as_json: Json = False,
) -> None:
    """Rank what a run's model relies on, as measured on held-out items."""
    from obsr_core.mapping import kept, reasons
    from obsr_core.runs.store import open_run
    from obsr_core.scoring.names import number

    with showing_progress():
        run = open_run(run_id)
        found, warnings = (kept.explained_map(run).pushes_at(cell), []) if cell else reasons.explain(run)
    warn(warnings)
    if as_json:
        return print_json(found)
    if cell:
        return print_table(["What", "Push"], [(row["name"], number(row["push"])) for row in found])
    shown = [row for row in found[:20] if row["importance"] > 0]
    companions = [", ".join(f"{tag['name']} ({tag['correlation']:+.2f})" for tag in row["goes_with"]) for row in shown]
    rows = [(row["name"], f"{row['importance']:.3f}", tags) for row, tags in zip(shown, companions, strict=True)]
    print_table(["What", "Importance", "Goes with" if any(companions) else ""], rows)
    print(f"\nImportance is the R² lost when it is shuffled. These are {len(shown)} of {len(found)}; --json has all.")
    if any(companions):
        print("Tags go with what an embedding adds to the prediction. That is association, and no cause.")
