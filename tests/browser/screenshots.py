"""Take the manual's screenshots: python -m tests.browser.screenshots FOLDER"""

import io
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import obsr_core as obsr
from obsr_core.benchmarks.store import list_findings
from obsr_core.grid.cells import distance_m
from obsr_core.mapping.cached_maps import map_job
from obsr_core.results.trip_errors import Journeys
from obsr_core.runs.store import open_run
from tests.browser.driving import chromium, new_page, serving, visit


def at_a_fork(run):
    """Of the trips that one of their futures gets right, the one whose two likeliest futures end furthest apart."""
    journeys, apart = Journeys(open_run(run)), {}
    for row, trip in journeys.trips["id"].items():
        found = journeys.continuation(row)
        (first, likeliest), (second, chance), *_ = found.futures
        if chance > likeliest / 3 and np.array_equal(second, found.truth[:10]):
            apart[trip] = distance_m(first[-1:], second[-1:])[0]
    return max(apart, key=apart.get)


def views():
    """A file name, an address and a theme for each."""
    trips = obsr.run("chicago_simulated_trips", model="markov", history=0.5, futures=3)["id"]
    houses = map_job(obsr.run("king_county", model="best")["id"])["run"]
    house = obsr.predict(houses).query("points == 4").nlargest(30, "prediction")["cell"].iloc[-1]
    cells = obsr.run("chicago_shootings", model="best", folds=5)["id"]
    events = obsr.run("chicago_shootings", task="hotspots", model="best")["id"]
    obsr.benchmark(
        "chicago_shootings", embedders={"mine": obsr.embed("chicago_shootings", "contextual"), "location": "location"}
    )
    (found,), _ = list_findings()
    return [
        ("benchmark", f"leaderboard?dataset=chicago_shootings&benchmark={found.id}", "light"),
        ("trajectories", f"trajectories?run={trips}&trip={at_a_fork(trips)}", "light"),
        ("whole_city", f"predictions?run={houses}&tab=Whole+city&cell={house}", "dark"),
        ("predictions", f"predictions?run={cells}&tab=Side+by+side", "light"),
        ("hotspots", f"predictions?run={events}&at=2023-07-01", "light"),
    ]


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ["OBSR_HOME"] = home
        todo = views()
        with serving(home) as address, chromium() as browser:
            for name, link, theme in todo:
                visit(page := new_page(browser, 800, color_scheme=theme), f"{address}/{link}&basemap=None")
                page.wait_for_timeout(3000)
                Image.open(io.BytesIO(page.screenshot())).save(folder / f"{name}.webp", quality=88)
                page.context.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
