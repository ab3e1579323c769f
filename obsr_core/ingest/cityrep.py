"""A city of CityRep as one dataset, with a layer of points for each target."""

from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from obsr_core.datasets import store
from obsr_core.datasets.records import DatasetRecord
from obsr_core.errors import ObsrError
from obsr_core.ingest import importing
from obsr_core.options.imports import ImportOptions
from obsr_core.sources import cityrep, web
from obsr_core.storage import workspace

PREFIX = "cityrep_"
# These files declare their no-data value, and hold amounts.
_OF_A_RASTER: ImportOptions = {"band": 1, "no_classes": True, "empty": "skip", "missing": "none"}
_COLUMNS = ["lat", "lon", "value", "time", "category", "city"]


@dataclass(frozen=True)
class _Layer:
    title: str
    unit: str = ""
    options: ImportOptions = field(default_factory=_OF_A_RASTER.copy)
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
        records: dict[str, DatasetRecord] = {}
        tables = []
        for task in filter(paths.__contains__, LAYERS):
            records[task], table = _build(task, paths[task], scratch)
            tables.append(table)
        pq.write_table(pa.concat_tables(tables), scratch / "all.parquet", 100_000)
        first, *others = records
        of_city = {
            "fingerprint": workspace.fingerprint([record.fingerprint for record in records.values()]),
            "columns": {"target": first},
            "layers": {task: records[task].target_record() for task in others},
            "files": [path.name for path in paths.values()],
            "origin": {"repository": cityrep.REPOSITORY, "commit": cityrep.COMMIT},
            "notes": [*records[first].notes, f"--target chooses another of its targets: {', '.join(others)}."],
        }
        record = records[first].model_copy(update=of_city)
        return importing.commit(name, record, scratch / "all.parquet", overwrite)


def _build(task: str, path: Path, scratch: Path) -> tuple[DatasetRecord, pa.Table]:
    layer = LAYERS[task]
    record = importing.build_dataset(task, [path], layer.options | {"keep_strays": True}, scratch / "layer.parquet")
    table = pq.read_table(scratch / "layer.parquet", columns=_COLUMNS)
    # A city's islands are not cities of their own, and a file's other columns are not kept.
    for empty in ("category", "city"):
        table = table.set_column(_COLUMNS.index(empty), empty, pa.nulls(len(table), pa.string()))
    of_layer = {
        "layer": task,
        "measures": (layer.title, layer.unit),
        "made_from_osm": layer.made_from_osm,
        "cities": [],
        "resolution": record.resolution or 9,
    }
    return record.model_copy(update=of_layer), table.append_column("layer", pa.repeat(task, len(table)))
