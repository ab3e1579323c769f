"""Embeddings that come as GeoTIFF tiles."""

import gc
import shutil

import h3
import numpy as np
import pandas as pd
import pytest
import rasterio
from pyproj import Transformer

import obsr_core as obsr
from obsr_core.embedders.opening import open_embedding
from obsr_core.embedders.own import NotCovered
from obsr_core.readers.tiles import Tile
from tests import towns
from tests.embedders.published import ALPHAEARTH, UTM, grid_around, write_raster

CELLS = towns.disk(3)
VALUES = np.random.default_rng(0).normal(size=(3, 300, 300)).astype(np.float32)
GRID = grid_around(towns.CENTRE, 300, 10)


def means_by_centre(values, grid=GRID, crs=UTM, cells=CELLS):
    rows, columns = np.indices(values.shape[1:]).reshape(2, -1) + 0.5
    lon, lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(*(grid * (columns, rows)))
    owners = [h3.latlng_to_cell(*at, 9) for at in zip(lat, lon, strict=True)]
    means = pd.DataFrame(values.reshape(len(values), -1).T, dtype=float).groupby(owners).mean()
    return means.loc[towns.as_texts(cells)].dropna(how="all")


def assert_gives(path, expected, cells=CELLS, missing=None):
    embedder = open_embedding(path, missing=missing)
    found = embedder.transform(cells)
    assert towns.as_texts(found.cells) == list(expected.index)
    np.testing.assert_allclose(found.vectors, expected, atol=1e-6, rtol=1e-6)
    return embedder


@pytest.fixture(scope="module")
def means():
    return means_by_centre(VALUES)


@pytest.mark.parametrize("options", [{}, {"tiled": True, "blockxsize": 64, "blockysize": 64, "interleave": "band"}])
def test_a_cell_has_the_mean_of_its_pixels_in_strips_or_blocks(tmp_path, means, options):
    embedder = assert_gives(write_raster(tmp_path / "a.tif", VALUES, GRID, **options), means)
    assert ("pixels of 10 m" in embedder.method, embedder.notes) == (True, ())


def test_bottom_up_is_the_same_ground(tmp_path, means):
    upwards = GRID * rasterio.Affine(1, 0, 0, 0, -1, 300)
    assert_gives(write_raster(tmp_path / "a.tif", VALUES[:, ::-1], upwards), means)


@pytest.mark.parametrize("names", [ALPHAEARTH, None])
def test_alphaearths_quantisation_is_undone_before_averaging(tmp_path, names):
    stored, grid = (
        np.random.default_rng(0).integers(-127, 128, (64, 60, 60), np.int8),
        grid_around(towns.CENTRE, 60, 50),
    )
    stored[:, :30, :30] = -128
    real = np.where(stored == -128, np.nan, np.sign(stored) * (stored / 127.5) ** 2)
    expected = means_by_centre(real, grid)
    embedder = assert_gives(write_raster(tmp_path / "a.tif", stored, grid, names=names, nodata=-128), expected)
    assert len(expected) < len(CELLS)
    assert "quantisation was undone" in embedder.method


def test_other_integers_follow_their_own_scale(tmp_path):
    stored = (VALUES * 20).astype(np.int8)
    with rasterio.open(path := write_raster(tmp_path / "a.tif", stored, GRID), "r+") as raster:
        raster.scales, raster.offsets = [0.5] * 3, [1] * 3
    assert_gives(path, means_by_centre(stored / 2 + 1))


@pytest.mark.parametrize(("fill", "declared"), [(np.nan, None), (-np.inf, None), (0, 0), (-9999, -9999), (-9999, None)])
def test_no_data_stays_out_of_the_means(tmp_path, fill, declared):
    hole = np.indices((300, 300)).sum(axis=0) % 3 == 0
    path = write_raster(tmp_path / "a.tif", np.where(hole, np.float32(fill), VALUES), GRID, nodata=declared)
    embedder = assert_gives(path, means_by_centre(np.where(hole, np.nan, VALUES)))
    assert ("-9999, which stands for no data" in str(embedder.notes)) == ((fill, declared) == (-9999, None))


def test_no_data_in_one_band_leaves_the_others_whole(tmp_path):
    hole = np.indices(VALUES.shape).sum(axis=0) % 5 == 0
    path = write_raster(tmp_path / "a.tif", np.where(hole, np.float32(-9999), VALUES), GRID)
    assert_gives(path, means_by_centre(np.where(hole, np.nan, VALUES)))


