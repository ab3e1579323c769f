"""From what a user names or hands over to an embedder. Nothing is fitted here."""

import json
from dataclasses import fields, is_dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from obsr_core.embedders import objects, registry, store, tables
from obsr_core.embedders.base import Embedder
from obsr_core.embedders.functions import FromFunction
from obsr_core.embedders.identity import MISSING
from obsr_core.embedders.own import Own
from obsr_core.embedders.rasters import FromRaster
from obsr_core.embedders.srai_objects import FromSrai, is_srai
from obsr_core.errors import ObsrError, listing
from obsr_core.readers.no_data import NONE, as_words, named_numbers
from obsr_core.readers.rasters import offering_geotiff
from obsr_core.readers.tiles import holds_tiles


def open_embedder(thing: Any, parameters: dict[str, Any] | None = None, missing: Any = None) -> Embedder:
    """From a name, a stored embedding's key, an object, a function, a path or a frame."""
    if isinstance(thing, Embedder):
        return thing
    if isinstance(thing, pd.DataFrame | PathLike):
        return open_embedding(thing, missing=missing)
    if not isinstance(thing, str):
        return _with_missing(_of_object(thing), as_words(missing))
    if thing in registry.BUILT_IN:
        return _ours(registry.BUILT_IN[thing], parameters or {})
    if thing in registry.plug_ins():
        typed = {name: _typed(value) for name, value in (parameters or {}).items()}
        return _with_missing(objects.FromEntryPoint(thing, registry.plug_ins()[thing], typed), as_words(missing))
    if record := store.find_stored(thing):
        return store.Stored(record)
    raise unknown_embedder(thing)


def _with_missing(embedder: Own, missing: list[str]) -> Own:
    """Make --missing part of the identity, since it changes the vectors."""
    if missing:
        words = [f"{number:.10g}" for number in sorted(set(named_numbers(missing)))]
        if NONE in missing:
            words.append(NONE)
        parameters = embedder.identity.parameters | {MISSING: " ".join(words)}
        embedder.identity = embedder.identity.model_copy(update={"parameters": parameters})
        embedder.missing = missing
    return embedder


def _of_object(thing: Any) -> Own:
    if isinstance(thing, type):
        raise ObsrError(f"The embedder {thing.__name__} is a class. Give an object of it: {thing.__name__}().")
    if is_srai(thing):
        return FromSrai(thing)
    if callable(thing) and not callable(getattr(thing, "transform", None)):
        return FromFunction(thing)
    return objects.FromObject(thing)


def unknown_embedder(name: str) -> ObsrError:
    known = listing(registry.summaries(), 30)
    return ObsrError(f"There is no embedder {name[:40]!r}. Choose from {known}, or give --embedding FILE.")


def open_embedding(source: Any, shapes: Any = None, on: str | None = None, missing: Any = None) -> Embedder:
    """From a file, a folder, a frame, or a stored embedding's key. What comes back serves any dataset and resolution.

    `shapes` and `on` give the polygons of a table that is keyed by their ids. `missing` is the option --missing.
    """
    words = as_words(missing)
    if isinstance(source, pd.DataFrame):
        return _with_missing(tables.open_table(source, None if shapes is source else shapes, on, words), words)
    if not isinstance(source, str | PathLike | Embedder):
        raise ObsrError(
            f"`embedding` takes a file or a frame of vectors, not a {type(source).__name__}. "
            "An object or a function goes in `embedder`."
        )
    if isinstance(source, Embedder):
        # It was opened with its shapes.
        return source
    if (path := Path(source)).exists() and not holds_tiles(path):
        its_own = isinstance(shapes, str | PathLike) and Path(shapes).resolve() == path.resolve()
        with offering_geotiff():
            return _with_missing(tables.open_table(path, None if its_own else shapes, on, words), words)
    record = None if path.exists() else store.find_stored(str(source))
    if not (path.exists() or record):
        raise ObsrError(f"{str(source)[:200]} is neither a file nor a stored embedding. Check the path.")
    if shapes is not None or on:
        raise ObsrError(f"--shapes and --on go with a table that is keyed by polygon, and {path.name} is none.")
    return store.Stored(record) if record else _with_missing(FromRaster(path), words)


def _ours(kind: type[Embedder], parameters: dict[str, Any]) -> Embedder:
    if not parameters:
        return kind()
    known: list[str] = [each.name for each in fields(kind)] if is_dataclass(kind) else []
    if unknown := parameters.keys() - set(known):
        raise ObsrError(f"{kind.name} has no parameter {listing(unknown)}. It has: {listing(known) or 'none'}.")
    try:
        return TypeAdapter(kind).validate_python(parameters)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ObsrError(f"--param {kind.name}.{fault['loc'][0]}={fault['input']}: {fault['msg']}.") from None


def _typed(value: Any) -> Any:
    """A plug-in declares no types, so text from the command is read as JSON where it can be."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
