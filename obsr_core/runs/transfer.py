"""Training on one dataset and testing on another."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from obsr_core.datasets.other_targets import open_target
from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.features.store import MapFeatures
from obsr_core.items.base import LEFT_OUT, TRAIN, Items
from obsr_core.items.setting import Setting
from obsr_core.splits.sides import FEWEST_ITEMS, with_validation
from obsr_core.tasks.folds import Fold
from obsr_core.tasks.registry import TASKS
from obsr_core.tasks.setting_up import choose_setting


@dataclass(frozen=True)
class Source:
    """The dataset whose labels a model learns from."""

    dataset: Dataset
    setting: Setting
    features: MapFeatures | None = None


def choose_source(name: str, dataset: Dataset, setting: Setting) -> Source:
    """Return the dataset to train on, if its labels are of the same kind as those that are tested."""
    if name == dataset.name:
        raise ObsrError(f"--train-on names another dataset than {name}. Leave it out to train on its own labels.")
    other = open_target(name, dataset.target)
    task = TASKS[setting.task]
    refusal = f"A model that is trained on {name} cannot be tested on {dataset.name}:"
    if other.kind != dataset.kind:
        raise ObsrError(f"{refusal} one holds {other.kind}, and the other {dataset.kind}.")

    given = {option: value for option, value in setting.variants.items() if option in (*task.options, "where")}
    given |= {"resolution": setting.resolution, "seed": setting.split_seed}
    if task.suits(other):
        given["task"] = task.name
    other_setting = choose_setting(other, given)
    other_task = TASKS[other_setting.task]

    measure, unit = task.target(dataset)
    other_measure, other_unit = other_task.target(other)
    if (other_task.predicts, other_task.counts) != (task.predicts, task.counts):
        raise ObsrError(f"{refusal} “{other_measure}” and “{measure}” are labels of different kinds.")
    if unit and other_unit and unit != other_unit:
        raise ObsrError(f"{refusal} one is in {other_unit}, and the other in {unit}.")
    if dataset.classes and len(set(dataset.classes) & set(other.classes)) < 2:
        raise ObsrError(f"{refusal} they share fewer than two classes. {name} has {listing(other.classes)}.")
    return Source(other, other_setting)


def source_fold(source: Source, tested: Items) -> tuple[Fold[Any], list[str]]:
    """Return the source's items for training, and warnings about those that had to be left out."""
    name = source.dataset.name
    items = TASKS[source.setting.task].items(source.dataset, source.setting)
    unfit = items.overlap_with(tested)
    if items.classes:
        items = _in_classes_of(tested, items)
        unfit["have a class that is not tested"] = items.labels < 0
    usable = items.usable
    warnings = []
    for reason, rows in unfit.items():
        usable = usable & ~rows
        if rows.any():
            warnings.append(
                f"{rows.sum():,} of the {len(items):,} places of {name} {reason}, so they were left out of training."
            )
    if usable.sum() < FEWEST_ITEMS:
        raise ObsrError(" ".join([f"{name} has too little to train on.", *warnings]))
    return without_test_side(items, source.setting, usable), warnings


def without_test_side(items: Items, setting: Setting, used: np.ndarray) -> Fold[Any]:
    """Return a fold in which all the used items are for training and validation."""
    sides = np.where(used, TRAIN, LEFT_OUT)
    sides = with_validation(sides, items.keys, items.labels, setting.split_seed, by_class=bool(items.classes))
    return Fold(setting=setting, items=items, sides=sides, scale=TASKS[setting.task].scale(items.labels[used]))


def _in_classes_of(tested: Items, items: Items) -> Items:
    """Return the items with the tested classes' indices as their labels, and -1 for any other class."""
    indices = np.array([tested.classes.index(each) if each in tested.classes else -1 for each in items.classes])
    return replace(items, labels=indices[items.labels.astype(int)].astype(float), classes=tested.classes)
