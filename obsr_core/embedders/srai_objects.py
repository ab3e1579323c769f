"""An SRAI embedder as it is. SRAI is imported only where the user's object asks for one of its neighbourhoods."""

import random
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

from obsr_core.embedders.base import Area, Embedding, Needs
from obsr_core.embedders.identity import Identity
from obsr_core.embedders.objects import arguments_of, identity_of, plain_parameters, read_output
from obsr_core.embedders.own import Own
from obsr_core.errors import ObsrError, listing
from obsr_core.features.frames import features_frame
from obsr_core.features.tags import stored_keys
from obsr_core.grid.cells import cells_to_cut_polygons, cells_to_hex
from obsr_core.grid.rings import with_margin
from obsr_core.storage import workspace

# Hex2Vec draws its examples from up to three rings out.
_USUAL_RINGS = 3
# Lightning would write logs and checkpoints into the working folder.
_QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False}
_OTHER_INPUTS = {
    "GTFS2VecEmbedder": "the stops of a GTFS timetable",
    "Highway2VecEmbedder": "a road network from OSMWayLoader",
    "S2VecEmbedder": "S2 cells as its regions",
}


def is_srai(thing: Any) -> bool:
    return arguments_of(getattr(thing, "transform", None))[:1] == ["regions_gdf"]


class FromSrai(Own):
    """A copy is fitted, so that the user's object is the same for each dataset. One that is fitted is used as it is."""

    needs = Needs.SHAPES

    def __init__(self, thing: Any) -> None:
        _check_can_be_fed(thing)
        self._thing = thing
        self.identity = _identity(thing)
        self.seeded = hasattr(thing, "fit") and not getattr(thing, "_is_fitted", False)
        self._rings = getattr(thing, "neighbourhood_distance", None) or getattr(thing, "_r", None) or _USUAL_RINGS
        state = "fitted on and given" if self.seeded else "given"
        self.method = f"It is an SRAI embedder, {state} the map features of these cells and {self._rings} rings around."

    @property
    def origin(self) -> Hashable:
        return id(self._thing)

    def fit(self, area: Area, seed: int) -> None:
        assert area.shapes is not None
        self._features, self._fitted = features_frame(area.shapes), self._thing
        if self.seeded:
            self._fitted = deepcopy(self._thing)
            with _seeded(seed):
                self._call(self._fitted.fit, area.cells)

    def transform(self, cells: np.ndarray) -> Embedding:
        result = self._call(self._fitted.transform, cells)
        if not isinstance(result, pd.DataFrame):
            raise ObsrError(f"The embedder {self.identity.label} should return a frame that is indexed by region_id.")
        inside = result[result.index.isin(cells_to_hex(cells).to_pylist())]
        embedding, self.notes = read_output(inside, cells, self.identity.label)
        return embedding

    def _call(self, method: Any, cells: np.ndarray) -> Any:
        cells = with_margin(cells, self._rings)
        ids = pd.Index(cells_to_hex(cells).to_pylist(), name="region_id")
        regions = geopandas.GeoDataFrame(geometry=cells_to_cut_polygons(cells), index=ids, crs="EPSG:4326")
        tree = shapely.STRtree(self._features.geometry.to_numpy())
        rows, features = tree.query(regions.geometry.to_numpy(), predicate="intersects")
        if not len(rows):
            raise ObsrError("No map feature lies in these cells. Attach an extract of their area.")
        pairs = pd.MultiIndex.from_arrays([ids[rows], self._features.index[features]])
        asked, extras = arguments_of(method), dict[str, Any]()
        if "neighbourhood" in asked:
            from srai.neighbourhoods import H3Neighbourhood

            extras["neighbourhood"] = H3Neighbourhood(regions)
        if "trainer_kwargs" in asked:
            extras["trainer_kwargs"] = dict(_QUIET)
        return method(regions, self._features.iloc[np.unique(features)], geopandas.GeoDataFrame(index=pairs), **extras)


def _filter_of(thing: Any) -> list[str]:
    """Return what a counting embedder expects: names such as amenity_cafe, or keys. SRAI keeps no more of a filter."""
    expected = getattr(thing, "expected_output_features", None)
    return [] if expected is None else list(map(str, expected))


def _lacking_input(thing: Any) -> str | None:
    for kind in type(thing).__mro__:
        if kind.__name__ in _OTHER_INPUTS:
            return _OTHER_INPUTS[kind.__name__]
    names = _filter_of(thing)
    if not names:
        return None
    if not getattr(thing, "count_subcategories", True):
        unknown = sorted(set(names) - stored_keys())
        return f"features in groups or under keys that we do not keep ({listing(unknown, 3)})" if unknown else None
    # A grouped filter's names read as food_amenity=cafe.
    if all("=" in name for name in names):
        return "features in the groups of its filter"
    if not any(name.startswith(tuple(stored_keys())) for name in names):
        return f"tags that we do not keep ({listing(names, 3)})"
    return None


def _check_can_be_fed(thing: Any) -> None:
    """On the wrong input, SRAI's embedders return zeros without a word, or fail deep inside."""
    lacking = _lacking_input(thing)
    if lacking:
        raise ObsrError(
            f"This {type(thing).__name__} needs {lacking}, and an SRAI embedder is given H3 cells and OpenStreetMap "
            "features with a column for each key. Run it in SRAI, and pass its vectors as `embedding`. A filter "
            'without groups, such as {"amenity": ["cafe"]}, works as it is.'
        )


def _identity(thing: Any) -> Identity:
    """SRAI keeps most of its constructor's arguments under an underscore."""
    hidden = {name: getattr(thing, f"_{name}", ...) for name in arguments_of(type(thing))}
    hidden["neighbourhood_radius"] = getattr(thing, "_r", ...)
    names = _filter_of(thing)
    if names:
        hidden["filter"] = f"{len(names)} tags #{workspace.fingerprint(names)[:6]}"
    identity = identity_of(thing)
    found = identity.parameters | plain_parameters(hidden)
    # These say how the work is shared out, and differ between machines.
    parameters = {name: value for name, value in found.items() if value is not None and "multiprocessing" not in name}
    return identity.model_copy(update={"parameters": parameters})


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """SRAI draws from the global generators, which are put back as they were."""
    import torch

    state = random.getstate()
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(seed)
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        random.setstate(state)
