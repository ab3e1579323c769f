"""A recipe tested on labels that it has not seen, at the distances at which it is to be used."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from obsr_core.items.places import nearest_m
from obsr_core.jobs import progress
from obsr_core.jobs.threads import single_threaded
from obsr_core.mapping.calibration import Calibration
from obsr_core.mapping.far_folds import matching_folds
from obsr_core.mapping.intervals import Intervals, Margins, PastErrors, widened
from obsr_core.mapping.refitting import FOLDS, Refit

# Random folds do for a map unless this share of its cells lies further from a label than nearly all of their tests.
_MOST_BEYOND = 0.25
_NEARLY_ALL = 0.95
# The cells of one ring are nearly, but not exactly, equally far away.
RING_SLACK = 1.12


@dataclass(frozen=True, kw_only=True)
class Tests:
    """Labelled places, fold by fold, as predicted by a model that had not seen them. Far folds test each again."""

    rows: np.ndarray
    fold: np.ndarray
    predicted: np.ndarray
    kriged: np.ndarray
    # To the nearest label that its model had.
    distance_m: np.ndarray
    farness: np.ndarray
    ends_of_kriging: np.ndarray

    @classmethod
    def joined(cls, parts: list[Tests]) -> Tests:
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})

    def crosswise(self, calibrated: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """Return each fold's result under a calibration on the others, since one always looks right on its own tests.

        `calibrated` takes masks of the tests to learn from and to answer for.
        """
        results = []
        for fold in np.unique(self.fold):
            own = self.fold == fold
            results.append(calibrated(~np.isin(self.rows, self.rows[own]), own))
        return np.concatenate(results)


@dataclass(frozen=True, kw_only=True)
class Checked:
    """What the tests teach, and how each of them went."""

    trust: Intervals | Calibration
    distance_m: np.ndarray
    # The size of the model's error and of kriging's. For classes it is one where they are wrong.
    errors: np.ndarray
    errors_of_kriging: np.ndarray
    # Whether the interval, or the class, was right.
    hits: np.ndarray
    widths: np.ndarray | None


def check(refit: Refit, mapped_m: np.ndarray | None) -> Checked:
    """`mapped_m` is how far each cell of the map lies from a label. Without it, new places are like the known ones."""
    tests = _tested(refit, refit.random_folds(), 0)
    if mapped_m is not None:
        reach_m = RING_SLACK * np.quantile(tests.distance_m, _NEARLY_ALL)
        beyond_m = mapped_m[mapped_m > reach_m]
        is_needed = len(beyond_m) > _MOST_BEYOND * len(mapped_m)
        far_folds = matching_folds(refit.places.keys, beyond_m, FOLDS) if is_needed else None
        if far_folds is not None:
            tests = Tests.joined([tests, _tested(refit, far_folds, FOLDS)])
    progress.stage("Working out how sure it is")
    with single_threaded():
        return _of_classes(refit, tests) if refit.places.classes else _of_numbers(refit, tests)


def _tested(refit: Refit, fold_of: np.ndarray, first_number: int) -> Tests:
    parts = []
    for number in np.unique(fold_of):
        progress.stage(f"Training on {'far ' * bool(first_number)}fold {number + 1} of {FOLDS}")
        rows = np.flatnonzero(fold_of == number)
        model = refit.trained_on(fold_of != number)
        tested = refit.places.take(rows).hidden()
        kriged = model.fallback.predict(tested)
        part = Tests(
            rows=rows,
            fold=np.full(len(rows), first_number + number),
            predicted=model.predict(tested),
            kriged=kriged.clip(0) if model.never_negative else kriged,
            distance_m=nearest_m(refit.places.keys[fold_of != number], tested.keys),
            farness=model.fallback.farness(tested),
            ends_of_kriging=model.far_ends(tested),
        )
        parts.append(part)
    return Tests.joined(parts)


def _of_numbers(refit: Refit, tests: Tests) -> Checked:
    places = refit.places
    truth = places.labels[tests.rows]
    errors = truth - tests.predicted
    # The random folds come first, and test each place once.
    past = PastErrors.of(places, tests.predicted[np.argsort(tests.rows[: len(places)])])

    def signs_of(fold: int) -> np.ndarray:
        own = tests.fold == fold
        others = ~np.isin(np.arange(len(places)), tests.rows[own])
        return past.among(others).signs(places.take(tests.rows[own]), tests.predicted[own])

    signs = np.vstack([signs_of(fold) for fold in np.unique(tests.fold)])
    margins = tests.crosswise(lambda others, own: Margins.fit(signs[others], errors[others]).at(signs[own]))
    ends = tests.predicted[:, None] + margins
    if refit.goes_by_position:
        ends = widened(ends, tests.ends_of_kriging, tests.farness)
    low, high = (ends.clip(0) if past.least >= 0 else ends).T
    return Checked(
        trust=Intervals(past, Margins.fit(signs, errors), Margins.fit(signs, errors, places.points[tests.rows])),
        distance_m=tests.distance_m,
        errors=np.abs(errors),
        errors_of_kriging=np.abs(truth - tests.kriged),
        hits=(low <= truth) & (truth <= high),
        widths=high - low,
    )


def _of_classes(refit: Refit, tests: Tests) -> Checked:
    truth = refit.places.labels[tests.rows]

    def calibrated(others: np.ndarray, own: np.ndarray) -> np.ndarray:
        calibration = Calibration.fit(tests.predicted[others], tests.farness[others], truth[others])
        return calibration.probabilities(tests.predicted[own], tests.farness[own])

    hits = tests.crosswise(calibrated).argmax(axis=1) == truth
    return Checked(
        trust=Calibration.fit(tests.predicted, tests.farness, truth),
        distance_m=tests.distance_m,
        errors=~hits,
        errors_of_kriging=tests.kriged.argmax(axis=1) != truth,
        hits=hits,
        widths=None,
    )
