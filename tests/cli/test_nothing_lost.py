"""No command destroys a user's file, drops a flag, or passes off one result as another."""

import sqlite3
from dataclasses import replace

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely

import obsr_core as obsr
from obsr_core import ObsrError
from obsr_core.models import registry
from tests import towns


def write_vectors(path, width, seed=0, name="town"):
    cells = obsr.get_cells(name)["cell"]
    pd.DataFrame(towns.Noise(seed, width).transform(cells)).add_prefix("e").assign(cell=cells).to_csv(path, index=False)
    return path


def parks():
    return geopandas.GeoDataFrame({"name": ["Park"]}, geometry=[shapely.box(-8.63, 41.15, -8.61, 41.17)], crs=4326)


def test_a_map_joins_the_other_layers_of_a_geopackage_even_while_it_is_open(town, call, tmp_path):
    project, run = tmp_path / "project.gpkg", obsr.run("town", model="mean")["id"]
    grid = {"width": 2, "height": 2, "count": 1, "crs": 4326, "transform": rasterio.Affine(1, 0, 5, 0, -1, 5)}
    with rasterio.open(project, "w", driver="GPKG", dtype="uint8", **grid) as raster:
        raster.write(np.full((1, 2, 2), 7, np.uint8))
    parks().to_file(project, layer="parks")
    gis = sqlite3.connect(project)
    gis.executescript("PRAGMA journal_mode=WAL; CREATE TABLE notes (text); INSERT INTO notes VALUES ('mine')")
    for _ in range(2):
        cells = call("predict", run, "--out", project, "--json")["cells"]
    assert gis.execute("SELECT text FROM notes").fetchall() == [("mine",)]
    gis.close()
    assert pyogrio.read_info(project, layer="prediction")["features"] == cells
    assert list(geopandas.read_file(project, layer="parks")["name"]) == ["Park"]
    with rasterio.open(project) as raster:
        assert (raster.read(1) == 7).all()


def test_a_layer_or_file_that_is_not_ours_stays(town, call, tmp_path):
    run = obsr.run("town", model="mean")["id"]
    parks().to_file(theirs := tmp_path / "theirs.gpkg", layer="prediction")
    (text := tmp_path / "text.gpkg").write_text("Not a database at all, but somebody's work.")
    for file, cause in ((theirs, "of your own"), (text, "cannot be read as a GeoPackage")):
        before = file.read_bytes()
        assert cause in call("predict", run, "--out", file, status=1)
        assert file.read_bytes() == before


@pytest.mark.parametrize(
    "command", ["predict RUN", "export RUN", "bundle", "split mine", "cells mine", "embed mine", "leaderboard"]
)
def test_no_output_replaces_the_source_of_a_dataset(call, tmp_path, command):
    (folder := tmp_path / "exports").mkdir()
    towns.sales(200).to_csv(source := folder / "sales.csv", index=False)
    call("import", "mine", folder, "--target", "price")
    words, before = command.replace("RUN", obsr.run("mine", model="mean")["id"]).split(), source.read_bytes()
    (link := tmp_path / "link.csv").symlink_to(source)
    for name in (source, link):
        assert "mine was imported from it" in call(*words, "--out", name, status=1)
    assert source.read_bytes() == before
    for _ in range(2):
        call(*words, "--out", folder / "result.csv")


def test_the_source_of_a_dataset_from_an_earlier_release_is_known_by_its_name(call, tmp_path, home):
    towns.sales(200).to_csv(source := tmp_path / "sales.csv", index=False)
    call("import", "mine", source, "--target", "price")
    (home / "datasets/mine/sources.json").unlink()
    assert "imported from it" in call("cells", "mine", "--out", source, status=1)


def test_no_output_replaces_an_input_a_map_extract_or_stored_data(town, call, tmp_path):
    vectors = write_vectors(tmp_path / "vectors.csv", 2)
    parks().to_file(area := tmp_path / "area.geojson")
    call("features", "town", extract := towns.write_map(tmp_path / "map.geojson"))
    run = obsr.run("town", embedding=vectors, model="ridge")["id"]
    assert "an input" in call("embed", "town", "--embedding", vectors, "--out", vectors, status=1)
    assert "an input" in call("predict", run, "--embedding", vectors, "--out", vectors, status=1)
    assert "imported from it" in call("predict", run, "--out", extract, status=1)
    assert "stored data" in call("cells", "town", "--out", next(town.glob("datasets/town/*.parquet")), status=1)
    with pytest.raises(ObsrError, match="an input"):
        obsr.predict(run, area=area, out=area)


def test_repeated_embeddings_are_joined_and_other_repeated_flags_refused(town, call, tmp_path):
    first, second = write_vectors(tmp_path / "a.csv", 2), write_vectors(tmp_path / "b.csv", 3, seed=1)
    ridge = "run", "town", "--model", "ridge", "--json"
    assert call(*ridge, "--embedding", first, "--embedding", second)["dimensions"] == 5
    assert call(*ridge, "--embedder", "count", "--embedding", first)["dimensions"] == 5
    assert call(*ridge, "--embedder", "count", "--embedder", "contextual")["dimensions"] == 12
    for command in (
        "run town --seed 1 --seed 2",
        "import x y --lat a --lat b",
        "crossview results x --side a --side b",
    ):
        assert "is given 2 times" in call(*command.split(), status=1)


def test_a_map_takes_only_the_runs_own_embedding(town, tmp_path):
    own = write_vectors(tmp_path / "own.csv", 3)
    run = obsr.run("town", embedding=own, model="ridge")["id"]
    stored = set(town.glob("embeddings/*"))
    for other in (write_vectors(tmp_path / "narrow.csv", 2), write_vectors(tmp_path / "other.csv", 3, seed=1)):
        with pytest.raises(ObsrError, match="not the one that the run"):
            obsr.predict(run, embedding=other)
    assert set(town.glob("embeddings/*")) == stored
    pd.read_csv(own).round(4)[::-1].to_parquet(saved_again := tmp_path / "again.parquet", index=False)
    with pytest.warns(UserWarning, match="no vector"):
        assert len(obsr.predict(run, embedding=saved_again)) > 0


def test_an_old_run_neither_maps_nor_explains_another_target(town):
    run = obsr.run("town", model="ridge", embedder="location")["id"]
    obsr.import_dataset("town", towns.sales().assign(rooms=np.arange(1500) % 5), target="rooms", replace=True)
    for attempt in (obsr.predict, obsr.explain):
        with pytest.raises(ObsrError, match=r"another target.*obsr run town .*--embedder location --model ridge"):
            attempt(run)


def test_a_newer_model_or_map_is_not_passed_off_as_the_runs(town, tmp_path, monkeypatch):
    run = obsr.run("town", model="ridge", embedder="count")["id"]
    with monkeypatch.context() as patch:
        patch.setattr(registry, "MODELS", [replace(model, version=model.version + 1) for model in registry.MODELS])
        with pytest.raises(ObsrError, match="ridge has got a new version"):
            obsr.predict(run)
    obsr.attach_features("town", towns.write_map(tmp_path / "newer.geojson", seed=1))
    with pytest.raises(ObsrError, match="map features of town have changed"):
        obsr.predict(run)
