"""Values, positions and times as R, portals, databases and loggers write them."""

import json

import geopandas
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from pyproj import CRS

from obsr_core import api
from obsr_core.errors import ObsrError
from tests.importing.helpers import INPUTS, load, noted, points, save, table, track
from tests.importing.test_cases import obsr

# 41.15, -8.61 in Web Mercator.
MERCATOR = (-958460.8157, 5034491.8905)


def positions():
    return table()[["lat", "lon"]].round(5).to_numpy().tolist()


def times():
    return [str(time) for time in table().time]


@pytest.mark.parametrize("word", ["NA", "\\N", "None", "-1"])
def test_a_word_for_missing_is_no_trip(word):
    report = load(pd.concat([track("1"), track(word, 3, "2024-05-02")]), id="trip")
    assert (table().id.tolist(), report["dropped"]) == (["1"], {"fixes without a trip id": 3})
    assert noted(report, repr(word))


def test_words_for_missing_may_fill_most_of_any_column():
    report = load(
        "lat,lon,price,time,category,city\n41.15,-8.61,5,2024-05-14,None,Nan\n"
        + "41.16,-8.61,6,NA,NULL,#N/A\n" * 2
        + "NA,NA,NA,NA,a,b\n" * 4,
        target="price",
        time="time",
    )
    assert report["dropped"] == {"rows without a usable position": 4}
    assert table()[["category", "city"]].fillna("").to_numpy().tolist() == [["None", "Nan"], ["", ""], ["", ""]]


def test_a_sure_placeholder_is_dropped_and_a_doubtful_one_names_the_flag():
    path = save("a.csv", points(5).assign(price=[10, 12, -999, 9999, 11]))
    with pytest.raises(ObsrError, match="--missing=9999"):
        load(path, target="price")
    report = load(path, target="price", missing="none")
    assert report["dropped"] == {"rows with the placeholder -999 for a value": 1}
    obsr("import", "mine", path, "--target", "price", "--missing", "9999", "--missing", "-999", "--replace")
    assert table().value.tolist() == [10, 12, 11]


def test_nines_among_their_neighbours_are_values():
    report = load(points(4).assign(price=[-999, -900, 850, 999]), target="price")
    assert (report["rows"], report["notes"]) == (4, [])


def test_a_named_missing_value_is_found_in_typed_columns():
    api.import_dataset("mine", points(3).assign(price=[0.0, 10, 0.5]), target="price", missing=0)
    assert table().value.tolist() == [10, 0.5]


@pytest.mark.parametrize("position", [(-1, -1), (-999, -999), (90, -120.5), (0, -8.61)])
def test_placeholder_positions_are_dropped_however_many(position):
    report = load(pd.concat([points(4), points(6).assign(lat=position[0], lon=position[1])]))
    assert (report["rows"], report["dropped"]) == (4, {"rows without a usable position": 6})
    assert noted(report, "placeholder")


def test_round_positions_are_real_at_greenwich_and_on_a_grid():
    assert load("lat,lon\n51.48,0\n51.49,0.01\n")["rows"] == 2
    assert load("lat,lon\n10,10\n10,20\n20,10\n0,20\n")["rows"] == 4


def test_reused_trip_ids_are_pointed_out():
    days = pd.concat([track(), track(start="2024-05-02 10:00")])
    assert noted(load(days, id="trip"), "--cut-gaps")
    assert not noted(load(days, id="trip", cut_gaps=60), "--cut-gaps")
    assert table().duration_s.tolist() == [240, 240]
    assert noted(load(pd.concat([track(), track(at=(41.2, -8.5))]), id="trip"), "two places at once")


@pytest.mark.parametrize(
    ("content", "right"),
    [
        ("lat,a,lon,b\n33.9,S,70.6,W\n", [-33.9, -70.6]),
        ("lat,lon,Lat Dir,Lon Dir\n33.9,151.2,south,east\n", [-33.9, 151.2]),
        ("lat,lon,E/W\n47.6,-122.3,W\n", [47.6, -122.3]),
        ("lat,lon,heading\n52.5,13.4,W\n", [52.5, 13.4]),
    ],
)
def test_hemisphere_columns_give_the_sign(content, right):
    load(content)
    assert positions() == [right]


