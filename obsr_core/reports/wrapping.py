"""Long names on several lines."""

import re
from collections.abc import Callable

# A word ends at a space, or after the signs that join names.
_WORD = re.compile(r"[^\s_+/=]*[_+/=]+ ?|[^\s_+/=]+ ?")


def wrap(text: str, width: int, length: Callable[[str], int] = len) -> list[str]:
    """Return the text in lines whose `length` is at most `width`. A word is broken only where it is too long.

    >>> wrap("hex2vec+location", 10)
    ['hex2vec+', 'location']
    """
    lines = [""]
    for word in _WORD.findall(" ".join(text.split())):
        is_too_long = length(word.rstrip()) > width
        pieces = list(word) if is_too_long else [word]
        for piece in pieces:
            if lines[-1] and length((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]
