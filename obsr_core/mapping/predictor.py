"""A model that is fitted on all labels, and knows how far it can be trusted. It needs no dataset."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from obsr_core.grid.cells import find
from obsr_core.items.columns import Column
from obsr_core.items.places import Places, nearest_m
from obsr_core.jobs.threads import single_threaded
from obsr_core.mapping.calibration import Calibration
from obsr_core.mapping.intervals import Intervals, widened
from obsr_core.mapping.novelty import Novelty
from obsr_core.mapping.place_model import PlaceModel
from obsr_core.mapping.records import Skill, Subject
from obsr_core.storage.objects import savable


@savable("observed cells")
@dataclass(frozen=True)
class Observed:
    """What the data says of some sorted cells."""

    cells: np.ndarray
    labels: np.ndarray
    points: np.ndarray

    def at(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's label or NaN, and its number of points."""
        rows = find(self.cells, cells)
        return np.append(self.labels, np.nan)[rows], np.append(self.points, 0)[rows]


@savable("predictor")
@dataclass(frozen=True, kw_only=True)
class Predictor:
    subject: Subject
    skill: Skill
    model: PlaceModel
    trust: Intervals | Calibration
    novelty: Novelty
    # What each of the model's inputs stands for.
    input_names: list[str]
    goes_by_position: bool
    resolution: int
    observed: Observed
    # The sorted cells of its map. None for a model of single rows.
    cells: np.ndarray | None
    # What a model of single rows must be told of each.
    columns: tuple[Column, ...] = ()

    def predict(self, places: Places) -> pd.DataFrame:
        """Return a row for each place. docs/maps.md lists the columns."""
        chunks = [
            (self.model.predict_from(chunk, inputs), self.novelty.is_unusual(inputs))
            for chunk, inputs in self.model.input_chunks(places)
        ]
        predicted, is_novel = map(np.concatenate, zip(*chunks, strict=True))
        with single_threaded():
            if isinstance(self.trust, Calibration):
                columns = self._classes(self.trust.probabilities(predicted, self.model.fallback.farness(places)))
            else:
                columns = self._numbers(self.trust, places, predicted)

        is_new = places.shares_keys | (find(self.observed.cells, places.keys) < 0)
        labelled = self.model.fallback.surface.keys if places.shares_keys else self.observed.cells
        distance_m = nearest_m(labelled, places.keys)
        is_unchecked = self.goes_by_position & (distance_m > self.skill.checked_m)
        unusual = (is_new & (is_novel | is_unchecked)) | ~self.model.covers(places)
        return pd.DataFrame(columns | {"unusual": unusual, "nearest_label_m": distance_m.round()})

    def _numbers(self, intervals: Intervals, places: Places, predicted: np.ndarray) -> dict[str, Any]:
        _, points = self.observed.at(places.keys)
        ends = intervals.ends(places, predicted, np.zeros(len(places)) if self.subject.counts else points)
        if self.goes_by_position:
            ends = widened(ends, self.model.far_ends(places), self.model.fallback.farness(places))
        low, high = (ends.clip(0) if self.model.never_negative else ends).T
        return {"prediction": predicted, "low": low, "high": high}

    def _classes(self, probabilities: np.ndarray) -> dict[str, Any]:
        classes = self.subject.classes or []
        return {
            "prediction": pd.array(np.array(classes, object)[probabilities.argmax(axis=1)], "str"),
            "probability": probabilities.max(axis=1),
            **{f"p({name})": probabilities[:, index] for index, name in enumerate(classes)},
        }
