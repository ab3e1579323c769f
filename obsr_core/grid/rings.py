"""Neighbourhoods of cells."""

import h3ronpy
import numpy as np
import pyarrow as pa
from scipy import sparse

from obsr_core.grid.cells import distinct, find
from obsr_core.grid.ragged import Ragged


def disks(cells: np.ndarray, radius: int) -> Ragged:
    """For each cell, all cells within `radius` steps, itself included."""
    if not len(cells):
        return Ragged.from_rows([])
    return Ragged.from_arrow(pa.array(h3ronpy.grid_disk(np.ascontiguousarray(cells), radius)))


def with_margin(cells: np.ndarray, rings: int) -> np.ndarray:
    """The cells and all within `rings` steps of them, sorted."""
    grown = frontier = distinct(cells)
    for _ in range(rings):
        reached = distinct(disks(frontier, 1).values)
        frontier = reached[find(grown, reached) < 0]
        grown = np.sort(np.concatenate([grown, frontier]))
    return grown


def adjacent(cells: np.ndarray) -> np.ndarray:
    """Six neighbours a cell, in no set order. A pentagon's sixth is NO_CELL."""
    disk = disks(cells, 1)
    return disk.keep(disk.values != np.repeat(cells, disk.lengths)).padded(6)


def ring_means(cells: np.ndarray, radius: int) -> tuple[np.ndarray, list[sparse.csr_array]]:
    """All cells involved, and for each ring from 0 to `radius` a matrix that averages their values over it."""
    found = pa.record_batch(h3ronpy.grid_disk_distances(np.ascontiguousarray(cells), radius))
    disk, ring_of = Ragged.from_arrow(found["cell"]), Ragged.from_arrow(found["k"]).values
    involved = distinct(disk.values)
    columns = find(involved, disk.values)
    means = []
    for ring in range(radius + 1):
        members = disk.with_values(columns).keep(ring_of == ring)
        weights = np.repeat(1 / members.lengths, members.lengths).astype(np.float32)
        means.append(sparse.csr_array((weights, members.values, members.offsets), shape=(len(cells), len(involved))))
    return involved, means
