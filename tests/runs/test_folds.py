"""Folds, shares of the labels, and transfer."""

import geopandas
import numpy as np
import pytest
from sklearn.metrics import r2_score

import obsr_core as obsr
from obsr_core import ObsrError
from obsr_core.runs import fitting, store
from obsr_core.runs.choices import resolve
from obsr_core.runs.plan import make_plan
from obsr_core.runs.request import Request
from tests import towns

pytestmark = pytest.mark.usefixtures("town")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("town", {"model": "ridge"}),
        ("town", {"model": "ridge", "split": "blocks", "block_levels": 1}),
        ("crowd", {"model": "neighbours"}),
        ("rides", {"model": "speed", "task": "tte"}),
    ],
)
def test_every_item_is_predicted_once_and_scored_pooled(name, options):
    run = obsr.run(name, folds=4, **options)
    found = obsr.get_predictions(run["id"])
    assert sorted(found.id) == sorted(obsr.get_split(name, task=options.get("task")).id)
    assert set(found.fold) == {0, 1, 2, 3}
    assert run["r2"] == pytest.approx(r2_score(found.truth, found.prediction))


def test_folds_of_counts_share_one_scale():
    found = obsr.get_predictions(obsr.run("crowd", model="mean", folds=5)["id"]).set_index("id")
    counts = obsr.get_cells("crowd").set_index("cell")["count"][found.index]
    np.testing.assert_allclose(found.truth, (counts - counts.min()) / np.ptp(counts))
    for _, fold in found.groupby("fold"):
        np.testing.assert_allclose(fold.prediction, found.truth.drop(fold.index).mean())


def test_a_split_without_folds_says_so():
    with pytest.raises(ObsrError, match=r"--folds is for splits .* such as cells, trips"):
        obsr.run("rides", split="time", folds=5)


def test_a_smaller_share_of_the_labels_is_part_of_a_larger_one():
    plans = [make_plan(resolve(Request("town", model="mean", train_fraction=share))) for share in (0.1, 0.5, 1)]
    few, half, whole = (set(fitting.training_data(plan.choices, plan.folds[0])[0].train.keys) for plan in plans)
    assert few < half < whole and len(few) == round(len(whole) / 10)
    assert len({plan.fingerprints.split for plan in plans}) == 1 and len({plan.id for plan in plans}) == 3
    assert plans[2].id == obsr.run("town", model="mean")["id"]


def twin_town(tmp_path, **changes):
    """The town again, a degree further north."""
    obsr.import_dataset("twin", towns.sales(seed=1).assign(lat=lambda rows: rows.lat + 1, **changes), target="price")
    moved = geopandas.read_file(towns.write_map(tmp_path / "map.geojson", seed=1))
    moved.set_geometry(moved.translate(0, 1)).to_parquet(tmp_path / "moved.parquet")
    obsr.attach_features("twin", tmp_path / "moved.parquet")


@pytest.mark.parametrize("embedder", ["contextual", "multiscale"])
def test_transfer_learns_from_the_other_town_in_one_space(tmp_path, embedder):
    twin_town(tmp_path)
    run = obsr.run("town", embedder=embedder, model="ridge", train_on="twin", folds=5)
    assert run["r2"] > 0.6
    assert store.open_run(run["id"]).options["train_on"] == "twin"


def test_transfer_sees_no_label_of_the_tested_town(tmp_path):
    twin_town(tmp_path, price=7.0)
    assert set(
        obsr.get_predictions(obsr.run("town", model="neighbours", train_on="twin")["id"]).prediction.round(9)
    ) == {7}


def test_transfer_is_refused_by_name_where_it_cannot_work(tmp_path):
    twin_town(tmp_path)
    with pytest.raises(ObsrError, match="covers none of the cells of twin"):
        obsr.run("town", embedding=obsr.embed("town", "location"), model="ridge", train_on="twin")
    for other, cause in (("crowd", "labels of different kinds"), ("rides", "holds trajectories"), ("town", "another")):
        with pytest.raises(ObsrError, match=cause):
            obsr.run("town", model="mean", train_on=other)
    with pytest.raises(ObsrError, match="one is in USD, and the other in EUR"):
        obsr.run("brussels_airbnb", model="mean", train_on="king_county")
    obsr.import_dataset("copy", towns.sales(), target="price")
    with pytest.raises(ObsrError, match=r"too little to train on.*are tested too"):
        obsr.run("town", model="mean", train_on="copy")
