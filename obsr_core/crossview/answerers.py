"""Whatever can be asked about images: an endpoint, a local model, or chance."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from obsr_core.crossview.api_key import KEY_VARIABLE
from obsr_core.crossview.outcomes import Reply
from obsr_core.errors import ObsrError

MOST_CONCURRENT = 16
# A prompt and the names of its images, to the raw reply.
Ask = Callable[[str, Sequence[str]], Reply]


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
            from obsr_core.crossview.endpoint import Endpoint

            return Endpoint(self.endpoint, self.name, self.max_tokens).ask
        if self.name == "random":
            return _guess
        from obsr_core.crossview.local import LocalModel

        return LocalModel(self.name).asker(self.max_tokens or (512 if self.reasoning else 32))


def _guess(prompt: str, images: Sequence[str]) -> Reply:
    """Seeded by the question, so that a resumed run equals a whole one."""
    listed = re.findall(r"(?m)^([A-Z])\. ", prompt[prompt.rfind("\nA. ") :])
    return Reply(random.Random(repr([prompt, list(images)])).choice(listed or ["A"]))
