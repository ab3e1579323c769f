"""Maps, charts and tables of classes and polygons."""

import io

import geopandas
import h3.api.numpy_int as h3
import numpy as np
import pytest

import obsr_core as obsr
from obsr_core.grid.cells import latlon_to_cells
from obsr_core.reports.leaderboard import flat_paper_table
from obsr_core.results.paper_tables import paper_table
from obsr_core.runs.store import open_run
from obsr_core.storage import limits
from obsr_core.viz import cell_maps, cell_values, class_charts, colours, exports
from obsr_core.viz.cell_values import CellValues, Outlines
from tests.ui import made_up


@pytest.mark.parametrize("suffix", [".geojson", ".parquet"])
def test_polygons_are_exported_as_themselves_with_their_ids_and_classes(suffix):
    districts, plots = made_up.districts(), made_up.plots()
    keys = latlon_to_cells(plots["lat"].to_numpy(), plots["lon"].to_numpy(), 15)
    codes = districts["use"].map(made_up.USES.index).to_numpy(int)
    outlines = Outlines(districts["code"].to_numpy(), districts.geometry.to_numpy())
    values = CellValues(keys, {"use": codes}, {"use": made_up.USES}, outlines)
    key = cell_maps.class_key("use", made_up.USES)
    picture = cell_maps.categorical("Uses", values, "use", key, cell_maps.extent_of(values))
    file = io.BytesIO(exports.to_data_file(picture, suffix))
    read = geopandas.read_parquet(file) if suffix == ".parquet" else geopandas.read_file(file)
    assert read[["id", "use"]].to_numpy().tolist() == districts[["code", "use"]].to_numpy().tolist()
    assert read.geom_equals(districts.geometry).all()
    assert b"MultiPolygon" in exports.to_html(picture)


def test_a_coarser_cell_takes_the_commonest_class_and_not_the_mean(monkeypatch):
    monkeypatch.setattr(cell_values, "MOST_CELLS", 3)
    cells = h3.cell_to_children(h3.latlng_to_cell(50, 20, 8))
    drawn, notes = CellValues(cells, {"use": np.array([0, 0, 0, 2, 2, 2, 2])}, {"use": "abc"}).drawn
    assert list(drawn.tooltips) == ["use: c"]
    assert "commonest class" in notes[0]


def test_every_class_has_a_colour_of_its_own():
    assert len(np.unique(colours.class_colours(limits.CLASSES), axis=0)) == limits.CLASSES


def test_shares_are_of_each_side_with_the_commonest_class_first():
    chart = class_charts.shares({"Train": np.array([0, 1, 1, 1]), "Test": np.array([1, 0])}, ["11", "<b>"], "cells")
    assert [list(bars.x) for bars in chart.data] == [[0.75, 0.25], [0.5, 0.5]]
    assert chart.layout.yaxis.ticktext == ("&lt;b&gt;", "11")


def test_an_exported_table_says_how_its_runs_differ_from_the_papers():
    run = open_run(obsr.run("king_county", model="mean", resolution=7, folds=2)["id"])
    columns = flat_paper_table(paper_table([run], "king_county", "hpp")).columns[1:]
    assert {column.heading.text.partition(" (")[2] for column in columns} == {"measured, 2 folds)"}
