"""Embeddings whose right verdict is known by construction."""

import json
import shutil
from pathlib import Path

import h3
import numpy as np
import pandas as pd
import pytest

import obsr_core as obsr
from benchmarks import judge
from obsr_core.benchmarks.store import list_findings
from obsr_core.results.eligible import board_of
from obsr_core.results.ranking import ranking
from obsr_core.runs import floors, store
from obsr_core.scoring.intervals import Comparison
from obsr_core.scoring.replicates import over_seeds
from tests.towns import as_texts, disk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"splits": "cells", "folds": 3}


@pytest.fixture
def plots():
    """A value that is a smooth surface, plus a soil that varies from cell to cell, plus a little noise."""
    cells, random = as_texts(disk(14)), np.random.default_rng(0)
    lat, lon = np.array([h3.cell_to_latlng(cell) for cell in cells]).T
    soil = random.normal(size=(len(cells), 4))
    value = 20 + 2 * np.sin(120 * lat) * np.cos(90 * lon) + soil.sum(axis=1) / 2 + random.normal(0, 0.4, len(cells))
    rows = pd.DataFrame({"cell": cells, "lat": lat, "lon": lon, "value": value}).join(
        pd.DataFrame(soil).add_prefix("s")
    )
    rows["kind"] = np.where(value > 20, "high", "low")
    obsr.import_dataset("plots", rows[["lat", "lon", "value", "kind"]], target="value")
    return rows


def table(plots, values):
    return pd.DataFrame(np.asarray(values)).add_prefix("e").assign(cell=plots["cell"])


def soil(plots, columns="s0 s1 s2 s3"):
    return table(plots, plots[columns.split()])


def waves(per_degree, seed=0):
    random = np.random.default_rng(seed)
    directions, phases = random.normal(0, per_degree, (2, 64)), random.uniform(0, 7, 64)
    return lambda lat, lon: np.sin(np.column_stack([lat, lon]) @ directions + phases)


def outcomes(frame, key="embedder"):
    return frame.set_index(key)["outcome"].to_dict()


@pytest.mark.parametrize("target", ["value", "kind"])
def test_position_in_any_encoding_gains_nothing_and_the_soil_does(plots, target):
    embedders = {"wide": waves(30), "fitting": waves(110), "fine": waves(400), "soil": soil(plots)}
    found = obsr.benchmark("plots", target=target, embedders=embedders, **QUICK)
    assert [name for name, outcome in outcomes(found["gains"]).items() if outcome == "better"] == ["soil"]
    assert set(found["gains"]["over"]) == {"position"}


def test_kriging_beats_the_nearest_labels_and_trusts_a_cell_by_its_points():
    random, cells = np.random.default_rng(0), as_texts(disk(12))
    lat, lon = np.array([h3.cell_to_latlng(cell) for cell in cells]).T
    rows = np.repeat(np.arange(len(cells)), random.choice([1, 40], len(cells)))
    surface = np.sin(120 * lat) * np.cos(90 * lon)
    frame = pd.DataFrame(
        {"lat": lat[rows], "lon": lon[rows], "value": 9 + surface[rows] + random.normal(0, 2, len(rows))}
    )
    obsr.import_dataset("thin", frame, target="value")

    def error(model):
        found = obsr.get_predictions(obsr.run("thin", model=model, folds=3)["id"])
        return (found["prediction"] - 9 - found["id"].map(dict(zip(cells, surface, strict=True)))).std()

    assert error("kriging") < 0.5 * error("neighbours")


def test_floors_are_fitted_once_for_a_split(plots, monkeypatch):
    obsr.run("plots", model="ridge", embedder="location")
    monkeypatch.delattr(floors, "compute_floors")
    run = store.open_run(obsr.run("plots", model="mlp", embedding=soil(plots), epochs=1, seed=1, split_seed=0)["id"])
    assert list(run.floors) == ["mean", "neighbours", "kriging"]


