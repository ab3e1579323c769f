"""A table as CSV, for programs and spreadsheets."""

from obsr_core.reports.formats.table import Table
from obsr_core.storage import spreadsheets


def to_csv(table: Table) -> str:
    """Return the table's unrounded data. Text that a spreadsheet would take for a formula is guarded."""
    if table.data is None:
        raise ValueError("A table needs its `data` for CSV, in which a figure is a number and not rounded text.")
    return spreadsheets.to_csv(table.data).decode()
