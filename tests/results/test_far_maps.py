"""Maps far from their labels, of thin cells, and of models that fail."""

import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import geopandas
import h3
import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely
from sklearn.dummy import DummyRegressor

import obsr_core as obsr
from obsr_core import ObsrError
from obsr_core.datasets.study_area import check_area
from obsr_core.grid.cells import cells_to_polygons
from obsr_core.items.places import nearest_m
from obsr_core.mapping.far_folds import matching_folds
from tests.results.test_maps import in_cells, mapped, write_area
from tests.towns import CENTRE, as_texts, disk
from tests.ui import made_up

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LAT, LON = CENTRE
AROUND = (LON - 0.14, LAT - 0.11, LON + 0.14, LAT + 0.11)


def clusters():
    spots = np.random.default_rng(0).uniform([LAT - 0.1, LON - 0.13], [LAT + 0.1, LON + 0.13], (9, 2))
    return np.unique(np.concatenate([disk(3, tuple(spot)) for spot in spots]))


def price_at(cells):
    """Hills of price that are a few km wide, so that one cluster of labels says nothing of the land between."""
    lat, lon = np.array([h3.cell_to_latlng(cell) for cell in cells]).T
    noise = np.random.default_rng(1).normal(0, 0.1, len(lat))
    return 500 * np.exp(0.4 * np.sin(130 * lat) + 0.4 * np.cos(110 * lon + 60 * lat) + noise)


@pytest.mark.parametrize("model", ["best", "ridge"])
def test_far_from_the_labels_a_map_falls_back_widens_and_says_how_it_does_there(model, tmp_path):
    known = in_cells(clusters(), price=price_at(as_texts(clusters())))
    obsr.import_dataset("clusters", known, target="price")
    found = mapped("clusters", {"area": write_area(tmp_path / "a.gpkg", *AROUND)}, model=model, embedder="location")
    truth = pd.Series(price_at(found.index), found.index)

    assert (found["prediction"] - truth).abs().mean() < 1.05 * (known["price"].mean() - truth).abs().mean()
    assert truth.between(found["low"], found["high"]).mean() > 0.85
    widths = (found["high"] - found["low"]).groupby(found["nearest_label_m"] > 2000).median()
    assert widths[True] > 1.5 * (found["high"] - found["low"])[found["points"] > 0].median()
    # Random folds alone would state a quarter of this error.
    assert found.attrs["error"] == pytest.approx(((found["prediction"] - truth) ** 2).mean() ** 0.5, rel=0.4)
    assert found.attrs["unchecked"] == pytest.approx(
        (found["nearest_label_m"] > found.attrs["checked_m"]).mean(), abs=0.01
    )


def test_far_folds_match_the_distances_that_they_are_given():
    cells = disk(25)
    for wanted_m in (700, 2000):
        fold = matching_folds(cells, np.random.default_rng(0).uniform(0.5, 1.5, 500) * wanted_m, 5)
        tested_m = np.concatenate([nearest_m(cells[fold != each], cells[fold == each]) for each in range(5)])
        assert np.mean(tested_m) == pytest.approx(wanted_m, rel=0.35)


def test_a_dense_map_is_checked_by_random_folds_alone_and_offers_kriging_only_where_it_is_better(town):
    by_noise = mapped("town", embedder=lambda lat, lon: np.sin(1e6 * np.column_stack([lat, lon])), model="ridge").attrs
    assert by_noise["kriging_error"] < 0.5 * by_noise["error"]
    assert by_noise["kriging_command"].startswith("obsr run town") and "--model kriging" in by_noise["kriging_command"]
    kriged = mapped("town", model="kriging").attrs
    assert kriged["error"] == pytest.approx(kriged["kriging_error"]) and kriged["unchecked"] < 0.02
    assert sum(band["items"] for band in kriged["by_distance"]) == kriged["labelled"]


@pytest.mark.parametrize(("embedder", "cause"), [("location", "position alone"), ("count", "no map features")])
def test_an_area_on_another_continent_is_refused(town, tmp_path, embedder, cause):
    area = write_area(tmp_path / "far.gpkg", -74, 40.7, -73.98, 40.72)
    with pytest.raises(ObsrError, match=f"5,1\\d\\d km from the nearest label.*{cause}"):
        mapped("town", {"area": area}, embedder=embedder, model="ridge")


def test_no_resolution_is_advised_that_would_be_refused():
    with pytest.raises(ObsrError, match="No resolution is coarse enough"):
        check_area(4e9, 9)


@pytest.fixture
def calls():
    cells = in_cells(disk(12))
    points = pd.concat([cells[cells["lon"] > LON]] * 5 + [cells[cells["lon"] <= LON][::4]])
    obsr.import_dataset("calls", points)
    return len(points)


