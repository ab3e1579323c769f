"""How long people wait in the dashboard: python -m benchmarks.pages [DATA_FOLDER [WORKSPACE_OF_AT_SIZE]]

"Server" is until the page's script has ended. "Drawn" is until any map is on screen, and the browser, drawing in
software, is idle again. Without a folder, it compares each page with the Leaderboard, on the built-in data.
"""

import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import obsr_core as obsr
from obsr_core.mapping.cached_maps import map_job
from tests.browser.driving import chromium, coloured, maps, new_page, open_popover, serving, settle, visit

WHOLE_CITY = "Whole city"
_ROUNDS = 5
_MAPS_DRAWN = """() => [...document.querySelectorAll("[data-testid=stDeckGlJsonChart]")].every(
  map => map.querySelector("canvas[data-drawn]"))"""
_IDLE = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => requestIdleCallback(done))))"
# Notes when each script starts and ends, from the messages on Streamlit's socket.
_WATCH = """
window.sent = 0; window.heard = 0; window.painted = 0;
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (data) {
  window.sent = performance.now();
  if (!this.watched) this.addEventListener("message", event => { window.heard = event.timeStamp; });
  this.watched = true;
  return send.call(this, data);
};
const draw = WebGL2RenderingContext.prototype.drawElements;
WebGL2RenderingContext.prototype.drawElements = function (...given) {
  this.canvas.dataset.drawn = "yes";
  requestAnimationFrame(() => setTimeout(() => { window.painted = performance.now(); }));
  return draw.apply(this, given);
};
"""


def waited(page: Any, act: Callable[[], object]) -> tuple[float, float]:
    before = page.evaluate("performance.now()")
    act()
    page.wait_for_function(f"window.sent > {before} && window.heard > window.sent")
    page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")
    page.wait_for_selector("[data-testid=stSkeleton]", state="detached")
    page.wait_for_function(_MAPS_DRAWN)
    page.evaluate(_IDLE)
    sent, heard, idle = page.evaluate("[window.sent, window.heard, performance.now()]")
    settle(page)
    # A map's layers arrive one by one, and the browser can be idle between them.
    return (heard - sent) / 1000, (max(idle, page.evaluate("window.painted")) - sent) / 1000


def report(title: str, times: list[tuple[float, float]]) -> None:
    server, drawn = zip(*times, strict=True)
    print(
        f"| {title} | {median(server):.2f} ({max(server):.2f}) | {median(drawn):.2f} ({max(drawn):.2f}) |", flush=True
    )


def clicks(page: Any, role: str, names: list[str]) -> list[tuple[float, float]]:
    return [waited(page, page.get_by_role(role, name=name, exact=True).first.click) for name in names]


def cold_start() -> tuple[float, float]:
    """Seconds until a new server listens, and from opening it in a new browser to the first map."""
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        page, start = new_page(browser), perf_counter()
        with serving(home) as address:
            opened = perf_counter()
            page.goto(address)
            page.wait_for_selector("[data-testid=stDeckGlJsonChart] canvas")
            page.evaluate(_IDLE)
            return opened - start, perf_counter() - opened


def beside_leaderboard(page: Any, address: str) -> None:
    """Each page is entered from the Leaderboard, with a verdict on it.

    The first round loads the code and the data, and is shown apart.
    """
    houses = obsr.run("king_county", model="boosted")["id"]
    trips = obsr.run("chicago_simulated_trips", model="markov", history=0.5, futures=5)["id"]
    map_job(houses)
    obsr.benchmark(["brussels_airbnb", "chicago_shootings"], embedders=["location", "count"])
    tours = {
        "King County": (
            houses,
            ["Home", "Explore", "Splits", "Predictions", WHOLE_CITY, "Embeddings", "Data", "CityCube"],
        ),
        "Chicago's trips": (trips, ["Home", "Explore", "Splits", "Trajectories", "Embeddings"]),
    }
    print("| Data | Page | First visit, s | Later, s | Times the Leaderboard |\n|---|---|---|---|---|")
    for title, (run, names) in tours.items():
        times: dict[str, list[float]] = defaultdict(list)
        visit(page, f"{address}/data?run={run}")
        for name in names * (_ROUNDS + 1):
            if name == WHOLE_CITY:
                # It has no link in the menu, so the browser's Back button leads to it.
                clicks(page, "radio", [WHOLE_CITY])
                whole_city = page.evaluate("navigation.currentEntry.key")
            times["Leaderboard"].append(clicks(page, "link", ["Leaderboard"])[0][1])
            if name == WHOLE_CITY:
                back = partial(page.evaluate, "key => void navigation.traverseTo(key)", whole_city)
                times[name].append(waited(page, back)[1])
            else:
                times[name].append(clicks(page, "link", [name])[0][1])
            assert not maps(page).count() or coloured(maps(page).first).any()
        for name, (first, *later) in times.items():
            ratio = median(later) / median(times["Leaderboard"][1:])
            print(f"| {title} | {name} | {first:.2f} | {median(later):.2f} | {ratio:.1f} |", flush=True)


def built_in(page: Any, address: str) -> None:
    for name in obsr.list_datasets().query("built_in")["name"]:
        visit(page, f"{address}/?dataset={name}")
        start = perf_counter()
        page.locator(".st-key-toolbar button:visible").first.click()
        page.wait_for_url("**run=*")
        print(f"| One click to a result, `{name}` | {perf_counter() - start:.1f} | |", flush=True)
    visit(page, f"{address}/explore?dataset=king_county")
    times = []
    for resolution in (8, 10, 9) * 2:
        page.get_by_role("combobox", name="Cell size").click()
        times.append(waited(page, page.get_by_role("option", name=f"resolution {resolution})").click))
    report("King County: another cell size", times)


def chicago(page: Any, address: str) -> None:
    visit(page, f"{address}/explore?dataset=chicago_crime&resolution=10")
    open_popover(page, "Style")
    report("Chicago, 25,000 cells, redrawn", clicks(page, "radio", ["Log", "Linear", "Quantile"] * 2))


def many_trips(page: Any, address: str) -> None:
    run = obsr.list_runs().query("model == 'markov'")["id"].iloc[0]
    visit(page, f"{address}/data?run={run}")
    for name in ("Explore", "Splits", "Trajectories", "Leaderboard"):
        report(f"Generated trips: {name}, first visit", clicks(page, "link", [name]))
    report("Generated trips: later visits", clicks(page, "link", ["Explore", "Splits", "Trajectories"]))


def in_browser(home: Path, *tours: Callable[[Any, str], None]) -> None:
    os.environ["OBSR_HOME"] = str(home)
    with serving(home) as address, chromium() as browser:
        (page := new_page(browser)).add_init_script(_WATCH)
        for tour in tours:
            tour(page, address)


def main(data: Path | None = None, large: Path | None = None) -> None:
    if data is None:
        with tempfile.TemporaryDirectory() as scratch:
            return in_browser(Path(scratch), beside_leaderboard)
    print("| Action | Server s, median (worst) | Drawn s, median (worst) |\n|---|---|---|")
    report("Cold start: until it listens, then until the first map", [cold_start() for _ in range(5)])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OBSR_HOME"] = scratch
        obsr.import_dataset("chicago_crime", data / "chicago_crime")
        in_browser(Path(scratch), built_in, chicago)
    if large:
        in_browser(large, many_trips)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
