"""How polygons and cells cover each other."""

import h3ronpy
import numpy as np
import pyarrow as pa
import shapely
from h3ronpy import vector
from scipy import sparse

from obsr_core.grid.cells import cells_to_cut_polygons, distinct
from obsr_core.grid.sphere import EARTH_RADIUS_M

_CHUNK_CELLS = 50_000


def areas_m2(polygons: np.ndarray) -> np.ndarray:
    """Of polygons in longitude and latitude, by an equal-area projection."""

    def to_cylinder(points: np.ndarray) -> np.ndarray:
        lon, lat = np.radians(points.T)
        return EARTH_RADIUS_M * np.column_stack([lon, np.sin(lat)])

    return shapely.area(shapely.transform(polygons, to_cylinder))


def touched_cells(polygons: np.ndarray, resolution: int) -> np.ndarray:
    """The sorted cells that have any part within any of the polygons."""
    wkb = pa.array(shapely.to_wkb(polygons), pa.binary())
    cells = vector.wkb_to_cells(wkb, resolution, h3ronpy.ContainmentMode.Covers, flatten=True)
    return distinct(pa.array(cells).to_numpy())


def shared_areas_m2(cells: np.ndarray, polygons: np.ndarray) -> sparse.csr_array:
    """A row for each cell and a column for each valid polygon, with the area that the two have in common."""
    tree, parts = shapely.STRtree(polygons), []
    shapely.prepare(polygons)
    for chunk in np.split(cells, range(_CHUNK_CELLS, len(cells), _CHUNK_CELLS)):
        outlines = cells_to_cut_polygons(chunk)
        rows, columns = tree.query(outlines)
        meets = shapely.intersects(polygons[columns], outlines[rows])
        rows, columns = rows[meets], columns[meets]
        common = outlines[rows]
        cut = ~shapely.contains(polygons[columns], common)
        common[cut] = shapely.intersection(polygons[columns[cut]], common[cut])
        parts.append(sparse.csr_array((areas_m2(common), (rows, columns)), shape=(len(chunk), len(polygons))))
    shared = sparse.vstack(parts, format="csr")
    shared.eliminate_zeros()
    return shared
