"""Training and scoring."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from obsr_core.api import summaries
from obsr_core.api.common import File, as_list, warn
from obsr_core.options.keywords import takes_options
from obsr_core.options.runs import RunOptions, ScoreOptions
from obsr_core.results import titles
from obsr_core.runs import running, store, submissions, sweeps
from obsr_core.runs.request import Request


@takes_options
def run(name: str, **options: Unpack[RunOptions]) -> pd.Series:
    """Return the id, settings, metrics and `verdict` of a model that is trained and scored, or of its stored run.

    Parameters
    ----------
    name
        A dataset.
    **options

    Examples
    --------
    >>> result = obsr.run("chicago_shootings", embedder="count", model="ridge")
    >>> result["model"], bool(result["r2"] > 0)
    ('ridge', True)
    """
    stored = running.run(Request(name, **options))
    warn(stored.warnings)
    return summaries.of_run(stored)


@takes_options
def score(name: str, predictions: File | pd.DataFrame, **options: Unpack[ScoreOptions]) -> pd.Series:
    """Return the result of predictions that were made elsewhere, as `run` does, and store them as a run.

    Parameters
    ----------
    name
        A dataset.
    predictions
        A file or frame with the columns `id` and `prediction`, for the test side of `get_split`.
    **options

    Examples
    --------
    >>> test = obsr.get_split("brussels_airbnb").query("side == 'test'")
    >>> obsr.score("brussels_airbnb", test.assign(prediction=test["label"] + 2), label="two more")["mae"]
    2.0
    """
    request = Request(name, **options)
    if isinstance(predictions, pd.DataFrame):
        stored = submissions.score_frame(request, predictions)
    else:
        stored = submissions.score_file(request, Path(predictions))
    warn(stored.warnings)
    return summaries.of_run(stored)


@takes_options
def sweep(
    datasets: Sequence[str],
    *,
    embedders: Sequence[Any] = (),
    models: Sequence[Any] = (),
    resolutions: Sequence[int] = (),
    seeds: Sequence[int] = (),
    splits: Sequence[str] = (),
    tasks: Sequence[str] = (),
    jobs: int = 1,
    scheduler: str | None = None,
    **options: Unpack[RunOptions],
) -> pd.DataFrame:
    """Return a row for each combination's run, and make those that are not stored yet. A failed run is a warning.

    An option goes to those runs that it applies to. A `param` with a list of values gives a run for each.

    Parameters
    ----------
    datasets
        Their names.
    embedders
        What `run` takes as `embedder`, and paths or frames.
    models
        What `run` takes as `model`.
    resolutions
        H3 resolutions.
    seeds
        Seeds of all randomness.
    splits
        Splits, by name.
    tasks
        Tasks, by name.
    jobs
        How many local processes to use.
    scheduler
        The address of a Dask scheduler, as in tcp://host:8786.
    **options

    Examples
    --------
    >>> sorted(obsr.sweep(["brussels_airbnb"], models=["mean"], splits=["cells", "blocks"])["split"])
    ['blocks', 'cells']
    """
    base = Request("", **options)
    given = {
        "dataset": datasets,
        "task": tasks,
        "split": splits,
        "embedder": embedders,
        "model": models,
        "resolution": resolutions,
        "seed": seeds,
    }
    axes = {name: as_list(values) for name, values in given.items()}
    warn(f"`{name}` was not used, since `{name}s` is given." for name in base.given if axes.get(name))
    outcome = sweeps.sweep(sweeps.grid(base, **axes), jobs, scheduler)
    warn(outcome.warnings)
    warn(f"{failure['command']} failed: {failure['error']}" for failure in outcome.failed)
    return titles.as_frame(map(store.open_run, [*outcome.skipped, *outcome.computed]))
