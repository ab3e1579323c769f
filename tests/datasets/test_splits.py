import h3
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import obsr_core as obsr
from obsr_core.datasets import store
from obsr_core.items.base import LEFT_OUT, TEST, TRAIN, VALIDATION
from obsr_core.items.cells import Cells
from obsr_core.items.setting import Setting
from obsr_core.runs.choices import setting_of
from obsr_core.runs.request import Request
from obsr_core.splits import sides as splits
from obsr_core.splits.blocks import by_blocks
from obsr_core.tasks import setting_up
from obsr_core.tasks.audit import audit
from tests import towns

SEEDS = st.integers(0, 2**31 - 1)


def seeded(seed, **more):
    return Setting(task="value", resolution=9, split="cells", split_seed=seed, variants=more)


@given(st.lists(st.integers(0, 30), min_size=10, max_size=300), SEEDS)
def test_each_item_is_on_one_side_and_each_bin_gives_a_fifth(values, seed):
    values = np.array(values, float)
    sides, bins = splits.stratified(np.arange(len(values)), values, seeded(seed)), splits.quantile_bins(values)
    assert len(sides) == len(values)
    assert set(sides) == {TRAIN, VALIDATION, TEST}
    assert abs((sides == VALIDATION).sum() - (sides != TEST).sum() / 10) <= 1
    assert all(abs((sides[bins == b] == TEST).sum() - (bins == b).sum() / 5) < 1 for b in set(bins))
    assert all(len(set(bins[values == value])) == 1 for value in values)


@given(SEEDS)
def test_the_order_of_the_rows_does_not_matter(seed):
    cells, random = towns.disk(5), np.random.default_rng(seed)
    values, order = random.random(len(cells)), random.permutation(len(cells))
    assert (
        splits.stratified(cells, values, seeded(seed))[order]
        == splits.stratified(cells[order], values[order], seeded(seed))
    ).all()


def test_a_seed_gives_the_split_that_plain_integers_give():
    def splitmix(*numbers, state=0, mask=2**64 - 1):
        for number in numbers:
            state = (state + number + 0x9E3779B97F4A7C15) & mask
            state = ((state ^ state >> 30) * 0xBF58476D1CE4E5B9) & mask
            state = ((state ^ state >> 27) * 0x94D049BB133111EB) & mask
            state ^= state >> 31
        return state

    cells = towns.disk(3)
    expected = sorted(cells.tolist(), key=lambda cell: splitmix(cell, 7, 5))[2::5]
    assert set(cells[splits.stratified(cells, np.zeros(len(cells)), seeded(7)) == TEST].tolist()) == set(expected)


@given(SEEDS, st.integers(1, 2))
def test_blocks_stay_whole_and_no_training_cell_touches_a_test_cell(seed, levels):
    cells = towns.disk(16)
    sides = by_blocks(
        Cells.of(cells, np.random.default_rng(seed).random(len(cells))), seeded(seed, block_levels=levels)
    )
    test, known = (set(towns.as_texts(cells[side])) for side in (sides == TEST, sides <= VALIDATION))
    blocks = {h3.cell_to_parent(cell, 9 - levels) for cell in test}
    assert test == {cell for cell in towns.as_texts(cells) if h3.cell_to_parent(cell, 9 - levels) in blocks}
    assert not known & {other for cell in test for other in h3.grid_disk(cell, 1)}
    assert len(test) + len(known) + (sides == LEFT_OUT).sum() == len(cells)


def test_the_time_split_tests_the_latest_fifth(town):
    frame = obsr.get_split("rides", split="time").sort_values("departure")
    assert frame["side"].tolist() == ["train"] * 108 + ["validation"] * 12 + ["test"] * 30


def test_targets_are_the_mean_or_the_count_of_each_cell(town):
    sales = towns.sales()
    expected = sales.groupby([h3.latlng_to_cell(*at, 8) for at in sales[["lat", "lon"]].to_numpy()])["price"]
    cells = obsr.get_cells("town", resolution=8).set_index("cell")
    assert cells["target"].to_dict() == pytest.approx(expected.mean().to_dict())
    assert cells["count"].to_dict() == expected.size().to_dict()


def test_intensity_is_scaled_on_the_training_cells_alone(town):
    counts = obsr.get_cells("crowd").set_index("cell")["count"]
    for seed in range(8):
        frame = obsr.get_split("crowd", seed=seed).set_index("id")
        known = counts[frame["side"] != "test"]
        assert np.allclose(frame["label"], ((counts - known.min()) / np.ptp(known)).clip(0, 1))


def test_history_is_the_first_85_percent(town):
    frame = obsr.get_split("rides")
    lengths = frame["history"].map(len) + frame["label"].map(len)
    assert (frame["history"].map(len) == np.floor(lengths * 85 / 100)).all()


@pytest.mark.parametrize("split", ["cells", "blocks", "rows"])
def test_the_audit_counts_what_h3_counts(town, split):
    dataset, frame = store.open_dataset("town"), obsr.get_split("town", split=split)
    found = audit(setting_up.load_fold(dataset, setting_of(Request(dataset.name, split=split), dataset)))
    test, train = (set(frame["id"][frame["side"].isin(sides)]) for sides in (["test"], ["train", "validation"]))
    first = h3.cell_to_latlng(min(test))
    assert found.shared == len(test & train)
    assert (found.shared > 0) == (split == "rows")
    assert found.touching == sum(bool(train & set(h3.grid_ring(cell, 1))) for cell in test)
    nearest = min(h3.great_circle_distance(first, h3.cell_to_latlng(cell), "m") for cell in train)
    assert found.distance_m[0] == pytest.approx(nearest, abs=0.1)


def test_rows_cannot_split_intensity(town):
    with pytest.raises(obsr.ObsrError, match="would change the counts"):
        obsr.describe("crowd", split="rows")
