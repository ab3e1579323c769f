"""One call from embeddings to verdicts."""

import json
import tomllib
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import obsr_core as obsr
from obsr_core import ObsrError
from obsr_core.benchmarks.store import list_findings
from obsr_core.cli import app
from obsr_core.results.ranking import ranks_from
from obsr_core.results.verdicts import corrected
from obsr_core.runs import pipeline
from obsr_core.scoring.intervals import Comparison
from tests import towns

pytestmark = [pytest.mark.usefixtures("town"), pytest.mark.filterwarnings("ignore::UserWarning")]


def noise_file(path, dataset="town"):
    cells = obsr.get_cells(dataset)["cell"]
    pd.DataFrame(towns.Noise(0).transform(cells), columns=list("abcd")).assign(cell=cells).to_parquet(path)
    return path


def call(*words, status=0):
    done = CliRunner().invoke(app, ["benchmark", *map(str, words)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def test_a_telling_embedding_beats_noise_and_noise_adds_nothing_to_position():
    found = obsr.benchmark("town", embedders={"noise": towns.Noise(0), "where": towns.Position()})
    assert found["ranking"][["embedder", "rank", "rank_interval"]].values.tolist() == [
        ["where", 1, [1, 1]],
        ["noise", 2, [2, 2]],
    ]
    outcomes = found["comparisons"].set_index(["split", "first"])["outcome"]
    assert outcomes["cells"].to_dict() == {"noise": "worse", "where": "better"}
    assert "better" not in set(found["gains"].query("embedder == 'noise'")["outcome"])
    scores = found["scores"].set_index(["split", "embedder"])
    assert set(scores.index.get_level_values("split")) == {"cells", "blocks"}
    assert scores["mark"]["cells"].to_dict() == {"noise": "", "where": "best"}
    assert (
        scores["value"]["cells", "where"] == obsr.run("town", embedder=towns.Position(), model="ridge", folds=5)["rmse"]
    )
    assert scores["floor"]["cells", "where"] == min(
        obsr.run("town", model=name, folds=5)["rmse"] for name in ("neighbours", "kriging")
    )
    assert found["answer"].startswith("where is the best of 2 embeddings")


def test_the_reports_toml_repeats_it_from_stored_runs(tmp_path, monkeypatch):
    words = ["town", "--embedding", noise_file(tmp_path / "noise.parquet"), "--embedders", "count", "--folds", 3]
    first = json.loads(call(*words, "--split", "cells", "--out", tmp_path / "report", "--json"))
    assert {".html", ".tex", ".csv", ".pdf", ".toml"} <= {path.suffix for path in (tmp_path / "report").rglob("*")}
    assert {"dataset", "target", "split", "embedder", "metric", "value", "interval", "floor"} <= first["scores"][
        0
    ].keys()
    config = tmp_path / "report/benchmark.toml"
    assert "numpy" in tomllib.loads(config.read_text())["made_with"]["versions"]

    monkeypatch.setattr(pipeline, "execute", None)
    again = json.loads(call("--config", config, "--json"))
    assert [again[key] for key in ("scores", "ranking", "comparisons")] == [
        first[key] for key in ("scores", "ranking", "comparisons")
    ]


def test_a_changed_dataset_is_pointed_out(tmp_path):
    obsr.benchmark("town", embedders="location", splits="cells", folds=2, out=tmp_path / "report")
    obsr.import_dataset("town", towns.sales(seed=1), target="price", replace=True)
    with pytest.warns(UserWarning, match="The file was made with .* for town"):
        obsr.benchmark(config=tmp_path / "report/benchmark.toml")


def test_what_is_not_covered_or_fails_is_listed_and_ends_nothing(tmp_path):
    words = ["town", "brussels_airbnb", "geolife", "--embedding", noise_file(tmp_path / "noise.parquet")]
    found = json.loads(call(*words, "--embedders", "location", "--folds", 2, "--json", status=1))
    assert [(gap["dataset"], gap["embedders"]) for gap in found["not_covered"]] == [("brussels_airbnb", ["noise"])]
    assert [(gap["dataset"], "obsr download" in gap["reason"]) for gap in found["failed"]] == [("geolife", True)]
    assert {rank["embedder"]: rank["contests"] for rank in found["ranking"]} == {"location": 4, "noise": 2}
    assert list_findings()[0][0].finished
    assert found["answer"][0].startswith("location is the best of 2 embeddings")


def test_the_answer_says_where_an_embedding_covers_only_a_part(tmp_path):
    pd.read_parquet(noise_file(tmp_path / "all.parquet")).iloc[::2].to_parquet(tmp_path / "half.parquet")
    found = obsr.benchmark("town", embedding=tmp_path / "half.parquet", embedders="location", splits="cells", folds=2)
    assert "of half cover as little as 50% of the items" in found["answer"]


def test_curves_transfer_parameters_and_trips():
    obsr.import_dataset("next_door", towns.sales(seed=1).assign(lat=lambda rows: rows.lat + 0.07), target="price")
    options = {"embedders": [towns.Position()], "splits": "cells", "folds": 2}
    found = obsr.benchmark("town", train_fraction=[0.1, 0.5], train_on="next_door", **options)
    assert list(found["curve"]["train_fraction"]) == [0.1, 0.5, 1]
    assert found["curve"]["value"].iloc[-1] == found["scores"]["value"][0] == found["transfer"]["local"][0]
    assert found["transfer"]["value"][0] < found["transfer"]["floor"][0]
    assert "with 10% of the labels" in found["answer"] and "when trained on next_door" in found["answer"]
    with pytest.warns(UserWarning, match="A position means nothing in another city"):
        obsr.run("town", embedder="location", model="ridge", train_on="next_door")
    varied = obsr.benchmark("town", param={"multiscale.dimensions": [4, 8]}, **options | {"embedders": "multiscale"})
    assert list(varied["scores"]["embedder"]) == ["multiscale (dimensions=4)", "multiscale (dimensions=8)"]
    trips = obsr.benchmark("rides", task="tte", embedders="location", folds=2)["contests"]
    assert trips[["split", "metric", "items"]].values.tolist() == [["trips", "mae", 150]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Name what to judge"),
        ({"embedders": "typo"}, "no embedder 'typo'"),
        ({"embedders": "count", "suite": "all"}, "no suite"),
        ({"embedders": "count", "model": "mean"}, "takes an embedding"),
        ({"embedders": "count", "folds": 1}, "--folds cannot be '1'"),
        ({"embedders": "count", "target": "price"}, "goes with datasets that are named"),
        ({"embedders": "count", "param": {"hex2vec.epochs": 1}}, "names no embedder"),
        ({"embedders": [towns.Position(), towns.Position()]}, "Two embeddings are named"),
    ],
)
def test_a_mistake_is_refused_before_any_run(options, cause):
    with pytest.raises(ObsrError, match=cause):
        obsr.benchmark(**options)
    assert obsr.list_runs().empty


@pytest.mark.parametrize(
    ("text", "cause"), [("fold = 5", "no key 'fold' in a.toml. The keys are"), ("a = ", "cannot be read")]
)
def test_a_bad_config_names_its_fault(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(ObsrError, match=cause):
        obsr.benchmark(config=tmp_path / "a.toml")


def corrected_wins(p_values):
    return corrected({place: Comparison("r2", 1, [0.1, 2], "better", p) for place, p in enumerate(p_values)}).values()


def test_the_correction_by_hand():
    found = corrected_wins([0.045, 0.01, 0.4, 0.005])
    assert [each.p_value for each in found] == pytest.approx([0.045 * 4 / 3, 0.02, 0.4, 0.02])
    assert [each.outcome for each in found] == ["unclear", "better", "unclear", "better"]


def test_a_family_of_equal_pairs_gets_any_verdict_one_time_in_twenty():
    families = np.random.default_rng(0).random((1000, 12))
    found = map(corrected_wins, families)
    assert 0.03 < np.mean([any(each.outcome == "better" for each in family) for family in found]) < 0.07


def test_close_rivals_share_a_rank_interval():
    draws = np.random.default_rng(0).normal(size=(3, 1000))
    merits = {name: np.append(mean, mean + row) for name, mean, row in zip("abc", (0.1, 0, -10), draws, strict=True)}
    leads = {(one, other): {"town": [merits[one] - merits[other]]} for one, other in permutations(merits, 2)}
    ranks = ranks_from(leads, {"c": 1, "b": 1, "a": 1, "absent": 0})
    assert [(each.embedder, each.rank, each.rank_interval) for each in ranks] == [
        ("a", 1, [1, 2]),
        ("b", 2, [1, 2]),
        ("c", 3, [3, 3]),
        ("absent", None, None),
    ]
