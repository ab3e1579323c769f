"""A trained model with all that it takes to ask it about any place, in the user's units."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.location import Waves
from obsr_core.embedders.standardising import Joined, Standardiser, of_items
from obsr_core.items.places import Places
from obsr_core.jobs import progress
from obsr_core.jobs.threads import single_threaded
from obsr_core.mapping.fallback import Fallback
from obsr_core.models.places import FittedOnPlaces
from obsr_core.storage.objects import savable
from obsr_core.tasks.scales import Scale

# Waves serve any position. An embedding serves the cells that it has.
Source = Embedding | Waves

_VALUES_A_CHUNK = 4_000_000
# Waves of position go astray right beyond the last label, so kriging takes over this much sooner than it itself fades.
_SOONER = 4


def embedding_for(source: Source, places: Places) -> Embedding:
    return source.transform(places.grid_cells()) if isinstance(source, Waves) else source


@savable("model of places")
@dataclass(frozen=True, kw_only=True)
class PlaceModel:
    fitted: FittedOnPlaces
    sources: tuple[Source, ...]
    standardisers: tuple[Standardiser, ...]
    scale: Scale
    fallback: Fallback
    # Whether it leans on position in a way that turns to nonsense far from its labels, so that kriging takes over.
    fades: bool
    never_negative: bool
    # What makes its counts add up.
    factor: float = 1.0

    def input_chunks(self, places: Places) -> Iterator[tuple[Places, np.ndarray]]:
        """Yield some of the places at a time, so that memory is bounded, with the model's inputs for them."""
        width = len(places.own_names) + sum(len(each.dimensions) for each in self.standardisers)
        size = _VALUES_A_CHUNK // max(width, 100)
        for start in range(0, len(places), size):
            progress.advance(start, len(places))
            chunk = places.take(np.arange(start, min(start + size, len(places))))
            hidden = chunk.hidden()
            embeddings = [of_items(embedding_for(source, hidden), hidden) for source in self.sources]
            with single_threaded():
                inputs = self.fitted.inputs(replace(hidden, embedding=Joined(self.standardisers, embeddings)))
            yield chunk, inputs

    def inputs(self, places: Places) -> np.ndarray:
        return np.vstack([inputs for _, inputs in self.input_chunks(places)])

    def output(self, inputs: np.ndarray) -> np.ndarray:
        with single_threaded():
            return self.scale.invert(self.fitted.output(inputs))

    def predict_from(self, places: Places, inputs: np.ndarray) -> np.ndarray:
        values = self.output(inputs).astype(float)
        farness = self.fallback.farness(places) if self.fades else np.zeros(len(places))
        farness = 1 - (1 - farness) ** _SOONER
        far = farness > 0
        if far.any():
            values[far] += (farness[far] * (self.fallback.predict(places.take(far)) - values[far]).T).T
        return self.factor * (values.clip(0) if self.never_negative else values)

    def predict(self, places: Places) -> np.ndarray:
        return np.concatenate([self.predict_from(chunk, inputs) for chunk, inputs in self.input_chunks(places)])

    def covers(self, places: Places) -> np.ndarray:
        """Return which places have a vector in each embedding."""
        covered = np.ones(len(places), bool)
        for source in self.sources:
            if isinstance(source, Embedding):
                covered &= source.covers(places.vector_keys)
        return covered

    def far_ends(self, places: Places) -> np.ndarray:
        """Return kriging's interval for numbers that lie far from the labels. The other places get zeros."""
        ends = np.zeros((len(places), 2))
        far = self.fallback.farness(places) > 0
        if far.any() and not self.fallback.of_classes:
            ends[far] = self.fallback.ends(places.take(far))
        return ends
