from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from obsr_core.viz import exports
from obsr_core.viz.cell_maps import with_marks
from obsr_core.viz.colours import RED
from tests.browser.driving import coloured
from tests.towns import disk
from tests.viz.test_pictures import picture_of

LEAFLET = Path("/usr/share/javascript/leaflet")


@pytest.mark.browser
@pytest.mark.skipif(not LEAFLET.is_dir(), reason="needs Debian's libjs-leaflet, to stand in for the web")
def test_an_exported_map_draws_and_keeps_text_as_text(page, tmp_path):
    name = "<b>A&B</b> {{7*7}} `${x}`"
    picture = with_marks(picture_of(disk(2), np.arange(19.0), name), disk(0), "chosen", RED, 5)
    (file := tmp_path / "map.html").write_bytes(exports.to_html(picture))
    page.route("**/leaflet.{js,css}", lambda route: route.fulfill(path=LEAFLET / route.request.url.rpartition("/")[2]))
    page.goto(file.as_uri())
    assert coloured(page.locator("body"), 100, RED).any()
    assert coloured(page.locator("body"), 50_000).any()
    page.mouse.move(850, 550)
    expect(page.locator(".leaflet-tooltip")).to_contain_text(name)
