"""Trips that belong together: legs of one recording, or those of one vehicle or person."""

import numpy as np
import pandas as pd

from obsr_core.datasets.filters import EVERYTHING, Filter
from obsr_core.datasets.other_targets import stored_columns
from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.readers.table import plain_name


def has_legs(dataset: Dataset) -> bool:
    """Whether its import cut recordings into several trips."""
    options = dataset.record.options
    return bool(options.get("cut_gaps") or options.get("cut_stops"))


def checked_group(dataset: Dataset, column: str | None) -> str | None:
    """The column's name as the dataset spells it. None stands for the recording."""
    known = list(stored_columns(dataset))
    if column is None and has_legs(dataset):
        return None
    matches = [name for name in known if name == column] or [
        name for name in known if plain_name(name) == plain_name(column or "")
    ]
    if len(matches) != 1:
        fault = f"has no column {column[:60]!r}" if column else "has one trip a recording"
        has = f"Give one of these as --group: {listing(known, 40)}." if known else "It has no column to group by."
        raise ObsrError(f"{dataset.name} {fault}. {has}")
    return matches[0]


def group_keys(dataset: Dataset, column: str | None, where: Filter = EVERYTHING) -> np.ndarray:
    """A hash for each trip. Trips without a value are one group, since they may be one vehicle's."""
    condition, parameters = where.sql()
    value = stored_columns(dataset)[column] if column else r"regexp_replace(id, '/\d+$', '')"
    texts = dataset.query(f"SELECT coalesce({value}::VARCHAR, '') FROM data WHERE {condition}", parameters)[0]
    return pd.util.hash_array(texts.to_numpy().astype(object))
