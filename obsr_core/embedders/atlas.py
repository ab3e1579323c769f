"""An embedding as people can look at it: components, clusters and similar places."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from obsr_core.embedders.standardising import Joined
from obsr_core.grid.hashing import mix

MOST_PROJECTED = 2000
_COMPONENTS = 24
_MOST_FITTED = 5000
_CHUNK = 8192
# A tag has to be this common in a cluster before it may stand for it.
_LEAST_SHARE = 0.1


class Atlas:
    """Some cells' vectors, standardised as models see them."""

    def __init__(self, vectors: Joined, cells: np.ndarray) -> None:
        self.cells = cells
        self._vectors = vectors
        self._columns = vectors.columns
        self._chunks = np.split(self.cells, range(_CHUNK, len(self.cells), _CHUNK))
        fitted = self._vectors(self.cells[self.sample(_MOST_FITTED)])
        fitted -= fitted.mean(axis=0)
        width = fitted.shape[1]
        spread, axes = linalg.eigh(fitted.T @ fitted, subset_by_index=(max(0, width - _COMPONENTS), width - 1))
        axes = axes[:, ::-1]
        # An axis has no sign of its own, so fix one: colours then stay the same from one visit to the next.
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
        scores = np.vstack([self._vectors(chunk) @ axes for chunk in self._chunks])
        self.components = np.pad(scores, ((0, 0), (0, max(0, 3 - width))))
        self.variance_shares = np.pad(spread[::-1] / ((fitted**2).sum() or 1), (0, max(0, 3 - width)))

    def sample(self, most: int) -> np.ndarray:
        return np.sort(np.argsort(mix(self.cells))[:most])

    def clusters(self, count: int) -> np.ndarray:
        """k-means on the directions of the leading components, numbered from the largest cluster down."""
        from sklearn.cluster import KMeans

        # By length, a few crowded cells would each take a cluster of their own.
        directions = self.components / np.linalg.norm(self.components, axis=1, keepdims=True).clip(1e-9)
        fitted = directions[self.sample(_MOST_FITTED)]
        model = KMeans(min(count, len(np.unique(fitted.round(4), axis=0))), n_init=3, random_state=0).fit(fitted)
        labels = model.predict(directions)
        return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]

    def similarity(self, row: int) -> np.ndarray:
        """The cosine between one cell's whole vector and every cell's."""
        own = self._vectors(self.cells[row : row + 1])[0]
        parts = [part @ own / np.linalg.norm(part, axis=1).clip(1e-9) for part in map(self._vectors, self._chunks)]
        return (np.concatenate(parts) / max(float(np.linalg.norm(own)), 1e-9)).clip(-1, 1)

    @cached_property
    def tsne(self) -> np.ndarray:
        """Positions of `sample(MOST_PROJECTED)`."""
        from sklearn.manifold import TSNE

        points = self.components[self.sample(MOST_PROJECTED)]
        if len(points) < 10:
            return points[:, :2]
        model = TSNE(perplexity=min(30, len(points) / 4), max_iter=400, init="random", random_state=0)
        return model.fit_transform(points)

    def telling_dimensions(self, clusters: np.ndarray, most: int = 3) -> list[str]:
        """For each cluster, the dimensions in which its mean lies farthest from the city's."""
        rows, texts = self.sample(_MOST_FITTED), []
        means = pd.DataFrame(self._vectors(self.cells[rows])).groupby(clusters[rows]).mean()
        for mean in means.reindex(range(clusters.max() + 1), fill_value=0).to_numpy():
            texts.append(", ".join(f"{self._columns[i]} ({mean[i]:+.1f} sd)" for i in np.argsort(-abs(mean))[:most]))
        return texts


def telling_tags(counts: sparse.csr_array, tags: list[str], clusters: np.ndarray, most: int = 4) -> list[str]:
    """For each cluster, the tags whose share of its cells differs most from their share of the other cells."""
    present, texts = (counts > 0).astype(np.float32), []
    for cluster in range(clusters.max() + 1):
        inside = clusters == cluster
        share, elsewhere = (present[side].sum(axis=0) / max(side.sum(), 1) for side in (inside, ~inside))
        telling = [i for i in np.argsort(-np.abs(share - elsewhere))[:most] if abs(share - elsewhere)[i] > _LEAST_SHARE]
        texts.append(", ".join(f"{tags[i]} ({share[i]:.0%} vs {elsewhere[i]:.0%})" for i in telling))
    return texts
