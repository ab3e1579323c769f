"""`obsr download` for each of the paper's datasets."""

import json
from unittest.mock import Mock

import h3
import pandas as pd
import pytest

from obsr_core import download
from obsr_core.datasets import store
from obsr_core.errors import ObsrError
from obsr_core.results import tables
from obsr_core.runs.choices import setting_of
from obsr_core.runs.request import Request
from obsr_core.sources import hub, paper, portals, web
from obsr_core.tasks import setting_up
from tests.importing import layouts
from tests.importing.helpers import describe, load, noted, save_zip, table
from tests.sources.mock_services import COMMIT, Reply, running

CHICAGO, SAN_FRANCISCO = (
    "https://data.cityofchicago.org/resource/ijzp-q8t2",
    "https://data.sf.gov/resource/wg3w-h783",
)
HOUSES = {"data/house_sales_king_county.parquet": layouts.king_county()}


def official(name, task=None):
    dataset = store.open_dataset(name)
    fold = setting_up.load_fold(dataset, setting_of(Request(dataset.name, task=task, split="official"), dataset))
    return tables.split_table(fold)


def held_out(split):
    return split[split.side == "test"].set_index("id").label.to_dict()


def cells(lat, lon):
    return [h3.latlng_to_cell(*position, 9) for position in zip(lat, lon, strict=True)]


def pair(folder, train, test):
    return {f"{folder}/train.parquet": train, f"{folder}/test.parquet": test}


@pytest.fixture
def chicago(services, monkeypatch):
    monkeypatch.setattr(portals, "PAGE_ROWS", 8)
    rows = layouts.chicago_api(23)
    rows.loc[21:, "date"] = ["2021-12-31T23:59:59.000", "2023-01-01T00:00:00.000"]
    services.socrata(CHICAGO, rows, "date")
    services.repository("chicago_crime", {})
    return rows[:21]


def test_chicago_comes_page_by_page_for_the_papers_year(services, chicago, said):
    report = download("chicago_crime")
    assert table("chicago_crime").lat.tolist() == chicago.latitude.tolist()
    assert [query["$offset"] for query in services.asked(".csv")] == ["0", "8", "16"]
    assert list(said)[1:3] == ["21 rows to download from data.cityofchicago.org.", "Downloading"]
    assert noted(report, "no official split")


@pytest.mark.parametrize(
    "fault",
    [
        Reply(status=429),
        Reply("<html>Down for maintenance</html>"),
        Reply(json.dumps({"error": True, "message": "Timeout in date query"})),
        Reply(""),
        Reply(layouts.chicago_api(3).to_csv(index=False)),
        Reply(layouts.chicago_api(8).drop(columns="location").to_csv(index=False)[:-3]),
    ],
    ids=["429", "web page", "error", "nothing", "too few rows", "last value cut"],
)
def test_a_bad_page_is_fetched_again(services, chicago, fault):
    services.fail(".csv", fault)
    download("chicago_crime")
    assert table("chicago_crime").lon.tolist() == chicago.longitude.tolist()
    assert len(services.asked(".csv")) == 4


@pytest.mark.parametrize("part", [".json", ".csv"])
def test_failure_behind_status_200_keeps_the_old_data(services, chicago, part, home):
    load(chicago[:5], name="chicago_crime")
    services.serve(CHICAGO + part, '{"error": "busy"}')
    with pytest.raises(ObsrError, match=r"reported success.*busy.*`obsr import chicago_crime FILE --replace`"):
        download("chicago_crime", replace=True)
    assert (len(table("chicago_crime")), list((home / "tmp").iterdir())) == (5, [])


def test_san_francisco_is_kept_when_only_the_split_fails_and_the_split_can_follow(services):
    rows = layouts.sf_api()
    services.serve("https://data.sfgov.org/resource/wg3w-h783.json", Reply(status=403))
    services.socrata(SAN_FRANCISCO, rows, "incident_datetime")
    assert noted(download("sf_incidents"), "split could not be fetched")
    test = pd.concat([rows[17:], rows[20:]])
    services.repository("police_department_incidents", pair("data/res_9", rows[:17], test))
    report = download("sf_incidents")
    assert (report["rows"], report["official_match_rates"], len(services.asked(".csv"))) == (21, {"9": 1}, 1)
    assert held_out(official("sf_incidents")) == dict(
        zip(cells(test.latitude[:4], test.longitude[:4]), [0, 0, 0, 1], strict=True)
    )


def test_socrata_is_asked_again_for_as_long_as_it_is_working(services, chicago, waits):
    services.fail(".json", Reply(status=202, headers={"Retry-After": 2}))
    services.fail(".csv", *[Reply('{"status": "processing"}', 202)] * 9)
    assert download("chicago_crime")["rows"] == 21
    assert waits == [2] + [5] * 9


def test_a_portal_that_works_for_ever_is_given_up(services, chicago, monkeypatch):
    monkeypatch.setattr(web, "WORKING_ATTEMPTS", 6)
    services.serve(CHICAGO + ".csv", Reply(status=202))
    with pytest.raises(ObsrError, match=r"still working after 6 requests.*obsr import"):
        download("chicago_crime")
    assert len(services.asked(".csv")) == 6


