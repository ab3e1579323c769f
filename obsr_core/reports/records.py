"""The findings unrounded, a table for each kind of row, for CSV files."""

from typing import Any

import pandas as pd
from pydantic import BaseModel

from obsr_core.benchmarks.findings import Findings


def record_tables(findings: Findings) -> dict[str, pd.DataFrame]:
    """Only those that have rows."""
    kinds = ("contests", "scores", "ranking", "comparisons", "gains", "curve", "transfer")
    rows = {kind: [_flat(row) for row in getattr(findings, kind)] for kind in kinds}
    rows["gaps"] = [
        {"kind": kind, **_flat(gap)} for kind in ("not_covered", "failed") for gap in getattr(findings, kind)
    ]
    # A missing rank must not turn the others into decimals.
    whole = dict.fromkeys(("rank", "rank_low", "rank_high"), "Int64")
    tables = {kind: pd.DataFrame(some) for kind, some in rows.items() if some}
    return {kind: table.astype(whole) if kind == "ranking" else table for kind, table in tables.items()}


def _flat(row: BaseModel) -> dict[str, Any]:
    """An interval becomes two columns."""
    cells: dict[str, Any] = {}
    for name, value in row.model_dump().items():
        if name.endswith("interval"):
            stem = name.removesuffix("interval")
            cells[f"{stem}low"], cells[f"{stem}high"] = value or (None, None)
        else:
            cells[name] = value
    return cells
