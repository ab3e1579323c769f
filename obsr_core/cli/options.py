"""Flags that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import typer

from obsr_core.errors import ObsrError
from obsr_core.options.declaring import Option, options_of, unpacked_group

if TYPE_CHECKING:
    from obsr_core.runs.request import Request

Command = Callable[..., None]


def option(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Name = Annotated[str, typer.Argument(help="A dataset; `obsr datasets` lists them.", metavar="NAME")]
RunId = Annotated[str, typer.Argument(help="A run's id, or its start; `obsr runs` lists them.", metavar="RUN_ID")]
Json = Annotated[bool, option("Print one JSON value.", None, "--json")]
Out = Annotated[Path, option("The .csv or .parquet file to write.", "FILE")]
Replace = Annotated[bool, option("Replace a dataset of the same name.", None, "--replace")]
Task = Annotated[str | None, option("One of the tasks below. Default: the dataset's first.", "TASK")]
Resolution = Annotated[int | None, option("H3 resolution, 5 to 11. Default: the dataset's, mostly 9.", "R")]
Split = Annotated[str | None, option("One of the splits below. Default: the paper's.", "S")]
Seed = Annotated[int, option("Seed of all randomness. Default: 0.", "N")]
SplitSeed = Annotated[int | None, option("Seed of the split alone. Default: --seed.", "N")]
City = Annotated[str | None, option("Use one city of a dataset that has several.", "C")]
BlockLevels = Annotated[
    int | None, option("For --split blocks: how many resolutions coarser a block is. Default: 2.", "N")
]
Embedder = Annotated[
    list[str] | None, option("One of the embedders below, or several joined, as in location+count.", "E")
]
Embedding = Annotated[
    list[str] | None,
    option("Your own: a table by cell, position or polygon, a GeoTIFF, or a folder. Several are joined.", "FILE"),
]
Shapes = Annotated[str | None, option("The polygons that the rows of --embedding are about.", "FILE")]
On = Annotated[str | None, option("The column of ids that joins --embedding to --shapes.", "COLUMN")]
Missing = Annotated[list[str] | None, option("A number that means no data in your embedding, or none.", "VALUE")]
Target = Annotated[str | None, option("Another of the dataset's columns to predict.", "COLUMN")]
Param = Annotated[list[str] | None, option("An embedder's parameter, as in hex2vec.dimensions=8.", "E.NAME=VALUE")]
Transform = Annotated[
    str | None, option("none or log1p, before scaling. Default: log1p for our counts, else none.", "T")
]
Tags = Annotated[str | None, option("Tag set: hex2vec (the paper's) or wide.", "T")]
Epochs = Annotated[int | None, option("Most epochs of a neural model. Default: the paper's.", "N")]
MaxTrips = Annotated[int | None, option("Train on at most this many trips; the run is labelled as capped.", "N")]
Folds = Annotated[int | None, option("Predict every item once, in this many folds, and score them pooled.", "K")]
TrainFraction = Annotated[float | None, option("Train on this share of the training labels, as in 0.1.", "F")]
TrainOn = Annotated[str | None, option("Train on another dataset's labels, and test on this one's.", "NAME")]
Empty = Annotated[str | None, option("For counts: zero makes cells without points items too. Default: skip.", "HOW")]
History = Annotated[float | None, option("For next cells: the share of a trip that is seen. Default: 0.85.", "SHARE")]
Cut = Annotated[str | None, option("observed ends a history on a real fix. Default: paper.", "HOW")]
Futures = Annotated[int | None, option("For next cells: this many paths a trip, with probabilities. Default: 1.", "K")]
Group = Annotated[str | None, option("For --split groups: a vehicle's column. Default: the recording.", "COLUMN")]
Jobs = Annotated[int, option("Local processes. Default: 1.", "N")]
Scheduler = Annotated[str | None, option("A Dask scheduler, as in tcp://host:8786.", "ADDRESS")]
Label = Annotated[str | None, option("Its name on the leaderboard. Default: the file's name.", "TEXT")]


def with_flags(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each option of its `**options: Unpack[...]`. It gets those that the user gave."""

    def decorate(command: Command) -> Command:
        declared = {name: each for name, each in options_of(unpacked_group(command)).items() if name not in without}
        hints = get_type_hints(command, include_extras=True)
        own = [
            parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=hints[name])
            for name, parameter in inspect.signature(command).parameters.items()
            if parameter.kind != parameter.VAR_KEYWORD
        ]

        @wraps(command)
        def called(**values: Any) -> None:
            command(**{name: value for name, value in values.items() if name not in declared or value is not None})

        parameters = [*own, *map(_as_parameter, declared.values())]
        called.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        called.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return called

    return decorate


def _as_parameter(declared: Option) -> inspect.Parameter:
    flag_type: Any = declared.value_type if declared.value_type in (int, float, bool) else str
    if declared.repeated:
        flag_type = list[str]
    metavar = None if flag_type is bool else declared.metavar
    annotation = Annotated[flag_type | None, option(declared.explanation, metavar, declared.flag)]
    return inspect.Parameter(declared.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def listed(values: list[str] | None) -> list[str]:
    return [word.strip() for value in values or () for word in value.split(",") if word.strip()]


def parameters(texts: list[str] | None) -> dict[str, list[str]]:
    """Each --param's values: those with commas between them, and those of a repeated flag."""
    found: dict[str, list[str]] = {}
    for text in texts or ():
        key, sign, values = text.partition("=")
        if not (sign and values):
            raise ObsrError(f"--param is written EMBEDDER.NAME=VALUE, as in hex2vec.dimensions=8, not {text[:60]!r}.")
        found.setdefault(key.strip(), []).extend([values] if values.startswith("[") else values.split(","))
    return found


def request_of(flags: dict[str, Any]) -> "Request":
    """From a command's arguments, which are named as a request's fields are."""
    from obsr_core.runs.request import Request

    param = parameters(flags.get("param"))
    if several := [key for key, values in param.items() if len(values) > 1]:
        raise ObsrError(
            f"--param {several[0][:60]} has several values, and one run takes one. `obsr sweep` takes more."
        )
    choices = {name: value for name, value in flags.items() if name in Request.model_fields}
    choices["embedder"] = "+".join(flags.get("embedder") or ()) or None
    choices["missing"] = list(flags.get("missing") or ()) or None
    choices["embedding"] = list(flags.get("embedding") or ()) or None
    return Request(flags["name"], **choices | {"param": {key: values[0] for key, values in param.items()}})
