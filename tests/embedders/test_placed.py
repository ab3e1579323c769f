"""Embeddings that come as tables of polygons, of positions, or of cells at another resolution."""

import geopandas
import h3
import numpy as np
import pandas as pd
import pytest
import shapely

import obsr_core as obsr
from obsr_core.embedders.opening import open_embedding
from obsr_core.embedders.own import NotCovered
from obsr_core.runs.store import open_run
from tests import towns
from tests.embedders.published import UTM, district_vectors, districts, positions
from tests.importing.helpers import save

CELLS = towns.disk(4)
CENTRES = np.array([h3.cell_to_latlng(cell) for cell in towns.as_texts(CELLS)])
SHAPES, VECTORS, GRID = districts(), district_vectors(), positions()
WITH_SHAPES = SHAPES[["zip", "geometry"]].merge(VECTORS)


@pytest.fixture(scope="module")
def by_area():
    outlines = [shapely.Polygon(np.fliplr(h3.cell_to_boundary(cell))) for cell in towns.as_texts(CELLS)]
    shared = shapely.area(shapely.intersection(np.array(outlines)[:, None], SHAPES.geometry.to_numpy()))
    assert ((shared > 0).sum(axis=1) > 1).any()
    return shared @ VECTORS[["east", "odd"]].to_numpy() / shared.sum(axis=1, keepdims=True)


def written(frame, path):
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_file(path)
    return path


@pytest.mark.parametrize("name", ["a.parquet", "a.gpkg", "a.geojson", "a.shp", None])
def test_polygons_are_weighted_by_area_from_a_file_of_their_own_or_another(tmp_path, by_area, name):
    shapes, whole = (
        written(frame.to_crs(UTM), tmp_path / f"{place}{name}") if name else frame.to_crs(UTM)
        for place, frame in enumerate([SHAPES[::-1], WITH_SHAPES])
    )
    for embedder in (open_embedding(save("a.csv", VECTORS), shapes, "zip"), open_embedding(whole, on="zip")):
        found = embedder.transform(CELLS)
        assert (found.columns, embedder.notes) == (["east", "odd"], ())
        np.testing.assert_allclose(found.vectors, by_area, atol=1e-4)


@pytest.mark.parametrize(
    ("ours", "theirs", "told"),
    [
        ("zip/" + VECTORS.zip, "zip/" + SHAPES.zip, None),
        ("zip/" + VECTORS.zip, SHAPES.zip, "zip/01001 is 01001"),
        (VECTORS.zip.astype(int), SHAPES.zip, "without leading zeros"),
        ("zip/" + VECTORS.zip, SHAPES.zip.astype(float), "zip/01001 is 1001"),
        (["1", "01", "001", *VECTORS.zip[3:]], ["1", "01", "001", *SHAPES.zip[3:]], None),
    ],
)
def test_ids_are_text_and_a_looser_join_is_told(by_area, ours, theirs, told):
    file = save("a.csv", VECTORS.drop(columns="zip").assign(place=ours))
    embedder = open_embedding(file, SHAPES.assign(zip=theirs), "place=zip")
    np.testing.assert_allclose(embedder.transform(CELLS).vectors, by_area, atol=1e-4)
    assert told in embedder.notes[0] if told else not embedder.notes


def test_only_the_dimensions_of_a_published_table_are_dimensions():
    features = {f"feature{place}": VECTORS.east * place for place in range(1, 11)}
    beside = {"system:index": range(20), "income": SHAPES.income, "population": 5, "latitude": 41, "longitude": -8}
    table = pd.DataFrame({**beside, "zip": VECTORS.zip, **features, ".geo": '{"type":"MultiPoint","coordinates":[]}'})
    embedder = open_embedding(save("a.csv", table), SHAPES, "zip")
    assert embedder.transform(CELLS).columns == list(features)
    assert "income" in str(embedder.notes) and "population" in str(embedder.notes)
    with pytest.raises(obsr.ObsrError, match="--shapes"):
        open_embedding(save("b.csv", table.drop(columns=["latitude", "longitude"])))


def test_earth_engines_own_polygons_are_read(by_area):
    table = VECTORS.drop(columns="zip").assign(
        **{"system:index": SHAPES.zip, ".geo": shapely.to_geojson(SHAPES.geometry)}
    )
    np.testing.assert_allclose(open_embedding(save("a.csv", table)).transform(CELLS).vectors, by_area, atol=1e-4)


@pytest.mark.parametrize("hole", [np.nan, -9999])
def test_a_polygon_without_data_stays_out_of_its_neighbours_means(hole):
    holed = VECTORS.copy()
    holed.loc[10, ["east", "odd"]] = hole
    embedder = open_embedding(holed, SHAPES, "zip")
    expected = open_embedding(VECTORS.drop(index=10), SHAPES, "zip").transform(CELLS)
    np.testing.assert_array_equal(embedder.transform(CELLS).vectors, expected.vectors)
    assert "1 of the 20 rows of The frame have no values" in embedder.notes[-1]


@pytest.mark.parametrize(
    ("table", "shapes", "on", "cause"),
    [
        (VECTORS, SHAPES, None, "--shapes needs --on"),
        (VECTORS, None, None, "add --on COLUMN, and --shapes FILE"),
        (VECTORS, SHAPES, "place", "no column 'place' for --on"),
        (VECTORS, SHAPES.set_geometry(SHAPES.representative_point()), "zip", "holds no polygons"),
        (VECTORS, SHAPES.to_crs(UTM).set_crs(None, allow_override=True), "zip", "not degrees.*with their CRS"),
        (VECTORS.assign(zip="zip/" + VECTORS.zip), SHAPES.assign(zip="geoId/" + SHAPES.zip), "zip", "no id in common"),
        (
            pd.concat([VECTORS, VECTORS.assign(odd=4)]),
            SHAPES,
            "zip",
            "repeated ids with different vectors, such as 01001",
        ),
        (GRID[:0], None, None, "a header but no rows"),
        (GRID.assign(lat=GRID.lon - 100, lon=GRID.lat), None, None, "swapped"),
    ],
)
def test_a_refusal_names_the_cause(table, shapes, on, cause):
    with pytest.raises(obsr.ObsrError, match=cause):
        open_embedding(save("a.csv", table), shapes, on)


