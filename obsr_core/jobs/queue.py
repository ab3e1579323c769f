"""Jobs are folders in the workspace, so any page or session can watch them, and they outlive a reload."""

import os
import shutil
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from obsr_core.errors import ObsrError
from obsr_core.jobs.progress import Status
from obsr_core.storage import workspace

ACTIVE = ("queued", "running")
_KEPT_FINISHED = 30
_MOST_WAITING = 20
# The exit code after SIGKILL, which Windows has no name for.
_KILLED = -9
_CRASH_REPORTS = ("Fatal Python error", "Windows fatal exception")


@dataclass(frozen=True)
class Job:
    id: str
    title: str
    function: str
    arguments: dict[str, Any]
    state: str
    status: Status
    result: Any = None
    error: str = ""

    @property
    def active(self) -> bool:
        return self.state in ACTIVE


def folder_of(job_id: str) -> Path:
    return workspace.home() / "jobs" / workspace.checked_name(job_id, "job")


def slots() -> int:
    """How many jobs work at once. One core stays free for the pages."""
    return max(1, min(4, (os.cpu_count() or 2) - 1))


def submit(title: str, function: Callable[..., Any], **arguments: Any) -> str:
    """Call a module-level function with JSON arguments in a process of its own. No request is queued twice."""
    request = {"title": title, "function": f"{function.__module__}:{function.__name__}", "arguments": arguments}
    with workspace.lock("jobs"):
        jobs = list_jobs()
        active = [job for job in jobs if job.active]
        for job in active:
            if workspace.fingerprint(job.function, job.arguments) == workspace.fingerprint(
                request["function"], arguments
            ):
                return job.id
        if len(active) >= _MOST_WAITING:
            raise ObsrError(f"{len(active)} jobs are already waiting. Let some finish, or cancel them.")
        for old in [job for job in jobs if not job.active][:-_KEPT_FINISHED]:
            shutil.rmtree(folder_of(old.id), ignore_errors=True)
        folder = folder_of(f"{time.time_ns():x}-{uuid.uuid4().hex[:6]}")
        folder.mkdir(parents=True)
        with (folder / "log.txt").open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-X", "faulthandler", "-m", "obsr_core.jobs.worker", folder.name],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=_worker_environment(),
                start_new_session=True,
            )
        started = _start_time(psutil.Process(process.pid))
        workspace.write_record(folder / "request.json", {**request, "pid": process.pid, "started": started})
    threading.Thread(target=_note_kill, args=[process, folder], daemon=True).start()
    return folder.name


def _worker_environment() -> dict[str, str]:
    """Return the environment in which a worker finds this package, as it may be a checkout that is not installed."""
    environment = dict(os.environ)
    if (workspace.bundle() / "obsr_core").is_dir():
        folders = [str(workspace.bundle()), environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    return environment


def _note_kill(process: subprocess.Popen[bytes], folder: Path) -> None:
    if process.wait() == _KILLED:
        with suppress(OSError):
            (folder / "killed").touch()


def _why_it_died(folder: Path) -> str:
    """Return what is known about a job whose process ended without a last state."""
    if (folder / "killed").exists():
        return "The job was stopped from outside by a kill, which the system also sends when memory runs out."
    with suppress(OSError):
        lines = (folder / "log.txt").read_text(encoding="utf-8", errors="replace").strip().splitlines()
        crashes = [line for line in lines if line.startswith(_CRASH_REPORTS)]
        if lines:
            last_words = (crashes or lines)[-1][:300]
            return f"The job's process ended early. Its log, jobs/{folder.name}/log.txt, says: {last_words}"
    return "The job was stopped from outside, and left no message. Start it again."


def _start_time(process: psutil.Process) -> float:
    """Counted from boot, so that a clock adjustment does not make a live job look like a reused process id."""
    return process.create_time() - psutil.boot_time()


def _process(request: dict[str, Any]) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(request["pid"])
        if abs(_start_time(process) - request["started"]) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def load_job(job_id: str) -> Job | None:
    folder = folder_of(job_id)
    try:
        request = workspace.read_record(folder / "request.json")
        # Look at the process first: one that ends in between has written its last state by then.
        alive = _process(request) is not None
        state = workspace.read_record(folder / "state.json") if (folder / "state.json").exists() else {}
    except (OSError, ObsrError):
        return None
    name, error = state.get("state", "queued"), state.get("error", "")
    if name in ACTIVE and not alive:
        cancelled = (folder / "cancelled").exists()
        name = "cancelled" if cancelled else "failed"
        error = "" if cancelled else _why_it_died(folder)
    status = Status(**state.get("status", {}))
    return Job(
        job_id, request["title"], request["function"], request["arguments"], name, status, state.get("result"), error
    )


def list_jobs() -> list[Job]:
    """Oldest first."""
    requests = sorted((workspace.home() / "jobs").glob("*/request.json"))
    return [job for path in requests if (job := load_job(path.parent.name))]


def cancel(job_id: str) -> None:
    """Kill the job at once. That is safe, since everything in the workspace is written by a rename."""
    folder = folder_of(job_id)
    (folder / "cancelled").touch()
    if process := _process(workspace.read_record(folder / "request.json")):
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            for member in family:
                with suppress(psutil.Error):
                    member.kill()
            psutil.wait_procs(family[:1], timeout=2)
