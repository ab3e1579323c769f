"""Commands' flags. Those of a run are made from their declarations."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack, get_type_hints

import typer

from obsr_core.errors import ObsrError
from obsr_core.options.declaring import Option, options_of, unpacked_group
from obsr_core.options.runs import RUN_OPTIONS, RunOptions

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
Jobs = Annotated[int, option("Local processes. Default: 1.", "N")]
Scheduler = Annotated[str | None, option("A Dask scheduler, as in tcp://host:8786.", "ADDRESS")]
Missing = Annotated[list[str] | None, option(RUN_OPTIONS["missing"].help, "VALUE")]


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
    """Return the words of a flag that may be repeated, or hold several with commas between them."""
    return [word.strip() for value in values or () for word in value.split(",") if word.strip()]


def parameters(texts: Any) -> dict[str, list[str]]:
    """Return each --param's values: those with commas between them, and those of a repeated flag."""
    found: dict[str, list[str]] = {}
    for text in texts or ():
        key, sign, values = text.partition("=")
        if not (sign and values):
            raise ObsrError(f"--param is written EMBEDDER.NAME=VALUE, as in hex2vec.dimensions=8, not {text[:60]!r}.")
        found.setdefault(key.strip(), []).extend([values] if values.startswith("[") else values.split(","))
    return found


def request_of(dataset: str, **flags: Unpack[RunOptions]) -> "Request":
    """Return the request that a command's flags make."""
    from obsr_core.runs.request import Request

    param = {}
    for key, values in parameters(flags.get("param")).items():
        if len(values) > 1:
            raise ObsrError(f"--param {key[:60]} has several values, and one run takes one. `obsr sweep` takes more.")
        param[key] = values[0]
    flags["param"] = param
    flags["embedder"] = "+".join(flags.get("embedder") or ()) or None
    return Request(dataset, **flags)
