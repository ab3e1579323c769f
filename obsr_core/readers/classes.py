"""A target column of classes, such as land use."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.errors import ObsrError, listing
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.missing import without_missing
from obsr_core.readers.numbers import NumberReader
from obsr_core.readers.report import Report
from obsr_core.readers.table import as_text, plain_name
from obsr_core.storage import limits

# CORINE, the most detailed of the common maps of land cover, has 44 classes.
_USUAL_MOST_CODES = 50
_LONGEST_RUN_OF_CODES = 20
_NAME_OF_CODES = re.compile(r"(class|code|type|category|zone|zoning|land_?use|land_?cover|lulc|nlcd|clc)(_?id|_?\d+)?$")
# Zones such as R1 or RS-3, whose letters would otherwise pass for a unit.
_CODE = r"^[A-Za-z]{1,2}-?\d{1,2}[A-Za-z]?$"


def _labels(column: pa.Array, options: ImportOptions) -> pa.Array:
    return pc.utf8_normalize(as_text(without_missing(column, "category", options["missing"] or ())[0]), "NFC")


def _are_words(labels: pa.Array) -> bool:
    """Most rows must be words, and no fewer values than are numbers: "<5" may fill most of a column of counts."""
    sample = labels[:2000].value_counts()
    codes = pc.match_substring_regex(sample.field("values"), _CODE).to_numpy(zero_copy_only=False)
    words = np.isnan(NumberReader("").read(sample.field("values"))) | codes
    return bool(words.mean() >= 0.5 and np.average(words, weights=sample.field("counts")) > 0.5)


def find_classes(where: str, columns: Iterable[pa.Array], options: ImportOptions) -> list[str] | None:
    """In order. None for a column of numbers, unless --classes says that they are codes."""
    found: set[str] = set()
    for column in columns:
        if not options["classes"] and (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            return None
        labels = _labels(column, options).drop_null()
        if len(labels) and not found and not (options["classes"] or _are_words(labels)):
            return None
        found.update(pc.unique(labels)[: limits.CLASSES + 1].to_pylist())
        if len(found) > limits.CLASSES:
            raise ObsrError(
                f"{where} should hold numbers or up to {limits.CLASSES} classes, but has more different values, such "
                f"as {listing(map(repr, sorted(found)[:3]))}. Mend it, or choose another column."
            )
    if len(found) == 1:
        raise ObsrError(f"{where} should hold numbers or classes, but has only {found.pop()[:40]!r}. Choose another.")
    return in_order(found) or None


def check_not_codes(where: str, values: np.ndarray, options: ImportOptions) -> None:
    """Refuse a few whole numbers that repeat, as the codes of land cover do, until the user says what they are."""
    if options["classes"] or options["no_classes"] or (values % 1).any():
        return
    distinct = np.unique(values)
    is_long_count = len(distinct) > _LONGEST_RUN_OF_CODES and (np.diff(distinct) == 1).mean() > 0.9
    if 1 < len(distinct) <= min(_USUAL_MOST_CODES, len(values) / 4) and not is_long_count:
        raise ObsrError(
            f"{where} has only {len(distinct)} whole numbers ({listing(f'{value:.0f}' for value in distinct)}). Add "
            "--classes if they are codes of classes, or --no-classes if they are amounts that may be averaged."
        )


def is_named_like_codes(column: str) -> bool:
    """A table's small whole numbers are mostly counts, so only its name can make a column suspect."""
    return bool(_NAME_OF_CODES.search(plain_name(column)))


def note_lookalikes(where: str, classes: list[str], report: Report) -> None:
    """They are not merged, since a zoning code may well use both `a` and `A`."""
    spellings = defaultdict(list)
    for name in classes:
        bare = re.sub(r"(?<=\d)\.0+$|\.$", "", unicodedata.normalize("NFKC", name).casefold())
        spellings[re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", bare)].append(name)
    if alike := [" and ".join(map(repr, names)) for names in spellings.values() if len(names) > 1]:
        report.note(
            f"{where} has classes that differ only in spelling, and are kept apart: {listing(alike, 5)}. If they are "
            "one class, spell them alike and import the file again."
        )


def in_order(classes: Iterable[str]) -> list[str]:
    """Whole numbers go by their size."""
    return sorted(classes, key=lambda name: (len(name) if name.isdecimal() else np.inf, name))


def class_codes(column: pa.Array, classes: list[str], options: ImportOptions) -> np.ndarray:
    """Each row's place among the classes, or NaN."""
    codes = pc.index_in(_labels(column, options), pa.array(classes, pa.string()))
    return codes.cast(pa.float64()).to_numpy(zero_copy_only=False)
