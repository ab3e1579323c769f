"""The embedders that a request names, each with its identity."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from obsr_core.datasets.store import Dataset
from obsr_core.embedders import registry
from obsr_core.embedders.base import Embedder, Needs
from obsr_core.embedders.identity import Identity, own_label
from obsr_core.embedders.opening import open_embedder, open_embedding
from obsr_core.embedders.own import NotCovered, Own
from obsr_core.errors import ObsrError
from obsr_core.features.store import MapFeatures, find_features
from obsr_core.options.runs import RunOptions
from obsr_core.runs.request import Request
from obsr_core.storage import limits


@dataclass(frozen=True)
class Part:
    """One embedder of a run. Several are joined side by side."""

    embedder: Embedder
    identity: Identity
    # For a user's vectors, once they are kept: what they cover, and how they were brought to the cells.
    note: str = ""

    @property
    def is_own(self) -> bool:
        return isinstance(self.embedder, Own)


def choose_parts(request: Request, dataset: Dataset) -> tuple[Part, ...]:
    options = request.options
    embedding = options["embedding"]
    if embedding is None and (options["shapes"] is not None or options["on"]):
        raise ObsrError("--shapes and --on give the polygons of a table of vectors. Name that with --embedding.")
    files = list(embedding) if isinstance(embedding, list | tuple) else [embedding]
    files = [file for file in files if file is not None]
    if options["embedder"] is not None:
        wanted = joined_things(options["embedder"])
    elif files:
        wanted = []
    else:
        wanted = ["count" if find_features(dataset.name) else "location"]

    parameters = _parameters_by_embedder(options["param"] or {}, [each for each in wanted if isinstance(each, str)])
    embedders = [
        open_embedder(each, parameters[each] if isinstance(each, str) else None, options["missing"]) for each in wanted
    ]
    embedders += [open_embedding(file, options["shapes"], options["on"], options["missing"]) for file in files]
    own_count = sum(isinstance(embedder, Own) for embedder in embedders)
    if options["label"] and own_count > 1:
        raise ObsrError("--label names one embedding of yours, and this run joins several. Leave it out.")
    return tuple(Part(embedder, _identity(embedder, options, own_count > 0)) for embedder in embedders)


def joined_things(embedder: Any) -> list[Any]:
    if isinstance(embedder, list | tuple) and embedder:
        return [thing for each in embedder for thing in joined_things(each)]
    if not isinstance(embedder, str):
        return [embedder]
    names = [name.strip() for name in embedder.split("+")]
    if len(set(names)) < len(names):
        raise ObsrError(f"{embedder[:80]} names an embedder twice.")
    return names


def _parameters_by_embedder(param: dict[str, Any], names: list[str]) -> dict[str, dict[str, Any]]:
    parameters: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in param.items():
        name, _, parameter = key.rpartition(".")
        if name not in names or name not in registry.summaries():
            raise ObsrError(
                f"--param {key[:60]} names no embedder of this run. Write EMBEDDER.NAME=VALUE, as in "
                "hex2vec.dimensions=8. An object takes its parameters when you make it."
            )
        parameters[name][parameter] = value
    return parameters


def _identity(embedder: Embedder, options: RunOptions, beside_own: bool) -> Identity:
    # Joined to a user's embedding, one of ours keeps its usual transform: position has no logarithm.
    asked = options["transform"] if isinstance(embedder, Own) or not beside_own else None
    transform = asked or embedder.usual_transform
    if not isinstance(embedder, Own):
        parameters = embedder.parameters()
        return Identity(label=embedder.name, parameters=parameters, transform=transform, version=embedder.version)
    changes: dict[str, Any] = {"transform": transform}
    label = options["label"]
    if label and own_label(label) != embedder.identity.label:
        changes |= {"label": own_label(label), "labelled": True}
    return embedder.identity.model_copy(update=changes)


def own_resolution(parts: tuple[Part, ...], asked: int | None) -> int | None:
    """Return the resolution that was asked for, or else the finest of those of the user's tables of cells."""
    own = [part.embedder.resolution for part in parts if isinstance(part.embedder, Own)]
    supported = [resolution for resolution in own if resolution and resolution in limits.RESOLUTIONS]
    return max(supported, default=None) if asked is None else asked


def features_for(parts: tuple[Part, ...], dataset: Dataset, tags: str) -> MapFeatures | None:
    """Return the dataset's map features, or None where no part needs them."""
    asking = [part.identity.label for part in parts if part.embedder.needs != Needs.NOTHING]
    if not asking:
        return None
    features = find_features(dataset.name)
    if features is None:
        raise NotCovered(
            f"The embedder {asking[0]} needs map features, and {dataset.name} has none. Attach them on the Data page "
            f"or with `obsr features {dataset.name}`, or choose the embedder location."
        )
    if not features.record["tags"][tags]:
        raise ObsrError(f"The map features of {dataset.name} have no tag of the set {tags}. Choose the tag set wide.")
    return features