POINTS = geopandas.GeoDataFrame(GRID[["e0", "e1"]], geometry=shapely.points(GRID.lon, GRID.lat), crs=4326)
LAYOUTS = {
    "plain.csv": GRID,
    "with_ids.csv": GRID.assign(id=range(5, len(GRID) + 5)).rename(columns={"lat": "Latitude", "lon": "lng"}),
    "row_numbers.csv": GRID.to_csv(),
    "decimal_commas.csv": GRID.to_csv(index=False, sep=";", decimal=","),
    "earth_engine.csv": GRID[["e0", "e1"]].assign(**{"system:index": 3, ".geo": shapely.to_geojson(POINTS.geometry)}),
    "projected.parquet": POINTS.to_crs(UTM),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_cell_has_the_mean_of_its_positions_or_else_the_nearest(tmp_path, name):
    layout = LAYOUTS[name]
    embedder = open_embedding(written(layout, tmp_path / name) if name.endswith("parquet") else save(name, layout))
    found = embedder.transform(CELLS)
    distances = [[h3.great_circle_distance(centre, at) for at in GRID[["lat", "lon"]].to_numpy()] for centre in CENTRES]
    assert found.columns == ["e0", "e1"]
    np.testing.assert_allclose(found.vectors, GRID[["e0", "e1"]].to_numpy()[np.argmin(distances, axis=1)], atol=1e-7)
    coarse = embedder.transform(towns.disk(1, resolution=7))
    means = GRID.groupby([h3.latlng_to_cell(row.lat, row.lon, 7) for row in GRID.itertuples()])[["e0", "e1"]].mean()
    np.testing.assert_allclose(coarse.vectors, means.loc[towns.as_texts(coarse.cells)], atol=1e-7)


def test_a_position_reaches_no_farther_than_the_tables_spacing():
    west = open_embedding(GRID.query("e1 < 0.0001")).transform(CELLS)
    east_m = (CENTRES[:, 1] - towns.CENTRE[1]) * 83_700
    assert west.covers(CELLS)[east_m < 350].all() and not west.covers(CELLS)[east_m > 450].any()


def test_a_table_of_cells_goes_up_by_means_and_down_by_parents():
    table = pd.DataFrame({"cell": towns.as_texts(CELLS), "e0": CENTRES[:, 0] - 41, "same": 0.1})
    embedder = open_embedding(table)
    means = table.groupby([h3.cell_to_parent(cell, 8) for cell in table.cell])["e0"].mean()
    coarse, fine = (embedder.transform(towns.disk(2, resolution=resolution)) for resolution in (8, 10))
    np.testing.assert_allclose(coarse.vectors[:, 0], means[towns.as_texts(coarse.cells)], rtol=1e-6)
    assert set(coarse.vectors[:, 1]) == {np.float32(0.1)}
    above = [h3.cell_to_parent(cell, 9) for cell in towns.as_texts(fine.cells)]
    np.testing.assert_allclose(fine.vectors[:, 0], table.set_index("cell").e0[above], rtol=1e-6)
    table.loc[30, "e0"] = -9999
    assert open_embedding(table).transform(coarse.cells).vectors.min() > 0


def test_a_table_keeps_its_resolution_unless_another_is_asked_for(town):
    coarse = obsr.embed("town", "location", resolution=8)
    own, asked = (obsr.run("town", embedding=coarse, model="ridge", resolution=each) for each in (None, 9))
    assert (own["resolution"], asked["resolution"]) == (8, 9)
    assert "takes the vector of its parent at 8" in open_run(asked["id"]).notes[0]
    stored = obsr.run("town", embedding=own["embedding"], model="ridge", resolution=9)
    assert stored["id"] == asked["id"]


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({"embedding": GRID}, "441 positions"),
        ({"embedding": VECTORS, "shapes": SHAPES, "on": "zip"}, "weighted by the area"),
    ],
)
def test_a_run_tells_its_coverage_and_method_and_another_city_is_refused(town, options, method):
    run = obsr.run("town", model="ridge", **options)
    note = open_run(run["id"]).notes[0]
    assert (run["dimensions"], run["r2"] > 0.9, "covers all" in note, method in note) == (2, True, True, True)
    with pytest.raises(NotCovered, match=r"latitude 41\.12 to 41\.20 and longitude -8\.67 to -8\.57, and king_county"):
        obsr.run("king_county", model="ridge", **options)


def test_the_target_is_no_dimension_of_a_table_of_positions(town):
    with pytest.warns(UserWarning, match="named like labels.*price"):
        assert (
            obsr.run(
                "town", embedding=towns.sales()[["lat", "lon", "price"]].assign(e0=towns.sales().lat), model="ridge"
            )["dimensions"]
            == 1
        )


@pytest.mark.parametrize("position", ["41.155;-8.615", "41,155;-8,615", "41.155°N;8.615°W"])
def test_degrees_have_no_thousands(tmp_path, position):
    (path := tmp_path / "a.csv").write_text(f"lat;lon;e0\n{position};0,5\n", encoding="utf-8")
    assert open_embedding(path).extent() == [-8.615, 41.155, -8.615, 41.155]
