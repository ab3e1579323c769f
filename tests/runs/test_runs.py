import io
import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import obsr_core as obsr
from obsr_core.cli import app
from obsr_core.results import leaderboard, paper_tables
from obsr_core.results.eligible import board_of
from obsr_core.results.trip_errors import Journeys
from obsr_core.runs import bundles, running, store
from obsr_core.runs.request import Request
from tests import towns


def ridge(**options):
    return obsr.run("town", model="ridge", **options)


def test_a_stored_run_is_reused_until_its_data_or_map_changes(town, tmp_path):
    first = ridge()
    assert ridge()["created"] == first["created"]
    obsr.attach_features("town", towns.write_map(tmp_path / "new.geojson", seed=1))
    second = ridge()
    obsr.import_dataset("town", towns.sales(seed=1), target="price", replace=True)
    third = ridge()
    assert len({first["id"], second["id"], third["id"]}) == 3
    assert [run.id for run in board_of(store.list_runs()[0]).runs] == [third["id"]]
    assert len(obsr.get_predictions(first["id"])) > 50
    with pytest.raises(obsr.ObsrError, match="different test sets"):
        obsr.compare(first["id"], third["id"])


def test_a_model_without_an_embedding_records_none(town):
    assert obsr.run("town", model="mean", embedder="hex2vec")[["embedder", "tags"]].isna().all()


def test_a_run_says_when_it_fails_to_beat_a_floor(town):
    assert "is worse than the baseline “Nearest places”" in ridge(embedder="count")["verdict"]


def test_a_capped_run_is_labelled(town):
    run = store.open_run(obsr.run("rides", model="markov", max_trips=20)["id"])
    assert (run.capped, run.counts["trained_on"], run.counts["test"]) == (True, 20, 30)


def test_poor_map_coverage_is_warned_of_and_recorded(town):
    obsr.import_dataset("town", towns.sales().assign(lon=lambda f: f["lon"] + 0.06), target="price", replace=True)
    with pytest.warns(UserWarning, match="cover only"):
        assert store.open_run(ridge()["id"]).as_json()["coverage"]["features"] < 0.6


def test_the_command_that_a_run_shows_repeats_it(town):
    run = running.run(
        Request("town", model="ridge", embedder="contextual", split="blocks", block_levels=1, split_seed=3)
    )
    done = CliRunner().invoke(app, shlex.split(run.request().command())[1:])
    assert f"Run {run.id}" in done.stdout


def test_an_uploaded_embedding_that_misses_cells_drops_no_test_item(town):
    vectors = obsr.embed("town", "location")
    with pytest.warns(UserWarning, match="no vector for 100 of"):
        partial = ridge(embedding=vectors[100:], label="Mine")
    assert (partial["embedder"], partial["resolution"]) == ("mine", 9)
    assert len(obsr.get_predictions(partial["id"])) == len(obsr.get_predictions(ridge(embedding=vectors)["id"]))
    assert ridge(embedding=vectors)["rmse"] == pytest.approx(ridge(embedder="location")["rmse"])


def test_a_sweep_skips_what_is_stored_and_goes_on_past_a_failure(town):
    stored = ridge(embedder="location")
    with pytest.warns(UserWarning, match="brussels_airbnb.*needs map features"):
        frame = obsr.sweep(["brussels_airbnb", "town"], embedders=["count", "location"], models=["ridge", "mean"])
    assert len(frame) == 5
    assert frame.set_index("id")["created"][stored["id"]] == stored["created"]


def test_embedders_are_ranked_only_on_splits_that_they_share(town):
    obsr.sweep(["town"], embedders=["count", "location"], models=["ridge"], seeds=[0, 1])
    ridge(embedder="contextual", seed=2)
    obsr.run("town", embedder="contextual", model="boosted")
    runs = store.list_runs()[0]
    ranks = leaderboard.standings(runs).query("model == 'ridge'").set_index("entrant")["rank"]
    assert ranks.dropna().to_dict() == {"Location": 1, "Count": 2}
    for spec in leaderboard.missing(runs):
        running.run(spec)
    assert not leaderboard.missing(store.list_runs()[0])
    standings = obsr.leaderboard().query("model == 'ridge'")
    assert standings[["entrant", "rank", "runs"]].to_numpy().tolist() == [
        ["Location", 1, 3],
        ["Contextual count", 2, 3],
        ["Count", 3, 3],
    ]


