"""The embedders of a benchmark, each opened once and under a name of its own."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from obsr_core.benchmarks.recipes import Recipe
from obsr_core.embedders import registry
from obsr_core.embedders.identity import own_label
from obsr_core.embedders.opening import open_embedder, open_embedding
from obsr_core.embedders.own import Own
from obsr_core.errors import ObsrError, listing
from obsr_core.readers.no_data import as_words
from obsr_core.runs.parts import joined_things

POSITION = "location"

# What only Python can hand over, each with its name if it has one.
Objects = Sequence[tuple[str | None, Any]]


@dataclass(frozen=True)
class Replicates:
    """Several seeds of one method, as `obsr_core.replicates` makes them."""

    members: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Member:
    """One of the embeddings that an entrant joins."""

    name: str
    # The name of one of ours or of a plug-in, or else a user's embedder for each of its seeds.
    sources: tuple[Any, ...]
    param: dict[str, Any] = field(default_factory=dict)
    # Whether it is trained, so that another seed gives other vectors.
    seeded: bool = False

    @property
    def is_own(self) -> bool:
        return isinstance(self.sources[0], Own)


@dataclass(frozen=True)
class Entrant:
    members: tuple[Member, ...]

    @property
    def name(self) -> str:
        return "+".join(member.name for member in self.members)

    @property
    def is_own(self) -> bool:
        return any(member.is_own for member in self.members)

    @property
    def seeded(self) -> bool:
        return any(member.seeded for member in self.members)

    @property
    def param(self) -> dict[str, Any]:
        return {key: value for member in self.members for key, value in member.param.items()}

    def on_top_of(self, base: Entrant) -> Entrant:
        """Return the two joined, with the base first and no member twice."""
        taken = {member.sources for member in base.members}
        return Entrant((*base.members, *(member for member in self.members if member.sources not in taken)))

    def replicates(self, seeds: int) -> list[tuple[list[Any], int]]:
        """Return, for each replicate, the embedders to join and by how much its seed is raised."""
        files = {len(member.sources) for member in self.members} - {1}
        if len(files) > 1:
            raise ObsrError(f"{self.name} joins embeddings with {listing(sorted(files))} files. Give each as many.")
        count = max(files, default=seeds if self.seeded else 1)
        return [
            ([member.sources[index % len(member.sources)] for member in self.members], index if self.seeded else 0)
            for index in range(count)
        ]


POSITION_ALONE = Entrant((Member(POSITION, (POSITION,)),))


def named_file(text: str) -> tuple[str | None, str]:
    """Return the name and the file of NAME=FILE. A file whose own name has an equals sign is taken as it is."""
    name, sign, file = text.partition("=")
    if not sign or Path(text).exists():
        return None, text
    return name.strip() or None, file


def sorted_out(
    embedders: Iterable[tuple[str | None, Any]],
    embeddings: Iterable[tuple[str | None, Any]],
    shapes: Any,
    on: str | None,
    missing: Any = None,
) -> tuple[dict[str, Any], Objects]:
    """Return the fields of a recipe that Python's arguments make, and what no TOML file could hold."""
    names = []
    files: list[dict[str, Any]] = []
    objects: list[tuple[str | None, Any]] = []
    words = as_words(missing) or None
    for label, thing in _each_replicate(embedders):
        if _is_file(thing):
            files.append({"file": str(thing), "label": label, "missing": words})
        elif isinstance(thing, str) and label in (None, thing):
            names.append(thing)
        else:
            objects.append((label, [_opened(part, words) for part in joined_things(thing)]))
    for label, source in _each_replicate(embeddings):
        if isinstance(source, str) and label is None:
            label, source = named_file(source)
        if isinstance(source, str | PathLike) and isinstance(shapes, str | PathLike | None):
            reading = {"shapes": str(shapes) if shapes else None, "on": on, "missing": words}
            files.append({"file": str(source), "label": label, **reading})
        else:
            objects.append((label, [open_embedding(source, shapes, on, words)]))
    return {"embedders": names, "embeddings": files}, objects


def _each_replicate(named: Iterable[tuple[str | None, Any]]) -> Iterable[tuple[str | None, Any]]:
    for label, thing in named:
        if not isinstance(thing, Replicates):
            yield label, thing
        elif label is None:
            raise ObsrError('Replicates need a name. Pass them in a dict, as in embedders={"mine": replicates(a, b)}.')
        else:
            yield from ((label, member) for member in thing.members)


def _is_file(thing: Any) -> bool:
    if isinstance(thing, str):
        return thing not in registry.summaries() and bool(Path(thing).suffix or "/" in thing or Path(thing).is_dir())
    return isinstance(thing, PathLike)


def _opened(part: Any, missing: Any) -> Any:
    if _is_file(part):
        return open_embedding(part, missing=missing)
    return part if isinstance(part, str) and part in registry.summaries() else open_embedder(part, None, missing)


