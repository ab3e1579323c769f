"""OpenStreetMap files to a dataset's stored map features."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from obsr_core.errors import ObsrError
from obsr_core.features import store
from obsr_core.features.coverage import footprint, share_covered
from obsr_core.features.tags import TAG_SETS, in_set, stored_keys
from obsr_core.grid.cells import cells_to_cut_polygons, distinct, parents
from obsr_core.grid.rings import with_margin
from obsr_core.jobs import progress
from obsr_core.readers import osm
from obsr_core.readers.files import gather
from obsr_core.readers.osm_rules import INCOMPLETE, UNASSEMBLED
from obsr_core.readers.report import Report
from obsr_core.storage import workspace

_SCHEMA = pa.schema({"geometry": pa.binary(), "tags": pa.list_(pa.string())})
_CUT_RESOLUTION = 6
_OUTSIDE = "features outside the dataset's area"


def area_of(cells: np.ndarray, trips: bool) -> np.ndarray:
    """Coarse cells around the data: some 5 km for the embedders' rings, 10 km for predictions that wander."""
    return with_margin(distinct(parents(cells, _CUT_RESOLUTION)), 2 if trips else 1)


def attach(
    name: str, cells: np.ndarray, trips: bool, paths: Sequence[Path], *, add: bool = False, origin: Any = None
) -> store.MapFeatures:
    with workspace.scratch() as scratch, workspace.lock(f"features-{name}"):
        table = scratch / "features.parquet"
        record = build_features(name, cells, trips, paths, table, store.find_features(name) if add else None)
        record |= {"created": workspace.now(), **({"origin": origin} if origin else {})}
        workspace.commit_table(store.folder_of(name), store.RECORD, record, table)
    return store.MapFeatures(store.folder_of(name), record)


def features_from(source: str | PathLike[str], cells: np.ndarray) -> pa.Table:
    """Return a dataset's map features, or those of an OpenStreetMap file. Nothing is stored."""
    attached = store.find_features(str(source)) if workspace.is_name(str(source)) else None
    if attached:
        return pa.Table.from_batches(attached.batches())
    if not Path(source).exists():
        raise ObsrError(f"{str(source)[:200]!r} is neither a dataset with map features nor a file.")
    with workspace.scratch() as scratch:
        build_features("the positions", cells, True, [Path(source)], scratch / "features.parquet")
        return pq.read_table(scratch / "features.parquet")


def build_features(
    name: str,
    cells: np.ndarray,
    trips: bool,
    paths: Sequence[Path],
    target: Path,
    earlier: store.MapFeatures | None = None,
) -> dict[str, Any]:
    """Write the table to `target`, using its folder for scratch files, and return its record."""
    files, report = gather(paths, osm.SUFFIXES, target.parent), Report()
    area = shapely.STRtree(shapely.get_parts(cells_to_cut_polygons(area_of(cells, trips))))
    sources = [_stored(earlier)] if earlier else []
    sources += [osm.read_features(file, stored_keys(), report) for file in files]
    names = [*(earlier.record["files"] if earlier else []), *(file.name for file in files)]
    seen, mapped, tags = np.empty(0, np.uint64), [np.empty(0, np.uint64)], Counter[str]()
    with pq.ParquetWriter(target, _SCHEMA, compression="zstd") as writer:
        for source in sources:
            hashes = [seen]
            for shapes, batch in (_cut(found, area, report) for found in source):
                progress.stage(f"Reading map features ({sum(map(len, hashes)):,} kept)")
                # Extracts overlap at their borders. Within one file, twins are separate features.
                hashed = _hashes(batch)
                new = ~np.isin(hashed, seen)
                report.drop("features that an earlier file holds too", (~new).sum())
                hashes.append(hashed[new])
                mapped.append(footprint(shapes[new]))
                writer.write_batch(batch := batch.filter(new))
                tags.update(
                    {row["values"]: row["counts"] for row in batch["tags"].flatten().value_counts().to_pylist()}
                )
            seen = np.concatenate(hashes)
    share = share_covered(distinct(np.concatenate(mapped)), cells)
    if not share:
        if report.dropped[_OUTSIDE] or len(seen):
            why = "lie in another city or area"
        elif report.dropped[INCOMPLETE] or report.dropped[UNASSEMBLED]:
            why = "have no geometry that can be read"
        else:
            why = "have none of the tags that embedders count"
        raise ObsrError(f"The features in {names[-1]} {why}: they cover none of {name}. Use an extract of its area.")
    return {
        "fingerprint": workspace.fingerprint(np.sort(seen)),
        "features": len(seen),
        "coverage": round(share, 4),
        "tags": {tag_set: sum(in_set(tag, tag_set) for tag in tags) for tag_set in TAG_SETS},
        "dropped": dict(report.dropped),
        "files": names[:50],
        **({"notes": report.notes} if report.notes else {}),
    }


def _stored(features: store.MapFeatures) -> Iterator[osm.FeatureBatch]:
    for batch in features.batches():
        yield osm.FeatureBatch(shapely.from_wkb(batch["geometry"].to_numpy(zero_copy_only=False)), batch["tags"])


def _cut(found: osm.FeatureBatch, area: shapely.STRtree, report: Report) -> tuple[np.ndarray, pa.RecordBatch]:
    tagged = found.tags.value_lengths().to_numpy() > 0
    corners, owners = shapely.get_coordinates(found.shapes, return_index=True)
    whole = shapely.get_num_coordinates(found.shapes) > 0
    whole[owners[~np.isfinite(corners).all(axis=1)]] = False
    if (np.abs(corners[whole[owners]]) > (180, 90)).any():
        raise ObsrError("The map features are not in degrees, and name no CRS. Save them in EPSG:4326.")
    inside = np.zeros(len(tagged), bool)
    inside[np.flatnonzero(whole)[area.query(found.shapes[whole])[0]]] = True
    report.drop("features without a tag that embedders count", (~tagged).sum())
    report.drop(INCOMPLETE, (tagged & ~whole).sum())
    report.drop(_OUTSIDE, (tagged & whole & ~inside).sum())
    shapes = found.shapes[tagged & inside]
    wkb = pa.array(shapely.to_wkb(shapes, output_dimension=2), pa.binary())
    return shapes, pa.record_batch([wkb, found.tags.filter(tagged & inside).cast(_SCHEMA.field("tags").type)], _SCHEMA)


def _hashes(batch: pa.RecordBatch) -> np.ndarray:
    rows = zip(batch["geometry"].to_pylist(), batch["tags"].to_pylist(), strict=True)
    digests = (hashlib.blake2b(wkb + "\n".join(sorted(tags)).encode(), digest_size=8).digest() for wkb, tags in rows)
    return np.frombuffer(b"".join(digests), "<u8")
