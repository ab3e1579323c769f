"""Rasters and columns of classes as users have them."""

import numpy as np
import pytest
from rasterio import Affine

import obsr_core as obsr
from obsr_core import ObsrError
from obsr_core.datasets.store import open_dataset
from obsr_core.embedders.opening import open_embedding
from tests.datasets.test_targets import write_raster
from tests.towns import sales

HEIGHTS = np.random.default_rng(0).uniform(1, 2, (1, 20, 20))
DEGREES = Affine(0.002, 0, -8.6, 0, -0.002, 41.2)


def notes_of(source, **options):
    return " ".join(obsr.import_dataset("mine", source, replace=True, **options)["notes"])


@pytest.mark.parametrize(
    ("fill", "missing"), [(np.nan, None), (1e20, None), (-99997, None), (-1.1, "-1.1"), (255, 255)]
)
def test_a_fill_value_that_the_raster_does_not_declare_is_left_out(tmp_path, fill, missing):
    path = write_raster(tmp_path / "a.tif", np.where(np.arange(20) < 3, fill, HEIGHTS), 100)
    assert obsr.import_dataset("heights", path, missing=missing)["dropped"] == {"pixels without data": 60}


@pytest.mark.parametrize(
    ("grid", "options", "cause"),
    [
        ({"crs": None}, {}, "does not name its CRS"),
        ({"crs": "EPSG:4326"}, {}, "x 531000, y 4559000, which are not degrees"),
        ({"crs": None}, {"crs": "EPSG:4269"}, "which are not degrees"),
        ({"crs": None, "transform": DEGREES}, {"crs": "EPSG:3857"}, "in degrees, but its CRS is projected"),
        ({}, {"missing": "NA"}, "--missing takes numbers"),
    ],
)
def test_a_raster_that_would_be_misread_is_refused(tmp_path, grid, options, cause):
    with pytest.raises(ObsrError, match=cause):
        obsr.import_dataset("heights", write_raster(tmp_path / "a.tif", HEIGHTS, 100, **grid), **options)


def test_a_tile_at_the_edge_of_a_world_map_keeps_its_pixels_on_the_globe(tmp_path):
    # Mollweide's equator ends 18,040,096 m from its middle, and its pixels all have one area.
    grid = {"crs": "ESRI:54009", "transform": Affine(1000, 0, 18_035_000, 0, -1000, 10_000)}
    found = obsr.import_dataset("edge", write_raster(tmp_path / "a.tif", HEIGHTS, 1000, **grid))
    assert (found["rows"], found["dropped"]) == (100, {"pixels that lie off the globe": 300})
    assert obsr.describe("edge")["resolution"] == 7


def test_whole_numbers_that_may_be_codes_are_refused_until_the_user_says_what_they_are(tmp_path):
    path = write_raster(tmp_path / "a.tif", 10 * HEIGHTS.round(), 100)
    table = sales(120).assign(land_use=np.resize([10, 20], 120))
    for source, options in ((path, {}), (table, {"target": "land_use"})):
        with pytest.raises(ObsrError, match=r"only 2 whole numbers \(10, 20\). Add --classes .* --no-classes"):
            notes_of(source, **options)
        notes_of(source, classes=True, **options)
        assert list(obsr.describe("mine")["classes"]) == ["10", "20"]
        notes_of(source, no_classes=True, **options)
        assert 10 < obsr.describe("mine")["target"]["mean"] < 20


@pytest.mark.parametrize("values", [HEIGHTS + 290, HEIGHTS - 1.5, HEIGHTS - 1], ids=["far", "amid", "at the end"])
def test_zeros_outside_a_clip_are_refused_until_the_user_says_what_they_are(tmp_path, values):
    outside = np.hypot(*(np.indices((20, 20)) - 9.5)) > 9
    path = write_raster(tmp_path / "a.tif", np.where(outside, 0, values), 100)
    with pytest.raises(ObsrError, match="--missing=0 to leave it out, or --missing none"):
        obsr.import_dataset("clip", path)
    assert obsr.import_dataset("clip", path, missing=0)["rows"] == (~outside).sum()
    assert obsr.import_dataset("whole", path, missing="none")["rows"] == 400


def test_scattered_zeros_are_real(tmp_path):
    path = write_raster(tmp_path / "a.tif", (HEIGHTS - 1.5).clip(0), 100)
    assert obsr.import_dataset("lights", path)["rows"] == 400


def test_no_data_where_nobody_lives_can_count_as_zero(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.where(HEIGHTS > 1.5, HEIGHTS, -99999), 100, nodata=-99999)
    assert "--empty zero" in notes_of(path)
    assert obsr.import_dataset("people", path, empty="zero")["rows"] == 400
    total = open_dataset("people").query("SELECT sum(value) FROM stored")[0][0].as_py()
    assert total == pytest.approx(HEIGHTS[HEIGHTS > 1.5].sum())


def test_two_years_of_one_area_are_refused_and_neighbours_are_not(tmp_path):
    def beside(east_m, values):
        write_raster(folder / "b.tif", values, 100, transform=Affine(100, 0, 530_000 + east_m, 0, -100, 4_560_000))
        return obsr.import_dataset("mine", folder, replace=True)["rows"]

    (folder := tmp_path / "tiles").mkdir()
    write_raster(folder / "a.tif", HEIGHTS, 100)
    for east_m in (0, 1000):
        with pytest.raises(ObsrError, match=r"a\.tif and b\.tif cover the same ground"):
            beside(east_m, HEIGHTS)
    assert beside(1800, HEIGHTS) == 800
    assert beside(1000, np.where(np.arange(20) < 10, np.nan, HEIGHTS)) == 600


@pytest.mark.parametrize("name", ["a.nc", "a.vrt"])
def test_a_raster_in_another_format_is_told_of_geotiff(tmp_path, name):
    (path := tmp_path / name).write_text("<VRTDataset/>")
    for read in (lambda: obsr.import_dataset("mine", path), lambda: open_embedding(path)):
        with pytest.raises(ObsrError, match="A raster is read as GeoTIFF"):
            read()


def test_a_legend_beside_a_raster_does_not_hide_it(tmp_path):
    (folder := tmp_path / "cover").mkdir()
    write_raster(folder / "a.tif", HEIGHTS, 100)
    (folder / "legend.csv").write_text("code,name\n10,trees\n")
    with pytest.raises(ObsrError, match="GeoTIFF files beside it"):
        notes_of(folder)


def with_uses(*names):
    return sales(120).assign(use=np.resize(names, 120))


@pytest.mark.parametrize("names", [("PARK", "Park"), ("Park", "Park."), ("Car park", "car_park"), ("1", "1.0")])
def test_classes_that_differ_only_in_spelling_are_pointed_out(names):
    assert f"kept apart: {names[0]!r} and {names[1]!r}" in notes_of(with_uses(*names, "Z"), target="use", classes=True)
    assert len(obsr.describe("mine")["classes"]) == 3


def test_zoning_codes_are_classes_also_as_another_target():
    rows = with_uses("R1", "R2", "R3", "C-1")
    obsr.import_dataset("sales", rows, target="price")
    assert set(obsr.get_split("sales", target="use").label) == {"R1", "R2", "R3", "C-1"}
    assert notes_of(rows, target="use") == "Column 'use' was read as 4 classes: C-1, R1, R2, R3."


def test_words_among_numbers_are_named():
    assert "not numbers, such as 'park'" in notes_of(with_uses("1", "2", "park"), target="use")
