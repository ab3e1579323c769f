"""The coming period's forecast, from a run of hot spots."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from obsr_core.datasets.periods import period_title
from obsr_core.grid.cells import cells_to_hex
from obsr_core.mapping.records import LEVEL, Outlook
from obsr_core.mapping.refitting import OwnWork
from obsr_core.models.best_events import likeliest_shape
from obsr_core.runs import fitting, running
from obsr_core.runs.repeating import choices_of
from obsr_core.runs.store import Run
from obsr_core.scoring.hot_spots import is_hot, ranks_of
from obsr_core.tasks.hotspots import RECORDED_EVENTS, HotSpots

_BINS = 20


@dataclass(frozen=True)
class NextPeriod:
    """`table` has a row for each of the sorted `cells`. docs/hotspots.md lists its columns."""

    cells: np.ndarray
    table: pd.DataFrame
    summary: Outlook

    @classmethod
    def of(cls, run: Run, own: OwnWork | None = None) -> NextPeriod:
        own = own or OwnWork()
        plan = running.prepare(choices_of(run, own.embeddings, own.missing, own.estimator))
        choices = plan.choices
        fold = HotSpots().coming_fold(choices.dataset, choices.setting)
        items = fold.items.whole_area()
        expected = np.asarray(fitting.train(choices, fold, running.embeddings_of(choices)).predict(items))

        backtest = run.predictions().to_pandas().query("in_area")
        spread = Spread.fit(backtest["prediction"].to_numpy(), backtest["truth"].to_numpy())
        low, high = spread.interval(expected)
        period = str(items.known.start)
        hot = is_hot(expected)
        columns = {"cell": cells_to_hex(items.keys).to_pandas(), "period": period, "prediction": expected}
        table = pd.DataFrame(columns | {"low": low, "high": high, "rank": ranks_of(expected), "hot_spot": hot})
        summary = Outlook(
            run=run.id,
            target=run.target,
            period=period,
            period_title=period_title(period, items.known.unit),
            cells=len(table),
            hot_spots=int(hot.sum()),
            expected=float(expected.sum()),
            caught=run.metrics["hit_rate@5"],
            coverage=float(backtest["truth"].between(*spread.interval(backtest["prediction"].to_numpy())).mean()),
            notes=[RECORDED_EVENTS],
            warnings=list(plan.warnings),
        )
        return cls(items.keys, table, summary)


@dataclass(frozen=True)
class Spread:
    """How the true counts fell around the forecasts in a backtest: a negative binomial around their mean."""

    # For bins of forecasts, their mean and that of the true counts. A model may well expect none where some occur.
    forecasts: np.ndarray
    means: np.ndarray
    shape: float

    @classmethod
    def fit(cls, expected: np.ndarray, truth: np.ndarray) -> Spread:
        # Bins with equally many expected events are narrow at the top, where the hot spots are.
        ordered = np.sort(expected)
        edges = ordered[np.searchsorted(np.cumsum(ordered), np.linspace(0, ordered.sum(), _BINS, endpoint=False))]
        bins = pd.DataFrame({"forecast": expected, "mean": truth}).groupby(np.searchsorted(edges, expected)).mean()
        spread = cls(bins["forecast"].to_numpy(), bins["mean"].cummax().to_numpy().clip(1e-6), 1.0)
        return cls(spread.forecasts, spread.means, likeliest_shape(truth, spread.mean(expected)))

    def mean(self, expected: np.ndarray) -> np.ndarray:
        beyond = (expected / max(self.forecasts[-1], 1e-12)).clip(1)
        return np.interp(expected, self.forecasts, self.means) * beyond

    def interval(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return whole counts, so an interval mostly holds more than it has to. It always holds the forecast."""
        distinct, rows = np.unique(self.mean(expected).round(3).clip(1e-3), return_inverse=True)
        counts = stats.nbinom(self.shape, self.shape / (self.shape + distinct))
        low, high = (ends[rows] for ends in counts.interval(LEVEL))
        return np.minimum(low, np.floor(expected)).astype(int), np.maximum(high, np.ceil(expected)).astype(int)
