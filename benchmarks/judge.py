"""How often each of the product's claims is made wrongly, and rightly: python benchmarks/judge.py [REPEATS [KIND...]]

Labels lie on real places and real paths, and have a hidden cause planted in them that varies from cell to cell.
Embeddings hold that cause, a part of it, noise, or position alone, so the right verdict is known.
"""

import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import obsr_core as obsr
from obsr_core.benchmarks.judging import gain_over_position
from obsr_core.grid.cells import cells_to_hex, cells_to_latlon, find, hex_to_cells
from obsr_core.grid.rings import adjacent, with_margin
from obsr_core.items.cuts import HORIZON
from obsr_core.reports.formats.markdown import to_markdown
from obsr_core.reports.formats.table import Table
from obsr_core.results.rounds import Round
from obsr_core.runs import running
from obsr_core.runs.request import Request
from obsr_core.runs.store import Run
from obsr_core.tasks.registry import TASKS

CAUSES = 4
SEEDS = 3
TRIPS = 400
# Cells of a path.
STRETCH = 6
STEPS = 8
EVENTS_A_DAY = 25
PLACES = ("brussels_airbnb", "chicago_shootings")


@dataclass(frozen=True)
class World:
    """The dataset `planted`, the options of its runs, and the hidden causes in each of its cells."""

    options: dict[str, Any]
    cells: pd.Series
    causes: np.ndarray
    # In place of the task's own, where that takes long to train or cannot see the causes.
    probe: str | None = None


def planted_places(random: np.random.Generator, repeat: int, of_classes: bool) -> World:
    """Return real labels with the causes added, which explain a third of the sum. Datasets and splits take turns."""
    real = obsr.get_cells(PLACES[repeat % 2])
    causes = random.normal(size=(len(real), CAUSES))
    labels = real["target"] / real["target"].std() + causes.sum(axis=1) / (2 * CAUSES) ** 0.5
    if of_classes:
        labels = pd.qcut(labels, 3, labels=["low", "middle", "high"]).astype(str)
    lat, lon = cells_to_latlon(hex_to_cells(real["cell"]))
    obsr.import_dataset("planted", pd.DataFrame({"lat": lat, "lon": lon, "y": labels}), target="y", replace=True)
    options = {
        "task": "class" if of_classes else "value",
        "resolution": obsr.describe(PLACES[repeat % 2])["resolution"],
        "split": ("cells", "blocks")[repeat // 2 % 2],
        "folds": 5,
    }
    return World(options, real["cell"], causes)


def planted_trips(random: np.random.Generator, repeat: int) -> World:
    """Return stretches of real paths, on which the first cause decides how long each cell takes."""
    real = obsr.get_split("harbor_vessels", task="tte").sample(TRIPS, random_state=repeat)
    starts = random.integers(0, (real["path"].str.len() - STRETCH).clip(1))
    stretches = [path[start : start + STRETCH] for path, start in zip(real["path"], starts, strict=True)]
    fixes = real.assign(cell=stretches).explode("cell")
    rows, cells = pd.factorize(fixes["cell"])
    causes = random.normal(size=(len(cells), CAUSES))
    seconds = pd.Series(120 * np.exp(0.6 * causes[:, 0])[rows] * random.lognormal(0, 0.2, len(rows)), fixes.index)
    lat, lon = cells_to_latlon(hex_to_cells(fixes["cell"]))
    times = fixes["departure"] + pd.to_timedelta(seconds.groupby(level=0).cumsum().round(), "s")
    frame = pd.DataFrame({"trip": fixes["id"], "time": times, "lat": lat, "lon": lon}).reset_index(drop=True)
    obsr.import_dataset("planted", frame, id="trip", timezone="UTC", keep_strays=True, replace=True)
    options = {"task": "tte", "resolution": obsr.describe("harbor_vessels")["resolution"], "folds": 3}
    return World(options, pd.Series(cells), causes)


def planted_moves(random: np.random.Generator, repeat: int) -> World:
    """Return walks around a real city, which are drawn to the cells whose causes are high."""
    # They start far apart, so that earlier walks tell little of a cell.
    starts = with_margin(hex_to_cells(obsr.get_cells(PLACES[0])["cell"]), 40)
    cells = with_margin(starts, STEPS + HORIZON)
    causes = random.normal(size=(len(cells), CAUSES))
    here = random.choice(starts, TRIPS)
    path = [here]
    for _ in range(STEPS):
        around = adjacent(here)
        pull = causes[find(cells, around)].sum(axis=2)
        # Nobody turns back, or the walks would circle in a few cells that the floor soon knows.
        pull[(around[:, :, None] == np.column_stack(path)[:, None]).any(axis=2)] = -100
        here = around[np.arange(TRIPS), (pull + random.gumbel(size=pull.shape)).argmax(axis=1)]
        path.append(here)
    lat, lon = cells_to_latlon(np.column_stack(path).ravel())
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(lat)), "min")
    frame = pd.DataFrame({"trip": np.arange(TRIPS).repeat(STEPS + 1), "time": times, "lat": lat, "lon": lon})
    obsr.import_dataset("planted", frame, id="trip", timezone="UTC", keep_strays=True, replace=True)
    return World({"task": "hmp", "folds": 3}, cells_to_hex(cells).to_pandas(), causes, "best")


