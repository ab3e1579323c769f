"""Internal: metrics, intervals, split audits and published figures."""
