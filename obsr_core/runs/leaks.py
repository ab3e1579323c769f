"""Whether a user's embedding holds the labels that it is tested on."""

from collections.abc import Iterable

import numpy as np
from scipy import linalg, stats

from obsr_core.items.places import Places
from obsr_core.runs.fitting import Trained
from obsr_core.runs.record import Metrics
from obsr_core.tasks.folds import Fold

# As a share of the strongest floor's squared error.
_ALL_BUT_EXACT = 0.01
# Where position alone leaves less than this share of the variance, an honest embedding can be exact too.
_LEAST_LEFT_BY_FLOORS = 0.01
_MOST_PLACES = 5000
_MOST_DIMENSIONS = 2048
_FEWEST_TESTED = 20


def unexplained_by_line(trained: Trained, fold: Fold[Places]) -> float:
    """Return the least share of the test labels' variance that a linear function of the vectors leaves.

    It is fitted with no penalty, and so finds a label that is mixed among other dimensions, whatever the run's model.
    The label's logarithm and rank are tried too. Nothing that it finds reaches a model.
    """
    covered = trained.covered(fold.items)
    known = np.flatnonzero(fold.known & covered)
    known = known[:: len(known) // _MOST_PLACES + 1]
    tested = np.flatnonzero(fold.test & covered)[:_MOST_PLACES]
    width = len(fold.items.own_names) + sum(len(standardiser.columns) for standardiser in trained.standardisers)
    if len(tested) < _FEWEST_TESTED or width >= min(len(known), _MOST_DIMENSIONS):
        return 1.0

    def design(rows: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(rows)), trained.prepared(fold.items.take(rows)).vectors()])

    training = design(known)
    products = linalg.cho_factor(training.T @ training + 1e-9 * len(known) * np.eye(width + 1))
    testing = design(tested)
    shares = [1.0]
    for labels in _forms_of_label(fold.items):
        errors = testing @ linalg.cho_solve(products, training.T @ labels[known]) - labels[tested]
        variance = labels[tested].var(axis=0).sum()
        if variance:
            shares.append(float((errors**2).mean(axis=0).sum() / variance))
    return min(shares)


def _forms_of_label(places: Places) -> list[np.ndarray]:
    labels = places.labels[:, None]
    if places.classes:
        return [places.label_columns(), labels]
    forms = [labels, stats.rankdata(labels, axis=0)]
    if labels.min() >= 0:
        forms += [np.log1p(labels), np.sqrt(labels)]
    if labels.min() > 0:
        forms.append(np.log(labels))
    return forms


def seems_to_leak(by_line: float, of_run: Metrics, of_floors: Iterable[Metrics]) -> bool:
    """Return whether held-out labels come back all but exactly, from a line or from the run's own model."""
    left_by_floors = min(_unexplained(metrics) for metrics in of_floors)
    # A small test side can be classified without fault by an honest model.
    left = min(by_line, _unexplained(of_run)) if "r2" in of_run else by_line
    return left_by_floors >= _LEAST_LEFT_BY_FLOORS and left <= _ALL_BUT_EXACT * min(left_by_floors, 1)


def _unexplained(metrics: Metrics) -> float:
    return 1 - (metrics.get("r2") or metrics.get("accuracy") or 0)
