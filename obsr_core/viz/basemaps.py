"""The basemaps that a map can lie on."""

from typing import NamedTuple


class Styles(NamedTuple):
    """The addresses of a basemap's MapLibre styles."""

    light: str
    dark: str


DEFAULT_BASEMAP = "OpenFreeMap"
BASEMAPS: dict[str, Styles | None] = {
    DEFAULT_BASEMAP: Styles(
        light="https://tiles.openfreemap.org/styles/positron", dark="https://tiles.openfreemap.org/styles/dark"
    ),
    "None": None,
}