def entrants_of(recipe: Recipe, objects: Objects = ()) -> list[Entrant]:
    files = [
        (each.label, [open_embedding(each.file, each.shapes, each.on, each.missing)]) for each in recipe.embeddings
    ]
    entrants = [entrant for joined in _own_entrants([*files, *objects]) for entrant in _varied(joined, recipe.param)]
    own = {member.name.lower(): member for entrant in entrants for member in entrant.members if member.is_own}
    for text in dict.fromkeys(recipe.embedders):
        entrants += _varied([_looked_up(name, own) for name in joined_things(text)], recipe.param)
    if recipe.gain_over in registry.summaries() and not find_entrant(entrants, recipe.gain_over):
        entrants += _varied([recipe.gain_over], recipe.param)
    _check(entrants, recipe)
    return entrants


def find_entrant(entrants: Iterable[Entrant], name: str | None) -> Entrant | None:
    return next((entrant for entrant in entrants if entrant.name.lower() == (name or "").lower()), None)


def _check(entrants: list[Entrant], recipe: Recipe) -> None:
    if not entrants:
        raise ObsrError("Name what to judge, with --embedding FILE or --embedders, as in location,contextual.")
    unused = recipe.param.keys() - {key for entrant in entrants for key in entrant.param}
    if unused:
        raise ObsrError(f"--param {listing(unused)} names no embedder of this benchmark. Write EMBEDDER.NAME=VALUE.")
    for name, count in Counter(entrant.name.lower() for entrant in entrants).items():
        if count > 1:
            raise ObsrError(
                f"Two embeddings are named {name[:60]}. Give each a name with --embedding NAME=FILE or, in Python, "
                "in a dict. Files that are given one name are seeds of one method."
            )
    if recipe.gain_over and not find_entrant(entrants, recipe.gain_over):
        names = listing(entrant.name for entrant in entrants)
        raise ObsrError(f"--gain-over {recipe.gain_over[:60]} names no embedding of this benchmark. It has: {names}.")
    for entrant in entrants:
        entrant.replicates(recipe.replicates)


def _own_entrants(given: Objects) -> list[list[Member | str]]:
    """Return what each of the user's entrants joins. Those that are given the same name are replicates."""
    groups: dict[object, list[tuple[str | None, list[Any]]]] = defaultdict(list)
    for index, (label, parts) in enumerate(given):
        groups[own_label(label) if label else index].append((label, parts))
    entrants = []
    for group in groups.values():
        label, parts = group[0]
        if not label:
            entrants.append(
                [part if isinstance(part, str) else _member_of(part.identity.title(), [part]) for part in parts]
            )
            continue
        sources = [[part for part in each if isinstance(part, Own)] for _, each in group]
        if any(len(own) != 1 for own in sources):
            raise ObsrError(
                f"The name {label[:60]!r} must stand for one embedding of your own. Give the others in a list."
            )
        member = _member_of(label, _labelled(label, [own[0] for own in sources]))
        entrants.append([part if isinstance(part, str) else member for part in parts])
    return entrants


def _member_of(name: str, sources: Sequence[Own]) -> Member:
    return Member(name, tuple(sources), seeded=len(sources) == 1 and sources[0].seeded)


def _labelled(label: str, sources: Sequence[Own]) -> list[Own]:
    """Return copies under one name. Each replicate gets a number, so that none takes another's place."""
    copies = [copy(source) for source in sources]
    for number, embedder in enumerate(copies):
        changes: dict[str, Any] = {}
        if own_label(label) != embedder.identity.label or len(copies) > 1:
            changes |= {"label": own_label(label), "labelled": True}
        if len(copies) > 1:
            changes |= {"own_seed": number, "parameters": sources[0].identity.parameters}
        embedder.identity = embedder.identity.model_copy(update=changes)
    return copies


def _looked_up(name: str, own: dict[str, Member]) -> Member | str:
    if name in registry.summaries():
        return name
    if name.lower() in own:
        return own[name.lower()]
    stored = open_embedder(name)
    assert isinstance(stored, Own)
    return _member_of(stored.identity.title(), [stored])


def _varied(joined: Sequence[Member | str], param: dict[str, list[Any]]) -> list[Entrant]:
    """Return an entrant for each combination of the parameters of the embedders that are given by name."""
    choices = [[each] if isinstance(each, Member) else _with_each_param(each, param) for each in joined]
    return [Entrant(members) for members in product(*choices)]


def _with_each_param(name: str, param: dict[str, list[Any]]) -> list[Member]:
    axes = {key: dict.fromkeys(map(str, values)) for key, values in param.items() if key.rpartition(".")[0] == name}
    members = []
    for values in product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        own = {key.rpartition(".")[2]: value for key, value in chosen.items()}
        # Opening one of ours refuses a mistyped parameter before any work starts.
        seeded = name not in registry.BUILT_IN or open_embedder(name, own).seeded
        details = ", ".join(f"{key}={value}" for key, value in own.items())
        members.append(Member(f"{name} ({details})" if own else name, (name,), chosen, seeded))
    return members
