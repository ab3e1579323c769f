"""Our embedders as a scikit-learn transformer."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import obsr_core as obsr
from obsr_core import LocationFeatures, ObsrError
from tests import towns

ROWS = towns.sales(400)
POSITIONS = ROWS[["lat", "lon"]]


def test_no_row_sees_its_own_label():
    noise = np.random.default_rng(0).normal(size=len(ROWS))
    smooth = ROWS["price"].to_numpy() + noise
    features = LocationFeatures(None, nearby_labels=True)
    assert np.corrcoef(features.fit_transform(POSITIONS, smooth)[:, 0], smooth)[0, 1] > 0.9
    assert np.corrcoef(features.fit_transform(POSITIONS, noise)[:, 0], noise)[0, 1] < 0.1


def test_it_works_in_a_search_with_named_columns():
    pipeline = make_pipeline(LocationFeatures(), Ridge()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"locationfeatures__nearby_labels": [True]}, cv=2).fit(POSITIONS, ROWS["price"])
    fitted = pickle.loads(pickle.dumps(search.best_estimator_[0]))
    found = fitted.transform(POSITIONS[::-2])
    assert search.best_score_ > 0.8 and clone(fitted).get_params() == fitted.get_params()
    assert list(found) == list(fitted.get_feature_names_out()) and found.index.equals(POSITIONS[::-2].index)
    assert list(found)[-1] == "nearby_labels"


@pytest.mark.parametrize("embedder", ["location", "contextual", "multiscale", "hex2vec"])
def test_columns_are_fixed_and_any_position_is_served(town, embedder):
    west = POSITIONS[POSITIONS["lon"] < towns.CENTRE[1] - 0.01]
    features = LocationFeatures(embedder, features="town").fit(west)
    asked = pd.concat([POSITIONS, pd.DataFrame({"lat": [-33.9, np.nan], "lon": [151.2, 0]})])
    found = features.transform(asked)
    assert found.shape == (len(asked), len(features.get_feature_names_out()))
    assert np.isfinite(found[:-1]).all() and np.isnan(found[-1]).all()
    np.testing.assert_allclose(features.transform(asked[5:8].to_numpy()), found[5:8], atol=1e-4)
    assert found[:-2][POSITIONS["lon"] > towns.CENTRE[1] + 0.02].std(axis=0).max() > 0


def test_counts_are_those_of_a_run_also_from_a_file(town, tmp_path):
    cells = obsr.get_cells("town")
    centres = pd.DataFrame(
        {"lat": cells.bounds[["miny", "maxy"]].mean(axis=1), "lon": cells.bounds[["minx", "maxx"]].mean(axis=1)}
    )
    features = LocationFeatures("count", features=towns.write_map(tmp_path / "map.geojson")).set_output(
        transform="pandas"
    )
    expected = obsr.embed("town", "count").loc[cells["cell"], "amenity=cafe"]
    assert features.fit_transform(centres)["amenity=cafe"].tolist() == expected.tolist()


def test_classes_get_a_column_each():
    sides = np.where(ROWS["lon"] > towns.CENTRE[1], "east", "west")
    found = LocationFeatures(None, nearby_labels=True).set_output(transform="pandas").fit_transform(POSITIONS, sides)
    assert ((found["nearby_labels_east"] > found["nearby_labels_west"]) == (sides == "east")).mean() > 0.95


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"embedder": "count"}, "needs map features"),
        ({"embedder": "typo"}, "no embedder"),
        ({"nearby_labels": True}, "as y"),
    ],
)
def test_a_mistake_is_named(options, cause):
    with pytest.raises(ObsrError, match=cause):
        LocationFeatures(**options).fit(POSITIONS)
