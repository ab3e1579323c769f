"""Maps of a whole area, their intervals and their reasons."""

import json

import geopandas
import h3
import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.neighbors import KNeighborsRegressor
from typer.testing import CliRunner

import obsr_core as obsr
from obsr_core import ObsrError
from obsr_core.cli import app
from obsr_core.datasets.study_area import filled
from obsr_core.grid.cells import centre_children
from tests import towns
from tests.towns import CENTRE, as_cells, as_texts, disk, sales
from tests.ui import made_up


def mapped(name, predict=(), **options):
    return obsr.predict(obsr.run(name, **options)["id"], **dict(predict)).set_index("cell")


def in_cells(cells, **columns):
    return pd.DataFrame(map(h3.cell_to_latlng, as_texts(cells)), as_texts(cells), ["lat", "lon"]).assign(**columns)


def write_area(path, west, south, east, north):
    geopandas.GeoSeries([shapely.box(west, south, east, north)], crs=4326).to_crs(3857).to_file(path)
    return path


def test_the_area_fills_gaps_and_spreads_neither_outwards_nor_between_towns():
    whole = np.union1d(disk(8), disk(8, (CENTRE[0] + 1, CENTRE[1])))
    assert np.array_equal(filled(np.setdiff1d(whole, disk(1))), whole)


def test_a_centre_child_is_the_one_of_h3():
    cells = as_texts(disk(1))
    assert as_texts(centre_children(as_cells(cells))) == [h3.cell_to_center_child(cell) for cell in cells]


@pytest.mark.parametrize("ending", [".gpkg", ".parquet", ".geojson", ".csv"])
def test_each_format_reads_back_with_its_crs_and_values(town, tmp_path, ending):
    made = mapped("town", {"out": (path := tmp_path / f"map{ending}")}, model="neighbours")
    read = {".parquet": geopandas.read_parquet, ".csv": pd.read_csv}.get(ending, geopandas.read_file)(path)
    for column in ("prediction", "low", "high", "label", "unusual"):
        np.testing.assert_allclose(read[column].astype(float), made[column].astype(float))
    if ending != ".csv":
        assert read.crs.to_epsg() == 4326
        read = read.assign(
            lat=shapely.get_y(centres := shapely.centroid(read.geometry.array)), lon=shapely.get_x(centres)
        )
    assert [h3.latlng_to_cell(*at, 9) for at in zip(read["lat"], read["lon"], strict=True)] == list(read["cell"])
    # The price is 300, and 100 more for each 0.04° to the east.
    assert (read["prediction"] - 300 - 2500 * (read["lon"] - CENTRE[1])).abs().median() < 5


def test_intervals_cover_hidden_skewed_prices_and_widen_where_they_scatter():
    random, cells = np.random.default_rng(0), in_cells(disk(30))
    east = (cells["lon"] > CENTRE[1]).to_numpy()
    cells["price"] = 100 * random.lognormal(0, np.where(east, 0.6, 0.1))
    hidden = random.random(len(cells)) < 0.3
    obsr.import_dataset("seen", cells[~hidden], target="price")
    found = mapped("seen", model="neighbours").join(cells[hidden], how="inner")
    assert len(found) > 0.9 * hidden.sum() and found["label"].isna().all()
    for _, side in found.groupby(found["lon"] > CENTRE[1]):
        assert 0.84 < side["price"].between(side["low"], side["high"]).mean() < 0.95
    widths = (found["high"] - found["low"]).groupby(found["lon"] > CENTRE[1]).median()
    assert widths[True] > 3 * widths[False]


def test_a_map_of_counts_learns_its_zeros_and_adds_up():
    cells = in_cells(disk(12))
    busy, quiet = cells[cells["lon"] > CENTRE[1]], cells[cells["lon"] <= CENTRE[1]][::4]
    obsr.import_dataset("calls", points := pd.concat([busy] * 5 + [quiet]))
    found = mapped("calls", embedder="location", model="boosted")
    assert found["prediction"].sum() == pytest.approx(len(points), rel=0.02)
    assert found["prediction"][found["label"] == 0].median() < 0.6 and found["low"].min() == 0


def test_empty_cells_as_zeros_are_a_contest_of_their_own(town):
    usual, zeros = (obsr.run("crowd", model="neighbours", **options) for options in ({}, {"empty": "zero"}))
    assert usual["id"] != zeros["id"] == obsr.run("crowd", model="neighbours", empty="zero")["id"]
    assert usual["id"] == obsr.run("crowd", model="neighbours", empty="skip")["id"]
    assert len(obsr.get_split("crowd", empty="zero")) > len(obsr.get_split("crowd"))
    assert len(obsr.leaderboard()) == 2
    assert "empty cells as zeros" in CliRunner().invoke(app, ["leaderboard"], env={"COLUMNS": "250"}).output
    with pytest.raises(ObsrError, match="for counts of points"):
        obsr.run("town", model="mean", empty="zero")


