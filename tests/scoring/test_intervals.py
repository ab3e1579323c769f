from dataclasses import replace

import numpy as np
import pytest

from benchmarks.interval_coverage import coverage, simulated_scores
from obsr_core.scoring import sign_flips
from obsr_core.scoring.groups import Groups
from obsr_core.scoring.intervals import Bootstrap, verdict
from obsr_core.scoring.metrics import Terms, class_terms, regression_terms


def with_a_hot_spot(count=200):
    truth = np.random.default_rng(0).lognormal(size=count)
    truth[0] = 5000
    return truth


def test_intervals_cover_the_truth_and_equal_models_seldom_get_a_verdict():
    found = coverage(30, skewed=False, repeats=200)
    assert all(0.9 <= found[name] <= 0.99 for name in ("mae", "rmse", "r2"))
    assert 0.01 <= found["false verdicts"] <= 0.09
    assert found["power"] > 0.4


def test_intervals_cover_where_errors_have_a_heavy_tail():
    found = coverage(10, skewed=True, repeats=150)
    assert all(found[name] >= 0.88 for name in ("mae", "rmse", "r2"))


def test_resampling_single_cells_would_be_too_sure():
    terms, _, _, part = simulated_scores(np.random.default_rng(0), 20, skewed=False, whole=True)
    by_part, by_cell = (np.ptp(Bootstrap(groups).intervals(terms)["rmse"]) for groups in (part, np.arange(len(part))))
    assert by_part > 1.2 * by_cell


def test_many_trips_get_the_textbook_interval():
    hits = (np.random.default_rng(0).random(20_000) < 0.7).astype(float)
    interval = Bootstrap(np.arange(len(hits))).intervals(Terms({"accuracy@1": hits}))["accuracy@1"]
    assert np.ptp(interval) == pytest.approx(2 * 1.96 * np.sqrt(0.21 / 20_000), rel=0.15)


def test_fewer_than_ten_groups_give_no_interval_and_no_verdict():
    first, second, _, block = simulated_scores(np.random.default_rng(0), 9, skewed=False)
    assert set(Bootstrap(block).intervals(first).values()) == {None}
    assert "too few" in verdict(Bootstrap(block).compare(first, second, "mae"), "A", "B")


def test_pairing_finds_a_small_steady_gain_that_separate_intervals_miss():
    truth, bootstrap = np.random.default_rng(0).normal(size=200), Bootstrap(np.arange(200))
    good, bad = (regression_terms(truth, truth * share) for share in (0.02, 0))
    assert bootstrap.intervals(good)["mae"][1] > bootstrap.intervals(bad)["mae"][0]
    assert verdict(bootstrap.compare(good, bad, "mae"), "A", "B").startswith("A beats B: its MAE is 0.015")
    assert bootstrap.compare(bad, good, "r2").outcome == "worse"
    assert bootstrap.compare(good, good, "r2").outcome == "same"


@pytest.mark.parametrize("metric", ["r2", "rmse", "mse", "mae"])
@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize("groups", [10, 30])
def test_a_perfect_prediction_beats_the_mean_despite_a_hot_spot(metric, folded, groups):
    truth = with_a_hot_spot()
    perfect, mean = (regression_terms(truth, values) for values in (truth, np.full(200, truth.mean())))
    assert Bootstrap(Groups(np.arange(200) % groups, folded)).compare(perfect, mean, metric).outcome == "better"


def test_intervals_stay_in_range_and_agree_despite_a_hot_spot():
    truth = with_a_hot_spot()
    terms = regression_terms(truth, np.minimum(truth, 3) * 0.9)
    found, scores = Bootstrap(np.arange(200) % 30).intervals(terms), terms.metrics()
    assert all(found[name][0] <= scores[name] <= found[name][1] for name in scores)
    assert 0 < found["mae"][0] <= found["rmse"][0] < found["rmse"][1] < 20 * scores["rmse"]
    assert found["mse"] == pytest.approx(np.square(found["rmse"]))
    assert -3 < found["r2"][0] < found["r2"][1] <= 1


