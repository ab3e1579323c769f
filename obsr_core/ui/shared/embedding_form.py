"""The fields in which a user brings an embedding. They are the same on every page."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import streamlit as st
from streamlit.typing import UploadedFile

from obsr_core.benchmarks.recipes import EmbeddingFile
from obsr_core.errors import ObsrError
from obsr_core.ui.shared import uploads
from obsr_core.ui.shared.messages import CONTROLS
from obsr_core.ui.shared.visitors import is_owner

_FORMS = (
    "GeoTIFF tiles, or a table with a number column for each dimension. Its rows are H3 cells, positions (lat and "
    "lon), polygons, or the ids of polygons. The file's name becomes its name in the tables."
)
_SEVERAL = "Several files can be the tiles or the parts of one embedding."
_PATH = "For one that is too large to upload. It is read where it lies."
_ON = "A column of both files. Where they name it differently, write both names, as in place=ZCTA5CE20."


@dataclass(frozen=True)
class Brought:
    """What the fields hold."""

    # For each embedding, its uploaded files or the path that the owner typed.
    sources: list[list[UploadedFile] | str]
    shapes: list[UploadedFile]
    on: str | None
    missing: list[str | float] | None

    def keep(self) -> list[EmbeddingFile]:
        """Return the embeddings as files on disk."""
        shapes = str(uploads.keep_as_one(self.shapes)) if self.shapes else None
        return [
            EmbeddingFile(file=str(_on_disk(source)), shapes=shapes, on=self.on, missing=self.missing)
            for source in self.sources
        ]


def _on_disk(source: list[UploadedFile] | str) -> Path:
    if not isinstance(source, str):
        return uploads.keep_as_one(source)
    try:
        return Path(source).expanduser().absolute()
    except RuntimeError as error:
        raise ObsrError(f"{source[:200]} starts in the home folder of no known user. Give the full path.") from error


def show(key: str, several: bool = False) -> Brought:
    """Draw the fields. With `several`, uploaded files can also be an embedding each."""
    files = st.file_uploader("**Your embedding**", accept_multiple_files=True, key=f"{key}-vectors", help=_SEVERAL)
    st.caption(_FORMS)
    sources: list[list[UploadedFile] | str] = [files] if files else []
    if several and len(files) > 1 and _are_apart(key):
        sources = [[file] for file in files]
    if is_owner():
        # Windows puts quotes around a path that is copied.
        path = st.text_input("Or a file or folder on this machine", key=f"{key}-path", help=_PATH).strip(" \"'")
        if path:
            sources.append(path)
    with st.expander("If its rows are ids of polygons, or it has codes for no data"):
        shapes = st.file_uploader("Polygons", accept_multiple_files=True, key=f"{key}-shapes")
        on = st.text_input("Column of ids", key=f"{key}-on", help=_ON).strip()
        missing = st.text_input(CONTROLS["--missing"], key=f"{key}-missing", placeholder="0 255, or none").split()
    if not sources and (shapes or on or missing):
        st.warning("Polygons and codes go with a new file of vectors. Bring that above, or they are not used.")
    return Brought(sources, shapes, on or None, [*missing] or None)


def _are_apart(key: str) -> bool:
    titles = {False: "tiles or parts of one embedding", True: "embeddings to compare, or seeds of one method"}
    return st.radio("These files are", list(titles), format_func=titles.__getitem__, key=f"{key}-apart")
