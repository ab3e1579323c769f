"""A point's own columns, such as a house's rooms, as numbers for a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import stats

from obsr_core.errors import ObsrError, listing
from obsr_core.readers.missing import without_missing
from obsr_core.readers.numbers import NumberReader
from obsr_core.readers.table import as_text
from obsr_core.storage.objects import savable

_MOST_CATEGORIES = 100
_MOST_DEVIATIONS = 8
_SKEWED = 1
# A column, or a line through several, that follows the target this closely gives it away.
_ALL_BUT_EQUAL = 0.9995


def _texts(values: pa.Array) -> pa.Array:
    text = pc.utf8_normalize(as_text(without_missing(values, "category", ())[0]), "NFKC")
    text = pc.utf8_lower(text)
    # A frame holds whole numbers as floats where one of them is missing.
    return pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1")


def _numbers(name: str, values: pa.Array, mark: str | None) -> tuple[np.ndarray, NumberReader]:
    reader = NumberReader(f"Column {name!r}", usual_mark=mark)
    text = without_missing(as_text(values), "target", ())[0]
    # Programs write a flag in many ways.
    for word, digit in (("true|yes", "1"), ("false|no", "0")):
        text = pc.replace_substring_regex(text, f"(?i)^({word})$", digit)
    return reader.read(text), reader


@savable("number column")
@dataclass(frozen=True)
class NumberColumn:
    """It is standardised, after a logarithm where it is skewed. An empty value gets the mean, and a mark."""

    name: str
    in_logs: bool
    mean: float
    deviation: float
    marks_empty: bool

    @classmethod
    def of(cls, name: str, numbers: np.ndarray) -> NumberColumn:
        known = numbers[~np.isnan(numbers)]
        in_logs = bool(known.min() >= 0 and np.ptp(known) and stats.skew(known) > _SKEWED)
        known = np.log1p(known) if in_logs else known
        return cls(name, in_logs, float(known.mean()), float(known.std()) or 1.0, len(known) < len(numbers))

    @property
    def width(self) -> int:
        return 1 + self.marks_empty

    def encode(self, values: pa.Array, mark: str | None = ".") -> tuple[np.ndarray, np.ndarray]:
        """Return the model's inputs, and which rows have a value of a kind that training never had."""
        numbers, reader = _numbers(self.name, values, mark)
        if reader.unreadable:
            raise ObsrError(
                f"Column {self.name!r} should hold numbers, and has {reader.examples[0][:40]!r}. Mend or empty that."
            )
        is_empty = np.isnan(numbers)
        scaled = ((np.log1p(numbers.clip(0)) if self.in_logs else numbers) - self.mean) / self.deviation
        inputs = [np.nan_to_num(scaled).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS), is_empty][: self.width]
        return np.column_stack(inputs), is_empty & (not self.marks_empty)


@savable("category column")
@dataclass(frozen=True)
class CategoryColumn:
    """Each of the commonest categories is a column of ones and zeros, whatever its case.

    Any other has none, if training had such rows. If it had not, the commonest stands in, and the row is marked.
    """

    name: str
    categories: tuple[str, ...]
    has_others: bool

    @classmethod
    def of(cls, name: str, texts: pa.Array) -> CategoryColumn:
        counts = texts.drop_null().to_pandas().value_counts().sort_index().sort_values(ascending=False, kind="stable")
        if len(counts) > max(len(texts) / 2, _MOST_CATEGORIES):
            raise ObsrError(f"Column {name!r} has another text in most rows, as a name or an id does. Leave it out.")
        categories = tuple(counts.index[:_MOST_CATEGORIES])
        return cls(name, categories, len(counts) > len(categories) or texts.null_count > 0)

    @property
    def width(self) -> int:
        return len(self.categories)

    def encode(self, values: pa.Array, mark: str | None = ".") -> tuple[np.ndarray, np.ndarray]:
        codes = pc.index_in(_texts(values), pa.array(self.categories, pa.string())).fill_null(-1).to_numpy()
        is_new = (codes < 0) & (not self.has_others)
        return np.where(is_new, 0, codes)[:, None] == np.arange(self.width), is_new


