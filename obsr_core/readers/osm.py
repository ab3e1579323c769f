"""OpenStreetMap features from any of their usual formats, as a stream of shapes and tags."""

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from obsr_core.errors import ObsrError, listing
from obsr_core.grid.ragged import Ragged
from obsr_core.readers import formats
from obsr_core.readers.files import File
from obsr_core.readers.positions import read_geometries, to_degrees
from obsr_core.readers.report import Report
from obsr_core.readers.table import Table, as_text

SUFFIXES = (".pbf", ".osm", *formats.PARQUET, *formats.GEOJSON)
INCOMPLETE = "features without a whole geometry"
_BATCH = 50_000
# GDAL and QGIS give a few keys a column each, and write the rest to `other_tags` as "key"=>"value".
_TAG_MAPS = ("tags", "other_tags")
_HSTORE = re.compile(r'"((?:[^"\\]|\\.)*)"=>"((?:[^"\\]|\\.)*)"')
_Feature = tuple[Any, list[str]]


@dataclass(frozen=True)
class FeatureBatch:
    shapes: np.ndarray
    # A list of "key=value" for each shape.
    tags: pa.Array


def read_features(file: File, keys: Collection[str], report: Report) -> Iterator[FeatureBatch]:
    """Features with their tags among `keys`."""
    if file.suffix in (".pbf", ".osm"):
        for batch in _batched(_from_osmium(file, keys, report)):
            yield FeatureBatch(shapely.from_wkb(batch.shapes, on_invalid="ignore"), batch.tags)
    elif file.suffix in formats.PARQUET:
        yield from _from_table(formats.open_parquet(file), keys)
    elif isinstance(document := formats.read_json(file), dict) and "elements" in document:
        yield from _batched(_from_overpass(file.name, document, keys, report))
    else:
        yield from _from_table(formats.geojson_table(file.name, document), keys)


def _batched(features: Iterator[_Feature]) -> Iterator[FeatureBatch]:
    while chunk := list(islice(features, _BATCH)):
        shapes, tags = zip(*chunk, strict=True)
        yield FeatureBatch(np.array(shapes, object), pa.array(tags, pa.list_(pa.string())))


def _tags(pairs: Iterable[tuple[str, Any]], keys: Collection[str]) -> list[str]:
    return [f"{key}={value}" for key, value in pairs if key in keys and value]


def _is_polygon(tags: Any) -> bool:
    """Whether a closed way is a surface: a roundabout or a fence is only its line."""
    return tags.get("area") == "yes" or not ("highway" in tags or "barrier" in tags or tags.get("area") == "no")


def _from_osmium(file: File, keys: Collection[str], report: Report) -> Iterator[_Feature]:
    import osmium

    if file.suffix == ".osm":
        _check_xml_remark(file)
    factory = osmium.geom.WKBFactory()
    source = osmium.io.File(str(file.path.absolute()), file.suffix[1:])
    wanted = osmium.filter.KeyFilter(*keys)
    try:
        for item in osmium.FileProcessor(source).with_areas(wanted).with_filter(wanted):
            # osmium emits a closed way both as a way and as an area; each is counted as only one of them.
            try:
                if item.is_node():
                    wkb = factory.create_point(item)
                elif item.is_way() and not (item.is_closed() and _is_polygon(item.tags)):
                    wkb = factory.create_linestring(item)
                elif item.is_area() and (not item.from_way() or _is_polygon(item.tags)):
                    wkb = factory.create_multipolygon(item)
                else:
                    continue
            except (RuntimeError, osmium.InvalidLocationError):
                report.drop(INCOMPLETE, 1)
                continue
            yield bytes.fromhex(wkb), _tags(item.tags, keys)
    except (RuntimeError, ValueError) as error:
        raise ObsrError(
            f"{file.name} cannot be read as OpenStreetMap data ({error}). Download it again, or, if its objects "
            "are out of order, run `osmium sort` on it."
        ) from error


def _check_remark(name: str, remark: str) -> None:
    """Overpass reports a time-out at the end of a reply that is otherwise well formed."""
    if "error" in remark.lower():
        raise ObsrError(f"{name} is an Overpass reply that broke off ({remark.strip()[:200]}). Ask for a smaller area.")


def _check_xml_remark(file: File) -> None:
    with file.path.open("rb") as raw:
        raw.seek(max(0, file.path.stat().st_size - 2000))
        if remark := re.search(rb"<remark>([^<]*)", raw.read()):
            _check_remark(file.name, remark[1].decode(errors="replace"))


