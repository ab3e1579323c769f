"""Runs as one zip file, to merge into a colleague's workspace."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from obsr_core.errors import ObsrError
from obsr_core.runs import store
from obsr_core.storage import limits, workspace

_MEMBER = re.compile(rf"runs/([0-9a-f]{{12}})/({re.escape(store.RECORD)}|{re.escape(store.TABLE)})")


def write_bundle(runs: Sequence[store.Run], target: Path | IO[bytes]) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for run in runs:
            for name in (store.RECORD, store.TABLE):
                archive.write(run.folder / name, f"runs/{run.id}/{name}")


def merge_bundle(source: Path | IO[bytes], name: str) -> dict[str, list[str]]:
    """All runs are checked before any is added. One that is here already stays as it is."""
    with workspace.scratch() as scratch:
        drafts = _unpack(source, name, scratch)
        for draft in drafts:
            try:
                store.read_run(draft).predictions()
            except ObsrError as error:
                cause = "needs a newer OBSR Explorer" if "newer" in str(error) else "is damaged"
                raise ObsrError(f"The run {draft.name} in {name} {cause}. Nothing was merged.") from error
        present = [draft.name for draft in drafts if store.find_run(draft.name)]
        added: list[str] = []
        try:
            added.extend(store.adopt(draft).id for draft in drafts if draft.name not in present)
        except OSError:
            store.delete_runs(added)
            raise
        return {"added": added, "already_here": present}


def _unpack(source: Path | IO[bytes], name: str, scratch: Path) -> list[Path]:
    try:
        with zipfile.ZipFile(source) as archive:
            members = [
                (member, found) for member in archive.infolist() if (found := _MEMBER.fullmatch(member.filename))
            ]
            if (
                len(members) > limits.ARCHIVE_MEMBERS
                or sum(member.file_size for member, _ in members) > limits.UNPACKED_BYTES
            ):
                raise ObsrError(f"{name} is past the limits for an archive. Bundle fewer runs at a time.")
            for member, found in members:
                (scratch / found[1]).mkdir(exist_ok=True)
                with archive.open(member) as packed, (scratch / found[1] / found[2]).open("wb") as file:
                    shutil.copyfileobj(packed, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ObsrError(f"{name} is damaged, or is not a zip file. Get it again.") from error
    if not members:
        raise ObsrError(f"{name} holds no runs. `obsr bundle` makes such a file.")
    return sorted({scratch / found[1] for _, found in members})
