"""Many runs at once: here, in several processes, or on a Dask cluster."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from os import PathLike
from typing import Any

import pandas as pd

from obsr_core.datasets.other_targets import open_target
from obsr_core.embedders.opening import open_embedder
from obsr_core.embedders.own import Own
from obsr_core.errors import ObsrError
from obsr_core.jobs import progress
from obsr_core.options.applying import refusal
from obsr_core.options.declaring import flag
from obsr_core.runs import own_vectors, running, store
from obsr_core.runs.choices import Choices, misplaced_options, resolve
from obsr_core.runs.parts import joined_things
from obsr_core.runs.plan import Plan
from obsr_core.runs.processes import Ending, attempt, in_processes
from obsr_core.runs.request import Request
from obsr_core.tasks.setting_up import choose_setting

MOST_RUNS = 10_000


@dataclass
class Sweep:
    computed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failed: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # For each request, in order, its run's id or why there is none.
    endings: dict[int, str | BaseException] = field(default_factory=dict)

    def fail(self, request: Request, error: BaseException) -> None:
        self.failed.append({"command": request.command(), "error": reason_of(error)})

    def warn(self, warnings: Iterable[str]) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, *warnings]))

    def as_json(self) -> dict[str, Any]:
        return {"computed": self.computed, "skipped": self.skipped, "failed": self.failed, "warnings": self.warnings}


def reason_of(error: BaseException) -> str:
    return str(error) if isinstance(error, ObsrError) else f"Unexpected {type(error).__name__}: {error}"


def grid(base: Request, **axes: Sequence[Any] | None) -> list[Request]:
    """Return a request for every combination of the listed values. A parameter with a list of values is an axis too."""
    listed = {name: values for name, values in axes.items() if values}
    if "embedder" in listed:
        listed["embedder"] = [_opened_once(each, base) for each in listed["embedder"]]
    given = base.options["param"] or {}
    parameters = {key: value if isinstance(value, list) else [value] for key, value in given.items()}
    count = math.prod(map(len, [*listed.values(), *parameters.values()]))
    if count > MOST_RUNS:
        raise ObsrError(f"That is {count:,} runs, and the limit for one sweep is {MOST_RUNS:,}.")
    requests = []
    unused = set(parameters)
    for choices in _combinations(listed):
        request = base.but(**choices)
        names = [each for each in joined_things(request.options["embedder"]) if isinstance(each, str)]
        own = {key: values for key, values in parameters.items() if key.rpartition(".")[0] in names}
        unused -= own.keys()
        requests += [request.but(param=values) for values in _combinations(own)]
    if unused:
        raise ObsrError(f"--param {min(unused)[:60]} names no embedder of this sweep. Write EMBEDDER.NAME=VALUE.")
    return requests


def _combinations(axes: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _opened_once(embedder: Any, base: Request) -> Any:
    """A file is read once, however many runs use it."""
    if isinstance(embedder, pd.DataFrame | PathLike):
        return open_embedder(embedder, None, base.options["missing"])
    return embedder


def _where_they_apply(requests: Sequence[Request]) -> list[Request]:
    """Return each request without the options that are for others of the sweep. One that is for none is refused."""
    fitted = []
    misplaced_in: list[set[str]] = []
    for request in requests:
        try:
            dataset = open_target(request.dataset, request.options["target"])
            misplaced = misplaced_options(request, choose_setting(dataset, request.given))
        except ObsrError:
            # It fails again when it is resolved, and is reported then.
            fitted.append(request)
            continue
        misplaced_in.append(set(misplaced))
        fitted.append(request.but(**dict.fromkeys(misplaced)))
    if len(misplaced_in) == len(requests) > 0 and set.intersection(*misplaced_in):
        raise ObsrError(refusal(min(set.intersection(*misplaced_in))))
    return fitted


@dataclass
class _Entry:
    """One run, and the requests that come to it. A model without an embedding makes one run of all embedders."""

    choices: Choices
    indices: list[int]


def sweep(
    requests: Sequence[Request],
    jobs: int = 1,
    scheduler: str | None = None,
    after_each: Callable[[Sweep], None] | None = None,
) -> Sweep:
    if not 1 <= jobs <= 64 or (scheduler and jobs > 1):
        raise ObsrError("--jobs is a number of processes from 1 to 64, and does not go with --scheduler.")
    outcome = Sweep()
    requests = _where_they_apply(requests)
    entries = _resolved(requests, outcome)
    waiting: dict[int, _Entry] = {}

    def end(entry: _Entry, ending: str | BaseException, ids: list[str]) -> None:
        outcome.endings |= dict.fromkeys(entry.indices, ending)
        if isinstance(ending, BaseException):
            outcome.fail(requests[entry.indices[0]], ending)
        elif ending not in (*outcome.computed, *outcome.skipped):
            ids.append(ending)
        done = len(outcome.computed) + len(outcome.skipped) + len(outcome.failed)
        progress.heading(f"{min(done, len(entries))} of {len(entries)} runs done")
        if after_each:
            after_each(outcome)

    def plans() -> Iterator[Plan]:
        """Yield them one at a time, since each holds its data."""
        memory: own_vectors.Memory = {}
        for entry in entries:
            try:
                plan = running.prepare(entry.choices, memory)
            except Exception as error:  # noqa: BLE001 - a sweep goes on past any failure, a plug-in's included
                end(entry, error, [])
                continue
            stored = store.find_run(plan.id)
            if stored:
                outcome.warn(running.warnings_for(stored, plan))
                end(entry, stored.id, outcome.skipped)
            else:
                waiting[id(plan)] = entry
                yield plan

    progress.heading(f"0 of {len(entries)} runs done")
    for plan, ending in _carried_out(plans(), jobs, scheduler):
        if isinstance(ending, str):
            outcome.warn(running.warnings_for(store.open_run(ending), plan))
        end(waiting.pop(id(plan)), ending, outcome.computed)
    return outcome


def _resolved(requests: Sequence[Request], outcome: Sweep) -> list[_Entry]:
    entries: dict[str, _Entry] = {}
    unused: list[set[str]] = []
    for index, request in enumerate(requests):
        try:
            choices = resolve(request)
        except Exception as error:  # noqa: BLE001 - as above
            outcome.fail(request, error)
            outcome.endings[index] = error
            continue
        origins = [part.embedder.origin for part in choices.parts if isinstance(part.embedder, Own)]
        estimator = choices.model.parameters and id(request.options["model"])
        key = repr(
            [choices.settings(), [part.identity for part in choices.parts], origins, estimator, choices.for_gain]
        )
        entries.setdefault(key, _Entry(choices, [])).indices.append(index)
        unused.append(set(choices.unused))
    # An option that some of the runs use is as it should be.
    for name in sorted(set.intersection(*unused) if unused else ()):
        outcome.warn([f"{flag(name)} was not used by any run of this sweep."])
    # Runs that share an embedding go together, so that a cluster can let go of it.
    by_embedding: dict[str, list[_Entry]] = {}
    for entry in entries.values():
        choices = entry.choices
        key = repr([choices.dataset.name, choices.setting.resolution, [part.identity for part in choices.parts]])
        by_embedding.setdefault(key + str(choices.seed), []).append(entry)
    return [entry for group in by_embedding.values() for entry in group]


def _carried_out(plans: Iterator[Plan], jobs: int, scheduler: str | None) -> Iterator[Ending]:
    if scheduler:
        from obsr_core.runs.cluster import on_cluster

        return on_cluster(plans, scheduler)
    return in_processes(plans, jobs) if jobs > 1 else ((plan, attempt(plan)) for plan in plans)


def sweep_job(requests: list[dict[str, Any]]) -> dict[str, Any]:
    """Make a sweep as background work."""
    return sweep([Request(**fields) for fields in requests]).as_json()
