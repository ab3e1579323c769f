"""Folders and archives that hold more than the data."""

import json

import pandas as pd
import pytest

from obsr_core.errors import ObsrError
from obsr_core.ingest import previews
from tests.importing.helpers import load, noted, points, save, save_zip, table, track
from tests.importing.test_trips import gpx

ROWS = points(3).to_csv(index=False)
OTHER_ROWS = points(4, (41.2, -8.6)).to_csv(index=False)


def folder(members):
    for name, content in members.items():
        save(f"export/{name}", content)
    return save("marker", "").with_name("export")


def archive(members):
    return save_zip("export.zip", members)


def commit(*actions):
    return "\n".join(map(json.dumps, actions))


in_both = pytest.mark.parametrize("pack", [folder, archive])


@in_both
def test_partition_folders_are_columns(pack):
    fixes = track().drop(columns="trip").to_parquet()
    names = ["bus=a%2F1/year=2024/p.parquet", "bus=__HIVE_DEFAULT_PARTITION__/year=2024/p.parquet"]
    report = load(pack(dict.fromkeys(names, fixes)), id="bus")
    assert (table().id.tolist(), report["dropped"]) == (["a/1"], {"fixes without a trip id": 5})


@in_both
def test_a_delta_table_is_its_current_files(pack):
    members = {
        "old.parquet": points(2).to_parquet(),
        "kept.parquet": points(3).to_parquet(),
        "new part.parquet": points(4).to_parquet(),
        "never committed.parquet": points(9).to_parquet(),
        f"_delta_log/{10:020}.checkpoint.parquet": pd.DataFrame(
            {"add": [{"path": "old.parquet"}, {"path": "kept.parquet"}]}
        ).to_parquet(),
        f"_delta_log/{11:020}.json": commit(
            {"remove": {"path": "old.parquet"}}, {"add": {"path": "new%20part.parquet"}}
        ),
    }
    assert load(pack(members))["rows"] == 7


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (f"_delta_log/{0:020}.json", commit({"add": {"path": "a.csv", "deletionVector": {"a": 1}}}), "deletion vec"),
        (f"_delta_log/{0:020}.json", commit({"add": {"path": "b.csv"}}), "lacks its file b.csv"),
        (f"_delta_log/{3:020}.json", commit({"add": {"path": "a.csv"}}), "gaps"),
        ("metadata/v1.metadata.json", "{}", "Iceberg"),
        ("b.csv", "41.15,-8.61,3\n", "--no-header"),
    ],
)
def test_a_folder_that_would_be_misread_is_refused(name, content, cause):
    with pytest.raises(ObsrError, match=cause):
        load(folder({"a.csv": ROWS, name: content}))


def test_one_name_in_two_formats_is_refused():
    with pytest.raises(ObsrError, match=r"two formats: csv/a\.csv and parquet/a\.parquet.*import only one"):
        load(folder({"csv/a.csv": ROWS, "parquet/a.parquet": points(3).to_parquet()}))


def test_a_copy_of_a_file_is_pointed_out():
    report = load(folder({"a.csv": ROWS, "b.csv": ROWS}))
    assert (report["rows"], noted(report, "a.csv and b.csv")) == (6, True)


@in_both
def test_odd_members_are_left_out_by_name(pack):
    odd = {"empty.csv": "", "about.csv": "column,meaning\nx,easting\n", "meta.json": "{}", "march.7z": "7z"}
    odd["fields.csv"] = "column,meaning\nlat,latitude\nlon,longitude\nprice,euros\n"
    inner = save_zip("inner.zip", {"february.csv": OTHER_ROWS}).read_bytes()
    path = pack({"january.csv": ROWS, "february.zip": inner, "_SUCCESS": "", "_temporary/0/p.csv": ROWS} | odd)
    report = load(path, target="price")
    assert report["rows"] == 7
    assert all(noted(report, name) for name in odd)
    assert previews.header(previews.stamps([path]), {}).columns == ["lat", "lon", "price"]


def test_archives_are_opened_only_so_deep():
    content = save_zip("a.zip", {"a.csv": ROWS})
    for _ in range(4):
        content = save_zip("a.zip", {"a.zip": content.read_bytes()})
    with pytest.raises(ObsrError, match="inside more than 3 archives"):
        load(content)


def test_an_indoor_ride_does_not_stop_the_others():
    report = load(folder({"1.gpx": gpx(), "2.gpx": '  <?xml version="1.0"?>' + gpx(track())}))
    assert (table().duration_s.tolist(), noted(report, "1.gpx")) == ([240], True)
