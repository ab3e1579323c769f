"""The same points in every format and CRS."""

import gzip
import uuid
from datetime import date

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from obsr_core.errors import ObsrError
from tests.importing.helpers import describe, load, noted, points, save, save_zip, table, track

POINTS = points().assign(price=lambda frame: frame.price / 100 + 0.234, category="São João")
SHAPES = geopandas.GeoDataFrame(
    POINTS[["price", "category"]], geometry=geopandas.points_from_xy(POINTS.lon, POINTS.lat), crs=4326
)


def zipped_shapefile(path):
    SHAPES.to_crs(3763).to_file(path.with_suffix(".shp"))
    parts = {f"export/{part.name}": part.read_bytes() for part in path.parent.glob("a.*")}
    save_zip(path.name, parts | {"readme.txt": "Hello", "__MACOSX/export/._a.shp": "junk"}).rename(path)


WRITERS = {
    "a.tsv": lambda path: POINTS.to_csv(path, sep="\t"),
    "A.CSV": POINTS.to_csv,
    "a.csv.gz": POINTS.to_csv,
    "a.csv.zip": POINTS.to_csv,
    "a.xlsx": lambda path: POINTS.to_excel(path, startrow=2, startcol=1, index=False),
    "a.parquet": POINTS.astype({"category": "category"}).to_parquet,
    "wkb.parquet": SHAPES.to_parquet,
    "geoarrow.parquet": lambda path: SHAPES.to_parquet(path, geometry_encoding="geoarrow"),
    "utm.geoparquet": SHAPES.to_crs(32629).to_parquet,
    "a.geojson": SHAPES.to_file,
    "mercator.geojson": SHAPES.to_crs(3857).to_file,
    "a.gpkg": SHAPES.to_crs(3763).to_file,
    "a.shp": SHAPES.to_file,
    "a.zip": zipped_shapefile,
    "wkt.csv": SHAPES.to_csv,
    "hex.csv": SHAPES.to_wkb(hex=True).to_csv,
}


def check_points():
    found = table()
    np.testing.assert_allclose(found[["lat", "lon", "value"]], POINTS[["lat", "lon", "price"]], rtol=0, atol=1e-7)
    assert set(found.category) == {"São João"}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_points(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert load(tmp_path / name, target="price")["dropped"] == {}
    check_points()


@pytest.mark.parametrize("crs", ["EPSG:32629", "3763"])
def test_projected_columns_are_converted(crs):
    projected = SHAPES.to_crs(int(crs.removeprefix("EPSG:"))).geometry
    load(POINTS[["price", "category"]].assign(easting=projected.x, northing=projected.y), target="price", crs=crs)
    check_points()


@pytest.mark.parametrize(
    ("content", "crs", "cause"),
    [
        ("x,y\n532700,4555500\n", None, "not degrees.*--crs"),
        ("x,y\n4555500,532700\n", "EPSG:32629", "swapped"),
        ("x,y\n-8.61,41.15\n", "EPSG:32629", "in degrees, but its CRS"),
        ("x,y\n9532700,94555500\n", "EPSG:27700", "outside the area"),
        ("x,y\n1,2\n", "EPSG:1", "not a known CRS"),
        ("x,y\n1,2\n", "EPSG:4978", "not a CRS of map positions"),
        ("lat,lon\n41.15,351.39\n", None, "0 to 360"),
        ("wkt\nPOINT (47.6 -122.3)\n", None, "swapped"),
        ('wkt\n"LINESTRING (-8.6 41.1, -8.5 41.2)"\n', None, "LineString shapes"),
    ],
)
def test_wrong_coordinates_are_explained(content, crs, cause):
    with pytest.raises(ObsrError, match=cause):
        load(content, crs=crs)


def test_swapped_coordinates_that_are_still_valid_get_a_note():
    assert noted(load(points(), lat="lon", lon="lat"), "swapped")
    assert load(points())["notes"] == []


def test_points_on_both_sides_of_the_180th_meridian_are_one_area():
    report = load("lat,lon\n" + "".join(f"-16.8,{lon}\n" for lon in (179.95, 179.99, -179.99, -179.96)))
    about = describe()
    assert (report["dropped"], about["cities"], about["cells"]) == ({}, [], 4)
    assert about["bounds"] == [179.95, -16.8, -179.96, -16.8]


def test_far_apart_cities_are_kept_and_a_stray_is_not():
    rows = pd.concat([points(30), points(30, (-37.81, 144.96)), points(1, (48.85, 2.35))])
    assert load(rows)["dropped"] == {"stray rows, far from the rest": 1}
    assert table().city.value_counts().tolist() == [30, 30]
    assert load(rows, keep_strays=True)["rows"] == 61


def test_named_degrees_win_over_an_x_and_y():
    load("x,y,Lat (deg),Lon (deg)\n1,2,41.15,-8.61\n")
    assert table()[["lat", "lon"]].to_numpy().tolist() == [[41.15, -8.61]]


def test_values_are_trimmed_by_a_city_column_only_where_it_is_named():
    rows = points(22).assign(city=["Porto"] * 11 + ["Gaia"] * 11)
    load(rows, target="price", trim=10)
    assert table().value.tolist() == list(range(400, 1901, 100))
    load(rows, target="price", trim=10, city="city")
    assert table().value.tolist() == [*range(200, 1001, 100), *range(1300, 2101, 100)]


def test_half_an_emoji_in_geojson_costs_one_letter():
    load(save("a.geojson", SHAPES.to_json().replace("Jo", "\\ud83d")))
    assert table().category[0] == "São ?ão"


def test_a_workbook_with_notes_finds_its_data_and_asks_between_two_tables(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["Made up"]}).to_excel(book, sheet_name="Notes")
        POINTS.assign(date=date(2024, 2, 1)).to_excel(book, sheet_name="2024")
    load(path, target="price")
    check_points()
    assert str(table().time[0]) == "2024-02-01 00:00:00"
    with pd.ExcelWriter(path, mode="a") as book:
        POINTS[:3].to_excel(book, sheet_name="2025")
    with pytest.raises(ObsrError, match=r"2024, 2025.*--layer"):
        load(path)
    assert load(path, layer="2025")["rows"] == 3


