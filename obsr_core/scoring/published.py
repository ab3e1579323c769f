"""The figures of the paper's Tables 2 to 6, in plain units. They come from other splits and map extracts than ours."""

from functools import cache
from importlib.resources import files

import pandas as pd

EMBEDDERS = ("hex2vec", "geovex", "count", "contextual")
# Entries whose MSE is not the square of the RMSE printed beneath it.
INCONSISTENT = {("airbnb", 10, "contextual", "mse"), ("philadelphia_crime", 10, "contextual", "mse")}


@cache
def _read_figures() -> pd.DataFrame:
    with files(__package__).joinpath("published.csv").open("rb") as file:
        return pd.read_csv(file)


def published(dataset: str, task: str) -> pd.DataFrame:
    """Return the paper's figures for a dataset and task: table, resolution, embedder, metric and value."""
    figures = _read_figures()
    matches = (figures["dataset"] == dataset) & (figures["task"] == task)
    return figures[matches].drop(columns=["dataset", "task"])
