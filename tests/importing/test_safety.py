"""Limits, names, and what a failed import leaves behind."""

import gzip
import itertools

import pytest

from obsr_core.datasets import store
from obsr_core.errors import ObsrError
from obsr_core.ingest import inventory
from obsr_core.jobs import progress
from obsr_core.storage import limits, workspace
from tests.importing.helpers import describe, load, points, save, save_zip, table, track

ROWS = points().to_csv(index=False)


@pytest.mark.parametrize("name", ["../outside", "a/b", "a\\b", "..", "", "Mine", "mine\n", "x" * 65])
def test_a_name_never_becomes_a_path(name, home):
    with pytest.raises(ObsrError, match="cannot name a dataset"):
        load(ROWS, name=name)
    with pytest.raises(ObsrError, match="cannot name a dataset"):
        inventory.delete(name)
    assert not home.exists()


def test_archive_members_never_become_paths(tmp_path):
    members = ["../../../up.csv", str(tmp_path / "absolute.csv"), "folder/../../../../back.csv"]
    assert load(save_zip("a.zip", dict.fromkeys(members, ROWS)))["rows"] == 36
    assert list(tmp_path.rglob("*.csv")) == []


def test_column_names_and_values_are_only_text():
    odd = ['price"); DROP TABLE data; --', "it's ? $1", "file_row_number", "area", "time_s", "source"]
    labels = ["<b>A&B</b>", "**x**", "=1+1", "'; --", "a"]
    fixes = track().assign(**dict.fromkeys(odd, 7), category=labels)
    load(fixes, target=odd[0], city="category")
    assert (table().value.tolist(), table().city.tolist()) == ([7] * 5, labels)
    assert describe(city="'; --")["rows"] == 1
    load(fixes, id="trip")
    assert store.open_dataset("mine").record.attributes == odd
    assert table().duration_s.tolist() == [240]


def test_paths_may_look_like_patterns(tmp_path, monkeypatch):
    monkeypatch.setenv("OBSR_HOME", str(tmp_path / "it's [2024]" / "city=x" / "home"))
    load(save("a [1]*.csv", track()), id="trip")
    assert table().duration_s.tolist() == [240]


@pytest.mark.parametrize(
    ("limit", "make", "cause"),
    [
        ("UNPACKED_BYTES", lambda: save_zip("a.zip", {"a.csv": ROWS}), "unpacks to more than"),
        ("UNPACKED_BYTES", lambda: save("a.csv.gz", gzip.compress(ROWS.encode())), "unpacks to more than"),
        ("ARCHIVE_MEMBERS", lambda: save_zip("a.zip", dict.fromkeys("abc", ROWS)), "limit of 2 members"),
        ("UNSTREAMED_BYTES", lambda: save("a.geojson", "not even read"), "Convert it to Parquet"),
        ("UNSTREAMED_BYTES", lambda: save("a.xlsx", "not even read"), "Convert it to Parquet"),
        ("COLUMNS", lambda: ROWS, "the limit is 2"),
    ],
)
def test_limits_refuse_before_any_row_is_read(limit, make, cause, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    monkeypatch.delattr("obsr_core.readers.rows.RowReader.__iter__")
    with pytest.raises(ObsrError, match=cause):
        load(make())


def test_too_many_cells_ask_for_a_coarser_resolution(monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 5)
    load(ROWS)
    with pytest.raises(ObsrError, match="limit of 5 cells"):
        describe()
    assert describe(resolution=5)["rows"] == 12


@pytest.mark.parametrize("name", ["mine", "king_county"])
def test_a_name_in_use_needs_replace(name):
    load(ROWS)
    with pytest.raises(ObsrError, match="--replace"):
        inventory.import_files(name, [save("a.csv", ROWS)], {})


def test_replacing_leaves_only_the_new_data():
    load(points(12))
    assert describe()["cells"] == 12
    load(points(20))
    assert describe()["cells"] == 20
    assert len(list(store.folder_of("mine").glob("*.parquet"))) == 1


def test_a_failed_import_keeps_the_old_data(home):
    load(ROWS)
    with pytest.raises(ObsrError, match="swapped"):
        load(points(20), "lat,lon\n-122.3,47.6\n")
    assert len(table()) == 12
    assert list((home / "tmp").iterdir()) == []


def test_an_import_stopped_at_any_step_keeps_the_old_data():
    load(ROWS)
    for steps in itertools.count():
        budget = iter(range(steps))

        def stop(_, budget=budget):
            if next(budget, None) is None:
                raise KeyboardInterrupt

        try:
            with progress.listening(stop):
                load(points(20))
            break
        except KeyboardInterrupt:
            assert len(table()) == 12
    assert steps >= 3
    assert len(table()) == 20


def test_an_import_that_dies_between_table_and_record_keeps_the_old_data(monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    load(ROWS)
    monkeypatch.setattr(workspace, "write_record", die)
    with pytest.raises(KeyboardInterrupt):
        load(points(20))
    assert len(table()) == 12


def test_a_built_in_dataset_cannot_be_deleted():
    with pytest.raises(ObsrError, match="built in"):
        inventory.delete("king_county")


def test_a_file_that_is_named_twice_is_read_once():
    path = save("folder/a.csv", ROWS)
    save("folder/~$a.xlsx", "Excel's lock file")
    save("folder/readme.txt", "Hello")
    assert load(path.parent, path)["rows"] == 12
