"""Time the built-in suite from an empty workspace, kriging, and a wide ridge: python benchmarks/suite.py"""

import os
import tempfile
import time

import numpy as np

import obsr_core as obsr
from obsr_core.datasets.store import open_dataset
from obsr_core.grid.cells import cells_to_latlon
from obsr_core.grid.rings import with_margin
from obsr_core.items.cells import Cells
from obsr_core.jobs.threads import single_threaded
from obsr_core.models.kriging import Surface
from obsr_core.models.ridge import fit_ridge
from obsr_core.tasks.setting_up import choose_setting, load_folds


def waves(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Stands for a published function of position, and covers every dataset."""
    directions = np.random.default_rng(0).normal(size=(2, 64)) * np.geomspace(0.1, 100, 64)
    return np.sin(np.column_stack([lat, lon]) @ directions)


def time_ridge(cells: int = 11_000, columns: int = 2175) -> None:
    random = np.random.default_rng(0)
    values = random.normal(size=(cells, columns)).astype(np.float32)
    labels = values[:, :1] + random.normal(size=(cells, 1))
    for held_out, blocks in (("cells", None), ("blocks", np.arange(cells) // 49)):
        start = time.process_time()
        with single_threaded():
            fit_ridge(values.__getitem__, np.arange(cells), labels, blocks)
        print(f"Ridge on {cells:,} by {columns:,}, leaving out {held_out}: {time.process_time() - start:.1f} CPU s.")


def time_kriging() -> None:
    """Five folds: of King County, and of growing discs of cells with a generated surface."""
    dataset = open_dataset("king_county")
    folds = load_folds(dataset, choose_setting(dataset, {"folds": 5}))
    cases = {"King County": folds[0].items}
    for rings in (57, 182):
        cells = with_margin(folds[0].items.keys[:1], rings)
        lat, lon = cells_to_latlon(cells)
        noise = np.random.default_rng(0).normal(0, 0.3, len(cells))
        cases[f"{len(cells):,} cells"] = Cells.of(cells, np.sin(90 * lat) * np.cos(60 * lon) + noise)
    for name, places in cases.items():
        start = time.process_time()
        for fold in range(5):
            is_test = np.arange(len(places)) % 5 == fold
            known = places.take(~is_test)
            with single_threaded():
                Surface.fit(known.keys, known.points, known.label_columns()).at(places.keys[is_test])
        print(f"Kriging of {name}, five folds: {time.process_time() - start:.1f} CPU s.")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["OBSR_HOME"] = home
        found = obsr.benchmark(suite="builtin", embedders=[waves, "location"], out=f"{home}/report")
    print(f"{len(found['scores'])} scores and the report took {time.process_time():.1f} CPU s, start-up included.")
    time_kriging()
    time_ridge()


if __name__ == "__main__":
    main()