def test_a_number_cell_among_text_cells_keeps_its_decimals(tmp_path):
    POINTS[:3].assign(price=[1.234, "1.234,5", "2,5"]).to_excel(tmp_path / "a.xlsx")
    load(tmp_path / "a.xlsx", target="price")
    assert table().value.tolist() == [1.234, 1234.5, 2.5]


def test_long_whole_ids_in_a_workbook_keep_their_digits(tmp_path):
    track(12345678901234).to_excel(tmp_path / "a.xlsx")
    load(tmp_path / "a.xlsx", id="trip")
    assert table()[["id", "duration_s"]].to_numpy().tolist() == [["12345678901234", 240]]


def test_a_geopackage_with_two_layers_asks_which(tmp_path):
    SHAPES.to_file(path := tmp_path / "a.gpkg", layer="all")
    SHAPES[:3].to_file(path, layer="few")
    with pytest.raises(ObsrError, match=r"all, few.*--layer"):
        load(path)
    assert load(path, layer="few")["rows"] == 3


def test_attributes_of_any_parquet_type_become_text(tmp_path):
    columns = {
        "lat": [41.15],
        "lon": [-8.61],
        "category": [b"shop"],
        "key": pa.array([uuid.UUID(int=255).bytes], pa.uuid()),
        "digest": pa.array([b"\xff\x00"], pa.binary(2)),
        "list": [[1, 2]],
        "gap": [np.nan],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    load(tmp_path / "a.parquet")
    found = table().fillna({"a3": "empty"}).loc[0, ["category", "a0", "a1", "a2", "a3"]]
    assert found.tolist() == ["shop", "00000000-0000-0000-0000-0000000000ff", "ff00", "[1, 2]", "empty"]


def test_a_feature_without_a_geometry_is_counted():
    shapes = SHAPES.copy()
    shapes.loc[:1, "geometry"] = [None, shapely.Point()]
    report = load(save("a.geojson", shapes.to_json()[:-1] + ', "crs": {"properties": null}}'))
    assert (report["rows"], report["dropped"]) == (10, {"rows without a usable position": 2})


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.geojson", "a.gpkg", "a.csv.gz", "a.csv.zip"])
def test_a_file_that_was_cut_short_is_refused(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ObsrError, match="damaged"):
        load(path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.docx", "text", "formats are"),
        ("a.pdf.gz", gzip.compress(b"text", mtime=0), "formats are"),
        ("a.json", '[{"lat": 1}]', "not GeoJSON"),
        ("a.gpkg", "lat,lon\n1,2\n", "not a GeoPackage"),
        ("a.shp", b"\x00\x00\x27\x0a" + bytes(96), "shx and .dbf"),
    ],
    ids=["docx", "gz", "json", "gpkg", "shp"],
)
def test_a_file_of_another_kind_is_refused(name, content, cause):
    with pytest.raises(ObsrError, match=cause):
        load(save(name, content))
