"""What is said about an option, and how a group of them is read.

A group is a TypedDict whose keys are annotated with an `Option`, so mypy sees every keyword and its type. Nothing here
imports more than the standard library, since `obsr --help` is built from it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints


class Varies(Enum):
    """What an option changes about a contest. Runs are compared only where all such options agree."""

    ITEMS = auto()
    TRAINING = auto()


@dataclass(frozen=True)
class Option:
    help: str
    # What stands for the value in the command's help.
    metavar: str = "N"
    default: Any = None
    # The limits of a number. `least` and `most` are allowed themselves, and `above` and `below` are not.
    least: float | None = None
    most: float | None = None
    above: float | None = None
    below: float | None = None
    # Whether its flag can be given several times.
    repeated: bool = False
    # What Python takes beyond that which the flag does.
    in_python: str = ""

    # An option that varies the contest is stored with the run, is part of its id, and is passed on by benchmarks.
    varies: Varies | None = None
    # If set, it applies only where the task, the split or the model lists it. This completes "--flag is for ...".
    only_for: str = ""
    # How a run's title mentions a value other than the default.
    phrase: Callable[[Any], str] | None = None
    # The label of its control in the sidebar, and of each of its choices. Without a title it has no control.
    title: str = ""
    choice_titles: Mapping[str, str] = field(default_factory=dict)

    # `options_of` fills these in from the TypedDict.
    name: str = ""
    annotation: Any = Any

    @property
    def flag(self) -> str:
        return flag(self.name)

    @property
    def value_type(self) -> Any:
        """The annotation without its `| None`."""
        if get_origin(self.annotation) not in (Union, UnionType):
            return self.annotation
        return next(member for member in get_args(self.annotation) if member is not NoneType)

    @property
    def choices(self) -> tuple[str, ...]:
        if get_origin(self.value_type) is Literal:
            return get_args(self.value_type)
        return ()

    @property
    def explanation(self) -> str:
        """The help, with the default where there is a fixed one."""
        if self.default is None or self.default is False:
            return self.help
        return f"{self.help} Default: {self.default}."

    @property
    def rule(self) -> str:
        """What a value must be, in words."""
        if self.choices:
            return " or ".join(self.choices)
        if self.value_type not in (int, float):
            return _RULES.get(get_origin(self.value_type) or self.value_type, "text")
        kind = "a whole number" if self.value_type is int else "a number"
        if self.least is not None and self.most is not None:
            return f"{kind} from {self.least:,} to {self.most:,}"
        limits = {"of at least": self.least, "above": self.above, "up to": self.most, "below": self.below}
        phrases = [f"{words} {limit:,}" for words, limit in limits.items() if limit is not None]
        return f"{kind} {' and '.join(phrases)}".strip()


_RULES = {dict: 'a dict such as {"hex2vec.dimensions": 8}', bool: "True or False"}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


@cache
def options_of(group: Any) -> dict[str, Option]:
    """Return the options of a TypedDict by name, in the order of their declaration."""
    options = {}
    for name, hint in get_type_hints(group, include_extras=True).items():
        annotation, option = get_args(hint)
        options[name] = replace(option, name=name, annotation=annotation)
    return options


def unpacked_group(function: Callable[..., Any]) -> Any:
    """Return the TypedDict in a function's `**options: Unpack[...]`."""
    return get_args(get_type_hints(function)["options"])[0]
