"""Bringing an embedding to the pages, and how long its files stay."""

import os
from pathlib import Path

import h3
import pytest
import streamlit as st

import obsr_core as obsr
from obsr_core.benchmarks.recipes import Recipe
from obsr_core.ui.shared import uploads
from tests.ui import made_up
from tests.ui.test_benchmark import SPOTS, ended_job, form, press, started  # noqa: F401
from tests.ui.test_pages import fresh_memory, opened, said  # noqa: F401

PATH_FIELD = "Or a file or folder on this machine"


def added(file, **link):
    app = opened("Embeddings", **link)
    app.file_uploader[0].set_value([file])
    return press(app.run(), "Add this embedding")


def path_fields(app):
    return [field for field in app.text_input if field.label == PATH_FIELD]


def test_an_upload_covers_the_chosen_target_and_not_only_the_first(tmp_path):
    districts = made_up.districts()
    districts["early"] = districts["rent"].where(districts.index < 72)
    districts.to_parquet(tmp_path / "districts.parquet")
    obsr.import_dataset("districts", tmp_path / "districts.parquet", target="early", id="code")
    vectors = districts[["geometry"]].assign(e0=districts.bounds["maxx"], e1=districts.bounds["maxy"])
    file = ("corners.geojson", vectors.to_json(drop_id=True).encode(), "")
    app = added(file, dataset="districts", target="rent", resolution=8, embedder="location")
    assert "The embedding corners covers all" in said(app)


def test_a_class_target_is_shown_by_its_classes():
    plots = made_up.plots().replace({"use": {"11": "park"}})
    obsr.import_dataset("plots", plots, target="use")
    link = {"dataset": "plots", "embedder": "location", "resolution": 9}
    app = opened("Embeddings", **link, colouring="Clusters")
    legends = [each.proto.body for each in app.get("html") if " cells · " in each.proto.body]
    assert len(legends) == 5
    assert all(any(f": {use}" in legend for use in ("park", "farm", "homes &")) for legend in legends)

    uses = {h3.latlng_to_cell(plot.lat, plot.lon, 9): plot.use for plot in plots.itertuples()}
    app = opened("Embeddings", **link, cell=min(uses))
    assert f"use: {uses[min(uses)]}" in said(app)
    (table,) = (each.proto.body for each in app.get("html") if "km away" in each.proto.body)
    assert sum(table.count(f">{use}") for use in ("park", "farm", "homes &")) == 10


def test_what_one_page_was_given_the_other_offers(town, started):  # noqa: F811
    added(SPOTS, dataset="town", embedder="location")
    app = form()
    (upload,) = [title for title in app.multiselect("benchmark-kept").options if "uploaded" in title]
    app.multiselect("benchmark-kept").set_value([upload])
    press(app, "Start the benchmark")
    assert Path(started[0].embeddings[0].file).read_bytes() == SPOTS[1]

    app = opened("Embeddings", dataset="crowd", embedder="location")
    next(box for box in app.selectbox if "brought before" in box.label).set_value(upload)
    assert "The embedding spots covers all" in said(press(app.run(), "Add this embedding"))


def test_only_the_owner_types_a_path_and_the_file_is_not_copied(town, tmp_path, monkeypatch, started):  # noqa: F811
    path = tmp_path / "my tiles.csv"
    path.write_bytes(SPOTS[1])
    monkeypatch.setattr(st, "get_option", lambda name: "0.0.0.0")
    assert not path_fields(form())
    monkeypatch.setattr(st, "get_option", lambda name: "127.0.0.1")
    app = form()
    path_fields(app)[0].set_value(f'"{path}"')
    press(app, "Start the benchmark")
    assert started[0].embeddings[0].file == str(path)

    app = opened("Embeddings", dataset="town", embedder="location")
    path_fields(app)[0].set_value(str(path))
    assert "covers all" in said(press(app.run(), "Add this embedding"))
    assert not (town / "uploads").exists()


@pytest.mark.parametrize("root", ["uploads", "benchmarks/uploads"])
def test_an_upload_stays_for_a_day_and_while_a_benchmark_names_it(home, root):
    files = {name: home / root / name / "spots.csv" for name in ("fresh", "old", "named")}
    for name, file in files.items():
        file.parent.mkdir(parents=True)
        file.write_bytes(SPOTS[1])
        if name != "fresh":
            os.utime(file.parent, (0, 0))
    ended_job(Recipe(datasets=["town"], embeddings=[str(files["named"])]), "cancelled")
    uploads.clear_expired()
    assert [name for name, file in files.items() if file.exists()] == ["fresh", "named"]
    assert [each.file for each in uploads.earlier_embeddings().values()] == [str(files["named"])]
