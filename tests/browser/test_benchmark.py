import zipfile

import pytest
from playwright.sync_api import expect

from obsr_core.benchmarks.store import open_findings
from tests.browser.driving import coloured, in_url, maps, press, settle, visit
from tests.embedders import published

pytestmark = pytest.mark.browser


def test_an_upload_gets_a_verdict_a_map_and_a_report(page, address, tmp_path):
    published.positions().to_csv(tmp_path / "spots.csv", index=False)
    visit(page, f"{address}/leaderboard?dataset=town&basemap=None")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "spots.csv")
    expect(page.get_by_text("Without an embedding of yours")).to_have_count(0)
    press(page, "Choose", "radio")
    page.get_by_role("button", name="Start the benchmark").click()
    expect(page.get_by_test_id("stMain")).to_contain_text("that position alone can do, position with spots")
    settle(page)
    findings = open_findings(in_url(page)["benchmark"])
    score = next(score for score in findings.scores if (score.embedder, score.split) == ("spots", "cells"))

    page.locator(f"a[href*='run={score.run}']").click()
    expect(page.get_by_test_id("stMetricValue").filter(has_text=f"{score.value:.2f}").first).to_be_visible()
    assert coloured(maps(page).first).any()

    page.go_back()
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    with zipfile.ZipFile(download.value.path()) as report:
        assert score.run in report.read("scores.csv").decode()
        assert 'file = "spots.csv"' in report.read("benchmark.toml").decode()
