"""The range of an axis on which intervals are drawn."""

from collections.abc import Iterable
from statistics import median_low

from obsr_core.benchmarks.findings import Interval

# How far an interval may stretch the axis, in spans of the values or in usual widths of an interval.
_REACH = 1.5
_MARGIN = 0.05


def axis_range(values: Iterable[float | None], intervals: Iterable[Interval]) -> tuple[float, float]:
    """Return the ends of an axis that holds every value.

    One very wide interval is cut, since it would squeeze all the others into a dot.
    """
    known = [value for value in values if value is not None] or [0.0]
    drawn = [interval for interval in intervals if interval]
    usual_width = median_low([high - low for low, high in drawn] or [0.0])
    reach = _REACH * max(max(known) - min(known), usual_width)
    lowest = min(known + [low for low, _ in drawn])
    highest = max(known + [high for _, high in drawn])
    low = max(lowest, min(known) - reach)
    high = min(highest, max(known) + reach)
    margin = _MARGIN * (high - low or abs(high) or 1)
    return low - margin, high + margin
