"""`obsr features` without a path."""

import hashlib

import numpy as np
import osmium
import pytest
import shapely
from shapely import box

from obsr_core import attach_features
from obsr_core.errors import ObsrError
from obsr_core.features.store import find_features
from obsr_core.sources.extracts import Extract, choose
from obsr_core.storage import limits
from tests.importing.helpers import load, noted, points, save
from tests.sources.mock_services import Reply


def cafes(*positions):
    path = save("a.osm.pbf", b"")
    with osmium.SimpleWriter(path, overwrite=True) as writer:
        for number, (lat, lon) in enumerate(positions, 1):
            writer.add_node(osmium.osm.mutable.Node(id=number, location=(lon, lat), tags={"amenity": "cafe"}))
    return path.read_bytes()


@pytest.fixture
def north(services):
    """The data lies across the border of two extracts, which both hold a cafe on it."""
    load(points(10))
    north = cafes((41.17, -8.61), (41.19, -8.61), (41.9, -8.1))
    crossed = shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])
    services.geofabrik(
        [
            ("country", None, box(-10, 36, -6, 43), b""),
            ("north", "country", box(-9, 41.17, -8, 42), north),
            ("south", "country", box(-9, 40, -8, 41.17), cafes((41.15, -8.61), (41.17, -8.61))),
            ("invalid", None, crossed, b""),
        ]
    )
    return north


def test_the_smallest_extracts_are_announced_fetched_and_cut(services, north, said):
    report = attach_features("mine")
    assert (report["features"], report["coverage"]) == (3, 1)
    assert report["dropped"] == {"features outside the dataset's area": 1, "features that an earlier file holds too": 1}
    assert list(said)[1:3] == ["To download: north (0.0 MB), south (0.0 MB).", "Downloading north"]
    assert find_features("mine").record["origin"][0] == {
        "url": "https://download.geofabrik.de/north-latest.osm.pbf",
        "date": "Wed, 01 May 2024 10:00:00 GMT",
        "sha256": hashlib.sha256(north).hexdigest(),
        "checksum": "matches",
    }


def test_a_web_page_or_a_short_file_is_fetched_again(services, north):
    services.fail("index", Reply("<html>Busy</html>"), Reply("{}"))
    services.fail("north-latest.osm.pbf", Reply("<html>Busy</html>"), Reply(north, fault="break"))
    assert attach_features("mine")["features"] == 3


NORTH = "https://download.geofabrik.de/north-latest.osm.pbf"


def downloads_of_north(services):
    return sum(path.endswith("north-latest.osm.pbf") for path, _ in services.requests)


@pytest.mark.parametrize(
    ("checksum", "verdict", "note"),
    [
        ("0" * 32 + "  north-latest.osm.pbf", "differs", "probably out of date"),
        (Reply(status=503), "unavailable", "could not be fetched"),
        (Reply(status=403), "unavailable", "could not be fetched"),
        (Reply(status=404), "unavailable", "could not be fetched"),
        ("<html>Busy</html>", "unavailable", "could not be fetched"),
    ],
)
def test_a_stale_or_unavailable_checksum_costs_no_second_download(services, north, checksum, verdict, note):
    services.serve(f"{NORTH}.md5", checksum)
    report = attach_features("mine")
    assert (report["features"], downloads_of_north(services)) == (3, 1)
    assert noted(report, note)
    assert [origin["checksum"] for origin in find_features("mine").record["origin"]] == [verdict, "matches"]


def test_a_file_that_is_cut_between_two_blocks_is_fetched_again(services, north):
    services.fail("north-latest.osm.pbf", Reply(cafes((41.17, -8.61))))
    report = attach_features("mine")
    assert (report["features"], report["notes"], downloads_of_north(services)) == (3, [], 2)


def test_a_damaged_file_is_never_attached_and_the_old_features_stay(services, north):
    attach_features("mine")
    before = find_features("mine").record
    services.serve(NORTH, north[:-12] + bytes(12))
    with pytest.raises(ObsrError, match=r"damaged PBF file.*`obsr features mine FILE`"):
        attach_features("mine")
    assert find_features("mine").record == before


def test_too_large_an_area_is_refused_before_it_is_fetched(services, north, monkeypatch):
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", 10_000)
    services.serve("https://download.geofabrik.de/south-latest.osm.pbf", bytes(9_990))
    with pytest.raises(ObsrError, match="map of this area is over the limit"):
        attach_features("mine")
    assert services.asked(".pbf") == []


def test_an_area_without_an_extract_is_said_to_have_none(services, north):
    load(points(3, (60.17, 24.94)))
    with pytest.raises(ObsrError, match="no extract of this area"):
        attach_features("mine")


def test_offline_says_how_to_do_it_by_hand(offline):
    load(points(3))
    with pytest.raises(ObsrError, match=r"geofabrik\.de could not be reached.*`obsr features mine FILE`"):
        attach_features("mine")


@pytest.mark.parametrize("listed_as_parent", [True, False])
@pytest.mark.parametrize(("outside", "right"), [(0, ["state"]), (1, ["state"]), (30, ["region"])])
def test_a_larger_region_is_fetched_only_for_more_than_a_few_cells(outside, right, listed_as_parent):
    extracts = [Extract("region", "", box(0, 0, 9, 9), listed_as_parent), Extract("state", "", box(0, 0, 2, 2), False)]
    places = np.where(np.arange(100) < outside, 5.0, 1.0)
    assert [extract.id for extract in choose(extracts, places, places)] == right
