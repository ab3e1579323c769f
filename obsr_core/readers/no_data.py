"""The one screen for numbers that stand for no data, in a table's target, a raster or an embedding.

Only the ends of a column's range are suspected. A code that cannot be a measurement is dropped. A number that could be
one is refused, until `--missing` says which it is.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from obsr_core.errors import ObsrError, listing
from obsr_core.readers.report import Report

# As a value of --missing, it says that the numbers in doubt are real.
NONE = "none"
# GIS programs write the largest float for a missing value, and no model could train on it.
LARGEST_VALUE = 1e38
# NumPy, NetCDF and climate models fill with 1e20 and more.
_HUGE = 0.99e20
_NINES = [10**digits - less for digits in range(3, 10) for less in (1, 2, 3)]
# The US census writes -666666666 and -222222222, and surveys 7777 and 8888.
_REPEATED_DIGITS = [int(digit * length) for digit in "2345678" for length in range(4, 10)]
# Satellite products keep the last few values of an integer type for cloud, water and fill.
_TYPE_TOPS = [2**bits - less for bits in (8, 15, 16) for less in range(1, 8)]
_TYPE_ENDS = [127, -127, -128, -32767, -32768, 2**31 - 1, 1 - 2**31, -(2**31), 2**32 - 1]
_EITHER_SIGN = [99, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 1e15, *_NINES, *_REPEATED_DIGITS]
_CODES = np.array([-1, -9, *_TYPE_TOPS, *_TYPE_ENDS, *_EITHER_SIGN, *np.negative(_EITHER_SIGN)])
_CENSUS_CODES_FROM = -2e8
# How many of the lowest and of the highest values may be codes.
_ENDS = 8
# A column with fewer different values than this is a flag or a scale, in which anything may lie apart.
_VARIED = 10


def as_words(given: Any) -> list[str]:
    """Return what was given for --missing, which is one value or several, as text."""
    values = given if isinstance(given, list | tuple | set) else [given]
    return [str(value).strip() for value in values if value is not None]


def named_numbers(missing: Collection[str]) -> list[float]:
    """Return the numbers of --missing for a raster or an embedding, which hold no words."""
    try:
        return [float(word) for word in missing if word != NONE]
    except ValueError:
        words = listing(repr(word[:40]) for word in missing)
        raise ObsrError(f"Here --missing takes numbers, such as -999.9, or none. It was given {words}.") from None


def is_among(values: np.ndarray, numbers: Sequence[float] | np.ndarray) -> np.ndarray:
    """Mark the values that equal one of the numbers. Single precision holds no -999.9, only a number near it."""
    with np.errstate(over="ignore"):
        return np.isin(values, np.array(numbers, values.dtype if values.dtype.kind == "f" else float))


def spelled(values: np.ndarray) -> str:
    """Return the different values as their file wrote them, before any rounding to single precision."""
    texts = []
    for value in np.unique(values):
        codes = _CODES[_CODES.astype(value.dtype) == value] if value.dtype.kind == "f" else []
        number = codes[0] if len(codes) else float(str(value))
        texts.append(f"{number:.10g}")
    return listing(texts)


def refuse(where: str, finding: str, value: str, cure: str = "Add") -> NoReturn:
    raise ObsrError(
        f"{where} has {finding}, which may stand for no data. {cure} --missing={value} to leave it out, or "
        "--missing none if it is a real value."
    )


def find_no_data(
    where: str,
    values: np.ndarray,
    missing: Collection[str] = (),
    *,
    columns: Sequence[str] = (),
    cure: str = "Add",
) -> np.ndarray:
    """Mark the values that are certain to stand for no data, and refuse those that may.

    `values` is one column, or has a column for each of `columns`. It has NaN for what is unknown already, and the
    numbers that `missing` names are out of it. `cure` starts the sentence that offers --missing.
    """
    table = values.reshape(len(values), -1) if len(values) else np.empty((0, 0))
    marked = np.zeros(table.shape, bool)
    # A census code is one wherever it lies, even above the sum of several in a row of totals.
    very_low = table <= _CENSUS_CODES_FROM
    marked[very_low] = is_among(table[very_low], _CODES)
    for place, suspect in _suspects(table):
        if suspect.is_certain:
            marked[:, place] |= table[:, place] == suspect.value
            marked[suspect.filled_rows] = True
        elif suspect.is_doubtful and NONE not in missing:
            value = spelled(np.array([suspect.value]))
            column = f" in {columns[place]!r}" if len(columns) > 1 else ""
            others = f"the other values run from {suspect.others[0]:.6g} to {suspect.others[-1]:.6g}"
            name = "zero" if suspect.value == 0 else value
            refuse(where, f"{name} as {suspect.share * 100:.3g}% of its values{column} ({others})", value, cure)
    return marked.reshape(values.shape)


def usable_targets(
    where: str, values: np.ndarray, missing: Collection[str] | None, report: Report, cure: str = "Add"
) -> np.ndarray:
    """Mark the rows of a table whose target is no code for no data, and count the others as dropped."""
    marked = find_no_data(where, values, missing or (), cure=cure)
    for code in np.unique(values[marked]):
        report.drop(f"rows with the placeholder {code:.10g} for a value", (values == code).sum())
    return ~marked


@dataclass(frozen=True)
class _Suspect:
    """A value that lies beyond all others of its column."""

    value: Any
    count: int
    share: float
    is_code: bool
    # The column's other values, each once and in order, and how often the nearest of them occur.
    others: np.ndarray
    usual_count: float
    # Among several columns: the rows that hold nothing else, and whether any column has real negative values.
    is_alone: bool
    filled_rows: np.ndarray
    is_signed: bool

    @property
    def is_far(self) -> bool:
        value, low, high = float(self.value), self.others[0], self.others[-1]
        return bool(max(low - value, value - high) > max(high - low, abs(value) / 2))

    @property
    def is_certain(self) -> bool:
        if not self.is_code:
            return False
        if not len(self.others):
            return bool(self.value <= -999 or self.value >= _HUGE)
        if self.value <= -999 and (self.is_far or self.others[0] >= 0):
            return True
        is_long = abs(float(self.value)) >= 999 or self.value == -128
        if is_long and len(self.filled_rows) > (0 if self.is_far else 1):
            return True
        return bool(self.value >= _HUGE and self.is_far)

    @property
    def is_doubtful(self) -> bool:
        if len(self.others) < (3 if self.is_code else _VARIED):
            return False
        if self.is_alone:
            piles_up = self.count >= 5 * self.usual_count and self.share >= 0.01
        else:
            # Quantised and clipped dimensions pile up at their ends, and an empty place has zeros throughout.
            piles_up = len(self.filled_rows) > 1 and self.value != 0
        is_only_negative = self.value < 0 <= self.others[0] and self.value % 1 == 0 and not self.is_signed
        if not self.is_code:
            return bool((piles_up and self.is_far) or (is_only_negative and self.count > 1))
        # Among hundreds of columns of counts, one ends in 99 or 255 by chance.
        is_telling = self.count > 1 or self.is_alone or abs(float(self.value)) >= 9997
        is_repeated_code = self.value <= -999 and self.count > 1
        return bool(piles_up or is_only_negative or is_repeated_code or (self.is_far and is_telling))


def are_codes(values: np.ndarray) -> np.ndarray:
    """Mark the numbers that publishers are known to write for no data."""
    return is_among(values, _CODES) | (np.abs(values) >= _HUGE)


def _suspects(table: np.ndarray) -> Iterator[tuple[int, _Suspect]]:
    """Yield each suspect with its column. Only a column whose ends call for it is sorted."""
    if not table.size:
        return
    ends = np.stack([np.fmin.reduce(table), np.fmax.reduce(table)])
    is_alone = table.shape[1] == 1
    filled = np.flatnonzero((table[:, 0] == table[:, -1]) & (not is_alone))
    filled = filled[(table[filled] == table[filled, :1]).all(axis=1)]
    is_signed = not is_alone and _is_signed(ends[0])
    odd_ends = are_codes(ends) | np.isin(ends, table[filled, 0]) & (ends != 0) | (ends < 0) & (not is_signed)
    for place in np.flatnonzero(odd_ends.any(axis=0) | is_alone):
        distinct, counts = np.unique(table[:, place], return_counts=True)
        known = ~np.isnan(distinct)
        distinct, counts = distinct[known], counts[known]
        codes = _codes_at_ends(distinct)
        ordinary = np.flatnonzero(~codes)
        for index in [*np.flatnonzero(codes), *ordinary[:1], *ordinary[1:][-1:]]:
            others = ordinary[ordinary != index]
            nearest = others[:5] if len(others) and index < others[0] else others[-5:]
            yield (
                int(place),
                _Suspect(
                    value=distinct[index],
                    count=int(counts[index]),
                    share=counts[index] / counts.sum(),
                    is_code=bool(codes[index]),
                    others=distinct[others].astype(float),
                    usual_count=float(np.median(counts[nearest])) if len(nearest) else 0,
                    is_alone=is_alone,
                    filled_rows=filled[table[filled, 0] == distinct[index]],
                    is_signed=is_signed,
                ),
            )


def _is_signed(lowest: np.ndarray) -> bool:
    """Whether columns reach below zero to different depths, as measurements do and one code does not."""
    negative = lowest[lowest < 0]
    return len(np.unique(negative[~are_codes(negative)])) > 1


def _codes_at_ends(distinct: np.ndarray) -> np.ndarray:
    """Mark the codes among sorted values that have only codes between them and an end."""
    marked = np.zeros(len(distinct), bool)
    for values, marks in ((distinct, marked), (distinct[::-1], marked[::-1])):
        marks[:_ENDS] |= np.logical_and.accumulate(are_codes(values[:_ENDS]))
    return marked
