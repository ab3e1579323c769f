import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import obsr_core as obsr
from obsr_core.results.trip_errors import Journeys
from obsr_core.runs import store
from obsr_core.viz.colours import INK_ON_LIGHT, ORANGE
from tests import towns
from tests.browser.driving import (
    choose,
    click_cell,
    click_row,
    coloured,
    in_url,
    maps,
    new_page,
    on_a_cell,
    popover,
    press,
    settle,
    visit,
)

pytestmark = pytest.mark.browser


def downloaded(page, label):
    page.get_by_test_id("stPopoverButton").filter(has_text="Download").click()
    with page.expect_download() as download:
        page.get_by_role("button", name=label).first.click()
    page.keyboard.press("Escape")
    return download.value.path().read_text()


def test_pick_a_trip_step_through_it_share_it_and_export_it(browser, page, address):
    rival, run = (obsr.run("rides", model=model, resolution=10)["id"] for model in ("straight", "random"))
    trip = Journeys(store.open_run(run)).ordered("Longest")["id"].iloc[2]
    visit(page, f"{address}/trajectories?run={run}")
    with popover(page, "Choose"):
        choose(page, "Order", "Longest")
        click_row(page, 2)
    expect(page.get_by_text(f"Trip {trip}", exact=True)).to_be_visible()
    page.get_by_role("slider", name="Step").press("Home")
    expect(page.get_by_text("Step 1")).to_be_visible()
    page.get_by_role("slider", name="Step").press("ArrowRight")
    expect(page.get_by_text("Step 2")).to_be_visible()
    with popover(page, "Compare"):
        choose(page, "Compare with", "Straight on")
        page.keyboard.press("Tab")
    assert coloured(maps(page), 5, ORANGE).any()
    assert {"dataset": "rides", "resolution": "10", "run": run, "trip": trip, "versus": rival}.items() <= in_url(
        page
    ).items()

    visit(colleague := new_page(browser, device_scale_factor=0.5), page.url)
    expect(colleague.get_by_text(f"Trip {trip}", exact=True)).to_be_visible()
    expect(colleague.get_by_text("Prediction: Straight on")).to_be_visible()
    cells = [feature["properties"] for feature in json.loads(downloaded(colleague, "Data as GeoJSON"))["features"]]
    truth = obsr.get_predictions(run).set_index("id")["truth"][trip]
    assert [cell["cell"] for cell in cells if cell["part"] == "truth"] == list(truth)
    assert "leaflet" in downloaded(colleague, "Map as HTML")
    colleague.context.close()


def test_playing_moves_the_step_keeps_the_rival_and_adds_no_history(page, address):
    rival, run = (obsr.run("rides", model=model, resolution=10, history=0.5)["id"] for model in ("straight", "markov"))
    visit(page, f"{address}/trajectories?run={run}&order=Longest&versus={rival}")
    steps_back = page.evaluate("history.length")
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_text(re.compile(r"^Step ([3-9]|10)\b"))).to_be_visible()
    expect(page.get_by_text("Prediction: Straight on")).to_be_visible()
    # It ends by itself, with one step in the history for where it stopped.
    page.wait_for_url(re.compile("step=10"))
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    assert page.evaluate("history.length") == steps_back + 1 and "seen" not in in_url(page)


def test_the_periods_of_hot_spots_play_and_pause_and_the_coming_one_is_downloaded(page, address):
    run = obsr.run("chicago_shootings", task="hotspots", model="average")["id"]
    visit(page, f"{address}/predictions?run={run}&basemap=None")
    page.get_by_role("button", name="Play").click()
    page.get_by_role("button", name="Pause").click()
    page.wait_for_url(re.compile("at=2023-"))
    settle(page)
    month = pd.Timestamp(in_url(page)["at"]).month_name()
    expect(page.locator(".st-key-lead")).to_contain_text(f"shootings of {month} 2023")
    press(page, "Forecast January 2024")
    with page.expect_download() as download:
        page.locator(".st-key-panel").get_by_role("button", name="CSV").click()
    assert set(pd.read_csv(download.value.path())["period"]) == {"2024-01-01"}


def test_the_three_maps_pan_together_and_all_mark_the_chosen_cell(page, address):
    run = obsr.run("town", model="ridge", resolution=8)["id"]
    visit(page, f"{address}/predictions?run={run}&tab=Side+by+side&basemap=None")

    def tops():
        return [panel.any(axis=1).argmax() for panel in np.array_split(coloured(maps(page)), 3, axis=1)]

    before, box = tops(), maps(page).bounding_box()
    page.mouse.move(box["x"] + box["width"] - 30, box["y"] + 60)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 30, box["y"] + 140, steps=8)
    page.mouse.up()
    click_cell(maps(page))
    moved = np.subtract(tops(), before)
    assert moved.min() > 30 and np.ptp(moved) <= 3
    marks = np.array_split(coloured(maps(page), 30, INK_ON_LIGHT), 3, axis=1)
    assert all(panel.sum() > 10 for panel in marks)


def test_a_click_on_the_map_of_errors_lists_the_trips_there(page, address):
    run = obsr.run("rides", model="random")["id"]
    visit(page, f"{address}/trajectories?run={run}&tab=Where+it+fails")
    click_cell(maps(page))
    expect(page.get_by_text("Trips forecast from this cell")).to_be_visible()
    cell = in_url(page)["cell"]
    click_row(page, 0)
    expect(page.get_by_text("More about this trip")).to_be_visible()
    assert obsr.get_predictions(run).set_index("id")["history"][in_url(page)["trip"]][-1] == cell


def test_a_cell_and_its_dot_in_the_scatter_lead_to_its_details(page, address):
    run = obsr.run("town", model="ridge")["id"]
    truth = obsr.get_predictions(run).set_index("id")["truth"]
    visit(page, f"{address}/predictions?run={run}&tab=Truth&charts=True")
    click_cell(maps(page))
    expect(page.get_by_text("On the map here")).to_be_visible()
    expect(page.get_by_test_id("stMetric").filter(has_text="Truth")).to_contain_text(
        f"{truth[in_url(page)['cell']]:.0f}"
    )
    page.get_by_role("button", name="Clear").first.click()
    expect(page.get_by_text("Click a cell to see")).to_be_visible()
    settle(page)
    scatter = page.get_by_test_id("stPlotlyChart").first
    scatter.hover(position=(dot := on_a_cell(scatter)))
    scatter.click(position=dot, delay=100)
    expect(page.get_by_text("On the map here")).to_be_visible()
    assert in_url(page)["cell"] in truth


def test_users_text_stays_text_and_a_panned_map_stays_put(page, address):
    name = "<b>A&B</b> **x** $& {t}"
    obsr.import_dataset("odd", towns.sales().rename(columns={"price": name}), target=name)
    visit(page, f"{address}/explore?dataset=odd&resolution=8")
    maps(page).hover(position=on_a_cell(maps(page)))
    expect(page.locator(".deck-tooltip")).to_contain_text("Mean <b>A&B</b> **x** $")
    assert name in page.locator(".deck-tooltip").inner_text().replace("\u200b", "")
    expect(page.locator(".obsr-legend").first).to_contain_text(name)

    def left_edge():
        return coloured(maps(page)).any(axis=0).argmax()

    before, box = left_edge(), maps(page).bounding_box()
    page.mouse.move(box["x"] + 30, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 150, box["y"] + 100, steps=5)
    page.mouse.up()
    with popover(page, "Style"):
        press(page, "Linear", "radio")
    assert left_edge() > before + 80
