"""The step that only a user's embedder takes: its vectors are computed, screened and stored, and then name the run."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeAlias

import numpy as np

from obsr_core.embedders import store
from obsr_core.embedders.base import Embedding
from obsr_core.embedders.own import NotCovered, Own
from obsr_core.embedders.screening import screened
from obsr_core.grid.cells import cells_to_latlon
from obsr_core.grid.sphere import bounds
from obsr_core.runs import vectors
from obsr_core.runs.choices import Choices
from obsr_core.runs.parts import Part


@dataclass(frozen=True)
class StoredVectors:
    key: str
    uncovered: int
    cells: int
    warnings: tuple[str, ...]
    note: str


# What a sweep has computed already.
Memory: TypeAlias = dict[Hashable, StoredVectors]


def with_stored_vectors(choices: Choices, memory: Memory | None = None) -> tuple[Choices, list[StoredVectors]]:
    """Return choices in which each of the user's embedders has given way to its stored vectors, and those."""
    memory = {} if memory is None else memory
    parts = []
    found = []
    for part in choices.parts:
        if isinstance(part.embedder, Own):
            key = part.embedder.origin, part.identity.label, vectors.inputs_key(choices, part.embedder)
            if key not in memory:
                memory[key] = _store(choices, part, part.embedder)
            found.append(memory[key])
            stored = store.Stored(store.find_stored(memory[key].key) or {})
            part = Part(stored, part.identity.model_copy(update={"embedding": stored.key}), memory[key].note)
        parts.append(part)
    return replace(choices, parts=tuple(parts)), found


def screened_vectors(choices: Choices, part: Part) -> tuple[Embedding, list[str]]:
    """Return a user's vectors as a run would keep them, and warnings about them."""
    embedding = vectors.fitting(choices, part).compute()
    if not len(embedding.cells):
        return embedding, []
    assert isinstance(part.embedder, Own)
    return screened(embedding, part.identity.label, choices.dataset.target_columns, part.embedder)


def _store(choices: Choices, part: Part, embedder: Own) -> StoredVectors:
    dataset = choices.dataset
    name = part.identity.label
    embedding, warnings = screened_vectors(choices, part)
    regions = vectors.regions(choices)
    cells = reduce(np.union1d, [region.keys for region in regions])
    noun = "samples" if regions[0].spots else "cells"
    uncovered = int((~embedding.covers(cells)).sum())
    for region in regions:
        if not embedding.covers(region.keys).any():
            raise _not_covered(name, embedder, embedding, region.name, region.cells)
    if uncovered:
        then = choices.task.without_vector or "A run is scored on the others."
        warnings.append(f"The embedding {name} has no vector for {uncovered:,} of {len(cells):,} {noun}. {then}")
    key = store.keep(embedding, part.identity, dataset.name, embedder.method)
    note = coverage_note(name, len(cells) - uncovered, len(cells), embedder.method, noun)
    return StoredVectors(key, uncovered, len(cells), (*embedder.notes, *warnings), note)


def coverage_note(name: str, covered: int, cells: int, method: str, noun: str = "cells") -> str:
    share = f"all {cells:,}" if covered == cells else f"{covered:,} of {cells:,}"
    return f"The embedding {name} covers {share} {noun}. {method}".strip()


def _not_covered(name: str, embedder: Own, embedding: Embedding, dataset: str, cells: np.ndarray) -> NotCovered:
    theirs = embedder.extent() or bounds(*cells_to_latlon(embedding.cells))
    return NotCovered(
        f"The embedding {name} covers none of the cells of {dataset}: it is for another city or area, or has no data "
        f"there. It spans {_in_words(theirs)}, and {dataset} spans {_in_words(bounds(*cells_to_latlon(cells)))}. "
        f"`obsr cells {dataset} --out FILE` lists the cells that need a vector."
    )


def _in_words(box: list[float]) -> str:
    west, south, east, north = box
    return f"latitude {south:.2f} to {north:.2f} and longitude {west:.2f} to {east:.2f}"
