"""Open a file of any supported format as a Table."""

import json
import re
from collections.abc import Collection, Iterator
from datetime import date, time
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from obsr_core.errors import ObsrError, listing
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.delimited import open_delimited
from obsr_core.readers.files import File, NoData
from obsr_core.readers.options import read_options
from obsr_core.readers.recordings import open_gpx, open_plt
from obsr_core.readers.report import Report
from obsr_core.readers.table import (
    BATCH_ROWS,
    Table,
    find_header,
    header_names,
    header_score,
    label_row_note,
    numbered_names,
)
from obsr_core.storage import limits

DELIMITED = (".csv", ".tsv", ".txt")
PARQUET = (".parquet", ".geoparquet", ".pq")
EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
GEOJSON = (".geojson", ".json", ".geojsonl", ".geojsons", ".ndjson", ".jsonl")
RECORDINGS = (".gpx", ".plt")
_GDAL_SIGNATURES = {".gpkg": b"SQLite format 3", ".shp": b"\x00\x00\x27\x0a"}
_NESTED_GEOMETRIES = [
    b"geoarrow." + kind for kind in (b"multipoint", b"linestring", b"multilinestring", b"polygon", b"multipolygon")
]
SUFFIXES = (*DELIMITED, *PARQUET, *EXCEL, *GEOJSON, *RECORDINGS, *_GDAL_SIGNATURES)


def open_table(file: File, hints: Collection[str], scratch: Path, options: ImportOptions | None = None) -> Table:
    """`hints` are column names to look for, which tell the header from a title above it."""
    options = options or read_options()
    if file.suffix in DELIMITED:
        table = open_delimited(file, hints, scratch, options["encoding"], options["no_header"])
    elif file.suffix in PARQUET:
        table = open_parquet(file)
    elif file.suffix in EXCEL:
        table = _open_workbook(file, hints, options)
    elif file.suffix in GEOJSON:
        table = geojson_table(file.name, read_geojson(file))
    elif file.suffix in RECORDINGS:
        table = open_gpx(file) if file.suffix == ".gpx" else open_plt(file)
    else:
        table = _open_with_gdal(file, options["layer"])
    if len(table.columns) > limits.COLUMNS:
        raise ObsrError(f"{file.name} has {len(table.columns):,} columns; the limit is {limits.COLUMNS:,}.")
    return table


def _damaged(name: str, kind: str, error: object) -> ObsrError:
    return ObsrError(f"{name} is damaged, or is not {kind} ({str(error)[:150]}). Export or download it again.")


def open_parquet(file: File) -> Table:
    try:
        schema = pq.read_schema(file.path)
        geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
        systems = _geometry_systems(file, schema, geo)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise _damaged(file.name, "Parquet", error) from error

    def batches(_: Report) -> Iterator[pa.RecordBatch]:
        try:
            with pq.ParquetFile(file.path, pre_buffer=False) as parquet:
                for batch in parquet.iter_batches(BATCH_ROWS):
                    yield _with_wkb(batch, geo)
        except (pa.ArrowException, OSError) as error:
            raise _damaged(file.name, "Parquet", error) from error

    if not systems:
        return Table(file.name, schema.names, batches)
    primary = geo.get("primary_column")
    place = schema.names.index(primary) if primary in schema.names else min(systems)
    return Table(file.name, schema.names, batches, systems.get(place), place, other_crs=systems)


def _with_wkb(batch: pa.RecordBatch, geo: dict[str, Any]) -> pa.RecordBatch:
    """Return the batch with GeoArrow's nested lists as WKB. Only the metadata tells polygons from lines."""
    for place, column in enumerate(batch.schema):
        encoding = geo.get("columns", {}).get(column.name, {}).get("encoding", "")
        kind = (column.metadata or {}).get(b"ARROW:extension:name", f"geoarrow.{encoding}".encode())
        if kind in _NESTED_GEOMETRIES:
            from geopandas import GeoDataFrame

            schema = pa.schema([column.with_metadata({"ARROW:extension:name": kind})])
            shapes = GeoDataFrame.from_arrow(pa.table([batch[place]], schema=schema)).geometry
            batch = batch.set_column(place, column.name, pa.array(shapes.to_wkb(), pa.binary()))
    return batch


