"""Embedders that come as functions of position, or as SRAI's objects."""

import random
import sys
from functools import partial
from types import SimpleNamespace

import h3
import numpy as np
import pandas as pd
import pytest

import obsr_core as obsr
from obsr_core.runs.store import open_run
from tests.embedders.published import Counting


def longitude_first(lon, lat, scale=1):
    return np.column_stack([lat, lon]) * scale


def test_a_function_gets_the_centres_by_keyword(town):
    found = obsr.embed("town", longitude_first)
    np.testing.assert_allclose(found, [h3.cell_to_latlng(cell) for cell in found.index], rtol=1e-6)
    run = open_run(obsr.run("town", embedder=partial(longitude_first, scale=2), model="ridge")["id"])
    assert run.parts[0].title() == "longitude_first (scale=2)"
    assert "function of position" in run.notes[0]
    assert obsr.run("town", embedder=[lambda lat, lon: lon, "count"], model="ridge")["embedder"] == "function+count"


@pytest.mark.parametrize(
    ("function", "cause"), [(lambda points: points, "keywords lat and lon"), (lambda lat, lon: [lat, lon], "shape")]
)
def test_a_function_of_another_kind_is_refused(town, function, cause):
    with pytest.raises(obsr.ObsrError, match=cause):
        obsr.embed("town", function)


class Learning(Counting):
    def __init__(self, width):
        self._width, self._is_fitted = width, False

    def fit(self, regions_gdf, features_gdf, joint_gdf, neighbourhood, trainer_kwargs=None):
        assert neighbourhood.regions is regions_gdf
        self._is_fitted, self._weights = True, [[random.random() for _ in range(self._width)] for _ in range(3)]

    def transform(self, regions_gdf, features_gdf, joint_gdf):
        return super().transform(regions_gdf, features_gdf, joint_gdf) @ np.array(self._weights)


def test_an_srai_embedder_counts_what_ours_does(town):
    theirs, ours = obsr.embed("town", Counting()), obsr.embed("town", "count", tags="wide")
    assert list(theirs.index) == list(ours.index)
    np.testing.assert_array_equal(theirs, ours[[f"amenity={name}" for name in theirs.columns]])


def test_a_copy_is_fitted_by_the_seed_and_a_fitted_one_is_left_alone(town, monkeypatch):
    neighbourhoods = SimpleNamespace(H3Neighbourhood=lambda regions: SimpleNamespace(regions=regions))
    monkeypatch.setitem(sys.modules, "srai.neighbourhoods", neighbourhoods)
    embedder = Learning(2)
    first, again, other = (obsr.embed("town", embedder, seed=seed) for seed in (0, 0, 1))
    assert (first.equals(again), first.equals(other), embedder._is_fitted) == (True, False, False)
    embedder._is_fitted, embedder._weights = True, np.eye(3)[:, :2]
    np.testing.assert_array_equal(obsr.embed("town", embedder), obsr.embed("town", Counting()).iloc[:, :2])
    assert open_run(obsr.run("town", embedder=embedder, model="ridge")["id"]).parts[0].title() == "learning (width=2)"


def test_the_features_come_as_srai_takes_them(town):
    features = obsr.get_features("town")
    assert (len(features), features.index.name, features.crs.to_epsg()) == (2500, "feature_id", 4326)
    assert set(features["amenity"]) == {"bank", "cafe", "school"}
    with pytest.raises(obsr.ObsrError, match="no map features"):
        obsr.get_features("king_county")


class Filtered(Counting):
    def __init__(self, expected_output_features, count_subcategories=True):
        self.expected_output_features = pd.Series(expected_output_features)
        self.count_subcategories = count_subcategories


@pytest.mark.parametrize(
    ("embedder", "lacking"),
    [
        (type("GTFS2VecEmbedder", (Counting,), {})(), "GTFS timetable"),
        (type("Mine", (type("Highway2VecEmbedder", (Counting,), {}),), {})(), "road network"),
        (type("S2VecEmbedder", (Counting,), {})(), "S2 cells"),
        (Filtered(["food_amenity=cafe", "shop_shop=bakery"]), "groups of its filter"),
        (Filtered(["food", "leisure"], count_subcategories=False), r"in groups .* \(food\)"),
        (Filtered(["power_tower"]), r"tags that we do not keep \(power_tower\)"),
    ],
)
def test_an_srai_embedder_that_needs_other_input_is_refused(embedder, lacking):
    with pytest.raises(obsr.ObsrError, match=f"{lacking}.*pass its vectors as `embedding`"):
        obsr.embed("chicago_shootings", embedder)


def test_two_filters_make_two_entrants(town):
    for names in (["amenity_cafe"], ["amenity_bank"]):
        obsr.run("town", embedder=Filtered(names), model="ridge")
    assert len(obsr.leaderboard()) == 2
