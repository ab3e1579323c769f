"""Take the README's screenshots: python -m tests.browser.screenshots FOLDER DATA_FOLDER"""

import io
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import obsr_core as obsr
from benchmarks import results
from obsr_core.benchmarks.store import list_findings
from obsr_core.grid.cells import distance_m
from obsr_core.mapping.cached_maps import map_job
from obsr_core.results.trip_errors import Journeys
from obsr_core.runs.store import open_run
from tests.browser.driving import chromium, new_page, serving, visit


def benchmark_view(data):
    """AlphaEarth's vectors of 2020 on Chicago's census tracts, as in docs/results.md."""
    results.import_data(data)
    results.tracts(data)
    (found,), _ = list_findings()
    return "benchmark", f"leaderboard?benchmark={found.id}", 865, "light"


def at_a_fork(run):
    """Of the trips that one of their futures gets right, the one whose two likeliest futures end furthest apart."""
    journeys, apart = Journeys(open_run(run)), {}
    for row, trip in journeys.trips["id"].items():
        found = journeys.continuation(row)
        (first, likeliest), (second, chance), *_ = found.futures
        if chance > likeliest / 3 and np.array_equal(second, found.truth[:10]):
            apart[trip] = distance_m(first[-1:], second[-1:])[0]
    return max(apart, key=apart.get)


def views(data):
    """A file name, an address, a height and a theme for each."""
    trips = obsr.run("chicago_simulated_trips", model="markov", history=0.5, futures=5)["id"]
    houses = map_job(obsr.run("king_county", model="best")["id"])["run"]
    cells = obsr.run("chicago_shootings", model="best", folds=5)["id"]
    return [
        benchmark_view(data),
        ("trajectories", f"trajectories?run={trips}&trip={at_a_fork(trips)}", 1020, "light"),
        ("whole_city", f"predictions?run={houses}&tab=Whole+city&detail=True&dots=False", 1020, "dark"),
        ("predictions", f"predictions?run={cells}", 900, "light"),
        ("embeddings", "embeddings?dataset=chicago_simulated_trips&embedder=contextual&charts=True", 900, "dark"),
    ]


def main(folder, data):
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ["OBSR_HOME"] = home
        todo = views(data)
        with serving(home) as address, chromium() as browser:
            for name, link, height, theme in todo:
                visit(page := new_page(browser, height, color_scheme=theme), f"{address}/{link}&basemap=None")
                page.wait_for_timeout(3000)
                Image.open(io.BytesIO(page.screenshot())).save(folder / f"{name}.webp", quality=88)
                page.context.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
