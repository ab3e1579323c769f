"""Rows of fixes, or Porto's polylines, to a table with one cleaned trip a row."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from obsr_core.datasets.catalogue import Entry
from obsr_core.grid.areas import AREA_RESOLUTION
from obsr_core.grid.cells import latlon_to_cells
from obsr_core.grid.hashing import mix
from obsr_core.grid.ragged import Ragged
from obsr_core.ingest import cleaning
from obsr_core.jobs import progress
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.report import Report
from obsr_core.readers.rows import RowReader
from obsr_core.readers.tracks import Tracks, clean, first_long_pause, in_two_places
from obsr_core.storage import database

POLYLINE_STEP_S = 15


@dataclass(frozen=True)
class _Recordings:
    tracks: Tracks
    # For each fix: how far the local clock is ahead of UTC, and its row in `texts`.
    clock_offset_s: np.ndarray
    text_rows: np.ndarray
    texts: pa.Table


def build_trips(reader: RowReader, options: ImportOptions, entry: Entry, target: Path) -> int:
    recordings = _from_polylines(reader) if reader.polylines else _from_fixes(reader, target.parent)
    hashes: list[np.ndarray] = []
    staged = target.with_name("staged.parquet")
    if not cleaning.write_batches(staged, (_trips(part, options, entry, reader.report, hashes) for part in recordings)):
        return 0
    progress.stage("Cleaning")
    # A copy on the other side of a split would give the answer away.
    copy = pd.Series(np.concatenate(hashes)).duplicated().to_numpy()
    reader.report.drop("exact copies of a trip", copy.sum())
    count = cleaning.finish(staged, target, reader.report, options, entry, ~copy)
    if count:
        _make_ids_unique(target, reader.report)
    return count


def _seconds(times: np.ndarray) -> np.ndarray:
    return (times - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _from_polylines(reader: RowReader) -> Iterator[_Recordings]:
    for rows in reader:
        named = rows.texts["id"].is_valid().to_numpy()
        reader.report.drop("trips without an id", (~named).sum())
        lat, lon = rows.lat.take(named), rows.lat.with_values(rows.lon).take(named).values
        text_rows = np.flatnonzero(named)[lat.owners]
        start_s, local_s = _seconds(rows.times.instant), _seconds(rows.times.local)
        time_s = start_s[text_rows] + POLYLINE_STEP_S * lat.positions
        tracks = Tracks(lat.with_values(np.arange(len(lon))), lat.values, lon, time_s)
        yield _Recordings(tracks, (local_s - start_s)[text_rows], text_rows, rows.texts)


def _from_fixes(reader: RowReader, scratch: Path) -> Iterator[_Recordings]:
    """Fixes may come in any order, so DuckDB sorts them, on disk if need be."""

    def fixes() -> Iterator[pa.Table]:
        for rows in reader:
            table = rows.texts
            instant_s = _seconds(rows.times.instant)
            offset_s = _seconds(rows.times.local) - instant_s
            for name, values in {
                "lat": rows.lat.values,
                "lon": rows.lon,
                "time_s": instant_s,
                "offset_s": offset_s,
                "source": np.full(len(table), rows.source, np.int32),
            }.items():
                table = table.append_column(name, pa.array(values))
            reader.report.drop("fixes without a trip id", table["id"].null_count)
            yield table.filter(table["id"].is_valid())

    if not cleaning.write_batches(scratch / "fixes.parquet", fixes()):
        return
    progress.stage("Joining fixes into trips")
    with database.connect(scratch) as connection:
        cleaning.open_view(connection, "fixes", scratch / "fixes.parquet")
        if len(reader.tables) > 1:
            _note_shared_ids(connection, reader.report)
        ordered = connection.sql(
            "SELECT * EXCLUDE (file_row_number, source) FROM fixes ORDER BY id, time_s, file_row_number"
        )
        held = None
        for batch in ordered.to_arrow_reader(500_000):
            table = pa.table(batch) if held is None else pa.concat_tables([held, pa.table(batch)])
            # The last trip may go on in the next batch.
            last_start = pc.index(table["id"], table["id"][-1]).as_py()
            held = table.slice(last_start)
            if last_start:
                yield _group(table.slice(0, last_start))
        if held is not None:
            yield _group(held)


def _note_shared_ids(connection: duckdb.DuckDBPyConnection, report: Report) -> None:
    """Right for a vehicle's daily logs, and wrong for files that each number their trips from 1."""
    shared = "SELECT id FROM fixes GROUP BY id HAVING min(source) < max(source)"
    count, example = connection.execute(f"SELECT count(*), min(id) FROM ({shared})").fetchall()[0]
    if count:
        report.note(
            f"{count:,} trip ids, such as {example[:40]!r}, occur in several files, and their fixes were joined. "
            "If they are different trips, give them different ids, or cut them apart with --cut-gaps."
        )


