"""A run's prediction for every cell of an area."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from obsr_core.datasets.trips import occupied
from obsr_core.features.coverage import coverage, poor_coverage_warning
from obsr_core.grid.cells import cells_to_hex, find
from obsr_core.items.cells import Cells
from obsr_core.items.places import Places, nearest_m
from obsr_core.jobs import progress
from obsr_core.mapping import areas, uncertainty
from obsr_core.mapping.records import Band, Summary
from obsr_core.mapping.refitting import OwnWork, PlaceModel, Refit, recipe_of
from obsr_core.runs.choices import Choices
from obsr_core.runs.store import Run

_FEWEST_LABELS = 100


@dataclass(frozen=True)
class CityMap:
    """`table` has a row for each of the sorted `cells`. docs/maps.md lists its columns."""

    cells: np.ndarray
    table: pd.DataFrame
    summary: Summary

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"cells": self.cells, "about": np.array(json.dumps([list(self.table), self.summary.model_dump()]))}
        for name, column in self.table.items():
            is_text = pd.api.types.is_string_dtype(column)
            arrays[f"column {name}"] = column.fillna("").to_numpy(str) if is_text else column.to_numpy()
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> CityMap:
        names, summary = json.loads(str(arrays["about"]))
        table = pd.DataFrame({name: arrays[f"column {name}"] for name in names})
        return cls(arrays["cells"], table.mask(table.eq("")), Summary(**summary))


@dataclass(frozen=True)
class Mapping:
    """A map with what made it, from which its reasons can be worked out."""

    city_map: CityMap
    refit: Refit
    model: PlaceModel
    first_fold: PlaceModel


@dataclass(frozen=True)
class _Calibrated:
    """The map's columns of predictions, and how often their like were right out of fold."""

    columns: dict[str, Any]
    coverage: float
    by_distance: list[Band]


def make_map(run: Run, area: areas.AreaChoice | None = None, own: OwnWork | None = None) -> Mapping:
    area = area or areas.AreaChoice()
    own = own or OwnWork()
    counts = run.task_spec.counts
    choices, warnings = recipe_of(run, own, empty="zero" if counts else None)
    region, left_out = areas.region_of(choices, area)
    refit = Refit.of(replace(choices, beyond=region))
    first_fold = refit.in_fold(0)
    held_out = _out_of_fold(refit, first_fold)
    model = refit.on_everything()

    progress.stage("Predicting the area")
    labels = _labels(choices, region.cells)
    has_points = np.nan_to_num(labels) > 0 if counts else ~np.isnan(labels)
    is_water = areas.in_water(area.on or run.dataset, region.cells) & ~has_points & (area.file is None)
    cells = region.cells[~is_water]
    labels = labels[~is_water]
    predicted, unusual = _predicted(model, refit.places, Cells.of(cells))
    distance_m = nearest_m(held_out.cells, cells)
    uncovered = _uncovered(refit, cells)
    unusual |= uncovered
    if _goes_by_position(choices):
        # It knows nothing further from its labels than it was ever tested.
        unusual |= distance_m > held_out.distance_m.max()

    notes = [f"{is_water.sum():,} cells in water were left out."] if is_water.any() else []
    if counts:
        total = held_out.truth.sum()
        factor = total / (model.predict(refit.places).sum() or 1)
        predicted = predicted * factor
        held_out = replace(held_out, predicted=held_out.predicted * total / (held_out.predicted.sum() or 1))
        notes.append(f"The model learned from empty cells too. Its counts were multiplied by {factor:.2f} to add up.")
    if choices.dataset.classes:
        calibrated = _of_classes(held_out, predicted, labels, choices.dataset.classes)
    else:
        calibrated = _of_numbers(held_out, cells, predicted, labels, distance_m)
    if refit.places.pools_vectors:
        notes.append("The model learned from polygons. An interval is for a polygon like this cell, not for the cell.")
    if area.on:
        notes.append(f"The intervals were calibrated on {run.dataset}, and may not hold on {area.on}.")

    warnings += [*left_out, *refit.plan.warnings]
    if len(held_out.truth) < _FEWEST_LABELS:
        warnings.append(f"How sure the map is was worked out from only {len(held_out.truth)} labels, so it is rough.")
    if region.features and (area.on or area.file):
        warnings += filter(None, [poor_coverage_warning(coverage(region.features, cells))])
    if uncovered.any() and not own.embeddings:
        warnings.append(
            f"{uncovered.sum():,} cells have no vector, and are marked unusual. --embedding FILE may have them."
        )

    table = pd.DataFrame({"cell": cells_to_hex(cells).to_pandas(), **calibrated.columns, "unusual": unusual})
    table["nearest_label_m"] = distance_m.round()
    summary = Summary(
        run=run.id,
        area=region.name,
        target=choices.dataset.entry.target,
        unit=choices.dataset.entry.unit,
        classes=run.classes,
        counts=counts,
        cells=len(cells),
        labelled=has_points[~is_water].sum(),
        unusual=unusual.sum(),
        coverage=calibrated.coverage,
        by_distance=calibrated.by_distance,
        notes=notes,
        warnings=list(dict.fromkeys(warnings)),
    )
    return Mapping(CityMap(cells, table, summary), refit, model, first_fold)


