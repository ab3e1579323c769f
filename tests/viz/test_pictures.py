import io
import re

import geopandas
import h3
import numpy as np
import pandas as pd
import pytest
import shapely

from obsr_core.features.backdrop import LAKE, MAIN_ROAD, MOST_VERTICES, backdrop_of
from obsr_core.features.store import find_features
from obsr_core.viz import cell_maps, cell_values, charts, colours, exports, solids
from obsr_core.viz.decks import to_deck
from obsr_core.viz.pictures import Extent, Layer, Picture
from tests.towns import as_texts, disk

AWKWARD = ["<b>A&B</b>", "**x**", "=1+1", "{{7*7}}", "`${x}`", "@@=1", "</script>"]


def picture_of(cells, values, name="Price"):
    scale = colours.sequential(name, values)
    return cell_maps.choropleth(
        name, cell_values.CellValues(cells, {name: values}), name, scale, Extent.of_cells(cells)
    )


def drawn(picture):
    return to_deck([picture], 800, 500).spec


@pytest.mark.parametrize("kind", colours.SCALES)
@pytest.mark.parametrize("values", [[1, 2, 3, 1000], [-5, 0, 0, 5], [7, 7, 7, 7], [0, 0, 0, 0], [-2, -1, -1, -1]])
def test_scales_grow_lighter_with_the_value(kind, values):
    values = np.array(values, float)
    lightness = colours.sequential("x", values, kind).colours(values) @ [0.3, 0.59, 0.11]
    assert (np.diff(lightness) >= 0).all()


def test_a_log_scale_puts_the_geometric_mean_in_the_middle():
    scale = colours.sequential("x", np.array([1.0, 10_000]), "Log")
    assert scale.stops.tolist() == pytest.approx([1, 10, 100, 1000, 10_000])
    assert (
        scale.colours(np.array([100.0])) == colours.sequential("x", np.arange(3.0), "Linear").colours(np.ones(1))
    ).all()


def test_a_missing_value_is_grey_and_says_so():
    row = drawn(picture_of(disk(1), np.array([np.nan, 1, 2, 3, 4, 5, 6])))["layers"][0]["data"][0]
    assert (tuple(row["c"][:3]), row["t0"]) == (colours.GREY, "no value")


def test_a_crowded_map_is_coarsened_and_says_so_but_its_data_stays_whole(monkeypatch):
    monkeypatch.setattr(cell_values, "MOST_CELLS", 30)
    cells, values = disk(5), np.arange(91.0)
    picture = picture_of(cells, values)
    means = pd.Series(values).groupby([h3.cell_to_parent(cell, 8) for cell in as_texts(cells)]).mean()
    shown = {row["h"]: float(row["t0"]) for row in drawn(picture)["layers"][0]["data"]}
    assert shown == pytest.approx(means.to_dict(), rel=0.005)
    assert "920 m cells" in picture.notes[0]
    assert len(picture.table()) == 91


def test_a_map_fits_data_across_the_180th_meridian_and_ignores_a_far_stray():
    camera = Extent.of_cells(disk(10, (-16.8, 180))).camera(800, 500)
    assert abs(camera["longitude"]) == pytest.approx(180, abs=0.01)
    assert 11 < camera["zoom"] < 13
    assert Extent.of_cells(np.append(disk(10), disk(0, (42, -7)))).east < -8.5


@pytest.mark.parametrize("suffix", [".geojson", ".parquet"])
def test_map_data_opens_as_a_gis_layer(suffix):
    file = io.BytesIO(exports.to_data_file(picture_of(disk(1), np.arange(7.0)), suffix))
    frame = (geopandas.read_file if suffix == ".geojson" else geopandas.read_parquet)(file)
    centres = [h3.latlng_to_cell(shape.centroid.y, shape.centroid.x, 9) for shape in frame.geometry]
    assert frame["cell"].tolist() == centres == as_texts(disk(1))
    assert (frame.crs.to_epsg(), frame["Price"].tolist()) == (4326, list(range(7)))


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text(text):
    picture = picture_of(disk(1), np.arange(7.0), text)
    page = exports.to_html(picture).decode()
    assert colours.escape_html(text) in page
    assert text in ("**x**", "=1+1", "@@=1") or f"{text}:" not in page
    template = to_deck([picture], 800, 500).tooltip
    assert template.replace("\u200b", "") == f"{text}: {{t0}}" and "{t0}" not in template[:-4] and "@@" not in template
    assert exports.to_data_file(picture, ".csv").split(b",")[1][:1] not in (b"=", b"@")
    assert "<" not in charts.histogram({"": np.arange(5.0)}, text, "Cells").layout.xaxis.title.text


@pytest.mark.parametrize(
    ("basemap", "styles"), [("OpenFreeMap", ["https://tiles.openfreemap.org/styles/positron"]), ("None", [])]
)
def test_an_exported_map_has_the_chosen_basemap(basemap, styles):
    page = exports.to_html(picture_of(disk(1), np.arange(7.0), "Price"), basemap).decode()
    assert re.findall(r'https://[\w.]*tile[^"]*', page) == styles
    assert ("maplibre" in page) == bool(styles)


@pytest.mark.parametrize("centre", [(41.16, -8.62), (64.1, 179.99)])
def test_lines_and_dots_become_polygons_of_their_size_in_their_place(centre):
    lat, lon = centre
    camera = {"latitude": lat, "longitude": lon, "zoom": 12}
    east = shapely.Point((lon + 100 * 360 / 512 / 2**12 + 180) % 360 - 180, lat)
    line = Layer("", "lines", np.array([shapely.LineString([(lon, lat), east])]), colours.RED, size_px=4)
    assert solids.as_polygons(line, camera)[0][0].bounds == pytest.approx((0, -2, 100, 2), abs=1e-6)
    dot = Layer("", "dots", np.array([east]), colours.RED, size_px=3)
    assert solids.as_polygons(dot, camera)[0][0].bounds == pytest.approx((97, -3, 103, 3), abs=1e-6)


def test_labels_are_text_that_keeps_its_size_under_zoom():
    labels = Layer("chances", "labels", np.array([shapely.Point(0, 0)]), colours.RED, ["80%"], size_px=12)
    (drawn,) = to_deck([Picture("", [labels], [], Extent(-1, -1, 1, 1), dict)], 400, 400).spec["layers"]
    assert drawn["@@type"] == "TextLayer" and drawn.get("sizeUnits", "pixels") == "pixels"
    assert drawn["data"][0]["w"] == "80%"


def test_chicago_has_roads_and_water_to_draw():
    near = backdrop_of(find_features("chicago_shootings")).within(-87.7, 41.85, -87.6, 41.92)
    assert {LAKE, MAIN_ROAD} <= set(near.kinds)
    assert shapely.get_num_coordinates(near.shapes).sum() <= MOST_VERTICES
