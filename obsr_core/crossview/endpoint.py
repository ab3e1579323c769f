"""An OpenAI-compatible chat server."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Sequence
from typing import Any

import openai

from obsr_core.crossview import sets
from obsr_core.crossview.api_key import KEY_VARIABLE, read_key
from obsr_core.crossview.outcomes import NoReply, Reply
from obsr_core.errors import ObsrError
from obsr_core.sources import web

REPLY_S = 300.0
_LONGEST_SIDE_PX = 1536
# Too many images, say, or a flagged input.
_ABOUT_ONE_QUESTION = (400, 403, 413, 422, 451)
# Reasoning models take only the first, and some other servers only the second.
_LIMIT, _OLDER_LIMIT = "max_completion_tokens", "max_tokens"
_HARMLESS_HEADERS = ("accept", "content-type", "user-agent")


def _data_url(name: str) -> str:
    image = sets.open_image(name)
    image.thumbnail((_LONGEST_SIDE_PX, _LONGEST_SIDE_PX))
    image.save(file := io.BytesIO(), "JPEG", quality=92)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def _messages(prompt: str, images: Sequence[str]) -> list[Any]:
    content: list[dict[str, Any]] = []
    for number, name in enumerate(images, 1):
        content.append({"type": "text", "text": f"<view{number}>"})
        content.append({"type": "image_url", "image_url": {"url": _data_url(name)}})
    return [{"role": "user", "content": [*content, {"type": "text", "text": prompt}]}]


def _text_of(message: dict[str, Any]) -> str:
    """A model that declines has replied."""
    content = message.get("content") or message.get("refusal") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class Endpoint:
    def __init__(self, url: str, model: str, max_tokens: int | None) -> None:
        self.url = url
        self.host = web.host(url)
        self.model = model
        self.max_tokens = max_tokens
        self._limit_name = _LIMIT
        self._key = read_key()
        self._client = openai.OpenAI(
            api_key="unused",
            base_url=url,
            max_retries=0,
            timeout=web.timeout(REPLY_S),
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        # The client takes headers from OPENAI_* variables, which are not meant for any server that a user names.
        unwanted = {name.lower() for name in self._client.default_headers}.difference(_HARMLESS_HEADERS)
        self._headers: dict[str, Any] = dict.fromkeys(unwanted - {"authorization"}, openai.omit)
        self._headers["Authorization"] = f"Bearer {self._key}" if self._key else openai.omit

    def ask(self, prompt: str, images: Sequence[str]) -> Reply:
        """Raises NoReply where other questions may still be answered, and SourceError where none will."""
        messages = _messages(prompt, images)
        try:
            return web.retrying(lambda: self._attempt(messages))
        except web.Retry as failure:
            if failure.status == 429:
                raise
            raise NoReply(str(failure), outage=True) from None

    def _attempt(self, messages: list[Any]) -> Reply:
        limit_name = self._limit_name
        try:
            body = self._post(messages, limit_name)
            reply = self._reply_in(body)
            if limit_name == _OLDER_LIMIT or not self._overran(body):
                return reply
        except openai.APIStatusError as error:
            unknown_limit = error.status_code in (400, 422) and _LIMIT in error.response.text
            if not (self.max_tokens and limit_name == _LIMIT and unknown_limit):
                raise self._failure(error) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise web.Retry(f"{self.host} reported success, but sent no chat completion.") from None
        # The server refused the limit's newer name, or passed over it.
        self._limit_name = _OLDER_LIMIT
        return self._attempt(messages)

    def _post(self, messages: list[Any], limit_name: str) -> Any:
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.model,
                messages=messages,
                extra_body={limit_name: self.max_tokens} if self.max_tokens else None,
                extra_headers=self._headers,
            )
        except openai.APIConnectionError as error:
            raise web.transport_error(self.host, error.__cause__, check="the endpoint") from None
        return json.loads(response.content)

    def _overran(self, body: dict[str, Any]) -> bool:
        used = (body.get("usage") or {}).get("completion_tokens") or 0
        return self.max_tokens is not None and used > self.max_tokens

    def _quoted(self, said: object) -> str:
        """A server's own words, which can repeat the key."""
        words = str(said.get("message") or said if isinstance(said, dict) else said or "")
        return " ".join((words.replace(self._key, "…") if self._key else words).split())[:200]

    def _failure(self, error: openai.APIStatusError) -> ObsrError:
        status = error.status_code
        failure = web.status_error(self.url, status, error.response.headers)
        said = "" if status == 401 else self._quoted(error.body)
        cure = {401: f"Check {KEY_VARIABLE}.", 403: f"(If no question gets through, check {KEY_VARIABLE}.)"}
        failure.args = (" ".join(filter(None, [str(failure), said, cure.get(status)])),)
        return NoReply(str(failure)) if status in _ABOUT_ONE_QUESTION else failure

    def _reply_in(self, body: dict[str, Any]) -> Reply:
        """Status 200 says only that the request was taken: a failed generation is reported in the body."""
        choice = body if body.get("error") else body["choices"][0]
        ending = choice.get("finish_reason")
        if choice.get("error") or ending in ("error", "content_filter"):
            raise NoReply(f"{self.host} reported a failed generation: {self._quoted(choice.get('error') or ending)}")
        text = _text_of(choice.get("message") or {})
        if text.strip():
            return Reply(text, cut_off=ending == "length")
        if ending == "length":
            raise NoReply("The model ran out of tokens before it replied. Raise --max-tokens.")
        raise NoReply(f"{self.host} sent an empty reply.")