def test_the_papers_table_keeps_published_figures_apart():
    frame = obsr.sweep(["king_county"], models=["neighbours"], resolutions=[8], seeds=[0, 1])
    table = paper_tables.paper_table(store.list_runs()[0], "king_county", "hpp")
    entry = table["measured", 8, "No embedding"]["RMSE"]
    assert entry.text == f"{frame['rmse'].mean():,.0f} ± {frame['rmse'].std():,.0f}"
    assert (entry.mean, entry.deviation) == pytest.approx((frame["rmse"].mean(), frame["rmse"].std()))
    assert table["published"].shape[1] == 12


def test_runs_travel_in_a_bundle_to_a_workspace_without_the_data(town, tmp_path, monkeypatch):
    run = ridge()
    bundles.write_bundle(store.list_runs()[0], packed := io.BytesIO())
    monkeypatch.setenv("OBSR_HOME", str(tmp_path / "colleague"))
    assert bundles.merge_bundle(packed, "b.zip") == {"added": [run["id"]], "already_here": []}
    assert bundles.merge_bundle(packed, "b.zip") == {"added": [], "already_here": [run["id"]]}
    assert obsr.leaderboard()["mean"].tolist() == [run["rmse"]]


@pytest.mark.parametrize("member", ["../outside.txt", "runs/0123456789ab/run.json"])
def test_a_bad_bundle_adds_nothing(home, member):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(member, "{}")
    with pytest.raises(obsr.ObsrError, match=r"no runs|damaged"):
        bundles.merge_bundle(packed, "b.zip")
    assert obsr.list_runs().empty
    assert not list(home.parent.rglob("outside.txt"))


def test_a_runs_trips_add_up_to_its_scores(town):
    run = store.open_run(obsr.run("rides", model="markov")["id"])
    journeys = Journeys(run)
    assert journeys.trips["error"].mean() == pytest.approx(run.metrics["haversine@10"])
    assert np.trace(journeys.confusion()) / 30 == pytest.approx(run.metrics["accuracy@1"])
    assert journeys.ordered("Largest error")["error"].is_monotonic_decreasing
    worst = journeys.continuation(journeys.ordered("Largest error").index[0])
    step = worst.first_miss
    assert worst.move_to(worst.prediction[step - 1], step) == worst.probabilities[step - 1].argmax()
    assert worst.move_to(worst.truth[step - 1], step) not in (None, worst.probabilities[step - 1].argmax())


def test_a_newer_run_on_other_data_does_not_push_ours_off_the_leaderboard(town):
    ours = ridge()
    obsr.import_dataset("town", towns.sales(seed=1), target="price", replace=True)
    ridge()
    obsr.import_dataset("town", towns.sales(), target="price", replace=True)
    assert obsr.leaderboard()["mean"].tolist() == [ours["rmse"]]


def test_a_record_that_lacks_a_key_counts_as_damaged(town):
    record = town / "runs" / ridge()["id"] / "run.json"
    record.write_text(record.read_text().replace('"method_version"', '"other"'))
    assert "is damaged" in store.list_runs()[1][0]


@pytest.mark.parametrize(
    ("metric", "values", "text"),
    [
        ("mae", [0.079, 0.081], "0.0800 ± 0.0014"),
        ("rmse", [55, 59], "57.0 ± 2.8"),
        ("rmse", [1000, 1002], "1,001 ± 1"),
        ("accuracy@1", [0.7, 0.72], "71.0% ± 1.4%"),
        ("rmse", [57.26], "57.3"),
    ],
)
def test_a_deviation_has_the_decimals_of_its_mean(metric, values, text):
    assert paper_tables.spread_text(metric, pd.Series(values)) == text


def test_cached_work_costs_every_embedder_that_uses_it(town, monkeypatch):
    monkeypatch.setattr("obsr_core.features.counts.perf_counter", iter([0, 1000]).__next__)
    monkeypatch.setattr("obsr_core.runs.vectors.perf_counter", iter([0, 20, 0, 30]).__next__)
    runs = [ridge(embedder=embedder, seed=seed) for embedder in ("count", "contextual") for seed in (0, 1)]
    assert [store.open_run(run["id"]).as_json()["seconds"]["embedding"] for run in runs] == [1020, 1020, 1030, 1030]
    assert (obsr.leaderboard()["seconds"] >= 1020).all()