def test_classes_are_compared_though_only_one_model_predicts_some():
    random, bootstrap = np.random.default_rng(0), Bootstrap(np.arange(600) // 10)
    truth = random.choice(["a", "b", "c"], 600, p=[0.7, 0.28, 0.02])
    good, bad = (class_terms(truth, np.where(random.random(600) < 0.9, own, "d")) for own in (truth, "a"))
    for metric in ("accuracy", "macro_f1"):
        low, high = bootstrap.intervals(good)[metric]
        assert 0 <= low < good.metrics()[metric] < high <= 1
        assert bootstrap.compare(class_terms(truth, truth), bad, metric).outcome == "better"
        assert bootstrap.compare(bad, good, metric).p_value < 1e-4


@pytest.mark.parametrize("kind", [{}, {"folded": True}, {"caveat": "Parts of blocks"}])
@pytest.mark.parametrize("blocks", [10, 40])
def test_the_p_value_the_interval_and_the_outcome_agree(blocks, kind):
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(60):
        first, _, better, block = simulated_scores(random, blocks, skewed=False)
        found = Bootstrap(Groups(block, **kind)).compare(better, first, "rmse")
        low, high = found.interval
        assert (found.outcome != "unclear") == (found.p_value <= 0.05) == (not low <= 0 <= high)
        outcomes.add(found.outcome)
    assert "unclear" in outcomes
    assert "better" in outcomes or (blocks, *kind) == (10, "caveat")


def test_the_far_tail_is_near_the_share_of_all_flips():
    gains = np.random.default_rng(0).lognormal(size=18) * np.r_[-1, np.ones(17)]
    signs = 1 - 2 * ((np.arange(2**18)[:, None] >> np.arange(18)) & 1)
    exact = (np.abs(signs @ gains) >= gains.sum() - 1e-9).mean()
    assert exact / 2 < sign_flips.far_tail(gains) < 2 * exact < 0.01


def test_a_difference_of_the_detectable_size_is_found_four_times_in_five():
    random, bootstrap = np.random.default_rng(0), Bootstrap(np.arange(60))

    def compared(gain):
        first, second = (Terms({"dtw@1": random.normal(mean, size=60)}) for mean in (9 - gain, 9))
        return bootstrap.compare(first, second, "dtw@1")

    size = np.mean([compared(0).detectable for _ in range(20)])
    assert np.mean([compared(size).outcome == "better" for _ in range(200)]) == pytest.approx(0.8, abs=0.08)
    unclear = replace(compared(0), outcome="unclear", detectable=0.5)
    assert verdict(unclear, "A", "B").endswith("a gap under about 0.5 m can go unnoticed.")


def test_embeddings_that_both_lose_to_a_constant_get_no_verdict():
    truth, noise = np.random.default_rng(0).normal(size=(2, 400))
    calm, wild = (regression_terms(truth, noise * share) for share in (0.5, 2))
    bootstrap = Bootstrap(np.arange(400))
    assert bootstrap.compare_predictions(calm, wild, "r2").outcome == "better"
    found = bootstrap.compare(calm, wild, "r2")
    assert (found.outcome, found.p_value, found.interval[0]) == ("unclear", 1, 0)
    assert "neither does better than a constant" in verdict(found, "A", "B")


def test_resamples_are_the_same_for_every_call():
    first, _, _, block = simulated_scores(np.random.default_rng(0), 30, skewed=True)
    bootstrap, twice = Bootstrap(block), Terms(first.columns | {"absolute": 2 * first.columns["absolute"]})
    found = bootstrap.resampled(first, "mae")
    assert len(np.unique(found)) >= 1000
    assert bootstrap.resampled(twice, "mae") == pytest.approx(2 * found)
    assert Bootstrap(block).resampled(first, "mae").tolist() == found.tolist()
