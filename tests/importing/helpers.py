"""Small made-up data, and short ways to import it and look at the result."""

import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from obsr_core.datasets import store
from obsr_core.ingest import inventory
from obsr_core.runs.choices import setting_of
from obsr_core.runs.request import Request
from obsr_core.storage import workspace
from obsr_core.tasks import description

INPUTS = Path(__file__).parents[1] / "inputs"
PORTO = (41.15, -8.61)
PLT_HEADER = (
    "Geolife trajectory\r\nWGS 84\r\nAltitude is in Feet\r\nReserved 3\r\n0,2,255,My Track,0,0,2,8421376\r\n0\r\n"
)


def save(name, content):
    """Write text, bytes or a frame beside the test's workspace."""
    path = workspace.home().parent / "files" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pd.DataFrame):
        content = content.to_parquet() if name.endswith(".parquet") else content.to_csv(index=False)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save_zip(name, members):
    with zipfile.ZipFile(path := save(name, b""), "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return path


def load(*sources, name="mine", **options):
    """Import paths, frames or the content of CSV files, and return the report."""
    paths = [s if isinstance(s, Path) else save(f"part{number}.csv", s) for number, s in enumerate(sources)]
    return asdict(inventory.import_files(name, paths, options, overwrite=True))


def table(name="mine"):
    return store.open_dataset(name).query("SELECT * FROM data").to_pandas()


def describe(name="mine", **setting):
    dataset = store.open_dataset(name)
    return description.describe(dataset, setting_of(Request(dataset.name, **setting), dataset))


def noted(report, words):
    return any(words in note for note in report["notes"])


def points(count=12, at=PORTO):
    """Each in a cell of its own up to resolution 9, with prices 100, 200, ..."""
    index = np.arange(count)
    return pd.DataFrame(
        {
            "lat": np.round(at[0] + 0.00501 * (index % 10), 5),
            "lon": np.round(at[1] + 0.00701 * (index // 10), 5),
            "price": 100.0 * (index + 1),
        }
    )


def track(trip="a", count=5, start="2024-05-01 10:00:00", at=PORTO, step_s=60):
    """Due north, 0.002 degrees (222.39 m) a step."""
    index = np.arange(count)
    return pd.DataFrame(
        {
            "trip": trip,
            "time": pd.Timestamp(start) + pd.to_timedelta(index * step_s, "s"),
            "lat": np.round(at[0] + 0.002 * index, 5),
            "lon": at[1],
        }
    )


def tracks(count=21, at=PORTO, step_s=60):
    """Trip n has 10 + n fixes, and starts n hours after 10:00."""
    return pd.concat(
        [
            track(f"t{n:02}", 10 + n, pd.Timestamp("2024-05-01 10:00") + pd.Timedelta(hours=n), at, step_s)
            for n in range(count)
        ],
        ignore_index=True,
    )


def plt(fixes):
    lines = (f"{f.lat},{f.lon},0,492,39744.12,{f.time:%Y-%m-%d,%H:%M:%S}\r\n" for f in fixes.itertuples())
    return PLT_HEADER + "".join(lines)
