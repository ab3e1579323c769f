"""Our embedders, and kriged labels, as a step of a scikit-learn pipeline."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from obsr_core.datasets.polygons import KEY_RESOLUTION
from obsr_core.embedders.portable import PortableEmbedder
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import checked_resolution, latlon_to_cells
from obsr_core.ingest.map_features import features_from
from obsr_core.jobs.threads import single_threaded
from obsr_core.models.kriging import Surface
from obsr_core.readers.addresses import read_addresses
from obsr_core.readers.options import read_options

_FEWEST_LABELS = 10


class LocationFeatures(TransformerMixin, BaseEstimator):
    """Turn `lat` and `lon` into the vector of the cell around them and, if asked, into kriged labels.

    Its columns are fixed by `fit`. It serves any position, and gives NaN for a row that has none.

    Parameters
    ----------
    embedder
        The name of one of our embedders, or None for no vectors.
    resolution
        The H3 resolution of the cells.
    features
        For an embedder that reads the map: a dataset that has map features, or an OpenStreetMap file.
    nearby_labels
        Add the labels around each position, kriged. `fit_transform` keeps each row's own label out. Labels that are
        text or booleans are classes, and get a column each.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"lat": [41.15, 41.16], "lon": [-8.61, -8.62]})
    >>> obsr.LocationFeatures().fit_transform(rows).shape
    (2, 108)
    """

    def __init__(
        self, embedder: str | None = "location", resolution: int = 9, features: Any = None, nearby_labels: bool = False
    ) -> None:
        self.embedder = embedder
        self.resolution = resolution
        self.features = features
        self.nearby_labels = nearby_labels

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a frame with positions, or an array of latitudes and longitudes."""
        if not (self.embedder or self.nearby_labels):
            raise ObsrError("LocationFeatures needs an embedder, or nearby_labels=True.")
        lat, lon, placed = _positions(X)
        if not placed.any():
            raise ObsrError("No row has a usable position.")
        self.n_features_in_ = np.shape(X)[1]
        self.embedder_ = None
        self.surface_ = None
        self.columns_: list[str] = []
        if self.embedder:
            cells = np.unique(latlon_to_cells(lat, lon, checked_resolution(self.resolution)))
            shapes = None if self.features is None else features_from(self.features, cells)
            self.embedder_ = PortableEmbedder(self.embedder, cells, shapes)
            self.columns_ += self.embedder_.columns
        if self.nearby_labels:
            labels, names = _label_columns(y, placed)
            with single_threaded():
                self.surface_ = Surface.fit(latlon_to_cells(lat, lon, KEY_RESOLUTION), np.ones(len(lat)), labels)
            self.columns_ += names
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the features of any positions."""
        check_is_fitted(self)
        return self._features(X, are_own_rows=False)

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and return the rows' features. Unlike `fit` and then `transform`, no row sees its own label."""
        return self.fit(X, y)._features(X, are_own_rows=True)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns."""
        check_is_fitted(self)
        return np.array(self.columns_, object)

    def _features(self, rows: Any, are_own_rows: bool) -> np.ndarray:
        lat, lon, placed = _positions(rows)
        features = np.full((len(placed), len(self.columns_)), np.nan)
        parts = []
        if not placed.any():
            return features
        if self.embedder_:
            parts.append(self.embedder_.vectors(latlon_to_cells(lat, lon, self.embedder_.resolution)))
        if self.surface_:
            with single_threaded():
                keys = latlon_to_cells(lat, lon, KEY_RESOLUTION)
                parts.append((self.surface_.left_out() if are_own_rows else self.surface_.at(keys))[0])
        features[placed] = np.hstack(parts)
        return features


def _positions(rows: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the latitudes and longitudes of the rows that have a position, and a mask of those rows."""
    if not isinstance(rows, pd.DataFrame):
        if np.ndim(rows) != 2 or np.shape(rows)[1] != 2:
            raise ObsrError("LocationFeatures takes a frame with lat and lon, or an array of those two columns.")
        rows = pd.DataFrame(np.asarray(rows), columns=["lat", "lon"])
    addresses = read_addresses(rows, [], read_options())
    placed = ~np.isnan(addresses.lat)
    return addresses.lat[placed], addresses.lon[placed], placed


def _label_columns(y: Any, placed: np.ndarray) -> tuple[np.ndarray, list[str]]:
    if y is None or np.size(y) != len(placed):
        raise ObsrError("nearby_labels needs one label for each row. Give them to `fit` as y.")
    labels = pd.Series(np.ravel(y)).infer_objects()[placed]
    if len(labels) < _FEWEST_LABELS or labels.isna().any() or labels.isin([np.inf, -np.inf]).any():
        raise ObsrError(f"nearby_labels needs {_FEWEST_LABELS} labels or more, and none of them may be missing.")
    if pd.api.types.is_any_real_numeric_dtype(labels):
        return labels.to_numpy(float)[:, None], ["nearby_labels"]
    classes = pd.get_dummies(labels, prefix="nearby_labels", dtype=float)
    return classes.to_numpy(), list(classes)
