"""CityRep's protocol on Singapore: python -m benchmarks.cityrep DATA_FOLDER [speed] [parity]

`speed` starts from an empty workspace. `parity` uses yours, and skips the runs that it holds.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import obsr_core as obsr
from obsr_core import training
from obsr_core.jobs.threads import single_threaded
from obsr_core.models import wide_mlp
from obsr_core.reports.formats.markdown import to_markdown
from obsr_core.reports.formats.table import Table
from obsr_core.runs import fitting, running
from obsr_core.runs.choices import resolve
from obsr_core.runs.request import Request
from obsr_core.storage import workspace
from tests.plain_cityrep import plain_fit

NAME = "cityrep_singapore"
SMALL = ["pm25", "gdp", "nightlight"]
EPOCHS = 4


def waves(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Stands for an embedding of AlphaEarth's width."""
    return np.sin(np.column_stack([lat, lon]) @ np.random.default_rng(0).normal(0, 100, (2, 64)))


def beside_a_loader(target: str, embedder: object) -> None:
    plan = running.prepare(resolve(Request(NAME, target=target, task="cityrep", embedder=embedder)))
    data, _ = fitting.training_data(plan.choices, plan.folds[0], running.embeddings_of(plan.choices))
    with single_threaded(), patch.object(wide_mlp, "_MOST_EPOCHS", EPOCHS):
        start = time.process_time()
        wide_mlp.wide_mlp(data)
        ours = time.process_time() - start
        with training.one_thread():
            plain_fit(data, EPOCHS)
        plain = time.process_time() - start - ours
    print(f"{target}, {sum(data.widths)} dimensions: {ours:.1f} CPU s against {plain:.1f}, {plain / ours:.1f} times.")


def speed(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, OBSR_HOME=home):
        obsr.import_dataset(NAME, folder / "cityrep")
        start = time.process_time()
        obsr.benchmark(NAME, protocol="cityrep", target=SMALL, embedders="sphere", out=f"{home}/report")
        print(f"The three small targets and their report took {time.process_time() - start:.1f} CPU s.")
        # The first use of torch's optimiser imports much.
        beside_a_loader("gdp", "sphere")
        for target in ("population", "landuse"):
            for embedder in ("sphere", waves):
                beside_a_loader(target, embedder)


def parity(folder: Path) -> None:
    obsr.import_dataset(NAME, folder / "cityrep", replace=True)
    found = obsr.benchmark(NAME, protocol="cityrep", embedders="sphere", out=workspace.home() / "reports" / "cityrep")
    rows = []
    for score in found["scores"].itertuples():
        published = found["published"].query("contest == @score.contest").set_index("embedder")
        kriging = found["contests"]["floors"][score.contest]["Kriging"]
        best = published["value"].idxmax()
        rows.append(
            {
                "Target": score.target,
                "`sphere`": f"{score.value:.4f} ± {score.split_deviation:.4f}",
                "PE, published": "{value:.4f} ± {deviation:.4f}".format(**published.loc["PE"]),
                "`kriging`": "{value:.3f} ± {deviation:.3f}".format(**kriging),
                "Best published": f"{published['value'][best]:.3f} ({best})",
                "Published above kriging": (published["value"] > kriging["value"]).sum(),
            }
        )
    print(to_markdown(Table.from_frame(pd.DataFrame(rows))))


if __name__ == "__main__":
    for part in sys.argv[2:] or ["speed", "parity"]:
        {"speed": speed, "parity": parity}[part](Path(sys.argv[1]))
