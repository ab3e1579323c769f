"""Classes, polygons, rasters and other columns as targets."""

import geopandas
import h3
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score

import obsr_core as obsr
from obsr_core import ObsrError
from obsr_core.datasets.filters import EVERYTHING
from obsr_core.datasets.store import open_dataset
from obsr_core.embedders.base import Embedding
from obsr_core.embedders.standardising import Standardiser, of_items
from obsr_core.grid.cells import cells_to_latlon
from obsr_core.items.polygons import Polygons
from tests.towns import CENTRE, Position, sales


def uses():
    rows = sales(3000)
    return rows.assign(
        use=np.select([rows.lon < -8.65, rows.lat > 41.16], ["park", "homes"], "shops"), rooms=rows.index % 4
    )


def squares(side=20, step=0.01):
    """Rents rise to the east."""
    north, east = np.divmod(np.arange(side**2), side)
    lat, lon = CENTRE[0] + step * north, CENTRE[1] + step * east
    columns = {"code": [f"{n:05}" for n in range(side**2)], "rent": 10.0 + east, "half": np.where(north < 10, "S", "N")}
    return geopandas.GeoDataFrame(columns, geometry=shapely.box(lon, lat, lon + step, lat + step), crs=4326)


def write_raster(path, values, step, **options):
    grid = {"crs": "EPSG:32629", "transform": rasterio.Affine(step, 0, 530_000, 0, -step, 4_560_000)} | options
    count, height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype="float32", **grid) as raster:
        raster.write(values.astype("float32"))
    return path


@pytest.mark.parametrize("model", ["ridge", "boosted", "mlp", "best", "neighbours", LogisticRegression()], ids=str)
def test_classes_are_learned_and_scored_as_scikit_learn_does(model):
    assert "3 classes" in obsr.import_dataset("uses", uses(), target="use")["notes"][0]
    run = obsr.run("uses", model=model, **({} if model == "neighbours" else {"embedder": Position()}))
    found = obsr.get_predictions(run["id"])
    assert run["macro_f1"] == pytest.approx(f1_score(found.truth, found.prediction, average="macro"))
    assert run["accuracy"] == pytest.approx(accuracy_score(found.truth, found.prediction))
    assert run["accuracy"] > 0.75
    np.testing.assert_allclose(found[["p(homes)", "p(park)", "p(shops)"]].sum(axis=1), 1, atol=1e-5)


def test_a_cell_has_its_commonest_class_and_each_class_gives_a_fifth():
    obsr.import_dataset("uses", rows := uses(), target="use")
    split = obsr.get_split("uses").set_index("id")
    votes = pd.crosstab(np.array([h3.latlng_to_cell(*at, 9) for at in zip(rows.lat, rows.lon, strict=True)]), rows.use)
    assert all(votes.loc[cell, label] == votes.loc[cell].max() for cell, label in split.label.items())
    sizes = pd.crosstab(split.label, split.side == "test")
    assert (abs(sizes[True] - sizes.sum(axis=1) / 5) <= 1).all()


def test_codes_are_classes_only_when_asked_and_submitted_classes_are_checked():
    obsr.import_dataset("numbers", uses(), target="rooms")
    obsr.import_dataset("codes", uses(), target="rooms", classes=True)
    assert (obsr.describe("numbers")["task"], list(obsr.describe("codes")["classes"])) == ("value", list("0123"))
    test = obsr.get_split("codes").query("side == 'test'")
    assert obsr.score("codes", test.assign(prediction=test.label.astype(int)))["macro_f1"] == 1
    with pytest.raises(ObsrError, match="no class, such as 7"):
        obsr.score("codes", test.assign(prediction=7))
    with pytest.raises(ObsrError, match="up to 100 classes"):
        obsr.import_dataset("names", uses().assign(use=lambda rows: "at " + rows.time.astype(str)), target="use")


def test_another_target_gives_what_its_own_import_gives_and_is_kept_apart():
    obsr.import_dataset("both", uses(), target="price")
    for column, metric in (("rooms", "rmse"), ("use", "macro_f1")):
        obsr.import_dataset(column, uses(), target=column)
        assert obsr.run("both", target=column, model="ridge")[metric] == obsr.run(column, model="ridge")[metric]
    assert obsr.run("both", target="price", model="ridge")["id"] == obsr.run("both", model="ridge")["id"]
    assert sorted(obsr.leaderboard().query("dataset == 'both'").target_column.fillna("")) == ["", "rooms", "use"]
    with pytest.raises(ObsrError, match=r"no target 'size'.*price.*rooms"):
        obsr.run("both", target="size")


def test_rows_without_the_other_target_are_counted():
    obsr.import_dataset("both", uses().assign(rooms=lambda rows: rows.rooms.where(rows.index >= 100)), target="price")
    with pytest.warns(UserWarning, match="100 of 3,000 rows have no usable rooms"):
        obsr.run("both", target="rooms", model="mean")


@pytest.mark.parametrize("ending", ["gpkg", "shp", "geojson", "parquet", "csv"])
def test_polygons_keep_their_ids_and_outlines_in_any_format(tmp_path, ending):
    rows, path = squares(5), tmp_path / f"squares.{ending}"
    if ending == "csv":
        rows.to_csv(path, index=False)
    elif ending == "parquet":
        rows.to_crs(3857).to_parquet(path)
    else:
        rows.to_crs(4326 if ending == "geojson" else 32629).to_file(path)
    assert obsr.import_dataset("squares", path, target="rent")["rows"] == obsr.describe("squares")["rows"] == 25
    split = obsr.get_split("squares").sort_values("id", ignore_index=True)
    assert (list(split.id), list(split.label)) == (list(rows.code), list(rows.rent))
    np.testing.assert_allclose(split.bounds, rows.bounds, atol=1e-7)


