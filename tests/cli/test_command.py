import subprocess
import sys

import pandas as pd
import pytest


def test_the_json_holds_the_promised_keys(town, call):
    assert {"name": "town", "kind": "points", "ready": True}.items() <= call("datasets", "--json")[8].items()
    points, trips = (call("describe", name, "--json") for name in ("town", "rides"))
    assert {"rows", "dropped", "bounds", "cells", "split", "target"} <= points.keys()
    assert {"train", "test", "shared_cells"} <= points["split"].keys()
    assert trips["duration_s"].keys() == trips["path_cells"].keys() == {"min", "mean", "max"}
    assert call("describe", "town", "--resolution", 5, "--json")["split"] is None
    run = call("run", "crowd", "--model", "ridge", "--json")
    assert {"id", "dataset", "task", "embedder", "model", "resolution", "split", "seed", "seconds"} <= run.keys()
    assert run["metrics"].keys() == {"mse", "rmse", "mae", "r2"}
    assert len(call("run", "rides", "--model", "markov", "--json")["metrics"]) == 4 * 5 + 3


def test_built_in_data_is_ready_and_simulated_scores_say_so(call):
    assert sum(row["ready"] for row in call("datasets", "--json")) == 6
    assert "simulated" in call("run", "chicago_simulated_trips", "--model", "straight")
    assert "simulated" in call("leaderboard")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_tables_go_out_and_come_back(town, call, tmp_path, suffix):
    file, read = tmp_path / f"table{suffix}", pd.read_csv if suffix == ".csv" else pd.read_parquet
    call("embed", "town", "--embedder", "count", "--out", file)
    assert list(read(file).columns) == ["cell", "amenity=bank", "amenity=cafe", "amenity=school"]
    assert call("run", "town", "--embedding", file, "--model", "ridge", "--json")["embedder"] == "table"
    run = call("run", "rides", "--model", "markov", "--json")
    call("export", run["id"][:6], "--out", file)
    without_chances = dict.fromkeys(["top2", "top3", "log_loss"])
    assert call("score", "rides", file, "--json")["metrics"] == run["metrics"] | without_chances
    call("split", "town", "--out", file)
    assert set(read(file)["side"]) == {"train", "validation", "test"}
    call("cells", "rides", "--out", file)
    assert 0 < read(file)["margin"].mean() < 1


def test_sweep_compare_leaderboard_and_bundle(town, call, tmp_path):
    first, second = call("sweep", "town", "--embedders", "location,count", "--models", "ridge", "--json")["computed"]
    assert call("compare", first, second).startswith("Ridge on Location beats Ridge on Count")
    assert call("leaderboard", "--out", tmp_path / "board.tex", "--json")["ranking"][0]["entrant"] == "Location"
    assert r"\toprule" in (tmp_path / "board.tex").read_text()
    call("bundle", "--out", tmp_path / "runs.zip")
    assert len(call("merge", tmp_path / "runs.zip", "--json")["already_here"]) == 2
    assert "no model 'lstm'" in call("sweep", "town", "--models", "lstm", status=1)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run nowhere", "no dataset 'nowhere'"),
        ("run porto_taxi", "obsr download porto_taxi"),
        ("run king_county --embedder hex2vec", "needs map features"),
        ("run king_county --embedder word2vec", "Choose from count"),
        ("run king_county --task tte", "has no task 'tte'"),
        ("run king_county --resolution 14", "from 5 to 11"),
        ("run king_county --seed -1", "whole number from 0"),
        ("run king_county --split official", "no official split"),
        ("run king_county --city Paris", "no city 'Paris'"),
        ("run king_county --embedding missing.csv", "missing.csv"),
        ("run harbor_vessels --model mlp", "no model 'mlp'"),
        ("run harbor_vessels --epochs 0", "--epochs"),
        ("sweep king_county --seeds many", "whole numbers"),
        ("export 0123 --out x.csv", "not in this workspace"),
        ("split king_county --out x.xls", ".csv or .parquet"),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(call, home, command, cause):
    assert cause in call(*command.split(), status=1)
    assert not (home / "runs").exists()


def test_help_loads_no_heavy_library():
    script = "import sys, obsr_core.cli; print({'numpy', 'pandas', 'torch', 'streamlit'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
