"""Time us and SRAI on the same data, one thread each: python benchmarks/beside_srai.py DATA_FOLDER [ENVIRONMENT]

SRAI is installed into ENVIRONMENT (default: build/srai) unless it is there. Times are CPU seconds, on data in memory:
the medians of three rounds, in which the two sides take turns.
"""

import gc
import json
import os
import subprocess
import sys
import tempfile
import venv
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any, TypeVar

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "POLARS_MAX_THREADS"], "1")

import numpy as np
import pandas as pd
import pyarrow as pa

import obsr_core as obsr
from obsr_core.datasets.filters import Filter
from obsr_core.datasets.store import open_dataset
from obsr_core.datasets.targets import cell_targets, points_to_targets
from obsr_core.embedders.base import Area
from obsr_core.embedders.counting import Contextual
from obsr_core.embedders.neural import GeoVex, Hex2Vec
from obsr_core.features.counts import count_tags
from obsr_core.features.store import find_features
from obsr_core.features.tags import in_set
from obsr_core.grid.cells import cells_to_hex, cells_to_latlon
from obsr_core.grid.paths import fixes_to_paths
from obsr_core.grid.ragged import Ragged
from obsr_core.grid.rings import with_margin
from obsr_core.items.setting import Setting
from obsr_core.reports.formats.markdown import to_markdown
from obsr_core.reports.formats.table import Table
from obsr_core.results import tables
from obsr_core.runs import fitting, running, store
from obsr_core.runs.choices import resolve
from obsr_core.runs.request import Request
from obsr_core.scoring.metrics import HORIZONS, sequence_terms
from obsr_core.splits import sides

T = TypeVar("T")
# Given SRAI's output, says how far it agrees with ours.
Check = Callable[[pd.DataFrame], str]

PACKAGES = [
    "srai==0.10.2",
    "polars<2",
    "pytorch-lightning",
    "datasets<4",
    "fastdtw",
    "geopy",
    "platformdirs",
    "scikit-learn",
    "duckdb",
]
STAGES = {
    "targets": ("Points to cell targets", 10),
    "split": ("Spatial split, 25,000 cells", 100),
    "paths": ("Trips to paths", 20),
    "counts": ("Tag counts, Amsterdam", 4),
    "contextual": ("Contextual embedding", 20),
    "hex2vec": ("Hex2Vec, 1,000 triples", 10),
    "geovex": ("GeoVex, 1,000 disks", 3),
    "metrics": ("HMP metrics", 20),
}
ROUNDS = 3
seconds: dict[str, list[float]] = defaultdict(list)


def timed(stage: str, work: Callable[[], T], per: float = 1) -> T:
    # Collecting what earlier stages left behind can take as long as a whole stage.
    gc.collect()
    start = process_time()
    result = work()
    seconds[stage].append((process_time() - start) / per)
    return result


def agreeing(same: Any, what: str, least: float = 1) -> str:
    if np.mean(same) < least:
        sys.exit(f"The outputs disagree: only {np.mean(same):.2%} of {what} are equal.")
    return f"{np.mean(same):.1%} of {np.size(same):,} {what} equal"


def points(folder: Path) -> dict[str, Check]:
    dataset = open_dataset("chicago_crime")
    rows = dataset.query("SELECT lat, lon, value FROM data").combine_chunks()
    rows.select(["lat", "lon"]).to_pandas().to_parquet(folder / "points.parquet")
    found = timed("targets", lambda: points_to_targets(rows.to_batches(), 9, intensity=True))
    counts, fine = pd.Series(found.counts, cells_to_hex(found.cells).to_pandas()), cell_targets(dataset, 10)
    lat, lon = cells_to_latlon(fine.cells)
    pd.DataFrame({"lat": lat, "lon": lon, "reports": fine.counts}).to_parquet(folder / "cells.parquet")
    setting = Setting(task="value", resolution=10, split="cells", split_seed=0)
    share = (timed("split", lambda: sides.stratified(fine.cells, fine.values, setting)) == sides.TEST).mean()
    return {
        # SRAI tests points against flat outlines, so one on an edge can fall on the other side.
        "targets": lambda theirs: agreeing(theirs["count"].reindex(counts.index) == counts, "cells", 0.99),
        "split": lambda theirs: f"test share {share:.1%}, theirs {len(theirs) / len(lat):.1%}",
    }


def trips(folder: Path) -> dict[str, Check]:
    fixes = open_dataset("porto_taxi").query("SELECT lat, lon FROM data").combine_chunks()
    fixes.to_pandas().to_parquet(folder / "trips.parquet")
    lat, lon = Ragged.from_arrow(fixes["lat"]), Ragged.from_arrow(fixes["lon"]).values
    found = timed("paths", lambda: fixes_to_paths(lat, lon, 9))
    paths = found.to_arrow(cells_to_hex(found.values)).to_pylist()
    run = store.open_run(obsr.run("porto_taxi", model="markov")["id"])
    tables.prediction_table(run).to_parquet(folder / "forecasts.parquet")
    truth, prediction = (Ragged.from_arrow(run.predictions()[name]) for name in ("truth", "prediction"))
    metrics = timed("metrics", lambda: sequence_terms(truth, prediction).metrics())
    ours = [[metrics[f"{name}@{k}"] for name in ("accuracy", "haversine", "dtw")] for k in HORIZONS]
    return {
        # SRAI repeats a path's last cell, and its DTW is approximate.
        "paths": lambda theirs: agreeing(
            [
                list(path[:-1] if len(path) > 1 else path) == own
                for path, own in zip(theirs["h3_sequence"], paths, strict=True)
            ],
            "paths",
        ),
        "metrics": lambda theirs: agreeing(np.isclose(theirs, np.array(ours, float), rtol=0.005), "scores (to 0.5%)"),
    }