def _geometry_systems(file: File, schema: pa.Schema, geo: dict[str, Any]) -> dict[int, str | None]:
    """The CRS of each geometry column, from GeoArrow's metadata, Parquet's own types or GeoParquet's metadata."""
    found: dict[str, Any] = {}
    for column in schema:
        about = column.metadata or {}
        if about.get(b"ARROW:extension:name", b"").startswith(b"geoarrow."):
            found[column.name] = json.loads(about.get(b"ARROW:extension:metadata") or "{}").get("crs")
    for leaf in pq.read_metadata(file.path).schema:
        kind = json.loads(leaf.logical_type.to_json())
        if kind.get("Type") in ("Geometry", "Geography"):
            crs = kind.get("crs") or "OGC:CRS84"
            if isinstance(crs, str) and crs.startswith("projjson:"):
                crs = (schema.metadata or {}).get(crs.removeprefix("projjson:").encode(), crs.encode()).decode()
            found[leaf.path] = crs.replace("srid:", "EPSG:") if isinstance(crs, str) else crs
    found |= {name: about.get("crs", "OGC:CRS84") for name, about in geo.get("columns", {}).items()}
    return {
        schema.names.index(name): json.dumps(crs) if isinstance(crs, dict) else crs
        for name, crs in found.items()
        if name in schema.names
    }


def read_geojson(file: File) -> Any:
    """One document, or a feature a line as one collection."""
    data = file.whole()
    try:
        try:
            return json.loads(data.decode(json.detect_encoding(data), "replace"))
        except json.JSONDecodeError as error:
            if error.msg != "Extra data" and not error.doc.startswith("\x1e"):
                raise
            records = error.doc.split("\x1e" if error.doc.startswith("\x1e") else "\n")
            return {"features": [json.loads(record) for record in records if record.strip()]}
    except (ValueError, RecursionError) as error:
        raise _damaged(file.name, "JSON", error) from error


def read_json(file: File) -> Any:
    try:
        return json.loads(file.whole())
    except (ValueError, RecursionError) as error:
        raise _damaged(file.name, "JSON", error) from error


def geojson_table(name: str, document: Any) -> Table:
    features = document.get("features", [document]) if isinstance(document, dict) else document
    if isinstance(features, list):
        features = list(map(_as_feature, features))
    if not isinstance(features, list) or not all(isinstance(f, dict) and "geometry" in f for f in features):
        raise NoData(f"{name} is JSON, but not GeoJSON: it has no list of features with a geometry.")
    rows: list[dict[str, Any]] = [f["properties"] if isinstance(f.get("properties"), dict) else {} for f in features]
    names = list(dict.fromkeys(key for row in rows for key in row))
    # Scripts that convert a CSV file often leave the coordinates in quotes.
    texts = [re.sub(r'"(-?\d+(?:\.\d+)?)"(?!:)', r"\1", json.dumps(f["geometry"])) for f in features]
    shapes = shapely.from_geojson(texts or ["null"], on_invalid="ignore")
    columns = [_typed([row.get(key) for row in rows]) for key in names]
    columns.append(pa.array(shapely.to_wkb(shapes)[: len(features)], pa.binary()))
    batch = pa.record_batch(columns, [*names, "geometry"])
    match document.get("crs") if isinstance(document, dict) else None:
        case {"properties": {"name": str(crs)}}:
            return Table(name, batch.schema.names, lambda _: iter([batch]), crs, len(names))
    return Table(name, batch.schema.names, lambda _: iter([batch]), None, len(names))


def _as_feature(record: Any) -> Any:
    """An outline is often published as a bare geometry."""
    match record:
        case {"geometry": _}:
            return record
        case {"type": str(), "coordinates": list()} | {"type": "GeometryCollection"}:
            return {"geometry": record}
    return record