Column = NumberColumn | CategoryColumn


def _has_words(numbers: np.ndarray, reader: NumberReader) -> bool:
    """Return whether its only numbers are flags, beside other words, as in yes, no and partly."""
    return bool(reader.unreadable and np.isin(numbers[~np.isnan(numbers)], (0, 1)).all())


def column_of(name: str, values: pa.Array, mark: str | None, is_category: bool = False) -> Column:
    """Return how to encode a column: as numbers where all of its values are, and else as categories."""
    texts = _texts(values)
    if texts.null_count == len(texts):
        raise ObsrError(f"Column {name!r} is empty. Leave it out of --columns.")
    numbers, reader = _numbers(name, values, mark)
    if is_category or reader.unreadable > reader.filled / 2 or _has_words(numbers, reader):
        return CategoryColumn.of(name, texts)
    return NumberColumn.of(name, numbers)


def encoded(
    columns: Sequence[Column], values: Mapping[str, pa.Array], rows: int, mark: str | None = "."
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the inputs of all the columns side by side and, for each, which rows have what training never had."""
    inputs = [np.empty((rows, 0))]
    is_new = {}
    for column in columns:
        own_inputs, is_new[column.name] = column.encode(values[column.name], mark)
        inputs.append(own_inputs)
    return np.hstack(inputs, dtype=np.float32), is_new


def check_target_is_not_given_away(
    columns: Sequence[Column], values: Mapping[str, pa.Array], labels: np.ndarray, mark: str | None
) -> None:
    """Refuse a column that is the target in another form, and columns that add or multiply up to it."""
    if len(labels) < 20 or not np.ptp(labels):
        return
    numbers = {}
    for column in columns:
        if isinstance(column, NumberColumn):
            numbers[column.name] = _numbers(column.name, values[column.name], mark)[0]
            gives_away = _in_same_order(numbers[column.name], labels)
        else:
            inputs, _ = column.encode(values[column.name])
            gives_away = _line_fits(inputs, labels)
        if gives_away:
            raise _giving_away([column.name])

    def fit_together(names: Sequence[str]) -> bool:
        table = np.column_stack([np.empty((len(labels), 0)), *(numbers[name] for name in names)])
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.where(table > 0, np.log(table), 0)
            return _line_fits(np.nan_to_num(table), labels) or _line_fits(logs, np.log(labels))

    if fit_together(list(numbers)):
        needed = [name for name in numbers if not fit_together([other for other in numbers if other != name])]
        raise _giving_away(needed or list(numbers))


def _in_same_order(numbers: np.ndarray, labels: np.ndarray) -> bool:
    known = ~np.isnan(numbers)
    if known.sum() < 20 or not (np.ptp(numbers[known]) and np.ptp(labels[known])):
        return False
    return abs(stats.spearmanr(numbers[known], labels[known]).statistic) > _ALL_BUT_EQUAL


def _line_fits(inputs: np.ndarray, labels: np.ndarray) -> bool:
    step = len(labels) // 5000 + 1
    design = np.column_stack([np.ones(len(labels)), inputs])[::step]
    labels = labels[::step]
    if not np.isfinite(labels).all() or design.shape[1] > len(labels) / 2:
        return False
    errors = design @ np.linalg.lstsq(design, labels)[0] - labels
    return bool(errors.var() < (1 - _ALL_BUT_EQUAL**2) * labels.var())


def _giving_away(names: Sequence[str]) -> ObsrError:
    subject = f"The column {names[0]!r} gives" if len(names) == 1 else f"The columns {listing(names)} together give"
    which = "it" if len(names) == 1 else "one of them"
    return ObsrError(f"{subject} the target away, so a score would mean nothing. Leave {which} out of --columns.")
