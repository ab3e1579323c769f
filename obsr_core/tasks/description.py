"""A dataset in numbers."""

from typing import Any

import numpy as np

from obsr_core.datasets import official, store
from obsr_core.datasets.browsing import count_rows
from obsr_core.datasets.other_targets import other_targets
from obsr_core.datasets.polygons import load_polygons
from obsr_core.datasets.trips import load_trips, occupied
from obsr_core.items.setting import Setting
from obsr_core.splits.sides import TooSmallToSplit
from obsr_core.tasks.setting_up import cautions, load_fold


def _spread(values: np.ndarray) -> dict[str, float]:
    return {"min": float(values.min()), "mean": float(values.mean()), "max": float(values.max())}


def describe(dataset: store.Dataset, setting: Setting) -> dict[str, Any]:
    where, record, entry = setting.where, dataset.record, dataset.entry
    targets = occupied(dataset, setting.resolution, where)
    about: dict[str, Any] = {
        "name": dataset.name,
        "kind": dataset.kind,
        "simulated": entry.simulated,
        "task": setting.task,
        "resolution": setting.resolution,
        "city": setting.city,
        **{key: getattr(record, key) for key in ("rows", "dropped", "notes", "bounds", "period", "cities")},
        "cells": len(targets.cells),
    }
    if dataset.has_trips:
        trips = load_trips(dataset, setting.resolution, where)
        about |= {
            "trips": len(trips.ids),
            "duration_s": _spread(trips.duration_s),
            "path_cells": _spread(trips.paths.lengths),
        }
        condition, parameters = where.sql()
        fixes = dataset.query(f"SELECT sum(len(lat))::BIGINT FROM data WHERE {condition}", parameters)
        about["rows"] = fixes[0][0].as_py()
    else:
        labels = load_polygons(dataset, where).values if dataset.has_polygons else targets.values
        about |= {"rows": count_rows(dataset, where), "other_targets": other_targets(dataset)}
        if dataset.classes:
            sizes = np.bincount(labels.astype(int), minlength=len(dataset.classes)).tolist()
            about["classes"] = dict(zip(dataset.classes, sizes, strict=True))
        else:
            about["target"] = _spread(labels)
    about["notes"] = [*about["notes"], *cautions(dataset, setting)]
    try:
        about["split"] = {"name": setting.split, **load_fold(dataset, setting).counts()}
    except TooSmallToSplit:
        about["split"] = None
    published = entry.paper_counts.get(setting.resolution)
    about["published_split"] = dict(zip(("train", "test"), published, strict=True)) if published else None
    about["official_match_rates"] = official.match_rates(dataset)
    return about
