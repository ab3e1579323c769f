"""Coverage, false verdicts and power of the intervals: python benchmarks/interval_coverage.py"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from obsr_core.reports.formats.markdown import to_markdown
from obsr_core.reports.formats.table import Table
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


def main() -> None:
    rows: list[dict[str, Any]] = [
        {"Labels": "Log-normal" if skewed else "Normal", "Test blocks": blocks}
        | {name: f"{share:.1%}" for name, share in coverage(blocks, skewed, 500).items()}
        for skewed in (False, True)
        for blocks in (3, 10, 30, 100)
    ]
    print(to_markdown(Table.from_frame(pd.DataFrame(rows))), flush=True)


if __name__ == "__main__":
    main()
