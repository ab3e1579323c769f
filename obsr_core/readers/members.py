"""The tables of an import, out of files, folders and archives that hold other things too."""

import filecmp
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pyarrow as pa

from obsr_core.errors import ObsrError, listing
from obsr_core.options.imports import ImportOptions
from obsr_core.readers import formats
from obsr_core.readers.columns import Roles, assign_roles, header_hints
from obsr_core.readers.files import File, NoData, gather
from obsr_core.readers.options import Layout
from obsr_core.readers.report import Report
from obsr_core.readers.shapes import polygons_beside
from obsr_core.readers.table import Table, plain_name


def open_members(
    paths: Sequence[Path], options: ImportOptions, layout: Layout, scratch: Path, report: Report
) -> list[tuple[File, Table, Roles]]:
    """A member without positions, such as a data dictionary, is left out with a note. A file that was named is not."""
    opened, refusals = [], {}
    for file in gather(paths, formats.SUFFIXES, scratch, report):
        try:
            table = open_member(file, options, layout, scratch)
            opened.append((file, table, _roles(table, options, layout, report)))
        except NoData as refusal:
            if not file.is_member:
                raise
            refusals[file.name] = refusal
    if not opened:
        raise next(iter(refusals.values()))
    if refusals:
        report.note(f"Left out, since no positions were found in them: {listing(refusals)}.")
    _check_for_copies([file for file, _, _ in opened], report)
    return opened


def _roles(table: Table, options: ImportOptions, layout: Layout, report: Report) -> Roles:
    """Return the columns' roles. Where there is a target, polygons go before the centres that stand beside them."""
    roles = assign_roles(table, options, layout)
    if "lat" not in roles or options["lat"] or options["lon"] or layout.columns:
        return roles
    place = polygons_beside(table, roles["lat"], roles["lon"])
    if place is None:
        return roles
    column = table.columns[place]
    if "target" not in roles:
        report.note(f"The rows were read as points. To predict for the polygons in column {column!r}, add --target.")
        return roles
    report.note(f"The rows were read as the polygons in column {column!r}. For points, add --lat and --lon.")
    return assign_roles(table, options | {"geometry": column}, layout)


def _check_for_copies(files: list[File], report: Report) -> None:
    """Refuse one name in two formats, which may be one table or two. Point out files with the same bytes."""
    by_name: dict[object, File] = {}
    by_size: dict[int, File] = {}
    for file in files:
        stem = PurePosixPath(file.name.removesuffix(".gz")).stem.casefold()
        namesake = by_name.setdefault((stem, file.partitions), file)
        if namesake.suffix != file.suffix:
            raise ObsrError(
                f"2 files have one name in two formats: {namesake.name} and {file.name}. If they are one table, "
                "import only one. If they are not, rename one."
            )
        first = by_size.setdefault(file.path.stat().st_size, file)
        # A shapefile's values lie in another file, and partitions add columns.
        comparable = first is not file and file.suffix != ".shp" and first.partitions == file.partitions
        if comparable and filecmp.cmp(first.path, file.path, shallow=False):
            report.note(f"2 files, {first.name} and {file.name}, are the same, and both were read.", topic="copies")


def open_member(file: File, options: ImportOptions, layout: Layout, scratch: Path) -> Table:
    """The file's table, and a column for each partition folder above it, such as vehicle=v1."""
    table = formats.open_table(file, header_hints(options, layout), scratch, options)
    own = set(map(plain_name, table.columns))
    added = {key: value for key, value in file.partitions if plain_name(key) not in own}

    def batches(report: Report) -> Iterator[pa.RecordBatch]:
        for batch in table.batches(report):
            for key, value in added.items():
                batch = batch.append_column(key, pa.repeat(pa.scalar(value, pa.string()), len(batch)))
            yield batch

    return replace(table, columns=[*table.columns, *added], batches=batches) if added else table
