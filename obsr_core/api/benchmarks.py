"""Judging embeddings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from obsr_core.api.common import File, as_list, warn
from obsr_core.api.summaries import Summary
from obsr_core.options.keywords import takes_options
from obsr_core.options.runs import BenchmarkOptions


@takes_options
def benchmark(
    datasets: str | Sequence[str] = (),
    *,
    suite: str | None = None,
    embedders: Sequence[Any] | Mapping[str, Any] = (),
    embedding: File | pd.DataFrame | Sequence[File | pd.DataFrame] = (),
    config: File | None = None,
    out: File | None = None,
    param: Mapping[str, Any] | None = None,
    target: str | Sequence[str] = (),
    model: Any = None,
    splits: str | Sequence[str] = (),
    folds: int | None = None,
    train_fraction: float | Sequence[float] = (),
    train_on: str | None = None,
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
    embedders
        What `run` takes as `embedder`, and paths or frames. As a dict, it names your own.
    embedding
        Files or frames of your own, each judged by itself.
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

    named = embedders.items() if isinstance(embedders, Mapping) else [(None, each) for each in as_list(embedders)]
    reading = options.get("shapes"), options.get("on"), options.get("missing")
    fields, objects = entrants.sorted_out(named, as_list(embedding), *reading)
    estimator = None if isinstance(model, str) else model
    fields |= recipes.fields_of(as_list(datasets), as_list(target), options) | {
        "suite": suite,
        "param": param,
        "model": model if estimator is None else None,
        "splits": as_list(splits),
        "folds": folds,
        "train_fraction": as_list(train_fraction),
        "train_on": train_on,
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
