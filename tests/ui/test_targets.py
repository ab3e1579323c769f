"""Classes, polygons, rasters and several targets on the pages."""

import json
from collections import Counter
from unittest.mock import Mock

import pytest
import streamlit as st

import obsr_core as obsr
from obsr_core.ingest import inventory
from obsr_core.ui.shared import jobs
from tests.ui import made_up
from tests.ui.test_import_form import labelled
from tests.ui.test_pages import each_tab, fresh_memory, opened, said  # noqa: F401


@pytest.fixture
def districts(tmp_path):
    made_up.districts().to_parquet(path := tmp_path / "districts.parquet")
    obsr.import_dataset("districts", path, target="rent", id="code")
    return path


@pytest.fixture
def plots():
    obsr.import_dataset("plots", made_up.plots(), target="use")


@pytest.fixture
def started(monkeypatch):
    monkeypatch.setattr(st, "get_option", lambda name: "127.0.0.1")
    monkeypatch.setattr(jobs, "start", start := Mock())
    return start


def layers(app):
    drawn = json.loads(app.get("deck_gl_json_chart")[0].proto.json)["layers"]
    return {layer["id"].split("-")[0]: layer for layer in drawn}


def legends(app):
    return " ".join(element.proto.body for element in app.get("html"))


@pytest.mark.parametrize("name", ["districts", "plots"])
def test_every_tab_draws_each_kind_of_target_even_after_its_data_is_gone(districts, plots, name):
    options = {"folds": 3}
    rival = obsr.run(name, model="neighbours", **options)["id"]
    run = obsr.run(name, model="ridge", embedder="location", **options)["id"]
    cell = layers(opened("Predictions", run=run))["cells"]["data"][0]["h"]
    view = {"dataset": name, "cell": cell, "folds": 3, "fold": 2}
    apps = [app for page in ("Home", "Explore", "Splits", "Leaderboard") for app in each_tab(page, **view)]
    apps += each_tab("Predictions", run=run, versus=rival, cell=cell, true=1)
    assert not any(app.error or app.warning for app in apps)
    inventory.delete(name)
    gone = opened("Predictions", run=run, cell=cell)
    assert not gone.error
    assert len(layers(gone)["cells"]["data"]) == 144
    assert ("lacks the outlines of 144 polygons" in said(gone)) == (name == "districts")


def test_a_polygon_is_drawn_as_itself_with_its_island_and_can_be_chosen(districts):
    app = opened("Explore", dataset="districts")
    parts = [part for part in layers(app)["cells"]["data"] if (part["t0"], part["t1"]) == ("0000", "10.5")]
    assert "These are 144 polygons" in said(app)
    cells = layers(app)["cells"]
    wests = [cells["coordinateOrigin"][0] + cells["modelMatrix"][0] * min(part["p"][::2]) for part in parts]
    assert sorted(360 * west / 512 - 180 for west in wests) == pytest.approx([19.89, 19.9], abs=1e-5)
    chosen = opened("Explore", dataset="districts", cell=parts[0]["h"])
    assert "Polygon 0000" in said(chosen)
    assert len(layers(chosen)["chosen"]["data"]) == 2
    assert ">10.5<" in legends(chosen) and ">farm<" in legends(chosen)
    assert "Test polygons" in [metric.label for metric in opened("Splits", dataset="districts").metric]


def test_classes_have_a_colour_each_and_their_names_stay_text(plots):
    app = opened("Explore", dataset="plots")
    cells = Counter((cell["t0"], *cell["c"]) for cell in layers(app)["cells"]["data"])
    assert {key[0]: count for key, count in cells.items()} == Counter(made_up.plots()["use"])
    assert len({key[1:] for key in cells}) == len(cells) == 3
    assert "homes &lt;b&gt;" in legends(app)


def test_an_entry_of_the_confusion_matrix_leads_to_its_cells(plots):
    run = obsr.run("plots", model="neighbours", folds=3)["id"]
    wanted = set(obsr.get_predictions(run).query("truth == 'farm' and prediction == '11'")["id"])
    app = opened("Predictions", run=run, true=1, predicted=0)
    assert 0 < len(wanted) < 20
    assert set(app.dataframe[0].value["cell"]) == wanted
    assert {cell["h"] for cell in layers(app)["focus"]["data"]} == wanted
    assert "focus" not in layers(labelled(app.button, "Show all").click().run())


