"""Whatever changes a figure or a map is in the link."""

from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

import obsr_core as obsr
from obsr_core.crossview import evaluations, sets
from obsr_core.mapping.cached_maps import map_job
from tests.browser.driving import (
    cell_size,
    choose,
    click_cell,
    click_row,
    coloured,
    in_url,
    maps,
    more,
    new_page,
    pixels,
    popover,
    press,
    serving,
    settle,
    switch,
    visit,
)
from tests.ui import made_up

pytestmark = pytest.mark.browser
SCREEN = {"height": 1500, "device_scale_factor": 0.5}


def tab(name):
    return partial(press, name=name, role="radio")


def select(label, option):
    return lambda page: choose(page, label, option, page.get_by_test_id("stMain"))


def toggle(label):
    return partial(switch, label=label)


def slide(label, key):
    return lambda page: page.get_by_role("slider", name=label).first.press(key)


def within(name, *controls):
    def act(page):
        with popover(page, name):
            for control in controls:
                control(page)
                settle(page)

    return act


def expanded(name, control):
    def act(page):
        page.get_by_text(name).click()
        control(page)

    return act


def a_cell(page):
    click_cell(maps(page))


def a_box(page):
    (chart := page.get_by_test_id("stPlotlyChart").first).hover()
    chart.locator("[data-title='Box Select']").click()
    box = chart.locator(".nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + box["height"] - 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 30, steps=4)
    page.mouse.up()


def add(label, option):
    def act(page):
        choose(page, label, option)
        page.keyboard.press("Tab")

    return act


# Where each visit starts, and the controls that it then uses.
CONTROLS = {
    "?dataset=town": [partial(choose, label="Dataset", option="crowd"), partial(cell_size, resolution=10)],
    "explore?dataset=town": [
        within("Filter", add("category", "flat"), slide("Days", "ArrowRight"), slide("Hours of the day", "ArrowRight")),
        within("Style", tab("Log")),
        a_cell,
        within("Style", toggle("Draw the points"), toggle("3D columns")),
        toggle("Show distributions"),
        tab("When"),
    ],
    "splits?dataset=town&folds=3": [
        select("Test set", "blocks"),
        within("More settings", lambda page: choose(page, "Fold", "2", page.get_by_test_id("stPopoverBody"))),
    ],
    "predictions?run={ridge}": [within("Style", tab("Linear")), a_cell, toggle("Show charts"), a_box],
    "predictions?run={ridge}&tab=Details": [partial(more, tab="Compare"), select("Map of", "Error")],
    "predictions?run={ridge}&tab=Whole+city": [select("Map of", "Uncertainty"), toggle("Mark the cells"), a_cell],
    "predictions?run={uses}": [tab("Outcome"), toggle("Show the confusion"), select("True class", "farm")],
    "trajectories?run={markov}": [
        within("Choose", partial(choose, label="Order", option="Longest"), partial(click_row, row=2)),
        expanded("More about this trip", slide("Cells seen", "ArrowLeft")),
        slide("Step", "ArrowRight"),
        toggle("Whole trip"),
    ],
    "trajectories?run={markov}&tab=By+horizon": [
        within("Compare", add("Compare with", "Straight on")),
        tab("Cells right"),
    ],
    "embeddings?dataset=town": [
        select("Embedding", "Contextual count"),
        tab("Groups"),
        slide("Groups", "ArrowLeft"),
        toggle("Show the cells as dots"),
        a_box,
    ],
    "leaderboard?dataset=town": [tab("Tables"), select("Task, model and test set", "· mean ·")],
    "leaderboard?run={ridge}": [partial(more, tab="Compare two runs")],
    "data?dataset=town": [tab("Map features")],
    "citycube?": [partial(more, tab="Mistakes"), partial(press, name="Next")],
}


def on_show(page):
    """The page's words and figures, its controls' values, and its map."""
    page.mouse.move(0, 0)
    main = page.get_by_test_id("stMain")
    if maps(page).count():
        coloured(maps(page), 50)
    state = "all => all.map(each => [each.value, each.checked, each.getAttribute('aria-checked')])"
    words = main.locator("p, td, .obsr-legend, [data-testid=stMetricValue], .main-svg text, code").all_text_contents()
    return words, main.locator("input, [role=radio]").evaluate_all(state), [pixels(each) for each in maps(page).all()]


def assert_alike(page, sent):
    """Charts and maps finish drawing a moment after the page."""
    for _ in range(20):
        words, values, images = on_show(page)
        differing = [
            (np.abs(ours - theirs).max(axis=2) > 40).mean() for ours, theirs in zip(images, sent[2], strict=True)
        ]
        if (words, values) == sent[:2] and max(differing, default=0) < 0.01:
            return
        page.wait_for_timeout(300)
    assert (words, values) == sent[:2], page.url
    assert max(differing) < 0.01, page.url


def stored_runs():
    obsr.import_dataset("uses", made_up.districts(), target="use")
    for model in ("mean", "neighbours"):
        obsr.run("town", model=model)
    obsr.run("rides", model="straight", history=0.5)
    questions = sets.open_set(sets.BUILT_IN).questions
    evaluations.begin(sets.BUILT_IN, evaluations.MODEL, "first").add((question, 0, "A") for question in questions)
    return {
        "ridge": map_job(obsr.run("town", model="ridge")["id"])["run"],
        "uses": obsr.run("uses", model="neighbours", folds=2)["id"],
        "markov": obsr.run("rides", model="markov", history=0.5, futures=3)["id"],
    }


QUICK = ["?dataset=town", "predictions?run={ridge}&tab=Whole+city"]
OTHERS = [start for start in CONTROLS if start not in QUICK]


@pytest.mark.parametrize("starts", [QUICK, pytest.param(OTHERS, marks=pytest.mark.slow)], ids=["some", "the others"])
def test_pages_show_the_same_from_their_links_after_a_restart(browser, town, starts):
    runs, sent = stored_runs(), {}
    with serving(town) as address:
        page = new_page(browser, **SCREEN)
        for start in starts:
            visit(page, f"{address}/{start.format(**runs)}&basemap=None")
            for place, control in enumerate(CONTROLS[start]):
                before = page.url
                control(page)
                expect(page, f"Control {place} of {start}").not_to_have_url(before)
                settle(page)
            page.wait_for_timeout(1000)
            sent[page.url.removeprefix(address)] = on_show(page)
        page.context.close()

    # What is newest is shown by default, and must not take the place of what the links name.
    obsr.run("town", model="boosted")
    obsr.run("town", model="ridge", split="blocks")
    evaluations.begin(sets.BUILT_IN, evaluations.MODEL, "a later one")
    with serving(town) as address:
        page = new_page(browser, **SCREEN)
        for link, shown in sent.items():
            visit(page, address + link)
            assert_alike(page, shown)
        page.context.close()


def test_a_link_to_a_rival_that_is_gone_says_so_until_the_user_moves_on(page, address):
    gone, other, run = (obsr.run("town", model=model)["id"] for model in ("mean", "neighbours", "ridge"))
    obsr.delete_run(gone)
    visit(page, f"{address}/predictions?run={run}&tab=Compare&versus={gone}")
    expect(notice := page.get_by_text(f"asks for “{gone}” as the other run")).to_contain_text("shows “Nearest places")
    assert in_url(page)["versus"] == other
    press(page, "Truth", "radio")
    expect(notice).to_have_count(0)


def test_back_leaves_a_page_whose_link_was_completed(page, address):
    run = obsr.run("town", model="mean")["id"]
    visit(page, f"{address}/data?dataset=town&basemap=None")
    press(page, "Predictions", "link")
    assert in_url(page)["run"] == run
    page.go_back()
    expect(page.get_by_role("heading", name="Data", exact=True)).to_be_visible()
