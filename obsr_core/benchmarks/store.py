"""Benchmarks' findings in the workspace, so that the Leaderboard can show them while and after they run."""

from pathlib import Path

from pydantic import ValidationError

from obsr_core.benchmarks.findings import Findings
from obsr_core.errors import ObsrError
from obsr_core.storage import workspace


def _path(key: str) -> Path:
    return workspace.home() / "benchmarks" / f"{workspace.checked_name(key, 'benchmark')}.json"


def save_findings(findings: Findings) -> None:
    workspace.write_record(_path(findings.id), findings.model_dump(mode="json"))


def open_findings(key: str) -> Findings:
    if not (path := _path(key)).exists():
        raise ObsrError(f"The benchmark {key} is not in this workspace.")
    try:
        return Findings.model_validate(workspace.read_record(path))
    except ValidationError as error:
        raise ObsrError(f"{path} is damaged. Run the benchmark again.") from error


def list_findings() -> tuple[list[Findings], list[str]]:
    """Newest first, and a message for each that had to be skipped."""
    found, problems = [], []
    for path in (workspace.home() / "benchmarks").glob("[!.]*.json"):
        try:
            found.append(open_findings(path.stem))
        except ObsrError as error:
            problems.append(str(error))
    return sorted(found, key=lambda findings: findings.created, reverse=True), problems


def delete_findings(key: str) -> None:
    """Its runs stay."""
    _path(key).unlink(missing_ok=True)
