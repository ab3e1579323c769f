"""What names an embedder in a run and on the leaderboard."""

from __future__ import annotations

import json
import re
import unicodedata
from typing import Any

from pydantic import BaseModel, ConfigDict

from obsr_core.embedders.registry import BUILT_IN

TRANSFORMS = ("none", "log1p")
# The parameter that holds what --missing said of a user's embedding. No keyword of an object can have this name.
MISSING = "--missing"


class Identity(BaseModel):
    """Label, parameters and transform make an entrant. Its runs with other seeds or vectors are replicates."""

    model_config = ConfigDict(frozen=True, extra="allow")

    label: str
    parameters: dict[str, Any] = {}
    transform: str = "none"
    version: int = 1
    # Whether the user chose the label, which then stands for the parameters too.
    labelled: bool = False
    # For a user's embedder: the key of its stored vectors, and the seed that its object was made with.
    embedding: str | None = None
    own_seed: int | None = None

    @property
    def name(self) -> str:
        """The label as the records' `embedder` spells it. A hash that only tells unnamed things apart is left out."""
        name = slug(re.sub("#[0-9a-f]{6}$", "", self.label))
        return f"my_{name}" if name in BUILT_IN and self.label not in BUILT_IN else name

    @property
    def entrant(self) -> tuple[str, str, str]:
        return self.label, json.dumps(self.parameters, sort_keys=True), self.transform

    @property
    def has_usual_transform(self) -> bool:
        return self.transform == (BUILT_IN[self.label].usual_transform if self.label in BUILT_IN else "none")

    def title(self, in_full: bool = False) -> str:
        ours = BUILT_IN.get(self.label)
        details = [f"{name}={value}" for name, value in self.parameters.items() if in_full or not self.labelled]
        if not self.has_usual_transform:
            details.append("raw counts" if self.transform == "none" else self.transform)
        if ours and self.version != ours.version:
            details.append(f"version {self.version}")
        title = ours.title if ours else self.label
        return f"{title} ({', '.join(details)})" if details else title


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_") or "my_data"


def own_label(text: str) -> str:
    """Labels that differ in more than case or spacing stay apart, and none takes the name of one of ours."""
    label = "_".join(unicodedata.normalize("NFC", text).lower().split()) or "embedding"
    return f"my_{label}" if label in BUILT_IN else label
