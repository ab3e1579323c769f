"""A command that reports failure has changed nothing, and one that has changed something reports success."""

import errno
import io
from pathlib import Path

import pytest

import obsr_core as obsr
from obsr_core.ingest import inventory
from obsr_core.runs import bundles, store
from tests import towns


def contents(home):
    kept = ("datasets", "features", "official", "runs")
    return {path: path.read_bytes() for name in kept for path in (home / name).rglob("*") if path.is_file()}


def failing_on(monkeypatch, method, call):
    real, calls = getattr(Path, method), []

    def flaky(*arguments, **options):
        calls.append(arguments)
        if len(calls) == call:
            raise OSError(errno.EACCES, "Permission denied")
        return real(*arguments, **options)

    monkeypatch.setattr(Path, method, flaky)


@pytest.mark.parametrize("pattern", ["table-*.parquet", "features.json"])
def test_damaged_map_features_do_not_fail_a_replacement(town, pattern):
    (file,) = (town / "features/town").glob(pattern)
    file.write_bytes(file.read_bytes()[:50])
    for cached in (town / "cache").glob("footprint*"):
        cached.unlink()
    report = obsr.import_dataset("town", towns.sales(40), target="price", replace=True)
    assert report["rows"] == obsr.describe("town")["rows"] == 40
    assert "map features could not be checked" in report["notes"][-1]


def test_a_record_that_cannot_be_written_leaves_the_old_dataset(town, monkeypatch):
    before = contents(town)
    failing_on(monkeypatch, "write_text", 1)
    with pytest.raises(PermissionError):
        obsr.import_dataset("town", towns.sales(40), target="price", replace=True)
    assert contents(town) == before


def test_a_deletion_is_all_or_nothing(town, monkeypatch):
    before = contents(town)
    failing_on(monkeypatch, "rename", 2)
    with pytest.raises(PermissionError):
        inventory.delete("town")
    assert contents(town) == before


def test_a_merge_is_all_or_nothing(town, monkeypatch):
    ids = obsr.sweep(["town"], models=["mean"], seeds=[0, 1])["id"]
    bundles.write_bundle(store.list_runs()[0], packed := io.BytesIO())
    store.delete_runs(ids)
    failing_on(monkeypatch, "rename", 2)
    with pytest.raises(PermissionError):
        bundles.merge_bundle(packed, "b.zip")
    assert obsr.list_runs().empty


def test_travel_time_embeds_only_the_cells_that_trips_touch(town, monkeypatch):
    touched = int((~obsr.get_cells("rides")["margin"]).sum())
    monkeypatch.setattr("obsr_core.storage.limits.CELLS", touched)
    assert obsr.run("rides", task="tte", embedder="location", model="boosted")["r2"] > 0.3