def _from_overpass(name: str, document: Mapping[str, Any], keys: Collection[str], report: Report) -> Iterator[_Feature]:
    _check_remark(name, str(document.get("remark", "")))
    try:
        known = {(element["type"], element["id"]): element for element in document["elements"]}
        for element in {(e["type"], e["id"]): e for e in document["elements"] if "tags" in e}.values():
            if tags := _tags(element["tags"].items(), keys):
                if element["type"] == "relation" and element["tags"].get("type") not in ("multipolygon", "boundary"):
                    continue
                if (shape := _overpass_shape(element, known)) is None or shape.is_empty:
                    report.drop(INCOMPLETE, 1)
                else:
                    yield shape, tags
    except (KeyError, TypeError, AttributeError) as error:
        raise ObsrError(f"{name} is not an Overpass reply in JSON: its elements lack {error}.") from error


def _overpass_line(way: Mapping[str, Any], known: Mapping[tuple[str, int], Any]) -> Any:
    """From `out geom`, or from nodes that are listed elsewhere in the reply."""
    points = way.get("geometry") or [known.get(("node", node)) for node in way.get("nodes", [])]
    positions = list(map(_position, points))
    return shapely.LineString(positions) if len(positions) > 1 and all(positions) else None


def _position(point: Any) -> tuple[float, float] | None:
    try:
        lon, lat = float(point["lon"]), float(point["lat"])
    except (KeyError, TypeError, ValueError):
        return None
    return (lon, lat) if math.isfinite(lon + lat) else None


def _overpass_shape(element: Mapping[str, Any], known: Mapping[tuple[str, int], Any]) -> Any:
    if line := _overpass_line(element, known):
        closed = line.is_closed and len(line.coords) > 3
        return shapely.Polygon(line) if closed and _is_polygon(element["tags"]) else line
    ways = [member for member in element.get("members", []) if member["type"] == "way"]
    lines = [_overpass_line(way if "geometry" in way else known.get(("way", way["ref"]), {}), known) for way in ways]
    if lines and all(lines):
        return shapely.build_area(shapely.union_all(lines))
    position = _position(element.get("center", element))
    return shapely.Point(position) if position else None


def _from_table(table: Table, keys: Collection[str]) -> Iterator[FeatureBatch]:
    columns = [name.lower() for name in table.columns]
    geometry = (
        table.geometry if table.geometry is not None else columns.index("geometry") if "geometry" in columns else None
    )
    if geometry is None or not {*_TAG_MAPS, *keys} & set(columns):
        raise ObsrError(
            f"{table.name} needs a geometry, and OpenStreetMap tags in a `tags` column or in columns such as "
            f"`amenity` and `building`. It has: {listing(table.columns)}."
        )
    for batch in table.batches(Report()):
        shapes = read_geometries(batch[geometry])
        if transformer := to_degrees(table.crs):
            shapes = shapely.transform(shapes, transformer.transform, interleaved=False)
        named = {key: as_text(batch[columns.index(key)]) for key in keys if key in columns}
        for tags in (_as_map(table.name, batch[columns.index(name)]) for name in _TAG_MAPS if name in columns):
            for key in keys:
                values = as_text(pc.map_lookup(tags, pa.scalar(key, tags.type.key_type), "first"))
                named[key] = pc.coalesce(named[key], values) if key in named else values
        yield FeatureBatch(shapes, _tag_lists(named, len(batch)))


def _as_map(name: str, column: pa.Array) -> pa.Array:
    if pa.types.is_map(column.type):
        return column
    try:
        rows = [_parse_tags(row) if isinstance(row, str) else row for row in column.to_pylist()]
        pairs = [[(key, str(value)) for key, value in (row or {}).items() if value] for row in rows]
    except (ValueError, AttributeError) as error:
        raise ObsrError(f"The `tags` column of {name} should hold a map, a struct or a JSON object a row.") from error
    return pa.array(pairs, pa.map_(pa.string(), pa.string()))


def _parse_tags(text: str) -> Any:
    return dict(_HSTORE.findall(text)) if text.startswith('"') else json.loads(text or "{}")


def _tag_lists(columns: Mapping[str, pa.Array], count: int) -> pa.Array:
    # Sorted, since a set's order differs from one process to the next.
    tags = [pc.binary_join_element_wise(key, columns[key], "=") for key in sorted(columns)]
    owners = np.concatenate([np.flatnonzero(column.is_valid().to_numpy(zero_copy_only=False)) for column in tags])
    order = np.argsort(owners, kind="stable")
    values = pa.concat_arrays([column.drop_null() for column in tags]).take(order)
    return Ragged.from_lengths(order, np.bincount(owners, minlength=count)).to_arrow(values).cast(pa.list_(pa.string()))
