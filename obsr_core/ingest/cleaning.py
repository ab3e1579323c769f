"""Steps that the imports of points and of trips share, on a staged Parquet table."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.spatial import KDTree

from obsr_core.datasets.catalogue import TRAJECTORIES, Entry
from obsr_core.grid.areas import label_areas
from obsr_core.grid.cells import cells_to_latlon, cells_to_xyz_m
from obsr_core.grid.sphere import bounds, haversine_m
from obsr_core.jobs import progress
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.report import Report
from obsr_core.storage import database

_STRAY_BEYOND_M = 200_000
_SAME_CITY_M = 60_000
_MOST_NAMED_AREAS = 30


def write_batches(path: Path, batches: Iterable[pa.Table | pa.RecordBatch], group_rows: int = 100_000) -> int:
    """Write tables of one schema, gathering small ones into row groups. Returns the number of rows."""
    waiting: list[pa.Table] = []
    writer, rows, held = None, 0, 0

    def flush() -> None:
        nonlocal writer, held
        table = pa.concat_tables(waiting)
        writer = writer or pq.ParquetWriter(path, table.schema, compression="zstd", compression_level=1)
        writer.write_table(table, group_rows)
        waiting.clear()
        held = 0

    try:
        for batch in batches:
            if len(batch):
                waiting.append(pa.table(batch))
                rows, held = rows + len(batch), held + batch.nbytes
                if held > 16 << 20:
                    flush()
        if waiting:
            flush()
    finally:
        if writer:
            writer.close()
    return rows


def open_view(connection: duckdb.DuckDBPyConnection, name: str, path: Path) -> None:
    connection.read_parquet(database.literal_path(path), hive_partitioning=False, file_row_number=True).create_view(
        name
    )


def finish(
    staged: Path, target: Path, report: Report, options: ImportOptions, entry: Entry, keep: np.ndarray | None = None
) -> int:
    """Name the cities, drop far strays and trim. Decisions need only a few narrow columns; the rest is streamed."""
    trips = entry.kind == TRAJECTORIES
    item, measure = ("trips", "length_m") if trips else ("rows", "value")
    narrow = pq.read_table(staged, columns=["area", "city", measure], read_dictionary=["city"])
    area_of_row, areas = pd.factorize(narrow["area"].to_numpy())
    keep = np.ones(len(narrow), bool) if keep is None else keep
    stray, area_names = _survey(areas, np.bincount(area_of_row), entry.cities, options["keep_strays"])
    report.drop(f"stray {item}, far from the rest", (keep & stray[area_of_row]).sum())
    keep = keep & ~stray[area_of_row]
    if options["trim"]:
        # Cities differ in currency and size, so each is trimmed by itself. A guessed column may only name suburbs.
        by_column = bool(options["city"] or entry.cities)
        written = narrow["city"].to_pandas().cat.codes.to_numpy().astype(np.int32)
        by_area = -2 - pd.factorize(area_names)[0].astype(np.int32)[area_of_row]
        city = np.where(by_column & (written >= 0), written, by_area)
        inside = within_percentiles(narrow[measure].to_numpy(), city, keep, options["trim"])
        what = "length" if trips else "value"
        report.drop(
            f"{item} outside percentiles {options['trim']:g} to {100 - options['trim']:g} of {what}",
            (keep & ~inside).sum(),
        )
        keep &= inside
    del narrow

    def kept_batches() -> Iterator[pa.Table]:
        start, names = 0, pa.array(area_names, pa.string())
        with pq.ParquetFile(staged, pre_buffer=False) as file:
            for group in range(file.num_row_groups):
                table = file.read_row_group(group).drop_columns("area")
                rows = slice(start, start := start + len(table))
                city = pc.coalesce(table["city"], names.take(area_of_row[rows]))
                yield table.set_column(table.column_names.index("city"), "city", city).filter(keep[rows])
                progress.advance(start, len(keep))

    return write_batches(target, kept_batches())


def within_percentiles(values: np.ndarray, groups: np.ndarray, counted: np.ndarray, percent: float) -> np.ndarray:
    inside = np.zeros(len(values), bool)
    rows = np.flatnonzero(counted)
    for members in pd.Series(rows).groupby(groups[rows]).indices.values():
        group = values[rows[members]]
        low, high = np.percentile(group, [percent, 100 - percent])
        inside[rows[members]] = (group >= low) & (group <= high)
    return inside


def _survey(
    cells: np.ndarray, counts: np.ndarray, cities: dict[str, tuple[float, float]], keep_strays: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each coarse cell: whether its rows are strays, and the name of its city where there are several."""
    labels = label_areas(cells)
    sizes = np.bincount(labels, counts)
    stray = np.zeros(len(cells), bool) if keep_strays else _strays(cells, labels, sizes)
    kept = np.unique(labels[~stray])
    names: dict[int, str] = {}
    if cities or 1 < len(kept) <= _MOST_NAMED_AREAS:
        busiest = pd.Series(counts).groupby(labels).idxmax()
        names = {label: _area_name(cells[[busiest[label]]], cities) for label in kept}
    return stray, np.array([names.get(label) for label in labels], object)


