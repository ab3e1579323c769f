"""One of our embedders, fitted once on some cells, and then asked about any others."""

import numpy as np
import pyarrow as pa

from obsr_core.embedders.base import Area, Needs
from obsr_core.embedders.registry import BUILT_IN
from obsr_core.errors import ObsrError, listing
from obsr_core.features.counts import TagCounts, count_tags
from obsr_core.grid.cells import resolutions_of
from obsr_core.grid.rings import with_margin

_TAG_SET = "wide"
# Hex2Vec looks up to three rings out.
_CONTEXT_RINGS = 3


class PortableEmbedder:
    """It keeps the map features, and counts its own tags around whichever cells it is asked about."""

    def __init__(self, name: str, cells: np.ndarray, shapes: pa.Table | None) -> None:
        if name not in BUILT_IN:
            raise ObsrError(f"There is no embedder {str(name)[:40]!r} of ours. Choose from {listing(BUILT_IN)}.")
        self._embedder = BUILT_IN[name]()
        if self._embedder.needs != Needs.NOTHING and shapes is None:
            raise ObsrError(f"The embedder {name} needs map features. Give a dataset or an OSM file as `features`.")
        self._shapes = shapes
        self.resolution = int(resolutions_of(cells[:1])[0])
        counts = self._counts(cells) if self._embedder.needs == Needs.COUNTS else None
        if counts and not counts.tags:
            raise ObsrError("No map feature lies near these positions. Give an extract of their area.")
        self._tags = counts.tags if counts else []
        self._embedder.fit(Area(cells=cells, tags=_TAG_SET, counts=counts, shapes=shapes), 0)
        self.columns = self._embedder.transform(cells[:1]).columns

    def _counts(self, cells: np.ndarray) -> TagCounts:
        assert self._shapes is not None
        return count_tags(self._shapes.to_batches(100_000), with_margin(cells, _CONTEXT_RINGS), _TAG_SET)

    def vectors(self, cells: np.ndarray) -> np.ndarray:
        """Return a row for each of the cells, which may repeat."""
        distinct, rows = np.unique(cells, return_inverse=True)
        embedder = self._embedder
        if self._tags:
            embedder = embedder.with_counts(self._counts(distinct).with_tags(self._tags))
        return embedder.transform(distinct).rows(rows)
