"""Columns of H3 cell ids in users' embeddings and predictions."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.errors import ObsrError, listing
from obsr_core.grid.cells import NO_CELL, hex_to_cells, resolutions_of
from obsr_core.readers.table import as_text

_ROUNDED = r"^\d([.,]\d+)?[eE]\+\d+$|^\d{15,}[.,]\d*$"


def read_cells(where: str, column: pa.Array) -> np.ndarray:
    """Ids as hex strings or whole numbers, all of one resolution."""
    text = as_text(column)
    cells = hex_to_cells(pc.replace_substring_regex(pc.ascii_lower(text), "^0x", ""))
    wrong = text.filter(cells == NO_CELL)
    # A spreadsheet keeps 15 of an id's 18 digits, and reads a hex id such as 8928308e2... as an exponent.
    rounded = wrong.filter(pc.match_substring_regex(wrong, rf"{_ROUNDED}|^\d{{15}}000$"))
    if len(rounded):
        example = rounded[0].as_py()
        raise ObsrError(
            f"{where} has cell ids that were rounded, such as {example}. A spreadsheet or a float column does that, "
            "and the lost digits cannot be recovered. Write the ids as hex strings, and keep them as text."
        )
    if len(wrong):
        examples = listing(wrong[:3].fill_null("an empty one").to_pylist())
        raise ObsrError(
            f"{where} has {len(wrong):,} ids that are not H3 cells, such as {examples}. "
            "Write them as hex strings, such as 8928d542c17ffff."
        )
    if len(found := np.unique(resolutions_of(cells))) > 1:
        raise ObsrError(f"{where} has mixed resolutions: {listing(found)}. Keep the cells of one.")
    return cells
