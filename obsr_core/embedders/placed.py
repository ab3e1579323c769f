"""A user's vectors for polygons or positions, as embedders."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from obsr_core.embedders.base import Area, Embedding
from obsr_core.embedders.identity import Identity, own_label
from obsr_core.embedders.means import links, weighted_means
from obsr_core.embedders.own import NotCovered, Own
from obsr_core.embedders.screening import no_data_in
from obsr_core.errors import ObsrError, listing
from obsr_core.grid.cells import cells_to_xyz_m, find, latlon_to_cells, resolutions_of
from obsr_core.grid.overlaps import shared_areas_m2
from obsr_core.grid.sphere import bounds, to_xyz_m
from obsr_core.readers.no_data import spelled
from obsr_core.readers.outlines import NoCommonId, Outlines, outlines_of, rows_of
from obsr_core.readers.placed import Keyed, read_positions, without_import_options
from obsr_core.readers.report import Report
from obsr_core.readers.shapes import read_polygons
from obsr_core.readers.table import as_text, check_not_rounded
from obsr_core.readers.vectors import Vectors
from obsr_core.storage import workspace

# So many columns that differ only in a last number are an embedding's dimensions.
_LEAST_SERIES = 8
# On a square grid, the fourth nearest position is one step away.
_NEIGHBOUR = 4
_MOST_MEASURED = 10_000


class _Placed(Own):
    """`label` is None for a frame, which its values tell from others."""

    is_screened = True
    pointwise = True

    def __init__(
        self, found: Vectors, placed: np.ndarray, label: str | None, missing: Sequence[str], report: Report
    ) -> None:
        found = _series_only(found, report)
        self._values, self._columns = found.values, found.columns
        self._rows = _usable_rows(found, placed, missing, report)
        self.identity = Identity(label=own_label(label or f"embedding#{workspace.fingerprint(self._values)[:6]}"))
        self.notes = (*found.notes, *report.notes)


class FromPolygons(_Placed):
    def __init__(
        self, found: Vectors, outlines: Outlines | None, label: str | None, missing: Sequence[str], report: Report
    ) -> None:
        name, keys = found.table.name, found.keys[0].combine_chunks()
        if outlines:
            check_not_rounded(name, as_text(keys))
            rows, matched = _joined(found, as_text(keys).to_pandas(), outlines, report)
            polygons = outlines.polygons(matched, report)
        else:
            with without_import_options():
                polygons = read_polygons(name, keys, found.table.crs, report)
            rows = matched = np.arange(len(keys))
            _note_repeats(name, "polygon", pd.Series(shapely.to_wkb(polygons)).dropna(), report)
        drawn = ~shapely.is_missing(polygons)
        placed = np.isin(np.arange(len(keys)), rows[drawn])
        if outlines:
            placed |= as_text(keys).to_pandas().isin(as_text(keys.filter(placed)).to_pandas()).to_numpy()
        super().__init__(found, placed, label, missing, report)
        kept = drawn & np.isin(rows, self._rows)
        self._polygons = polygons[kept]
        self._rows = rows[kept]
        self._matched = matched[kept]

    def of_polygons(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the index of each polygon that has a vector, and those vectors."""
        return self._matched, self._values[self._rows]

    def extent(self) -> list[float]:
        return bounds(*shapely.bounds(self._polygons).reshape(-1, 2).T[::-1])

    def transform(self, cells: np.ndarray) -> Embedding:
        areas = shared_areas_m2(cells, self._polygons)
        self.method = (
            f"It comes from {len(np.unique(areas.indices)):,} polygons: a cell has the mean of those that it meets, "
            "weighted by the area that they share."
        )
        weights = areas @ links(np.arange(len(self._rows)), self._rows, (len(self._rows), len(self._values)))
        return weighted_means(cells, weights, self._values, self._columns)


class FromIds(Own):
    """A table that is keyed by the ids of a dataset's own polygons, which are not known until it is fitted."""

    is_screened = True
    joins_ids = True

    def __init__(self, found: Vectors, label: str | None, missing: Sequence[str], report: Report) -> None:
        self._found = found
        self._label = label
        self._missing = missing
        self._opening_notes = tuple(report.notes)
        self.identity = Identity(label=own_label(label or f"embedding#{workspace.fingerprint(found.values)[:6]}"))

    def fit(self, area: Area, seed: int) -> None:
        if area.polygons is None:
            raise NotCovered(
                f"{self._found.table.name} is keyed by ids, and this dataset has no polygons to join them to. Name a "
                "file of polygons with --shapes."
            )
        self._polygons = area.polygons
        outlines = outlines_of(area.polygons.ids, area.polygons.shapes, "the dataset")
        # Screening blanks values in place, and the table may serve another dataset too.
        found = replace(self._found, values=self._found.values.copy())
        try:
            self._joined = FromPolygons(found, outlines, self._label, self._missing, Report())
        except NoCommonId as error:
            raise NotCovered(str(error)) from error
        self.notes = (*self._opening_notes, *self._joined.notes)

    def extent(self) -> list[float]:
        return self._joined.extent()

    def transform(self, cells: np.ndarray) -> Embedding:
        """Return vectors for the cells, which a map needs, and each polygon's own under its key."""
        on_grid = self._joined.transform(cells)
        polygons, vectors = self._joined.of_polygons()
        self.method = f"It is joined by id to {len(polygons):,} of the dataset's polygons, which each take their own."
        keys = np.append(on_grid.cells, self._polygons.keys[polygons])
        order = np.argsort(keys, kind="stable")
        assert isinstance(on_grid.vectors, np.ndarray)
        return Embedding(keys[order], np.vstack([on_grid.vectors, vectors])[order], on_grid.columns)


