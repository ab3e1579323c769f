"""Internal: CSV in which users' text stays text when a spreadsheet opens it."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"[\s\p{Z}\x0b\x1c-\x1f\x85]*[=+\-@]|[\t\r]"
_NUMBER = r"[+-]?\d+(\.\d+)?"


def as_plain_text(texts: pd.Series) -> pd.Series:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    column = pa.array(texts, pa.large_string(), from_pandas=True)
    starts_like_one = pc.match_substring_regex(column, f"^({_FORMULA})")
    is_formula = pc.and_not(starts_like_one, pc.match_substring_regex(column, f"^{_NUMBER}$"))
    texts = texts.astype("str")
    return texts.mask(np.asarray(pc.fill_null(is_formula, False)), "'" + texts)


def to_csv(frame: pd.DataFrame) -> bytes:
    """Lists are written as JSON."""
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for place in safe.select_dtypes(["object", "str", "category"]):
        cells = safe[place]
        if cells.dtype != "str":
            cells = cells.astype(object).map(_cell_text, na_action="ignore")
        safe[place] = as_plain_text(cells) if cells.notna().any() else cells
    return safe.to_csv(
        index=False, header=as_plain_text(pd.Series(frame.columns, dtype=str)).tolist(), lineterminator="\n"
    ).encode()


def _cell_text(value: object) -> str:
    return json.dumps(np.asarray(value).tolist()) if isinstance(value, list | np.ndarray) else str(value)
