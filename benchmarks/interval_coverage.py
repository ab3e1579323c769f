"""How often the 95% intervals hold the true value, in simulated test sets: python benchmarks/interval_coverage.py"""

import numpy as np
import pandas as pd

from obsr_core.scoring.intervals import Bootstrap
from obsr_core.scoring.metrics import Terms, regression_terms
from obsr_core.viz.boards import to_markdown

CELLS_IN_A_BLOCK = 8


def simulated_scores(random: np.random.Generator, blocks: int, skewed: bool) -> tuple[Terms, Terms, np.ndarray]:
    """Two equally good models. Half of the variance of labels and errors is shared within a block."""
    block = np.repeat(np.arange(blocks), CELLS_IN_A_BLOCK)

    def field() -> np.ndarray:
        return (random.normal(size=blocks)[block] + random.normal(size=len(block))) / np.sqrt(2)

    truth = np.exp(field()) if skewed else field()
    first, second = (truth + 0.5 * field() * (truth if skewed else 1) for _ in range(2))
    return regression_terms(truth, first, False), regression_terms(truth, second, False), block


def coverage(blocks: int, skewed: bool, repeats: int) -> dict[str, float]:
    random = np.random.default_rng(0)
    true, held = simulated_scores(random, 300_000, skewed)[0].metrics(), []
    for seed in range(repeats):
        first, second, block = simulated_scores(random, blocks, skewed)
        intervals = (bootstrap := Bootstrap(block, seed)).intervals(first)
        row = {name: np.searchsorted(intervals[name] or [], true[name] or 0) == 1 for name in ("mae", "rmse", "r2")}
        held.append(row | {"no false verdict": bootstrap.compare(first, second, "rmse").outcome == "unclear"})
    return pd.DataFrame(held).mean().to_dict()


if __name__ == "__main__":
    rows = [
        {"Labels": "log-normal" if skewed else "normal", "Test blocks": blocks}
        | {name: f"{share:.1%}" for name, share in coverage(blocks, skewed, 1000).items()}
        for skewed in (False, True)
        for blocks in (10, 30, 100, 300)
    ]
    print(to_markdown(pd.DataFrame(rows)))
