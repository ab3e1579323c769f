"""Judging embeddings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from obsr_core.api.common import File, as_list, warn
from obsr_core.api.summaries import Summary
from obsr_core.errors import ObsrError
from obsr_core.options.keywords import takes_options
from obsr_core.options.runs import BenchmarkOptions


@takes_options
def benchmark(
    datasets: str | Sequence[str] = (),
    *,
    suite: str | None = None,
    protocol: str | None = None,
    embedders: Sequence[Any] | Mapping[str, Any] = (),
    embedding: File | pd.DataFrame | Sequence[File | pd.DataFrame] | Mapping[str, Any] = (),
    config: File | None = None,
    out: File | None = None,
    param: Mapping[str, Any] | None = None,
    target: str | Sequence[str] = (),
    model: Any = None,
    splits: str | Sequence[str] = (),
    folds: int | None = None,
    train_fraction: float | Sequence[float] = (),
    train_on: str | None = None,
    metric: str | None = None,
    gain_over: str | None = None,
    replicates: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    **options: Unpack[BenchmarkOptions],
) -> pd.Series:
    """Return the `answer` in words to whether embeddings are really better, and frames such as `scores` and `ranking`.

    Parameters
    ----------
    datasets
        Their names. With neither these nor a suite, the built-in suite is used.
    suite
        builtin, obsr or cityrep.
    protocol
        cityrep scores its cities as CityRep does, beside its published models. Default: our own.
    embedders
        What `run` takes as `embedder`, and paths or frames. As a dict, it names your own. Those
        names can be joined, as in "mine+theirs".
    embedding
        Files or frames of your own, each judged by itself. As a dict, or as NAME=FILE, it names them.
    config
        A TOML file, such as a report's. Keywords overrule it.
    out
        A folder for the report: HTML, LaTeX, PDF, CSV and TOML.
    param
        Embedders' parameters, as in {"hex2vec.dimensions": [8, 16]}. Each value gives an entrant.
    target
        Targets of the named datasets.
    model
        The probe: a name, or a scikit-learn estimator. Default: ridge; for trips, boosted or lstm.
    splits
        Default: cells and blocks, or trips.
    folds
        Default: 5.
    train_fraction
        Shares of the labels, for a curve over them.
    train_on
        A dataset to train on, for a test of transfer to the others.
    metric
        What to judge by, such as r2 or mae. Default: each task's own headline.
    gain_over
        The name of an embedding. What each other one adds to it is tested too.
    replicates
        How many seeds our trained embedders get, such as hex2vec.
    jobs
        How many local processes to use.
    scheduler
        The address of a Dask scheduler, as in tcp://host:8786.
    **options

    Examples
    --------
    >>> found = obsr.benchmark("chicago_shootings", embedders=["location", "count"], splits="cells")
    >>> sorted(found["ranking"]["embedder"])
    ['count', 'location']
    """
    from obsr_core.benchmarks import entrants, recipes
    from obsr_core.benchmarks.running import run_benchmark
    from obsr_core.reports.files import check_folder, write_report

    reading = options.get("shapes"), options.get("on"), options.get("missing")
    fields, objects = entrants.sorted_out(_named(embedders), _named(embedding), *reading)
    estimator = None if isinstance(model, str) else model
    fields |= recipes.fields_of(as_list(datasets), as_list(target), options) | {
        "suite": suite,
        "protocol": protocol,
        "param": param,
        "model": model if estimator is None else None,
        "splits": as_list(splits),
        "folds": folds,
        "train_fraction": as_list(train_fraction),
        "train_on": train_on,
        "metric": metric,
        "gain_over": gain_over,
        "replicates": replicates,
    }
    recipe = recipes.recipe_of(fields, Path(config) if config else None)
    if out:
        check_folder(Path(out))
    findings = run_benchmark(recipe, objects, estimator, jobs, scheduler)
    if out:
        write_report(findings, Path(out))
    warn(findings.warnings)
    warn(f"{gap.dataset} failed: {gap.reason}" for gap in findings.failed)
    frames = findings.frames()
    figures = frames["scores"][["dataset", "target", "split", "embedder", "metric", "value", "floor", "mark"]]
    return Summary.of({"id": findings.id, "answer": " ".join(findings.answer), **frames}, findings.answer, figures)


def _named(things: Any) -> list[tuple[str | None, Any]]:
    return list(things.items()) if isinstance(things, Mapping) else [(None, thing) for thing in as_list(things)]


def replicates(*embeddings: Any) -> Any:
    """Return several seeds of one method as one entrant, for a dict of `benchmark`'s `embedders` or `embedding`.

    Its score is their mean, and a verdict on it holds over both places and seeds.

    Parameters
    ----------
    *embeddings
        Files, frames, functions or objects, one for each seed.

    Examples
    --------
    >>> import numpy as np
    >>> def waves(seed):
    ...     directions = np.random.default_rng(seed).normal(0, 30, (2, 8))
    ...     return lambda lat, lon: np.sin(np.column_stack([lat, lon]) @ directions)
    >>> mine = obsr.replicates(waves(0), waves(1), waves(2))
    >>> found = obsr.benchmark("chicago_shootings", embedders={"waves": mine}, splits="cells", folds=2)
    >>> found["scores"]["replicates"].tolist()
    [3]
    """
    from obsr_core.benchmarks.entrants import Replicates

    if not embeddings:
        raise ObsrError("Give `replicates` an embedding for each seed.")
    return Replicates(embeddings)
