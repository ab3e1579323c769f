"""Paths, folders and archives to a flat list of plain files."""

import gzip
import lzma
import uuid
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath
from typing import IO
from urllib.parse import unquote

from obsr_core.errors import ObsrError, listing
from obsr_core.readers.delta import current_files
from obsr_core.readers.report import Report
from obsr_core.storage import limits

_SHAPEFILE_PARTS = {".shx", ".dbf", ".prj", ".cpg"}
# What GDAL reads beside a.tif: its nodata, scale and CRS, its mask, and its position.
_RASTER_PARTS = (".tif.aux.xml", ".tiff.aux.xml", ".tif.msk", ".tiff.msk", ".tfw")
_PACKED = {".gz", ".zip"}
_COMPANIONS = {*_SHAPEFILE_PARTS, ".sbn", ".sbx", ".qix", ".qmd", ".crc"}
# What operating systems, Office and Spark leave beside the data.
_LITTER = (".", "~$", "__MACOSX", "_SUCCESS", "_temporary", "_spark_metadata", "_committed_", "_started_")
_DEEPEST_ARCHIVE = 3

Partitions = tuple[tuple[str, str | None], ...]


class NoData(ObsrError):
    """A file that is whole, but holds something else than what is being read."""


class UnknownFormat(ObsrError):
    """A file, folder or archive with nothing in a format that is read."""


@dataclass(frozen=True)
class File:
    """`name` is what the user knows the file as; `path` may be a scratch copy."""

    name: str
    path: Path
    # Found in a folder or archive, and not named by the user.
    is_member: bool = False
    partitions: Partitions = ()

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def whole(self) -> bytes:
        self.check_fits_in_memory()
        return self.path.read_bytes()

    def check_fits_in_memory(self) -> None:
        if self.path.stat().st_size > limits.UNSTREAMED_BYTES:
            raise ObsrError(
                f"{self.name} is over the {limits.UNSTREAMED_BYTES / 1024**3:g} GB limit for {self.suffix} files. "
                "Convert it to Parquet, which is read as a stream."
            )


def gather(paths: Iterable[Path], suffixes: Collection[str], scratch: Path, report: Report | None = None) -> list[File]:
    """Every readable file among the paths, once. Archives are unpacked into `scratch` under names of ours."""
    unpacker, files, seen = _Unpacker(scratch, suffixes), [], set()
    for given in paths:
        if not given.exists():
            raise ObsrError(f"{given} does not exist. Check the path.")
        if given.name.lower().endswith(_RASTER_PARTS):
            continue
        found = unpacker.walk(given) if given.is_dir() else [File(given.name, given, False, _partitions(given.parent))]
        for file in found:
            if file.path.resolve() not in seen:
                seen.add(file.path.resolve())
                files += unpacker.open(file)
    left_out = [f"{reason}: {listing(names)}" for reason, names in unpacker.left_out.items() if names]
    if not files:
        raise ObsrError(f"No file can be read. Some are {'; '.join(left_out)}." if left_out else "No file was given.")
    if report is not None:
        for text in left_out:
            report.note(f"Left out, since they are {text}.")
    return list(_named_apart(files))


def _partitions(folder: PurePath) -> Partitions:
    """The folders named key=value that lie directly above a file."""
    pairs = [part.split("=", 1) for part in takewhile(lambda part: "=" in part[1:], reversed(folder.parts))]
    return tuple(
        (unquote(key), None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)) for key, value in pairs[::-1]
    )


def _named_apart(files: list[File]) -> Iterator[File]:
    """A recording's name is its trip's id, so two folders' track.gpx must not share one."""
    uses = Counter[str]()
    for file in files:
        folder, slash, name = file.name.rpartition("/")
        stem, dot, suffixes = name.partition(".")
        uses[key := file.name.removesuffix(".gz")] += 1
        yield replace(file, name=f"{folder}{slash}{stem} ({uses[key]}){dot}{suffixes}") if uses[key] > 1 else file


def _parts_of(name: str, names: list[str]) -> list[str]:
    """Return the members of an archive that belong beside a shapefile or a GeoTIFF."""
    stem, _, suffix = name.rpartition(".")
    endings = {"shp": _SHAPEFILE_PARTS, "tif": _RASTER_PARTS, "tiff": _RASTER_PARTS}.get(suffix.lower())
    if not endings:
        return []
    return [other for other in names if other.startswith(stem) and other.removeprefix(stem).lower() in endings]


