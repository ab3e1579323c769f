"""Many runs at once: here, in several processes, or on a Dask cluster."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from os import PathLike
from typing import Any

import pandas as pd

from obsr_core.embedders.opening import open_embedder
from obsr_core.embedders.own import Own
from obsr_core.errors import ObsrError
from obsr_core.jobs import progress
from obsr_core.runs import own_vectors, rescoring, running, store, vectors
from obsr_core.runs.choices import Choices, resolve
from obsr_core.runs.parts import joined_things
from obsr_core.runs.plan import Plan
from obsr_core.runs.processes import Ending, attempt, in_processes
from obsr_core.runs.request import Request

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
    """Every combination of the listed values of a request's fields. A parameter with a list of values is an axis."""
    listed = {name: values for name, values in axes.items() if values}
    if "embedder" in listed:
        # A file is read once, however many runs use it.
        tables = (pd.DataFrame, PathLike)
        listed["embedder"] = [
            open_embedder(e, None, base.missing) if isinstance(e, tables) else e for e in listed["embedder"]
        ]
    parameters = {key: value if isinstance(value, list) else [value] for key, value in base.param.items()}
    if (count := math.prod(map(len, [*listed.values(), *parameters.values()]))) > MOST_RUNS:
        raise ObsrError(f"That is {count:,} runs, and the limit for one sweep is {MOST_RUNS:,}.")
    requests = [base.but(**dict(zip(listed, values, strict=True))) for values in product(*listed.values())]
    named = [[thing for thing in joined_things(each.embedder) if isinstance(thing, str)] for each in requests]
    if strays := [key for key in parameters if not any(key.rpartition(".")[0] in names for names in named)]:
        raise ObsrError(f"--param {strays[0][:60]} names no embedder of this sweep. Write EMBEDDER.NAME=VALUE.")
    varied = []
    for request, names in zip(requests, named, strict=True):
        own = {key: values for key, values in parameters.items() if key.rpartition(".")[0] in names}
        varied += [request.but(param=dict(zip(own, values, strict=True))) for values in product(*own.values())]
    return varied


@dataclass
class _Entry:
    """One run, and the requests that come to it. A model without an embedding makes one run of all embedders."""

    choices: Choices
    places: list[int]


def sweep(
    requests: Sequence[Request],
    jobs: int = 1,
    scheduler: str | None = None,
    after_each: Callable[[Sweep], None] | None = None,
) -> Sweep:
    if not 1 <= jobs <= 64 or (scheduler and jobs > 1):
        raise ObsrError("--jobs is a number of processes from 1 to 64, and does not go with --scheduler.")
    outcome = Sweep()
    entries = _resolved(requests, outcome)
    waiting: dict[int, _Entry] = {}

    def end(entry: _Entry, ending: str | BaseException, ids: list[str]) -> None:
        outcome.endings |= dict.fromkeys(entry.places, ending)
        if isinstance(ending, BaseException):
            outcome.fail(requests[entry.places[0]], ending)
        elif ending not in (*outcome.computed, *outcome.skipped):
            ids.append(ending)
        done = len(outcome.computed) + len(outcome.skipped) + len(outcome.failed)
        progress.heading(f"{min(done, len(entries))} of {len(entries)} runs done")
        if after_each:
            after_each(outcome)

    def plans() -> Iterator[Plan]:
        """Made one at a time, since each holds its data."""
        memory: own_vectors.Memory = {}
        for entry in entries:
            try:
                plan = running.prepare(entry.choices, memory)
            except Exception as error:  # noqa: BLE001 - a sweep goes on past any failure, a plug-in's included
                end(entry, error, [])
                continue
            if stored := rescoring.find_current(plan):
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
    for place, request in enumerate(requests):
        try:
            choices = resolve(request)
        except Exception as error:  # noqa: BLE001 - as above
            outcome.fail(request, error)
            outcome.endings[place] = error
            continue
        origins = [part.embedder.origin for part in choices.parts if isinstance(part.embedder, Own)]
        estimator = choices.model.parameters and id(request.model)
        key = repr([choices.settings(), [part.identity for part in choices.parts], origins, estimator])
        entries.setdefault(key, _Entry(choices, [])).places.append(place)
        unused.append({remark.partition(" ")[0] for remark in choices.remarks})
    # An option that some of the runs use is as it should be.
    if unused and (by_none := set.intersection(*unused)):
        outcome.warn(f"{flag} was not used by any run of this sweep." for flag in sorted(by_none))
    # Runs that share an embedding go together, so that a cluster can let go of it.
    order: dict[tuple[str, ...], list[_Entry]] = {}
    for entry in entries.values():
        keys = tuple(vectors.vectors_key(entry.choices, part) for part in entry.choices.parts)
        order.setdefault(keys, []).append(entry)
    return [entry for group in order.values() for entry in group]


def _carried_out(plans: Iterator[Plan], jobs: int, scheduler: str | None) -> Iterator[Ending]:
    if scheduler:
        from obsr_core.runs.cluster import on_cluster

        return on_cluster(plans, scheduler)
    return in_processes(plans, jobs) if jobs > 1 else ((plan, attempt(plan)) for plan in plans)


def sweep_job(requests: list[dict[str, Any]]) -> dict[str, Any]:
    """A sweep as background work."""
    return sweep([Request(**fields) for fields in requests]).as_json()
