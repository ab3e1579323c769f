"""Our strongest model of places: kriging with a trend, and boosted trees on top where there are labels nearby."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from obsr_core.grid.cells import cells_to_latlon
from obsr_core.items.places import Places
from obsr_core.jobs import progress
from obsr_core.models.base import TrainingData
from obsr_core.models.kriged_trend import fit_trend
from obsr_core.models.kriging import Surface
from obsr_core.models.label_forms import LabelForm
from obsr_core.models.places import NEARBY_LABELS, POSITION, FittedOnPlaces, from_label_columns
from obsr_core.models.trees import Trees
from obsr_core.storage.objects import savable

_MOST_DIMENSIONS = 100
_FOR_CELLS: dict[str, Any] = {"learning_rate": 0.02, "num_leaves": 15, "min_data_in_leaf": 10, "feature_fraction": 0.3}
_FOR_COUNTS: dict[str, Any] = _FOR_CELLS | {"objective": "poisson", "learning_rate": 0.03}
_FOR_COLUMNS: dict[str, Any] = {"learning_rate": 0.06, "num_leaves": 31, "min_data_in_leaf": 20}


@savable("best of places")
@dataclass(frozen=True, kw_only=True)
class Best(FittedOnPlaces):
    """Its inputs are the kriged residuals, the nearness of labels, latitude and longitude, and then the vectors."""

    form: LabelForm
    surface: Surface
    weights: np.ndarray
    # The columns of the vectors that the trees see.
    strongest: np.ndarray
    # Trees that learn the labels, and for numbers also trees that correct the kriged trend.
    direct: Trees | None = None
    correcting: Trees | None = None
    # For counts, kriging without a trend takes the corrected trend's place, since a few hot spots mislead a line.
    # Its prediction comes before the other inputs.
    plain: Surface | None = None

    def inputs(self, places: Places) -> np.ndarray:
        kriged, _ = self.surface.tempered(places.keys, without_own=not places.shares_keys)
        inputs = _inputs(places, kriged, self.surface.nearness(places.keys), self.dimensions)
        if self.plain:
            return np.column_stack([self.plain.at(places.keys, without_own=True)[0], inputs])
        return inputs

    def _parts(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the kriged trend, the nearness of labels, and what the trees see."""
        width = self.weights.shape[1]
        kriged, nearness, position, vectors = np.split(inputs, [width, width + 1, width + 3], axis=1)
        trend = kriged + vectors @ self.weights
        seen = np.column_stack([position, vectors[:, self.strongest], trend, kriged]).astype(np.float32)
        return trend, nearness, seen

    def output(self, inputs: np.ndarray) -> np.ndarray:
        """Trees know nothing of where they have had no labels, so there the kriged trend takes over."""
        assert self.direct
        trend, nearness, seen = self._parts(inputs[:, 1:] if self.plain else inputs)
        if not (self.correcting or self.plain):
            far = from_label_columns(trend, of_classes=True)
            return far + 0.7 * nearness * (self.direct.predict(seen) - far)
        far = trend[:, 0]
        smooth = far + self.correcting.predict(seen) if self.correcting else inputs[:, 0]
        near = (smooth + self.direct.predict(seen)) / 2
        return self.form.invert(far + nearness[:, 0] * (near - far))


def _inputs(places: Places, kriged: np.ndarray, nearness: np.ndarray, dimensions: np.ndarray | None) -> np.ndarray:
    return np.column_stack([kriged, nearness, *cells_to_latlon(places.keys), places.vectors()[:, dimensions]])


def _strongest(vectors: np.ndarray, residuals: np.ndarray, always: int) -> np.ndarray:
    """Return the first `always` columns, and those others that best follow what the labels nearby leave unexplained."""
    relevance = (((residuals - residuals.mean(axis=0)).T @ vectors[:, always:]) ** 2).sum(axis=0)
    return np.append(np.arange(always), always + np.argsort(-relevance, kind="stable")[:_MOST_DIMENSIONS])


def best(data: TrainingData[Places]) -> Best:
    known = data.known
    form = LabelForm() if data.counts else LabelForm.of(known)
    labels = form.apply(known.label_columns())
    # It has the position itself, and waves of position would mislead it far from the labels.
    dimensions = np.flatnonzero(~np.repeat(data.positional, data.widths).astype(bool))
    widths = tuple(width for width, positional in zip(data.widths, data.positional, strict=True) if not positional)
    vectors = known.vectors()[:, dimensions]
    surface, weights = fit_trend(known, vectors, labels, widths)
    kriged, variance = surface.left_out()
    progress.advance(1, 3)

    model = Best(
        form=form,
        surface=surface,
        weights=weights,
        strongest=_strongest(vectors, labels - kriged, len(known.own_names)),
        leading=(NEARBY_LABELS,) * (labels.shape[1] + 1) + (POSITION,) * 2,
        dimensions=dimensions,
    )
    inputs = _inputs(known, kriged, np.ones(len(known)), dimensions)
    trend, _, seen = model._parts(inputs)
    trust = 1 / (variance + surface.noise_of(known.points))
    if known.classes:
        return replace(model, direct=_class_trees(data, seen, trust))
    if data.counts and labels.any():
        direct = Trees.grow(seen, labels[:, 0], data.seed, 400, trust, **_FOR_COUNTS)
        plain = Surface.fit(known.keys, known.points, labels)
        return replace(model, direct=direct, plain=plain, leading=(NEARBY_LABELS, *model.leading))
    correcting, direct = _number_trees(data, seen, labels[:, 0], trend[:, 0], trust)
    if form.in_logs and not known.shares_keys:
        # A cell is scored by its squared error, which asks for the mean. One address is better served by the median.
        form = replace(form, factor=float(known.labels.sum() / np.exp(trend).sum()))
    return replace(model, form=form, direct=direct, correcting=correcting)


def _number_trees(
    data: TrainingData[Places], seen: np.ndarray, labels: np.ndarray, trend: np.ndarray, trust: np.ndarray
) -> tuple[Trees, Trees]:
    """Return the trees that correct the trend, and those that learn the labels."""
    errors = labels - trend
    if data.known.own_names:
        robust: dict[str, Any] = {"objective": "huber", "alpha": float(1.5 * errors.std()) or 1.0}
        correcting = Trees.grow(seen, errors, data.seed, 250, trust, **_FOR_COLUMNS, **robust)
        # Without the labels nearby they err otherwise than the first, so the mean of both is better than either.
        return correcting, Trees.grow(seen, labels, data.seed, 500, trust, hidden=2, **_FOR_COLUMNS)
    correcting = Trees.grow(seen, errors, data.seed, 150, trust, extra_trees=True, **_FOR_CELLS)
    return correcting, Trees.grow(seen, labels, data.seed, 250, trust, extra_trees=True, **_FOR_CELLS)


def _class_trees(data: TrainingData[Places], seen: np.ndarray, trust: np.ndarray) -> Trees:
    labels = data.known.labels.astype(int)
    # Macro-F1 counts a rare class as much as a common one, so the trees lean that way too.
    trust = trust / np.bincount(labels)[labels] ** 0.75
    settings: dict[str, Any] = {"objective": "multiclass", "num_class": len(data.known.classes), "lambda_l2": 1.0}
    return Trees.grow(seen, labels, data.seed, 100, trust, num_leaves=15, min_data_in_leaf=5, **settings)
