"""Internal: writing a layer into a GeoPackage, which may hold a user's other layers."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from obsr_core.errors import ObsrError
from obsr_core.storage import workspace


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def check_layer_is_ours(path: Path, layer: str, our_columns: Iterable[str]) -> None:
    """Refuse a file that is no GeoPackage, or whose layer of this name somebody else has made."""
    if not _has_content(path):
        return
    try:
        with closing(sqlite3.connect(path)) as database:
            database.execute("SELECT count(*) FROM gpkg_contents")
            columns = {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [layer])}
    except sqlite3.Error as error:
        raise ObsrError(f"{path} exists and cannot be read as a GeoPackage ({error}). Choose another name.") from error
    if columns and not columns.issuperset(our_columns):
        raise ObsrError(f"{path} exists, and has a layer `{layer}` of your own. Rename that, or choose another file.")


@contextmanager
def editing(path: Path) -> Iterator[Path]:
    """Yield a copy of the GeoPackage, whose content takes the original's place only if the block ends well."""
    if not _has_content(path):
        with workspace.replacing(path) as draft:
            yield draft
        return
    with workspace.scratch() as scratch:
        _copy(path, scratch / path.name)
        yield scratch / path.name
        _copy(scratch / path.name, path)


def _copy(source: Path, target: Path) -> None:
    """Copy in one transaction. Unlike a copy of the file, this is safe while a GIS has it open."""

    def give_up_if_locked(status: int, *_: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("another program is writing to it")

    try:
        with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
            original.backup(copy, progress=give_up_if_locked)
    except sqlite3.Error as error:
        raise ObsrError(f"{target.name} could not be written: {error}. It is as it was.") from error
