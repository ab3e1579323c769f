"""After any change, a map shows what its link draws afresh. Otherwise it says that it failed."""

import re
import shutil
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

import obsr_core as obsr
from tests.browser.driving import cell_size, choose, drawn, maps, pixels, popover, serving, visit

pytestmark = pytest.mark.browser
FORBID_DATA_URLS = """document.head.insertAdjacentHTML(
  "beforeend", `<meta http-equiv="content-security-policy" content="connect-src 'self'">`)"""
LOSE_GRAPHICS = "canvas => canvas.getContext('webgl2').getExtension('WEBGL_lose_context').loseContext()"


def resolution(number):
    return partial(cell_size, resolution=number)


def run_named(title):
    return lambda page: choose(page, "Run", title, page.get_by_test_id("stMain"))


def trip(name):
    def find(page):
        with popover(page, "Choose"):
            field = page.get_by_role("textbox", name="Find")
            field.fill(name)
            field.press("Enter")
            expect(page.get_by_text(f"Trip {name}", exact=True)).to_be_visible()

    return find


def differing_share(first, second):
    return (np.abs(first - second).max(axis=2) > 40).mean()


def assert_each_change_draws_as_afresh(page, start, changes):
    visit(page, f"{start}&basemap=None")
    afresh = {page.url: drawn(maps(page), 50)}
    other_tab = page.context.new_page()
    for change in changes:
        before = afresh[page.url]
        change(page)
        page.mouse.move(0, 0)
        if page.url not in afresh:
            visit(other_tab, page.url)
        # Layers finish drawing a moment after the page, in either tab.
        for _ in range(10):
            if other_tab.url == page.url:
                afresh[page.url] = drawn(maps(other_tab), 50)
            difference = differing_share(pixels(maps(page)), afresh[page.url])
            if difference < 0.001:
                break
            page.wait_for_timeout(500)
        assert difference < 0.001, page.url
        assert differing_share(before, afresh[page.url]) > 0.005, f"{page.url} looks as the link before it did"


@pytest.fixture(scope="module")
def stored(browser, built_town, tmp_path_factory):
    """One server for these tests, none of which writes. Yields its address and the ids of some runs."""
    home = shutil.copytree(built_town, tmp_path_factory.mktemp("pictures") / "home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OBSR_HOME", str(home))
        runs = {
            "coarse": obsr.run("crowd", model="mean", resolution=8)["id"],
            "fine": obsr.run("crowd", model="neighbours", resolution=10)["id"],
            "straight": obsr.run("harbor_vessels", model="straight")["id"],
            "markov": obsr.run("harbor_vessels", model="markov")["id"],
        }
    with serving(home) as address:
        yield address, runs


# A map of the crowd has few rows at resolution 8, and many at 10. They reach the browser in different ways.
SMALL_LARGE_SMALL = [resolution(10), resolution(8)]
# Long and short ones in turn.
TRIPS = ["143/2", "512/11", "349/12", "387/19"]
# test_links.py compares the map on Home, after another dataset and resolution.
JOURNEYS = {
    "explore?dataset=crowd&resolution=8": SMALL_LARGE_SMALL,
    "splits?dataset=crowd&resolution=8": SMALL_LARGE_SMALL,
    "embeddings?dataset=crowd&resolution=8&embedder=location": SMALL_LARGE_SMALL,
    "predictions?run={coarse}": [run_named("Nearest places"), run_named("mean")],
    "trajectories?run={markov}&trip=202/1": [trip(TRIPS[0]), run_named("Straight on")],
}


@pytest.mark.parametrize("start", JOURNEYS)
def test_a_changed_map_is_the_one_that_its_link_draws_afresh(page, stored, start):
    address, runs = stored
    assert_each_change_draws_as_afresh(page, f"{address}/{start.format(**runs)}", JOURNEYS[start])


@pytest.mark.slow
def test_five_trips_in_a_row_each_get_their_own_picture(page, stored):
    address, runs = stored
    assert_each_change_draws_as_afresh(
        page, f"{address}/trajectories?run={runs['markov']}&trip=202/1", map(trip, TRIPS)
    )


def test_a_map_that_cannot_be_drawn_says_so(page, stored):
    visit(page, f"{stored[0]}/explore?dataset=crowd&resolution=8&basemap=None")
    page.evaluate(FORBID_DATA_URLS)
    cell_size(page, 10)
    expect(maps(page)).to_have_attribute("data-failure", re.compile("did not load its data"))
    maps(page).locator("canvas").first.evaluate(LOSE_GRAPHICS)
    expect(maps(page)).to_have_attribute("data-failure", re.compile("graphics memory"))
