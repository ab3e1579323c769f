"""Longer histories, several futures, and the leaks that scrambling the test side cannot see."""

from itertools import pairwise, product

import h3
import numpy as np
import pandas as pd
import pytest

import obsr_core as obsr
from obsr_core import ObsrError
from obsr_core.datasets.store import open_dataset
from obsr_core.grid.directions import Compass
from obsr_core.grid.ragged import Ragged
from obsr_core.models.continuing import Queries, continue_trips
from obsr_core.runs import fitting, running
from obsr_core.runs.choices import resolve, setting_of
from obsr_core.runs.request import Request
from obsr_core.runs.store import open_run
from obsr_core.scoring.forecasts import Futures
from obsr_core.scoring.metrics import forecast_terms
from obsr_core.tasks.audit import group_overlaps
from obsr_core.tasks.setting_up import load_fold
from tests.models.test_models import walk
from tests.towns import disk, rides


def test_the_share_sets_the_history_and_each_horizon_counts_its_trips(town):
    run = obsr.run("rides", model="markov", history=0.5)
    trips = obsr.get_predictions(run["id"])
    seen, left = trips["history"].map(len), trips["truth"].map(len)
    assert (seen == (seen + left) // 2).all()
    assert open_run(run["id"]).trips_at_horizon == {str(k): (left >= k).sum() for k in (1, 3, 5, 7, 10)}
    assert 0 < (left >= 10).sum() < len(trips)


def test_the_papers_protocol_is_the_default_and_each_other_is_a_contest(town):
    usual = obsr.run("rides", model="markov")["id"]
    assert obsr.run("rides", model="markov", history=0.85, cut="paper", futures=1)["id"] == usual
    others = [
        obsr.run("rides", model="markov", **each)["id"]
        for each in ({"history": 0.5}, {"cut": "observed"}, {"futures": 2})
    ]
    assert len({open_run(run).contest for run in [usual, *others]}) == 4 == len(obsr.leaderboard())
    assert "--history 0.5" in open_run(others[0]).request().command()
    with pytest.raises(ObsrError, match="different test sets"):
        obsr.compare(usual, others[0])


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("rides", {"history": 50}, "number above 0 and below 1"),
        ("rides", {"futures": 21}, "from 1 to 20"),
        ("rides", {"task": "tte", "history": 0.5}, "next cells"),
        ("town", {"futures": 3}, "next cells"),
        ("rides", {"split": "groups"}, "no column to group by"),
        ("harbor_vessels", {"group": "mmsi"}, "--split groups"),
        ("harbor_vessels", {"split": "groups", "group": "name"}, "no column 'name'.*mmsi"),
    ],
)
def test_a_protocol_that_does_not_fit_is_refused(town, name, options, cause):
    with pytest.raises(ObsrError, match=cause):
        obsr.run(name, **options)


def test_a_wide_beam_finds_the_likeliest_paths_of_all():
    compass, table = Compass.around(disk(0)), np.random.default_rng(0).dirichlet(np.ones(6), 7)
    histories = Ragged.from_rows([walk([1], compass), walk([4], compass)])
    found = continue_trips(Queries(histories, np.array([2, 2]), 8, compass), lambda walks: table[walks.move()])
    for trip, came in enumerate([1, 4]):
        every = {moves: table[came, moves[0]] * table[moves] for moves in product(range(6), repeat=2)}
        likeliest, own = sorted(every, key=every.get, reverse=True)[:8], found.futures.take(np.array([trip]))
        assert own.chances.values == pytest.approx([every[moves] for moves in likeliest])
        assert own.paths.values.tolist() == [cell for moves in likeliest for cell in walk([came, *moves], compass)[2:]]
        assert found.paths[trip].tolist() == own.paths[0].tolist()
        assert found.probabilities[2 * trip + 1] == pytest.approx(table[likeliest[0][0]])


def test_the_new_metrics_by_hand():
    compass = Compass.around(disk(0))
    true, off = walk([0, 0], compass)[1:], walk([3, 3], compass)[1:]
    truth, prediction = Ragged.from_rows([true, true]), Ragged.from_rows([off, true])
    futures = Futures(Ragged.from_rows([off, true, true]), Ragged.from_lengths(np.array([0.5, 0.2, 0.4]), [2, 1]))
    chances = np.array([[0.2, 0.3, 0, 0.5, 0, 0], [1 / 6] * 6])
    found = forecast_terms(truth, prediction, futures, chances, np.zeros(2, int)).metrics()
    assert (found["top2"], found["top3"]) == pytest.approx([(0 + 2 / 6) / 2, (1 + 3 / 6) / 2])
    assert found["log_loss"] == pytest.approx((np.log(5) + np.log(6)) / 2)
    assert found["min_haversine@10"] == 0 and found["haversine@10"] > 400