class _Unpacker:
    def __init__(self, scratch: Path, suffixes: Collection[str]) -> None:
        self._scratch, self._suffixes, self._bytes, self._members = scratch, suffixes, 0, 0
        self.left_out: dict[str, list[str]] = defaultdict(list)

    def walk(self, folder: Path) -> list[File]:
        inside = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
        names = self._wanted(current_files(str(folder), list(inside), lambda name: inside[name].read_bytes()))
        if not names:
            formats = listing(sorted(self._suffixes), 20)
            raise UnknownFormat(f"{folder} holds no file that can be read. The formats are {formats}.")
        return [File(name, inside[name], True, _partitions(inside[name].parent)) for name in names]

    def _wanted(self, names: Iterable[str]) -> list[str]:
        suffix_of = {
            name: PurePosixPath(name.lower().removesuffix(".gz")).suffix or (".csv" if name.endswith(".gz") else "")
            for name in names
            if not any(part != ".." and part.startswith(_LITTER) for part in PurePosixPath(name).parts)
        }
        readable = [name for name, suffix in suffix_of.items() if suffix in {*self._suffixes, *_PACKED}]
        # Beside files of another format, text files are a licence or a description.
        wanted = [name for name in readable if suffix_of[name] != ".txt"] or readable
        for name in sorted(suffix_of.keys() - set(wanted)):
            if suffix_of[name] not in _COMPANIONS and not name.lower().endswith(_RASTER_PARTS):
                reason = "text files beside other formats" if suffix_of[name] == ".txt" else "in no format that is read"
                self.left_out[reason].append(name)
        return wanted

    def open(self, file: File, depth: int = 0) -> list[File]:
        if not file.path.stat().st_size:
            if not file.is_member:
                raise ObsrError(f"{file.name} is empty. Export or download it again.")
            self.left_out["empty"].append(file.name)
            return []
        if file.suffix in _PACKED and depth > _DEEPEST_ARCHIVE:
            raise ObsrError(f"{file.name} lies inside more than {_DEEPEST_ARCHIVE} archives. Unpack it yourself.")
        try:
            if file.suffix == ".zip":
                return [inner for member in self._unzip(file, depth) for inner in self.open(member, depth + 1)]
            if file.suffix == ".gz":
                inner_suffix = PurePosixPath(file.name[:-3]).suffix.lower() or ".csv"
                self._check_readable(file.name, inner_suffix)
                with gzip.open(file.path) as source:
                    path = self._copy(file, source, uuid.uuid4().hex + inner_suffix)
                return self.open(replace(file, path=path), depth + 1)
        except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError) as error:
            raise ObsrError(
                f"{file.name} cannot be unpacked: it is damaged, cut short or encrypted ({error}). Get it again."
            ) from error
        self._check_readable(file.name, file.suffix)
        return [file]

    def _check_readable(self, name: str, suffix: str) -> None:
        if suffix not in self._suffixes:
            raise UnknownFormat(
                f"{name} is of a kind that cannot be read. The formats are {listing(sorted(self._suffixes), 20)}."
            )

    def _unzip(self, file: File, depth: int) -> Iterator[File]:
        with zipfile.ZipFile(file.path) as archive:
            members = archive.infolist()
            self._members = len(members) + (self._members if depth else 0)
            if self._members > limits.ARCHIVE_MEMBERS:
                raise ObsrError(f"{file.name} has more than the limit of {limits.ARCHIVE_MEMBERS:,} members.")
            self._check_size(file, self._bytes + sum(member.file_size for member in members))
            names = sorted(member.filename for member in members if not member.is_dir())
            wanted = self._wanted(current_files(file.name, names, archive.read))
            if not wanted and not file.is_member:
                raise UnknownFormat(f"{file.name} holds no file that can be read: {listing(names) or 'it is empty'}.")
            for name in wanted:
                stem, own_stem = uuid.uuid4().hex, name.removesuffix(PurePosixPath(name).suffix)
                for part in [*_parts_of(name, names), name]:
                    with archive.open(part) as source:
                        path = self._copy(file, source, stem + part.removeprefix(own_stem).lower())
                known_as = name.replace("\\", "/")
                yield File(known_as, path, True, file.partitions + _partitions(PurePosixPath(known_as).parent))

    def _copy(self, archive: File, source: IO[bytes] | gzip.GzipFile, name: str) -> Path:
        with (self._scratch / name).open("wb") as target:
            while block := source.read(1 << 22):
                self._bytes += len(block)
                self._check_size(archive, self._bytes)
                target.write(block)
        return self._scratch / name

    def _check_size(self, archive: File, size: int) -> None:
        if size > limits.UNPACKED_BYTES:
            raise ObsrError(
                f"{archive.name} unpacks to more than the limit of {limits.UNPACKED_BYTES / 1024**3:g} GB. "
                "Unpack it yourself and import the files that you need."
            )
