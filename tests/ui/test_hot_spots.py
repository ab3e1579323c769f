"""The Predictions page for a forecast of hot spots."""

import re

import obsr_core as obsr
from obsr_core.ingest import inventory
from tests.ui.test_pages import each_tab, fresh_memory, opened, said  # noqa: F401
from tests.ui.test_targets import layers, legends


def test_the_sentence_the_dots_and_the_stored_forecast_agree():
    run = obsr.run("chicago_shootings", task="hotspots", model="average")["id"]
    march = obsr.get_predictions(run).query("period == '2023-03-01'")
    app = opened("Predictions", run=run, at="2023-03-01")
    caught, missed = (int(re.search(rf"{word}: (\d+)", legends(app))[1]) for word in ("Caught", "Missed"))
    assert caught + missed == march["truth"].sum() == len(layers(app)["events"]["data"])
    share = int(re.search(r"caught (\d+)% of the shootings of March 2023", said(app))[1])
    # Cells that tie at the edge of the hot spots count in part in the score, and in whole or not at all on the map.
    assert abs(share - 100 * caught / (caught + missed)) < 4
    assert said(app).count("recorded events") == 1


def test_the_last_stop_is_the_coming_period_and_a_cell_has_its_history():
    run = obsr.run("chicago_shootings", task="hotspots", model="average")["id"]
    hottest = obsr.predict(run).nsmallest(1, "rank").iloc[0]
    app = opened("Predictions", run=run, at="2024-01-01", cell=hottest["cell"])
    assert "are expected in January 2024" in said(app) and "A hot spot: rank 1 of" in said(app)
    assert "events" not in layers(app) and len(app.get("plotly_chart")) == 1
    assert {"GeoPackage", "CSV"} <= {button.label for button in app.get("download_button")}


def test_every_page_draws_it_even_after_its_data_is_gone(town):
    options = {"task": "hotspots", "where": "category=flat", "resolution": 8}
    rival, run = (obsr.run("town", model=model, **options)["id"] for model in ("last_period", "average"))
    link = {"run": run, "versus": rival, "cell": obsr.get_predictions(run).query("in_area")["cell"].iloc[-1]}
    apps = [*each_tab("Predictions", **link), opened("Splits", dataset="town", task="hotspots")]
    apps += each_tab("Leaderboard", run=run)
    inventory.delete("town")
    apps += each_tab("Predictions", **link)
    assert not [error.value for app in apps for error in app.error]
