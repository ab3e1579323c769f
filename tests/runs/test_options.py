"""What follows from declaring each option once."""

import pytest
from sklearn.neighbors import KNeighborsRegressor

import obsr_core as obsr
from obsr_core.benchmarks.recipes import recipe_of
from obsr_core.benchmarks.suites import cases_of
from obsr_core.options.runs import RUN_OPTIONS

pytestmark = pytest.mark.usefixtures("town")


def test_a_default_that_is_written_out_gives_the_same_run():
    defaults = {name: option.default for name, option in RUN_OPTIONS.items()} | {"model": "straight", "resolution": 9}
    with pytest.warns(UserWarning, match="--futures was not used"):
        assert obsr.run("rides", model="straight")["id"] == obsr.run("rides", **defaults | {"futures": 3})["id"]
    blocks = {"model": "mean", "split": "blocks"}
    assert obsr.run("king_county", **blocks)["id"] == obsr.run("king_county", **blocks, block_levels=2)["id"]


def test_a_sweep_gives_an_option_to_the_runs_that_it_is_for_and_refuses_one_that_is_for_none():
    runs = obsr.sweep(["king_county"], models=["mean"], splits=["cells", "blocks"], block_levels=1)
    assert runs.set_index("split")["block_levels"].fillna(0).to_dict() == {"cells": 0, "blocks": 1}
    with pytest.raises(obsr.ObsrError, match="--history is for predicting trips' next cells"):
        obsr.sweep(["town"], models=["mean"], history=0.5)


def test_a_benchmark_passes_options_on_and_repeats_them_from_its_file(tmp_path):
    options = {"embedders": ["location"], "splits": "cells", "folds": 2, "model": "mlp", "epochs": 2, "empty": "zero"}
    first = obsr.benchmark(["crowd", "town"], **options, out=tmp_path / "report")
    runs = obsr.list_runs().set_index("id").loc[first["scores"]["run"]]
    assert runs["epochs"].tolist() == [2, 2] and runs["empty"].fillna("skip").tolist() == ["zero", "skip"]
    assert obsr.benchmark(config=tmp_path / "report/benchmark.toml")["scores"].equals(first["scores"])


def test_a_flag_overrules_a_file_which_overrules_a_suite(tmp_path):
    (file := tmp_path / "b.toml").write_text(
        'suite = "obsr"\nmax_trips = 50\n[[datasets]]\nname = "rides"\nmax_trips = 20'
    )

    def caps(**flags):
        recipe = recipe_of(flags, file)
        return {case.name: (recipe.options | case.options)["max_trips"] for case in cases_of(recipe)}

    assert (caps()["porto_taxi"], caps()["rides"]) == (50, 20)
    assert set(caps(max_trips=30).values()) == {30}


def test_a_users_estimator_is_mapped_and_explained_if_it_is_the_runs_own():
    run = obsr.run("town", embedder="location", model=KNeighborsRegressor(3))["id"]
    cells = obsr.predict(run, model=KNeighborsRegressor(3))
    assert cells["prediction"].corr(cells["label"]) > 0.95
    assert obsr.explain(run, model=KNeighborsRegressor(3))["name"].tolist() == ["position"]
    with pytest.raises(obsr.ObsrError, match="Give it again in Python"):
        obsr.predict(run)
    with pytest.raises(obsr.ObsrError, match="Give the same model"):
        obsr.predict(run, model=KNeighborsRegressor(4))
