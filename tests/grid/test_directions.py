import h3
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from obsr_core.grid.cells import NO_CELL
from obsr_core.grid.directions import NO_MOVE, Compass
from tests.towns import as_cells, as_texts, disk

RESOLUTIONS = st.integers(5, 11)
ANYWHERE = st.builds(h3.latlng_to_cell, st.floats(-89, 89), st.floats(-180, 180), RESOLUTIONS)
PENTAGON = st.builds(lambda resolution, which: h3.get_pentagons(resolution)[which], RESOLUTIONS, st.integers(0, 11))


@given(ANYWHERE | PENTAGON)
def test_a_move_decodes_to_the_cell_that_it_was_coded_from(centre):
    steps = [(cell, other) for cell in h3.grid_disk(centre, 2) for other in h3.grid_disk(cell, 1) if other != cell]
    starts, ends = (as_cells(side) for side in zip(*steps, strict=True))
    compass = Compass.around(starts)
    assert (compass.step(starts, compass.moves_between(starts, ends)) == ends).all()


def test_a_pentagon_has_five_moves_and_a_jump_is_none():
    pentagon = as_cells(h3.get_pentagons(9)[:1])
    compass = Compass.around(pentagon)
    assert (compass.neighbours(pentagon) != NO_CELL).sum() == 5
    assert compass.moves_between(pentagon, disk(0))[0] == NO_MOVE


@pytest.mark.parametrize("city", [(41.16, -8.62), (39.9, 116.4), (41.88, -87.63), (40.7, -74.0), (-16.8, 180.0)])
def test_a_class_is_the_same_compass_sector_throughout_a_city(city):
    cells = disk(40, city)[::37]
    around = Compass.around(cells).neighbours(cells)
    start = np.array([h3.cell_to_latlng(cell) for cell in as_texts(cells)])
    bearings = []
    for move in range(6):
        north, east = (np.array([h3.cell_to_latlng(cell) for cell in as_texts(around[:, move])]) - start).T
        bearings.append(np.arctan2(((east + 180) % 360 - 180) * np.cos(np.radians(city[0])), north))
        assert abs(np.exp(1j * bearings[-1]).mean()) > 0.999
    assert (np.degrees(np.diff(np.array(bearings)[:, 0])) % 360 < 80).all()
