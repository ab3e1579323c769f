"""What the public functions share."""

import sys
import warnings
from collections.abc import Iterable
from os import PathLike
from typing import Any

import geopandas
import numpy as np
import pandas as pd

File = str | PathLike[str]


def warn(messages: Iterable[str]) -> None:
    """Raise each message as a warning about the user's own line of code."""
    level = 1
    while sys._getframe(level).f_globals.get("__name__", "").startswith("obsr_core."):
        level += 1
    for message in messages:
        warnings.warn(message, stacklevel=level + 1)


def as_list(values: Any) -> list[Any]:
    """Return several values as a list. One value stands for a list of one, and None for an empty one."""
    if values is None:
        return []
    is_one = isinstance(values, str | pd.DataFrame) or hasattr(values, "fit") or not isinstance(values, Iterable)
    return [values] if is_one else list(values)


def with_outlines(frame: pd.DataFrame, outlines: np.ndarray | None) -> pd.DataFrame:
    """Return a GeoDataFrame where the rows have shapes."""
    if outlines is None:
        return frame
    return geopandas.GeoDataFrame(frame, geometry=outlines, crs="EPSG:4326")
