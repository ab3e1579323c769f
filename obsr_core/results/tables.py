"""Cells, splits, embeddings and predictions as tables for other programs."""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from obsr_core.datasets.other_targets import open_target
from obsr_core.datasets.polygons import shapes_of
from obsr_core.datasets.trips import occupied
from obsr_core.embedders.base import Embedding
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import cells_to_hex, cells_to_latlon, cells_to_polygons, find, paths_to_hex
from obsr_core.grid.ragged import Ragged
from obsr_core.items.base import SIDE_NAMES
from obsr_core.items.places import Places
from obsr_core.runs import vectors
from obsr_core.runs.choices import resolve
from obsr_core.runs.request import Request
from obsr_core.runs.store import Run
from obsr_core.tasks.folds import Fold
from obsr_core.tasks.next_cells import futures_of
from obsr_core.tasks.registry import TASKS

_PUBLIC = ("id", "cell", "period", "prediction", "truth", "in_area", "history", "path", "city", "fold", "covered")


def split_table(fold: Fold[Any]) -> pd.DataFrame:
    sides = {"id": fold.items.ids, "side": pa.array(SIDE_NAMES).take(fold.sides)}
    return pa.table(sides | TASKS[fold.setting.task].split_columns(fold)).to_pandas()


def prediction_table(run: Run) -> pd.DataFrame:
    """Return a row for each test item or, where a trip has several futures, for each of them."""
    stored = run.predictions()
    futures = futures_of(stored)
    if futures:
        stored = stored.take(futures.chances.owners).drop_columns("prediction")
        stored = stored.append_column("prediction", futures.paths.to_arrow())
    columns = {name: stored[name] for name in _PUBLIC if name in stored.column_names}
    lists = {
        name: paths_to_hex(Ragged.from_arrow(column))
        for name, column in columns.items()
        if pa.types.is_nested(column.type)
    }
    if futures:
        columns |= {"future": futures.chances.positions + 1}
        columns |= {"probability": futures.chances.values} if np.isfinite(futures.chances.values).all() else {}
    if run.classes and not run.submitted:
        probabilities = stored["probabilities"].combine_chunks().flatten().to_numpy().reshape(len(stored), -1)
        columns |= {f"p({name})": probabilities[:, index] for index, name in enumerate(run.classes)}
    return pa.table(columns | lists).to_pandas()


def outlines(run: Run) -> np.ndarray | None:
    """Return the shapes of a run's test places, or None for other items. A polygon that is gone is a point."""
    if not issubclass(run.task_spec.kind, Places):
        return None
    stored = run.predictions()
    keys = Places.keys_in(stored)
    if "key" not in stored.column_names:
        return cells_to_polygons(keys)
    points = shapely.points(*cells_to_latlon(keys)[::-1])
    with suppress(ObsrError):
        dataset = open_target(run.dataset, run.target_column)
        if dataset.has_polygons:
            shapes = shapes_of(dataset, keys)
            return np.where(shapely.is_missing(shapes), points, shapes)
    return points


def embedding_table(embeddings: Sequence[Embedding]) -> pd.DataFrame:
    """Return several embeddings side by side, for the cells that all of them cover."""
    cells = reduce(np.intersect1d, [embedding.on_grid().cells for embedding in embeddings])
    values = np.hstack([embedding.rows(find(embedding.cells, cells)) for embedding in embeddings])
    names = pd.Series([column for embedding in embeddings for column in embedding.columns])
    repeat = names.groupby(names).cumcount()
    frame = pd.DataFrame(values, columns=list(names.where(repeat == 0, names + "_" + repeat.astype(str))), copy=False)
    frame.insert(0, "cell", cells_to_hex(cells).to_pandas())
    return frame


def cell_table(request: Request) -> pd.DataFrame:
    """Return the cells that an embedding should cover, with their points or passes and, for places, their target."""
    choices = resolve(request.but(embedder="location"))
    wanted = vectors.wanted_cells(choices)
    targets = occupied(choices.dataset, choices.setting.resolution, choices.setting.where)
    rows = find(targets.cells, wanted)
    counts = np.where(rows >= 0, targets.counts[rows], 0)
    frame = pd.DataFrame({"cell": cells_to_hex(wanted).to_pandas(), "margin": rows < 0, "count": counts})
    if choices.dataset.has_trips:
        return frame
    labels = targets.values[rows]
    classes = choices.dataset.classes
    return frame.assign(target=np.array(classes)[labels.astype(int)] if classes else labels)
