"""The errors that are the user's to mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class ObsrError(Exception):
    """A request that cannot be met. The message names the cause and the cure."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short where there are many."""
    texts = [str(name)[:60] for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


@contextmanager
def explaining_disk_errors() -> Iterator[None]:
    """A full disk or a forbidden folder is no bug, so it gets a sentence in place of a traceback."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise ObsrError(
            f"A file could not be read or written: {error.strerror or error}{where}. "
            "Check the path, its permissions and the free disk space."
        ) from error
