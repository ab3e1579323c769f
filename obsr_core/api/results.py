"""Stored runs: listing, reading and comparing them."""

from dataclasses import asdict

import pandas as pd

from obsr_core.api.common import warn, with_outlines
from obsr_core.api.summaries import Summary
from obsr_core.results import comparisons, tables, titles
from obsr_core.results.eligible import board_of
from obsr_core.results.leaderboard import standings
from obsr_core.runs import store


def list_runs() -> pd.DataFrame:
    """Return a row for each stored run, newest first. A damaged run is a warning.

    Examples
    --------
    >>> result = obsr.run("brussels_airbnb", model="mean")
    >>> obsr.list_runs()["model"].tolist()
    ['mean']
    """
    runs, problems = store.list_runs()
    warn(problems)
    return titles.as_frame(runs)


def delete_run(run_id: str) -> None:
    """Remove a run from the workspace.

    Parameters
    ----------
    run_id
        Its id, or the start of it.

    Examples
    --------
    >>> obsr.delete_run(obsr.run("brussels_airbnb", model="mean")["id"])
    >>> len(obsr.list_runs())
    0
    """
    store.delete_runs([run_id])


def get_predictions(run_id: str) -> pd.DataFrame:
    """Return a run's test items with `prediction` and `truth`. Places come with their outlines.

    Parameters
    ----------
    run_id
        Its id, or the start of it.

    Examples
    --------
    >>> list(obsr.get_predictions(obsr.run("brussels_airbnb", model="mean")["id"]).columns)
    ['id', 'prediction', 'truth', 'geometry']
    """
    run = store.open_run(run_id)
    return with_outlines(tables.prediction_table(run), tables.outlines(run))


def compare(first_id: str, second_id: str, *, metric: str | None = None) -> pd.Series:
    """Return a paired comparison of two runs: the `difference`, its `interval`, the `outcome` and a `verdict`.

    Parameters
    ----------
    first_id
        The run whose score the other's is taken from.
    second_id
        A run on the same split.
    metric
        Default: the task's headline.

    Examples
    --------
    >>> nearest, mean = (obsr.run("king_county", model=model)["id"] for model in ("neighbours", "mean"))
    >>> obsr.compare(nearest, mean)["outcome"]
    'better'
    """
    comparison, sentence = comparisons.compare(store.open_run(first_id), store.open_run(second_id), metric)
    return Summary.of(asdict(comparison) | {"verdict": sentence}, [sentence], pd.DataFrame())


def leaderboard() -> pd.DataFrame:
    """Return each embedder's headline metric and rank, among those with the same data, split and model.

    `mean` covers the splits that they share. Runs that are left out are named in a warning.

    Examples
    --------
    >>> runs = obsr.sweep(["chicago_shootings"], embedders=["location", "count"], models=["ridge"])
    >>> obsr.leaderboard()["rank"].tolist()
    [1.0, 2.0]
    """
    runs, problems = store.list_runs()
    board = board_of(runs)
    warn(problems)
    warn(board.warnings())
    return standings(board.runs)
