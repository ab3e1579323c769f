"""A dataset's items, their sides and their vectors."""

from typing import Any, Unpack

import geopandas
import pandas as pd

from obsr_core.api.common import warn, with_outlines
from obsr_core.datasets.store import open_dataset
from obsr_core.features.frames import features_of
from obsr_core.grid.cells import cells_to_polygons, hex_to_cells
from obsr_core.options.keywords import takes_options
from obsr_core.options.runs import CellOptions, EmbedOptions, SplitOptions
from obsr_core.results import tables
from obsr_core.runs import running
from obsr_core.runs.choices import dataset_and_setting
from obsr_core.runs.request import Request
from obsr_core.tasks import description
from obsr_core.tasks.setting_up import load_fold


@takes_options
def describe(name: str, **options: Unpack[SplitOptions]) -> pd.Series:
    """Return a dataset's size, the spread of its target, and the sizes of its split.

    Parameters
    ----------
    name
        A dataset.
    **options

    Examples
    --------
    >>> obsr.describe("brussels_airbnb")["cells"]
    758
    """
    return pd.Series(description.describe(*dataset_and_setting(Request(name, **options))))


@takes_options
def get_cells(name: str, **options: Unpack[CellOptions]) -> geopandas.GeoDataFrame:
    """Return the cells that an embedding should cover, with `count` (points or passes) and, for points, `target`.

    Parameters
    ----------
    name
        A dataset.
    **options

    Examples
    --------
    >>> list(obsr.get_cells("brussels_airbnb").columns)
    ['cell', 'margin', 'count', 'target', 'geometry']
    """
    frame = tables.cell_table(Request(name, **options))
    return with_outlines(frame, cells_to_polygons(hex_to_cells(frame["cell"])))


def get_features(name: str) -> geopandas.GeoDataFrame:
    """Return a dataset's map features as SRAI's loaders do: a row for each, and a column for each OpenStreetMap key.

    Parameters
    ----------
    name
        A dataset that has map features.

    Examples
    --------
    >>> "amenity" in obsr.get_features("chicago_shootings")
    True
    """
    return features_of(open_dataset(name).name)


@takes_options
def get_split(name: str, **options: Unpack[SplitOptions]) -> pd.DataFrame:
    """Return every cell, polygon or trip with its side and label. Places come with their outlines.

    Parameters
    ----------
    name
        A dataset.
    **options

    Examples
    --------
    >>> obsr.get_split("brussels_airbnb")["side"].value_counts().to_dict()
    {'train': 545, 'test': 152, 'validation': 61}
    """
    dataset, setting = dataset_and_setting(Request(name, **options))
    fold = load_fold(dataset, setting)
    return with_outlines(tables.split_table(fold), fold.items.outlines(dataset))


@takes_options
def embed(name: str, embedder: Any = None, **options: Unpack[EmbedOptions]) -> pd.DataFrame:
    """Return a vector for each cell of `get_cells`, indexed by cell, before any transform.

    Parameters
    ----------
    name
        A dataset.
    embedder
        Whatever `run` takes as its `embedder`.
    **options

    Examples
    --------
    >>> len(obsr.embed("brussels_airbnb", "location"))
    758
    """
    _, embeddings, messages = running.embed(Request(name, embedder=embedder, **options))
    warn(messages)
    return tables.embedding_table(embeddings).set_index("cell")