@pytest.mark.parametrize("model", ["neighbours", "ridge", "best"])
def test_classes_of_polygons_get_probabilities_in_every_cell(model):
    obsr.import_dataset("uses", made_up.districts(), target="use")
    found = mapped("uses", model=model)
    chances = found[[f"p({use})" for use in made_up.USES]]
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert (chances.idxmax(axis=1) == "p(" + found["prediction"] + ")").all()
    assert (found["prediction"] == found["label"]).mean() > 0.6
    assert len(found) > 5 * made_up.SIDE**2 and "learned from polygons" in found.attrs["notes"][0]


def test_another_area_is_mapped_and_its_far_cells_are_unusual(town, tmp_path):
    area = write_area(tmp_path / "area.gpkg", -8.63, 41.15, -8.45, 41.17)
    found = mapped("town", {"area": area}, embedder="location", model="ridge")
    assert found.union_all().contains(shapely.box(-8.63, 41.15, -8.45, 41.17))
    assert found["unusual"][found["nearest_label_m"] > 3000].all() and not found["unusual"][found["label"] > 0].any()


def test_another_town_is_mapped_by_its_own_features(town, tmp_path):
    obsr.import_dataset("twin", sales(seed=1).assign(lat=lambda rows: rows["lat"] + 1), target="price")
    features = json.loads(towns.write_map(path := tmp_path / "twin.geojson", seed=1).read_text())
    for feature in features["features"]:
        feature["geometry"]["coordinates"][1] += 1
    path.write_text(json.dumps(features))
    obsr.attach_features("twin", path)
    found = mapped("town", {"on": "twin"}, embedder="contextual", model="ridge")
    assert found.bounds["miny"].min() > 42 and found["label"].isna().all()
    assert found["prediction"].corr(found.bounds["minx"]) > 0.9


def test_an_own_embedding_is_asked_again_for_the_cells_that_it_lacks():
    obsr.import_dataset("few", sales(250), target="price")
    run = obsr.run("few", embedder=towns.Position(), model="ridge")
    with pytest.warns(UserWarning, match="cells have no vector"):
        found = obsr.predict(run["id"])
    assert found["unusual"][found["label"].isna()].all()
    found = obsr.predict(run["id"], embedding=towns.Position())
    assert found["prediction"].corr(found.bounds["minx"]) > 0.99 and found["unusual"].mean() < 0.1


def test_what_cannot_be_mapped_is_refused_and_writes_nothing(town, tmp_path):
    run, out = obsr.run("town", model="mean")["id"], tmp_path / "map.gpkg"
    sales(5).to_csv(points := tmp_path / "points.csv")
    faults = [
        (run, {"area": write_area(tmp_path / "wide.gpkg", -10, 36, 0, 44)}, r"limit is 500,000.*--resolution 7"),
        (run, {"area": points}, "holds no polygon"),
        (run, {"out": tmp_path / "map.shp"}, r"ends in \.gpkg"),
        (obsr.run("rides", model="straight")["id"], {}, "about trips"),
        (obsr.run("town", model=KNeighborsRegressor())["id"], {}, "not one of ours"),
    ]
    for run_id, options, cause in faults:
        with pytest.raises(ObsrError, match=cause):
            obsr.predict(run_id, **{"out": out} | options)
    assert not list(tmp_path.glob("map*"))


def test_reasons_are_named_in_the_users_terms(town):
    def reasons(embedder, model="ridge"):
        return obsr.explain(obsr.run("town", embedder=embedder, model=model)["id"]).set_index("name")

    tags = reasons("contextual")
    assert tags.index[-1] == "amenity=bank" and tags["importance"].iloc[-1] < 0.02 < tags["importance"].iloc[1]
    joined = reasons(["location", towns.Noise(0)])
    assert len(joined) == 2 and joined.index[0] == "position" and joined["importance"].iloc[1] < 0.01
    assert set(reasons("location", "best").index) == {"position", "nearby labels"}
    signs = {tag["name"]: np.sign(tag["correlation"]) for tag in reasons("multiscale")["goes_with"].iloc[0]}
    assert signs == {"amenity=cafe": 1, "amenity=school": -1}


def test_a_cells_pushes_add_up_to_its_distance_from_the_mean(town):
    run = obsr.run("town", embedder="contextual", model="ridge")["id"]
    found = obsr.predict(run).set_index("cell")["prediction"]
    pushes = obsr.explain(run, cell=found.idxmax()).set_index("name")["push"]
    assert pushes["amenity=cafe"] > 0 and pushes["amenity=school"] > 0
    assert pushes.sum() == pytest.approx(found.max() - found.mean(), abs=3)
    with pytest.raises(ObsrError, match="no cell of this run's map"):
        obsr.explain(run, cell="nowhere")


def test_a_map_from_few_labels_says_that_its_intervals_are_rough():
    obsr.import_dataset("few", sales(16), target="price")
    with pytest.warns(UserWarning, match="from only 16 labels"):
        mapped("few", model="neighbours")
