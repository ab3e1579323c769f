"""What differs on a Mac, on Windows and in a checkout that is not installed, simulated."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import typer

import obsr_core as obsr
from obsr_core.cli import serve
from obsr_core.jobs import queue
from obsr_core.storage import workspace
from tests.processes import eventually

OPEN_A_PAGE_AND_RUN_A_JOB = """
import sys, time
import obsr_core.ui.shared.shell
from obsr_core.jobs import queue
from obsr_core.runs import running
assert "lightgbm" not in sys.modules
job = queue.submit("A run", running.run_job, dataset="town", model="mean")
while queue.load_job(job).active:
    time.sleep(0.1)
"""


def python_with_requirements_only(folder):
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "obsr" not in entry.name:
            (packages / entry.name).symlink_to(entry)
    return folder / "bin" / "python"


def test_a_checkout_that_is_not_installed_runs_jobs_and_opens_pages_without_lightgbm(town, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python = python_with_requirements_only(tmp_path / "venv")
    assert subprocess.run([python, "-c", "import obsr_core"], cwd=tmp_path, capture_output=True).returncode
    subprocess.run([python, "-c", OPEN_A_PAGE_AND_RUN_A_JOB], cwd=workspace.bundle(), check=True)
    (job,) = queue.list_jobs()
    assert (job.state, job.error) == ("done", "")


def test_without_openmp_only_trees_are_refused_and_the_cure_is_named(town, tmp_path, monkeypatch):
    (tmp_path / "lightgbm.py").write_text("raise OSError('Library not loaded: @rpath/libomp.dylib')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    assert obsr.run("town", model="ridge", embedder="location")["id"]
    with pytest.raises(obsr.ObsrError, match="brew install libomp"):
        obsr.run("town", model="boosted", embedder="location")


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [(os._exit, {"status": 3}, "left no message"), (os.abort, {}, "Fatal Python error: Aborted")],
)
def test_a_dead_job_is_not_blamed_on_memory(tmp_path, monkeypatch, function, arguments, cause):
    # A crash may leave a core dump.
    monkeypatch.chdir(tmp_path)
    job = queue.submit("Doomed", function, **arguments)
    error = eventually(lambda: queue.load_job(job).error)
    assert cause in error
    assert "memory" not in error


def test_a_job_that_cannot_start_quotes_its_error(tmp_path, monkeypatch):
    (tmp_path / "psutil.py").write_text("import not_installed")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    job = queue.submit("Doomed", os.getpid)
    assert "No module named 'not_installed'" in eventually(lambda: queue.load_job(job).error)


@pytest.mark.parametrize("method", ["replace", "read_text"])
def test_on_windows_a_record_waits_for_whoever_has_it_open(tmp_path, monkeypatch, method):
    real = getattr(Path, method)
    refusals = [PermissionError(13, "Access is denied")] * 3

    def busy_at_first(*arguments, **options):
        if refusals:
            raise refusals.pop()
        return real(*arguments, **options)

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(Path, method, busy_at_first)
    workspace.write_record(tmp_path / "state.json", {"state": "done"})
    assert workspace.read_record(tmp_path / "state.json") == {"state": "done"}
    assert not refusals


def test_on_windows_the_server_gets_a_path_with_a_space_whole(tmp_path, monkeypatch):
    python = tmp_path / "Program Files" / "python"
    python.parent.mkdir()
    python.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "{tmp_path}/arguments"\nexit 7')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(workspace, "bundle", lambda: python.parent)
    monkeypatch.delattr(os, "execv")
    with pytest.raises(typer.Exit) as ending:
        serve.serve()
    assert ending.value.exit_code == 7
    assert str(python.parent / "app.py") in (tmp_path / "arguments").read_text().splitlines()
