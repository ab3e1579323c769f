"""The area that a dataset is about: its cells, and the gaps between them."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from obsr_core.datasets.filters import EVERYTHING, Filter
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.trips import occupied
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import NO_CELL, cells_to_xyz_m, find, resolutions_of
from obsr_core.grid.overlaps import areas_m2, touched_cells
from obsr_core.grid.rings import adjacent, with_margin
from obsr_core.grid.sizes import cell_area_m2, cell_spacing_m
from obsr_core.storage import limits
from obsr_core.storage.cache import cached

_WIDEST_REACH = 12


def check_area(cells: float, resolution: int) -> None:
    if cells > limits.MAP_CELLS:
        coarser = resolution - int(np.ceil(np.log(cells / limits.MAP_CELLS) / np.log(7)))
        if coarser in limits.RESOLUTIONS:
            cure = f"Use a run with --resolution {coarser}, or a smaller area."
        else:
            cure = "No resolution is coarse enough for it. Map it in parts."
        raise ObsrError(
            f"At resolution {resolution} the area has about {cells:,.0f} cells, and the limit is {limits.MAP_CELLS:,}. "
            + cure
        )


def filled(cells: np.ndarray) -> np.ndarray:
    """The cells grown and then shrunk by as many rings, which closes gaps and leaves a coast where it is.

    The reach follows the data: twice the distance within which nine cells in ten have three others.
    """
    resolution, xyz = int(resolutions_of(cells[:1])[0]), cells_to_xyz_m(cells)
    check_area(len(cells), resolution)
    step_m = cell_spacing_m(resolution)
    spacing_m = np.quantile(KDTree(xyz).query(xyz, [min(4, len(cells))])[0], 0.9)
    reach = int(np.clip(round(2 * spacing_m / step_m), 2, _WIDEST_REACH))
    grown = with_margin(cells, reach)
    around = adjacent(grown)
    rows = find(grown, np.where(around == NO_CELL, grown[:, None], around))
    inside = np.ones(len(grown), bool)
    for _ in range(reach):
        inside &= np.append(inside, False)[rows].all(axis=1)
    check_area(inside.sum(), resolution)
    return grown[inside]


def study_area(dataset: Dataset, resolution: int, where: Filter = EVERYTHING) -> np.ndarray:
    """Sorted cells. Polygons are their own area, with those that lack a value."""

    def compute() -> dict[str, np.ndarray]:
        if not dataset.has_polygons:
            return {"cells": filled(occupied(dataset, resolution, where).cells)}
        condition, parameters = where.sql()
        outlines = dataset.query(f"SELECT geometry FROM stored WHERE {condition}", parameters)[0]
        return {"cells": cells_of_area(shapely.from_wkb(outlines.to_numpy()), resolution)}

    return cached("study", [dataset.fingerprint, resolution, repr(where)], compute)["cells"]


def cells_of_area(polygons: np.ndarray, resolution: int) -> np.ndarray:
    check_area(areas_m2(polygons).sum() / cell_area_m2(resolution), resolution)
    return touched_cells(polygons, resolution)