def test_the_app_token_goes_to_socrata_alone(services, chicago, monkeypatch):
    monkeypatch.setenv("SOCRATA_APP_TOKEN", "secret\n")
    download("chicago_crime")
    assert services.sent("X-App-Token") == {None}
    services.headers.clear()
    # From here on the mock stands for the portal itself.
    monkeypatch.setattr(web, "is_mirrored", lambda: False)
    monkeypatch.setenv("HF_ENDPOINT", web.address("https://huggingface.co"))
    with running(services) as (_, elsewhere):
        services.serve("https://other.example/count", '[{"n": "21"}]')
        services.fail(".json", Reply(status=302, headers={"Location": f"{elsewhere}/other.example/count"}))
        download("chicago_crime", replace=True)
    assert services.sent("X-App-Token", "cityofchicago") == {"secret"}
    assert services.sent("X-App-Token", "other.example") == services.sent("X-App-Token", "huggingface") == {None}
    services.fail(".json", Reply(status=403))
    with pytest.raises(ObsrError, match="Check the app token in SOCRATA_APP_TOKEN"):
        download("chicago_crime", replace=True)


@pytest.mark.parametrize("trouble", ["full disk", "damaged record", "empty side"])
def test_trouble_with_the_split_does_not_fail_a_download_that_has_replaced_the_data(
    services, home, monkeypatch, trouble
):
    houses = layouts.king_county()
    test = houses[:0] if trouble == "empty side" else houses[18:]
    split = {} if trouble == "damaged record" else pair("9", houses[:18], test)
    services.repository("house_sales_in_king_county", HOUSES | split)
    if trouble == "full disk":
        monkeypatch.setattr("obsr_core.datasets.official.save", Mock(side_effect=OSError(28, "No space left")))
    if trouble == "damaged record":
        (home / "official/king_county").mkdir(parents=True)
        (home / "official/king_county/split.json").write_text("{")
    report = download("king_county", replace=True)
    assert (report["rows"], report["official_match_rates"]) == (17, {})
    assert noted(report, {"full disk": "No space", "damaged record": "is damaged"}.get(trouble, "cannot be used"))


def philadelphia():
    days = pd.date_range("2023-01-01 12:00", periods=21, freq="18D")
    return layouts.philadelphia_api().assign(dispatch_date_time=days.strftime("%Y-%m-%d %H:%M:%S+00"))


def test_philadelphia_narrows_a_query_that_takes_too_long_and_matches_ids(services, waits):
    rows = philadelphia()
    services.carto(rows, most_rows=1)
    unknown = pd.DataFrame({"objectid": range(4)})
    services.repository("philadelphia_crime", pair("9", pd.concat([rows[:17], unknown]), rows[17:][["objectid"]]))
    report = download("philadelphia_crime")
    assert (report["rows"], report["official_match_rates"], waits) == (21, {"9": 21 / 25}, [])
    assert set(held_out(official("philadelphia_crime"))) == set(cells(rows.point_y[17:], rows.point_x[17:]))


def test_philadelphia_notices_rows_that_never_came(services):
    services.carto(philadelphia())
    services.fail("/sql", Reply('{"rows": [{"n": 22}]}'))
    with pytest.raises(ObsrError, match="sent 21 of 22 rows"):
        download("philadelphia_crime")
    assert not store.exists("philadelphia_crime")


def test_king_county_records_its_commit_and_runs_no_script(services, said):
    services.repository("house_sales_in_king_county", HOUSES)
    assert download("king_county", replace=True)["rows"] == 17
    assert store.open_dataset("king_county").record.origin["commit"] == COMMIT
    assert list(said)[1] == "To download: data/house_sales_king_county.parquet (0.0 MB)."
    assert services.asked(".py") == []


def test_an_official_split_keeps_the_authors_shared_cells_and_ends_with_its_data(services):
    houses = layouts.king_county()
    services.repository("house_sales_in_king_county", HOUSES)
    # The converted branch is the second place to look.
    files = {"9/train/0000.parquet": houses[:18], "9/test/0000.parquet": houses[10:12].assign(price=1001.0)}
    services.repository("house_sales_in_king_county", files, hub.CONVERTED)
    download("king_county", replace=True)
    assert held_out(official("king_county")) == dict(
        zip(cells(houses.lat[10:12], houses.long[10:12]), [1001, 1001], strict=True)
    )
    assert describe("king_county", split="official")["split"]["shared_cells"] == 2
    with pytest.raises(ObsrError, match=r"no official split for resolution 8\. It has one for 9"):
        describe("king_county", split="official", resolution=8)
    load(layouts.king_county(30), name="king_county")
    with pytest.raises(ObsrError, match="no official split"):
        official("king_county")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("https://cdn.example/house_sales_in_king_county/data/house_sales_king_county.parquet", "checksum differs"),
        ("https://huggingface.co/api/datasets/kraina/house_sales_in_king_county/revision/main", "no listing"),
    ],
)
def test_the_hubs_replies_are_checked(services, url, cause):
    services.repository("house_sales_in_king_county", HOUSES)
    services.serve(url, '{"error": "busy"}')
    with pytest.raises(ObsrError, match=cause):
        download("king_county", replace=True)
    assert store.open_dataset("king_county").built_in


