"""How long work tells whoever is waiting where it stands. With no listener, it says nothing."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Status:
    stage: str = "Starting"
    fraction: float | None = None
    # Set by work that is made of many runs, such as "Run 3 of 12".
    heading: str = ""
    losses: list[dict[str, float]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


_listener: ContextVar[tuple[Status, Callable[[Status], None]] | None] = ContextVar("listener", default=None)


@contextmanager
def listening(callback: Callable[[Status], None]) -> Iterator[Status]:
    status = Status()
    token = _listener.set((status, callback))
    try:
        yield status
    finally:
        _listener.reset(token)


def _update(**changes: object) -> None:
    if listener := _listener.get():
        status, callback = listener
        vars(status).update(changes)
        callback(status)


def stage(name: str) -> None:
    _update(stage=name, fraction=None)


def heading(text: str) -> None:
    _update(heading=text, losses=[])


def advance(done: float, total: float) -> None:
    _update(fraction=min(done / total, 1.0) if total else None)


def losses(curve: list[dict[str, float]]) -> None:
    """A long curve is thinned, since it is sent again with every report."""
    _update(losses=curve[:: len(curve) // 200 + 1])


def notice(text: str) -> None:
    """A sentence that stays on show, such as the size of a download."""
    if listener := _listener.get():
        _update(notices=[*listener[0].notices, text])


@contextmanager
def timed(seconds: dict[str, float], key: str, name: str) -> Iterator[None]:
    """Announce a stage and record how long it took."""
    stage(name)
    start = time.perf_counter()
    yield
    seconds[key] = round(time.perf_counter() - start, 3)
