"""Internal: paths, locks and atomic writes. Several processes may share one workspace."""

import hashlib
import json
import os
import platform
import re
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import platformdirs
import psutil
from filelock import FileLock
from tenacity import retry, retry_if_exception, stop_after_delay, wait_random

from obsr_core.errors import ObsrError

FORMAT_VERSION = 1
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_ABANDONED_AFTER_S = 60


def home() -> Path:
    return Path(os.environ.get("OBSR_HOME") or platformdirs.user_data_dir("obsr-explorer")).expanduser().absolute()


def bundle() -> Path:
    """The folder with app.py, pages/ and data/: inside the package in a wheel, else the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "_bundle" if (package / "_bundle").is_dir() else package.parent


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def checked_name(name: str, what: str = "dataset") -> str:
    """Names become folders, so they hold nothing that a file system could read as a path or fold together."""
    if not is_name(name):
        raise ObsrError(
            f"{name[:80]!r} cannot name a {what}. Use up to 64 lower-case letters, digits, '_' and '-', "
            f"such as {suggested_name(name)!r}."
        )
    return name


def suggested_name(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:48] or "my_data"


def lock(name: str) -> FileLock:
    """A lock between processes. The system releases it when its holder dies."""
    folder = home() / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{name}.lock")


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder on the workspace's disk, so that finished files move into place by a rename."""
    root = home() / "tmp"
    root.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(root)
    folder = Path(tempfile.mkdtemp(dir=root))
    try:
        with FileLock(folder / ".owner"):
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _clear_abandoned(root: Path) -> None:
    for folder in root.iterdir():
        try:
            if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_S:
                with FileLock(folder / ".owner", timeout=0):
                    shutil.rmtree(folder, ignore_errors=True)
        except OSError:  # Still owned, or already cleared by another process.
            continue


def draft_in(folder: Path, name: str) -> Path:
    """Return a hidden path for unfinished work, and remove what killed processes have left of theirs.

    The name says which process on which machine owns the draft.
    """
    prefix = f".draft-{fingerprint(platform.node())[:6]}"
    for draft in folder.glob(f"{prefix}-*"):
        owner = draft.name.split("-")[2]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            with suppress(OSError):
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
    return folder / f"{prefix}-{os.getpid()}-{uuid.uuid4().hex[:8]}-{name}"


def _is_busy(error: BaseException) -> bool:
    """Windows refuses to replace a file that is being read, and to read one that is being replaced."""
    return sys.platform == "win32" and isinstance(error, PermissionError)


_waiting_while_busy = retry(
    retry=retry_if_exception(_is_busy), stop=stop_after_delay(5), wait=wait_random(0.01, 0.05), reraise=True
)


@_waiting_while_busy
def _replace(draft: Path, target: Path) -> None:
    draft.replace(target)


@_waiting_while_busy
def _read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` that takes its place only if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_in(target.parent, target.name)
    try:
        yield draft
        _replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def remove_folder(folder: Path) -> None:
    """Move a folder out of sight in one step, so that no reader meets half of it."""
    remove_folders([folder])


def remove_folders(folders: Sequence[Path]) -> None:
    """Those that exist: all of them or, if one cannot be moved, none."""
    with scratch() as bin_, ExitStack() as undo:
        for place, folder in enumerate(folder for folder in folders if folder.exists()):
            undo.callback(folder.rename(bin_ / str(place)).rename, folder)
        undo.pop_all()


def write_record(path: Path, record: dict[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **record}, indent=1, allow_nan=False)
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read_record(path: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(_read_text(path))
        newer = record.pop("format_version") > FORMAT_VERSION
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ObsrError(f"{path} is damaged. Restore it from a backup, or delete its folder.") from error
    if newer:
        raise ObsrError(f"{path} was written by a newer OBSR Explorer. Upgrade to open it.")
    return record


def commit_table(folder: Path, record_name: str, record: dict[str, Any], table: Path) -> None:
    """Swap in a record and the table that it names. The record goes last, so a kill leaves the old pair whole."""
    folder.mkdir(parents=True, exist_ok=True)
    kept = table_path(folder, record["fingerprint"])
    is_new = not kept.exists()
    shutil.move(table, kept)
    try:
        write_record(folder / record_name, record)
    except OSError:
        if is_new:
            kept.unlink()
        raise
    for old in set(folder.glob("table-*.parquet")) - {kept}:
        # The new pair is in place, so an old table that will not go is no failure.
        with suppress(OSError):
            old.unlink()


def table_path(folder: Path, fingerprint: str) -> Path:
    return folder / f"table-{fingerprint}.parquet"


def fingerprint(*parts: Any) -> str:
    """A short stable hash of JSON values and arrays."""
    digest = hashlib.sha256()
    for part in parts:
        data = part.ravel().view("u1") if hasattr(part, "ravel") else json.dumps(part, sort_keys=True).encode()
        digest.update(len(data).to_bytes(8, "little"))
        digest.update(data)
    return digest.hexdigest()[:16]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
