"""Whatever can be asked about images: an endpoint, a local model, or chance."""

from __future__ import annotations

import base64
import io
import os
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

import requests

from obsr_core.crossview import sets
from obsr_core.errors import ObsrError
from obsr_core.sources import web

KEY_VARIABLE = "OBSR_API_KEY"
REPLY_S = 300.0
MOST_CONCURRENT = 16
_LONGEST_SIDE_PX = 1536
# A prompt and the names of its images, to the raw reply.
Ask = Callable[[str, Sequence[str]], str]


@dataclass(frozen=True)
class Model:
    """With an endpoint, `name` is its model. Else it is `random`, an adapter, or a transformers model or folder."""

    name: str
    endpoint: str | None = None
    reasoning: bool = False
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise ObsrError("Name a model.")
        if self.max_tokens is not None and self.max_tokens < 1:
            raise ObsrError("--max-tokens is a whole number from 1 up.")
        if self.endpoint and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", self.endpoint):
            raise ObsrError(
                "An endpoint looks like http://localhost:8000/v1. It is stored with the replies, so it may hold no "
                f"password or query: put the key in {KEY_VARIABLE}."
            )

    @property
    def is_remote(self) -> bool:
        return self.endpoint is not None

    def connect(self) -> Ask:
        if self.endpoint:
            return lambda prompt, images: web.retrying(lambda: _ask_endpoint(self, prompt, images))
        if self.name == "random":
            return _guess
        from obsr_core.crossview.local import LocalModel

        return LocalModel(self.name).asker(self.max_tokens or (512 if self.reasoning else 32))


def _guess(prompt: str, images: Sequence[str]) -> str:
    """Seeded by the question, so that a resumed run equals a whole one."""
    listed = re.findall(r"(?m)^([A-Z])\. ", prompt[prompt.rfind("\nA. ") :])
    return random.Random(repr([prompt, list(images)])).choice(listed or ["A"])


def _data_url(name: str) -> str:
    image = sets.open_image(name)
    image.thumbnail((_LONGEST_SIDE_PX, _LONGEST_SIDE_PX))
    image.save(file := io.BytesIO(), "JPEG", quality=92)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def _ask_endpoint(model: Model, prompt: str, images: Sequence[str]) -> str:
    url, key = f"{(model.endpoint or '').rstrip('/')}/chat/completions", os.environ.get(KEY_VARIABLE, "").strip()
    host, content = urlsplit(url).netloc, list[dict[str, object]]()
    for number, name in enumerate(images, 1):
        content += [
            {"type": "text", "text": f"<view{number}>"},
            {"type": "image_url", "image_url": {"url": _data_url(name)}},
        ]
    messages = [{"role": "user", "content": [*content, {"type": "text", "text": prompt}]}]
    body = {"model": model.name, "messages": messages} | ({"max_tokens": model.max_tokens} if model.max_tokens else {})
    try:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        response = requests.post(
            url, json=body, headers=headers, timeout=(web.CONNECT_S, REPLY_S), allow_redirects=False
        )
    except (requests.ReadTimeout, requests.exceptions.ChunkedEncodingError):
        raise web.Retry(f"The reply from {host} stalled or broke off.") from None
    except (requests.RequestException, ValueError) as error:
        # The library's own message can quote the key.
        kind = web.Retry if "aborted" in str(error) or "timed out" in str(error) else web.SourceError
        raise kind(f"{host} could not be reached. Check the endpoint and {KEY_VARIABLE}.") from None
    if response.status_code != 200:
        failure = web.status_error(url, response.status_code, response.headers)
        said = (
            f"Check {KEY_VARIABLE}."
            if response.status_code in (401, 403)
            else response.text.replace(key or "\0", "…")[:200]
        )
        failure.args = (f"{failure} {said}".strip(),)
        raise failure
    try:
        reply = response.json()["choices"][0]["message"]["content"] or ""
        return reply if isinstance(reply, str) else "".join(part.get("text", "") for part in reply)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise web.Retry(f"{host} reported success, but sent no chat completion.") from None
