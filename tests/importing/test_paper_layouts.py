"""The paper's seven datasets, read with no flags."""

import pandas as pd
import pytest

from obsr_core.errors import ObsrError
from tests.importing import layouts
from tests.importing.helpers import describe, load, noted, plt, points, save, save_zip, table, track

# Of 21 trips, the 5th to 95th percentile leaves out the shortest and the longest.
KEPT_STEPS = range(10, 29)


@pytest.mark.parametrize(
    ("name", "file", "make", "at"),
    [
        ("chicago_crime", "a.csv", layouts.chicago_api, layouts.CHICAGO),
        ("chicago_crime", "a.csv", layouts.chicago_export, layouts.CHICAGO),
        ("chicago_crime", "a.parquet", layouts.chicago_export, layouts.CHICAGO),
        ("sf_incidents", "a.csv", layouts.sf_api, layouts.SAN_FRANCISCO),
        ("sf_incidents", "a.csv", layouts.sf_export, layouts.SAN_FRANCISCO),
        ("sf_incidents", "a.parquet", layouts.sf_export, layouts.SAN_FRANCISCO),
        ("philadelphia_crime", "a.csv", layouts.philadelphia_api, layouts.PHILADELPHIA),
        ("philadelphia_crime", "a.csv", layouts.philadelphia_export, layouts.PHILADELPHIA),
    ],
)
def test_incidents_have_their_place_local_time_and_category(name, file, make, at):
    assert load(save(file, make()), name=name)["notes"] == []
    rows = table(name)
    assert rows[["lat", "lon"]].equals(points(21, at)[["lat", "lon"]])
    assert (set(rows.time.astype(str)), set(rows.category)) == ({"2022-03-04 17:30:00"}, {"THEFT"})


@pytest.mark.parametrize("file", ["kc_house_data.csv", "house_sales_king_county.parquet"])
def test_king_county_keeps_the_10th_to_90th_percentile_with_its_bounds(file):
    load(save(file, layouts.king_county()), name="king_county")
    rows = table("king_county")
    assert rows.value.tolist() == list(range(300, 1901, 100))
    assert (str(rows.time[0]), rows.category[0]) == ("2014-10-13 00:00:00", "98178")


@pytest.mark.parametrize("layout", ["publisher", "hub"])
def test_airbnb_is_trimmed_and_browsed_city_by_city(layout):
    paris, rome = layouts.airbnb(layouts.PARIS), layouts.airbnb(layouts.ROME).assign(price=lambda f: f.price * 100 + 2)
    if layout == "hub":
        load(save("a.parquet", pd.concat([paris.assign(city="Paris"), rome.assign(city="Rome")])), name="airbnb")
    else:
        load(paris, rome.assign(price=rome.price.map("${:,.2f}".format)), name="airbnb")
    prices = table("airbnb").groupby("city").value.agg(["min", "max"])
    assert prices.T.to_dict("list") == {"Paris": [200, 2000], "Rome": [20_002, 200_002]}
    assert describe("airbnb", city="rome")["rows"] == 19


@pytest.mark.parametrize(
    ("file", "make"),
    [
        ("train.csv", layouts.porto_polylines),
        ("a.parquet", layouts.porto_fixes),
        ("a.parquet", lambda: layouts.porto_fixes().assign(timestamp=lambda f: pd.to_datetime(f.timestamp, unit="s"))),
    ],
)
def test_porto_has_a_fix_every_15_seconds(file, make):
    load(save(file, make()), name="porto_taxi")
    trips = table("porto_taxi")
    assert trips.duration_s.tolist() == [15 * steps for steps in KEPT_STEPS]
    assert (trips.id[0], str(trips.time[0]), trips.category[0]) == ("1372636858620000501", "2024-05-01 12:00:00", "C")


def test_portos_empty_damaged_and_repeated_rows():
    rows = layouts.porto_polylines()
    rows.loc[:2, "POLYLINE"] = ["[]", "[[-8.61,41.15]]", "[[-8.61,41.15],[-8.6"]
    rows.loc[4, "TRIP_ID"] = rows.TRIP_ID[3]
    report = load(pd.concat([rows, rows[-1:]]), name="porto_taxi", trim=0)
    assert report["dropped"] == {"trips with under two usable fixes": 3, "exact copies of a trip": 1}
    assert table("porto_taxi").id[:2].tolist() == ["1372636858620000503", "1372636858620000503#2"]
    assert noted(report, "repeat another's id")


@pytest.mark.parametrize("packing", ["zip", "zip from Windows", "folder", "users' folders"])
def test_geolife_keeps_beijing_once_in_local_time(packing):
    files = layouts.geolife_files()
    files["Data/002/Trajectory/copy.plt"] = files["Data/001/Trajectory/t05.plt"]
    files["Data/002/Trajectory/seattle.plt"] = plt(track(at=layouts.SEATTLE))
    if packing.startswith("zip"):
        slash = "/" if packing == "zip" else "\\"
        paths = [save_zip("a.zip", {f"Geolife 1.3/{name}".replace("/", slash): text for name, text in files.items()})]
    else:
        saved = [save(f"geolife/{name}", text) for name, text in files.items()]
        root = saved[0].parents[3]
        paths = [root] if packing == "folder" else sorted(root.glob("Data/*"))
    dropped = load(*paths, name="geolife")["dropped"]
    assert (dropped["exact copies of a trip"], dropped["trips that leave Beijing"]) == (1, 1)
    trips = table("geolife").sort_values("start_s", ignore_index=True)
    assert trips.duration_s.tolist() == [60 * steps for steps in KEPT_STEPS]
    assert (trips.id[0], str(trips.time[0])) == ("001/t01", "2024-05-01 19:00:00")


@pytest.mark.parametrize(
    ("name", "rows", "cause"),
    [
        ("chicago_crime", layouts.sf_api(), "does not lie in Chicago"),
        ("king_county", layouts.king_county().drop(columns="price"), "lacks a column 'price'"),
        ("porto_taxi", points(), "not in the publisher's layout"),
        ("chicago_crime", points(3, layouts.CHICAGO[::-1]), "swapped"),
    ],
)
def test_other_data_under_a_papers_name_is_refused(name, rows, cause):
    with pytest.raises(ObsrError, match=cause):
        load(rows, name=name)


@pytest.mark.parametrize(
    ("name", "path", "key", "least", "most"),
    [
        ("king_county", "king_county", "rows", 17_371, 17_371),
        ("chicago_crime", "chicago_crime/2017-06-01.csv.gz", "rows", 750, 900),
        ("sf_incidents", "sf_incidents/portal_sample.csv.gz", "rows", 9995, 10_003),
        ("airbnb", "airbnb", "rows", 125_000, 131_000),
        ("porto_taxi", "porto_taxi", "trips", 11_000, 11_400),
        ("drive", "gpx/around-visnjan-with-car.gpx", "trips", 1, 1),
    ],
)
def test_real_files(real_data, name, path, key, least, most):
    assert least <= load(real_data / path, name=name)[key] <= most