def embedders(folder: Path) -> dict[str, Check]:
    inner = cell_targets(open_dataset("airbnb"), 9, Filter("Amsterdam")).cells
    cells, stored = with_margin(inner, 2), find_features("airbnb")
    rows = pa.Table.from_batches(stored.batches() if stored else []).to_pandas()
    rows["tags"] = [[tag for tag in tags if in_set(tag, "hex2vec")] for tags in rows["tags"]]
    (rows := rows[rows["tags"].map(len) > 0].reset_index(drop=True)).to_parquet(folder / "amsterdam_features.parquet")
    pd.DataFrame({"cell": cells_to_hex(cells)}).to_parquet(folder / "amsterdam_cells.parquet")
    batches = pa.Table.from_pandas(rows).to_batches(100_000)
    counts = timed("counts", lambda: count_tags(batches, cells, "hex2vec"))
    (folder / "tags.json").write_text(json.dumps(counts.tags))
    area, contextual = Area(cells=cells, counts=counts), Contextual()
    contextual.fit(area, 0)
    context = timed("contextual", lambda: contextual.transform(cells).vectors)
    Hex2Vec(epochs=1).fit(Area(cells=inner[:50], counts=counts), 0)  # torch's first call sets it up.
    timed("hex2vec", lambda: Hex2Vec(epochs=1).fit(area, 0), per=6 * len(cells) / 1000)
    timed("geovex", lambda: GeoVex(epochs=1).fit(area, 0), per=len(cells) / 1000)

    def same(theirs: pd.DataFrame, ours: Any, compared: np.ndarray, suffixes: list[str]) -> str:
        columns = [tag.replace("=", "_", 1) + suffix for suffix in suffixes for tag in counts.tags]
        table = theirs.loc[cells_to_hex(compared).to_pylist(), columns].to_numpy(float)
        return agreeing(np.isclose(table, ours[np.isin(cells, compared)].toarray(), rtol=1e-5), "values")

    return {
        "counts": lambda theirs: same(theirs, counts.matrix, cells, [""]),
        "contextual": lambda theirs: same(theirs, context, inner, ["_0", "_1", "_2"]),
    }


def lstm_seconds() -> float:
    """For 1,000 trips and one epoch, validation included: the difference that two more epochs make."""
    for epochs in (1, 3):
        choices = resolve(Request("porto_taxi", embedder="hex2vec", epochs=epochs))
        fold = running.prepare(choices).folds[0]
        train = partial(fitting.train, choices, fold, running.embeddings_of(choices))
        timed(f"lstm {epochs}", train, per=fold.train.sum() / 1000)
    return (seconds["lstm 3"][0] - seconds["lstm 1"][0]) / 2


def peer_python(environment: Path) -> Path:
    python = environment / "bin" / "python"
    if not python.exists():
        venv.create(environment, with_pip=True)
    for packages in (["torch==2.13.0"], PACKAGES):
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


def main(data: Path, environment: Path = Path("build/srai")) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, python = Path(scratch), peer_python(environment.absolute())
        os.environ["OBSR_HOME"] = str(folder / "home")
        for name in ("chicago_crime", "porto_taxi", "airbnb"):
            obsr.import_dataset(name, data / name)
        obsr.attach_features("airbnb", data / "osm/amsterdam.parquet")
        obsr.attach_features("porto_taxi", data / "osm/porto.osm.pbf")
        rounds = []
        for _ in range(ROUNDS):
            checks = points(folder) | trips(folder) | embedders(folder)
            subprocess.run([python, Path(__file__).resolve().with_name("srai_side.py"), folder], check=True, cwd=folder)
            rounds.append(json.loads((folder / "srai_seconds.json").read_text()))
        theirs, ours = pd.DataFrame(rounds).median(), {stage: np.median(times) for stage, times in seconds.items()}
        worst = (pd.DataFrame(rounds).ffill() / pd.DataFrame(seconds)).min()
        rows = [
            {"Stage": title, "SRAI, CPU s": f"{theirs[stage]:.3g}", "Ours, CPU s": f"{ours[stage]:.3g}"}
            | {"Times faster": f"{theirs[stage] / ours[stage]:.1f}"}
            | {"In the worst round": f"{worst[stage]:.1f}", "Target": f"{target:g}"}
            | {
                "Outputs": checks[stage](pd.read_parquet(folder / f"srai_{stage}.parquet"))
                if stage in checks
                else "random"
            }
            for stage, (title, target) in STAGES.items()
        ]
        print(to_markdown(Table.from_frame(pd.DataFrame(rows))))
        print(f"HMP training: {lstm_seconds():.2f} CPU s for 1,000 Porto trips and one epoch.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
