"""A user's embedder gets the score that its vectors deserve."""

import json
from concurrent.futures import ThreadPoolExecutor

import h3
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from typer.testing import CliRunner

import obsr_core as obsr
from obsr_core.cli import app
from obsr_core.embedders import registry
from obsr_core.runs import store, sweeps
from obsr_core.runs.choices import resolve
from obsr_core.runs.plan import make_plan
from obsr_core.runs.request import Request
from tests.towns import Noise, Position

pytestmark = pytest.mark.usefixtures("town")


def ridge(dataset="town", **options):
    return obsr.run(dataset, **{"model": "ridge"} | options)


def positions(dataset="town"):
    return Position().transform(obsr.get_cells(dataset)["cell"].tolist()).rename_axis("cell")


class Returning:
    def __init__(self, shape):
        self._shape = shape

    def transform(self, cells):
        return self._shape(Position().transform(cells))


class Counting(Position):
    fits = 0

    def fit(self, cells):
        Counting.fits += 1


@pytest.fixture
def counting(monkeypatch):
    monkeypatch.setattr(Counting, "fits", 0)
    monkeypatch.setattr(registry, "plug_ins", lambda: {"plugged": f"{__name__}:Counting"})
    return Counting


@pytest.mark.parametrize("dataset", ["town", "crowd"])
@pytest.mark.parametrize("route", ["frame", "file", "object", "split", "merged"])
def test_no_label_enters_as_a_dimension(tmp_path, dataset, route):
    cells = obsr.get_cells(dataset).assign(flat=0.5)
    pd.DataFrame(cells.drop(columns="geometry")).to_csv(file := tmp_path / "cells.csv", index=False)
    options = {
        "frame": {"embedding": cells},
        "file": {"embedding": file},
        "object": {"embedder": Returning(lambda _: cells.set_index("cell"))},
        "split": {"embedding": obsr.get_split(dataset).assign(flat=0.5)},
        "merged": {"embedding": cells.merge(cells[["cell", "count", "target"]], on="cell")},
    }
    with pytest.warns(UserWarning, match="named like labels, so they are left out: (count|label)"):
        run = ridge(dataset, **options[route])
    assert (run["dimensions"], run["dimensions_used"]) == (1, 0)
    assert run["r2"] <= 0


def test_labels_alone_are_refused_and_so_is_the_datasets_own_target_column():
    cells = obsr.get_cells("town")
    with pytest.raises(obsr.ObsrError, match=r"only labels \(count, Price\)"):
        ridge(embedding=cells.rename(columns={"target": "Price"}))


@pytest.mark.parametrize("disguise", [lambda x: x, lambda x: -3 * x + 1, lambda x: np.exp(x / 20)])
def test_a_dimension_that_all_but_equals_the_target_is_left_out(disguise):
    cells = obsr.get_cells("town")
    with pytest.warns(UserWarning, match="copies of the target, and were left out: e7"):
        ridge(embedding=cells[["cell"]].assign(e0=np.arange(len(cells)) % 7, e7=disguise(cells["target"])))


@pytest.mark.parametrize(
    "shape",
    [
        lambda frame: frame[::-1],
        lambda frame: frame.sample(frac=1, random_state=0).rename_axis("h3").reset_index(),
        lambda frame: frame[::-1].set_axis([h3.str_to_int(cell) for cell in frame.index[::-1]]),
        lambda frame: {cell: row.to_numpy() for cell, row in frame[::-1].iterrows()},
        lambda frame: frame.to_numpy(),
        lambda frame: frame.reset_index(drop=True),
    ],
    ids=["index", "column", "integers", "dict", "array", "no ids"],
)
def test_what_an_object_returns_is_aligned_by_cell(shape):
    assert obsr.embed("town", Returning(shape)).to_numpy() == pytest.approx(positions().to_numpy())


