"""Messages on a page. They are written for the command too, so each flag gives way to the title of its control."""

import re

import streamlit as st

from obsr_core.options.runs import VARIANTS
from obsr_core.viz.boards import escape_markdown

CONTROLS = {option.flag: option.title for option in VARIANTS.values() if option.title} | {
    "--resolution": "Cell size",
    "--target": "Value or class to predict",
    "--task": "Task",
    "--city": "City",
    "--split": "Test set",
    "--model": "Model",
    "--embedder": "Embedding",
    "--tags": "Tag set",
    "--transform": "Transform",
    "--seed": "Seed",
    "--shapes": "Polygons",
    "--on": "Column of ids",
    "--lat": "Latitude or y",
    "--lon": "Longitude or x",
    "--geometry": "Or a geometry",
    "--time": "Time",
    "--id": "Trip or polygon id",
    "--category": "Category",
    "--crs": "Coordinate system",
    "--timezone": "Time zone",
    "--date-order": "Date order",
    "--decimal": "Decimal mark",
    "--encoding": "Text encoding",
    "--layer": "Sheet or layer",
    "--time-format": "Time format",
    "--missing": "Values that mean missing",
    "--trim": "Percent to trim at each end",
    "--cut-gaps": "Cut trips at gaps of (minutes)",
    "--cut-stops": "Cut trips at stops of (minutes)",
    "--max-speed": "Highest speed (km/h)",
    "--max-leap": "Longest leap (km)",
    "--keep-strays": "Keep far strays",
    "--no-header": "The first row is data",
    "--band": "Band to predict",
    "--classes": "Codes of classes",
    "--no-classes": "Amounts",
    "--replace": "Replace the dataset",
    "--max-tokens": "Longest reply (tokens)",
}
# A whole command keeps its flags. It is in backticks, or it runs to the end of the line.
_COMMAND_OR_FLAG = re.compile(r"`[^`]*`|\bobsr [a-z]+ .*|(?<![\w'-])--[a-z][a-z-]*")


def in_page_words(message: object) -> str:
    """Return the message with titles for its flags.

    >>> in_page_words("Give --crs to say which")
    'Give “Coordinate system” to say which'
    """

    def replaced(found: re.Match[str]) -> str:
        return f"“{CONTROLS[found[0]]}”" if found[0] in CONTROLS else found[0]

    return _COMMAND_OR_FLAG.sub(replaced, str(message))


def on_page(message: object) -> str:
    """Return the same as Markdown."""
    return escape_markdown(in_page_words(message))


def warn(*messages: str) -> None:
    for message in messages:
        st.warning(on_page(message))
