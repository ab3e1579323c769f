"""The key for a user's endpoint. It comes from the environment, and is never stored."""

import os

from obsr_core.errors import ObsrError

KEY_VARIABLE = "OBSR_API_KEY"


def read_key() -> str:
    """Return the key, or an empty string where none is set."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ObsrError(f"{KEY_VARIABLE} holds a character that no key has. Copy the key again.")
    return key
