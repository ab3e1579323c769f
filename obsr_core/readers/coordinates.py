"""One file's positions in degrees, whichever columns hold them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.grid.ragged import Ragged
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.columns import Roles, column_named
from obsr_core.readers.missing import placeholder_positions
from obsr_core.readers.numbers import NumberReader
from obsr_core.readers.options import Layout
from obsr_core.readers.point_columns import PointColumn, hemisphere_columns, with_hemisphere
from obsr_core.readers.positions import check_positions, to_degrees, to_latlon
from obsr_core.readers.report import Report
from obsr_core.readers.table import Table, as_text

_NUMBER = r"\s*-?\d+(\.\d+)?([eE][+-]?\d+)?\s*"
_POLYLINE = rf"^\[\s*\[{_NUMBER},{_NUMBER}\]\s*(,\s*\[{_NUMBER},{_NUMBER}\]\s*)*\]$"


def number_reader(table: Table, place: int, options: ImportOptions, degrees: bool = False) -> NumberReader:
    # Semicolons are the sign of a locale with decimal commas, so there "1.200" needs more evidence.
    usual = None if table.delimiter == ";" else "."
    return NumberReader(f"Column {table.columns[place]!r} of {table.name}", usual, degrees, options["decimal"])


class PositionReader:
    def __init__(self, table: Table, roles: Roles, options: ImportOptions, layout: Layout, report: Report) -> None:
        self._table, self._roles, self._layout, self._report = table, roles, layout, report
        self._crs, self._points = options["crs"], None
        if (place := roles.get("geometry")) is not None:
            self._crs = self._crs or (table.crs if place == table.geometry else table.other_crs.get(place))
            name = table.columns[place]
            self._points = PointColumn(f"Column {name!r} of {table.name}", name, self._crs, report)
        self._degrees = to_degrees(self._crs) is None
        self._numbers: dict[str, NumberReader] = {
            role: number_reader(table, roles[role], options, self._degrees) for role in ("lat", "lon") if role in roles
        }
        self._hemispheres: dict[str, int] = {}
        self._checked = False

    @property
    def has_decimal_commas(self) -> bool:
        return "lat" in self._numbers and self._numbers["lat"].mark == ","

    def read(self, batch: pa.RecordBatch) -> tuple[Ragged, np.ndarray]:
        """Latitudes by row, and the longitudes that line up with them. NaN is unknown."""
        if "polyline" in self._roles:
            rows, x = _read_polylines(batch[self._roles["polyline"]])
            y = rows.values
        else:
            y, x = self._without_placeholders(*self._one_a_row(batch))
            rows = Ragged(y, np.arange(len(y) + 1))
        if not self._checked and np.isfinite(y).any():
            check_positions(self._table.name, y, x, self._crs, self._layout, self._report)
            self._checked = True
        lat, lon = to_latlon(y, x, self._crs)
        return rows.with_values(lat), lon

    def check_readable(self) -> None:
        for reader in self._numbers.values():
            reader.check_readable()

    def _one_a_row(self, batch: pa.RecordBatch) -> tuple[np.ndarray, np.ndarray]:
        if self._points:
            y, x = self._points.read(batch[self._roles["geometry"]])
        else:
            if not self._checked and self._degrees:
                self._hemispheres = hemisphere_columns(self._table, self._roles, batch)
            y, x = self._signed("lat", batch), self._signed("lon", batch)
        spare = [column_named(self._table, name) for name in self._layout.spare_position or ()]
        if spare and None not in spare:
            missing = np.isnan(y) | np.isnan(x)
            y, x = (
                np.where(missing, NumberReader("", degrees=True).read(batch[place]), given)
                for place, given in zip(spare, (y, x), strict=True)
            )
        return y, x

    def _signed(self, role: str, batch: pa.RecordBatch) -> np.ndarray:
        numbers = self._numbers[role].read(batch[self._roles[role]])
        if (place := self._hemispheres.get(role)) is None:
            return numbers
        name, source = self._table.columns[self._roles[role]], self._table.columns[place]
        self._report.note(f"Column {name!r} took its sign from column {source!r}.")
        return with_hemisphere(role, numbers, batch[place])

    def _without_placeholders(self, y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        unknown = placeholder_positions(y, x, self._degrees)
        if not unknown.any():
            return y, x
        example = f"({y[unknown][0]:.10g}, {x[unknown][0]:.10g})"
        self._report.note(f"Positions such as {example} are placeholders, and count as unusable.", "placeholders")
        return np.where(unknown, np.nan, y), np.where(unknown, np.nan, x)


def _read_polylines(column: pa.Array) -> tuple[Ragged, np.ndarray]:
    """JSON lists of [lon, lat]. One that is empty or damaged has no fixes."""
    text = as_text(column)
    text = pc.if_else(pc.match_substring_regex(text, _POLYLINE), text, None)
    parts = pc.split_pattern(text, ",")
    numbers = pc.ascii_trim(parts.flatten(), "[] \t\n").cast(pa.float64()).to_numpy()
    return Ragged.from_lengths(numbers[1::2], parts.value_lengths().fill_null(0).to_numpy() // 2), numbers[::2]
