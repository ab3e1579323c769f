"""A report's files: in memory, in a folder or in a ZIP archive."""

import hashlib
import io
import re
import shutil
import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path

from obsr_core.benchmarks.findings import Findings
from obsr_core.errors import ObsrError, explaining_disk_errors, listing
from obsr_core.reports.citations import bibtex
from obsr_core.reports.method import method_as_latex, method_references
from obsr_core.reports.page import html_page
from obsr_core.reports.records import record_tables
from obsr_core.reports.scores_tex import latex_table
from obsr_core.storage import workspace
from obsr_core.storage.spreadsheets import to_csv

PAGE = "report.html"
# Tells a report's own files from those that a user put there or has changed.
_CHECKSUMS = "report.sha256"
_NAMES = (
    PAGE,
    "table.tex",
    "method.tex",
    "published.csv",
    "benchmark.toml",
    "citations.bib",
    *(f"{name}.pdf" for name in ("scores", "ranking", "gains", "gains_over", "curve")),
    *(f"{name}.csv" for name in ("contests", "scores", "ranking", "comparisons", "gains", "curve", "transfer", "gaps")),
)


def report_files(findings: Findings, folder: Path | None = None) -> dict[str, bytes]:
    """Return the content of each of a report's files, by name.

    The recipe names users' files relative to `folder`, or else by their names alone.
    """
    from obsr_core.reports.figures import pdf_figures  # matplotlib is slow to import.

    files = {PAGE: html_page(findings).encode()}
    if findings.scores:
        files["table.tex"] = latex_table(findings).encode()
        files["method.tex"] = method_as_latex(findings).encode()
    for name, pdf in pdf_figures(findings).items():
        files[f"{name}.pdf"] = pdf
    for name, frame in record_tables(findings).items():
        files[f"{name}.csv"] = to_csv(frame)
    files["benchmark.toml"] = findings.recipe.to_toml(folder).encode()
    files["citations.bib"] = bibtex(findings, method_references(findings)).encode()
    checksums = [f"{_checksum(name, data)}\n" for name, data in files.items()]
    files[_CHECKSUMS] = "".join(checksums).encode()
    return files


def zipped(findings: Findings) -> bytes:
    """Return a report as a ZIP archive, with the same bytes for the same findings."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in report_files(findings).items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def check_folder(folder: Path) -> None:
    """Raise an ObsrError if a report cannot be written in the folder, or would replace a user's file there.

    It is called before the work, so that a slip in the name costs nothing. It leaves nothing behind.
    """
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if _is_taken(path))
        if not nearest.is_dir():
            raise ObsrError(f"The report needs a folder, and {nearest} is a file. Choose another name.")
        with tempfile.TemporaryFile(dir=nearest):
            foreign = _foreign_files(folder)
    except OSError as error:
        raise ObsrError(
            f"The report cannot be written in {folder}: {error.strerror}. Choose another folder."
        ) from error
    if foreign:
        raise ObsrError(
            f"A report in {folder} would replace what you have put or changed there: {listing(foreign)}. "
            "Move or rename that, or choose another folder."
        )


def write_report(findings: Findings, folder: Path) -> list[Path]:
    """Write a report, and return the paths of its files, the page first.

    It replaces an earlier report in the folder: wholly or, after a failure, not at all.
    """
    files = report_files(findings, folder)
    check_folder(folder)
    with explaining_disk_errors(), ExitStack() as undo:
        for path in (*reversed(folder.absolute().parents), folder):
            if not path.exists():
                path.mkdir()
                undo.callback(path.rmdir)
        _swap_in(files, folder)
        undo.pop_all()
    return [folder / name for name in files]


def _swap_in(files: dict[str, bytes], folder: Path) -> None:
    """Replace the files one by one. Meanwhile the checksums list the old and the new, so a kill leaves none foreign."""
    draft = workspace.draft_in(folder, "report")
    draft.mkdir()
    checksums = folder / _CHECKSUMS
    old_checksums = checksums.read_bytes() if checksums.exists() else b""
    steps: list[tuple[str, bytes | None]] = [(_CHECKSUMS, files[_CHECKSUMS] + old_checksums)]
    steps += [(name, files.get(name)) for name in (*_NAMES, _CHECKSUMS)]
    try:
        with ExitStack() as undo:
            for number, (name, data) in enumerate(steps):
                _replace(folder / name, data, draft / str(number), undo)
            undo.pop_all()
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _replace(file: Path, data: bytes | None, draft: Path, undo: ExitStack) -> None:
    """Give a file new content in one step, or remove it where there is none."""
    backup = None
    if file.exists():
        backup = Path(shutil.copy2(file, draft.with_suffix(".old")))
    if data is None:
        file.unlink(missing_ok=True)
    else:
        draft.write_bytes(data)
        draft.replace(file)
    if backup:
        undo.callback(backup.replace, file)
    else:
        undo.callback(file.unlink, missing_ok=True)


def _checksum(name: str, data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}  {name}"


def _is_taken(path: Path) -> bool:
    """Return whether anything has this name, be it only a broken link."""
    return path.exists() or path.is_symlink()


def _foreign_files(folder: Path) -> list[str]:
    """Return the names that a report needs, and under which a user has put or changed something."""
    checksums = folder / _CHECKSUMS
    listed = checksums.read_bytes().splitlines() if checksums.is_file() else []

    def is_ours(path: Path) -> bool:
        if not path.is_file() or path.is_symlink():
            return False
        if path.name == _CHECKSUMS:
            return all(re.fullmatch(rb"[0-9a-f]{64}  \S+", line) for line in listed)
        return _checksum(path.name, path.read_bytes()).encode() in listed

    paths = [folder / name for name in (*_NAMES, _CHECKSUMS)]
    return [path.name for path in paths if _is_taken(path) and not is_ours(path)]
