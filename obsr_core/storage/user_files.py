"""Internal: the files that users' data came from, which no command may write over."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path

from obsr_core.errors import ObsrError
from obsr_core.storage import workspace

_SOURCES = "sources.json"
_IMPORTS = {"datasets": ("dataset.json", "dataset"), "features": ("features.json", "map of")}
_STORED = (*_IMPORTS, "official", "embeddings", "benchmarks", "runs", "models", "crossview")


def remember_sources(folder: Path, paths: Iterable[Path | str], add: bool = False) -> None:
    """Note in an import's folder which files it was made from. `add` keeps those noted before."""
    # The import is stored by now, so a full disk must not make it look failed.
    with suppress(OSError):
        files = [str(file.resolve()) for path in paths for file in _files_in(Path(path))]
        earlier = _noted_sources(folder) if add else None
        with workspace.replacing(folder / _SOURCES) as draft:
            draft.write_text(json.dumps([*(earlier or []), *files]), encoding="utf-8")


def check_output(out: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse to write `out` if that would destroy one of the command's inputs, an import's source or stored data.

    Inputs that are no paths, such as frames, are passed over.
    """
    if not out.is_file():
        return
    cure = "Choose another name for --out."
    paths = [Path(each) for each in inputs if isinstance(each, str | PathLike)]
    if _is_among(out, (file for path in paths for file in _files_in(path))):
        raise ObsrError(f"{out} exists and is an input of this command, so it is not written over. {cure}")
    stored = [workspace.bundle() / "data", *(workspace.home() / name for name in _STORED)]
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in stored):
        raise ObsrError(f"{out} exists and is stored data, so it is not written over. {cure}")
    for kind, (record_name, noun) in _IMPORTS.items():
        for record in sorted((workspace.home() / kind).glob(f"*/{record_name}")):
            if _is_source_of(out, record):
                raise ObsrError(
                    f"{out} exists, and the {noun} {record.parent.name} was imported from it, "
                    f"so it is not written over. {cure}"
                )


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_dir():
        yield from filter(Path.is_file, path.rglob("*"))
    elif path.is_file():
        yield path


def _is_among(file: Path, others: Iterable[Path]) -> bool:
    """Return whether one of the others is this very file, also through a link or in another letter case."""
    return any(other.is_file() and other.samefile(file) for other in others)


def _noted_sources(folder: Path) -> list[str] | None:
    try:
        return json.loads((folder / _SOURCES).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None


def _is_source_of(file: Path, record: Path) -> bool:
    sources = _noted_sources(record.parent)
    if sources is not None:
        return _is_among(file, map(Path, sources))
    # Without a note of paths, the names in the record are all that is known.
    with suppress(ObsrError):
        return file.name in workspace.read_record(record).get("files", ())
    return False