def test_a_failed_model_is_never_scaled_into_a_map(calls):
    failing = DummyRegressor(strategy="constant", constant=1e-4)
    run = obsr.run("calls", embedder=lambda lat, lon: np.column_stack([lat, lon]), model=failing, empty="zero")
    with pytest.warns(UserWarning, match="failed to learn these counts"):
        found = obsr.predict(run["id"], model=failing)
    assert found["prediction"].max() < 0.01 and found.attrs["kriging_error"] < found.attrs["error"]


def test_the_network_learns_rare_counts():
    random, cells = np.random.default_rng(0), in_cells(disk(25))
    is_hot = cells["lon"] > LON + 0.04
    obsr.import_dataset("rare", cells.loc[cells.index.repeat(random.poisson(np.where(is_hot, 0.6, 0.03)))])
    found = mapped("rare", embedder="location", model="mlp", epochs=15)
    means = found["prediction"].groupby(is_hot).mean()
    assert means[True] > 4 * means[False]


def test_counts_add_up_over_a_larger_area(calls, tmp_path):
    area = write_area(tmp_path / "a.gpkg", LON - 0.08, LAT - 0.06, LON + 0.08, LAT + 0.06)
    found = mapped("calls", {"area": area}, model="kriging")
    assert found["prediction"].sum() == pytest.approx(calls) == found["points"].sum()


def test_a_cell_counts_by_its_points_and_intervals_hold_for_thin_and_thick_cells():
    random, cells = np.random.default_rng(0), in_cells(disk(22))
    rows = cells.loc[cells.index.repeat(random.choice([1, 4, 20], len(cells)))]
    rows["price"] = 100 * random.lognormal(0, 0.5, len(rows))
    lone = rows.index[~rows.index.duplicated(keep=False)][0]
    rows.loc[lone, "price"] = 2500
    obsr.import_dataset("rooms", rows, target="price")
    marking = pd.DataFrame({"cell": cells.index, "e0": cells.index == lone, "e1": random.normal(size=len(cells))})
    found = mapped("rooms", embedding=marking.astype({"e0": float}), model="ridge")

    assert found["points"].to_dict() == rows.groupby(level=0).size().to_dict()
    assert found["prediction"][lone] < 200
    held = found["label"].between(found["low"], found["high"]).groupby(found["points"]).mean()
    assert held.between(0.86, 0.94).all()


def test_only_cells_that_are_mostly_water_are_left_out(tmp_path):
    cells = disk(5)
    lake, canal = cells[[20, 60]]
    obsr.import_dataset("shore", in_cells(np.setdiff1d(cells, [lake, canal]), price=100.0), target="price")
    outlines = cells_to_polygons(np.array([lake, canal]))
    waters = [outlines[0].buffer(-1e-4), outlines[0].buffer(-2e-4), outlines[1].centroid.buffer(4e-4)]
    geopandas.GeoDataFrame({"natural": ["water"] * 3}, geometry=waters, crs=4326).to_file(tmp_path / "w.geojson")
    obsr.attach_features("shore", tmp_path / "w.geojson")
    assert set(as_texts(cells)) - set(mapped("shore", model="mean").index) == set(as_texts(np.array([lake])))


def test_cells_within_labelled_polygons_are_not_unusual():
    obsr.import_dataset("uses", made_up.districts(), target="use")
    found = mapped("uses", embedder="location", model="ridge")
    assert not found["unusual"][found["points"] > 0].any() and found["unusual"].mean() < 0.05


def test_a_map_learns_from_the_rows_that_the_paper_trims():
    found = mapped("king_county", model="mean")
    assert found["points"].sum() > 21_000 and found["label"].max() > 3e6
    assert obsr.get_cells("king_county")["target"].max() < 1e6


def test_a_geopackage_names_its_target_and_brings_its_colours(town, tmp_path):
    run = obsr.run("town", model="neighbours")["id"]
    for _ in range(2):
        found = obsr.predict(run, out=tmp_path / "map.gpkg")
    facts = pyogrio.read_info(tmp_path / "map.gpkg", layer="prediction")["layer_metadata"]
    assert facts["run"] == run and "price" in facts["target"].lower() and run in facts["DESCRIPTION"]
    with closing(sqlite3.connect(tmp_path / "map.gpkg")) as database:
        (style,) = database.execute("SELECT f_table_name, useAsDefault, styleQML FROM layer_styles").fetchall()
    ranges = ElementTree.fromstring(style[2]).findall("renderer-v2/ranges/range")
    assert style[:2] == ("prediction", 1)
    assert [float(ranges[0].get("lower")), float(ranges[-1].get("upper"))] == found["prediction"].agg(
        ["min", "max"]
    ).tolist()
    assert shapely.is_valid(geopandas.read_file(tmp_path / "map.gpkg", layer="prediction").geometry).all()
