"""Maps across the 180th meridian and at the poles."""

import io
import json
import re

import geopandas
import h3
import numpy as np
import pandas as pd
import pytest
import shapely

import obsr_core as obsr
from obsr_core.features.backdrop import MAIN_ROAD, Backdrop
from obsr_core.grid.antimeridian import near_longitude
from obsr_core.grid.cells import cells_to_cut_polygons, cells_to_latlon, cells_to_polygons
from obsr_core.grid.overlaps import areas_m2
from obsr_core.viz import exports
from obsr_core.viz.decks import to_deck
from tests.towns import as_texts, disk
from tests.ui.test_pages import opened, said
from tests.viz.test_pictures import picture_of

TAVEUNI = (-16.8, 180)
NORTH_POLE = (90, 0)


def import_cells(centre):
    lat, lon = cells_to_latlon(disk(6, centre))
    points = pd.DataFrame({"lat": lat, "lon": lon, "price": 100.5 + np.arange(len(lat))})
    obsr.import_dataset("edge", points, target="price")


@pytest.mark.parametrize("resolution", [6, 9, 11])
@pytest.mark.parametrize("centre", [TAVEUNI, NORTH_POLE, (-90, 0), (89.9, 180)])
def test_outlines_are_valid_with_their_cells_area_and_cut_ones_hold_their_centres(centre, resolution):
    cells = disk(3, centre, resolution)
    whole = cells_to_polygons(cells)
    cut = cells_to_cut_polygons(cells)
    for outlines in (whole, cut):
        assert shapely.is_valid(outlines).all()
        assert areas_m2(outlines) == pytest.approx([h3.cell_area(cell, "m^2") for cell in as_texts(cells)], rel=0.01)
    lat, lon = cells_to_latlon(cells)
    assert shapely.contains_xy(cut, lon, lat).all()
    assert np.abs(shapely.get_coordinates(cut)[:, 0]).max() == 180


def test_hexagons_on_the_meridian_are_as_narrow_as_any_in_every_file(tmp_path):
    import_cells(TAVEUNI)
    run = obsr.run("edge", model="ridge", embedder="location")["id"]
    frames = [obsr.predict(run, out=tmp_path / "map.gpkg"), geopandas.read_file(tmp_path / "map.gpkg")]
    export = exports.to_data_file(picture_of(disk(1, TAVEUNI), np.arange(7.0)), ".geojson")
    for frame in [*frames, geopandas.read_file(io.BytesIO(export))]:
        assert (frame.bounds["maxx"] - frame.bounds["minx"]).max() < 0.004
        middles = shapely.centroid(frame.geometry.to_numpy())
        assert [h3.latlng_to_cell(middle.y, middle.x, 9) for middle in middles] == frame["cell"].tolist()


def test_an_exported_page_has_both_sides_of_the_meridian_in_view():
    page = exports.to_html(picture_of(disk(3, TAVEUNI), np.arange(37.0))).decode()
    features = json.loads(re.search(r"_add\((\{.*\})\);", page)[1])["features"]
    lon = np.concatenate([feature["geometry"]["coordinates"][0] for feature in features])[:, 0]
    assert len(features) == 37
    assert np.abs(lon - 180).max() < 0.02


def test_no_cell_is_torn_at_the_edge_of_a_map_of_the_world():
    cells = np.concatenate([disk(1, (10, lon), 6) for lon in range(-180, 180, 30)])
    (layer,) = to_deck([picture_of(cells, np.arange(len(cells), dtype=float))], 800, 500).spec["layers"]
    widths = [np.ptp(row["p"][::2]) for row in layer["data"]]
    assert max(widths) < 2 * np.median(widths)


def test_a_track_and_roads_cross_the_meridian_and_a_band_round_the_world_stays():
    track = shapely.LineString([(179, 0), (-179, 1)])
    assert near_longitude(np.array([track]), 180)[0].bounds == (179, 0, 181, 1)
    band = shapely.box(-180, -80, 180, -70)
    assert near_longitude(np.array([band]), 0)[0] == band
    roads = shapely.linestrings([[(179.5, 0), (179.9, 0)], [(-179.9, 0), (-179.5, 0)]])
    assert len(Backdrop(roads, np.full(2, MAIN_ROAD)).within(179, -1, 181, 1).shapes) == 2


def test_at_a_pole_the_file_is_written_and_the_page_says_why_it_draws_no_map():
    import_cells(NORTH_POLE)
    frame = obsr.predict(obsr.run("edge", model="ridge", embedder="location")["id"])
    assert frame.is_valid.all()
    assert h3.latlng_to_cell(*NORTH_POLE, 9) in set(frame["cell"])
    app = opened("Explore", dataset="edge")
    assert "polar projection" in said(app)
    assert not app.get("deck_gl_json_chart")
