"""A rolling backtest: each of the last periods is forecast from those before it."""

import numpy as np

from obsr_core.datasets.store import Dataset
from obsr_core.items.base import LEFT_OUT, TEST, TRAIN
from obsr_core.items.cell_periods import CellPeriods
from obsr_core.items.setting import Setting
from obsr_core.splits.base import Division, Split


class Rolling(Split[CellPeriods]):
    name = "rolling"
    title = "each period in turn"
    summary = "Each of the last periods is forecast from earlier ones only. It tests the future."
    kind = CellPeriods
    # A model tunes itself on the periods that it sees, which can be one, or have no events.
    needed_sides = (TEST,)

    def fold_count(self, setting: Setting, items: CellPeriods) -> int:
        assert items.backtest
        return len(items.backtest.tested)

    def divide(self, dataset: Dataset, setting: Setting, items: CellPeriods) -> Division:
        assert items.backtest
        return before(items.backtest.tested[setting.fold], setting, items)


def before(period: int, setting: Setting, items: CellPeriods) -> Division:
    """Return the division in which one period is tested."""
    known_then, is_known = items.before(period, setting.options["lookback"])
    sides = np.where(is_known, TRAIN, LEFT_OUT).astype(np.int8)
    sides[items.periods == period] = TEST
    return Division(known_then, sides)
