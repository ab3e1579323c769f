"""Internal: metrics, intervals, paired comparisons and published figures."""
