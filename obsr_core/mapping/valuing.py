"""A model's prediction for each row of a user's table."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from obsr_core.errors import ObsrError
from obsr_core.grid.cells import latlon_to_cells
from obsr_core.items.cells import Cells
from obsr_core.items.columns import encoded
from obsr_core.items.places import Places
from obsr_core.items.points import Points
from obsr_core.jobs import progress
from obsr_core.mapping.predictor import Predictor
from obsr_core.mapping.records import Valuation
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.addresses import Addresses, read_addresses

NO_POSITION = "no usable position"


@dataclass(frozen=True, kw_only=True)
class Valued:
    addresses: Addresses
    # The user's columns and then ours, with the rows in their order.
    table: pd.DataFrame
    # The rows that have a position, as the model saw them.
    places: Places
    summary: Valuation

    @property
    def placed(self) -> np.ndarray:
        return ~np.isnan(self.addresses.lat)


def value(predictor: Predictor, source: Path | pd.DataFrame, options: ImportOptions) -> Valued:
    progress.stage("Reading the addresses")
    addresses = read_addresses(source, [column.name for column in predictor.columns], options)
    placed = ~np.isnan(addresses.lat)
    if not placed.any():
        raise ObsrError("No row has a usable position. Name the columns that hold it with --lat and --lon.")
    progress.stage("Predicting")
    lat = addresses.lat[placed]
    lon = addresses.lon[placed]
    is_new: dict[str, np.ndarray] = {}
    places: Places
    if predictor.cells is None:
        own_inputs, is_new = encoded(predictor.columns, addresses.values, len(placed), addresses.mark)
        places = Points.at(lat, lon, predictor.resolution, predictor.columns, own_inputs[placed])
        found = predictor.predict(places)
        for rows in is_new.values():
            found["unusual"] |= rows[placed]
    else:
        cells, cell_of = np.unique(latlon_to_cells(lat, lon, predictor.resolution), return_inverse=True)
        places = Cells.of(cells).take(cell_of)
        found = predictor.predict(Cells.of(cells)).iloc[cell_of]

    unchecked = float((found["nearest_label_m"] > predictor.skill.checked_m).mean())
    found = found.astype({"unusual": "boolean"}).set_axis(np.flatnonzero(placed)).reindex(range(len(placed)))
    found["reason"] = pd.Series(NO_POSITION, found.index, "str").mask(placed)
    own, renamed = _out_of_the_way(addresses.frame, list(found))
    warnings = [*predictor.subject.warnings, *renamed]
    warnings += [
        f"{rows.sum():,} rows are marked unusual, since their {name!r} is empty or of a kind that training never had. "
        "A typical value stands in."
        for name, rows in is_new.items()
        if rows.any()
    ]
    if not placed.all():
        warnings.append(f"{(~placed).sum():,} of {len(placed):,} rows have {NO_POSITION}, and come back empty.")
    said = dict(predictor.subject) | dict(predictor.skill)
    said |= {"warnings": warnings, "notes": [*addresses.notes, *predictor.subject.notes], "unchecked": unchecked}
    summary = Valuation(**said, rows=len(placed), without_position=(~placed).sum(), unusual=found["unusual"].sum())
    table = own.assign(**{name: column.array for name, column in found.items()})
    return Valued(addresses=addresses, table=table, places=places, summary=summary)


def _out_of_the_way(frame: pd.DataFrame, ours: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Return the user's columns under names that are not ours, and a warning for each that had to change."""
    renames = {}
    for name in filter(frame.columns.__contains__, ours):
        free = f"your_{name}"
        while free in frame.columns:
            free = f"your_{free}"
        renames[name] = free
    warnings = [f"Your column {old!r} comes back as {new!r}." for old, new in renames.items()]
    return frame.rename(columns=renames), warnings