def _goes_by_position(choices: Choices) -> bool:
    labels = [part.identity.label for part in choices.parts]
    return not choices.model.probe or not labels or "location" in labels


def _out_of_fold(refit: Refit, first_fold: PlaceModel) -> uncertainty.OutOfFold:
    parts = []
    for number, fold in enumerate(refit.plan.folds):
        model = refit.in_fold(number) if number else first_fold
        tested = fold.tested()
        distance_m = nearest_m(fold.items.keys[fold.known], tested.keys)
        parts.append((tested.keys, tested.labels, model.predict(tested), distance_m, np.full(len(tested), number)))
    return uncertainty.OutOfFold(*map(np.concatenate, zip(*parts, strict=True)))


def _labels(choices: Choices, cells: np.ndarray) -> np.ndarray:
    """Return each cell's label, or NaN. For counts, a cell of the study area without points has the label zero."""
    own = occupied(choices.dataset, choices.setting.resolution, choices.setting.where)
    labels = np.append(own.values, np.nan)[find(own.cells, cells)]
    studied = find(choices.task.cells(choices.dataset, choices.setting), cells) >= 0
    return np.where(studied, np.nan_to_num(labels), np.nan)


def _predicted(model: PlaceModel, known: Places, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Return the model's values, and which cells are unlike any place in training."""
    novelty = uncertainty.Novelty(model.inputs(known.take(uncertainty.references(known.keys))))
    values = []
    unusual = []
    for inputs in model.input_chunks(cells):
        values.append(model.output(inputs))
        unusual.append(novelty.is_unusual(inputs))
    is_new = find(known.footprint(), cells.keys) < 0
    return np.concatenate(values), np.concatenate(unusual) & is_new


def _uncovered(refit: Refit, cells: np.ndarray) -> np.ndarray:
    uncovered = np.zeros(len(cells), bool)
    for embedding in refit.embeddings:
        uncovered |= ~embedding.covers(cells)
    return uncovered


def _of_numbers(
    held_out: uncertainty.OutOfFold,
    cells: np.ndarray,
    predicted: np.ndarray,
    labels: np.ndarray,
    distance_m: np.ndarray,
) -> _Calibrated:
    if held_out.truth.min() >= 0:
        predicted = predicted.clip(0)
        held_out = replace(held_out, predicted=held_out.predicted.clip(0))

    def intervals(others: uncertainty.OutOfFold, own: uncertainty.OutOfFold) -> np.ndarray:
        return uncertainty.Intervals(others).ends(own.cells, own.predicted, own.distance_m)

    low, high = held_out.cross_calibrate(intervals).T
    hits = (low <= held_out.truth) & (held_out.truth <= high)
    bands = uncertainty.by_distance(held_out.distance_m, hits, high - low)
    low, high = uncertainty.Intervals(held_out).ends(cells, predicted, distance_m).T
    return _Calibrated({"prediction": predicted, "low": low, "high": high, "label": labels}, hits.mean(), bands)


def _of_classes(
    held_out: uncertainty.OutOfFold, scores: np.ndarray, labels: np.ndarray, classes: list[str]
) -> _Calibrated:
    def calibrated(others: uncertainty.OutOfFold, own: uncertainty.OutOfFold) -> np.ndarray:
        return uncertainty.Calibration(others).probabilities(own.predicted)

    hits = held_out.cross_calibrate(calibrated).argmax(axis=1) == held_out.truth
    probabilities = uncertainty.Calibration(held_out).probabilities(scores)
    names = np.array([*classes, None], object)
    columns = {
        "prediction": pd.array(names[probabilities.argmax(axis=1)], "str"),
        "probability": probabilities.max(axis=1),
        **{f"p({name})": probabilities[:, index] for index, name in enumerate(classes)},
        "label": pd.array(names[np.nan_to_num(labels, nan=-1).astype(int)], "str"),
    }
    return _Calibrated(columns, hits.mean(), uncertainty.by_distance(held_out.distance_m, hits, None))
