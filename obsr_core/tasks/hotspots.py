"""Where the events of the next day, week or month will be."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from obsr_core.datasets.backtests import Backtest, load_backtest
from obsr_core.datasets.catalogue import POINTS
from obsr_core.datasets.other_targets import with_all_rows
from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError
from obsr_core.items.cell_periods import CellPeriods
from obsr_core.items.setting import Setting
from obsr_core.options.declaring import flag
from obsr_core.scoring.hot_spots import hot_spot_terms
from obsr_core.scoring.metrics import Terms
from obsr_core.splits.rolling import before
from obsr_core.tasks.base import Predicts, Task
from obsr_core.tasks.folds import Fold

RECORDED_EVENTS = "This forecasts recorded events, which reflect where people report and where the police look."


def backtest_of(dataset: Dataset, setting: Setting) -> Backtest:
    options = setting.options
    whole = with_all_rows(dataset)
    return load_backtest(whole, setting.resolution, setting.where, options["period"], options["periods"])


class HotSpots(Task):
    name = "hotspots"
    title = "Hot spots of the next period"
    short_title = "Hot spots"
    kind = CellPeriods
    predicts = Predicts.EVENTS
    main_metrics = ("hit_rate@5", "hit_rate@1", "pei@5", "deviance", "pai@5", "pai@1", "pei@1")
    default_model = "best"
    probe = "best"
    gain_base = "the history"
    floors = ("last_period", "average", "kernel")
    options = ("period", "periods", "lookback")
    essentials = ("where", "period")
    quickest: ClassVar[Mapping[str, Any]] = {"model": "best", "embedder": "location"}
    is_standard = False
    without_vector = "They are forecast from their history alone."
    no_map = "A forecast of hot spots has no reasons, and is no model to keep. `obsr predict` gives the next period."

    def suits(self, dataset: Dataset) -> bool:
        return dataset.kind == POINTS and bool(dataset.record.period)

    def objection(self, dataset: Dataset) -> str:
        return "Hot spots need dated points. Import it with --time COLUMN." if dataset.kind == POINTS else ""

    def checked(self, dataset: Dataset, setting: Setting) -> Setting:
        for name in ("train_fraction", "train_on"):
            if name in setting.variants:
                raise ObsrError(
                    f"A forecast learns from its own past, so leave out {flag(name)}. --lookback limits that."
                )
        if dataset.target:
            raise ObsrError("Hot spots count the rows, so leave out --target. --where chooses which ones.")
        return setting

    def target(self, dataset: Dataset) -> tuple[str, str]:
        return dataset.rows_are.capitalize(), ""

    def cautions(self, dataset: Dataset, setting: Setting) -> list[str]:
        return list(backtest_of(dataset, setting).calendar.notes)

    def items(self, dataset: Dataset, setting: Setting) -> CellPeriods:
        return CellPeriods.of(backtest_of(dataset, setting))

    def cells(self, dataset: Dataset, setting: Setting) -> np.ndarray:
        return reduce(np.union1d, backtest_of(dataset, setting).areas.values())

    def cells_to_learn_from(self, dataset: Dataset, setting: Setting) -> np.ndarray:
        backtest = backtest_of(dataset, setting)
        return backtest.areas[backtest.tested[0]]

    def coming_fold(self, dataset: Dataset, setting: Setting) -> Fold[CellPeriods]:
        """Return all that is known before the period after the last whole one. Nothing is tested."""
        backtest = backtest_of(dataset, setting)
        division = before(backtest.coming, setting, CellPeriods.of(backtest))
        assert isinstance(division.items, CellPeriods)
        return Fold(setting=setting, items=division.items, sides=division.sides)

    def terms(self, table: pa.Table) -> Terms:
        periods = table["period"].combine_chunks().dictionary_encode().indices.to_numpy()
        return hot_spot_terms(
            table["truth"].to_numpy(), table["prediction"].to_numpy(), periods, table["in_area"].to_numpy()
        )

    def size(self, fold: Fold[Any], table: pa.Table) -> int:
        return len(table)
