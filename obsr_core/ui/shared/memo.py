"""Results kept in memory between reruns, for all sessions. Keys are fingerprints, and every store is bounded."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.datasets import browsing, conditions, other_targets, polygons, trips
from obsr_core.datasets.filters import Filter
from obsr_core.datasets.store import Dataset
from obsr_core.embedders.atlas import Atlas
from obsr_core.embedders.standardising import Joined, Standardiser
from obsr_core.features import backdrop, counts
from obsr_core.features.store import MapFeatures
from obsr_core.items.setting import Setting
from obsr_core.mapping import cached_maps, other_cuts
from obsr_core.results import comparisons, tables
from obsr_core.results import ranking as rankings
from obsr_core.results.trip_errors import Continuation, Journeys
from obsr_core.runs import running, vectors
from obsr_core.runs.choices import Choices
from obsr_core.runs.store import Run
from obsr_core.tasks.audit import SplitReport, report
from obsr_core.tasks.setting_up import load_fold
from obsr_core.viz.pictures import Extent

F = TypeVar("F", bound=Callable[..., Any])

_KEYS: dict[str | type, Callable[[Any], Any]] = {
    Dataset: lambda dataset: (dataset.name, dataset.target, dataset.fingerprint, dataset.record.created),
    MapFeatures: lambda features: features.fingerprint,
    Run: lambda run: run.id,
}


def kept(entries: int, waiting: str = "Reading the data") -> Callable[[F], F]:
    return cast("Callable[[F], F]", st.cache_resource(max_entries=entries, hash_funcs=_KEYS, show_spinner=waiting))


occupied = kept(12)(trips.occupied)
polygons_of = kept(4)(polygons.load_polygons)
categories = kept(8)(browsing.categories)
likely_targets = kept(8)(other_targets.likely_targets)
likely_conditions = kept(4)(conditions.likely_conditions)
polygon_names = kept(4)(browsing.polygon_names)
count_rows = kept(16)(browsing.count_rows)
sample = kept(6)(browsing.sample)
timing = kept(6)(browsing.timing)
trip_measures = kept(2)(browsing.trip_measures)
trip_track = kept(16)(browsing.trip_track)
compare = kept(16, "Comparing the runs")(comparisons.compare)
ranking = kept(4, "Ranking the embedders")(rankings.ranking)
_whole_backdrop = kept(3, "Reading roads and water")(backdrop.backdrop_of)


@kept(16)
def extent(dataset: Dataset, city: str | None, resolution: int) -> Extent:
    """Of all rows, so that all maps of a dataset have one frame."""
    if dataset.has_polygons:
        return Extent.of_shapes(polygons_of(dataset, Filter(city)).shapes)
    return Extent.of_cells(occupied(dataset, resolution, Filter(city)).cells)


@kept(16, "Reading roads and water")
def backdrop_within(features: MapFeatures, box: tuple[float, float, float, float], panels: int) -> backdrop.Backdrop:
    return _whole_backdrop(features).within(*box, backdrop.MOST_VERTICES * 2 // (panels + 1))


@kept(3, "Counting map features")
def tag_counts(features: MapFeatures, dataset: Dataset, resolution: int, city: str | None) -> counts.TagCounts:
    return counts.cached_counts(features, occupied(dataset, resolution, Filter(city)).cells, "wide")


@kept(4, "Splitting the data")
def split_report(dataset: Dataset, setting: Setting) -> SplitReport:
    return report(dataset, load_fold(dataset, setting))


@kept(6, "Reading the run")
def journeys(run: Run) -> Journeys:
    return Journeys(run)


@kept(8, "Forecasting from every cut")
def continuations(run: Run, row: int) -> dict[int, Continuation]:
    return other_cuts.continuations(run, row)


@kept(6, "Reading the run")
def predictions(run: Run) -> pd.DataFrame:
    return run.predictions().to_pandas()


@kept(4, "Reading the run")
def outlines(run: Run, dataset: Dataset | None) -> np.ndarray:
    """`dataset` is part of the key, since the shapes come and go with it."""
    shapes = tables.outlines(run)
    assert shapes is not None
    return shapes


@kept(3, "Reading the map")
def city_map(run: Run, key: str) -> cached_maps.ExplainedMap:
    """`key` identifies the data that the map was fitted on."""
    return cached_maps.explained_map(run)


@kept(2, "Embedding the cells")
def atlas(key: str, dataset: Dataset, city: str | None, _choices: Choices) -> Atlas:
    """`key` identifies the vectors. Streamlit leaves arguments that start with an underscore out of the key."""
    cells, embeddings = vectors.own_cells(_choices), running.embeddings_of(_choices)
    cells = cells[np.any([embedding.covers(cells) for embedding in embeddings], axis=0)]
    parts = zip(embeddings, _choices.parts, strict=True)
    standardisers = [Standardiser.fit(embedding, cells, part.identity.transform) for embedding, part in parts]
    return Atlas(Joined(standardisers, embeddings), cells)


@kept(8, "Finding clusters")
def clusters(key: str, dataset: Dataset, city: str | None, count: int, _atlas: Atlas) -> np.ndarray:
    return _atlas.clusters(count)