def test_a_built_in_and_its_copy_agree_under_the_same_transform():
    ours, copy = ridge(embedder="contextual"), obsr.embed("town", "contextual")
    raw = ridge(embedding=copy, label="copy")
    assert (ours["transform"], raw["transform"]) == ("log1p", "none")
    assert ridge(embedding=copy, label="copy", transform="log1p")["rmse"] == pytest.approx(ours["rmse"])
    assert ridge(embedder="contextual", transform="none")["rmse"] == pytest.approx(raw["rmse"])
    assert raw["rmse"] != pytest.approx(ours["rmse"])
    assert len(obsr.leaderboard()) == 4
    with pytest.raises(obsr.ObsrError, match="negative values"):
        ridge(embedder="location", transform="log1p")


@pytest.mark.parametrize("side", ["train", "test"])
@pytest.mark.parametrize("value", [-9999, -999, -32768, -3.4028235e38, 99999])
def test_a_row_of_no_data_scores_as_a_missing_row(side, value):
    cell, vectors = obsr.get_split("town").query("side == @side")["id"].iloc[3], positions()
    without = ridge(embedding=vectors.drop(cell), label="without")
    vectors.loc[cell] = value
    with pytest.warns(UserWarning, match=f"stands for no data, in 1 of its rows: {cell}.*training mean"):
        assert ridge(embedding=vectors)["rmse"] == without["rmse"]


def test_one_value_of_no_data_leaves_the_rest_of_its_row():
    vectors = positions()
    clean = ridge(embedding=vectors)["r2"]
    vectors.iloc[::3, 0] = -9999
    with pytest.warns(UserWarning, match="-9999"):
        assert ridge(embedding=vectors)["r2"] == pytest.approx(clean, abs=0.005)


def test_a_real_999_stays_and_a_wild_value_is_named():
    vectors = positions().assign(shops=lambda frame: np.linspace(0, 999, len(frame)))
    assert obsr.embed("town", embedding=vectors)["shops"].max() == 999
    vectors.iloc[5, 0] = 12345
    with pytest.warns(UserWarning, match=f"12345 in column 'north' of cell {vectors.index[5]}. They were kept"):
        obsr.embed("town", embedding=vectors)


def test_trees_see_both_of_two_dimensions():
    assert obsr.run("king_county", embedder=Position(), model="boosted")["r2"] > 0.58


def test_threads_give_the_serial_scores():
    def train(seed):
        return obsr.run("town", embedder="location", model="mlp", epochs=15, seed=seed, split_seed=0)

    serial = list(map(train, (1, 2)))
    for run in serial:
        obsr.delete_run(run["id"])
    with ThreadPoolExecutor(2) as pool:
        assert [run["rmse"] for run in pool.map(train, (1, 2))] == [run["rmse"] for run in serial]


def test_submitted_counts_are_clipped_and_named_as_counts():
    test = obsr.get_split("crowd").query("side == 'test'")
    counts = obsr.get_cells("crowd").set_index("cell")["count"][test["id"]].to_numpy()
    with pytest.warns(UserWarning, match="were clipped.*look like counts"):
        run = obsr.score("crowd", test.assign(prediction=counts))
    assert run["mae"] == pytest.approx(1 - test["label"].mean())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "typo"}, "no model 'typo'"),
        ({"split": "typo"}, "no split 'typo'"),
        ({"task": "typo"}, "no task 'typo'"),
        ({"tags": "typo"}, "no tag set 'typo'"),
        ({"seed": "one"}, "--seed is a whole number from 0"),
        ({"resolution": 8.5}, "--resolution is a whole number"),
        ({"resolution": 5}, "at least 10 cells"),
        ({"transform": "log"}, "--transform is none or log1p"),
        ({"modle": "ridge"}, "Unknown option: modle"),
        ({"model": LogisticRegression()}, "is a classifier"),
        ({"model": KNeighborsRegressor}, "scikit-learn estimator such as"),
    ],
)
@pytest.mark.parametrize("plugged", [False, True])
def test_a_bad_option_is_refused_before_any_fit(counting, plugged, options, cause):
    with pytest.raises(obsr.ObsrError, match=cause):
        ridge(embedder="plugged" if plugged else counting(), **options)
    assert counting.fits == 0


