"""Points to one target a cell."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from obsr_core.datasets.filters import EVERYTHING, Filter
from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import checked_resolution, latlon_to_cells
from obsr_core.grid.hashing import mix
from obsr_core.storage import limits
from obsr_core.storage.cache import cached


@dataclass(frozen=True)
class Targets:
    """Sorted cells with their number of points, and the mean value, the commonest class, or that number again."""

    cells: np.ndarray
    counts: np.ndarray
    values: np.ndarray


def aggregate(cells: np.ndarray, sums: np.ndarray, counts: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """Distinct cells in order, with the sum and the count of each."""
    codes, unique = pd.factorize(cells, sort=True)
    return unique, np.bincount(codes, sums, len(unique)), np.bincount(codes, counts, len(unique)).astype(np.int64)


def check_cell_count(count: int, resolution: int) -> None:
    if count > limits.CELLS:
        raise ObsrError(
            f"At resolution {resolution} the data needs more than the limit of {limits.CELLS:,} cells. "
            "Choose a coarser resolution, or one city."
        )


def points_to_targets(batches: Iterable[pa.RecordBatch], resolution: int, intensity: bool) -> Targets:
    cells, sums, counts = np.empty(0, np.uint64), np.empty(0), np.empty(0, np.int64)
    for batch in batches:
        found = latlon_to_cells(batch["lat"].to_numpy(), batch["lon"].to_numpy(), resolution)
        part = aggregate(found, batch["value"].fill_null(0).to_numpy())
        cells, sums, counts = aggregate(*map(np.concatenate, zip((cells, sums, counts), part, strict=True)))
        check_cell_count(len(cells), resolution)
    return Targets(cells, counts, counts.astype(float) if intensity else sums / counts)


def points_to_classes(batches: Iterable[pa.RecordBatch], resolution: int) -> Targets:
    """Return each cell's commonest class. A tie goes by a hash of cell and class, so that it favours no class."""
    votes = pd.DataFrame({"cell": np.empty(0, np.uint64), "code": np.empty(0), "size": np.empty(0, np.int64)})
    for batch in batches:
        cells = latlon_to_cells(batch["lat"].to_numpy(), batch["lon"].to_numpy(), resolution)
        more = pd.DataFrame({"cell": cells, "code": batch["value"].to_numpy(), "size": 1})
        votes = pd.concat([votes, more]).groupby(["cell", "code"], as_index=False).sum()
        check_cell_count(votes["cell"].nunique(), resolution)
    votes["lot"] = mix(votes["cell"].to_numpy(), votes["code"].to_numpy())
    by_cell = votes.sort_values(["size", "lot"], ascending=False).groupby("cell")
    counts = by_cell["size"].sum()
    return Targets(counts.index.to_numpy(), counts.to_numpy(), by_cell["code"].first().to_numpy())


def cell_targets(dataset: Dataset, resolution: int, where: Filter = EVERYTHING) -> Targets:
    condition, parameters = where.sql()
    intensity = dataset.counts_points

    def compute() -> dict[str, np.ndarray]:
        batches = dataset.stream(f"SELECT lat, lon, value FROM data WHERE {condition}", parameters)
        if dataset.classes:
            return vars(points_to_classes(batches, resolution))
        return vars(points_to_targets(batches, resolution, intensity))

    key = [dataset.fingerprint, checked_resolution(resolution), intensity, repr(where)]
    return Targets(**cached("classes" if dataset.classes else "targets", key, compute))


def point_cells(dataset: Dataset, resolution: int, where: Filter = EVERYTHING) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cell and value, in the table's order."""
    condition, parameters = where.sql()
    points = dataset.query(f"SELECT lat, lon, value FROM data WHERE {condition}", parameters)
    return latlon_to_cells(points["lat"].to_numpy(), points["lon"].to_numpy(), resolution), points["value"].to_numpy()
