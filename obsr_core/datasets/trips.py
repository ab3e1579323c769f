"""Stored trips as cell paths."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from obsr_core.datasets.filters import EVERYTHING, Filter
from obsr_core.datasets.polygons import polygon_cells
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.targets import Targets, aggregate, cell_targets, check_cell_count
from obsr_core.grid.cells import checked_resolution, distinct
from obsr_core.grid.paths import fixes_to_paths, were_observed
from obsr_core.grid.ragged import Ragged
from obsr_core.jobs import progress
from obsr_core.storage.cache import cached


@dataclass(frozen=True)
class StoredTrips:
    ids: pa.Array
    paths: Ragged
    duration_s: np.ndarray
    start_s: np.ndarray
    # By the local clock.
    departure: np.ndarray


def _fixes(dataset: Dataset) -> Iterator[tuple[Ragged, np.ndarray]]:
    """Latitudes by trip, and longitudes, a bounded number at a time."""
    done = 0
    trip_count = dataset.record.trips or 0
    batch_trips = max(10, 1_000_000 * trip_count // dataset.record.rows)
    for batch in dataset.stream("SELECT lat, lon FROM data", rows=batch_trips):
        yield Ragged.from_arrow(batch["lat"]), Ragged.from_arrow(batch["lon"]).values
        progress.advance(done := done + len(batch), trip_count)


def _of_trips(rows: Ragged, dataset: Dataset, where: Filter) -> Ragged:
    if where == EVERYTHING:
        return rows
    condition, parameters = where.sql()
    return rows.take(dataset.query(f"SELECT coalesce({condition}, false) FROM data", parameters)[0].to_numpy())


def observed_cells(dataset: Dataset, resolution: int, where: Filter = EVERYTHING) -> Ragged:
    """For each cell of `cell_paths`: whether a fix lay in it, or it fills a gap."""

    def compute() -> dict[str, np.ndarray]:
        progress.stage("Finding the cells that fixes lay in")
        return vars(Ragged.concatenate([were_observed(lat, lon, resolution) for lat, lon in _fixes(dataset)]))

    return _of_trips(Ragged(**cached("observed", [dataset.fingerprint, resolution], compute)), dataset, where)


def cell_paths(dataset: Dataset, resolution: int, where: Filter = EVERYTHING) -> Ragged:
    def compute() -> dict[str, np.ndarray]:
        progress.stage("Turning trips into cell paths")
        parts, seen = [], np.empty(0, np.uint64)
        for lat, lon in _fixes(dataset):
            parts.append(fixes_to_paths(lat, lon, resolution))
            seen = distinct(np.concatenate([seen, distinct(parts[-1].values)]))
            check_cell_count(len(seen), resolution)
        return vars(Ragged.concatenate(parts))

    paths = Ragged(**cached("paths", [dataset.fingerprint, checked_resolution(resolution)], compute))
    return _of_trips(paths, dataset, where)


def load_trips(dataset: Dataset, resolution: int, where: Filter = EVERYTHING) -> StoredTrips:
    condition, parameters = where.sql()
    table = dataset.query(f"SELECT id, duration_s, start_s, time FROM data WHERE {condition}", parameters)
    numbers = (table[name].to_numpy() for name in ("duration_s", "start_s", "time"))
    return StoredTrips(table["id"].combine_chunks(), cell_paths(dataset, resolution, where), *numbers)


def trip_density(dataset: Dataset, resolution: int, where: Filter = EVERYTHING) -> Targets:
    """How often each cell is passed."""

    def compute() -> dict[str, np.ndarray]:
        paths = cell_paths(dataset, resolution, where)
        parts = [aggregate(chunk.values, np.zeros(len(chunk.values))) for chunk in paths.chunks()]
        empty = (np.empty(0, np.uint64), np.empty(0), np.empty(0))
        cells, _, counts = aggregate(*map(np.concatenate, zip(empty, *parts, strict=True)))
        return vars(Targets(cells, counts, counts.astype(float)))

    return Targets(**cached("density", [dataset.fingerprint, resolution, repr(where)], compute))


def occupied(dataset: Dataset, resolution: int, where: Filter = EVERYTHING) -> Targets:
    """The cells of a dataset of any kind."""
    cells_of = trip_density if dataset.has_trips else polygon_cells if dataset.has_polygons else cell_targets
    return cells_of(dataset, resolution, where)
