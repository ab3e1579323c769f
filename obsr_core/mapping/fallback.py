"""Kriging beside a map's model: its rival in every check, and what takes over far from the labels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from obsr_core.items.places import Places
from obsr_core.mapping.records import LEVEL
from obsr_core.models.kriging import Surface
from obsr_core.models.label_forms import LabelForm
from obsr_core.models.places import from_label_columns
from obsr_core.storage.objects import savable


@savable("fallback")
@dataclass(frozen=True)
class Fallback:
    surface: Surface
    of_classes: bool
    # Of the labels' logarithms, where they are skewed as prices are.
    of_logs: Surface | None

    @classmethod
    def fit(cls, known: Places) -> Fallback:
        labels = known.label_columns()
        surface = Surface.fit(known.keys, known.points, labels)
        of_logs = None
        if LabelForm.of(known).in_logs:
            of_logs = Surface.fit(known.keys, known.points, np.log(labels), surface.covariance)
        return cls(surface, bool(known.classes), of_logs)

    def predict(self, places: Places) -> np.ndarray:
        kriged, _ = self.surface.tempered(places.keys, without_own=not places.shares_keys)
        return from_label_columns(kriged, self.of_classes)

    def farness(self, places: Places) -> np.ndarray:
        """Return 0 for places that are as near to a label as labels are to each other, rising to 1 far from all."""
        return 1 - self.surface.nearness(places.keys)

    def ends(self, places: Places) -> np.ndarray:
        """Return kriging's own interval for a label of one point: a column of low ends, and one of high ends."""
        surface = self.of_logs or self.surface
        kriged, variance = surface.tempered(places.keys)
        deviation = np.sqrt(variance + surface.noise_of(np.ones(len(places))))
        ends = kriged + np.outer(deviation, stats.norm.interval(LEVEL))
        return np.exp(ends) if self.of_logs else ends

    def steadied(self, known: Places) -> Places:
        """Return the places that it was fitted on, with each label drawn towards those around as far as it is chance.

        This weighs a cell by its points for any model, also one that takes no weights.
        """
        if known.classes or not np.ptp(known.points):
            return known
        surface = self.of_logs or self.surface
        form = LabelForm(in_logs=self.of_logs is not None)
        around, variance = surface.left_out()
        trust = (variance + surface.noise_of(np.full(len(known), np.inf))) / (variance + surface.noise_of(known.points))
        labels = form.invert(around[:, 0] + trust * (form.apply(known.labels) - around[:, 0]))
        if form.in_logs:
            labels *= known.labels.mean() / labels.mean()
        return replace(known, labels=labels)