def test_airbnb_is_cut_to_the_papers_cities_and_years(services):
    listings = [
        layouts.airbnb(layouts.PARIS).assign(city="paris", date="2023-03-01"),
        layouts.airbnb(layouts.ROME).assign(city="rome", date="2022-06-01"),
        layouts.airbnb(layouts.ROME).assign(city="rome", date="2020-06-01"),
        layouts.airbnb((40.73, -73.99)).assign(city="new-york-city", date="2023-03-01"),
        layouts.airbnb((40.73, -74.17)).assign(city="newark", date="2023-03-01"),
        layouts.airbnb((51.92, 4.48)).assign(city="rotterdam", date="2023-03-01"),
    ]
    services.repository("airbnb_multicity", {"data/all_airbnb.parquet": pd.concat(listings)})
    assert noted(download("airbnb"), "names only new-york-city, paris, rome")
    assert table("airbnb").city.value_counts().to_dict() == {"paris": 19, "rome": 19, "new-york-city": 19}


def test_each_side_of_an_official_split_is_trimmed_by_itself_with_its_cities_pooled(services):
    paris = layouts.airbnb(layouts.PARIS).assign(city="paris", price=range(100, 121))
    rome = layouts.airbnb(layouts.ROME).assign(city="rome", price=range(200, 221))
    everything = pd.concat([paris, rome])
    test = pd.concat([paris[5:15], rome[5:16]])
    services.repository("airbnb_multicity", {"data/all_airbnb.parquet": everything} | pair("9", everything, test))
    assert noted(download("airbnb"), "of its cells are in our copy. --split official uses all of them")
    # Of 21 prices, the 5th and 95th percentiles are the second lowest and the second highest.
    assert sorted(held_out(official("airbnb")).values()) == [*range(106, 115), *range(205, 215)]


def test_porto_has_a_split_for_each_task(services):
    fixes = layouts.porto_fixes()
    number = fixes.trip_id % 100
    files = {"data/raw/porto_taxi.parquet": fixes}
    files |= pair("data/TTE", fixes[number > 3], fixes[number <= 3])
    files |= pair("data/HMP", fixes[number < 18], fixes[number == 19])
    services.repository("porto_taxi", files)
    assert download("porto_taxi")["official_match_rates"] == {"tte": 0.9048, "hmp": 0.9474}
    assert held_out(official("porto_taxi", "tte")) == {f"137263685862000050{n}": 15 * (9 + n) for n in (1, 2, 3)}
    sides = official("porto_taxi", "hmp").set_index("id").side
    assert sides[-2:].to_dict() == {"1372636858620000518": "left out", "1372636858620000519": "test"}


def test_geolife_is_fetched_whole_and_ids_that_do_not_match_make_no_split(services, said):
    archive = save_zip("a.zip", layouts.geolife_files()).read_bytes()
    services.serve(paper.GEOLIFE, archive)
    services.fail("Geolife", Reply(archive[:-100]))
    ids = pd.DataFrame({"trajectory_id": ["0000", "0001", "0010"]})
    services.repository("geolife", pair("TTE", ids[:2], ids[2:]))
    report = download("geolife")
    assert (report["trips"], report["official_match_rates"]) == (19, {})
    assert noted(report, "0.0% of its ids are in our copy, too few to use")
    assert "non-commercial" in list(said)[1]


@pytest.mark.parametrize(
    ("paths", "found"),
    [
        ("9/train.parquet 9/test.parquet 10/train.parquet 9/train.py", (1, 1)),
        ("res9_train.csv res9_test.csv", (1, 1)),
        ("9/train-00000-of-00002.parquet 9/train-00001-of-00002.parquet 9/test-00000-of-00001.parquet", (2, 1)),
        ("9/train-00000-of-00002.parquet 9/test-00000-of-00001.parquet", None),
        ("9/partial-train/0000.parquet 9/test/0000.parquet", None),
        ("old/9/train.parquet 9/train.parquet 9/test.parquet", None),
        ("old/9/train.parquet new/9/test.parquet", None),
        ("train.parquet test.parquet", None),
        ("9/train.parquet", None),
    ],
)
def test_only_one_whole_pair_counts_as_the_authors_split(paths, found):
    sides = hub.Listing("kraina/x", COMMIT, dict.fromkeys(paths.split(), (1, None))).split_pair("9")
    assert (sides and tuple(map(len, sides))) == found


@pytest.mark.parametrize("name", paper.SOURCES)
def test_offline_says_what_was_not_reached_and_how_to_do_it_by_hand(offline, waits, name):
    with pytest.raises(ObsrError, match=rf"\.(co|com|org|gov) could not be reached.*`obsr import {name} FILE"):
        download(name, replace=True)
    assert waits == []


def test_only_the_papers_datasets_can_be_downloaded():
    with pytest.raises(ObsrError, match="These can: airbnb"):
        download("harbor_vessels")
