"""The process that carries out one job."""

import pkgutil
import sys
import time
import traceback
from dataclasses import asdict, is_dataclass
from typing import Any

from obsr_core.errors import ObsrError, explaining_disk_errors
from obsr_core.jobs import progress, queue
from obsr_core.storage import workspace

_REPORT_EVERY_S = 0.25


class _Reporter:
    def __init__(self, job_id: str) -> None:
        self._path = queue.folder_of(job_id) / "state.json"
        self._status = progress.Status()
        self._written_at = 0.0
        self._written_text: tuple[object, ...] = ()

    def write(self, state: str, **extra: Any) -> None:
        workspace.write_record(self._path, {"state": state, "status": asdict(self._status), **extra})

    def __call__(self, status: progress.Status) -> None:
        self._status = status
        text = (status.stage, status.heading, len(status.notices))
        if text != self._written_text or time.monotonic() - self._written_at > _REPORT_EVERY_S:
            self._written_text, self._written_at = text, time.monotonic()
            self.write("running")


def _wait_for_turn(job_id: str) -> queue.Job:
    # The submitter holds this lock until the request is on disk.
    with workspace.lock("jobs"):
        pass
    while True:
        active = [job for job in queue.list_jobs() if job.active]
        place = [job.id for job in active].index(job_id)
        if place < queue.slots():
            return active[place]
        time.sleep(0.2 * place)


def work(job_id: str) -> None:
    job, reporter = _wait_for_turn(job_id), _Reporter(job_id)
    try:
        with explaining_disk_errors(), progress.listening(reporter):
            reporter.write("running")
            result = pkgutil.resolve_name(job.function)(**job.arguments)
        if is_dataclass(result) and not isinstance(result, type):
            result = asdict(result)
        reporter.write("done", result=result)
    except ObsrError as error:
        reporter.write("failed", error=str(error))
    except Exception as error:  # noqa: BLE001 - a bug must end the job visibly, not leave it running
        traceback.print_exc()
        reporter.write("failed", error=f"Unexpected {type(error).__name__}: {error}. See jobs/{job_id}/log.txt.")


if __name__ == "__main__":
    work(sys.argv[1])
