"""HTTP with time-outs and retries. A file takes its name only once it is whole.

`huggingface_hub` and `openai` bring clients of the same library, so they share the time-outs, retries and failures.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
import tenacity

from obsr_core.errors import ObsrError
from obsr_core.jobs import progress
from obsr_core.storage import limits, workspace
from obsr_core.storage.release import VERSION

CONNECT_S, STALL_S = 3.0, 60.0
FIRST_WAIT_S, TOO_MANY_WAIT_S, LONGEST_WAIT_S = 1.0, 30.0, 120.0
ATTEMPTS = 4
# Status 202 is no failure, so it has a patience of its own: ten minutes.
WORKING_WAIT_S, WORKING_ATTEMPTS = 5.0, 120
_MOST_REDIRECTS = 30
_BLOCK_BYTES = 1 << 18
_UNREACHABLE = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.ProxyError,
    httpx2.UnsupportedProtocol,
    httpx2.LocalProtocolError,
    httpx2.InvalidURL,
    httpx2.TooManyRedirects,
)
T = TypeVar("T")


class SourceError(ObsrError):
    """A service failed. The caller adds how to do without it."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Retry(SourceError):
    """A failure that may pass."""

    def __init__(self, message: str, status: int | None = None, after: str | None = None) -> None:
        super().__init__(message, status)
        usual_s = {429: TOO_MANY_WAIT_S, 202: WORKING_WAIT_S}.get(status or 0)
        self.wait_s = min(float(after), LONGEST_WAIT_S) if after and after.isdecimal() else usual_s


def is_mirrored() -> bool:
    return bool(os.environ.get("OBSR_MIRROR"))


def address(url: str) -> str:
    """With OBSR_MIRROR set, https://host/path is asked for as MIRROR/host/path."""
    mirror = os.environ.get("OBSR_MIRROR")
    return f"{mirror.rstrip('/')}/{url.partition('://')[2]}" if mirror else url


def host(url: str) -> str:
    return urlsplit(url).netloc


def size_text(size: int | None) -> str:
    if size is None:
        return "size unknown"
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def check_size(what: str, size: int) -> None:
    if size > limits.DOWNLOAD_BYTES:
        raise SourceError(f"{what} is over the limit of {limits.DOWNLOAD_BYTES / 1024**3:g} GB for a download.")


def retrying(action: Callable[[], T], give_up_on: int | None = None, attempts: int = ATTEMPTS) -> T:
    def wait(state: Any) -> float:
        failure = state.outcome.exception()
        seconds = failure.wait_s or min(FIRST_WAIT_S * 2 ** (state.attempt_number - 1), LONGEST_WAIT_S)
        progress.notice(f"{failure} Trying again in {seconds:g} s.")
        return seconds

    passing = tenacity.retry_if_exception(lambda e: isinstance(e, Retry) and (e.status or 0) != give_up_on)
    last = tenacity.stop_after_attempt(attempts)
    return tenacity.Retrying(
        retry=passing, stop=last, wait=lambda state: 0 if last(state) else wait(state), reraise=True
    )(action)


def status_error(url: str, status: int, headers: Mapping[str, str]) -> SourceError:
    message = f"{host(url)} answered with status {status}."
    return (
        Retry(message, status, headers.get("Retry-After"))
        if status in (408, 429) or (status >= 500 and status != 501)
        else SourceError(message, status)
    )


def timeout(stall_s: float | None = None) -> httpx2.Timeout:
    """Return the time-outs for connecting and for a reply that stalls."""
    return httpx2.Timeout(stall_s or STALL_S, connect=CONNECT_S)


def transport_error(host: str, error: BaseException | None, check: str = "the network") -> SourceError:
    """Return what a failure without a status means, and whether to try again.

    A server that cannot be reached is not tried again, since that would only keep someone who is offline waiting.
    """
    if isinstance(error, _UNREACHABLE):
        return SourceError(f"{host} could not be reached. Check {check}.")
    return Retry(f"The reply from {host} stalled or broke off.")


