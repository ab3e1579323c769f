import re

import numpy as np
import pytest
import rasterio
from playwright.sync_api import expect

from tests import towns
from tests.browser.driving import coloured, in_url, maps, press, settle, visit
from tests.embedders import published

pytestmark = pytest.mark.browser


def upload(page, files, shapes=None, on=None):
    page.get_by_role("button", name="Upload yours").click()
    inputs = page.get_by_test_id("stPopoverBody").locator("input[type=file]")
    inputs.first.set_input_files(files)
    if shapes:
        page.get_by_text("If its rows are ids").click()
        inputs.last.set_input_files(shapes)
        page.get_by_role("textbox", name="Column of ids").fill(on)
        page.keyboard.press("Enter")
    settle(page)
    press(page, "Add this embedding")


def test_files_of_each_form_are_uploaded_and_shown(page, address, tmp_path):
    grid, values = published.grid_around(towns.CENTRE, 100, 80), np.indices((100, 100), np.float32)
    tiles = [
        published.write_raster(
            tmp_path / f"sky-{top}.tif", values[:, top : top + 50], grid * rasterio.Affine.translation(0, top)
        )
        for top in (0, 50)
    ]
    published.positions().to_csv(tmp_path / "spots.csv", index=False)
    published.district_vectors().to_csv(tmp_path / "zips.csv", index=False)
    published.districts().to_file(tmp_path / "outlines.shp")
    visit(page, f"{address}/embeddings?dataset=town&embedder=location&basemap=None")
    for files, said in [
        ([tiles], "sky covers all .* 2 tiles"),
        ([tmp_path / "spots.csv"], "spots covers all .* 441 positions"),
        ([tmp_path / "zips.csv", list(tmp_path.glob("outlines.*")), "zip"], "zips covers all .* weighted by the area"),
    ]:
        upload(page, *files)
        expect(page.get_by_text(re.compile(said))).to_be_visible()
        expect(page.get_by_test_id("stPopoverBody")).to_have_count(0)
        assert in_url(page)["embedder"].startswith("own:")
        assert coloured(maps(page).first).sum() > 2000
