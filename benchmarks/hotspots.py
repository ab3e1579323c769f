"""Forecasts of Chicago's events: python benchmarks/hotspots.py FOLDER DATA_FOLDER [speed] [scores]"""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from at_size import generate, measure

EVENTS = "chicago_events/2014_2017.parquet"
SETTINGS: dict[str, dict[str, Any]] = {
    "All months": {"embedder": "location"},
    "3 months": {"embedder": "location", "lookback": 3},
    "3 months, `multiscale`": {"embedder": "multiscale", "tags": "wide", "lookback": 3},
}
SIGNS = {"better": " +", "worse": " −"}


def ten_times(path: Path, data: Path) -> Path:
    """Each real event ten times, moved by about 100 m."""
    events = pd.concat([pd.read_parquet(data / EVENTS)] * 10)
    events[["latitude", "longitude"]] += np.random.default_rng(0).normal(0, 0.001, (len(events), 2))
    events.to_parquet(path)
    return path


def speed(folder: Path, data: Path) -> None:
    print("| Command | Wall s | CPU s | Peak GB |\n|---|---|---|---|")
    measure("Import", "import", "events", data / EVENTS, "--replace")
    measure("Import ten times that", "import", "more", generate(ten_times, folder / "more.parquet", data))
    for name in ("events", "more"):
        measure(f"`{name}` by month", "run", name, "--task", "hotspots", "--model", "best")
    measure("By day at resolution 10", "run", "events", "--task", "hotspots", "--period", "day", "--resolution", 10)


def scores(folder: Path, data: Path) -> None:
    import obsr_core as obsr
    from obsr_core.reports.formats.markdown import to_markdown
    from obsr_core.reports.formats.table import Table
    from obsr_core.runs.store import open_run

    obsr.import_dataset("events", data / EVENTS, replace=True)
    obsr.attach_features("events", data / "osm/chicago.parquet")
    rows = []
    for kind in ("ROBBERY", "BURGLARY", "MOTOR VEHICLE THEFT"):
        for title, options in SETTINGS.items():
            run = open_run(obsr.run("events", task="hotspots", where={"primary_type": kind}, **options)["id"])
            row = {"Events": kind.capitalize(), "History": title}
            for name, floor in run.floors.items():
                row[f"`{name}`"] = f"{floor.metrics['hit_rate@5']:.1%}{SIGNS.get(floor.comparison.outcome, '')}"
            low, high = run.intervals["hit_rate@5"] or (0, 1)
            row["`best`"] = f"{run.score:.1%} ({low:.1%} to {high:.1%})"
            rows.append(row | {"Top 1%": f"{run.metrics['hit_rate@1']:.1%}", "PEI": f"{run.metrics['pei@5']:.0%}"})
    print(to_markdown(Table.from_frame(pd.DataFrame(rows))))


if __name__ == "__main__":
    folder, data = map(Path, sys.argv[1:3])
    shutil.rmtree(folder / "home", ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["OBSR_HOME"] = str(folder / "home")
    for part in sys.argv[3:] or ["speed", "scores"]:
        {"speed": speed, "scores": scores}[part](folder, data)
