"""What a user asks for, with its types checked. Nothing is looked up here."""

from __future__ import annotations

import shlex
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from obsr_core.datasets.cuts import PAPER_HISTORY
from obsr_core.datasets.items import BLOCK_LEVELS
from obsr_core.errors import ObsrError, listing

MOST_EPOCHS = 10_000
MOST_FOLDS = 20
MOST_FUTURES = 20
MOST_SEED = 2**31 - 1

Seed = Annotated[int, Field(ge=0, le=MOST_SEED)]
_RULES = {
    **dict.fromkeys(("seed", "split_seed"), f"a whole number from 0 to {MOST_SEED:,}"),
    **dict.fromkeys(("resolution", "block_levels"), "a whole number"),
    "epochs": f"a whole number from 1 to {MOST_EPOCHS:,}",
    "max_trips": "a whole number of training trips, at least 10",
    "folds": f"a whole number from 2 to {MOST_FOLDS}",
    "train_fraction": "a share above 0 and up to 1",
    "empty": "skip or zero",
    "history": "a share above 0 and below 1",
    "cut": "paper or observed",
    "futures": f"a whole number from 1 to {MOST_FUTURES}",
    "transform": "none or log1p",
    "param": 'a dict such as {"hex2vec.dimensions": 8}',
}


class Request(BaseModel):
    """Each field is a flag of `obsr run`. None asks for the default."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    dataset: str
    task: str | None = None
    target: str | None = None
    # Names joined by +, an object, or a list of either.
    embedder: Any = None
    # A file, a frame, or a stored embedding's key.
    embedding: Any = None
    # For an embedding that is keyed by polygon: a file or a frame of the polygons, and the column that joins them.
    shapes: Any = None
    on: str | None = None
    # Numbers that stand for no data in a user's embedding, or "none".
    missing: Any = None
    label: str | None = None
    # As in {"hex2vec.dimensions": 8}.
    param: dict[str, Any] = {}
    transform: Literal["none", "log1p"] | None = None
    tags: str | None = None
    # A name, or a scikit-learn estimator.
    model: Any = None
    resolution: int | None = None
    split: str | None = None
    seed: Seed = 0
    split_seed: Seed | None = None
    epochs: Annotated[int, Field(ge=1, le=MOST_EPOCHS)] | None = None
    max_trips: Annotated[int, Field(ge=10)] | None = None
    city: str | None = None
    block_levels: int | None = None
    folds: Annotated[int, Field(ge=2, le=MOST_FOLDS)] | None = None
    train_fraction: Annotated[float, Field(gt=0, le=1)] | None = None
    # Another dataset, whose labels the model learns from in place of this one's.
    train_on: str | None = None
    empty: Literal["skip", "zero"] | None = None
    history: Annotated[float, Field(gt=0, lt=1)] | None = None
    cut: Literal["paper", "observed"] | None = None
    futures: Annotated[int, Field(ge=1, le=MOST_FUTURES)] | None = None
    group: str | None = None

    def __init__(self, dataset: str, **choices: Any) -> None:
        try:
            super().__init__(dataset=dataset, **choices)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            if name not in type(self).model_fields:
                raise ObsrError(
                    f"Unknown option: {name}. The options are {listing(Request.model_fields, 30)}."
                ) from None
            rule = _RULES.get(name, "text")
            raise ObsrError(f"{flag(name)} is {rule}, and {str(fault['input'])[:40]!r} is not.") from None

    @field_validator("*", mode="before")
    @classmethod
    def _without_numpy(cls, value: Any) -> Any:
        return value.item() if isinstance(value, np.generic) else value

    @field_validator("param", mode="before")
    @classmethod
    def _none_as_empty(cls, value: Any) -> Any:
        return {} if value is None else value

    def but(self, **changes: Any) -> Request:
        return Request(**(dict(self) | changes))

    def command(self, verb: str = "run") -> str:
        usual: dict[str, object] = {"split_seed": self.seed, "block_levels": BLOCK_LEVELS}
        usual |= {"empty": "skip", "history": PAPER_HISTORY, "cut": "paper", "futures": 1}
        words = ["obsr", verb, self.dataset]
        for name, value in self:
            if name == "param":
                words += [word for key, each in value.items() for word in ("--param", f"{key}={each}")]
            elif name in ("embedding", "missing") and isinstance(value, list):
                words += [word for each in value for word in (flag(name), str(each))]
            elif name != "dataset" and value is not None:
                text = value if isinstance(value, str | int | float) else f"<{type(value).__name__}>"
                words += [] if text == usual.get(name) else [flag(name), str(text)]
        return shlex.join(words)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