def test_the_target_is_in_the_url_and_its_results_stay_apart(districts, started):
    first, other = (obsr.run("districts", model="neighbours", target=target)["id"] for target in (None, "use"))
    app = opened("Predictions", dataset="districts")
    assert (labelled(app.main.selectbox, "Run").value, len(labelled(app.main.selectbox, "Run").options)) == (first, 1)
    labelled(app.sidebar.selectbox, "to predict").set_value("use").run()
    assert app.main.header[0].value.endswith("use")
    assert not any(opened(page, dataset="districts", target="use").error for page in ("Splits", "Embeddings"))
    assert (labelled(app.main.selectbox, "Run").value, len(labelled(app.main.selectbox, "Run").options)) == (other, 1)
    labelled(app.sidebar.number_input, "Folds").set_value(4).run()
    labelled(app.sidebar.number_input, "Share of the labels").set_value(25).run()
    labelled(app.sidebar.button, "Run").click().run()
    asked = {"target": "use", "task": "class", "folds": 4, "train_fraction": 0.25}
    assert asked.items() <= started.call_args.kwargs.items()
    assert labelled(opened("Predictions", run=other).sidebar.selectbox, "to predict").value == "use"
    standings = opened("Leaderboard", dataset="districts", tab="Ranking").dataframe[-1].value
    assert sorted(standings["Dataset"]) == ["districts", "districts, target use"]


def test_a_target_that_is_not_there_is_named(districts):
    assert "has no target 'age'" in said(opened("Explore", dataset="districts", target="age"))


def test_runs_unlike_the_papers_are_labelled_and_stand_without_its_figures():
    assert "published" in legends(opened("Leaderboard", dataset="king_county", tab="Tables"))
    obsr.run("king_county", model="mean", resolution=8, folds=2, train_fraction=0.1)
    app = opened("Leaderboard", dataset="king_county", tab="Tables")
    assert "published" not in legends(app)
    assert "these runs differ: 2 folds, 10% of the labels" in said(app)
    row = opened("Leaderboard", dataset="king_county", tab="Ranking").dataframe[-1].value.iloc[0]
    assert (row["Test set"], row["Model"]) == ("random, 2 folds", "mean, 10% of the labels")


def test_a_raster_is_previewed_imported_and_warns_of_cells_finer_than_its_pixels(tmp_path, started):
    app = opened("Data")
    labelled(app.text_input, "on this machine").set_value(str(made_up.write_raster(tmp_path / "land.tif"))).run()
    assert "has 2 bands" in said(app)
    labelled(app.selectbox, "Band").set_value("2: cover").run()
    labelled(app.radio, "Its numbers are").set_value("Codes of classes").run()
    assert Counter(dot["t0"] for dot in layers(app)["points"]["data"]) == {f"Value: {n}0": 48 for n in (1, 2, 3)}
    labelled(app.main.button, "Import").click().run()
    inventory.import_files(**started.call_args.kwargs)
    assert not opened("Explore", dataset="land").warning
    assert all("are smaller" in said(opened(page, dataset="land", resolution=9)) for page in ("Explore", "Splits"))


def test_polygons_are_previewed_and_wait_for_their_target(districts, started):
    app = opened("Data")
    labelled(app.text_input, "on this machine").set_value(str(districts)).run()
    labelled(app.text_input, "Name").set_value("uses")
    labelled(app.main.selectbox, "to predict").set_value(None).run()
    assert labelled(app.main.button, "Import").disabled
    labelled(app.main.selectbox, "to predict").set_value("use").run()
    assert layers(app)["points"]["@@type"] == "SolidPolygonLayer"
    assert "farm" in legends(app)
    labelled(app.main.button, "Import").click().run()
    assert inventory.import_files(**started.call_args.kwargs).kind == "polygons"


def test_each_of_cityreps_cities_can_be_asked_for(started):
    app = opened("Data", tab="CityRep's cities")
    assert len(app.main.button) == 8
    app.button(key="download-cityrep_singapore").click().run()
    assert started.call_args.kwargs == {"name": "cityrep_singapore"}
