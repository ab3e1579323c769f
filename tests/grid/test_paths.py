from itertools import groupby, pairwise

import h3
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from obsr_core.grid import paths
from obsr_core.grid.ragged import Ragged
from tests.towns import as_cells, as_texts

PENTAGONS = [h3.cell_to_latlng(cell) for cell in h3.get_pentagons(9)]
PLACES = st.sampled_from([(41.16, -8.62), (-16.8, 179.999), (78.2, 15.6), *PENTAGONS])
TRIPS = st.lists(st.lists(st.tuples(*[st.floats(-0.02, 0.02)] * 2), min_size=1, max_size=8), min_size=1, max_size=4)


def path_of(*trips):
    fixes = np.concatenate(trips)
    found = paths.fixes_to_paths(Ragged.from_lengths(fixes[:, 0], list(map(len, trips))), fixes[:, 1], 9)
    return [as_texts(found[row]) for row in range(len(found))]


@given(PLACES, TRIPS)
def test_every_step_is_to_a_neighbour_and_every_fix_is_passed_in_order(place, offsets):
    trips = [np.array([(place[0] + y, (place[1] + x + 180) % 360 - 180) for y, x in trip]) for trip in offsets]
    for fixes, path in zip(trips, path_of(*trips), strict=True):
        visited = [cell for cell, _ in groupby(h3.latlng_to_cell(lat, lon, 9) for lat, lon in fixes)]
        remaining = iter(path)
        assert all(h3.are_neighbor_cells(*step) for step in pairwise(path))
        assert all(cell in remaining for cell in visited)
        assert (path[0], path[-1]) == (visited[0], visited[-1])


def test_reference_fault_4_the_last_cell_is_not_repeated():
    line = h3.grid_path_cells(h3.latlng_to_cell(41.16, -8.62, 9), h3.latlng_to_cell(41.18, -8.62, 9))
    assert path_of(np.array([h3.cell_to_latlng(cell) for cell in (line[0], line[-1], line[-1])])) == [line]


def test_reference_fault_4_a_line_that_h3_cannot_draw_leaves_no_gap():
    ring = h3.grid_disk(h3.get_pentagons(9)[0], 3)

    def undrawable(start, end):
        try:
            return not h3.grid_path_cells(start, end)
        except h3.H3BaseException:
            return True

    pairs = [[start, end] for start in ring for end in ring if undrawable(start, end)]
    filled = paths.fill_gaps(Ragged.from_rows(list(map(as_cells, pairs))))
    assert pairs
    for row, pair in enumerate(pairs):
        path = as_texts(filled[row])
        assert [path[0], path[-1]] == pair
        assert all(h3.are_neighbor_cells(*step) for step in pairwise(path))


@given(st.lists(st.lists(st.integers(0, 99), max_size=5), min_size=1, max_size=5), st.integers(0, 3), st.integers(0, 3))
def test_ragged_rows_behave_as_lists_do(rows, start, length):
    ragged = Ragged.from_rows([np.array(row, int) for row in rows])
    assert ragged.between(start, start + length).to_arrow().to_pylist() == [r[start : start + length] for r in rows]
    assert ragged.reversed().to_arrow().to_pylist() == [row[::-1] for row in rows]
    assert ragged.keep(ragged.values % 2 == 0).to_arrow().to_pylist() == [[v for v in r if v % 2 == 0] for r in rows]
