import h3
import numpy as np
import pyarrow as pa
import pytest
import shapely

from obsr_core.features.touching import Outlines, corners_of
from obsr_core.grid.cells import cells_to_cut_polygons
from tests.towns import as_cells

PLACES = {
    "a town": (52.2, 21),
    "the 180th meridian": (-16.8, 180),
    "the far north": (82.5, -62),
    "a pentagon": h3.cell_to_latlng(h3.get_pentagons(9)[3]),
}


def pairs(shape, cell):
    return sorted(zip(shape.tolist(), cell.tolist(), strict=True))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("resolution", [5, 9, 11])
def test_the_pairs_are_those_that_geos_finds(place, resolution):
    cells = np.sort(as_cells(h3.grid_disk(h3.latlng_to_cell(*PLACES[place], resolution), 2)))
    outlines, random = cells_to_cut_polygons(cells), np.random.default_rng(0)
    corners, edge = shapely.get_coordinates(outlines), h3.average_hexagon_edge_length(resolution, "km") / 111
    sizes = edge * 10 ** random.uniform(-2, 0.5, (600, 1, 1))
    at = random.choice(corners, (600, 1)) + random.normal(0, edge / 2, (600, 1, 2)) + sizes * random.random((600, 3, 2))
    triangles = shapely.polygons(at)
    holed = shapely.difference(shapely.buffer(triangles[:50], 3 * edge), shapely.buffer(triangles[:50], 2 * edge))
    several = shapely.multipoints(at[:50])
    shapes = [shapely.points(corners), shapely.points(at[:, 0]), shapely.linestrings(at), triangles, holed, several]
    shapes = np.concatenate([*shapes, outlines, [shapely.Point(), shapely.LineString(), shapely.Polygon()]])
    found = Outlines(cells).touching(pa.array(shapely.to_wkb(shapes)))
    assert pairs(*found) == pairs(*np.nonzero(shapely.intersects(shapes[:, None], outlines)))


def test_only_plain_shapes_are_read_as_corners():
    line = shapely.LineString([(1, 2), (3, 4)])
    others = [shapely.to_wkb(line, byte_order=0), shapely.force_3d(line).wkb, shapely.MultiLineString([line]).wkb]
    corners = corners_of(pa.array([line.wkb, *others, shapely.Point(5, 6).wkb, line.wkb]).slice(1))
    assert corners.lengths.tolist() == [0, 0, 0, 1, 2]
    assert corners.values.tolist() == [5 + 6j, 1 + 2j, 3 + 4j]


@pytest.mark.parametrize("shape", [shapely.Point(0, 0), shapely.MultiPoint([(0, 0)])])
def test_a_shape_far_from_every_cell_touches_none(shape):
    cells = as_cells([h3.latlng_to_cell(50, 20, 9)])
    assert pairs(*Outlines(cells).touching(pa.array([shape.wkb]))) == []
