"""Where `huggingface_hub` is pointed, who gets the token, and what its failures mean. It is slow to import."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from obsr_core.jobs import progress
from obsr_core.sources import web
from obsr_core.storage.release import VERSION

HUB = "https://huggingface.co"
# The hub counts requests over windows of this length.
_WINDOW_S = 300


def _endpoint() -> str:
    return web.address(HUB) if web.is_mirrored() else _named_endpoint()


def _named_endpoint() -> str:
    """The one address that the user's token is meant for."""
    return (os.environ.get("HF_ENDPOINT") or HUB).rstrip("/")


def host() -> str:
    return web.host(HUB if web.is_mirrored() else _endpoint())


def progress_bar() -> type:
    from huggingface_hub.utils import tqdm

    class Bar(tqdm):
        """Reports to our listener in place of the terminal."""

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress.advance(self.n, self.total or 0)

    return Bar


@contextmanager
def asking(repository: str) -> Iterator[Any]:
    """The hub's client, whose failures become SourceErrors."""
    from huggingface_hub import HfApi, constants, errors

    # Its telemetry makes a request of its own, which would go past any mirror.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    token = None if _endpoint() == _named_endpoint() else False
    try:
        yield HfApi(_endpoint(), token, library_name="obsr-explorer", library_version=VERSION)
    except errors.LocalEntryNotFoundError as error:
        raise _explained(error.__cause__ or error, repository) from error
    except (httpx2.HTTPError, httpx2.InvalidURL, errors.OfflineModeIsEnabled, errors.OIDCError, ValueError) as error:
        raise _explained(error, repository) from error
    except OSError as error:
        # The library raises one without a number for a body of the wrong length. The disk's have a number.
        if error.errno:
            raise
        raise web.SourceError(f"{host()} sent a file whose size or checksum differs from the listing.") from error


def _explained(error: BaseException, repository: str) -> web.SourceError:
    from huggingface_hub import errors

    if isinstance(error, errors.HfHubHTTPError):
        return _refusal(error.response, repository)
    if isinstance(error, errors.OfflineModeIsEnabled):
        return web.SourceError(f"{host()} was not asked, since HF_HUB_OFFLINE is set.")
    if isinstance(error, errors.HFValidationError):
        return web.SourceError(f"{repository[:100]!r} cannot name a Hugging Face dataset.")
    if isinstance(error, httpx2.LocalProtocolError | UnicodeError | errors.OIDCError):
        # The library's own message may quote the token.
        return web.SourceError("The Hugging Face token cannot be used. Check HF_TOKEN, or run `hf auth login`.")
    if isinstance(error, httpx2.TransportError | httpx2.InvalidURL):
        return web.transport_error(host(), error)
    return web.Retry(f"{host()} reported success, but sent no listing or file of {repository}.")


def _refusal(response: Any, repository: str) -> web.SourceError:
    from huggingface_hub.utils import parse_ratelimit_headers

    status = response.status_code
    # Without a token, the hub answers 401 for a repository that does not exist, too.
    if status in (401, 403):
        cure = "Set HF_TOKEN to a token that may read it."
        if _endpoint() != _named_endpoint():
            cure = "A token goes to OBSR_MIRROR only if HF_ENDPOINT names the same address."
        return web.SourceError(f"{repository} is private, gated or not on {host()} (status {status}). {cure}", status)
    failure = web.status_error(f"https://{host()}", status, response.headers)
    if isinstance(failure, web.Retry) and status == 429 and (limit := parse_ratelimit_headers(response.headers)):
        failure.wait_s = min(limit.reset_in_seconds, _WINDOW_S) + 1
    return failure