class FromPositions(_Placed):
    def __init__(self, found: Vectors, keyed: Keyed, label: str | None, missing: Sequence[str], report: Report) -> None:
        lat, lon = read_positions(found.table, keyed, [key.combine_chunks() for key in found.keys])
        _note_repeats(found.table.name, "position", pd.Series(lat + 1j * lon).dropna(), report)
        super().__init__(found, np.isfinite(lat), label, missing, report)
        self._lat, self._lon = lat[self._rows], lon[self._rows]
        self._spot_of, spots = pd.factorize(self._lat + 1j * self._lon)
        self._tree = KDTree(to_xyz_m(spots.real, spots.imag))
        measured = self._tree.data[:: len(spots) // _MOST_MEASURED + 1]
        spacing = np.median(self._tree.query(measured, [_NEIGHBOUR + 1])[0])
        self._reach_m = float(spacing) if np.isfinite(spacing) else 0

    def extent(self) -> list[float]:
        return bounds(self._lat, self._lon)

    def transform(self, cells: np.ndarray) -> Embedding:
        owners = find(cells, latlon_to_cells(self._lat, self._lon, int(resolutions_of(cells[:1])[0])))
        empty = np.setdiff1d(np.arange(len(cells)), owners)
        distances, nearest = self._tree.query(cells_to_xyz_m(cells[empty]), distance_upper_bound=self._reach_m)
        near = np.isfinite(distances)
        at_spots = links(self._spot_of, self._rows, (self._tree.n, len(self._values)))
        weights = links(owners, self._rows, (len(cells), len(self._values)))
        weights += links(empty[near], nearest[near], (len(cells), self._tree.n)) @ at_spots
        self.method = f"It comes from {len(self._rows):,} positions: a cell has the mean of those in it."
        if near.any():
            self.method += (
                f" Cells that hold none ({near.sum():,}) take the nearest within {self._reach_m:,.0f} m, the table's "
                "usual spacing."
            )
        return weighted_means(cells, weights, self._values, self._columns)


def _joined(found: Vectors, ids: pd.Series, outlines: Outlines, report: Report) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the table that have a polygon, and the index of each one's."""
    codes, distinct = pd.factorize(ids)
    first = np.flatnonzero(~ids.duplicated() & ids.notna())
    for row in np.flatnonzero(ids.duplicated() & ids.notna()):
        if not np.array_equal(found.values[row], found.values[first[codes[row]]], equal_nan=True):
            raise ObsrError(
                f"{found.table.name} has repeated ids with different vectors, such as {ids[row][:60]}. Keep one "
                "each, as of one year."
            )
    places = rows_of(outlines, pd.Series(distinct), found.table.name, report)
    matched = np.flatnonzero(places >= 0)
    return first[places[matched]], matched


def _note_repeats(name: str, what: str, places: pd.Series, report: Report) -> None:
    if repeats := int(places.duplicated().sum()):
        report.note(f"{repeats:,} rows of {name} repeat the {what} of another. They were averaged.")


def _series_only(found: Vectors, report: Report) -> Vectors:
    """Publishers put an area, a population or a year beside the dimensions, and any of those may be a label."""
    stems = [match[1] if (match := re.fullmatch(r"(.*?)\d+", name)) else None for name in found.columns]
    sizes = Counter(stems)
    numbered = np.array([stem is not None and sizes[stem] >= _LEAST_SERIES for stem in stems])
    if numbered.all() or numbered.mean() <= 0.5:
        return found
    names = np.array(found.columns)
    report.note(
        f"These columns of {found.table.name} are not numbered as its dimensions are, so they are left out: "
        f"{listing(names[~numbered])}."
    )
    return replace(found, values=found.values[:, numbered], columns=names[numbered].tolist())


def _usable_rows(found: Vectors, placed: np.ndarray, missing: Sequence[str], report: Report) -> np.ndarray:
    """Whatever is not known becomes NaN in place, before any mean can hide it."""
    name, values = found.table.name, found.values
    values[np.isinf(values)] = np.nan
    holes = no_data_in(values, name, found.columns, missing)
    if holes.any():
        report.note(f"{name} has {spelled(values[holes])}, which stands for no data. Those values count as unknown.")
        values[holes] = np.nan
    unknown = np.isnan(values)
    empty = unknown.all(axis=1)
    if not (placed & ~empty).any():
        raise ObsrError(f"No row of {name} has both a vector and a place on the map. Export it again.")
    for rows, fault in (
        (~placed, "have no polygon or position, and are left out"),
        (placed & empty, "have no values, and are left out"),
        (placed & ~empty & unknown.any(axis=1), "have values that are empty or not numbers, which count as unknown"),
    ):
        if rows.any():
            report.note(f"{rows.sum():,} of the {len(rows):,} rows of {name} {fault}.")
    return np.flatnonzero(placed & ~empty)