def _typed(cells: list[Any]) -> pa.Array:
    """Numbers where all cells are numbers, else text."""
    if all(cell is None or type(cell) is float or (type(cell) is int and abs(cell) < 2**53) for cell in cells):
        return pa.array(cells, pa.float64())
    return pa.array([None if cell is None else _cell_text(cell) for cell in cells], pa.string())


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        # As text, the number 1.234 could pass for a thousand; 1.2340 cannot.
        text = repr(cell).removesuffix(".0")
        return text + "0" if text[-4:-3] == "." else text
    if isinstance(cell, date | time):
        return cell.isoformat()
    # JSON can hold half of an emoji, which is not text.
    return json.dumps(cell) if isinstance(cell, dict | list) else str(cell).encode(errors="replace").decode()


def _choose_layer(name: str, what: str, layers: list[str], likely: list[str], chosen: str | None) -> str:
    if chosen is None and len(likely) == 1:
        return likely[0]
    if chosen is not None and chosen in layers:
        return chosen
    raise ObsrError(f"{name} has these {what}: {listing(layers) or 'none'}. Choose one with --layer.")


def _open_workbook(file: File, hints: Collection[str], options: ImportOptions) -> Table:
    import zipfile

    from python_calamine import CalamineError, CalamineWorkbook

    file.check_fits_in_memory()
    try:
        if zipfile.is_zipfile(file.path):
            with zipfile.ZipFile(file.path) as archive:
                if sum(member.file_size for member in archive.infolist()) > 2 * limits.UNSTREAMED_BYTES:
                    raise ObsrError(f"{file.name} unpacks to more than the limit for a workbook. Save it as CSV.")
        book = CalamineWorkbook.from_path(file.path)
        sheets = {name: rows for name in book.sheet_names if (rows := book.get_sheet_by_name(name).to_python())}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise _damaged(file.name, "a workbook", error) from error
    heads = {name: [[_cell_text(cell) for cell in row] for row in rows[:30]] for name, rows in sheets.items()}
    likely = [name for name, head in heads.items() if max(header_score(row, hints) for row in head) >= 3]
    sheet = _choose_layer(file.name, "sheets", list(sheets), likely or list(sheets), options["layer"])
    labels = None
    if options["no_header"]:
        names, rows = numbered_names(len(heads[sheet][0])), sheets[sheet]
    else:
        start = find_header(heads[sheet], hints)
        names, rows = header_names(heads[sheet][start]), sheets[sheet][start + 1 :]
        labels = label_row_note(file.name, heads[sheet][start + 1 :])
        if labels:
            rows = rows[1:]
    columns = [_typed([None if row[place] == "" else row[place] for row in rows]) for place in range(len(names))]

    def batches(report: Report) -> Iterator[pa.RecordBatch]:
        if labels:
            report.note(labels, "row of labels")
        yield pa.record_batch(columns, names)

    return Table(file.name, names, batches)


def _open_with_gdal(file: File, layer: str | None) -> Table:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    kind = "a GeoPackage" if file.suffix == ".gpkg" else "a shapefile with its .shx and .dbf beside it"
    # GDAL goes by content, and some of its other formats can point at any file or address.
    with file.path.open("rb") as raw:
        if not raw.read(16).startswith(_GDAL_SIGNATURES[file.suffix]):
            raise _damaged(file.name, kind, "it starts with other bytes")
    try:
        found = pyogrio.list_layers(file.path)
        spatial = [name for name, geometry in found if geometry]
        layer = _choose_layer(file.name, "layers", [name for name, _ in found], spatial, layer)
        with pyogrio.open_arrow(file.path, layer=layer, use_pyarrow=True) as (about, reader):
            names = reader.schema.names
    except (DataSourceError, DataLayerError) as error:
        raise _damaged(file.name, kind, type(error).__name__) from error

    def batches(_: Report) -> Iterator[pa.RecordBatch]:
        try:
            # As timestamps, times would lose their offsets from UTC, and with them the local clock.
            with pyogrio.open_arrow(file.path, layer=layer, use_pyarrow=True, datetime_as_string=True) as (
                _about,
                reader,
            ):
                yield from reader
        except (pa.ArrowException, OSError) as error:
            raise _damaged(file.name, kind, error) from error

    geometry = about["geometry_name"] or "wkb_geometry"
    return Table(file.name, names, batches, about["crs"], names.index(geometry) if geometry in names else None)
