"""Tables and outlines as statistical offices and portals publish them."""

import io
import json
import os
import subprocess

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import obsr_core as obsr
from obsr_core.embedders.opening import open_embedding
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import latlon_to_cells
from obsr_core.ingest import previews
from tests.importing.helpers import load, noted, points, save, table
from tests.processes import OBSR

BOXES = [shapely.box(-8.6 + 0.01 * column, 41.1, -8.59 + 0.01 * column, 41.11) for column in range(4)]
IDS = ["06001400100", "06001400200", "06001400300", "06001400400"]
TRACTS = pd.DataFrame({"GEOID": IDS, "income": [10, 30, 20, 40], "wkt": shapely.to_wkt(BOXES)})
CENTRES = TRACTS.assign(LAT=41.105, LONG=shapely.get_x(shapely.centroid(BOXES)))
CELLS = latlon_to_cells(CENTRES["LAT"].to_numpy(), CENTRES["LONG"].to_numpy(), 11)


def incomes():
    return table().sort_values("lon")["value"].tolist()


def guesses(content):
    return previews.header(previews.stamps([save("preview.csv", content)]), {}).guesses


@pytest.mark.parametrize(("bound", "number"), [("1939-", "1939"), ("2,500-", "2,500"), ("10.0-", "10.0")])
def test_a_lower_bound_is_not_read_as_a_negative_number(bound, number):
    bounded = TRACTS.assign(income=[bound, bound, "3000.5", "4000"])
    cause = f"'{bound}', which is either a bound.*Replace it with {number} or"
    with pytest.raises(ObsrError, match=cause):
        load(bounded, target="income")
    with pytest.raises(ObsrError, match=cause):
        open_embedding(save("vectors.csv", bounded), on="GEOID")


def test_a_ledger_keeps_its_negative_numbers():
    load(TRACTS.assign(income=["10-", "30", "20.50-", "40"]), target="income")
    assert incomes() == [-10, 30, -20.5, 40]


@pytest.mark.parametrize("word", ["<5", "≤ 10", "under 5", "5 or fewer", "suppressed"])
def test_a_mostly_suppressed_column_keeps_its_numbers(word):
    counts = points(12).assign(price=[word] * 9 + ["7", "12", "30"])
    with pytest.raises(ObsrError, match=f"but has '{word}'.*--missing"):
        load(counts, target="price")
    load(counts, target="price", missing=[word])
    assert table().value.tolist() == [7, 12, 30]


@pytest.mark.parametrize("districts", [4, 2])
def test_a_city_beside_its_districts_is_refused(districts):
    # Drawn by another office, it does not quite cover them.
    city = shapely.union_all(BOXES).buffer(-0.0001)
    both = pd.concat([TRACTS[:districts], pd.DataFrame([{"GEOID": "Porto", "income": 25, "wkt": city.wkt}])])
    with pytest.raises(ObsrError, match=f"'Porto' overlaps {districts} smaller ones"):
        load(both, target="income")


def test_buffers_that_overlap_are_no_levels():
    buffers = shapely.buffer(shapely.centroid(BOXES), 0.03)
    assert load(TRACTS.assign(wkt=shapely.to_wkt(buffers)), target="income")["rows"] == 4


@pytest.mark.parametrize("column", ["wkt", "Shape"])
def test_polygons_go_before_their_centres(column):
    both = CENTRES.rename(columns={"wkt": column})
    report = load(both, target="income")
    assert (report["kind"], incomes()) == ("polygons", [10, 30, 20, 40])
    assert noted(report, f"polygons in column '{column}'")
    assert guesses(both) == {"geometry": column}
    assert load(both, target="income", lat="LAT", lon="LONG")["kind"] == "points"
    assert noted(load(both), "add --target")


def test_points_that_share_their_districts_polygon_stay_points():
    assert load(points().assign(wkt=BOXES[0].wkt), target="price")["kind"] == "points"


def census_download(frame, name):
    labels = {"GEOID": "Geography", "NAME": "Geographic Area Name", "income": "Estimate!!Median value", "wkt": "Area"}
    rows = frame.assign(GEOID="1400000US" + frame["GEOID"], NAME=[f"Census Tract {4001 + n}" for n in range(4)])
    rows = pd.concat([pd.DataFrame([labels])[rows.columns], rows])
    if name.endswith(".csv"):
        return save(name, rows)
    rows.to_excel(workbook := io.BytesIO(), index=False)
    return save(name, workbook.getvalue())


