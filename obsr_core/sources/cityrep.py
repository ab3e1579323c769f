"""CityRep's task files and published scores, at fixed commits. cityrep.json has each file's year, size and hash."""

import json
from importlib.resources import files
from pathlib import Path

from obsr_core.jobs import progress
from obsr_core.sources import web
from obsr_core.storage import workspace

REPOSITORY, COMMIT = "inwind0212/CityRep", "cceeb92fe7d3ed2cffb5ec0d74564462fd69a7c9"
SCORES_ADDRESS = (
    "https://raw.githubusercontent.com/inwind0212/CityRepFull/444bbff604847c7f61ddb56e3bb9b7805b0926dc/"
    "results/main_eval/summary.csv"
)
SCORES_SHA256 = "16df8f06da1c7a726780e420cab20fa11ca1d211f1389aa998ed878bf06df6f4"


def listed_files(city: str) -> dict[str, dict[str, str]]:
    """Return the `path`, `bytes` and `sha256` of each of a city's files, by task."""
    tasks = json.loads(files(__package__).joinpath("cityrep.json").read_text("utf-8")).get(city, {})
    return {
        task: {"path": f"data/tasks/{city}.{task}.{year}/{name}", "bytes": str(size), "sha256": sha256}
        for task, (year, name, size, sha256) in tasks.items()
    }


def fetch_city(city: str, folder: Path) -> dict[str, Path]:
    listed = listed_files(city)
    size = sum(int(row["bytes"]) for row in listed.values())
    progress.notice(f"To download: {len(listed)} files of {REPOSITORY} ({web.size_text(size)}).")
    paths = {}
    for task, row in listed.items():
        address = f"https://raw.githubusercontent.com/{REPOSITORY}/{COMMIT}/{row['path']}"
        paths[task] = _fetch(address, row["path"], row["sha256"], folder / f"{task}{Path(row['path']).suffix}")
    return paths


def fetch_scores(folder: Path) -> Path:
    return _fetch(SCORES_ADDRESS, "summary.csv", SCORES_SHA256, folder / "summary.csv")


def _fetch(address: str, name: str, sha256: str, target: Path) -> Path:
    def check(path: Path) -> None:
        if workspace.file_sha256(path) != sha256:
            raise ValueError(f"the hash of {name} differs")

    progress.stage(f"Downloading {target.stem}")
    web.fetch(address, target, check=check, attempts=2)
    return target
