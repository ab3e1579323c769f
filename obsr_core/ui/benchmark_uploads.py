"""Uploaded embeddings, kept for as long as a benchmark names them, so that it can resume and others can use them."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from streamlit.typing import UploadedFile

from obsr_core.benchmarks.recipes import Recipe
from obsr_core.storage import workspace
from obsr_core.ui import uploads

# Another visitor's upload may be on its way into a job.
_SPARED_S = 3600


def _root() -> Path:
    return workspace.home().absolute() / "benchmarks" / "uploads"


def keep(files: Sequence[UploadedFile]) -> str | None:
    """Under their own names, in a folder named by their contents: the same upload gives the same benchmark."""
    with uploads.as_one(files) as path:
        if path is None:
            return None
        parts = sorted(path.iterdir()) if path.is_dir() else [path]
        folder = _root() / workspace.fingerprint([(part.name, workspace.file_sha256(part)) for part in parts])
        with workspace.lock("benchmark-uploads"):
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / path.name).exists():
                path.rename(folder / path.name)
            folder.touch()
        return str(folder / path.name)


def is_kept(file: str) -> bool:
    return Path(file).parent.parent == _root() and Path(file).exists()


def _folders(recipes: Iterable[Recipe]) -> set[Path]:
    files = (file for recipe in recipes for each in recipe.embeddings for file in (each.file, each.shapes))
    return {Path(file).parent for file in files if file}


def clear_unused(in_use: Iterable[Recipe], deleted: Iterable[Recipe] = ()) -> None:
    """Those of a deleted benchmark go at once."""
    freed = _folders(deleted)
    with workspace.lock("benchmark-uploads"):
        for folder in set(_root().glob("*")) - _folders(in_use):
            with suppress(OSError):
                if folder in freed or time.time() - folder.stat().st_mtime > _SPARED_S:
                    shutil.rmtree(folder)
