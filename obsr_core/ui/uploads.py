"""Uploaded files on disk, where readers and background jobs can reach them."""

from __future__ import annotations

import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from streamlit.typing import UploadedFile

from obsr_core.storage import workspace

_KEPT_S = 24 * 3600


def _safe(name: str) -> str:
    """A name from a browser is never a path."""
    return re.sub(r"[^\w .()-]", "_", name)[-100:].lstrip(". ") or "upload"


def _write(files: Sequence[UploadedFile], folder: Path) -> list[Path]:
    """Side by side, as a shapefile's parts must be."""
    paths: list[Path] = []
    for number, file in enumerate(files):
        name = _safe(file.name)
        paths.append(folder / (f"{number}_{name}" if folder / name in paths else name))
        if not paths[-1].exists():
            with workspace.replacing(paths[-1]) as draft:
                draft.write_bytes(file.getbuffer())
    return paths


@contextmanager
def on_disk(files: Sequence[UploadedFile]) -> Iterator[list[Path]]:
    with workspace.scratch() as scratch:
        yield _write(files, scratch)


@contextmanager
def as_one(files: Sequence[UploadedFile]) -> Iterator[Path | None]:
    """One file, or a folder of several that is named as their names start. None for no files."""
    with workspace.scratch() as scratch:
        stems = [_safe(file.name).partition(".")[0] for file in files]
        start = "".join(
            letters[0] for letters in takewhile(lambda each: len(set(each)) == 1, zip(*stems, strict=False))
        )
        (folder := scratch / (start.rstrip("_- (") or "upload")).mkdir()
        paths = _write(files, folder)
        yield folder if len(paths) > 1 else next(iter(paths), None)


def kept_for_a_day(files: Sequence[UploadedFile]) -> list[Path]:
    """For work that outlives the page. Each upload clears those that are older."""
    root = workspace.home() / "uploads"
    for folder in root.glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEPT_S:
                shutil.rmtree(folder)
    return _write(files, root / workspace.fingerprint([file.file_id for file in files]))
