"""Numbers as people write them: decimal commas, thousands marks, currencies, brackets and hemispheres."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.errors import ObsrError
from obsr_core.readers.table import as_text

# The only digit that belongs to a unit is the power in m2 or ft3.
_PARTS = re.compile(r"([^\d.,]*?)([.,]?\d[\d.,' ]*?)(e[+-]?\d+)?([^\d.,]*(?:(?<=[mt])[23])?)", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GRAMMAR = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{groups}]\d{{2,3}})*[{groups}]\d{{3}})([{mark}]\d*)?")
    for mark, groups in ((".", ", '"), (",", ". '"))
}
_PLAIN = {".": r"^-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$", ",": r"^-?\d+(,\d+)?$", None: r"^-?\d+$"}
_BOUND_SIGNS = set("<>≤≥")
# The census writes 1939- for "1939 or earlier", and a ledger writes 5- for minus five.
_DASH_AFTER = r"\d ?[-−–]$"
_SAMPLE = 2000
_LONGEST = 80


@dataclass(frozen=True)
class _Written:
    digits: str
    exponent: str
    negative: bool
    unit: str


def _take_apart(text: str, degrees: bool) -> _Written | None:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-").replace("’", "'").strip('" ')
    # The dash in "1200,-" stands for no cents, and the one in "5 per-night" for nothing. Ledgers write "5-".
    if len(text) > _LONGEST or not (match := _PARTS.fullmatch(re.sub(r"(?<=\d)[.,]-+", "", text))):
        return None
    negative = "-" in match[1] or match[4].strip() == "-" or ("(" in match[1] and ")" in match[4])
    if not _BOUND_SIGNS.isdisjoint(match[1]):
        return None
    unit = re.sub(r"[-+()\s']", "", match[1] + match[4])
    if degrees and (hemisphere := unit.strip("°o").upper()) in ("", "N", "E", "S", "W"):
        negative, unit = negative or hemisphere in ("S", "W"), ""
    return _Written(match[2].strip(), match[3] or "", negative, unit)


def _own_mark(digits: str) -> str | None:
    """The decimal mark, where only one reading of the digits is possible."""
    marks = [mark for mark, grammar in _GRAMMAR.items() if grammar.fullmatch(digits)]
    return marks[0] if len(marks) == 1 else None


def _is_currency(unit: str) -> bool:
    return any(unicodedata.category(letter) == "Sc" for letter in unit) and not unit[-1].isalpha()


@dataclass
class NumberReader:
    """Reads one column of one file. Its own values settle the decimal mark; failing that, `usual_mark` does."""

    where: str
    usual_mark: str | None = "."
    degrees: bool = False
    mark: str | None = None
    unit: str | None = None
    unreadable: int = 0
    filled: int = 0
    examples: list[str] = field(default_factory=list)
    dashed: set[str] = field(default_factory=set)
    cure: str = "Name the decimal mark with --decimal '.' or --decimal ','."

    @property
    def measure(self) -> str | None:
        """A unit beside the numbers that may change their size, such as km or %. A currency does not."""
        return self.unit if self.unit and not _is_currency(self.unit) else None

    def read(self, column: pa.Array) -> np.ndarray:
        """Finite floats, with NaN for what is empty or unreadable."""
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
            numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            self.filled += len(column) - column.null_count
        else:
            numbers = self._read_text(as_text(column))
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def _read_text(self, text: pa.Array) -> np.ndarray:
        if self.mark is None or self.unit is None:
            self.learn(text)
        numbers = np.full(len(text), np.nan)
        rest = text.is_valid().to_numpy(zero_copy_only=False)
        self.filled += int(rest.sum())
        if not self.unit or _is_currency(self.unit):
            plain = pc.match_substring_regex(text, _PLAIN[self.mark]).fill_null(False)
            simple = text.filter(plain)
            simple = pc.replace_substring(simple, ",", ".") if self.mark == "," else simple
            numbers[plain.to_numpy(zero_copy_only=False)] = simple.cast(pa.float64()).to_numpy()
            rest = rest & np.isnan(numbers)
        if rest.any():
            encoded = text.filter(rest).dictionary_encode()
            numbers[rest] = np.array([self._parse(value) for value in encoded.dictionary.to_pylist()])[encoded.indices]
            if not self.degrees and len(self.dashed) < 2:
                spellings = encoded.dictionary
                self.dashed.update(spellings.filter(pc.match_substring_regex(spellings, _DASH_AFTER)).to_pylist())
            failed = rest & np.isnan(numbers)
            self.unreadable += int(failed.sum())
            self.examples = self.examples or pc.unique(text.filter(failed))[:3].to_pylist()
        return numbers

    def _written(self, values: Iterable[str]) -> list[_Written]:
        return [parts for value in values if (parts := _take_apart(value, self.degrees))]

    def learn(self, text: pa.Array) -> None:
        """Settle the unit and the decimal mark, as far as these values show them."""
        present = text.drop_null()
        # Each value votes once, or a much repeated "under 5" would make "under" the unit.
        if self.unit is None and (written := self._written(pc.unique(present[:_SAMPLE]).to_pylist())):
            units = Counter(parts.unit for parts in written)
            # "$5" and "5" are the same thing, but "5k" and "5" are not.
            self.unit = next((unit for unit, _ in units.most_common() if _is_currency(unit)), units.most_common()[0][0])
        if self.mark is None:
            marked = present.filter(pc.match_substring_regex(present, "[.,]"))
            marked = pc.unique(marked[: 20 * _SAMPLE])[:_SAMPLE].to_pylist()
            digits = [parts.digits for parts in self._written(marked[:200])]
            votes = Counter(map(_own_mark, digits))
            if set(votes) <= {None}:
                digits = [parts.digits for parts in self._written(marked)]
                votes = Counter(map(_own_mark, digits))
            if self.degrees:
                votes.update(number[-4] for number in digits if _AMBIGUOUS.fullmatch(number))
            del votes[None]
            self.mark = votes.most_common()[0][0] if votes else None

    def _parse(self, text: str) -> float:
        parts = _take_apart(text, self.degrees)
        if parts is None or (parts.unit != self.unit and (parts.unit or not _is_currency(self.unit or ""))):
            return np.nan
        mark = _own_mark(parts.digits) or "."
        if _AMBIGUOUS.fullmatch(parts.digits):
            settled = parts.digits[-4] if self.degrees else self.mark or self.usual_mark
            if settled is None:
                raise ObsrError(
                    f"{self.where} has {text!r}, which is ambiguous: the mark could be a decimal or a thousands "
                    f"separator. {self.cure}"
                )
            mark = settled
        if not _GRAMMAR[mark].fullmatch(parts.digits):
            return np.nan
        number = float(re.sub(rf"[^\d{mark}]", "", parts.digits).replace(",", ".") + parts.exponent)
        return -number if parts.negative else number

    def check_readable(self) -> None:
        """A few bad cells are dropped and counted. A column of them is a mistake to point out."""
        self.check_no_bound()
        if self.unreadable > self.filled / 2:
            shown = ", ".join(repr(example[:40]) for example in self.examples)
            wanted = "decimal degrees, such as -8.6106" if self.degrees else "numbers"
            raise ObsrError(
                f"{self.where} should hold {wanted}, but has {shown}. Mend it, leave out such rows with "
                "--missing VALUE, or choose another column."
            )

    def check_no_bound(self) -> None:
        """A ledger has many numbers with a dash after them, and a bound is only one."""
        if len(self.dashed) == 1:
            (text,) = self.dashed
            number = text[:-1].strip()
            raise ObsrError(
                f"{self.where} has {text!r}, which is either a bound ({number} or less) or a negative number. "
                f"Replace it with {number} or with -{number}."
            )
