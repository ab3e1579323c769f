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
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic_core import PydanticCustomError

from obsr_core.errors import ObsrError, listing
from obsr_core.options.checking import checked
from obsr_core.options.declaring import flag, options_of
from obsr_core.options.runs import MOST_FOLDS, BenchmarkOptions

MOST_REPLICATES = 20


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())


# Options that a recipe, or one of its datasets, hands to each run as they are. The others have keys of their own.
_OF_A_CASE = ("task", "resolution", "city")
_OF_A_FILE = ("shapes", "on", "missing")
PASSED_ON = [name for name in options_of(BenchmarkOptions) if name not in (*_OF_A_CASE, *_OF_A_FILE)]


class _WithOptions(BaseModel):
    """Its further keys are options of a run."""

    model_config = ConfigDict(frozen=True, extra="allow", protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _with_checked_options(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        own = {name: value for name, value in fields.items() if name in cls.model_fields}
        others = {name: value for name, value in fields.items() if name not in own}
        for name in others.keys() - set(PASSED_ON):
            context = {"key": name[:60], "keys": listing([*cls.model_fields, *PASSED_ON], 40)}
            raise PydanticCustomError("unknown_key", "There is no key {key}", context)
        return own | checked(BenchmarkOptions, others)

    @property
    def options(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        return dict(self.model_extra or {})


class Case(_WithOptions):
    """A dataset and what is predicted on it."""

    name: str
    target: str | None = None
    task: str | None = None
    resolution: int | None = None
    city: str | None = None


class EmbeddingFile(_Strict):
    file: str
    shapes: str | None = None
    on: str | None = None
    missing: list[str | float] | str | float | None = None
    label: str | None = None


class Recipe(_WithOptions):
    suite: str | None = None
    # Another benchmark's way of scoring, in place of ours.
    protocol: Literal["cityrep"] | None = None
    datasets: list[Case] = []
    embedders: list[str] = []
    embeddings: list[EmbeddingFile] = []
    # A parameter with several values gives an entrant for each.
    param: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    # None asks for each task's own probe.
    model: str | None = None
    splits: list[str] = []
    folds: Annotated[int, Field(ge=2, le=MOST_FOLDS)] = 5
    train_fraction: list[Annotated[float, Field(gt=0, le=1)]] = []
    train_on: str | None = None
    # None asks for each task's own headline.
    metric: str | None = None
    gain_over: str | None = None
    replicates: Annotated[int, Field(ge=1, le=MOST_REPLICATES)] = 1
    # What an earlier report was made with. It changes nothing, and differences from it are pointed out.
    made_with: dict[str, Any] = {}

    @property
    def seed(self) -> int:
        return self.options.get("seed", 0)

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
        """Return the command that repeats it. Where flags cannot say all, that names the TOML file."""
        if any(case != Case(name=case.name) for case in self.datasets) or any(
            each != EmbeddingFile(file=each.file, label=each.label) for each in self.embeddings
        ):
            return "obsr benchmark --config benchmark.toml"
        words = ["obsr", "benchmark", *(case.name for case in self.datasets)]
        for each in self.embeddings:
            words += ["--embedding", "=".join(filter(None, [each.label, Path(each.file).name]))]
        words += [word for key, values in self.param.items() for word in ("--param", f"{key}={_commas(values)}")]
        others = self.model_dump(exclude_defaults=True, exclude={"datasets", "embeddings", "param", "made_with"})
        return shlex.join([*words, *(word for name, value in others.items() for word in (flag(name), _commas(value)))])

    def to_toml(self, folder: Path | None = None) -> str:
        """Return the recipe as TOML. Files are named from `folder`, where it will lie, or else by name alone."""
        fields = self.model_dump(exclude_none=True)
        for each in fields["embeddings"]:
            for key in each.keys() & {"file", "shapes"}:
                each[key] = os.path.relpath(each[key], folder) if folder else Path(each[key]).name
        return tomli_w.dumps({name: value for name, value in fields.items() if value not in ([], {})})


def _commas(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def recipe_of(fields: dict[str, Any], config: Path | None = None) -> Recipe:
    """Return the recipe. What is given in `fields` takes the place of what the file says."""
    given = {name: value for name, value in fields.items() if value not in (None, [], {})}
    from_file = _read_config(config) if config else {}
    if isinstance(from_file.get("datasets"), list):
        from_file["datasets"] = [_without(given.keys() & PASSED_ON, case) for case in from_file["datasets"]]
    try:
        return Recipe(**from_file | given)
    except ValidationError as error:
        fault = error.errors()[0]
        is_in_file = config and not (fault["loc"] and fault["loc"][0] in given)
        raise ObsrError(_explained(fault, config.name if config and is_in_file else None)) from None


def _without(names: set[str], case: Any) -> Any:
    return {name: value for name, value in case.items() if name not in names} if isinstance(case, dict) else case


def fields_of(names: Sequence[str], targets: Sequence[str], options: Mapping[str, Any]) -> dict[str, Any]:
    """Return a recipe's fields for some datasets and options. A suite has its own targets, tasks and resolutions."""
    of_cases = {name: options[name] for name in _OF_A_CASE if options.get(name) is not None}
    if (of_cases or targets) and not names:
        given = flag(next(iter(of_cases), "target"))
        raise ObsrError(f"{given} goes with datasets that are named. Name them, or set it in a --config file.")
    each_target: list[str | None] = [*targets] if targets else [None]
    cases = [{"name": name, "target": target, **of_cases} for name in names for target in each_target]
    return {"datasets": cases, **{name: options.get(name) for name in PASSED_ON}}


def _explained(fault: Mapping[str, Any], file: str | None) -> str:
    def where(place: Sequence[int | str]) -> str:
        steps = [f"entry {step + 1}" if isinstance(step, int) else step for step in place]
        return " of ".join([*steps[::-1], file]) if file else flag(str(fault["loc"][0]))

    place = fault["loc"]
    if fault["type"] == "unknown_key":
        return f"There is no key {fault['ctx']['key']!r} in {where(place)}. The keys are {fault['ctx']['keys']}."
    *parents, key = place
    if fault["type"] == "extra_forbidden":
        return f"There is no key {key[:60]!r} in {where(parents)}. The keys are {listing(EmbeddingFile.model_fields)}."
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
    param = fields.get("param")
    strays = param.keys() & {*Recipe.model_fields, *PASSED_ON} if isinstance(param, dict) else ()
    if strays:
        raise ObsrError(f"{path.name} has {listing(sorted(strays))} among the parameters. Move that above [param].")
    if isinstance(fields.get("embeddings"), list):
        fields["embeddings"] = [_beside(path.parent, each) for each in fields["embeddings"]]
    return fields


def _beside(folder: Path, embedding: Any) -> Any:
    """Return an entry of `embeddings` with its files named from the folder of the TOML file."""
    if isinstance(embedding, str):
        embedding = {"file": embedding}
    if not isinstance(embedding, dict):
        return embedding
    files = embedding.keys() & {"file", "shapes"}
    return embedding | {key: str(folder / Path(str(embedding[key])).expanduser()) for key in files}
