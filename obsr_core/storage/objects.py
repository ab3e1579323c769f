"""Internal: fitted objects as plain arrays and one JSON text, so that loading one can run no code.

Only dataclasses that are marked `savable` can be rebuilt. Their tags and field names are a stored format: a new field
needs a default, and neither may be renamed.
"""

import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from obsr_core.errors import ObsrError

T = TypeVar("T")

MANIFEST = "manifest"
_BY_TAG: dict[str, Any] = {}
_TAGS: dict[type, str] = {}


class NotSavable(ObsrError):
    """An object of a kind that is not marked `savable`, such as a user's estimator."""


def savable(tag: str) -> Callable[[type[T]], type[T]]:
    """Mark a dataclass or a pydantic model as one that may be stored under this tag."""

    def mark(kind: type[T]) -> type[T]:
        _BY_TAG[tag] = kind
        _TAGS[kind] = tag
        return kind

    return mark


def to_arrays(thing: Any, **header: Any) -> dict[str, np.ndarray]:
    """Return the object's arrays, and among them a manifest with the `header` and all else."""
    arrays: dict[str, np.ndarray] = {}

    def encoded(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[f"array{len(arrays)}"] = value
            return {"array": f"array{len(arrays) - 1}"}
        if isinstance(value, sparse.csr_array):
            return {"sparse": encoded((value.data, value.indices, value.indptr)), "shape": value.shape}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, list):
            return list(map(encoded, value))
        if isinstance(value, tuple):
            return {"tuple": list(map(encoded, value))}
        if isinstance(value, dict):
            return {"dict": {key: encoded(each) for key, each in value.items()}}
        if type(value) not in _TAGS:
            raise NotSavable(
                f"This model holds a {type(value).__name__}, which cannot be saved without pickle. "
                "Predict from the run, or save a run with one of our models."
            )
        own = (
            dict(value)
            if isinstance(value, BaseModel)
            else {each.name: getattr(value, each.name) for each in fields(value)}
        )
        return {"kind": _TAGS[type(value)], "fields": {name: encoded(each) for name, each in own.items()}}

    manifest = json.dumps(header | {"content": encoded(thing)})
    return arrays | {MANIFEST: np.frombuffer(manifest.encode(), np.uint8)}


def manifest_of(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    return json.loads(arrays[MANIFEST].tobytes())


def from_arrays(arrays: dict[str, np.ndarray]) -> Any:
    """Return the object that `to_arrays` was given. Raises KeyError, TypeError or ValueError if they are damaged."""

    def decoded(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(decoded, value))
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return arrays[value["array"]]
        if "sparse" in value:
            matrix = sparse.csr_array(decoded(value["sparse"]), shape=tuple(value["shape"]))
            matrix.check_format()
            return matrix
        if "tuple" in value:
            return tuple(decoded(value["tuple"]))
        if "dict" in value:
            return {key: decoded(each) for key, each in value["dict"].items()}
        return _BY_TAG[value["kind"]](**{name: decoded(each) for name, each in value["fields"].items()})

    return decoded(manifest_of(arrays)["content"])