def test_a_mask_is_followed(tmp_path):
    hole = np.indices((300, 300)).sum(axis=0) % 3 == 0
    with rasterio.open(path := write_raster(tmp_path / "a.tif", VALUES, GRID), "r+") as raster:
        raster.write_mask(~hole)
    assert_gives(path, means_by_centre(np.where(hole, np.nan, VALUES)))


@pytest.mark.parametrize(
    ("values", "fill"),
    [(VALUES, 0), (VALUES[:1], 0), ((VALUES * 10 + 50).astype(np.uint8), 255), (VALUES + 9, -200)],
    ids=["zeros", "zeros in one band", "255", "-200"],
)
def test_a_fill_that_may_be_real_is_refused_until_the_user_says_which(tmp_path, values, fill):
    outside = np.arange(300) < 150
    filled = np.where(outside, values.dtype.type(fill), values)
    path = write_raster(tmp_path / "a.tif", filled, GRID)
    with pytest.raises(obsr.ObsrError, match=f"--missing={fill} to leave it out, or --missing none"):
        open_embedding(path).transform(CELLS)
    assert_gives(path, means_by_centre(np.where(outside, np.nan, values)), missing=fill)
    assert_gives(path, means_by_centre(filled), missing="none")


@pytest.mark.parametrize("packed", [False, True])
def test_a_fill_in_a_scaled_band_is_found_and_a_zip_keeps_the_scale_beside_its_raster(tmp_path, packed):
    hole = np.indices((300, 300)).sum(axis=0) % 3 == 0
    stored = (VALUES[:1] * 100).astype(np.int16)
    path = write_raster(tmp_path / "tiles" / "a.tif", np.where(hole, np.int16(-32768), stored), GRID)
    band = '<PAMRasterBand band="1"><Scale>0.01</Scale><Offset>0</Offset></PAMRasterBand>'
    path.with_name("a.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    source = shutil.make_archive(path.parent, "zip", path.parent) if packed else path.parent
    embedder = assert_gives(source, means_by_centre(np.where(hole, np.nan, stored / 100)))
    assert [note.partition(",")[0].partition(" ")[2] for note in embedder.notes] == ["has pixels of -32768"]


@pytest.mark.parametrize(("kind", "names"), [(np.float32, ALPHAEARTH), (np.int16, ALPHAEARTH), (np.float32, None)])
def test_alphaearths_steps_are_known_in_any_type(tmp_path, kind, names):
    grid, unit = grid_around(towns.CENTRE, 60, 50), np.random.default_rng(0).normal(size=(64, 60, 60))
    unit /= np.linalg.norm(unit, axis=0)
    steps = np.round(np.sign(unit) * np.abs(unit) ** 0.5 * 127.5)
    steps[:, :30, :30] = -128
    real = np.where(steps == -128, np.nan, np.sign(steps) * (steps / 127.5) ** 2)
    expected = means_by_centre(real, grid)
    assert_gives(write_raster(tmp_path / "cast.tif", steps.astype(kind), grid, names=names), expected)
    assert_gives(write_raster(tmp_path / "real.tif", real, grid, names=names), expected)


@pytest.mark.parametrize("zipped", [False, True])
def test_overlapping_tiles_count_each_place_once(tmp_path, home, means, zipped):
    (folder := tmp_path / "tiles").mkdir()
    west, east = VALUES[:, :, :170].copy(), VALUES[:, :, 140:].copy()
    west[:, :, 160:], east[:, :, :20] = np.nan, 50
    write_raster(folder / "a.tif", west, GRID)
    write_raster(folder / "b.tif", east, GRID * rasterio.Affine.translation(140, 0))
    embedder = assert_gives(shutil.make_archive(folder, "zip", folder) if zipped else folder, means)
    assert "2 tiles" in embedder.method and "overlap" in embedder.method
    del embedder
    gc.collect()
    assert not list((home / "tmp").rglob("*.tif"))


@pytest.mark.parametrize(
    ("centre", "systems"), [((41.16, -6.0), (32629, 32630)), ((-16.8, 180.0), (32760, 32701))], ids=["zones", "180"]
)
def test_a_city_may_span_utm_zones(tmp_path, centre, systems):
    """Each pixel holds its own latitude and its distance east of the border, and each tile ends at the border."""
    for side, code in zip((-1, 1), systems, strict=True):
        grid = grid_around(centre, 300, 10, f"EPSG:{code}")
        lon, lat = Transformer.from_crs(code, 4326, always_xy=True).transform(
            *(grid * (np.indices((300, 300))[::-1] + 0.5))
        )
        east = (lon - centre[1] + 180) % 360 - 180
        values = np.where(side * east > 0, [lat - centre[0], east], np.nan)
        write_raster(tmp_path / "tiles" / f"{code}.tif", values, grid, f"EPSG:{code}")
    cells = towns.disk(3, centre)
    offsets = (np.array([h3.cell_to_latlng(cell) for cell in towns.as_texts(cells)]) - centre + 180) % 360 - 180
    np.testing.assert_allclose(open_embedding(tmp_path / "tiles").transform(cells).vectors, offsets, atol=5e-5)


@pytest.mark.parametrize("west", [-180, 0])
def test_a_cell_smaller_than_a_pixel_takes_the_pixel_under_it(tmp_path, west):
    rows, columns = np.indices((180, 360), np.float32)
    path = write_raster(
        tmp_path / "a.tif", np.stack([rows, columns]), rasterio.Affine(1, 0, west, 0, -1, 90), "EPSG:4326"
    )
    cells = towns.disk(3, (41.0, -8.62))
    centres = np.array([h3.cell_to_latlng(cell) for cell in towns.as_texts(cells)])
    expected = pd.DataFrame(np.floor([90 - centres[:, 0], (centres[:, 1] - west) % 360]).T, towns.as_texts(cells))
    assert expected[0].nunique() == 2
    assert "(37) take the pixel under" in assert_gives(path, expected, cells).method


def test_only_the_windows_over_the_cells_are_read(tmp_path, monkeypatch):
    path = write_raster(
        tmp_path / "a.tif", np.ones((1, 4096, 4096), np.uint8), grid_around(towns.CENTRE, 4096, 10), tiled=True
    )
    seen, positions = [], Tile.positions
    monkeypatch.setattr(Tile, "positions", lambda tile, *at: seen.append(at[0].size) or positions(tile, *at))
    assert open_embedding(path).transform(CELLS).vectors.tolist() == [[1]] * len(CELLS)
    assert sum(seen) < 4096**2 / 20


def test_one_opened_raster_serves_several_datasets_and_names_both_extents(town, tmp_path):
    grid = grid_around(towns.CENTRE, 100, 80)
    embedder = open_embedding(write_raster(tmp_path / "east.tif", np.indices((100, 100), np.float32), grid))
    for resolution in (8, 9):
        assert obsr.run("town", embedding=embedder, model="ridge", resolution=resolution)["r2"] > 0.9
    with pytest.raises(NotCovered, match=r"spans latitude 41\.12 to 41\.20 .* king_county spans latitude 47\.1"):
        obsr.run("king_county", embedding=embedder, model="ridge")


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (lambda path: write_raster(path, VALUES[:2], GRID), "other bands than a.tif: 2 against 3"),
        (lambda path: write_raster(path, VALUES, GRID), "a.tif and b.tif cover the same ground"),
        (
            lambda path: write_raster(path, VALUES, grid_around(towns.CENTRE, 300, 20, "EPSG:3857"), "EPSG:3857"),
            "same ground",
        ),
        (lambda path: write_raster(path, VALUES, GRID, None), "b.tif names no CRS"),
        (lambda path: write_raster(path, VALUES, GRID, "EPSG:4326"), "b.tif lies nowhere"),
        (lambda path: path.write_text("<html>"), "b.tif is damaged"),
        (lambda path: np.save(path.with_suffix(".npy"), VALUES), "NumPy arrays"),
    ],
)
def test_a_refusal_names_the_tile_and_the_cause(tmp_path, second, cause):
    second(write_raster(tmp_path / "tiles" / "a.tif", VALUES, GRID).with_name("b.tif"))
    with pytest.raises(obsr.ObsrError, match=cause):
        open_embedding(tmp_path / "tiles")


def test_a_download_that_was_cut_short_is_named(tmp_path):
    path = write_raster(tmp_path / "a.tif", VALUES, GRID)
    path.write_bytes(path.read_bytes()[:500_000])
    with pytest.raises(obsr.ObsrError, match=r"a\.tif is damaged"):
        open_embedding(path).transform(CELLS)
