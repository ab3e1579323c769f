"""The workspace's benchmarks, each with the job that last worked on it."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from obsr_core.benchmarks import store
from obsr_core.benchmarks.findings import Findings
from obsr_core.benchmarks.recipes import Recipe
from obsr_core.benchmarks.running import benchmark_id, benchmark_job
from obsr_core.jobs import queue
from obsr_core.ui.shared import address, jobs, uploads
from obsr_core.ui.shared.view import dataset_title

SUITE_TITLES = {"builtin": "Built-in", "obsr": "OBSR paper", "cityrep": "CityRep"}
_MOST_NAMED = 3


@dataclass(frozen=True)
class Benchmark:
    id: str
    recipe: Recipe
    # None until its first run has ended.
    findings: Findings | None = None
    # None for one that the command or Python started.
    job: queue.Job | None = None

    @property
    def running(self) -> bool:
        return bool(self.job and self.job.active)

    @property
    def finished(self) -> bool:
        return bool(self.findings and self.findings.finished) and not self.running

    @property
    def stopped(self) -> bool:
        return bool(self.job and self.job.state in ("failed", "cancelled")) and not self.finished

    @property
    def repeatable(self) -> bool:
        """Not if it was given objects in Python, which its recipe lacks."""
        return benchmark_id(self.recipe) == self.id

    @property
    def label(self) -> str:
        files = [each.label or Path(each.file).name for each in self.recipe.embeddings]
        names = self.findings.embedders if self.findings else [*files, *self.recipe.embedders]
        state = "" if self.finished else "running" if self.running else "unfinished"
        day = self.findings.created[:10] if self.findings else ""
        return f"{_some(names)} on {_data_title(self.recipe)} · {state or day}"


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _data_title(recipe: Recipe) -> str:
    suite = recipe.suite or (None if recipe.datasets else "builtin")
    datasets = dict.fromkeys(dataset_title(case.name) for case in recipe.datasets)
    return _some([*([f"the {SUITE_TITLES.get(suite, suite)} suite"] if suite else []), *datasets])


def _jobs() -> list[tuple[str, Recipe, queue.Job]]:
    """Oldest first."""
    own = [job for job in queue.list_jobs() if job.function.endswith(f":{benchmark_job.__name__}")]
    return [(benchmark_id(recipe := Recipe(**job.arguments)), recipe, job) for job in own]


def list_benchmarks() -> tuple[dict[str, Benchmark], list[str]]:
    """Newest first, and a message for each that is damaged. Jobs are read first: one that is done has saved by then."""
    latest = {key: Benchmark(key, recipe, job=job) for key, recipe, job in _jobs()}
    stored, problems = store.list_findings()
    found = {each.id: replace(latest.pop(each.id, Benchmark(each.id, each.recipe)), findings=each) for each in stored}
    return {key: each for key, each in reversed(latest.items()) if each.running or each.stopped} | found, problems


def start(recipe: Recipe) -> None:
    address.put(benchmark=benchmark_id(recipe))
    jobs.start(f"Benchmark on {_data_title(recipe)}", benchmark_job, **recipe.model_dump(mode="json"))


def delete(benchmark: Benchmark) -> None:
    """With its ended jobs, which would still list it. Its runs stay."""
    store.delete_findings(benchmark.id)
    for key, _, job in _jobs():
        if key == benchmark.id and not job.active:
            shutil.rmtree(queue.folder_of(job.id), ignore_errors=True)
    uploads.clear_expired()
    address.put(benchmark=None)