@pytest.mark.parametrize("model", ["markov", "random", "lstm", "transformer", "best"])
def test_futures_are_distinct_paths_from_the_likeliest_down(town, model):
    run = obsr.run("rides", model=model, embedder="location", epochs=1, history=0.5, futures=8)
    for _, futures in obsr.get_predictions(run["id"]).groupby("id"):
        assert futures["future"].tolist() == list(range(1, 9)) and futures["prediction"].map(tuple).is_unique
        assert futures["probability"].is_monotonic_decreasing and 0 < futures["probability"].sum() <= 1
        paths = ([row.history[-1], *row.prediction] for row in futures.itertuples())
        assert all(h3.are_neighbor_cells(*step) for path in paths for step in pairwise(path))
    assert run["min_haversine@10"] < run["haversine@10"]


def test_a_model_without_probabilities_says_that_it_has_one_future(town):
    with pytest.warns(UserWarning, match="--futures was not used"):
        assert obsr.run("rides", model="straight", futures=3)["id"] == obsr.run("rides", model="straight")["id"]


def test_futures_made_elsewhere_score_as_ours_in_any_order(town, tmp_path):
    ours = obsr.run("rides", model="markov", history=0.5, futures=3)
    rows = obsr.get_predictions(ours["id"])[["id", "prediction", "probability"]].sample(frac=1, random_state=0)
    rows.assign(prediction=rows["prediction"].map(" ".join)).to_csv(file := tmp_path / "theirs.csv", index=False)
    for given in (rows, file):
        theirs = obsr.score("rides", given, history=0.5, futures=3)
        assert theirs["min_haversine@10"] == pytest.approx(ours["min_haversine@10"])
        assert theirs["haversine@10"] == pytest.approx(ours["haversine@10"], rel=0.05) and theirs["top2"] is None
    faults = [
        (rows, None, "add --futures"),
        (rows, 2, "1 to 2 predictions"),
        (rows.assign(probability=0.5), 3, "add up"),
    ]
    for given, futures, cause in faults:
        with pytest.raises(ObsrError, match=cause):
            obsr.score("rides", given, history=0.5, futures=futures)


def test_leak_an_observed_history_ends_on_a_fix_and_does_not_bend_towards_the_future():
    fixes = rides().iloc[::5]
    obsr.import_dataset("sparse", fixes, id="trip", timezone="UTC")
    cells = pd.Series([h3.latlng_to_cell(*at, 9) for at in zip(fixes["lat"], fixes["lon"], strict=True)], fixes["trip"])
    paper, observed = (obsr.get_split("sparse", cut=cut).query("side != 'left out'") for cut in ("paper", "observed"))

    def on_a_fix(split):
        return np.mean([trip.history[-1] in set(cells[[trip.id]]) for trip in split.itertuples()])

    assert on_a_fix(paper) < 0.6 and on_a_fix(observed) == 1
    for was, now in zip(paper.itertuples(), observed.itertuples(), strict=True):
        assert [*was.history, *was.label] == [*now.history, *now.label]
        assert set(was.history[len(now.history) :]).isdisjoint(cells[[now.id]])


def test_leak_best_is_told_nothing_of_where_trips_are_cut(town):
    forecasts, tested = [], None
    for history in (0.85, 0.5):
        choices = resolve(Request("rides", model="best", embedder="location", history=history))
        (fold,) = running.prepare(choices).folds
        # The same histories, for models whose own trips are cut late and early.
        tested = tested or fold.tested()
        forecasts.append(fitting.train(choices, fold, running.embeddings_of(choices)).predict(tested))
    assert np.array_equal(*(each.probabilities for each in forecasts))


@pytest.mark.parametrize("group", [None, "MMSI"])
def test_leak_no_group_is_on_two_sides_and_intervals_resample_groups(group):
    harbor = open_dataset("harbor_vessels")
    rows = harbor.query("SELECT id, a0 FROM data").to_pandas().set_index("id")
    owners = rows["a0"] if group else rows.index.to_series().str.split("/").str[0]
    options = {"task": "tte", "split": "groups", "group": group}
    sides = obsr.get_split("harbor_vessels", **options).set_index("id")["side"]
    assert sides.groupby(owners).nunique().max() == 1 and 0.15 < (sides == "test").mean() < 0.25
    run = open_run(obsr.run("harbor_vessels", model="speed", train_fraction=0.05, **options)["id"])
    assert run.counts["resampled_groups"] == owners[sides == "test"].nunique()
    folded = obsr.run("harbor_vessels", model="speed", folds=4, train_fraction=0.05, **options)
    assert sorted(obsr.get_predictions(folded["id"])["id"]) == sorted(rows.index)


def test_the_audit_counts_test_trips_that_share_a_recording_or_a_vessel():
    harbor = open_dataset("harbor_vessels")

    def overlaps(**options):
        return group_overlaps(
            harbor, load_fold(harbor, setting_of(Request(harbor.name, task="tte", **options), harbor))
        )

    assert overlaps() == pytest.approx({"recording": 0.95, "mmsi": 0.99}, abs=0.02)
    assert overlaps(split="groups", group="mmsi") == {"recording": 0, "mmsi": 0}


def test_leak_under_the_time_split_no_later_trip_is_in_view(town):
    choices = resolve(Request("rides", task="tte", model="speed", split="time"))
    (fold,) = running.prepare(choices).folds
    data, _ = fitting.training_data(choices, fold)
    assert data.train.departure.max() < data.validation.departure.min()
    assert data.known.departure.max() < fold.tested().departure.min()
