"""A stored run's recipe for fitting again. It is refused where the result would be of something else."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from obsr_core.datasets.other_targets import open_target
from obsr_core.embedders import store
from obsr_core.embedders.base import Embedding
from obsr_core.embedders.identity import MISSING
from obsr_core.embedders.opening import open_embedder
from obsr_core.errors import ObsrError
from obsr_core.models.estimators import as_model
from obsr_core.readers.no_data import as_words
from obsr_core.runs import own_vectors
from obsr_core.runs.choices import Choices, resolve
from obsr_core.runs.record import Record
from obsr_core.runs.request import Request


def choices_of(
    run: Record, sources: Sequence[Any] = (), missing: Any = None, estimator: Any = None, **changes: Any
) -> Choices:
    """Return the run's choices, if its data, map features and methods are still the ones that it was made with.

    `sources` are the user's files or objects again, which can cover more cells than the vectors that the run stored.
    `estimator` is the user's model again, since a run does not store one.
    """
    request = _with_estimator(run, estimator)
    dataset = open_target(run.dataset, run.target_column)
    if dataset.fingerprint != run.fingerprints.data:
        # Another target can mean another task.
        again = request if run.task_spec.suits(dataset) else request.but(task=None)
        raise ObsrError(
            f"{run.dataset} now holds other data or another target than the run {run.id} was made on. "
            f"Make a new run, and use that: {again.command()}"
        )
    change = _change_since(run, resolve(request))
    if change:
        raise ObsrError(
            f"{change} since the run {run.id} was made, so the result would not be that run's. "
            f"Make a new run, and use that: {request.command()}"
        )
    if missing is not None and not sources:
        raise ObsrError("--missing says what stands for no data in an embedding. Name that with --embedding.")
    if sources:
        request = _with_sources(request, run, sources, missing)
        _check_same_vectors(run, resolve(request))
    return resolve(request.but(**changes))


def _with_estimator(run: Record, estimator: Any) -> Request:
    if run.submitted:
        raise ObsrError(f"The predictions of the run {run.id} were made elsewhere, so no model can be fitted again.")
    if run.our_model and estimator is None:
        return run.request()
    if run.our_model:
        raise ObsrError(f"The run {run.id} has the model {run.model}. Leave `model` out, or make a run with yours.")
    if estimator is None:
        raise ObsrError(
            f"The model of the run {run.id} is not one of ours, and a run does not store it. "
            f"Give it again in Python: obsr.predict({run.id!r}, model={run.model_parameters})."
        )
    given = as_model(estimator, run.task_spec).parameters
    if given != run.model_parameters:
        raise ObsrError(f"The run {run.id} was made with {run.model_parameters}, not {given}. Give the same model.")
    return run.request().but(model=estimator)


def _change_since(run: Record, choices: Choices) -> str | None:
    if choices.model.version != run.model_version:
        return f"The model {run.model} has got a new version"
    for part, stored in zip(choices.parts, run.parts, strict=True):
        if part.identity.version != stored.version:
            return f"The embedder {stored.label} has got a new version"
    if choices.tags and choices.features and choices.features.fingerprint != run.fingerprints.source:
        return f"The map features of {run.dataset} have changed"
    return None


def _with_sources(request: Request, run: Record, sources: Sequence[Any], missing: Any) -> Request:
    count = sum(bool(part.embedding) for part in run.parts)
    if len(sources) != count:
        raise ObsrError(f"--embedding is given once for each embedding of yours in the run, and {run.id} has {count}.")
    # Unless the user says otherwise, no data is what it was in the run.
    of_run = [part.parameters.get(MISSING, "").split() for part in run.parts if part.embedding]
    opened = (
        open_embedder(source, None, as_words(missing) or own) for source, own in zip(sources, of_run, strict=True)
    )
    return request.but(embedding=None, embedder=[next(opened) if part.embedding else part.label for part in run.parts])


def _check_same_vectors(run: Record, choices: Choices) -> None:
    """Judge each source on the run's own area, since an embedder that is fitted gives other vectors on a wider one."""
    for part, stored in zip(choices.parts, run.parts, strict=True):
        if not stored.embedding:
            continue
        given, _ = own_vectors.screened_vectors(choices, part)
        if not _agree(store.load_stored(stored.embedding), given):
            raise ObsrError(
                f"This embedding is not the one that the run {run.id} used, {stored.label}: their vectors differ on "
                "the cells that both have. Give the run's own, or make a new run with this one."
            )


def _agree(original: Embedding, given: Embedding) -> bool:
    shared, rows, given_rows = np.intersect1d(original.cells, given.cells, return_indices=True)
    if not len(shared) or len(original.columns) != len(given.columns):
        return False
    first = original.rows(rows)
    # A file that was saved again may have lost its last digits.
    tolerance = 0.01 * np.nan_to_num(first).std(axis=0) + 1e-6
    return bool(np.isclose(first, given.rows(given_rows), rtol=1e-5, atol=tolerance, equal_nan=True).all())