def test_a_polygon_has_the_mean_of_its_cells_by_area():
    obsr.import_dataset("squares", rows := squares(4), target="rent")
    items = Polygons.load(open_dataset("squares"), 10, EVERYTHING)
    cells = items.members.cells
    pooled = of_items(Embedding(cells, np.column_stack(cells_to_latlon(cells)).astype("float32"), ["y", "x"]), items)
    centres = shapely.centroid(rows.set_index("code").geometry[items.ids.to_pylist()].to_numpy())
    np.testing.assert_allclose(pooled.vectors, shapely.get_coordinates(centres)[:, ::-1], atol=5e-5)


def test_under_blocks_no_training_polygon_touches_a_test_polygon():
    obsr.import_dataset("squares", squares(), target="rent")
    split = obsr.get_split("squares", split="blocks")
    test, train = (split[split.side == side] for side in ("test", "train"))
    assert split.id.is_unique and len(train) > 50 and not train.intersects(test.union_all()).any()
    # The rent follows one coordinate, which by itself would be left out as its copy.
    run = obsr.run(
        "squares", embedder=lambda lat, lon: np.column_stack([lat + lon, lat - lon]), model="ridge", split="blocks"
    )
    assert run["r2"] > 0.95
    assert obsr.get_predictions(run["id"]).geometry.geom_equals(test.geometry, align=False).all()
    assert obsr.run("squares", target="half", model="neighbours")["accuracy"] > 0.9


def test_polygons_that_repeat_are_joined_or_refused():
    rows = squares(4)
    assert obsr.import_dataset("parts", rows.assign(code=rows.rent.astype(str)), target="rent", id="code")["rows"] == 4
    with pytest.raises(ObsrError, match="different values"):
        obsr.import_dataset("clash", rows.assign(code="a"), target="rent", id="code")
    with pytest.raises(ObsrError, match="Keep one row for each polygon"):
        obsr.import_dataset("years", pd.concat([rows, rows.assign(rent=1)], ignore_index=True), target="rent")
    with pytest.raises(ObsrError, match=r"--target, from: code, rent"):
        obsr.import_dataset("bare", rows)


def test_the_counties_are_built_in():
    about = obsr.describe("us_counties")
    assert (about["rows"], about["resolution"], about["kind"]) == (3081, 5, "polygons")


@pytest.mark.parametrize(("step", "repeat", "resolution"), [(100, 1, 9), (500, 1, 8), (1000, 1, 7), (100, 10, 7)])
def test_a_raster_is_no_finer_than_its_measurement(tmp_path, step, repeat, resolution):
    values = np.random.default_rng(0).uniform(1, 2, (1, 12, 12)).repeat(repeat, 1).repeat(repeat, 2)
    obsr.import_dataset("heat", write_raster(tmp_path / "heat.tif", values, step), target=None)
    assert obsr.describe("heat")["resolution"] == resolution
    with pytest.warns(UserWarning, match=f"about {step * repeat:,} m across"):
        obsr.run("heat", model="mean", resolution=11)


def test_a_raster_has_bands_nodata_and_classes(tmp_path):
    values = np.stack([np.full((30, 30), 5.0), np.tile(np.repeat([10.0, 20, 30], 10), (30, 1))])
    values[:, :3] = -9999
    path = write_raster(tmp_path / "two.tif", values, 100, nodata=-9999)
    with pytest.raises(ObsrError, match=r"bands: 1, 2\. Choose the target with --band"):
        obsr.import_dataset("two", path)
    assert obsr.import_dataset("flat", path, band=1)["dropped"] == {"pixels without data": 90}
    assert obsr.describe("flat")["target"] == {"min": 5, "mean": 5, "max": 5}
    obsr.import_dataset("cover", path, band=2, classes=True)
    assert list(obsr.describe("cover")["classes"]) == ["10", "20", "30"]
    (tmp_path / "cut.tif").write_bytes(path.read_bytes()[:300])
    with pytest.raises(ObsrError, match=r"cut\.tif"):
        obsr.import_dataset("cut", tmp_path / "cut.tif", band=1)


def test_a_sliver_of_a_rare_tag_in_training_cannot_blow_up_a_polygons_vector():
    values = np.append(np.zeros(99), [1e-6, 1]).astype(np.float32)[:, None]
    embedding = Embedding(np.arange(101, dtype=np.uint64), values, ["rare"])
    scaled = Standardiser.fit(embedding, embedding.cells[:100], pooled=True).apply(embedding, embedding.cells[-2:])
    assert scaled.ravel() == pytest.approx([99**0.5, 10], rel=1e-3)


def test_a_tie_between_classes_favours_neither_and_does_not_depend_on_the_order_of_rows():
    places = pd.DataFrame(
        map(h3.cell_to_latlng, h3.grid_disk(h3.latlng_to_cell(*CENTRE, 9), 12)), columns=["lat", "lon"]
    )
    elsewhere = pd.DataFrame({"lat": [CENTRE[0] + 0.1] * 500, "lon": CENTRE[1], "use": "homes"})
    rows = pd.concat([places.assign(use="homes"), places.assign(use="park"), elsewhere], ignore_index=True)
    labels = []
    for name, ordered in (("first", rows), ("second", rows[::-1])):
        obsr.import_dataset(name, ordered, target="use")
        labels.append(obsr.get_split(name).set_index("id").label)
    assert labels[0].equals(labels[1])
    assert (labels[0] == "park").mean() == pytest.approx(0.5, abs=0.07)
