"""Time and peak memory of whole commands on generated data: python benchmarks/at_size.py FOLDER SCALE

Scale 1 is 450,000 trips, 1 million points and 11,000 cells; scale 10 needs about 8 GB of disk.
The workspace stays in FOLDER/home, for benchmarks/pages.py.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

import generated


def generate(write: Callable[..., Path], path: Path, *sizes: object) -> Path:
    """In a process of its own, since a child's peak memory starts from its parent's."""
    if not path.exists():
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write, (path.with_name(f"draft-{path.name}"), *sizes)).rename(path)
    return path


def measure(title: str, *words: object) -> None:
    start, command = perf_counter(), [str(Path(sys.executable).with_name("obsr")), *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    said = process.stderr.read() if process.stderr else ""
    _, status, usage = os.wait4(process.pid, 0)
    times = f"{perf_counter() - start:.1f} | {usage.ru_utime + usage.ru_stime:.1f}"
    print(
        f"| {title} | {times} | {usage.ru_maxrss / 1024**2:.2f} |" + f" FAILED: {said[-300:]}" * bool(status),
        flush=True,
    )


def main(folder: Path, scale: int) -> None:
    shutil.rmtree(folder / "home", ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["OBSR_HOME"] = str(folder / "home")
    trips, points, cells = 450_000 * scale, 1_000_000 * scale, 11_000 * scale
    print("| Command | Wall s | CPU s | Peak GB |\n|---|---|---|---|")
    measure("`obsr --help`", "--help")
    measure(
        f"Import {trips:,} trips",
        "import",
        "porto_taxi",
        generate(generated.trips, folder / f"trips-{scale}.csv", trips),
    )
    measure("Paths, split, `markov`, scores", "run", "porto_taxi", "--model", "markov")
    measure("Travel time, `speed`", "run", "porto_taxi", "--task", "tte", "--model", "speed")
    measure("Next cells, `lstm`, 1 epoch on 45,000 trips", "run", "porto_taxi", "--epochs", 1, "--max-trips", 45_000)
    file = generate(generated.points, folder / f"points-{scale}.csv", points, cells)
    measure(f"Import {points:,} points", "import", "chicago_crime", file)
    file = generate(generated.features, folder / f"features-{scale}.parquet", cells)
    measure(f"Attach {20 * cells:,} map features", "features", "chicago_crime", file)
    run = ["run", "chicago_crime", "--resolution", 10]
    measure(f"{cells:,} cells × 725 tags: counts and `ridge`", *run, "--model", "ridge")
    measure("`contextual` and `mlp`, 5 epochs", *run, "--embedder", "contextual", "--epochs", 5)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
