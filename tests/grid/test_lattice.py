import h3
import numpy as np
import pytest

from obsr_core.grid.cells import latlon_to_cells
from obsr_core.grid.lattice import representatives

PLACES = {
    "a town": (41.9, -87.7),
    "the 180th meridian": (-16.8, 180),
    "a pole": (90, 0),
    "a pentagon, where five faces meet": h3.cell_to_latlng(h3.get_pentagons(0)[3]),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("resolution", [2, 5, 8, 9, 11])
def test_many_positions_get_the_cells_that_h3_gives_each(place, resolution):
    spread = 2 * h3.average_hexagon_edge_length(resolution, "km") / 111
    cells = h3.grid_disk(h3.latlng_to_cell(*PLACES[place], resolution), 2)
    corners = np.concatenate([h3.cell_to_boundary(cell) for cell in cells])
    random = np.random.default_rng(0)
    near_corners = random.choice(corners, 5000) + random.normal(0, spread / 1000, (5000, 2))
    lat, lon = np.vstack([PLACES[place], random.normal(PLACES[place], spread, (5000, 2)), near_corners]).T
    lat = np.minimum(lat, 90)
    right = [h3.str_to_int(h3.latlng_to_cell(*position, resolution)) for position in zip(lat, lon, strict=True)]
    assert latlon_to_cells(lat, lon, resolution).tolist() == right


def test_h3_is_asked_about_few_positions_of_a_crowd():
    lat, lon = np.random.default_rng(0).normal(PLACES["a town"], 0.003, (20_000, 2)).T
    assert len(representatives(lat, lon, 9)[1]) < 100
