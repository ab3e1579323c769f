"""The map comes first: with its legend and the answer to a click in a small window, and on a phone's first screen."""

import shutil
from itertools import pairwise

import pytest
from playwright.sync_api import expect

import obsr_core as obsr
from obsr_core.mapping.cached_maps import map_job
from tests.browser.driving import maps, new_page, serving, settle, visit

pytestmark = pytest.mark.browser
HEIGHT = 800
PHONE_WIDTH = 390
# Each view with a map, and what answers a click on it. A link with `cell` is the page after that click.
VIEWS = {
    "?dataset=town": None,
    "explore?dataset=town&cell={cell}": "[data-testid=stMetric]",
    "splits?dataset=rides": None,
    "predictions?run={ridge}&cell={cell}": "[data-testid=stMetric]",
    "predictions?run={ridge}&cell={cell}&tab=Side+by+side": "[data-testid=stMetric]",
    "predictions?run={ridge}&cell={cell}&tab=Compare": "[data-testid=stMetric]",
    "predictions?run={ridge}&cell={cell}&tab=Whole+city": "[data-testid=stMetric]",
    "predictions?run={events}&cell={hot}": "[data-testid=stMetric]",
    "trajectories?run={markov}": "small:has-text('Probability of each move') + div",
    "trajectories?run={markov}&tab=Where+it+fails": None,
    "embeddings?dataset=town&cell={cell}": "tbody tr:first-child",
}


@pytest.fixture(scope="module")
def links(browser, built_town, tmp_path_factory):
    home = shutil.copytree(built_town, tmp_path_factory.mktemp("layout") / "home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OBSR_HOME", str(home))
        obsr.run("town", model="neighbours", resolution=8)
        ids = {
            "ridge": map_job(obsr.run("town", model="ridge", resolution=8)["id"])["run"],
            "events": obsr.run("chicago_shootings", task="hotspots", model="average")["id"],
            "markov": obsr.run("rides", model="markov", history=0.5, futures=5)["id"],
        }
        ids["cell"] = obsr.get_predictions(ids["ridge"])["id"].iloc[0]
        ids["hot"] = obsr.get_predictions(ids["events"]).nlargest(1, "prediction")["cell"].iloc[0]
    with serving(home) as address:
        yield {view: f"{address}/{view.format(**ids)}&basemap=None&resolution=8" for view in VIEWS}


def edges(element):
    box = element.bounding_box()
    return box["y"], box["y"] + box["height"]


def assert_fits_a_laptop(page, answer):
    assert edges(maps(page))[0] <= 250
    parts = [page.locator(".obsr-legend"), *([page.locator(".st-key-panel").locator(answer)] if answer else [])]
    for part in parts:
        expect(part.first).to_be_visible()
        assert all(edges(each)[1] <= HEIGHT for each in part.all())
    assert edges(page.get_by_role("button", name="Run", exact=True))[1] <= HEIGHT


def assert_fits_a_phone(page):
    expect(maps(page)).to_have_css("height", "320px")
    settle(page)
    assert page.locator(".obsr-panels").count() == 0
    assert edges(maps(page))[1] <= HEIGHT
    legend = page.locator(".obsr-legend").first
    assert edges(legend)[1] <= HEIGHT
    bar = legend.bounding_box()
    ticks = [tick.bounding_box() for tick in legend.locator("div > span[style*=absolute]").all()]
    assert all(bar["x"] - 1 <= tick["x"] and tick["x"] + tick["width"] <= bar["x"] + bar["width"] + 1 for tick in ticks)
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(ticks))


@pytest.mark.parametrize("view", VIEWS)
def test_the_map_comes_first_at_both_sizes(browser, links, view):
    page = new_page(browser, HEIGHT, device_scale_factor=0.5)
    visit(page, links[view])
    assert_fits_a_laptop(page, VIEWS[view])
    page.set_viewport_size({"width": PHONE_WIDTH, "height": HEIGHT})
    page.wait_for_function("document.querySelector('.st-key-panel').getBoundingClientRect().top > 400")
    assert_fits_a_phone(page)
    page.context.close()