@contextmanager
def _client(url: str, credentials: Mapping[str, str]) -> Iterator[httpx2.Client]:
    """Yield a client that sends the `credentials` headers to the service of `url` alone, and never to a mirror."""
    headers = {"User-Agent": f"obsr-explorer/{VERSION}"}
    if not is_mirrored():
        headers.update(credentials)

    def withhold_credentials(request: httpx2.Request) -> None:
        # On a redirect to another host, the library itself takes out only `Authorization`.
        if request.url.origin != httpx2.URL(address(url)).origin:
            for name in credentials:
                request.headers.pop(name, None)

    try:
        client = httpx2.Client(
            headers=headers,
            timeout=timeout(),
            follow_redirects=True,
            max_redirects=_MOST_REDIRECTS,
            event_hooks={"request": [withhold_credentials]},
        )
    except (ImportError, ValueError, httpx2.InvalidURL) as error:
        # The library's own message may quote the proxy's password.
        raise SourceError(
            "The proxy settings cannot be used. Check HTTPS_PROXY, ALL_PROXY and NO_PROXY. "
            "A SOCKS proxy needs: pip install socksio"
        ) from error
    with client:
        yield client


def _send(client: httpx2.Client, method: str, url: str, parameters: Mapping[str, Any] | None = None) -> httpx2.Response:
    """Return a reply of status 200, whose body is still to be read."""
    try:
        request = client.build_request(method, address(url), params=parameters)
        response = client.send(request, stream=True)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise transport_error(host(url), error) from error
    if response.status_code == 200:
        return response
    response.close()
    if response.status_code == 202:
        raise Retry(f"{host(url)} is still working.", 202, response.headers.get("Retry-After"))
    raise status_error(url, response.status_code, response.headers)


def _get_when_ready(client: httpx2.Client, url: str, parameters: Mapping[str, Any] | None) -> httpx2.Response:
    """Return the reply to a GET request, asking again for as long as the server is working on it."""

    def wait(state: Any) -> float:
        if state.attempt_number == 1:
            progress.notice(f"{host(url)} is still working on the reply. Waiting for it.")
        return state.outcome.exception().wait_s or WORKING_WAIT_S

    working = tenacity.retry_if_exception(lambda error: isinstance(error, Retry) and error.status == 202)
    asking = tenacity.Retrying(retry=working, stop=tenacity.stop_after_attempt(WORKING_ATTEMPTS), wait=wait)
    try:
        return asking(_send, client, "GET", url, parameters)
    except tenacity.RetryError as error:
        raise SourceError(f"{host(url)} is still working after {WORKING_ATTEMPTS} requests. Try later.", 202) from error


def _length(response: httpx2.Response) -> int | None:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() and "Content-Encoding" not in response.headers else None


def size_of(url: str) -> int | None:
    """Return a file's size in bytes, where its server announces it."""
    try:
        with _client(url, {}) as client, closing(retrying(lambda: _send(client, "HEAD", url))) as response:
            return _length(response)
    except SourceError as error:
        if error.status in (202, 403, 405, 501):  # Some servers answer only GET.
            return None
        raise


def _save_body(response: httpx2.Response, url: str, name: str, draft: Path) -> None:
    """Write a reply's body to `draft`, up to the limit for a download. Messages call the file `name`."""
    size = _length(response)
    check_size(name, size or 0)
    done = 0
    try:
        with draft.open("wb") as file:
            for block in response.iter_bytes(_BLOCK_BYTES):
                done += file.write(block)
                check_size(name, done)
                if size and size > 1 << 20:
                    progress.advance(done, size)
    except httpx2.HTTPError as error:
        raise Retry(f"The reply from {host(url)} stalled or broke off after {size_text(done)}.") from error


def fetch(
    url: str,
    target: Path,
    parameters: Mapping[str, Any] | None = None,
    check: Callable[[Path], object] | None = None,
    give_up_on: int | None = None,
    *,
    credentials: Mapping[str, str] | None = None,
    attempts: int = ATTEMPTS,
) -> Mapping[str, str]:
    """Download `url` to `target`, and return the reply's headers.

    `check` raises ValueError for a body that is not what was asked for.
    """

    def attempt() -> Mapping[str, str]:
        with (
            _client(url, credentials or {}) as client,
            closing(_get_when_ready(client, url, parameters)) as response,
            workspace.replacing(target) as draft,
        ):
            _save_body(response, url, target.name, draft)
            try:
                if check:
                    check(draft)
            except ValueError as error:
                raise Retry(
                    f"{host(url)} reported success, but sent something else than was asked for ({str(error)[:120]})."
                ) from error
            return response.headers

    return retrying(attempt, give_up_on, attempts)
