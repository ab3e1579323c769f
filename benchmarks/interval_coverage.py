"""Coverage, false verdicts and power of the intervals: python benchmarks/interval_coverage.py"""

import os
import tempfile
from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from obsr_core.embedders.base import Embedding, numbered
from obsr_core.reports.formats.markdown import to_markdown
from obsr_core.reports.formats.table import Table
from obsr_core.runs import pipeline
from obsr_core.runs.choices import resolve
from obsr_core.runs.fitting import train
from obsr_core.runs.plan import make_plan
from obsr_core.runs.request import Request
from obsr_core.scoring.groups import Groups
from obsr_core.scoring.intervals import Bootstrap
from obsr_core.scoring.metrics import Terms, regression_terms

# A block has 49 cells, in 6 parts. The paper's split tests a fifth of them.
SIDE = 7
# Of the Gaussian that smooths a field, in cells.
RADIUS = 2
SMALLER_ERRORS = 0.8


def simulated_scores(
    random: np.random.Generator, blocks: int, skewed: bool, whole: bool = False
) -> tuple[Terms, Terms, Terms, np.ndarray]:
    """Two equally good models, one with smaller errors, and each cell's group.

    Blocks lie in a row. Half of the variance of labels and errors is smooth in space, across their borders too.
    With `whole`, every cell of a block is tested, and the groups are its parts.
    """
    shape = (blocks * SIDE, SIDE)
    tested = np.ones(shape, bool) if whole else random.random(shape) < 0.2

    def field() -> np.ndarray:
        smooth = ndimage.gaussian_filter(random.normal(size=shape), RADIUS, mode="wrap") * 2 * RADIUS * np.sqrt(np.pi)
        return (smooth + random.normal(size=shape))[tested] / np.sqrt(2)

    truth = np.exp(field()) if skewed else field()
    first, second, better = (
        regression_terms(truth, truth + share * 0.5 * field() * (truth if skewed else 1), False)
        for share in (1, 1, SMALLER_ERRORS)
    )
    rows, columns = np.nonzero(tested)
    parts = (rows * 3 // SIDE) * 2 + columns * 2 // SIDE
    return first, second, better, parts if whole else rows // SIDE


def coverage(blocks: int, skewed: bool, repeats: int) -> dict[str, float]:
    random = np.random.default_rng(0)
    true, held = simulated_scores(random, 20_000, skewed, whole=True)[0].metrics(), []
    for seed in range(repeats):
        first, second, better, groups = simulated_scores(random, blocks, skewed, whole=blocks < 10)
        bootstrap = Bootstrap(Groups(groups, caveat="Parts of blocks" if blocks < 10 else None), seed)
        intervals = bootstrap.intervals(first)
        row = {name: np.searchsorted(intervals[name] or [], true[name] or 0) == 1 for name in ("mae", "rmse", "r2")}
        row["false verdicts"] = bootstrap.compare(first, second, "rmse").outcome in ("better", "worse")
        held.append(row | {"power": bootstrap.compare(better, second, "rmse").outcome == "better"})
    return pd.DataFrame(held).mean().to_dict()


def noise_scores(request: Request, count: int, signal: bool) -> tuple[list[Terms], Groups]:
    """The probe, trained as in a run, on several embeddings of pure noise.

    With `signal`, they share one dimension more, which follows the label. They are then useful, and equally so.
    """
    plan = make_plan(resolve(request))
    random = np.random.default_rng(plan.choices.seed)
    task = plan.choices.task
    items = plan.folds[0].items
    shared = [items.labels / items.labels.std() + random.normal(size=len(items))] * signal
    scores = []
    for _ in range(count):
        values = np.column_stack([random.normal(size=(len(items), 8)), *shared]).astype(np.float32)
        embedding = Embedding(items.keys, values, numbered("noise", values.shape[1]))
        predictions = [train(plan.choices, fold, [embedding]).predict(fold.tested()) for fold in plan.folds]
        table = pipeline.table_of(plan, predictions)
        scores.append(task.terms(table))
    return scores, task.groups(table)


def noise_verdicts(model: str, split: str, folds: int | None, signal: bool, seeds: int) -> Iterator[bool]:
    for dataset, seed in product(("chicago_shootings", "brussels_airbnb"), range(seeds)):
        request = Request(dataset=dataset, embedder="location", model=model, split=split, folds=folds, seed=seed)
        scores, groups = noise_scores(request, 5, signal)
        bootstrap = Bootstrap(groups)
        for first, second in combinations(scores, 2):
            yield bootstrap.compare(first, second, "rmse").outcome in ("better", "worse")


def main() -> None:
    rows: list[dict[str, Any]] = [
        {"Labels": "Log-normal" if skewed else "Normal", "Test blocks": blocks}
        | {name: f"{share:.1%}" for name, share in coverage(blocks, skewed, 500).items()}
        for skewed in (False, True)
        for blocks in (3, 10, 30, 100)
    ]
    print(to_markdown(Table.from_frame(pd.DataFrame(rows))), flush=True)
    rows = []
    for model, split, folds in product(("ridge", "boosted"), ("cells", "blocks"), (None, 5)):
        row: dict[str, Any] = {"Probe": model, "Split": split, "Folds": folds or 1}
        for title, signal in (("Noise", False), ("Noise and a shared signal", True)):
            verdicts = list(noise_verdicts(model, split, folds, signal, seeds=3 if folds else 10))
            row[title] = f"{sum(verdicts)} of {len(verdicts)}"
        rows.append(row)
    print(to_markdown(Table.from_frame(pd.DataFrame(rows))))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["OBSR_HOME"] = home
        main()