def _strays(cells: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A handful of rows far from the rest. Data that is thinly spread everywhere has no strays."""
    small = (sizes <= np.clip(sizes.sum() / 1000, 2, 500))[labels]
    if small.all() or not small.any():
        return np.zeros(len(cells), bool)
    xyz = cells_to_xyz_m(cells)
    stray = small & (KDTree(xyz[~small]).query(xyz)[0] > _STRAY_BEYOND_M)
    stray = pd.Series(stray).groupby(labels).transform("all").to_numpy()
    return (
        stray
        if sizes[np.unique(labels[stray])].sum() <= max(sizes.sum() / 100, min(2, sizes.sum() / 10))
        else stray & False
    )


def _area_name(cell: np.ndarray, cities: dict[str, tuple[float, float]]) -> str:
    lat, lon = (float(degrees[0]) for degrees in cells_to_latlon(cell))
    for name, centre in cities.items():
        if haversine_m(lat, lon, *centre) < _SAME_CITY_M:
            return name
    return f"Near {abs(lat):.1f}°{'NS'[lat < 0]} {abs(lon):.1f}°{'EW'[lon < 0]}"


@dataclass(frozen=True)
class TableSummary:
    """What pages and commands need to know without reading the table."""

    fingerprint: str
    rows: int
    trips: int | None
    bounds: list[float]
    period: list[str] | None
    cities: list[str]


def summarise(connection: duckdb.DuckDBPyConnection, path: Path, trips: bool) -> TableSummary:
    open_view(connection, "final", path)
    rows, first, last = connection.execute("SELECT count(*), min(time), max(time) FROM final").fetchone() or ()
    cities = connection.execute("SELECT city FROM final WHERE city IS NOT NULL GROUP BY 1 ORDER BY 1").fetchall()
    fixes = "(SELECT unnest(lat) AS lat, unnest(lon) AS lon FROM final)" if trips else "final"
    # Extremes for each side of the prime meridian are enough to tell a box that crosses the 180th.
    halves = connection.execute(
        f"SELECT count(*), min(lat), max(lat), min(lon), max(lon) FROM {fixes} GROUP BY lon < 0"
    )
    edges = np.array(halves.fetchall())
    return TableSummary(
        fingerprint=_content_fingerprint(path),
        rows=int(edges[:, 0].sum()),
        trips=rows if trips else None,
        bounds=bounds(edges[:, 1:3].ravel(), edges[:, 3:5].ravel()),
        period=[first.isoformat(), last.isoformat()] if first else None,
        cities=[city for (city,) in cities],
    )


def _content_fingerprint(path: Path) -> str:
    """A hash of the values that scores and filters depend on, so that it is equal on any machine and Parquet writer."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        names = [
            n
            for n in ("id", "lat", "lon", "value", "duration_s", "time", "category", "city")
            if n in file.schema_arrow.names
        ]
        digests = {name: hashlib.sha256() for name in names}
        for batch in file.iter_batches(20_000, columns=names):
            for name, column in zip(names, batch.columns, strict=True):
                digests[name].update(_canonical_bytes(column))
    return hashlib.sha256(b"".join(digest.digest() for digest in digests.values())).hexdigest()[:16]


def _canonical_bytes(column: pa.Array) -> bytes:
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return "\0".join([*column.fill_null("").to_pylist(), ""]).encode()
    if pa.types.is_nested(column.type):
        column = column.flatten()
    return (
        column.cast(pa.int64() if pa.types.is_timestamp(column.type) else pa.float64())
        .fill_null(0)
        .to_numpy()
        .tobytes()
    )
