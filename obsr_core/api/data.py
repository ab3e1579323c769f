"""Bringing datasets in."""

from dataclasses import asdict
from pathlib import Path
from typing import Unpack

import pandas as pd

from obsr_core.api.common import File
from obsr_core.ingest import inventory
from obsr_core.options.imports import ImportOptions
from obsr_core.options.keywords import takes_options
from obsr_core.storage import workspace


def list_datasets() -> pd.DataFrame:
    """Return a row for every dataset that is ready or can be downloaded.

    Examples
    --------
    >>> datasets = obsr.list_datasets().set_index("name")
    >>> bool(datasets.loc["king_county", "ready"])
    True
    """
    return pd.DataFrame(inventory.overview())


@takes_options
def import_dataset(
    name: str, *sources: File | pd.DataFrame, replace: bool = False, **options: Unpack[ImportOptions]
) -> pd.Series:
    """Import files, folders or frames, and return a report of what was kept and dropped.

    Parameters
    ----------
    name
        One of the paper's datasets, or a name of your own.
    *sources
        Files, archives, folders or frames. Their rows are joined.
    replace
        Replace a dataset of the same name.
    **options

    Examples
    --------
    >>> sales = pd.DataFrame({"lat": [52.37, 52.38], "lon": [4.89, 4.90], "price": [410, 385]})
    >>> obsr.import_dataset("sales", sales, target="price")["rows"]
    2
    """
    with workspace.scratch() as scratch:
        paths = []
        for number, source in enumerate(sources, 1):
            if isinstance(source, pd.DataFrame):
                paths.append(scratch / f"frame {number}.parquet")
                source.rename(columns=str).to_parquet(paths[-1])
            else:
                paths.append(Path(source))
        return pd.Series(asdict(inventory.import_files(name, paths, options, replace)))


def download(name: str, *, replace: bool = False) -> pd.Series:
    """Fetch a city of CityRep, or one of the paper's seven datasets with its authors' split, and return a report.

    Parameters
    ----------
    name
        A dataset that `list_datasets` offers.
    replace
        Fetch it anew, where it is here already.

    Examples
    --------
    >>> obsr.download("nowhere")
    Traceback (most recent call last):
    obsr_core.errors.ObsrError: ...
    """
    from obsr_core.ingest.downloads import download_dataset

    return pd.Series(asdict(download_dataset(name, replace)))


def attach_features(name: str, *paths: File, add: bool = False) -> pd.Series:
    """Attach OpenStreetMap features to a dataset, and return a report of what they cover.

    Parameters
    ----------
    name
        A dataset.
    *paths
        Extracts or vector files. With none, the features are downloaded.
    add
        Keep the features that are there already.

    Examples
    --------
    >>> obsr.get_features("chicago_shootings").head(50).to_parquet("features.parquet")
    >>> obsr.attach_features("chicago_simulated_trips", "features.parquet")["features"] > 0
    True
    """
    from obsr_core.ingest.downloads import download_features

    if paths:
        return pd.Series(asdict(inventory.attach_files(name, [Path(path) for path in paths], add)))
    return pd.Series(asdict(download_features(name, add)))
