"""A trip's forecast at other cuts, its futures, and the whole-city view."""

import json
from unittest.mock import Mock

import numpy as np
import pytest

import obsr_core as obsr
from obsr_core.mapping import cached_maps, other_cuts
from obsr_core.results.trip_errors import CONFIDENT_AND_WRONG, Continuation, Journeys
from obsr_core.runs import running
from obsr_core.runs.store import open_run
from obsr_core.ui.shared import jobs
from obsr_core.ui.trajectories.forecast import step_in_words
from obsr_core.viz import cell_values, trip_maps
from tests.ui import made_up
from tests.ui.test_import_form import labelled
from tests.ui.test_pages import fresh_memory, opened, said  # noqa: F401


@pytest.mark.parametrize("options", [{"model": "markov", "folds": 3}, {"model": "transformer", "epochs": 1}])
def test_the_forecast_from_a_runs_own_cut_is_the_one_that_was_scored(town, options):
    run = open_run(obsr.run("rides", history=0.5, futures=3, **options)["id"])
    for row in (0, run.counts["test"] - 1):
        scored, cuts = Journeys(run).continuation(row), other_cuts.continuations(run, row)
        assert list(cuts) == list(range(1, len(scored.history) + len(scored.truth)))
        again = cuts[len(scored.history)]
        assert again.prediction.tolist() == scored.prediction.tolist() and again.truth.tolist() == scored.truth.tolist()
        assert [chance for _, chance in again.futures] == pytest.approx([c for _, c in scored.futures], rel=1e-4)


def test_confident_misses_come_first_and_hits_are_not_listed(town):
    journeys = Journeys(open_run(obsr.run("rides", model="markov")["id"]))
    firsts = [journeys.continuation(row) for row in journeys.ordered(CONFIDENT_AND_WRONG).index]
    sure = [trip.probabilities[0].max() for trip in firsts]
    assert sure == sorted(sure, reverse=True) and all(trip.first_miss == 1 for trip in firsts)
    assert len(firsts) == sum(journeys.continuation(row).first_miss == 1 for row in journeys.trips.index) > 0


def test_each_future_has_a_colour_a_number_and_its_probability(town):
    trip = Journeys(open_run(obsr.run("rides", model="markov", history=0.5, futures=5)["id"])).continuation(0)
    picture = trip_maps.continuation_map("", {"Markov": trip}, 1, None, (0, 0, 0), False)
    layers = {layer.name: layer for layer in picture.layers}
    key = dict(picture.legends[0].entries)
    for number, (_, chance) in enumerate(trip.futures, 1):
        assert layers[f"number{number}"].texts == [f"#{number}"]
        assert key[f"Future #{number}: {100 * chance:.2g}%"] == layers[f"future{number}"].colours
    assert len({layers[f"future{number}"].colours for number in range(1, 6)}) == 5
    assert set(picture.table()["part"]) >= {"future 1", "future 5"}


@pytest.mark.parametrize(("of_true_move", "has_reason"), [(0.64, True), (0.02, False)])
def test_a_miss_of_the_likelier_move_is_given_its_reason(of_true_move, has_reason):
    cells = np.arange(1, 7, dtype=np.uint64)
    chances = np.array([[0.34, of_true_move, 0, 0, 0, 0]])
    trip = Continuation(cells[:1], cells[[1]], cells[[0]], cells[None], chances, [])
    words = step_in_words(trip, 1, ["WSW", "SSW", "E", "N", "NE", "NW"])
    assert "went west-south-west (34%)" in words and ("best whole path" in words) == has_reason


def test_a_search_without_a_match_and_the_forks_keep_the_trip(town, monkeypatch):
    run = obsr.run("rides", model="markov")["id"]
    trip = obsr.get_predictions(run)["id"].iloc[-1]
    app = opened("Trajectories", run=run, trip=trip)
    labelled(app.text_input, "Find").set_value("no such").run()
    assert f"Trip {trip}" in said(app) and "No test trip has that" in said(app)
    monkeypatch.setattr(jobs, "start", start := Mock())
    labelled(app.button, "road forks").click().run()
    assert start.call_args.args[2] == {"trip": trip}
    assert trip in set(obsr.get_predictions(running.run_job(**start.call_args.kwargs)["run"])["id"])


def test_a_trained_model_offers_a_job_to_move_the_cut(town):
    run = obsr.run("rides", model="lstm", epochs=1)["id"]
    assert "Forecast from another point" in [button.label for button in opened("Trajectories", run=run).button]
    other_cuts.cuts_job(run, 0)
    app = opened("Trajectories", run=run, seen=2)
    assert labelled(app.select_slider, "Cells seen").value == 2 and "at the run's own cut" in said(app)


@pytest.mark.parametrize(("name", "layer"), [("town", "Uncertainty"), ("crowd", "Unusual"), ("uses", "Probability")])
def test_the_whole_city_is_offered_and_then_drawn_with_a_cells_reasons(town, name, layer):
    obsr.import_dataset("uses", made_up.districts(), target="use")
    run = obsr.run(name, model="ridge", embedder="location")["id"]
    assert "Make the map" in [button.label for button in opened("Predictions", run=run, tab="Whole city").button]
    cell = cached_maps.explained_map(open_run(run)).city_map.table["cell"][7]
    for shown in ("Prediction", layer):
        app = opened("Predictions", run=run, tab="Whole city", layer=shown, cell=cell)
        assert not app.error and "A cell with" in said(app) and "Shapley" in said(app)
        assert json.loads(app.get("deck_gl_json_chart")[0].proto.json)["layers"]


def test_a_coarser_cell_has_the_same_figures_in_its_tooltip_and_in_the_panel(town, monkeypatch):
    monkeypatch.setattr(cell_values, "MOST_CELLS", 200)
    run = cached_maps.map_job(obsr.run("town", model="neighbours")["id"])["run"]
    app = opened("Predictions", run=run, tab="Whole city")
    layers = json.loads(app.get("deck_gl_json_chart")[0].proto.json)["layers"]
    drawn = next(layer for layer in layers if layer["pickable"])["data"][20]
    assert "these are 920 m cells" in said(app)
    assert opened("Predictions", run=run, tab="Whole city", cell=drawn["h"]).metric[0].value == drawn["t0"]
