"""Internal: writing a layer into a GeoPackage, which may hold a user's other layers."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from obsr_core.errors import ObsrError
from obsr_core.storage import workspace

_STYLE = "OBSR Explorer"
_STYLES_TABLE = """
CREATE TABLE IF NOT EXISTS layer_styles (
    id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT(256), f_table_schema TEXT(256),
    f_table_name TEXT(256), f_geometry_column TEXT(256), styleName TEXT(30), styleQML TEXT, styleSLD TEXT,
    useAsDefault BOOLEAN, description TEXT, owner TEXT(30), ui TEXT(30),
    update_time DATETIME DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))
)
"""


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


def set_style(path: Path, layer: str, qml: str) -> None:
    """Store our style for a layer, where QGIS looks for one. A default that the user has saved stays the default."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(_STYLES_TABLE)
        database.execute(
            "INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier, srs_id) "
            "VALUES ('layer_styles', 'attributes', 'layer_styles', 0)"
        )
        database.execute("DELETE FROM layer_styles WHERE f_table_name = ? AND styleName = ?", [layer, _STYLE])
        database.execute(
            "INSERT INTO layer_styles "
            "(f_table_catalog, f_table_schema, f_table_name, f_geometry_column, styleName, styleQML, useAsDefault) "
            "SELECT '', '', table_name, column_name, ?, ?, "
            "NOT EXISTS (SELECT 1 FROM layer_styles WHERE f_table_name = table_name AND useAsDefault) "
            "FROM gpkg_geometry_columns WHERE table_name = ?",
            [_STYLE, qml, layer],
        )
