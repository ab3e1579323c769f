"""What all commands share."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand
from typer.models import TyperInfo

from obsr_core.errors import ObsrError


class Command(TyperCommand):
    """A command that refuses a flag which takes one value and is given twice. The parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for parameter, count in Counter(given).items():
            if count > 1 and not (parameter.multiple or getattr(parameter, "is_flag", False)):
                raise ObsrError(f"{parameter.opts[0]} takes one value, and is given {count} times. Keep one.")
        return super().parse_args(ctx, args)


def refuse_repeated_flags(group: TyperInfo) -> None:
    """Make each of a group's commands a `Command`."""
    assert group.typer_instance
    for command in group.typer_instance.registered_commands:
        if command.cls is TyperCommand:
            command.cls = Command
