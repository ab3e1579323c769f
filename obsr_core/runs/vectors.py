"""A dataset's cells to their vectors, by whichever embedder a run names."""

from copy import copy
from dataclasses import dataclass, replace
from functools import reduce
from time import perf_counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.datasets.polygons import load_polygons
from obsr_core.datasets.targets import check_cell_count
from obsr_core.embedders import store
from obsr_core.embedders.base import Area, Embedder, Embedding, Needs
from obsr_core.errors import ObsrError
from obsr_core.features.counts import TagCounts, cached_counts, count_tags
from obsr_core.features.store import MapFeatures
from obsr_core.grid.rings import with_margin
from obsr_core.grid.spots import Spots
from obsr_core.jobs import progress
from obsr_core.runs.choices import Choices, Region
from obsr_core.runs.parts import Part
from obsr_core.storage import workspace
from obsr_core.storage.cache import cached, is_cached
from obsr_core.tasks.registry import TASKS

# Hex2Vec looks up to three rings out.
_CONTEXT_RINGS = 3


def regions(choices: Choices) -> list[Region]:
    """Return the run's area, then any that it trains on or maps. One fit covers all, so that they share a space."""
    found = []
    for each in filter(None, [choices, choices.source]):
        task = TASKS[each.setting.task]
        cells = task.cells(each.dataset, each.setting)
        found.append(Region(each.dataset.name, cells, each.features, task.spots(each.dataset, each.setting)))
    return [*found, choices.beyond] if choices.beyond else found


def own_cells(choices: Choices) -> np.ndarray:
    return reduce(np.union1d, [region.cells for region in regions(choices)])


def wanted_cells(choices: Choices) -> np.ndarray:
    """Return the run's cells, and all that the task's predictions can wander into."""
    cells = own_cells(choices)
    reach = choices.task.reach
    if not reach:
        return cells
    wider = cached("margin", workspace.fingerprint(cells, reach), lambda: {"cells": with_margin(cells, reach)})["cells"]
    check_cell_count(len(wider), choices.setting.resolution)
    return wider


def inputs_key(choices: Choices, embedder: Embedder) -> str:
    """Return a hash of all that a fit depends on, but for the embedder itself."""
    covered = regions(choices)
    inputs: list[object] = [choices.dataset.fingerprint, choices.task.reach, *(region.keys for region in covered)]
    if covered[0].spots:
        inputs.append(choices.setting.resolution)
    learned_from = choices.task.cells_to_learn_from(choices.dataset, choices.setting)
    if learned_from is not None:
        inputs.append(learned_from)
    if embedder.needs != Needs.NOTHING:
        inputs += [choices.tags, [region.features and region.features.fingerprint for region in covered]]
    return workspace.fingerprint(*inputs, choices.seed if embedder.seeded else None)


def vectors_key(choices: Choices, part: Part) -> str:
    """Return a key that is equal for runs that share an embedding."""
    identity = part.identity
    return identity.embedding or workspace.fingerprint(
        inputs_key(choices, part.embedder), identity.label, identity.parameters, identity.version
    )


@dataclass(frozen=True, kw_only=True)
class Fitting:
    """All that fitting an embedder takes, so that it can happen on another machine."""

    embedder: Embedder
    title: str
    area: Area
    seed: int
    wanted: np.ndarray
    spots: Spots | None = None

    def compute(self) -> Embedding:
        progress.stage(f"Fitting {self.title}")
        start = perf_counter()
        self.embedder.fit(self.area, self.seed)
        embedding = self.embedder.at(self.spots, self.wanted) if self.spots else self.embedder.transform(self.wanted)
        counting_s = self.area.counts.seconds if self.area.counts else 0
        return replace(embedding, seconds=counting_s + perf_counter() - start)


def _other_map(choices: Choices) -> MapFeatures | None:
    other = choices.source or choices.beyond
    theirs = other.features if other else None
    return theirs if theirs and choices.features and theirs.fingerprint != choices.features.fingerprint else None


def _shapes(choices: Choices) -> pa.Table:
    assert choices.features
    shapes = pa.Table.from_batches(choices.features.batches())
    other = _other_map(choices)
    if not other:
        return shapes
    theirs = pa.Table.from_batches(other.batches()).select(shapes.column_names).cast(shapes.schema)
    return pa.concat_tables([shapes, theirs.filter(pc.invert(pc.is_in(theirs["geometry"], shapes["geometry"])))])


def _counts(choices: Choices, features: MapFeatures, tags: str, cells: np.ndarray) -> TagCounts:
    if _other_map(choices):
        return count_tags(_shapes(choices).to_batches(100_000), cells, tags)
    return cached_counts(features, cells, tags)


def fitting(choices: Choices, part: Part) -> Fitting:
    wanted = wanted_cells(choices)
    features = choices.features
    learned_from = choices.task.cells_to_learn_from(choices.dataset, choices.setting)
    cells = own_cells(choices) if learned_from is None else learned_from
    area = Area(cells=cells, for_trips=choices.dataset.has_trips, tags=choices.tags)
    if part.embedder.joins_ids and choices.dataset.has_polygons:
        area = replace(area, polygons=load_polygons(choices.dataset, choices.setting.where))
    if features and part.embedder.needs == Needs.SHAPES:
        area = replace(area, shapes=_shapes(choices))
    if features and choices.tags and part.embedder.needs == Needs.COUNTS:
        counts = _counts(choices, features, choices.tags, with_margin(wanted, _CONTEXT_RINGS))
        if learned_from is not None:
            counts = counts.with_tags_of(with_margin(learned_from, _CONTEXT_RINGS))
        if not counts.tags:
            raise ObsrError(
                f"No map feature with a tag of the set {choices.tags} lies in these cells. "
                "Attach an extract of their area."
            )
        area = replace(area, counts=counts)
    # One of ours is fitted as a copy, so that a sweep's choices do not hold on to what it learned.
    embedder = part.embedder if part.is_own else copy(part.embedder)
    spots = regions(choices)[0].spots
    title = part.identity.title()
    return Fitting(embedder=embedder, title=title, area=area, seed=choices.seed, wanted=wanted, spots=spots)


def load(choices: Choices, part: Part) -> Embedding:
    """Return a part's vectors. Those of a user's embedder have been stored by now."""
    if isinstance(part.embedder, store.Stored):
        stored = part.embedder
        spots = regions(choices)[0].spots
        if spots:
            return stored.at(spots, wanted_cells(choices))
        as_it_is = stored.resolution == choices.setting.resolution
        return store.load_stored(stored.key) if as_it_is else stored.transform(wanted_cells(choices))
    arrays = cached("embedding", vectors_key(choices, part), lambda: fitting(choices, part).compute().to_arrays())
    return Embedding.from_arrays(arrays)


def is_ready(choices: Choices, part: Part) -> bool:
    """Return whether its vectors can be had without training a network or running a user's code."""
    if part.is_own:
        return isinstance(part.embedder, store.Stored)
    return not part.embedder.seeded or is_cached("embedding", vectors_key(choices, part))