def _group(fixes: pa.Table) -> _Recordings:
    ends = pc.run_end_encode(fixes["id"].combine_chunks()).run_ends.to_numpy()
    rows = Ragged(np.arange(len(fixes)), np.concatenate([[0], ends]))
    tracks = Tracks(rows, fixes["lat"].to_numpy(), fixes["lon"].to_numpy(), fixes["time_s"].to_numpy())
    texts = fixes.drop_columns(["lat", "lon", "time_s", "offset_s"])
    return _Recordings(tracks, fixes["offset_s"].to_numpy(), rows.values, texts)


def _trips(
    part: _Recordings, options: ImportOptions, entry: Entry, report: Report, hashes: list[np.ndarray]
) -> pa.Table:
    legs = clean(part.tracks, options, report)
    rows, starts = legs.rows, legs.rows.offsets[:-1]
    texts = part.texts.take(part.text_rows[rows.first]).to_pandas()
    if not len(rows):
        return pa.table({})
    if not entry.layout.columns:
        _note_reused_ids(part, legs, options, report)
    recording = pd.Series(part.tracks.rows.owners[rows.first])
    leg_number = (recording.groupby(recording).cumcount() + 1).astype(str)
    texts["id"] = texts["id"].where(~recording.duplicated(keep=False), texts["id"] + "/" + leg_number)
    start_s = legs.time_s[starts]
    elapsed_s = rows.with_values(legs.time_s - np.repeat(start_s, rows.lengths))
    table = pa.table(
        {
            "id": pa.array(texts.pop("id"), pa.string()),
            "time": np.round((start_s + part.clock_offset_s[rows.first]) * 1e6).astype("datetime64[us]"),
            "start_s": start_s,
            "duration_s": np.round(elapsed_s.last, 3),
            "length_m": np.round(rows.sums(np.nan_to_num(legs.steps()[0])), 3),
            "lat": rows.with_values(legs.lat).to_arrow(),
            "lon": rows.with_values(legs.lon).to_arrow(),
            "elapsed_s": rows.with_values(elapsed_s.values.astype(np.float32)).to_arrow(),
            **{name: pa.array(column, pa.string()) for name, column in texts.items()},
            "area": latlon_to_cells(legs.lat[starts], legs.lon[starts], AREA_RESOLUTION),
        }
    )
    fix_hashes = mix(*(np.ascontiguousarray(column).view(np.uint64) for column in (legs.lat, legs.lon, legs.time_s)))
    keep = np.ones(len(rows), bool)
    if entry.within:
        west, south, east, north = entry.within
        keep = rows.sums((legs.lon < west) | (legs.lon > east) | (legs.lat < south) | (legs.lat > north)) == 0
        report.drop(f"trips that leave {entry.layout.place}", (~keep).sum())
    hashes.append(np.add.reduceat(fix_hashes, starts)[keep])
    return table.filter(keep)


def _note_reused_ids(part: _Recordings, legs: Tracks, options: ImportOptions, report: Report) -> None:
    """Timetables and fleets use one id day after day, or for several vehicles at once."""
    if not options["cut_gaps"] and (pause := first_long_pause(legs)):
        fix, seconds = pause
        example = part.texts["id"][part.text_rows[legs.rows.values[fix]]].as_py()
        report.note(
            f"Some trips pause for hours: {example[:40]!r} for {seconds / 3600:.1f}. If an id is reused, as on every "
            "day of a timetable, its journeys were joined into one. Cut them apart with --cut-gaps 60.",
            topic="pauses",
        )
    if len(clashes := in_two_places(part.tracks)) > len(part.tracks.lat) / 10:
        example = part.texts["id"][part.text_rows[clashes[0]]].as_py()
        report.note(
            f"Some trips, such as {example[:40]!r}, are in two places at once. If vehicles share trip ids, name a "
            "column that tells them apart with --id, and cut their tracks with --cut-gaps.",
            topic="clashes",
        )


def _make_ids_unique(path: Path, report: Report) -> None:
    """Predictions are joined to trips by id, and Porto uses a few ids twice."""
    ids = pq.read_table(path, columns=["id"])["id"].to_pandas()
    if not ids.duplicated().any():
        return
    report.note(f"{ids.duplicated().sum():,} trips repeat another's id, and were given a suffix such as #2.")
    while (repeated := ids.duplicated()).any():
        ids = ids.where(~repeated, ids + "#" + (ids.groupby(ids).cumcount() + 1).astype(str))

    def renamed() -> Iterator[pa.Table]:
        start = 0
        with pq.ParquetFile(path, pre_buffer=False) as file:
            for group in range(file.num_row_groups):
                table = file.read_row_group(group)
                yield table.set_column(0, "id", pa.array(ids.iloc[start : (start := start + len(table))], pa.string()))

    cleaning.write_batches(path.with_name("renamed.parquet"), renamed())
    path.with_name("renamed.parquet").replace(path)