@pytest.mark.parametrize(
    ("column", "value", "crs"),
    [
        (".geo", '{"geodesic":false,"type":"Point","coordinates":[-8.61,41.15]}', None),
        ("Location", "1 Main St\n(41.15, -8.61)", None),
        ("location", "{'longitude': '-8.61', 'latitude': '41.15'}", None),
        ("coordinates", "[-8.61, 41.15]", None),
        ("coordinates", "-8.61,41.15", "OGC:CRS84"),
        ("lon_lat", "-8.61 41.15", None),
        ("Lat/Long", "41.15, -8.61", None),
        ("geometry", "c(-8.61, 41.15)", None),
        ("geom", "SRID=3857;POINT({} {})".format(*MERCATOR), None),
        ("geom", shapely.to_wkb(shapely.set_srid(shapely.Point(MERCATOR), 3857), True, include_srid=True), None),
    ],
)
def test_a_position_in_one_column(column, value, crs):
    load(pd.DataFrame({column: [value], "price": 1}), crs=crs)
    assert positions() == [[41.15, -8.61]]


def test_geojson_with_its_coordinates_in_quotes():
    load(save("a.geojson", '{"type": "Feature", "geometry": {"type": "Point", "coordinates": ["-8.61", "41.15"]}}'))
    assert positions() == [[41.15, -8.61]]


def test_a_no_break_space_in_an_id_makes_no_second_trip():
    load(track(["van\u00a01", *["van 1"] * 4]), id="trip")
    assert table()[["id", "duration_s"]].to_numpy().tolist() == [["van 1", 240]]


def test_an_order_that_only_custom_settles_is_named():
    assert noted(load('location,n\n"41.15, -8.61",1\n'), "--crs OGC:CRS84")


def test_parquet_names_its_crs_in_the_column(tmp_path):
    about = {
        "ARROW:extension:name": "geoarrow.wkb",
        "ARROW:extension:metadata": json.dumps({"crs": CRS(3857).to_json_dict()}),
    }
    schema = pa.schema([pa.field("shape", pa.binary(), metadata=about)])
    pq.write_table(pa.table([[shapely.Point(MERCATOR).wkb]], schema=schema), tmp_path / "a.parquet")
    load(tmp_path / "a.parquet")
    assert positions() == [[41.15, -8.61]]


def test_parquets_own_geometry_type_names_its_crs():
    load(INPUTS / "native_geometry_crs.parquet")
    assert positions()[0] == pytest.approx([51.5, -0.12], abs=1e-4)


@pytest.mark.parametrize("start", ["", "\x1e"])
def test_geojson_with_a_feature_a_line(start):
    feature = json.dumps({"type": "Feature", "geometry": {"type": "Point", "coordinates": [-8.61, 41.15]}})
    load(save("a.geojson", f"{start}{feature}\n" * 2))
    assert positions() == [[41.15, -8.61]] * 2


@pytest.mark.parametrize(
    ("header", "row", "named"),
    [
        ("REPORT DATE,CRASH DATE,CRASH TIME", "06/20/2024,05/14/2024,8:35", "CRASH TIME"),
        ("date,time", "2024-05-14T00:00:00.000,08:35", None),
        ("DATE OCC,TIME OCC", "05/14/2024 12:00:00 AM,835", "DATE OCC"),
        ("pickupDate,pickupTime", "20240514,083500", "pickupTime"),
        ("date,time", "45426,1899-12-30 08:35:00", None),
        ("a,b", "14.05.2024,8:35 AM", "a+b"),
    ],
)
def test_date_and_time_in_two_columns(header, row, named):
    load(f"lat,lon,{header}\n41.15,-8.61,{row}\n", time=named)
    assert times() == ["2024-05-14 08:35:00"]


def test_a_time_of_day_between_two_dates_asks_which():
    with pytest.raises(ObsrError, match=r"start_date, end_date.*DATE\+time"):
        load("lat,lon,start_date,end_date,time\n41.15,-8.61,2024-05-14,2024-05-15,8:35\n", time="time")


def test_a_geopackage_keeps_the_local_clock(tmp_path):
    fixes = track().assign(time=lambda frame: frame.time.dt.tz_localize("+02:00"))
    shapes = geopandas.points_from_xy(fixes.lon, fixes.lat)
    geopandas.GeoDataFrame(fixes[["trip", "time"]], geometry=shapes, crs=4326).to_file(tmp_path / "a.gpkg")
    load(tmp_path / "a.gpkg", id="trip")
    assert (times(), table().start_s[0]) == (["2024-05-01 10:00:00"], pd.Timestamp("2024-05-01 08:00Z").timestamp())


@pytest.mark.parametrize("row", ["7,14052024 0835,-8.61,41.15", "7;14052024 0835;-8,61;41,15"])
def test_a_file_without_a_header(row):
    path = save("a.txt", f"{row}\n" * 2)
    with pytest.raises(ObsrError, match="--no-header"):
        load(path)
    obsr("import", "mine", path, "--no-header", "--lon", 3, "--lat", 4, "--time", 2, "--time-format", "%d%m%Y %H%M")
    assert (positions(), times()) == ([[41.15, -8.61]] * 2, ["2024-05-14 08:35:00"] * 2)