def test_seeds_of_one_method_get_no_verdict_though_single_files_do(plots):
    def method(seeds, width):
        projections = (np.random.default_rng(seed).normal(size=(4, width)) for seed in seeds)
        return [table(plots, plots[["s0", "s1", "s2", "s3"]].to_numpy() @ each) for each in projections]

    first, second = method(range(4), 1), method(range(4, 8), 1)
    embedders = {
        "a": obsr.replicates(*first),
        "b": obsr.replicates(*second),
        "wide": obsr.replicates(*method(range(3), 4)),
    }
    found = obsr.benchmark("plots", embedders=embedders, **QUICK)
    pairs = outcomes(found["comparisons"], ["first", "second"])
    assert (pairs["a", "b"], pairs["wide", "a"]) == ("unclear", "better")
    scores = found["scores"].set_index("embedder")
    assert scores["replicates"].to_dict() == {"a": 4, "b": 4, "wide": 3}
    of_a = obsr.list_runs().query("entrant == 'a' and not for_gain")["rmse"]
    assert scores.loc["a", ["value", "deviation"]].tolist() == pytest.approx([of_a.mean(), of_a.std()])
    assert "not the method" not in found["answer"]
    assert obsr.leaderboard().set_index("entrant")["runs"].to_dict() == {"a": 4, "b": 4, "wide": 3}

    singles = obsr.benchmark("plots", embedders={f"s{index}": each for index, each in enumerate(first)}, **QUICK)
    assert "better" in set(singles["comparisons"]["outcome"]) and "not the method" in singles["answer"]


def test_the_luck_of_seeds_widens_a_verdict_by_welchs_test():
    sure = Comparison("rmse", -1.0, [-1.01, -0.99], "better", 1e-200)
    # Welch's t for these is 1.22 with 4 degrees of freedom.
    assert over_seeds(sure, [1, 2, 3], [2, 3, 4]).p_value == pytest.approx(0.288, abs=0.002)
    assert over_seeds(sure, [1.9, 2, 2.1], [2.9, 3, 3.1]).outcome == "better"
    assert over_seeds(sure, [2], [3]) == sure


def test_our_trained_embedders_are_replicated_on_the_same_split(town):
    param = {"hex2vec.epochs": 1, "hex2vec.dimensions": 4}
    found = obsr.benchmark("town", embedders=["hex2vec", "count"], param=param, replicates=2, splits="cells", folds=2)
    assert found["scores"]["replicates"].tolist() == [2, 1]
    assert set(obsr.list_runs()["split_seed"]) == {0}


@pytest.mark.parametrize(("form", "model"), [(np.array, "ridge"), (np.log, "boosted")])
def test_a_label_that_is_mixed_among_noise_keeps_its_score_and_gets_nothing_else(plots, form, model):
    random = np.random.default_rng(0)
    mixed = np.column_stack([random.normal(size=(len(plots), 7)), form(plots["value"])]) @ random.normal(size=(8, 8))
    embedders = {"mixed": table(plots, mixed), "soil": soil(plots), "half": soil(plots, "s0")}
    found = obsr.benchmark("plots", embedders=embedders, model=model, **QUICK)
    score = found["scores"].set_index("embedder").loc["mixed"]
    assert (score["leaks"], score["mark"], score["against_floor"]) == (True, "", "unknown") and score["value"] > 0
    assert found["ranking"]["embedder"].tolist() == ["soil", "half"]
    assert "mixed" not in {*found["comparisons"]["first"], *found["gains"]["embedder"]}
    assert "seem to leak into mixed" in found["answer"]
    assert pd.isna(obsr.leaderboard().set_index("entrant").loc["mixed", "rank"])
    assert obsr.compare(score["run"], found["scores"]["run"][1])["outcome"] == "unknown"
    with pytest.raises(obsr.ObsrError, match="makes no map"):
        obsr.predict(score["run"])


def test_a_copy_of_the_target_is_left_out(plots):
    with pytest.warns(UserWarning, match="copies of the target, and were left out: e4"):
        run = obsr.run("plots", embedding=soil(plots).assign(e4=3 * plots["value"]), model="ridge")
    assert run["rmse"] == pytest.approx(obsr.run("plots", embedding=soil(plots), model="ridge")["rmse"])
    assert not run["leaks"]


