"""A sweep on Dask distributed. Workers get arrays and return results, so they need no workspace."""

import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.registry import BUILT_IN
from obsr_core.errors import ObsrError
from obsr_core.models.registry import MODELS
from obsr_core.runs import pipeline, store, vectors
from obsr_core.runs.floors import FloorTables, compute_floors, floors_key
from obsr_core.runs.plan import Plan
from obsr_core.runs.processes import Ending
from obsr_core.storage.cache import METHOD_VERSION
from obsr_core.storage.release import VERSION

_CONNECT_S = 10
_WAIT_FOR_WORKER_S = 60


def _methods() -> list[object]:
    """What has to agree between this process and a worker."""
    embedders = {name: kind.version for name, kind in BUILT_IN.items()}
    return [VERSION, METHOD_VERSION, embedders, [model.version for model in MODELS]]


def _embed(source: vectors.Fitting | Embedding) -> Embedding:
    return source if isinstance(source, Embedding) else source.compute()


def _execute(
    plan: Plan, methods: list[object], floors: FloorTables, embeddings: list[Embedding], fits: list[pipeline.FoldFit]
) -> pipeline.Result:
    if methods != _methods():
        raise ObsrError("A worker has another version of OBSR Explorer. Install the same one everywhere.")
    return pipeline.execute(plan, embeddings, floors, fits)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ObsrError('--scheduler needs Dask. In the checkout, run: pip install ".[cluster]"') from error
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
        client.wait_for_workers(1, timeout=_WAIT_FOR_WORKER_S)
    except (OSError, ValueError) as error:
        raise ObsrError(
            f"No Dask scheduler with a worker answers at {address}. Check the address, as in tcp://host:8786."
        ) from error
    return client


@contextmanager
def _needing_scheduler(client: Any, address: str) -> Iterator[None]:
    """Around calls to the client alone: Dask's broken connections are OSErrors, like the disk's."""
    lost = ObsrError(
        f"The Dask scheduler at {address} was lost, or cancelled the work. Finished runs are stored: "
        "run the same command again to do the rest."
    )
    if client.status != "running":
        raise lost
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError | CancelledError) or client.status != "running":
            raise lost from error
        raise


def on_cluster(plans: Iterator[Plan], address: str) -> Iterator[Ending]:
    """Inputs travel inside the tasks, not by scatter, so the scheduler can redo the work of a worker that dies."""
    with _connect(address) as client:
        from distributed import as_completed

        waiting, sweep_id = as_completed(loop=client.loop), uuid.uuid4().hex[:8]
        sent: dict[str, Plan] = {}
        embedded: dict[str, Any] = {}
        floors: dict[str, Any] = {}

        def finish() -> Ending:
            with _needing_scheduler(client, address):
                future = next(waiting)
                if future.status == "error":
                    return sent.pop(future.key), future.exception()
                result = future.result()
            try:
                return sent.pop(future.key), store.save_run(result.record, result.predictions).id
            except Exception as error:  # noqa: BLE001 - a sweep goes on past any failure
                return sent.pop(future.key), error

        for number, plan in enumerate(plans):
            keys = [vectors.vectors_key(plan.choices, part) for part in plan.choices.parts]
            try:
                parts = zip(keys, plan.choices.parts, strict=True)
                sources = {
                    key: (vectors.load if part.is_own else vectors.fitting)(plan.choices, part)
                    for key, part in parts
                    if key not in embedded
                }
            except ObsrError as error:
                yield plan, error
                continue
            with _needing_scheduler(client, address):
                for key, source in sources.items():
                    embedded[key] = client.submit(_embed, source, key=f"embed-{key}-{sweep_id}")
                embedded = {key: embedded[key] for key in keys}
                inputs = [embedded[key] for key in keys]
                split = floors_key(plan)
                if split not in floors:
                    floors[split] = client.submit(compute_floors, plan, key=f"floors-{split}-{sweep_id}")
                fits = [
                    client.submit(pipeline.fit_fold, plan, inputs, fold, key=f"fold-{fold}-{number}-{sweep_id}")
                    for fold in range(len(plan.folds) if plan.choices.task.has_slow_folds else 0)
                ]
                future = client.submit(
                    _execute, plan, _methods(), floors[split], inputs, fits, key=f"run-{number}-{sweep_id}"
                )
                waiting.add(future)
                threads = sum(client.nthreads().values())
            sent[future.key] = plan
            # The scheduler holds each waiting task's data, so only a few wait at a time.
            while len(sent) > 2 * max(1, threads):
                yield finish()
        while sent:
            yield finish()
