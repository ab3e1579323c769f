"""Internal: the `obsr` command. Commands import their work when called, so that --help is quick."""

import io
import sys
from typing import Annotated

import typer

from obsr_core.cli import benchmark, crossview, data, exchange, maps, results, runs, serve
from obsr_core.cli.commands import refuse_repeated_flags
from obsr_core.errors import ObsrError, explaining_disk_errors
from obsr_core.storage.release import VERSION

app = typer.Typer(
    help="OBSR Explorer: datasets, embedders and baselines of the Open Benchmark for Spatial Representations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (serve, benchmark, data, runs, results, maps, exchange):
    app.add_typer(commands.app)
app.add_typer(crossview.app, name="crossview")
for group in app.registered_groups:
    refuse_repeated_flags(group)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"obsr-explorer {VERSION}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As on stderr, a letter that the locale lacks is escaped.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with explaining_disk_errors():
            app(prog_name="obsr")
    except ObsrError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
