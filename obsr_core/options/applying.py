"""Which options apply to a run: its task, its split and its model each list theirs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from obsr_core.options.runs import VARIANTS


class HasOptions(Protocol):
    @property
    def options(self) -> Sequence[str]:
        """The options that it heeds, of those that are only for some runs."""

    @property
    def defaults(self) -> Mapping[str, Any]:
        """Its own defaults for them, where their declarations have none."""


def applicable(parts: Iterable[HasOptions]) -> list[str]:
    """Return the names of the variants that apply where these parts meet."""
    heeded = {name for part in parts for name in part.options}
    return [name for name, option in VARIANTS.items() if name in heeded or not option.only_for]


def defaults_of(parts: Iterable[HasOptions]) -> dict[str, Any]:
    return {name: value for part in parts for name, value in part.defaults.items()}


def variants_for(parts: Sequence[HasOptions], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the variants that a run with these parts has: those given that apply, and the parts' own defaults."""
    values = defaults_of(parts) | dict(given)
    return {name: values[name] for name in applicable(parts) if name in values}


def refusal(name: str) -> str:
    option = VARIANTS[name]
    return f"{option.flag} is for {option.only_for}. Leave it out."
