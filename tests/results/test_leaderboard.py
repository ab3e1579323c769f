"""Who is an entrant, what is ranked, and that nothing is hidden in silence."""

import json
from dataclasses import replace

import pytest

import obsr_core as obsr
from obsr_core.embedders import counting
from obsr_core.models import registry
from obsr_core.results import leaderboard
from obsr_core.results.eligible import board_of
from obsr_core.results.ranking import ranking
from obsr_core.runs import store
from tests.towns import Noise, Position

pytestmark = pytest.mark.usefixtures("town")


def ridge(dataset="town", **options):
    return obsr.run(dataset, **{"model": "ridge"} | options)


def noise(seed):
    cells = obsr.get_cells("town")[["cell"]]
    return cells.assign(e0=Noise(seed).transform(cells)[:, 0])


def entrants():
    return obsr.leaderboard().set_index("entrant")["runs"].to_dict()


def ranked():
    return ranking(board_of(store.list_runs()[0]).runs).set_index("entrant")


def test_a_seed_is_a_replicate_and_a_parameter_is_an_entrant():
    for seed in range(3):
        ridge(embedder=Noise(seed), seed=seed)
        ridge(embedder=Noise(seed, width=2))
        ridge(embedder=Noise(0, width=5 + seed % 2), label="Named", seed=seed)
    assert entrants() == {"noise (width=4)": 3, "noise (width=2)": 3, "named (width=5)": 2, "named (width=6)": 1}


def test_similar_names_and_unnamed_frames_stay_apart(tmp_path):
    names = ["geo_lr0.01", "geo_lr0.001", "geo_lr0-01", "北京", "上海"]
    for seed, name in enumerate(names):
        noise(seed).to_csv(file := tmp_path / f"{name}.csv.gz", index=False)
        ridge(embedding=file)
    ridge(embedding=noise(7))
    ridge(embedding=noise(8))
    assert len(entrants()) == 7
    assert entrants().keys() > set(names)


def test_new_vectors_under_an_old_name_supersede_it_aloud():
    old = ridge(embedding=noise(0), label="mine")
    with pytest.warns(UserWarning, match=f"{old['id']} has the same name and seed"):
        new = ridge(embedding=noise(1), label="mine")
    with pytest.warns(UserWarning, match=f"{old['id']} is left out. The newer run {new['id']}"):
        assert obsr.leaderboard()["mean"].tolist() == [new["rmse"]]


def test_the_mean_on_show_is_the_one_that_is_ranked():
    lucky = [ridge(embedder="location", seed=seed)["rmse"] for seed in range(3)]
    other = ridge(embedder=Position(), seed=1)["rmse"]
    table = obsr.leaderboard()
    assert table["mean"].tolist() == sorted([lucky[1], other])
    assert table["rank"].tolist() == [1, 2]
    assert table.set_index("entrant").loc["Location", ["runs", "ranked_runs"]].tolist() == [3, 1]


@pytest.mark.parametrize("model", ["ridge", "best"])
def test_noise_stays_near_a_draw(model):
    for seed in range(3):
        ridge(embedding=noise(seed), model=model)
    table = ranked()
    assert table.query("floor").index.tolist() == ["Baseline: Kriging"]
    # One paired test in twenty errs, and that is a sixth of these duels' points.
    assert table.query("not floor")["win_rate"].max() <= 0.5 + 1 / 6
    assert table.query("not floor")["win_rate"].mean() <= 0.5
    assert table.query("not floor")[["duels", "contests"]].to_numpy().tolist() == [[3, 1]] * 3


def test_a_real_gap_wins_its_duels():
    ridge(embedder="location")
    ridge(embedding=noise(0), label="noise")
    rates = ranked()["win_rate"]
    # Each meets the other and the strongest floor, which position alone does not beat.
    assert rates[["Location", "noise"]].tolist() == [0.75, 0]


def test_leaky_and_simulated_runs_stand_on_the_board_and_not_in_the_ranking():
    ridge(embedder="location", split="rows")
    obsr.run("chicago_simulated_trips", task="tte", embedder="location", model="boosted", max_trips=50)
    assert len(obsr.leaderboard()) == 2
    assert ranked().empty


def test_a_new_version_outdates_only_its_own_runs(monkeypatch):
    old, other, floor = ridge(embedder="count"), ridge(embedder="location"), obsr.run("town", model="mean")
    monkeypatch.setattr(counting.Count, "version", 2)
    assert set(entrants()) == {"Count (version 1)", "Location", "No embedding"}
    assert ridge(embedder="location")["id"] == other["id"]
    assert ridge(embedder="count")["id"] != old["id"]
    assert set(entrants()) == {"Count", "Location", "No embedding"}

    models = [replace(model, version=9) if model.name == "ridge" else model for model in registry.MODELS]
    monkeypatch.setattr(registry, "MODELS", models)
    assert ridge(embedder="location")["id"] != other["id"]
    assert obsr.run("town", model="mean")["id"] == floor["id"]
    versions = obsr.leaderboard().set_index("entrant")["model_version"]
    assert versions.to_dict() == {"No embedding": 1, "Count": 2, "Location": 9}


def test_seeded_vectors_are_not_offered_as_another_seeds():
    obsr.sweep(["town"], embedders=["location"], models=["ridge"], seeds=range(3))
    for seed in (0, 1):
        ridge(embedder=Noise(seed), seed=seed)
    assert leaderboard.missing(store.list_runs()[0]) == []


def test_a_run_of_an_unknown_task_is_named(town):
    record = town / "runs" / ridge()["id"] / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"task": "rainfall"}))
    with pytest.warns(UserWarning, match="task 'rainfall', which needs a newer"):
        assert obsr.leaderboard().empty
