import pytest
from playwright.sync_api import expect

import obsr_core as obsr
from obsr_core.jobs import queue
from obsr_core.viz.colours import BLUE, RED
from tests import towns
from tests.browser.driving import choose, coloured, in_url, maps, press, settle, visit

pytestmark = pytest.mark.browser
DELAY_MESSAGES = """
const listen = WebSocket.prototype.addEventListener;
WebSocket.prototype.addEventListener = function (kind, hear) {
  listen.call(this, kind, kind === "message" ? event => setTimeout(hear, window.delayMs ?? 0, event) : hear);
};
"""


def test_a_deep_link_on_a_cold_server_and_a_baseline_from_the_sidebar(page, address):
    visit(page, f"{address}/predictions?dataset=chicago_shootings")
    expect(page.get_by_text("no result yet for cells of 920 m")).to_be_visible()
    choose(page, "Embedding", "Contextual count")
    press(page, "Run")
    expect(page.locator(".st-key-lead")).to_contain_text("MLP on the embedding Contextual count")
    assert coloured(maps(page)).sum() > 3000
    (run,) = obsr.list_runs().itertuples()
    assert (run.id, run.model, run.embedder) == (in_url(page)["run"], "mlp", "contextual")
    expect(page.get_by_test_id("stMetricValue").first).to_have_text(f"{run.r2:.3f}")


def test_one_click_on_the_home_page_leads_to_a_trip_in_blue_and_red_over_a_slow_line(page, address):
    page.add_init_script(DELAY_MESSAGES)
    visit(page, f"{address}/?dataset=harbor_vessels")
    # As long as the time between polls, so that one is always under way when the job ends.
    page.evaluate("window.delayMs = 1000")
    page.get_by_role("button", name="Forecast where the trips go").click()
    page.wait_for_url("**/trajectories?*trip=*")
    settle(page)
    assert [in_url(page)["run"]] == obsr.list_runs()["id"].tolist()
    assert coloured(maps(page), 100, BLUE).any()
    assert coloured(maps(page), 10, RED).any()


def test_a_job_survives_a_page_change_and_a_reload_and_can_be_cancelled(page, address):
    page.add_init_script(DELAY_MESSAGES)
    visit(page, f"{address}/data?dataset=town&epochs=10000")
    page.get_by_role("button", name="Run", exact=True).click()
    work = page.locator(".st-key-work")
    expect(work.get_by_test_id("stPlotlyChart")).to_be_visible()
    page.get_by_role("link", name="Leaderboard").click()
    expect(page.get_by_role("heading", name="Leaderboard", exact=True)).to_be_visible()
    page.reload()
    expect(work.get_by_text("Training MLP")).to_be_visible()
    # A dataset that is chosen meanwhile stays, though polls with the old one are under way.
    settle(page)
    page.evaluate("window.delayMs = 1200")
    choose(page, "Dataset", "crowd")
    page.wait_for_url("**dataset=crowd*")
    page.get_by_test_id("stSidebarCollapseButton").get_by_role("button").dispatch_event("click")
    page.get_by_role("button", name="Cancel").click()
    expect(work.get_by_text("was cancelled")).to_be_visible()
    assert obsr.list_runs().empty and in_url(page)["dataset"] == "crowd"


@pytest.mark.slow
def test_five_sessions_at_once_queue_their_jobs_and_each_sees_its_own_result(page, address):
    # Each tab is a session of its own.
    pages = [page, *(page.context.new_page() for _ in range(4))]
    for seed, page in enumerate(pages):
        visit(page, f"{address}/predictions?dataset=town&model=ridge&seed={seed}&tab=Details")
    for page in pages:
        page.get_by_role("button", name="Run", exact=True).click()
        assert sum(job.state == "running" for job in queue.list_jobs()) <= queue.slots()
    for page in pages:
        expect(page.get_by_text("is done")).to_be_visible()
        settle(page)
    seeds = obsr.list_runs().set_index("id")["seed"]
    assert [seeds[in_url(page)["run"]] for page in pages] == [0, 1, 2, 3, 4]


def test_a_file_is_uploaded_previewed_imported_and_given_a_map(page, address, tmp_path):
    towns.sales(300).to_csv(tmp_path / "My Flats.csv", sep=";", decimal=",", index=False)
    visit(page, f"{address}/data")
    page.locator("input[type=file]").set_input_files(tmp_path / "My Flats.csv")
    assert coloured(maps(page)).any()
    press(page, "Import")
    expect(page.get_by_text("Imported my_flats: 300 points")).to_be_visible()
    assert obsr.describe("my_flats")["target"]["mean"] == pytest.approx(300, abs=15)
    expect(page.get_by_text("My Flats.csv")).to_have_count(0)
    press(page, "Map features", "radio")
    page.locator("input[type=file]").set_input_files(towns.write_map(tmp_path / "map.geojson"))
    press(page, "Attach")
    expect(page.get_by_text("my_flats now has 2,500 map features")).to_be_visible()
