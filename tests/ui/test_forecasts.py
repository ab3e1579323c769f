"""A trip's forecast at other cuts, its fan, and the whole-city view."""

import json

import pytest

import obsr_core as obsr
from obsr_core.mapping import cached_maps, other_cuts
from obsr_core.results.trip_errors import CONFIDENT_AND_WRONG, Journeys
from obsr_core.runs.store import open_run
from obsr_core.viz import city_maps, trip_maps
from tests.ui import made_up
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


def test_the_fan_is_as_wide_as_its_futures_are_likely(town):
    trip = Journeys(open_run(obsr.run("rides", model="markov", history=0.5, futures=4)["id"])).continuation(0)
    picture = trip_maps.continuation_map("", {"Markov": trip}, 1, None, (0, 0, 0), False)
    (fan,) = (layer for layer in picture.layers if layer.name == "fan")
    # Each future takes ten steps, so the steps' shares add up to ten.
    assert ((fan.widths_px - 5) / 16).sum() == pytest.approx(10)
    assert set(picture.table()["part"]) >= {"future 1", "future 4"}


def test_a_trained_model_offers_a_job_to_move_the_cut(town):
    run = obsr.run("rides", model="lstm", epochs=1)["id"]
    assert "Move the cut" in [button.label for button in opened("Trajectories", run=run).button]
    other_cuts.cuts_job(run, 0)
    app = opened("Trajectories", run=run, seen=2)
    assert app.main.select_slider[0].value == 2 and "at the run's own cut" in said(app)


@pytest.mark.parametrize(("name", "layer"), [("town", "Interval width"), ("crowd", "Unusual"), ("uses", "Probability")])
def test_the_whole_city_is_offered_and_then_drawn_with_a_cells_reasons(town, name, layer):
    obsr.import_dataset("uses", made_up.districts(), target="use")
    run = obsr.run(name, model="ridge", embedder="location")["id"]
    assert "Make the map" in [button.label for button in opened("Predictions", run=run, tab="Whole city").button]
    cell = cached_maps.explained_map(open_run(run)).city_map.table["cell"][7]
    for shown in ("Prediction", layer):
        app = opened("Predictions", run=run, tab="Whole city", layer=shown, cell=cell)
        assert not app.error and f"Cell {cell}" in said(app) and "Shapley" in said(app)
        assert json.loads(app.get("deck_gl_json_chart")[0].proto.json)["layers"]


def test_a_large_map_is_coarser_but_around_the_chosen_cell_and_on_request(town, monkeypatch):
    monkeypatch.setattr(city_maps, "MOST_AT_FIRST", 200)
    run = obsr.run("town", model="neighbours")["id"]
    cells = cached_maps.explained_map(open_run(run)).city_map.table["cell"]

    def drawn(**link):
        app = opened("Predictions", run=run, tab="Whole city", **link)
        layers = json.loads(app.get("deck_gl_json_chart")[0].proto.json)["layers"]
        return {row["h"] for layer in layers if layer["pickable"] for row in layer["data"]}, said(app)

    shown, words = drawn(cell=cells[100])
    assert "this is resolution 8" in words and cells[100] in shown and len(shown & set(cells)) <= 19 * 7
    assert drawn(detail=True)[0] == set(cells)
