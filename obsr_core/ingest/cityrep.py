"""A city of CityRep as one dataset, with a layer of points for each target."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from obsr_core.datasets import store
from obsr_core.errors import ObsrError
from obsr_core.ingest import importing
from obsr_core.sources import cityrep, web
from obsr_core.storage import workspace

PREFIX = "cityrep_"
_COLUMNS = ["lat", "lon", "value", "time", "category", "city"]
_OF_A_LAYER = {
    "fingerprint", "rows", "bounds", "dropped", "notes", "classes", "resolution", "measurement_m", "layer", "measures",
    "made_from_osm",
}  # fmt: skip


@dataclass(frozen=True)
class _Layer:
    title: str
    unit: str = ""
    options: dict[str, Any] = field(
        default_factory=lambda: {"band": 1, "classes": False, "empty": "skip", "missing": "none"}
    )
    made_from_osm: bool = False


# The first is the dataset's own target.
LAYERS = {
    "population": _Layer("People a pixel"),
    "landuse": _Layer("Land use", options={"lat": "y", "lon": "x", "target": "label", "classes": True}),
    "gdp": _Layer("GDP a pixel"),
    "nightlight": _Layer("Night lights"),
    "pm25": _Layer("PM2.5", "µg/m³"),
    "lst_day_mean": _Layer("Daytime surface temperature", "°C"),
    "road_density": _Layer("Road density", made_from_osm=True),
}


def download_city(name: str, overwrite: bool) -> store.Dataset:
    importing.check_name_is_free(name, overwrite)
    with workspace.scratch() as scratch:
        try:
            paths = cityrep.fetch_city(name.removeprefix(PREFIX), scratch)
        except web.SourceError as error:
            raise ObsrError(
                f"{error} To do it by hand, get the city's files from the GitHub repository {cityrep.REPOSITORY}, and "
                "give each to `obsr import` under a name of your own."
            ) from error
        built = {task: _build(task, paths[task], scratch) for task in LAYERS if task in paths}
        pq.write_table(pa.concat_tables(table for _, table in built.values()), scratch / "all.parquet", 100_000)
        first, *others = built
        layers = {task: {key: built[task][0][key] for key in built[task][0].keys() & _OF_A_LAYER} for task in others}
        record = built[first][0] | {
            "fingerprint": workspace.fingerprint([about["fingerprint"] for about, _ in built.values()]),
            "columns": {"target": first},
            "layers": layers,
            "files": [path.name for path in paths.values()],
            "origin": {"repository": cityrep.REPOSITORY, "commit": cityrep.COMMIT},
        }
        record["notes"] = [*record["notes"], f"--target chooses another of its targets: {', '.join(others)}."]
        return importing.commit(name, record, scratch / "all.parquet", overwrite)


def _build(task: str, path: Path, scratch: Path) -> tuple[dict[str, Any], pa.Table]:
    layer = LAYERS[task]
    record = importing.build_dataset(task, [path], layer.options | {"keep_strays": True}, scratch / "layer.parquet")
    table = pq.read_table(scratch / "layer.parquet", columns=_COLUMNS)
    # A city's islands are not cities of their own, and a file's other columns are not kept.
    for empty in ("category", "city"):
        table = table.set_column(_COLUMNS.index(empty), empty, pa.nulls(len(table), pa.string()))
    about = {"layer": task, "measures": [layer.title, layer.unit], "made_from_osm": layer.made_from_osm, "cities": []}
    return {"resolution": 9} | record | about, table.append_column("layer", pa.repeat(task, len(table)))
