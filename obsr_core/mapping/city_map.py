"""A run's prediction for every cell of an area."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from obsr_core.datasets.filters import Filter
from obsr_core.datasets.trips import occupied
from obsr_core.features.coverage import coverage, poor_coverage_warning
from obsr_core.grid.cells import cells_to_hex, cells_to_xyz_m, find
from obsr_core.jobs import progress
from obsr_core.mapping import areas, uncertainty
from obsr_core.mapping.refitting import Refit, Trained, labels_of, recipe_of
from obsr_core.runs.choices import Choices
from obsr_core.runs.store import Run
from obsr_core.tasks.audit import nearest_m

_FEWEST_LABELS = 100


@dataclass(frozen=True)
class CityMap:
    """`table` has a row for each of the sorted `cells`. docs/maps.md lists its columns."""

    cells: np.ndarray
    table: pd.DataFrame
    # What `obsr predict --json` prints.
    about: dict[str, Any]

    def to_arrays(self) -> dict[str, np.ndarray]:
        columns = {
            f"column {name}": column.to_numpy(
                float if column.dtype.kind == "f" else bool if column.dtype == bool else None
            )
            for name, column in self.table.select_dtypes(["number", "bool"]).items()
        }
        words = {f"words {name}": self.table[name].fillna("").to_numpy(str) for name in self.table.select_dtypes("str")}
        about = json.dumps([list(self.table), self.about])
        return {"cells": self.cells, "about": np.array(about), **columns, **words}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> CityMap:
        names, about = json.loads(str(arrays["about"]))
        columns = {key.partition(" ")[2]: values for key, values in arrays.items() if " " in key}
        table = pd.DataFrame(columns)[names]
        return cls(arrays["cells"], table.mask(table.eq("")), about)


@dataclass(frozen=True)
class Mapping:
    """A map with what made it, from which its reasons can be worked out."""

    city_map: CityMap
    refit: Refit
    trained: Trained
    first_fold: Trained


def make_map(
    run: Run,
    area: Path | None = None,
    on: str | None = None,
    embedding: Any = None,
    missing: Any = None,
    crs: str | None = None,
    layer: str | None = None,
) -> Mapping:
    choices, warnings = recipe_of(run, embedding, missing=missing, empty="zero" if run.posed.scaled else None)
    ground, left_out = areas.ground_of(choices, area, on, crs, layer)
    refit = Refit.of(replace(choices, beyond=ground))
    first_fold = refit.in_fold(0)
    held = _out_of_fold(refit, first_fold)
    trained = refit.on_everything(ground.cells)

    progress.stage("Predicting the area")
    labels = _labels(choices, ground.cells)
    has_points = np.nan_to_num(labels) > 0 if run.posed.scaled else ~np.isnan(labels)
    wet = areas.in_water(on or run.dataset, ground.cells) & ~has_points & (area is None)
    cells, labels = ground.cells[~wet], labels[~wet]
    predicted, unusual = _predicted(trained, held.cells, cells)
    distance_m = KDTree(cells_to_xyz_m(held.cells)).query(cells_to_xyz_m(cells))[0]
    unusual |= _uncovered(refit, cells)
    if not choices.model.probe or not choices.parts or any(part.identity.label == "location" for part in choices.parts):
        # A model that goes by position knows nothing further from its labels than it was ever tested.
        unusual |= distance_m > held.distance_m.max()

    notes = [f"{wet.sum():,} cells in water were left out."] if wet.any() else []
    if choices.dataset.classes:
        columns, figures = _of_classes(held, predicted, labels, choices.dataset.classes)
    else:
        factor = 1.0
        if run.posed.scaled:
            factor = held.truth.sum() / (trained(held.cells).sum() or 1)
            held = replace(held, predicted=held.predicted * held.truth.sum() / (held.predicted.sum() or 1))
            notes.append(
                f"The model learned from empty cells too. Its counts were multiplied by {factor:.2f} to add up."
            )
        columns, figures = _of_numbers(held, cells, predicted * factor, labels, distance_m)
    if choices.dataset.has_polygons:
        notes.append("The model learned from polygons. An interval is for a polygon like this cell, not for the cell.")
    if on:
        notes.append(f"The intervals were calibrated on {run.dataset}, and may not hold on {on}.")
    warnings += [*left_out, *refit.plan.warnings]
    if len(held.truth) < _FEWEST_LABELS:
        warnings.append(f"How sure the map is was worked out from only {len(held.truth)} labels, so it is rough.")
    if ground.features and (on or area):
        warnings += filter(None, [poor_coverage_warning(coverage(ground.features, cells))])
    if (lacking := int(_uncovered(refit, cells).sum())) and not embedding:
        warnings.append(f"{lacking:,} cells have no vector, and are marked unusual. --embedding FILE may have them.")
    table = pd.DataFrame({"cell": cells_to_hex(cells).to_pandas(), **columns, "unusual": unusual})
    table["nearest_label_m"] = distance_m.round()
    entry = choices.dataset.entry
    about: dict[str, Any] = {"run": run.id, "area": ground.name, "target": entry.target, "unit": entry.unit}
    about |= {"classes": run.classes, "counts": run.posed.scaled, "cells": len(cells)}
    about |= {"labelled": int(has_points[~wet].sum()), "unusual": int(unusual.sum())}
    about |= figures | {"notes": notes, "warnings": list(dict.fromkeys(warnings))}
    return Mapping(CityMap(cells, table, about), refit, trained, first_fold)


def _out_of_fold(refit: Refit, first_fold: Trained) -> uncertainty.OutOfFold:
    parts = []
    for fold, problem in enumerate(refit.plan.problems):
        keys, test = problem.items.keys, problem.test
        distance_m = nearest_m(keys[problem.known], keys[test])
        trained = refit.in_fold(fold) if fold else first_fold
        parts.append((keys[test], labels_of(problem)[test], trained(keys[test]), distance_m, np.full(test.sum(), fold)))
    return uncertainty.OutOfFold(*map(np.concatenate, zip(*parts, strict=True)))


def _labels(choices: Choices, cells: np.ndarray) -> np.ndarray:
    """NaN where a cell has none. For counts, a cell of the study area without points has the label zero."""
    own = occupied(choices.dataset, choices.setting.resolution, Filter(choices.setting.city))
    labels = np.append(own.values, np.nan)[find(own.cells, cells)]
    studied = find(choices.task.cells(choices.dataset, choices.setting), cells) >= 0
    return np.where(studied, np.nan_to_num(labels), np.nan)


def _predicted(trained: Trained, known: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The model's values, and which cells are unlike any in training."""
    seen = trained.fitted.inputs(known[uncertainty.references(known)])
    strange = uncertainty.Strangeness(seen) if seen.shape[1] else lambda inputs: np.zeros(len(inputs), bool)
    parts = [(trained.output(inputs), strange(inputs)) for inputs in trained.chunks(cells)]
    values, unusual = map(np.concatenate, zip(*parts, strict=True))
    return values, unusual & (find(np.sort(known), cells) < 0)