@pytest.mark.parametrize("name", ["acs.csv", "acs.xlsx"])
def test_a_census_download_is_read_without_its_labels_names_and_prefix(name):
    report = load(census_download(TRACTS, name), target="income")
    assert (report["dropped"], incomes()) == ({}, [10, 30, 20, 40])
    assert noted(report, "holds labels")
    vectors = census_download(TRACTS.drop(columns="wkt"), name)
    found = open_embedding(vectors, save("shapes.csv", TRACTS.drop(columns="income")), "GEOID").transform(
        np.sort(CELLS)
    )
    assert found.columns == ["income"]
    assert found.vectors[:, 0] == pytest.approx(TRACTS["income"].to_numpy()[np.argsort(CELLS)])


def test_a_first_row_without_numbers_is_no_row_of_labels():
    report = load("lat,lon,price,name\nunknown,unknown,unknown,Loft\n41.1,-8.6,5,Flat\n", target="price")
    assert report["dropped"] == {"rows without a usable position": 1}


def test_ids_that_a_spreadsheet_rounded_are_refused():
    rounded = save("rounded.csv", TRACTS.assign(GEOID="6.00140E+09", income=1))
    exact = save("exact.csv", TRACTS.rename(columns={"income": "age"}))
    with pytest.raises(ObsrError, match=r"rounded\.csv has ids that were rounded"):
        load(rounded, id="GEOID", target="income")
    for vectors, shapes in ((rounded, exact), (exact, rounded)):
        with pytest.raises(ObsrError, match=r"rounded\.csv has ids that were rounded"):
            open_embedding(vectors, shapes, "GEOID")


@pytest.mark.parametrize("first", [BOXES[0], shapely.MultiPolygon([BOXES[0]])])
def test_geoparquet_with_native_polygons_reads_as_with_wkb(tmp_path, first):
    frame = geopandas.GeoDataFrame(TRACTS[["income"]], geometry=[first, *BOXES[1:3], None], crs=4326).to_crs(3857)
    frame.to_parquet(path := tmp_path / "native.parquet", geometry_encoding="geoarrow")
    assert load(path, target="income")["dropped"] == {"rows without a usable polygon": 1}
    assert table().sort_values("lon")["lon"].tolist() == pytest.approx(CENTRES["LONG"][:3].tolist())
    assert open_embedding(path).transform(CELLS[1:2]).vectors[0] == pytest.approx([30])


def test_native_lines_are_not_taken_for_polygons(tmp_path):
    rings = [shapely.MultiLineString([box.exterior]) for box in BOXES]
    geopandas.GeoDataFrame(geometry=rings).to_parquet(path := tmp_path / "lines.parquet", geometry_encoding="geoarrow")
    with pytest.raises(ObsrError, match="holds MultiLineString"):
        load(path)


def test_an_area_may_be_a_bare_geometry_lack_its_crs_or_be_one_layer_of_several(town, tmp_path):
    run = obsr.run("town", model="mean")["id"]
    outline = geopandas.GeoSeries([shapely.box(-8.62, 41.15, -8.61, 41.16)], crs=4326)
    outline.to_file(project := tmp_path / "project.gpkg", layer="outline")
    outline.translate(0.1).to_file(project, layer="other")
    projected = save("projected.csv", pd.DataFrame({"wkt": outline.to_crs(3857).to_wkt()}))
    bare = save("bare.geojson", json.dumps(outline[0].__geo_interface__))
    cells = obsr.predict(run, area=bare)
    assert cells.union_all().contains(outline[0])
    for area, option, value in ((project, "layer", "outline"), (projected, "crs", "EPSG:3857")):
        with pytest.raises(ObsrError, match=f"--{option}"):
            obsr.predict(run, area=area)
        assert obsr.predict(run, area=area, **{option: value})["cell"].equals(cells["cell"])
    with pytest.raises(ObsrError, match="or of --area"):
        obsr.predict(run, crs="EPSG:3857")


def test_an_id_that_does_not_repeat_makes_no_trips():
    priced = points().assign(device_id=range(12), time="2024-05-01 10:00")
    assert guesses(priced) == {"lat": "lat", "lon": "lon", "target": "price", "time": "time"}
    assert load(priced, target="price")["notes"] == []


def test_an_accented_class_is_printed_under_an_ascii_locale():
    path = save("uses.csv", points().assign(use=["Café", "Gewässer"] * 6))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*OBSR, "import", "uses", path, "--target", "use"], env=ascii_only, capture_output=True)
    assert done.returncode == 0
    assert b"2 classes: Caf" in done.stdout