def test_a_gap_in_the_cover_is_held_against_nobody_and_under_half_is_no_cover(plots):
    north = plots["lat"].rank(pct=True)
    embedders = {"most": soil(plots)[north > 0.45], "one": soil(plots, "s0"), "bit": soil(plots)[north > 0.7]}
    found = obsr.benchmark("plots", embedders=embedders, **QUICK)
    # On the cells that it lacks, it would be far behind.
    assert found["comparisons"].set_index("first")["difference"]["most"] < 0
    assert found["scores"].set_index("embedder")["coverage"].round(2).to_dict() == {"most": 0.55, "one": 1}
    assert found["not_covered"]["embedders"].tolist() == [["bit"]]
    assert obsr.leaderboard().set_index("entrant")["rank"].to_dict() == {"most": 1, "one": 2}


def test_a_gain_over_another_embedding_and_joined_names_repeat_from_the_file(plots, tmp_path):
    files = {"left": soil(plots, "s0 s1"), "right": soil(plots, "s2 s3")}
    files["same"] = table(plots, plots[["s2", "s3"]].to_numpy() @ [[1, 2], [3, -1]])
    for name, frame in files.items():
        frame.to_parquet(tmp_path / f"{name}.parquet")
    named = {name: str(tmp_path / f"{name}.parquet") for name in files}
    found = obsr.benchmark(
        "plots", embedding=named, embedders="left+right", gain_over="right", out=tmp_path / "r", **QUICK
    )
    assert outcomes(found["gains"].query("over == 'right'")) == {
        "left": "better",
        "same": "unclear",
        "left+right": "better",
    }
    assert found["ranking"]["embedder"][0] == "left+right"
    assert obsr.benchmark(config=tmp_path / "r/benchmark.toml")["gains"].equals(found["gains"])


def test_the_leaderboard_ranks_as_the_benchmark_and_the_answer_comes_first(plots):
    embedders = {"noise": waves(9000), "two": soil(plots, "s0 s1"), "none": table(plots, np.arange(len(plots)) % 7)}
    found = obsr.benchmark("plots", embedders=embedders, train_fraction=0.2, **QUICK)
    board = ranking(board_of(store.list_runs()[0]).runs).query("not floor")
    assert board[["entrant", "rank", "rank_interval"]].to_numpy().tolist() == (
        found["ranking"][["embedder", "rank", "rank_interval"]].to_numpy().tolist()
    )
    assert found["answer"].startswith("two is the best of 3 embeddings, but kriging, which needs none, is better. ")


def test_an_undefined_metric_is_no_draw(plots):
    obsr.import_dataset("flat", plots[["lat", "lon"]])
    found = obsr.benchmark("flat", embedders={"one": soil(plots, "s0"), "two": soil(plots, "s1")}, **QUICK)
    assert "not clearly" not in found["answer"] and "metric is undefined" in found["answer"]


def test_a_stored_gain_of_the_old_test_is_no_verdict_and_its_runs_are_no_entrants(home):
    shutil.copytree(Path(__file__).parents[1] / "workspace/release_2d7b8a3", home)
    (findings,), _ = list_findings()
    assert {gain.outcome for gain in findings.gains} == {"outdated"}
    assert "Against position alone" in json.dumps(json.loads(next(home.glob("benchmarks/*.json")).read_text()))
    assert not any(text.startswith("Against position") for text in findings.answer)
    assert not obsr.leaderboard()["entrant"].str.contains(r"\+").any()


def test_on_trips_position_gains_nothing_and_a_planted_cause_does():
    found = judge.measure("Travel times", 0)
    assert not any(made for (_, truth), made in found.items() if truth == "false")
    assert found["Gains", "true"] and found["Baselines", "true"]


def test_blocks_keep_a_validation_side_where_theirs_falls_in_the_gap():
    for repeat in (2, 3, 6, 7):
        world = judge.planted_places(np.random.default_rng(repeat), repeat, of_classes=True)
        assert obsr.run("planted", model="majority", **world.options)["folds"] == 5
