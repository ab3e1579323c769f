"""The embedders of a benchmark, each opened once and under a name of its own."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from os import PathLike
from typing import Any

from obsr_core.benchmarks.recipes import Recipe
from obsr_core.embedders import registry
from obsr_core.embedders.opening import open_embedder, open_embedding
from obsr_core.embedders.own import Own
from obsr_core.errors import ObsrError, listing
from obsr_core.readers.no_data import as_words
from obsr_core.runs.parts import joined_things

POSITION = "location"


@dataclass(frozen=True, eq=False)
class Entrant:
    # Names of ours or of plug-ins, and users' embedders.
    parts: tuple[Any, ...]
    param: dict[str, Any] = field(default_factory=dict)
    label: str | None = None

    @property
    def name(self) -> str:
        return "+".join(map(self._name_of, self.parts))

    def _name_of(self, part: Any) -> str:
        if isinstance(part, Own):
            return self.label or part.identity.title()
        own = [f"{key.rpartition('.')[2]}={value}" for key, value in self.param.items() if key.startswith(f"{part}.")]
        return f"{part} ({', '.join(own)})" if own else part

    @property
    def is_own(self) -> bool:
        return any(isinstance(part, Own) for part in self.parts)

    def with_position(self) -> "Entrant":
        return self if POSITION in self.parts else replace(self, parts=(POSITION, *self.parts))


def sorted_out(
    embedders: Iterable[tuple[str | None, Any]],
    embeddings: Iterable[Any],
    shapes: Any,
    on: str | None,
    missing: Any = None,
) -> tuple[dict[str, Any], list[tuple[str | None, Any]]]:
    """From Python's arguments: the fields of a recipe, and what no TOML file could hold."""
    names, files, objects = [], [], list[tuple[str | None, Any]]()
    words = as_words(missing) or None
    for label, thing in embedders:
        if isinstance(thing, PathLike):
            files.append({"file": str(thing), "label": label, "missing": words})
        elif isinstance(thing, str) and label in (None, thing):
            names.append(thing)
        else:
            parts = [
                each if isinstance(each, str) else open_embedder(each, None, words) for each in joined_things(thing)
            ]
            objects.append((label, parts))
    for source in embeddings:
        if isinstance(source, str | PathLike) and isinstance(shapes, str | PathLike | None):
            files.append({"file": str(source), "shapes": str(shapes) if shapes else None, "on": on, "missing": words})
        else:
            objects.append((None, open_embedding(source, shapes, on, words)))
    return {"embedders": names, "embeddings": files}, objects


def entrants_of(recipe: Recipe, objects: Sequence[tuple[str | None, Any]] = ()) -> list[Entrant]:
    """`objects` are what only Python can hand over, each with its label if it has one."""
    files = [(each.label, open_embedding(each.file, each.shapes, each.on, each.missing)) for each in recipe.embeddings]
    listed = [*files, *objects, *((None, name) for name in dict.fromkeys(recipe.embedders))]
    if not listed:
        raise ObsrError("Name what to judge, with --embedding FILE or --embedders, as in location,contextual.")
    entrants = [entrant for label, thing in listed for entrant in _varied(label, thing, recipe.param)]
    if strays := recipe.param.keys() - {key for entrant in entrants for key in entrant.param}:
        raise ObsrError(f"--param {listing(strays)} names no embedder of this benchmark. Write EMBEDDER.NAME=VALUE.")
    if twins := [name for name, count in Counter(entrant.name.lower() for entrant in entrants).items() if count > 1]:
        raise ObsrError(
            f"Two embeddings are named {twins[0][:60]}. Rename a file, give each a label in a --config file or, in "
            "Python, pass a dict of names."
        )
    return entrants


def _varied(label: str | None, thing: Any, param: dict[str, list[Any]]) -> list[Entrant]:
    named = registry.summaries()
    parts = tuple(p if isinstance(p, str) and p in named else open_embedder(p) for p in joined_things(thing))
    if label and sum(isinstance(part, Own) for part in parts) != 1:
        raise ObsrError(f"The name {label[:60]!r} must stand for one embedding of your own. Give the others in a list.")
    axes = {
        key: list(dict.fromkeys(map(str, values))) for key, values in param.items() if key.rpartition(".")[0] in parts
    }
    entrants = [Entrant(parts, dict(zip(axes, values, strict=True)), label) for values in product(*axes.values())]
    for entrant, part in product(entrants, registry.BUILT_IN.keys() & parts):
        # A mistyped parameter is refused before any work starts.
        open_embedder(part, {k.rpartition(".")[2]: v for k, v in entrant.param.items() if k.startswith(f"{part}.")})
    return entrants
