"""What a user asks for, with its types checked. Nothing is looked up here."""

from __future__ import annotations

import shlex
from os import PathLike
from typing import Any, Unpack

from obsr_core.options.checking import checked, with_defaults
from obsr_core.options.runs import RUN_OPTIONS, RunOptions


class Request:
    """A dataset, and the options of `obsr run`."""

    def __init__(self, dataset: str, **options: Unpack[RunOptions]) -> None:
        self.dataset = str(dataset)
        # Only those that differ from their defaults.
        self.given = checked(RunOptions, options)
        # A benchmark sets this on a run that it makes only to test a gain, and that is no entrant.
        self.for_gain = False

    @property
    def options(self) -> RunOptions:
        """Every option, with the defaults filled in."""
        return with_defaults(RunOptions, self.given)

    def fields(self) -> dict[str, Any]:
        """Return the keywords that make this request again, as a background job does."""
        return {"dataset": self.dataset, **self.given}

    def but(self, **changes: Any) -> Request:
        """Return the request with another dataset or other options. None asks for the default."""
        changed = Request(**self.fields() | changes)
        changed.for_gain = self.for_gain
        return changed

    def command(self, verb: str = "run") -> str:
        words = ["obsr", verb, self.dataset]
        for name, value in self.given.items():
            if name == "split_seed" and value == self.options["seed"]:
                continue
            for text in _as_texts(value):
                words += [RUN_OPTIONS[name].flag, text]
        return shlex.join(words)


def _as_texts(value: Any) -> list[str]:
    """Return a value as a command spells it, with one text for each time that its flag is given."""
    if isinstance(value, dict):
        return [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, list | tuple):
        return [text for each in value for text in _as_texts(each)]
    if isinstance(value, str | int | float | PathLike):
        return [str(value)]
    return [f"<{type(value).__name__}>"]
