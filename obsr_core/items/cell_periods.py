"""A cell in a period as an item. Its label is the number of events there and then."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from obsr_core.datasets.backtests import Backtest
from obsr_core.grid.cells import cells_to_hex, distinct, find, hex_to_cells, parents, resolutions_of
from obsr_core.items.base import TEST, TRAIN, Columns, Items
from obsr_core.items.places import BLOCK_LEVELS
from obsr_core.scoring.groups import FEWEST_GROUPS, Groups


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """What is known before a period, beside the events."""

    unit: str
    # The sorted cells that are forecast.
    area: np.ndarray
    # The period's first day, and its length.
    start: np.datetime64
    days: float
    # For each earlier period that a model may see: its index, its first day, and how many of its days are recorded.
    earlier: np.ndarray
    earlier_starts: np.ndarray
    earlier_days: np.ndarray


@dataclass(frozen=True, kw_only=True)
class CellPeriods(Items):
    """Cells without events are items only in the periods that are tested. Elsewhere their zeros go without saying."""

    noun = "counts by cell and period"

    # Indices into the calendar.
    periods: np.ndarray
    # Only a split may read this. It takes it away, and leaves the outlook of one period in its place.
    backtest: Backtest | None = None
    outlook: Outlook | None = None

    @classmethod
    def of(cls, backtest: Backtest) -> CellPeriods:
        cells = [backtest.cells]
        periods = [backtest.periods]
        for period in backtest.tested:
            empty = np.setdiff1d(backtest.areas[period], backtest.cells[backtest.periods == period])
            cells.append(empty)
            periods.append(np.full(len(empty), period))
        keys = np.concatenate(cells)
        indices = np.concatenate(periods).astype(np.int32)
        order = np.lexsort((keys, indices))
        labels = np.pad(backtest.counts.astype(float), (0, len(keys) - len(backtest.counts)))
        first_days = pa.array(backtest.calendar.edges.astype(str)).take(indices[order])
        ids = pc.binary_join_element_wise(cells_to_hex(keys[order]).cast(pa.string()), first_days, " ")
        return cls(ids=ids, keys=keys[order], labels=labels[order], periods=indices[order], backtest=backtest)

    def before(self, period: int, lookback: int | None) -> tuple[Self, np.ndarray]:
        """Return the items as they are known before a period, and a mask of those that a model may learn from."""
        assert self.backtest
        calendar = self.backtest.calendar
        earlier = calendar.recorded[calendar.recorded < period][-(lookback or 0) :]
        outlook = Outlook(
            unit=calendar.unit,
            area=self.backtest.areas[period],
            start=calendar.edges[period],
            days=calendar.days_in(period),
            earlier=earlier,
            earlier_starts=calendar.edges[earlier],
            earlier_days=calendar.recorded_days[earlier],
        )
        is_known = (self.periods >= earlier[0]) & (self.periods < period)
        return replace(self, backtest=None, outlook=outlook), is_known

    @property
    def known(self) -> Outlook:
        assert self.outlook
        return self.outlook

    def history(self) -> sparse.csr_array:
        """Return the counts, with a row for each cell of the area and a column for each earlier period."""
        rows = find(self.known.area, self.keys)
        columns = np.searchsorted(self.known.earlier, self.periods)
        counted = (rows >= 0) & (self.labels > 0)
        shape = len(self.known.area), len(self.known.earlier)
        return sparse.csr_array((self.labels[counted], (rows[counted], columns[counted])), shape)

    def whole_area(self) -> CellPeriods:
        """Return each cell of the area in the period that is forecast, without a label."""
        area = self.known.area
        unknown = np.full(len(area), np.nan)
        periods = np.full(len(area), self.known.earlier[-1] + 1)
        return replace(self, ids=cells_to_hex(area), keys=area, labels=unknown, periods=periods)

    def footprint(self) -> np.ndarray:
        return self.known.area

    def covered(self, cells: np.ndarray) -> np.ndarray:
        return find(cells, self.keys) >= 0

    def fingerprint_parts(self, labels: np.ndarray) -> list[np.ndarray]:
        return [self.known.area, self.known.earlier_starts.astype(int), self.known.earlier_days, self.keys, labels]

    def sides_on_map(self, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.known.area, np.where(find(distinct(self.keys[sides == TEST]), self.known.area) >= 0, TEST, TRAIN)

    def test_columns(self, known: np.ndarray, test: np.ndarray, block_levels: int | None) -> Columns:
        cells = self.keys[test]
        return {
            "cell": cells_to_hex(cells),
            "period": pa.repeat(str(self.known.start), len(cells)),
            "in_area": find(self.known.area, cells) >= 0,
        }

    @classmethod
    def resampling_groups(cls, table: pa.Table) -> Groups:
        """Return blocks of cells, crossed with the periods. Where the usual blocks are too few, smaller ones serve."""
        cells = hex_to_cells(table["cell"])
        resolution = int(resolutions_of(cells[:1])[0])
        for levels in range(BLOCK_LEVELS, -1, -1):
            blocks = parents(cells, resolution - levels)
            if len(distinct(blocks)) >= FEWEST_GROUPS:
                break
        return Groups(blocks, periods=table["period"].to_numpy())
