"""Runs on disk: a folder each, with a record and a table of predictions. docs/formats.md describes both."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field, ValidationError

from obsr_core.errors import ObsrError, listing
from obsr_core.runs.record import Record
from obsr_core.scoring.intervals import INTERVAL_METHOD
from obsr_core.storage import workspace

RECORD = "run.json"
TABLE = "predictions.parquet"
OLD_INTERVALS = "Its intervals and verdicts were made by an earlier method. Run it again to renew them."


class Run(Record):
    """A record that has been stored."""

    folder: Path = Field(exclude=True)
    table_bytes: int

    def with_warnings(self, warnings: Iterable[str]) -> "Run":
        """Return a copy for whoever asked for the run. What is stored stays as it is."""
        return self.model_copy(update={"warnings": list(dict.fromkeys([*self.warnings, *warnings]))})

    def predictions(self) -> pa.Table:
        try:
            return pq.read_table(self.folder / TABLE, partitioning=None, page_checksum_verification=True)
        except (OSError, pa.ArrowException) as error:
            raise ObsrError(f"{self.folder / TABLE} is damaged. Delete its folder and run it again.") from error


def root() -> Path:
    return workspace.home() / "runs"


def read_run(folder: Path) -> Run:
    try:
        stamps = [(folder / name).stat() for name in (RECORD, TABLE)]
    except OSError as error:
        raise ObsrError(f"{folder} is damaged: a file is missing. Delete the folder and run it again.") from error
    return _read_run(folder, stamps[0].st_mtime_ns, stamps[0].st_size, stamps[1].st_size)


@lru_cache(maxsize=5000)
def _read_run(folder: Path, changed_ns: int, record_bytes: int, table_bytes: int) -> Run:
    damaged = ObsrError(f"{folder} is damaged. Delete the folder and run it again.")
    try:
        run = Run.model_validate(workspace.read_record(folder / RECORD) | {"folder": folder})
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"] == ("task",) and fault["type"] == "value_error":
            raise ObsrError(
                f"{folder} is a run of the task {fault['input'][:40]!r}, which needs a newer OBSR Explorer."
            ) from error
        raise damaged from error
    if run.id != folder.name or run.table_bytes != table_bytes or run.task_spec.headline not in run.metrics:
        raise damaged
    if run.interval_method < INTERVAL_METHOD:
        return run.model_copy(update={"notes": [*run.notes, OLD_INTERVALS]})
    return run


def find_run(run_id: str) -> Run | None:
    """Return None where the run is absent or damaged, so that it is computed again."""
    try:
        return read_run(root() / run_id) if workspace.is_name(run_id) else None
    except ObsrError:
        return None


def _folder_of(run_id: str) -> Path:
    """Return the folder of a run's id, or of the start of one."""
    matches = sorted(root().glob(f"{run_id}*")) if workspace.is_name(run_id) else []
    if len(matches) != 1:
        why = f"fits {listing(path.name for path in matches)}" if matches else "is not in this workspace"
        raise ObsrError(f"The run {run_id[:40]!r} {why}. `obsr runs` lists the stored runs.")
    return matches[0]


def open_run(run_id: str) -> Run:
    return read_run(_folder_of(run_id))


def list_runs() -> tuple[list[Run], list[str]]:
    """Return the runs, newest first, and a message for each run that had to be skipped."""
    runs = []
    problems = []
    for folder in sorted(root().glob("[!.]*/")):
        try:
            runs.append(read_run(folder))
        except ObsrError as error:
            problems.append(str(error))
    return sorted(runs, key=lambda run: run.created, reverse=True), problems


def save_run(record: Record, predictions: pa.Table) -> Run:
    with workspace.scratch() as scratch:
        draft = scratch / record.id
        draft.mkdir()
        pq.write_table(predictions, draft / TABLE, compression="zstd", write_page_checksum=True)
        workspace.write_record(draft / RECORD, record.as_json() | {"table_bytes": (draft / TABLE).stat().st_size})
        return adopt(draft)


def adopt(draft: Path) -> Run:
    """Move a finished folder into place in one step. A whole run with the same id stays as it is."""
    root().mkdir(parents=True, exist_ok=True)
    with workspace.lock("runs"):
        if not find_run(draft.name):
            if (root() / draft.name).exists():
                workspace.remove_folder(root() / draft.name)
            draft.rename(root() / draft.name)
    return read_run(root() / draft.name)


def delete_runs(run_ids: Iterable[str]) -> list[str]:
    """Delete all of the runs or none, damaged ones too, and return their whole ids."""
    with workspace.lock("runs"):
        folders = sorted(set(map(_folder_of, run_ids)))
        workspace.remove_folders(folders)
    return [folder.name for folder in folders]
