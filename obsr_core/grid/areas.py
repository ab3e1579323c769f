"""Separate areas, such as cities, within one set of cells."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from obsr_core.grid.cells import distinct, find, parents
from obsr_core.grid.rings import disks

# Cells of about 45 km across: one city is connected at this size, and two cities mostly are not.
AREA_RESOLUTION = 4


def label_areas(cells: np.ndarray) -> np.ndarray:
    """A number for each cell, equal for cells that a chain of touching coarse cells joins."""
    coarse = parents(cells, AREA_RESOLUTION)
    occupied = distinct(coarse)
    disk = disks(occupied, 1)
    touched = find(occupied, disk.values)
    links = disk.with_values(touched).keep(touched >= 0)
    graph = sparse.csr_array((np.ones(len(links.values)), links.values, links.offsets), shape=(len(occupied),) * 2)
    return connected_components(graph, directed=False)[1][find(occupied, coarse)]
