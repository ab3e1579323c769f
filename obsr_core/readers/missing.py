"""Words, labels and positions that stand for "unknown". Measurements are screened in `no_data`."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.readers.no_data import NONE, are_codes
from obsr_core.readers.table import as_text

# As R, pandas, databases, spreadsheets and JavaScript write them. Case matters: Nan is a town.
WORDS = (
    *("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "Null", "(null)", "<null>", "<Null>"),
    *("None", "nil", "\\N", "undefined", "#VALUE!", "#REF!", "#DIV/0!", "#NULL!", "-", "--", "?", "."),
)
_FAR_DEGREES = 5


def without_missing(column: pa.Array, role: str, named: Collection[str]) -> tuple[pa.Array, list[str]]:
    """The column with null for what means missing, and the spellings that were found."""
    named = [word for word in named if word != NONE]
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    is_label = role in ("id", "category", "city")
    if not is_text and not (is_label or (named and (is_number or pa.types.is_decimal(column.type)))):
        return column, []
    text = as_text(column)
    # "None" is a common answer among categories, such as the weapon used.
    words = [word for word in WORDS if (role, word) != ("category", "None")]
    if is_label:
        words += _label_placeholders(text)
    absent = pc.is_in(text, pa.array([*words, *named], pa.string()))
    for pattern in _number_patterns(named):
        absent = pc.or_(absent, pc.match_substring_regex(text, pattern).fill_null(False))
    if not absent.true_count:
        return column, []
    return pc.if_else(absent, None, text if is_label else column), pc.unique(text.filter(absent)).to_pylist()


def _number_patterns(named: Collection[str]) -> list[str]:
    """-999 also stands for -999.0 and -999,00."""
    patterns = []
    for value in named:
        with suppress(ValueError):
            whole, _, fraction = np.format_float_positional(float(value.replace(",", "."))).partition(".")
            patterns.append(rf"^{whole}[.,]{fraction}0*$" if fraction else rf"^{whole}([.,]0*)?$")
    return patterns


def _label_placeholders(text: pa.Array) -> list[str]:
    """-1 or -999, where no other label is a negative number."""
    negative = pc.unique(text.filter(pc.starts_with(text, "-")))
    numbers = negative.filter(pc.match_substring_regex(negative, r"^-\d"))
    only_these = pc.all(pc.match_substring_regex(numbers, r"^-(1|99+)(\.0+)?$")).as_py()
    return numbers.to_pylist() if only_these else []


def placeholder_positions(y: np.ndarray, x: np.ndarray, degrees: bool) -> np.ndarray:
    """Marks (-1, -1), (-999, -999), a pole, or one coordinate of 0, where no ordinary position lies near."""
    twins = (y == x) & (y == np.round(y)) & (y != 0)
    sure = twins.copy()
    sure[twins] = are_codes(y[twins])
    if not degrees:
        return sure
    odd = (twins | (np.abs(y) == 90) | ((y == 0) != (x == 0))) & np.isfinite(y + x)
    ordinary = ~odd & np.isfinite(y + x) & (y != 0)
    if not odd.any() or not ordinary.any():
        return sure
    if np.mean((y[ordinary] % 0.5 == 0) & (x[ordinary] % 0.5 == 0)) > 0.5:
        # On a coarse grid, round positions are the rule.
        return sure & (np.abs(y) > 90)
    from scipy.spatial import KDTree

    positions = np.column_stack([y, x])
    odd[odd] = KDTree(positions[ordinary]).query(positions[odd])[0] > _FAR_DEGREES
    return odd
