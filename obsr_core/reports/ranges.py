"""The range of an axis on which intervals are drawn."""

from collections.abc import Iterable

from obsr_core.benchmarks.findings import Interval

# How far an interval may stretch the axis, in spans of the values or in usual widths of an interval.
_REACH = 1.5
_MARGIN = 0.05


def axis_range(values: Iterable[float | None], intervals: Iterable[Interval]) -> tuple[float, float]:
    """Holds every value. One very wide interval is cut, since it would squeeze all the others into a dot."""
    known = [value for value in values if value is not None] or [0.0]
    ends = [interval for interval in intervals if interval]
    widths = sorted(high - low for low, high in ends)
    reach = _REACH * max(max(known) - min(known), widths[(len(widths) - 1) // 2] if widths else 0)
    low = max(min(known) - reach, min([*known, *(interval[0] for interval in ends)]))
    high = min(max(known) + reach, max([*known, *(interval[1] for interval in ends)]))
    margin = _MARGIN * (high - low or abs(high) or 1)
    return low - margin, high + margin
