"""A user's scikit-learn estimator as a probe."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from obsr_core.errors import ObsrError
from obsr_core.items.places import Places
from obsr_core.models.base import Model, TrainingData
from obsr_core.models.places import FittedOnPlaces
from obsr_core.models.registry import models_for
from obsr_core.tasks.base import Predicts, Task


def as_model(estimator: Any, task: Task) -> Model:
    from sklearn import config_context
    from sklearn.base import clone

    _check(estimator, task)
    with config_context(print_changed_only=True):
        # A function's address differs from one process to the next.
        written = re.sub(r" at 0x\w+", "", " ".join(repr(estimator).split()))
    name = type(estimator).__name__.lower()
    return Model(
        name=f"my_{name}" if name in models_for(task) else name,
        title=written,
        summary="A scikit-learn estimator. Sees the embedding only.",
        predicts=task.predicts,
        # A copy that is not fitted, so that nothing it has learned elsewhere comes along.
        fit=partial(_fit, clone(estimator)),
        parameters=written,
    )


def _check(estimator: Any, task: Task) -> None:
    from sklearn.base import is_classifier

    has_methods = all(callable(getattr(estimator, name, None)) for name in ("fit", "predict", "get_params"))
    if isinstance(estimator, type) or not has_methods:
        raise ObsrError("`model` is a model's name, or a scikit-learn estimator such as KNeighborsRegressor(10).")
    if task.predicts not in (Predicts.NUMBER, Predicts.CLASS):
        raise ObsrError(f"A scikit-learn estimator predicts for places, and the task {task.name} is about trips.")
    if not hasattr(estimator, "__sklearn_tags__"):
        return
    kind = type(estimator).__name__
    if is_classifier(estimator) and task.predicts == Predicts.NUMBER:
        raise ObsrError(f"{kind} is a classifier, and the task {task.name} asks for a number. Give a regressor.")
    if not is_classifier(estimator) and task.predicts == Predicts.CLASS:
        raise ObsrError(f"{kind} is no classifier, and the task {task.name} asks for a class. Give a classifier.")


@dataclass(frozen=True, kw_only=True)
class FittedEstimator(FittedOnPlaces):
    estimator: Any
    class_count: int

    def output(self, inputs: np.ndarray) -> np.ndarray:
        one_hot = np.eye(self.class_count)
        if self.class_count and hasattr(self.estimator, "predict_proba"):
            # A class that training never met has no column of its own.
            return self.estimator.predict_proba(inputs) @ one_hot[self.estimator.classes_]
        values = np.asarray(self.estimator.predict(inputs), float).reshape(len(inputs))
        return one_hot[values.astype(int)] if self.class_count else values


def _fit(estimator: Any, data: TrainingData[Places]) -> FittedEstimator:
    from sklearn.base import clone

    estimator = clone(estimator)
    for name, value in estimator.get_params().items():
        if name.endswith("random_state") and value is None:
            estimator.set_params(**{name: data.seed})
    known = data.known
    estimator.fit(known.vectors(), known.labels.astype(int) if known.classes else known.labels)
    return FittedEstimator(estimator=estimator, class_count=len(known.classes))
