"""The manual's examples run as they are printed."""

import re
import runpy
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import geopandas
import h3
import numpy as np
import pandas as pd
import pytest
import rasterio
from typer.testing import CliRunner

import obsr_core as obsr
from obsr_core.benchmarks.recipes import recipe_of
from obsr_core.cli import app
from obsr_core.embedders.registry import plug_ins
from obsr_core.options.runs import RUN_OPTIONS
from tests.embedders import published
from tests.towns import sales

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def example(page):
    return re.search(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("page", ["python.md", "own-work.md"])
def test_an_example_runs_and_gives_a_verdict(page, capsys):
    exec(example(page), {})
    assert "95% interval" in capsys.readouterr().out


def test_the_benchmarks_examples_work(tmp_path, capsys):
    exec(example("benchmark.md"), {})
    assert "which needs none" in capsys.readouterr().out
    (path := tmp_path / "a.toml").write_text(
        re.search(r"```toml\n(.*?)```", (ROOT / "docs/benchmark.md").read_text(), re.S)[1]
    )
    assert recipe_of({}, path).param == {"hex2vec.dimensions": [8, 32]}


def recipe(heading):
    section = (ROOT / "docs/own-work.md").read_text().partition(f"# {heading}")[2]
    return re.search(r"```\w+\n(.*?)```", section, re.DOTALL)[1]


@pytest.fixture
def files_of_the_recipes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = obsr.get_cells("brussels_airbnb", resolution=9)[["cell", "geometry"]]
    lat, lon = np.array([h3.cell_to_latlng(cell) for cell in cells["cell"]]).T
    vectors, codes = pd.DataFrame({"feature0": lat, "feature1": lon}), [f"{row:05}" for row in cells.index]
    vectors.assign(cell=cells["cell"]).to_parquet("cells.parquet")
    vectors.assign(lat=lat, lon=lon).to_csv("positions.csv", index=False)
    vectors.assign(place=[f"zip/{code}" for code in codes]).to_csv("pdfm.csv", index=False)
    cells[["geometry"]].assign(postcode=codes).to_file("postcodes.gpkg")
    geopandas.GeoDataFrame(vectors, geometry=cells.geometry).to_file("with_polygons.geojson")
    grid = published.grid_around((lat.mean(), lon.mean()), 100, 250, "EPSG:32631")
    for top in (0, 50):
        values, part = np.indices((100, 100), np.float32)[:, top : top + 50], rasterio.Affine.translation(0, top)
        published.write_raster(tmp_path / f"tiles/{top}.tif", values, grid * part, "EPSG:32631")


@pytest.mark.parametrize("heading", ["A table of H3", "A raster", "A table keyed by polygon", "A table of positions"])
def test_the_recipe_for_a_file_runs_and_tells_its_coverage(files_of_the_recipes, heading):
    for line in recipe(heading).splitlines():
        done = CliRunner().invoke(app, shlex.split(line, comments=True)[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        assert line.startswith("obsr cells") or re.search(
            r"Note: The embedding \w+ covers .* It comes from", done.output
        )


@pytest.mark.parametrize("heading", ["A function of position", "An SRAI embedder"])
def test_the_recipe_in_python_gives_a_verdict(heading, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "srai.embedders", SimpleNamespace(CountEmbedder=published.Counting))
    exec(recipe(heading), {})
    assert "95% interval" in capsys.readouterr().out


def test_an_embedder_can_be_registered_by_entry_point(tmp_path, monkeypatch, request):
    (tmp_path / "my_package.py").write_text(example("own-work.md").partition("print(")[0])
    (about := tmp_path / "my_package-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: my_package\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[obsr.embedders]\ncentre = my_package:DistanceToCentre\n")
    monkeypatch.syspath_prepend(tmp_path)
    plug_ins.cache_clear()
    request.addfinalizer(plug_ins.cache_clear)
    run = obsr.run("brussels_airbnb", embedder="centre", model="ridge")
    assert (run["embedder"], run["dimensions"]) == ("centre", 1)
    as_object = sys.modules["my_package"].DistanceToCentre()
    assert run["rmse"] == pytest.approx(obsr.run("brussels_airbnb", embedder=as_object, model="ridge")["rmse"])
    del sys.modules["my_package"]


def test_the_walk_leads_from_a_csv_to_a_geopackage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales(300).to_csv("sales.csv", index=False)
    for line in re.search(r"```sh\n(.*?)```", (ROOT / "docs/maps.md").read_text(), re.S)[1].splitlines():
        words = shlex.split(line.replace("RUN_ID", "".join(obsr.list_runs()["id"])))
        done = CliRunner().invoke(app, words[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output
    assert "nearby labels" in done.output
    found = geopandas.read_file("sales.gpkg", layer="prediction")
    assert found.crs == "EPSG:4326"
    assert found["prediction"].corr(found.bounds["minx"]) > 0.95


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("judge", ["report/report.html", "report/table.tex"]),
        ("map", ["prices.gpkg", "valued.csv", "again.csv"]),
        ("hotspots", ["next_month.gpkg"]),
        ("trip", []),
    ],
)
def test_a_tutorial_runs_as_it_is_printed(name, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / f"docs/tutorials/{name}.md").read_text()
    for file, content in re.findall(r"`(\S+)`:\n\n```csv\n(.*?)```", text, re.S):
        Path(file).write_text(content)
    printed = ["", ""]
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.S)).splitlines():
        words = shlex.split(line.replace("RUN_ID", printed[-1]).replace("EARLIER_ID", printed[-2]))
        done = CliRunner().invoke(app, words[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        if words[1] == "run":
            printed += [each for each in obsr.list_runs()["id"] if each in done.stdout]
    assert all(Path(file).stat().st_size for file in files)
    assert name != "trip" or "Straight on is worse than Markov" in done.stdout


def test_the_glossary_is_the_dashboards_and_the_reference_is_whole():
    made = runpy.run_path(str(ROOT / "docs/reference.py"))
    assert made["GLOSSARY"].read_text() == made["glossary_page"](), "Run python docs/reference.py"
    assert all(f"`{option.flag}" in made["commands_page"]() for option in RUN_OPTIONS.values())
    assert all(f"| `{name}` |" in made["python_page"]() for name in RUN_OPTIONS)


def test_every_public_name_is_documented():
    assert all(name in (ROOT / "docs/python.md").read_text() and getattr(obsr, name).__doc__ for name in obsr.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
