"""The findings unrounded, a frame for each kind of row, for CSV files."""

from typing import Any

import pandas as pd
from pydantic import BaseModel

from obsr_core.benchmarks.findings import Findings

_KINDS = ("contests", "scores", "published", "ranking", "comparisons", "gains", "curve", "transfer")
_KINDS_OF_GAP = ("not_covered", "failed")


def record_tables(findings: Findings) -> dict[str, pd.DataFrame]:
    """Return a frame for each kind of row that the findings have."""
    records = {kind: [_flatten(row) for row in getattr(findings, kind)] for kind in _KINDS}
    records["gaps"] = [{"kind": kind, **_flatten(gap)} for kind in _KINDS_OF_GAP for gap in getattr(findings, kind)]
    frames = {kind: pd.DataFrame(rows) for kind, rows in records.items() if rows}
    if "ranking" in frames:
        # A missing rank must not turn the others into decimals.
        frames["ranking"] = frames["ranking"].astype({"rank": "Int64", "rank_low": "Int64", "rank_high": "Int64"})
    return frames


def _flatten(row: BaseModel) -> dict[str, Any]:
    """Return a row's fields, with each interval as two, and a field for each metric."""
    fields: dict[str, Any] = {}
    for name, value in row.model_dump().items():
        if name.endswith("interval"):
            stem = name.removesuffix("interval")
            low, high = value or (None, None)
            fields[f"{stem}low"] = low
            fields[f"{stem}high"] = high
        elif name not in ("metrics", "floors", "options"):
            fields[name] = value
    # They come last, since the tasks of one benchmark can have different ones.
    return fields | getattr(row, "metrics", {})
