"""A table as a file, in the format that the file's name asks for."""

from obsr_core.errors import ObsrError
from obsr_core.reports.formats.csv import to_csv
from obsr_core.reports.formats.latex import to_latex
from obsr_core.reports.formats.markdown import to_markdown
from obsr_core.reports.formats.table import Table

_WRITERS = {".csv": to_csv, ".md": to_markdown, ".tex": to_latex}


def export_table(table: Table, suffix: str) -> bytes:
    """Return the content of a file that ends in `suffix`."""
    if suffix not in _WRITERS:
        raise ObsrError("The file's name should end in .csv, .md or .tex.")
    return _WRITERS[suffix](table).encode()
