"""The manual's pages that are made from the code.

MkDocs calls `on_files` for the reference. The glossary is also a file, which `python docs/reference.py` writes.
"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent
from typing import Any

import typer

import obsr_core as obsr
from obsr_core.cli import app
from obsr_core.viz import glossary

GLOSSARY = Path(__file__).with_name("glossary.md")


def glossary_page() -> str:
    rows = "".join(f"| {term} | {meaning} |\n" for term, meaning in glossary.TERMS.items())
    return f"# Glossary\n\nThe dashboard explains these words in the same way.\n\n| Word | Meaning |\n|---|---|\n{rows}"


def commands_page() -> str:
    sections = _command_sections(typer.main.get_command(app), "obsr")
    return "\n\n".join(["# Every command", "`obsr COMMAND --help` prints the same.", *sections])


def _command_sections(command: Any, name: str) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, each in command.commands.items():
            yield from _command_sections(each, f"{name} {word}")
        return
    yield f"## {name}\n\n{command.help}"
    rows = [f"| `{_usage(each)}` | {_in_table(each.help or '')} |" for each in command.params]
    if rows:
        yield "\n".join(["| Takes | Meaning |", "|---|---|", *rows])


def _usage(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    return parameter.opts[0] if parameter.is_flag else f"{parameter.opts[0]} {parameter.metavar or 'VALUE'}"


def _in_table(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;")


def python_page() -> str:
    sections = [f"## {name}\n\n{_as_markdown(inspect.getdoc(getattr(obsr, name)) or '')}" for name in obsr.__all__]
    return "\n\n".join(["# Every Python name", "`help(obsr.NAME)` prints the same.", *sections])


def _as_markdown(docstring: str) -> str:
    """Return a docstring in NumPy's layout with its arguments as a table, and its examples as code."""
    summary, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    blocks = [summary]
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        if heading == "Parameters":
            arguments = re.findall(r"^(\S.*)\n((?:    .*\n?)+)", body, re.MULTILINE)
            rows = [f"| `{name}` | {_in_table(text)} |" for name, text in arguments]
            blocks.append("\n".join(["| Argument | Meaning |", "|---|---|", *rows]))
        elif ">>>" in body:
            blocks.append(f"```pycon\n{body.strip()}\n```")
        else:
            blocks.append(f"**{heading}**\n\n{dedent(body)}")
    return "\n\n".join(blocks)


def on_files(files: Any, config: Any) -> None:
    from mkdocs.structure.files import File

    for path, page in (("reference/commands.md", commands_page), ("reference/python.md", python_page)):
        files.append(File.generated(config, path, content=page()))


if __name__ == "__main__":
    GLOSSARY.write_text(glossary_page())