def planted_events(random: np.random.Generator, repeat: int) -> World:
    """Return a year of events on real places. The causes raise each cell's risk, and each month has its own luck."""
    real = obsr.get_cells(PLACES[1], resolution=9)
    cells = with_margin(hex_to_cells(real["cell"]), 3)
    causes = random.normal(size=(len(cells), CAUSES))
    rows = find(cells, hex_to_cells(real["cell"]))
    risk = np.sqrt(real["count"].to_numpy()) * np.exp(causes[rows].sum(axis=1) / 2)
    days = np.arange("2023-01-01", "2024-01-01", dtype="M8[D]")
    luck = random.lognormal(0, 0.3, (12, len(rows)))[days.astype("M8[M]").astype(int) % 12]
    day, place = np.nonzero(random.random(luck.shape) < EVENTS_A_DAY * luck * risk / risk.sum())
    lat, lon = cells_to_latlon(cells[rows[place]])
    obsr.import_dataset("planted", pd.DataFrame({"lat": lat, "lon": lon, "time": days[day]}), replace=True)
    return World({"task": "hotspots", "lookback": 1}, cells_to_hex(cells).to_pandas(), causes)


def verdicts(world: World, random: np.random.Generator) -> dict[tuple[str, str], bool]:
    """Return, for each claim, whether it was made where it is false, and where it is true. None is corrected."""
    task = TASKS[world.options["task"]]
    judge = Round(0, task.headline)

    def run(values: np.ndarray | None, model: str | None = world.probe or task.probe) -> list[Run]:
        embedders: list[Any] = ["location"] if model == task.gain_model else []
        if values is not None:
            embedders.append(pd.DataFrame(values).add_prefix("e").assign(cell=world.cells))
        return [running.run(Request("planted", embedder=embedders, model=model, **world.options))]

    def blurred(noise: float) -> np.ndarray:
        return world.causes + random.normal(0, noise, world.causes.shape)

    def method(width: int) -> list[Run]:
        return [each for _ in range(SEEDS) for each in run(world.causes @ random.normal(size=(CAUSES, width)))]

    def gain(values: np.ndarray) -> str:
        return gain_over_position(judge, run(values, task.gain_model), position).outcome

    exact = run(world.causes)
    twins = run(blurred(1)), run(blurred(1))
    narrow = method(1)
    position = run(None, task.gain_model)
    waves = _waves(world.cells, random)
    return {
        ("Pairs", "false"): judge.compare(*twins).outcome in ("better", "worse"),
        ("Pairs", "true"): judge.compare(exact, twins[0]).outcome == "better",
        ("Baselines", "false"): judge.against_floor(run(waves, task.probe)).outcome == "better",
        ("Baselines", "true"): judge.against_floor(run(world.causes, task.gain_model)).outcome == "better",
        ("Gains", "false"): gain(waves) == "better",
        ("Gains", "true"): gain(world.causes) == "better",
        ("Replicates", "false"): judge.compare(narrow, method(1)).outcome in ("better", "worse"),
        ("Replicates", "true"): judge.compare(method(CAUSES), narrow).outcome == "better",
    }


def _waves(cells: pd.Series, random: np.random.Generator) -> np.ndarray:
    """Return an embedding of position alone, with a random width, and waves from 1 to 30 km long."""
    width = random.choice([8, 32, 128])
    radians_a_degree = 700 / 30 ** random.random()
    position = np.column_stack(cells_to_latlon(hex_to_cells(cells)))
    return np.sin(position @ random.normal(0, radians_a_degree, (2, width)) + random.uniform(0, 7, width))


KINDS: dict[str, Callable[[np.random.Generator, int], World]] = {
    "Numbers": lambda random, repeat: planted_places(random, repeat, of_classes=False),
    "Classes": lambda random, repeat: planted_places(random, repeat, of_classes=True),
    "Travel times": planted_trips,
    "Next cells": planted_moves,
    "Hot spots": planted_events,
}


def measure(kind: str, repeat: int) -> dict[tuple[str, str], bool]:
    random = np.random.default_rng(repeat)
    return verdicts(KINDS[kind](random, repeat), random)


def main(repeats: int, kinds: list[str]) -> None:
    rows = []
    for kind in kinds or KINDS:
        counts = pd.DataFrame([measure(kind, repeat) for repeat in range(repeats)]).sum()
        for claim in dict.fromkeys(claim for claim, _ in counts.index):
            wrong, right = (f"{counts[claim, truth]} of {repeats}" for truth in ("false", "true"))
            rows.append({"Labels": kind, "Claim": claim, "False verdicts": wrong, "Power": right})
        print(to_markdown(Table.from_frame(pd.DataFrame(rows))), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as home:
        os.environ["OBSR_HOME"] = home
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 12, sys.argv[2:])
