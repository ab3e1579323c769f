"""Uploaded files on disk, where readers and background jobs can reach them.

Every upload has the same lifetime: a day from its last use, and as long as a benchmark names it.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import streamlit as st
from streamlit.typing import UploadedFile

from obsr_core.benchmarks.recipes import EmbeddingFile
from obsr_core.benchmarks.store import list_findings
from obsr_core.errors import ObsrError
from obsr_core.jobs import queue
from obsr_core.storage import workspace

KEPT_S = 24 * 3600
# No upload's name starts with a dot.
_EMBEDDING_RECORD = ".embedding.json"


def keep(files: Sequence[UploadedFile]) -> list[Path]:
    """Return the files on disk under their own names, side by side, as a shapefile's parts must be.

    Their folder is named by their contents, so the same upload gives the same paths, and so the same benchmark.
    """
    names = _distinct_names(files)
    contents = sorted((name, _sha256(file.file_id, file)) for name, file in zip(names, files, strict=True))
    folder = workspace.home() / "uploads" / workspace.fingerprint(contents)
    if not folder.exists():
        clear_expired()
    with workspace.lock("uploads"):
        folder.mkdir(parents=True, exist_ok=True)
        folder.touch()
    if len(files) > 1:
        folder /= _common_name(names)
    paths = [folder / name for name in names]
    for file, path in zip(files, paths, strict=True):
        if not path.exists():
            with workspace.replacing(path) as draft:
                draft.write_bytes(file.getbuffer())
    return paths


def keep_as_one(files: Sequence[UploadedFile]) -> Path:
    """Return the one file on disk, or the folder of several, which is named as their names start."""
    paths = keep(files)
    return paths[0] if len(paths) == 1 else paths[0].parent


def remember(embedding: EmbeddingFile) -> None:
    """Offer an uploaded embedding again, with its polygons and settings, and count this as a use of its files."""
    if not _is_upload(embedding.file):
        return
    workspace.write_record(Path(embedding.file).with_name(_EMBEDDING_RECORD), embedding.model_dump(exclude={"label"}))
    if embedding.shapes and _is_upload(embedding.shapes):
        Path(embedding.shapes).parent.touch()


def earlier_embeddings() -> dict[str, EmbeddingFile]:
    """Return the uploaded embeddings that are still here, by their titles."""
    embeddings = []
    for folder in _folders():
        with suppress(OSError, ObsrError, ValueError):
            embeddings.append(EmbeddingFile(**workspace.read_record(folder / _EMBEDDING_RECORD)))
    by_title: dict[str, EmbeddingFile] = {}
    for embedding in [*embeddings, *_of_benchmarks()]:
        if _is_upload(embedding.file):
            path = Path(embedding.file)
            by_title.setdefault(f"{path.name} (uploaded, {path.parent.name[:4]})", embedding)
    return by_title


def clear_expired() -> None:
    with workspace.lock("uploads"):
        old = [folder for folder in _folders() if time.time() - folder.stat().st_mtime > KEPT_S]
        if not old:
            return
        # By the folder's name alone, since the workspace may have been moved.
        files = [file for each in _of_benchmarks() for file in (each.file, each.shapes) if file]
        in_use = {Path(file).parent.name for file in files}
        for folder in old:
            if folder.name not in in_use:
                shutil.rmtree(folder, ignore_errors=True)


def _folders() -> list[Path]:
    """Return each upload's folder. Released versions kept a benchmark's apart, and its recipe names them there."""
    return sorted([*workspace.home().glob("uploads/*"), *workspace.home().glob("benchmarks/uploads/*")])


def _is_upload(file: str) -> bool:
    return Path(file).parent in _folders() and Path(file).exists()


def _of_benchmarks() -> list[EmbeddingFile]:
    """Return the embeddings that benchmarks name. Jobs are read first: one that is done has saved by then."""
    in_jobs = [EmbeddingFile(**each) for job in queue.list_jobs() for each in job.arguments.get("embeddings", [])]
    return in_jobs + [each for findings in list_findings()[0] for each in findings.recipe.embeddings]


@st.cache_resource(max_entries=256, show_spinner=False)
def _sha256(file_id: str, _file: UploadedFile) -> str:
    """Return the file's hash, worked out once: a form asks for its files again after every click."""
    return hashlib.sha256(_file.getbuffer()).hexdigest()


def _distinct_names(files: Sequence[UploadedFile]) -> list[str]:
    names: list[str] = []
    for number, file in enumerate(files):
        # A name from a browser is never a path.
        name = re.sub(r"[^\w .()-]", "_", file.name)[-100:].lstrip(". ") or "upload"
        # Some file systems do not tell upper from lower case.
        while name.lower() in map(str.lower, names):
            name = f"{number}_{name}"
        names.append(name)
    return names


def _common_name(names: Sequence[str]) -> str:
    start = os.path.commonprefix([name.partition(".")[0] for name in names])  # noqa: RUF071 - names, not paths
    return start.rstrip("_- (") or "upload"
