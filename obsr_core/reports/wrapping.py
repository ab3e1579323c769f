"""Long names on several lines."""

import re
from collections.abc import Callable

# A word ends at a space, or after the plus that joins two names.
_WORD = re.compile(r"[^\s+]*\++ ?|[^\s+]+ ?")
# A name that is longer would push its table off the page.
_LONGEST_NAME = 32


def wrap(text: str, width: int, length: Callable[[str], int] = len) -> list[str]:
    """Return the text in lines whose `length` is at most `width`. A longer name has a line to itself.

    >>> wrap("hex2vec+log_density", 10)
    ['hex2vec+', 'log_density']
    """
    lines = [""]
    for word in _WORD.findall(" ".join(text.split())):
        is_too_long = length(word.rstrip()) > max(width, _LONGEST_NAME)
        pieces = list(word) if is_too_long else [word]
        for piece in pieces:
            if lines[-1] and length((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]
