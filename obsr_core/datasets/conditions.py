"""The option --where, from a user's words to a filter of a dataset's rows."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from obsr_core.datasets.browsing import count_rows, values_of
from obsr_core.datasets.filters import Filter
from obsr_core.datasets.other_targets import stored_columns
from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.readers.table import plain_name

_JOINT = " & "
_MOST_OFFERED = 100


def columns_to_filter(dataset: Dataset) -> dict[str, str]:
    """Return each column's name, with that of the stored table's column which holds it."""
    city = {dataset.record.columns["city"]: "city"} if "city" in dataset.record.columns else {}
    return stored_columns(dataset) | city


def likely_conditions(dataset: Dataset) -> list[str]:
    """Return COLUMN=VALUE for each value of the columns that have few, the commonest first."""
    conditions = []
    for name, column in columns_to_filter(dataset).items():
        if len(values := values_of(dataset, column)) <= _MOST_OFFERED:
            conditions += [f"{name}={value}" for value in values]
    return conditions


def narrowed(dataset: Dataset, rows: Filter, given: Any) -> tuple[Filter, str]:
    """Return the filter with the given conditions too, and those in the one spelling that a run is stored with."""
    columns = columns_to_filter(dataset)
    chosen: dict[str, set[str]] = defaultdict(set)
    for name, value in conditions_in(dataset, given):
        column = _column(dataset, name)
        chosen[column].update(_spellings(dataset, column, value))
    ordered = {name: tuple(sorted(chosen[name])) for name in columns if name in chosen}
    spelled = _JOINT.join(f"{name}={value}" for name, values in ordered.items() for value in values)
    values = tuple((columns[name], own) for name, own in ordered.items())
    rows = replace(rows, values=values, imported=dataset.record.created)
    if not count_rows(dataset, rows):
        raise ObsrError(f"No row of {rows.city or dataset.name} has {spelled}. Leave out one of the conditions.")
    return rows, spelled


def conditions_in(dataset: Dataset, given: Any) -> list[tuple[str, str]]:
    """Return each column and value that a text, a list or a dict names."""
    if isinstance(given, Mapping):
        lists = {name: value if isinstance(value, list | tuple | set) else [value] for name, value in given.items()}
        return [(str(name), str(value)) for name, values in lists.items() for value in values]
    if isinstance(given, list | tuple):
        return [condition for each in given for condition in conditions_in(dataset, each)]
    # A value can hold the joint too, so only one that a column follows divides.
    names = "|".join(map(re.escape, columns_to_filter(dataset)))
    conditions = []
    for text in re.split(f"{_JOINT}(?=(?:{names})=)", str(given)):
        name, sign, value = text.partition("=")
        if not sign:
            raise ObsrError(f"--where takes COLUMN=VALUE, and {text[:60]!r} has no equals sign.")
        conditions.append((name.strip(), value))
    return conditions


def _column(dataset: Dataset, name: str) -> str:
    known = list(columns_to_filter(dataset))
    matches = [name] if name in known else [each for each in known if plain_name(each) == plain_name(name)]
    if len(matches) != 1:
        has = f"It has: {listing(known, 40)}." if known else "It has none beside positions, times and its target."
        raise ObsrError(f"{dataset.name} has no column {name[:60]!r} for --where. {has}")
    return matches[0]


def _spellings(dataset: Dataset, column: str, value: str) -> list[str]:
    """Return the value as the data has it. Failing an exact match, case, spaces and a number's form are set aside."""
    known = pd.Series(values_of(dataset, columns_to_filter(dataset)[column]), dtype=str)
    if (known == value).any():
        return [value]
    alike = known.str.strip().str.casefold() == value.strip().casefold()
    alike |= pd.to_numeric(known, errors="coerce") == pd.to_numeric(value, errors="coerce")
    if not alike.any():
        raise ObsrError(f"No row of {dataset.name} has {value[:60]!r} as its {column}. It has: {listing(known, 30)}.")
    return known[alike].tolist()
