"""How long people wait in the dashboard: python -m benchmarks.pages DATA_FOLDER [WORKSPACE_OF_AT_SIZE]

"Server" is until the page's script has ended. "Drawn" is until the browser, drawing in software, is idle again.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import obsr_core as obsr
from tests.browser.driving import chromium, new_page, serving, settle, visit

_IDLE = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => requestIdleCallback(done))))"
# Notes when each script starts and ends, from the messages on Streamlit's socket.
_WATCH = """
window.sent = 0; window.heard = 0;
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (data) {
  window.sent = performance.now();
  if (!this.watched) this.addEventListener("message", event => { window.heard = event.timeStamp; });
  this.watched = true;
  return send.call(this, data);
};
"""


def waited(page: Any, act: Callable[[], object]) -> tuple[float, float]:
    before = page.evaluate("performance.now()")
    act()
    page.wait_for_function(f"window.sent > {before} && window.heard > window.sent")
    page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")
    page.wait_for_selector("[data-testid=stSkeleton]", state="detached")
    page.evaluate(_IDLE)
    server, drawn = page.evaluate("[window.heard - window.sent, performance.now() - window.sent]")
    settle(page)
    return server / 1000, drawn / 1000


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


def built_in(page: Any, address: str) -> None:
    for name in obsr.list_datasets().query("built_in")["name"]:
        visit(page, f"{address}/?dataset={name}")
        start = perf_counter()
        page.get_by_role("button", name="baseline").click()
        page.wait_for_url("**run=*")
        print(f"| One click to a result, `{name}` | {perf_counter() - start:.1f} | |", flush=True)
    visit(page, f"{address}/?dataset=king_county")
    for name in ("Explore", "Splits", "Predictions", "Leaderboard"):
        report(f"King County: {name}, first visit", clicks(page, "link", [name]))
    report("King County: later visits", clicks(page, "link", ["Explore", "Splits", "Predictions", "Leaderboard"] * 2))
    clicks(page, "link", ["Explore"])
    report("King County: resolution change", clicks(page, "radio", ["8", "10", "9"] * 2))


def chicago(page: Any, address: str) -> None:
    visit(page, f"{address}/explore?dataset=chicago_crime&resolution=10")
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


def main(data: Path, large: Path | None = None) -> None:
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
