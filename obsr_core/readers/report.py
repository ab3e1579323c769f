"""What an import dropped, and what it wants the user to know."""

from collections import Counter
from dataclasses import dataclass, field
from typing import SupportsInt


@dataclass
class Report:
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def drop(self, reason: str, count: SupportsInt) -> None:
        if number := int(count):
            self.dropped[reason] += number

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
