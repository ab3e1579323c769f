"""A sweep's plans carried out in this process, or in several."""

import multiprocessing
import os
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice

from obsr_core.errors import ObsrError, explaining_disk_errors
from obsr_core.runs import running
from obsr_core.runs.plan import Plan

# A run's id, or why it failed.
Ending = tuple[Plan, str | BaseException]


def attempt(plan: Plan) -> str | BaseException:
    try:
        with explaining_disk_errors():
            return running.carry_out(plan).id
    except Exception as error:  # noqa: BLE001 - a sweep goes on past any failure
        return error


def in_processes(plans: Iterator[Plan], jobs: int) -> Iterator[Ending]:
    """The cache's locks see to it that only one process computes a shared embedding."""
    while interrupted := (yield from _until_broken(plans, jobs)):
        # One dead process takes its pool down. Alone, each of its runs shows whether it was the cause.
        for plan in interrupted:
            if (yield from _until_broken(iter([plan]), 1)):
                yield plan, ObsrError("Its process was stopped from outside, perhaps for lack of memory.")


def _until_broken(plans: Iterator[Plan], jobs: int) -> Generator[Ending, None, list[Plan]]:
    """Returns the plans that a dead process cut short."""
    waiting: dict[Future[str | BaseException], Plan] = {}
    interrupted: list[Plan] = []
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), initializer=_end_with_parent)
    try:
        while True:
            for plan in islice(plans, 0 if interrupted else 2 * jobs - len(waiting)):
                try:
                    # A fold that fails here is tried again by its run, which reports the error.
                    for number in running.shared_folds(plan):
                        pool.submit(running.shared_fit, plan, number)
                    waiting[pool.submit(attempt, plan)] = plan
                except BrokenProcessPool:
                    interrupted.append(plan)
            if not waiting:
                return interrupted
            for future in wait(waiting, return_when=FIRST_COMPLETED).done:
                if isinstance(future.exception(), BrokenProcessPool):
                    interrupted.append(waiting.pop(future))
                else:
                    yield waiting.pop(future), future.exception() or future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """Otherwise the processes of a killed sweep would wait for work for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
