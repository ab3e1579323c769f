"""A user's table of vectors, from a file or a frame, as the embedder that suits its keys."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.identity import Identity, own_label
from obsr_core.embedders.means import at_resolution_of, between_resolutions
from obsr_core.embedders.own import Own
from obsr_core.embedders.placed import FromIds, FromPolygons, FromPositions
from obsr_core.embedders.screening import without_no_data
from obsr_core.embedders.store import identify
from obsr_core.errors import ObsrError, listing
from obsr_core.grid.cells import cells_to_latlon, resolutions_of
from obsr_core.grid.sphere import bounds
from obsr_core.grid.spots import Spots
from obsr_core.readers.cell_ids import read_cells
from obsr_core.readers.outlines import read_outlines
from obsr_core.readers.placed import HINTS, Keyed, Keys, table_with_shapes
from obsr_core.readers.report import Report
from obsr_core.readers.table import plain_name
from obsr_core.readers.vectors import Vectors, read_vector_files, read_vectors
from obsr_core.readers.whole import stem_of, table_of_frame

_CHUNK_ROWS = 8192


class FromTable(Own):
    """Of H3 cells. `label` is None for a frame, which its values tell from others."""

    is_screened = True

    def __init__(self, found: Vectors, label: str | None, missing: Sequence[str]) -> None:
        table, notes = _of_cells(found)
        self.table, warnings = without_no_data(table, found.table.name, missing)
        self.notes = (*notes, *warnings)
        self.identity = Identity(label=own_label(label or f"embedding#{identify(table)[:6]}"))
        self.resolution = self.table.resolution

    def extent(self) -> list[float]:
        return bounds(*cells_to_latlon(self.table.cells))

    def transform(self, cells: np.ndarray) -> Embedding:
        moved = between_resolutions(self.table.resolution, int(resolutions_of(cells[:1])[0]))
        self.method = f"It comes from a table of cells at resolution {self.resolution}.{moved}"
        return at_resolution_of(cells, self.table)

    def at(self, spots: Spots, cells: np.ndarray) -> Embedding:
        self.method = f"It comes from a table of cells at resolution {self.resolution}, looked up by position."
        return self.table.looked_up(spots)


def open_table(
    source: Path | pd.DataFrame, shapes: Any = None, on: str | None = None, missing: Sequence[str] = ()
) -> Own:
    """`on` is a column of both the table and the shapes, or the two names with = between them."""
    if shapes is not None and not on:
        raise ObsrError("--shapes needs --on COLUMN, the column of ids that joins the vectors to the polygons.")
    own_column, _, shapes_column = (on or "").partition("=")
    outlines = None if shapes is None else read_outlines(shapes, shapes_column or own_column)
    keys, report = Keys(own_column, outlines.table.columns if outlines else None), Report()
    if isinstance(source, pd.DataFrame):
        found, label = read_vectors([table_with_shapes(source, "The frame")], keys), None
    else:
        found, label = read_vector_files(source, {*HINTS, plain_name(own_column)} - {""}, keys), stem_of(source)
    if keys.shared:
        report.note(
            f"These columns of {found.table.name} are also in the shapes, so they are left out: {listing(keys.shared)}."
        )
    if keys.keyed == Keyed.IDS and outlines is None:
        return FromIds(found, label, missing, report)
    if keys.keyed in (Keyed.IDS, Keyed.POLYGONS):
        return FromPolygons(found, outlines, label, missing, report)
    if keys.keyed in (Keyed.LAT_LON, Keyed.POINTS):
        return FromPositions(found, keys.keyed, label, missing, report)
    return FromTable(found, label, missing)


def read_frame(frame: pd.DataFrame, where: str) -> tuple[Embedding, tuple[str, ...]]:
    """It has a column or an index named `cell`."""
    return _of_cells(read_vectors([table_of_frame(frame, where)[0]], Keys()))


def _of_cells(found: Vectors) -> tuple[Embedding, tuple[str, ...]]:
    cells = read_cells(found.table.name, found.keys[0].combine_chunks())
    return checked(found.table.name, cells, found.values, found.columns), found.notes


def checked(where: str, cells: np.ndarray, vectors: np.ndarray, columns: list[str]) -> Embedding:
    """`vectors` are float32, and are copied only where they have to be sorted."""
    if not np.isfinite([vectors.min(), vectors.max()]).all():
        rows, places = np.nonzero(~np.isfinite(vectors))
        raise ObsrError(
            f"{where} has {len(rows):,} values that are empty or not finite numbers, the first in column "
            f"{columns[places[0]]!r} of cell {cells[rows[0]]:x}. Fill them, or leave those cells out."
        )
    unique, first, codes = np.unique(cells, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(first[codes] != np.arange(len(cells)))
    for rows in np.split(repeats, range(_CHUNK_ROWS, len(repeats), _CHUNK_ROWS)):
        if len(clashing := rows[(vectors[rows] != vectors[first[codes[rows]]]).any(axis=1)]):
            raise ObsrError(
                f"{where} has repeated cells with different vectors, such as {cells[clashing[0]]:x}. Keep one each."
            )
    return Embedding(unique, vectors if np.array_equal(unique, cells) else vectors[first], columns)
