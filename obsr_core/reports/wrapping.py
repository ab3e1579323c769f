"""Long names on several lines."""

import re
from collections.abc import Callable


def wrapped(text: str, most: int, length: Callable[[str], int] = len) -> list[str]:
    """Lines end at spaces, or after the signs that join names, and within a word only where it is too long."""
    lines = [""]
    for word in re.findall(r"[^\s_+/=]*[_+/=]+ ?|[^\s_+/=]+ ?", " ".join(text.split())):
        for piece in word if length(word.rstrip()) > most else [word]:
            if lines[-1] and length((lines[-1] + piece).rstrip()) > most:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]