def _uncovered(refit: Refit, cells: np.ndarray) -> np.ndarray:
    return np.logical_or.reduce([np.zeros(len(cells), bool), *(~each.covers(cells) for each in refit.embeddings)])


def _of_numbers(
    held: uncertainty.OutOfFold, cells: np.ndarray, predicted: np.ndarray, labels: np.ndarray, distance_m: np.ndarray
) -> tuple[dict[str, Any], dict[str, Any]]:
    if held.truth.min() >= 0:
        predicted, held = predicted.clip(0), replace(held, predicted=held.predicted.clip(0))
    low, high = held.crossed(lambda rest, own: uncertainty.Intervals(rest)(own.cells, own.predicted, own.distance_m)).T
    hits = (low <= held.truth) & (held.truth <= high)
    figures = {
        "coverage": float(hits.mean()),
        "by_distance": uncertainty.by_distance(held.distance_m, hits, high - low),
    }
    low, high = uncertainty.Intervals(held)(cells, predicted, distance_m).T
    return {"prediction": predicted, "low": low, "high": high, "label": labels}, figures


def _of_classes(
    held: uncertainty.OutOfFold, scores: np.ndarray, labels: np.ndarray, classes: list[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    chances, names = uncertainty.Chances(held)(scores), np.array([*classes, None], object)
    hits = held.crossed(lambda rest, own: uncertainty.Chances(rest)(own.predicted)).argmax(axis=1) == held.truth
    columns = {"prediction": pd.array(names[chances.argmax(axis=1)], "str"), "probability": chances.max(axis=1)}
    columns |= {f"p({name})": chances[:, place] for place, name in enumerate(classes)}
    columns["label"] = pd.array(names[np.nan_to_num(labels, nan=-1).astype(int)], "str")
    return columns, {
        "coverage": float(hits.mean()),
        "by_distance": uncertainty.by_distance(held.distance_m, hits, None),
    }
