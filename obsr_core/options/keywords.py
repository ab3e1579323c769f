"""Python functions whose keywords are a group of options."""

import inspect
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from obsr_core.errors import ObsrError, listing
from obsr_core.options.declaring import Option, options_of, unpacked_group

P = ParamSpec("P")
R = TypeVar("R")

# The line of a docstring that gives way to the options' own documentation.
_PLACEHOLDER = "**options"


def takes_options(function: Callable[P, R]) -> Callable[P, R]:
    """Spell out a function's `**options: Unpack[...]` in its signature and docstring, and refuse unknown keywords."""
    signature = inspect.signature(function)
    parameters = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    options = []
    if "options" in signature.parameters:
        options = list(options_of(unpacked_group(function)).values())
    parameters += map(_as_parameter, options)
    keywords = [each.name for each in parameters if each.kind == each.KEYWORD_ONLY]

    @wraps(function)
    def checked(*arguments: P.args, **given: P.kwargs) -> R:
        unknown = given.keys() - {each.name for each in parameters}
        if unknown:
            raise ObsrError(f"Unknown option: {listing(unknown)}. The options are {listing(keywords, 50)}.")
        return function(*arguments, **given)

    checked.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    documentation = "\n".join(map(_documented, options))
    checked.__doc__ = inspect.cleandoc(function.__doc__ or "").replace(_PLACEHOLDER, documentation)
    return checked


def _as_parameter(option: Option) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(option.name, kind, default=option.default, annotation=option.annotation)


def _documented(option: Option) -> str:
    text = f"{option.explanation} {option.in_python}"
    return f"{option.name}\n{textwrap.fill(text, 110, initial_indent='    ', subsequent_indent='    ')}"