def test_planning_fits_nothing_and_stores_nothing(counting, town):
    make_plan(resolve(Request("town", embedder="plugged")))
    assert counting.fits == 0
    assert not (town / "embeddings").exists()


def test_whole_numbers_of_another_type_name_the_same_run():
    ids = {
        ridge(resolution=resolution, seed=seed)["id"] for resolution, seed in [(8, 1), (8.0, "1"), ("8", np.int8(1))]
    }
    assert len(ids) == 1


def test_options_that_the_model_does_not_use_are_named():
    with pytest.warns(UserWarning) as heard:
        obsr.run("town", model="neighbours", embedding=positions(), epochs=3)
    assert sorted(str(each.message).split(",")[0] for each in heard) == [
        "--embedding was not used",
        "--epochs was not used",
    ]


def test_constant_dimensions_are_counted_and_named():
    with pytest.warns(UserWarning, match="1 of the 3 dimensions .* are constant .*: flat"):
        run = ridge(embedding=positions().assign(flat=1))
    assert (run["dimensions"], run["dimensions_used"]) == (3, 2)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_sweep_fits_an_object_and_a_plug_in_once_and_resolves_each_request_once(counting, monkeypatch, jobs):
    resolved = []
    monkeypatch.setattr(sweeps, "resolve", lambda request: resolved.append(request) or resolve(request))
    frame = obsr.sweep(["town"], embedders=[counting(), "plugged"], models=["ridge"], seeds=[0, 1], jobs=jobs)
    assert (len(frame), len(resolved), counting.fits) == (4, 4, 2)


def test_an_object_gets_the_seed_and_the_map_where_it_asks_for_them():
    class Asking(Noise):
        def fit(self, cells, seed, features):
            self.got = seed, len(features), sorted(features["amenity"].unique())

    obsr.embed("town", asking := Asking(0), seed=4)
    assert asking.got == (4, 2500, ["bank", "cafe", "school"])


def test_an_estimator_scores_as_it_does_alone_and_each_setting_is_a_contest():
    split, vectors = obsr.get_split("town").set_index("id"), positions().astype("float32")
    train, known, test = (split["side"].isin(sides) for sides in (["train"], ["train", "validation"], ["test"]))
    scaled = (vectors - vectors[train].astype(float).mean()) / vectors[train].astype(float).std(ddof=0)
    alone = KNeighborsRegressor(7, weights="distance").fit(scaled[known], split["label"][known])
    run = ridge(embedder=Position(), model=KNeighborsRegressor(7, weights="distance"))
    assert run["r2"] == pytest.approx(alone.score(scaled[test], split["label"][test]), abs=1e-3)
    forests = [ridge(embedder=Position(), model=RandomForestRegressor(trees))["id"] for trees in (3, 3, 4)]
    assert forests[0] == forests[1] != forests[2]
    assert len(obsr.leaderboard()) == 3


def test_the_command_deletes_runs_all_or_none_and_tells_its_version():
    first, second = ridge()["id"], ridge(seed=1)["id"]
    assert CliRunner().invoke(app, ["delete", "--run", first, "--run", "nosuch"]).exit_code
    assert CliRunner().invoke(app, ["delete", "--run", first[:6]]).stdout == f"Deleted {first}.\n"
    assert [run["id"] for run in json.loads(CliRunner().invoke(app, ["runs", "--json"]).stdout)] == [second]
    assert CliRunner().invoke(app, ["--version"]).stdout.startswith("obsr-explorer 0.")


@pytest.mark.parametrize(
    "options",
    [
        {"embedder": Noise(3), "transform": "none"},
        {"embedder": Position(-1), "label": "Mine v1.2"},
        {"embedder": ["location", Noise(1)]},
        {"embedder": "location+hex2vec", "param": {"hex2vec.dimensions": 4, "hex2vec.epochs": 1}},
        {"embedder": "count", "transform": "none"},
    ],
)
def test_a_runs_command_names_the_same_run(options):
    run = store.open_run(ridge(**options)["id"])
    assert f"Run {run.id}" in CliRunner().invoke(app, run.request().command().removeprefix("obsr ")).stdout
