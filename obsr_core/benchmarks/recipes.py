"""What a benchmark is asked to do, from flags, keywords or a TOML file."""

from __future__ import annotations

import os
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from obsr_core.errors import ObsrError, listing
from obsr_core.runs.request import MOST_FOLDS, Seed, flag


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())


class Case(_Strict):
    """A dataset and what is predicted on it."""

    name: str
    target: str | None = None
    task: str | None = None
    resolution: int | None = None
    city: str | None = None
    max_trips: int | None = None


class EmbeddingFile(_Strict):
    file: str
    shapes: str | None = None
    on: str | None = None
    missing: list[str | float] | str | float | None = None
    label: str | None = None


class Recipe(_Strict):
    suite: str | None = None
    datasets: list[Case] = []
    embedders: list[str] = []
    embeddings: list[EmbeddingFile] = []
    # A parameter with several values gives an entrant for each.
    param: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    # None asks for each task's own probe.
    model: str | None = None
    splits: list[str] = []
    folds: Annotated[int, Field(ge=2, le=MOST_FOLDS)] = 5
    seed: Seed = 0
    tags: str | None = None
    transform: Literal["none", "log1p"] | None = None
    train_fraction: list[Annotated[float, Field(gt=0, le=1)]] = []
    train_on: str | None = None
    # What an earlier report was made with. It changes nothing, and differences from it are pointed out.
    made_with: dict[str, Any] = {}

    @field_validator("datasets", "embeddings", mode="before")
    @classmethod
    def _from_names(cls, items: Any, about: Any) -> Any:
        key = "name" if about.field_name == "datasets" else "file"
        return [{key: item} if isinstance(item, str) else item for item in items] if isinstance(items, list) else items

    @field_validator("param", mode="before")
    @classmethod
    def _as_axes(cls, param: Any) -> Any:
        if not isinstance(param, dict):
            return param
        # TOML reads hex2vec.dimensions as a table within a table.
        flat = {
            f"{name}.{key}": value for name, own in param.items() if isinstance(own, dict) for key, value in own.items()
        }
        flat |= {key: value for key, value in param.items() if not isinstance(value, dict)}
        return {key: value if isinstance(value, list) else [value] for key, value in flat.items()}

    def command(self) -> str:
        """The TOML file says what flags cannot."""
        if any(case != Case(name=case.name) for case in self.datasets) or any(
            each != EmbeddingFile(file=each.file) for each in self.embeddings
        ):
            return "obsr benchmark --config benchmark.toml"
        words = ["obsr", "benchmark", *(case.name for case in self.datasets)]
        words += [word for each in self.embeddings for word in ("--embedding", Path(each.file).name)]
        words += [word for key, values in self.param.items() for word in ("--param", f"{key}={_commas(values)}")]
        others = self.model_dump(exclude_defaults=True, exclude={"datasets", "embeddings", "param", "made_with"})
        return shlex.join([*words, *(word for name, value in others.items() for word in (flag(name), _commas(value)))])

    def to_toml(self, folder: Path | None = None) -> str:
        """Files are named from `folder`, where the TOML will lie, or else by their names alone."""
        fields = self.model_dump(exclude_none=True)
        for each in fields["embeddings"]:
            for key in each.keys() & {"file", "shapes"}:
                each[key] = os.path.relpath(each[key], folder) if folder else Path(each[key]).name
        return tomli_w.dumps({name: value for name, value in fields.items() if value not in ([], {})})


def _commas(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def cases(names: list[str], targets: list[str] | None = None, **choices: Any) -> list[dict[str, Any]]:
    """Named datasets with the choices that go with them. A suite has its own."""
    given = [name for name, value in (choices | {"target": targets or None}).items() if value is not None]
    if given and not names:
        raise ObsrError(f"{flag(given[0])} goes with datasets that are named. Name them, or set it in a --config file.")
    each_target: list[str | None] = [*targets] if targets else [None]
    return [{"name": name, "target": target, **choices} for name in names for target in each_target]


def recipe_of(fields: dict[str, Any], config: Path | None = None) -> Recipe:
    """What is given in `fields` takes the place of what the file says."""
    given = {name: value for name, value in fields.items() if value not in (None, [], {})}
    try:
        return Recipe(**(_read_config(config) if config else {}) | given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ObsrError(_explained(fault, config.name if config and fault["loc"][0] not in given else None)) from None


def _explained(fault: Mapping[str, Any], file: str | None) -> str:
    def where(place: Sequence[int | str]) -> str:
        steps = [f"entry {step + 1}" if isinstance(step, int) else step for step in place]
        return " of ".join([*steps[::-1], file]) if file else flag(str(fault["loc"][0]))

    *parents, key = place = fault["loc"]
    if fault["type"] == "extra_forbidden":
        nested: dict[str, type[BaseModel]] = {"datasets": Case, "embeddings": EmbeddingFile}
        keys = nested.get(place[0], Recipe).model_fields
        return f"There is no key {key[:60]!r} in {where(parents)}. The keys are {listing(keys, 20)}."
    if fault["type"] == "missing":
        return f"The key {key!r} is missing from {where(parents)}. Add it."
    cure = " Put it in square brackets." if file and fault["type"] == "list_type" else ""
    return f"{where(place)} cannot be {str(fault['input'])[:60]!r}: {fault['msg']}.{cure}"


def _read_config(path: Path) -> dict[str, Any]:
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        # Python words a backslash in a Windows path in any of these ways.
        escaped = re.search("Unescaped|hex value|Unicode scalar", str(error))
        cure = " Write a path with / in place of a backslash, or between single quotes." if escaped else ""
        raise ObsrError(f"{path} cannot be read as TOML in UTF-8: {error}.{cure}") from error
    if isinstance(param := fields.get("param"), dict) and (strays := param.keys() & Recipe.model_fields.keys()):
        raise ObsrError(f"{path.name} has {listing(sorted(strays))} among the parameters. Move that above [param].")
    if isinstance(files := fields.get("embeddings"), list):
        fields["embeddings"] = files = [{"file": each} if isinstance(each, str) else each for each in files]
        for each in filter(lambda each: isinstance(each, dict), files):
            each |= {
                key: str(path.parent / Path(str(each[key])).expanduser()) for key in each.keys() & {"file", "shapes"}
            }
    return fields
