"""Fixes to cleaned trips."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from obsr_core.datasets import store
from obsr_core.errors import ObsrError
from obsr_core.grid.ragged import Ragged
from obsr_core.readers.options import read_options
from obsr_core.readers.report import Report
from obsr_core.readers.tracks import Tracks, clean
from obsr_core.runs.choices import setting_of
from obsr_core.runs.request import Request
from obsr_core.tasks import setting_up
from tests.importing.helpers import describe, load, noted, save, table, track, tracks


def durations():
    return table().set_index("id").duration_s.to_dict()


def gpx(*segments):
    point = '<trkpt lat="{0.lat}" lon="{0.lon}"><time>{0.time:%Y-%m-%dT%H:%M:%SZ}</time></trkpt>'.format
    body = "".join(f"<trkseg>{''.join(map(point, fixes.itertuples()))}</trkseg>" for fixes in segments)
    return f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk>{body}</trk></gpx>'


def test_fixes_in_any_order_make_the_same_trips():
    load(pd.concat([track("007"), track("7", 3)]).sample(frac=1, random_state=0), id="trip")
    assert durations() == {"007": 240, "7": 120}
    first = table().iloc[0]
    assert first.lat.tolist() == [41.15, 41.152, 41.154, 41.156, 41.158]
    assert first.elapsed_s.tolist() == [0, 60, 120, 180, 240]
    assert first.length_m == pytest.approx(np.radians(0.008) * 6_371_009, abs=0.001)


def test_date_and_clock_may_be_two_columns():
    load("trip,date,time,lat,lon\na,13.05.2024,23:59,41.15,-8.61\na,14.05.2024,0:01,41.152,-8.61\n", id="trip")
    assert durations() == {"a": 120}


def test_a_named_zone_gives_the_true_duration_over_a_clock_change():
    fixes = track(count=2).assign(time=["2014-03-30 00:55", "2014-03-30 02:05"])
    assert noted(load(fixes, id="trip"), "--timezone")
    assert load(fixes, id="trip", timezone="Europe/Lisbon")["notes"] == []
    assert durations() == {"a": 600}


def test_departure_is_by_the_local_clock():
    load(track(count=2).assign(time=[1714557600, 1714557660]), id="trip", timezone="Asia/Shanghai")
    assert (str(table().time[0]), table().start_s[0]) == ("2024-05-01 18:00:00", 1714557600)


@pytest.mark.parametrize(
    ("fixes", "options", "cause"),
    [
        (track(count=2).assign(time=["2024-05-01 10:00Z", "2024-05-01 11:05"]), {}, "with and without a time zone"),
        (track().assign(time="noon"), {}, "cannot be read, such as 'noon'"),
        (track().drop(columns="time"), {}, "--time"),
        (track("1.37264E+18"), {}, "ids that were rounded"),
        (track(count=1), {}, "Nothing is left.*under two usable fixes"),
        (track().assign(price=1), {"target": "price"}, "Trips take no --target"),
        (track(), {"timezone": "Lisbon"}, "not a time zone"),
        (track(), {"max_speed": 0}, "--max-speed is a number above 0"),
    ],
)
def test_a_refusal_names_the_cause(fixes, options, cause):
    with pytest.raises(ObsrError, match=cause):
        load(fixes, id="trip", **options)


def test_fixes_without_the_id_flag_are_points_with_a_hint():
    report = load(track())
    assert report["kind"] == "points"
    assert noted(report, "--id 'trip'")


def test_each_faulty_fix_is_counted_under_its_reason():
    fixes = track(count=9).astype({"time": str})
    fixes.loc[1, ["lat", "lon"]] = 0
    fixes.loc[2, "time"] = ""
    fixes.loc[4, "time"] = fixes.time[3]
    fixes.loc[5, "lon"] = 2.35
    fixes.loc[6, "trip"] = ""
    assert load(fixes, id="trip")["dropped"] == {
        "fixes without a usable position": 1,
        "fixes without a usable time": 1,
        "fixes that repeat a time": 1,
        "fixes that imply over 200 km/h": 1,
        "fixes without a trip id": 1,
    }
    assert table().elapsed_s[0].tolist() == [0, 180, 420, 480]


@settings(max_examples=100)
@given(st.dictionaries(st.integers(0, 29), st.floats(1, 30), max_size=4))
def test_strays_go_and_good_fixes_stay_wherever_the_strays_are(strays):
    lon = np.array([strays.get(place, 0.0) for place in range(30)])
    fixes = Tracks(Ragged.from_lengths(np.arange(30), [30]), 41 + 0.002 * np.arange(30), lon, 60.0 * np.arange(30))
    kept = clean(fixes, read_options(), Report())
    assert len(kept.rows) == 1
    assert kept.rows.values.tolist() == [place for place in range(30) if place not in strays]


def test_a_far_fix_is_stray_even_with_time_to_get_there():
    fixes = track(step_s=36_000)
    fixes.loc[2, "lon"] = -5
    assert load(fixes, id="trip")["dropped"] == {"lone fixes over 20 km off the track": 1}


def test_a_fix_with_a_wrong_year_does_not_set_the_duration():
    fixes = track()
    fixes.loc[0, "time"] = pd.Timestamp("2004-09-15 10:00")
    assert noted(load(fixes, id="trip"), "gaps of over 7 days")
    assert durations() == {"a": 180}


def test_a_flight_is_cut_out_and_not_filled_with_cells():
    report = load(pd.concat([track(), track(start="2024-05-02 10:00", at=(48.85, 2.35))]), id="trip")
    assert noted(report, "--max-leap")
    assert durations() == {"a/1": 240, "a/2": 240}
    assert describe()["path_cells"]["max"] < 8


def test_the_speed_limit_can_be_raised():
    train = track(step_s=3)  # 267 km/h
    with pytest.raises(ObsrError, match="over 200 km/h"):
        load(train, id="trip")
    assert load(train, id="trip", max_speed=300)["rows"] == 5


def test_a_trip_across_the_180th_meridian_is_short():
    load(track(count=3, at=(-16.8, 0)).assign(lon=[179.997, 180, -179.997]), id="trip")
    assert table().length_m[0] == pytest.approx(778, abs=2)
    assert describe()["path_cells"]["max"] < 8


def test_recordings_are_cut_at_gaps():
    fixes = pd.concat([track(), track(count=3, start="2024-05-01 10:20", at=(41.16, -8.61))])
    load(fixes, id="trip", cut_gaps=20)
    assert durations() == {"a": 1320}
    load(fixes, id="trip", cut_gaps=10)
    assert durations() == {"a/1": 240, "a/2": 120}


def test_recordings_are_cut_at_long_stops_only():
    moves = [0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1, 1]
    fixes = track(count=len(moves)).assign(lat=41.15 + 0.002 * np.cumsum(moves))
    assert load(fixes, id="trip", cut_stops=5)["dropped"] == {"fixes within stops or between cuts": 4}
    assert durations() == {"a/1": 300, "a/2": 120}


@pytest.mark.parametrize("split", ["trips", "time"])
def test_copies_of_a_trip_never_fall_on_both_sides(split):
    fixes = tracks()
    report = load(pd.concat([fixes, fixes.assign(trip="copy of " + fixes.trip)]), id="trip")
    assert report["dropped"] == {"exact copies of a trip": 21}
    dataset = store.open_dataset("mine")
    fold = setting_up.load_fold(dataset, setting_of(Request(dataset.name, task="tte", split=split), dataset))
    # No two of the originals take equally long.
    assert sorted([*fold.items.labels[fold.known], *fold.items.labels[fold.test]]) == list(range(540, 1741, 60))


def test_the_same_route_on_another_day_is_no_copy():
    assert load(pd.concat([track(), track("b", start="2024-05-02 10:00")]), id="trip")["trips"] == 2


def test_an_id_that_two_files_share_is_pointed_out():
    assert noted(load(track(), track(start="2024-05-02 10:00"), id="trip"), "such as 'a', occur in several files")
    assert not noted(load(track(), track("b", 4), id="trip"), "several files")


def test_each_gpx_segment_is_a_trip():
    report = load(save("walk.gpx", gpx(track(), track(count=3, start="2024-05-01 12:00"))), timezone="Europe/Lisbon")
    assert (report["notes"], durations()) == ([], {"walk/1": 240, "walk/2": 120})
    assert str(table().time[0]) == "2024-05-01 11:00:00"


def test_recordings_with_one_name_stay_apart():
    monday, tuesday = gpx(track()), gpx(track(count=3, start="2024-05-02 10:00"))
    load(save("monday/track.gpx", monday), save("tuesday/track.gpx", tuesday))
    assert durations() == {"track": 240, "track (2)": 120}


@pytest.mark.parametrize(
    ("content", "cause"),
    [('<gpx version="1.1"><wpt lat="41" lon="-8"/></gpx>', "has no track"), (gpx(track())[:-30], "damaged")],
    ids=["waypoints", "cut short"],
)
def test_gpx_without_whole_tracks_is_refused(content, cause):
    with pytest.raises(ObsrError, match=cause):
        load(save("a.gpx", content))


def test_trips_and_points_are_not_mixed():
    with pytest.raises(ObsrError, match="different kinds of data"):
        load(save("a.gpx", gpx(track())), "lat,lon\n41.15,-8.61\n")
