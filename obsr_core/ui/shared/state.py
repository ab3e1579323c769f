"""Everything that decides what a page shows. It lives in the URL, and nowhere else."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from functools import cache
from typing import Annotated, Any, TypedDict, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter

from obsr_core.options.declaring import Option
from obsr_core.options.runs import VARIANTS


class Scope(IntEnum):
    """How long a choice lasts. One ends with whatever is named before it."""

    ALWAYS, DATASET, RUN, PAGE = range(4)


@dataclass(frozen=True)
class Pinned:
    """Its default depends on what the workspace holds, so a link names it even where nobody chose it."""


_PIN = Pinned()


class State(TypedDict, total=False):
    basemap: Annotated[str | None, Scope.ALWAYS]
    roads: Annotated[str | None, Scope.ALWAYS]
    charts: Annotated[bool | None, Scope.ALWAYS]
    benchmark: Annotated[str | None, Scope.ALWAYS, _PIN]
    set: Annotated[str | None, Scope.ALWAYS, _PIN]

    dataset: Annotated[str | None, Scope.DATASET, _PIN]
    target: Annotated[str | None, Scope.DATASET]
    city: Annotated[str | None, Scope.DATASET]
    resolution: Annotated[int | None, Scope.DATASET, _PIN]
    job: Annotated[str | None, Scope.DATASET]
    # The choices for a run, which Splits and Embeddings show too. Each option that has a control joins them below.
    task: Annotated[str | None, Scope.DATASET]
    model: Annotated[str | None, Scope.DATASET]
    embedder: Annotated[str | None, Scope.DATASET]
    tags: Annotated[str | None, Scope.DATASET]
    transform: Annotated[str | None, Scope.DATASET]
    split: Annotated[str | None, Scope.DATASET]
    seed: Annotated[int | None, Scope.DATASET]
    # The start of the id of the run that those choices were copied from, if any.
    like: Annotated[str | None, Scope.DATASET]
    # Explore's filters.
    category: Annotated[list[str] | None, Scope.DATASET]
    days: Annotated[tuple[date, date] | None, Scope.DATASET]
    hours: Annotated[tuple[int, int] | None, Scope.DATASET]

    run: Annotated[str | None, Scope.RUN, _PIN]

    tab: Annotated[str | None, Scope.PAGE]
    scale: Annotated[str | None, Scope.PAGE]
    cell: Annotated[str | None, Scope.PAGE]
    # A box on a scatter plot: its least and greatest x, then y.
    box: Annotated[tuple[float, float, float, float] | None, Scope.PAGE]
    versus: Annotated[list[str] | None, Scope.PAGE, _PIN]
    # Explore and Splits.
    raised: Annotated[bool | None, Scope.PAGE]
    rows: Annotated[bool | None, Scope.PAGE]
    fold: Annotated[int | None, Scope.PAGE]
    # Predictions. An entry of the confusion matrix is the places of its two classes.
    true: Annotated[int | None, Scope.PAGE]
    predicted: Annotated[int | None, Scope.PAGE]
    layer: Annotated[str | None, Scope.PAGE]
    # The first day of a period of hot spots.
    at: Annotated[str | None, Scope.PAGE]
    dots: Annotated[bool | None, Scope.PAGE]
    row: Annotated[int | None, Scope.PAGE]
    # Trajectories. `seen` is where the trip is cut.
    order: Annotated[str | None, Scope.PAGE]
    find: Annotated[str | None, Scope.PAGE]
    trip: Annotated[str | None, Scope.PAGE, _PIN]
    seen: Annotated[int | None, Scope.PAGE]
    step: Annotated[int | None, Scope.PAGE]
    whole: Annotated[bool | None, Scope.PAGE]
    measure: Annotated[str | None, Scope.PAGE]
    # Embeddings.
    colouring: Annotated[str | None, Scope.PAGE]
    clusters: Annotated[int | None, Scope.PAGE]
    projection: Annotated[str | None, Scope.PAGE]
    # The Leaderboard.
    table: Annotated[str | None, Scope.PAGE, _PIN]
    contest: Annotated[str | None, Scope.PAGE, _PIN]
    # CityCube.
    question: Annotated[str | None, Scope.PAGE, _PIN]
    in_category: Annotated[str | None, Scope.PAGE]
    in_task: Annotated[str | None, Scope.PAGE]
    side: Annotated[str | None, Scope.PAGE]
    by: Annotated[str | None, Scope.PAGE]
    replies: Annotated[str | None, Scope.PAGE, _PIN]
    queue: Annotated[str | None, Scope.PAGE]


def name_in_link(option: str) -> str:
    return {"block_levels": "levels", "train_fraction": "labels"}.get(option, option)


def _hint_of(option: Option) -> Any:
    """A link holds a share in whole per cent."""
    if option.name in ("columns", "where"):
        return Annotated[list[str] | None, Scope.DATASET]
    return Annotated[(int if option.value_type in (int, float) else str) | None, Scope.DATASET]


_HINTS = get_type_hints(State, include_extras=True)
_HINTS |= {name_in_link(name): _hint_of(option) for name, option in VARIANTS.items() if option.title}
# The choices for the next run.
FORM: tuple[str, ...] = ("task", "model", "embedder", "tags", "transform", "split", "seed", "like")
FORM += tuple(name_in_link(name) for name, option in VARIANTS.items() if option.title)
SCOPES: dict[str, Scope] = {name: get_args(hint)[1] for name, hint in _HINTS.items()}
PINNED = frozenset(name for name, hint in _HINTS.items() if _PIN in get_args(hint))


def ending_with(scope: Scope) -> list[str]:
    """The names of that scope and the narrower ones."""
    return [name for name, own in SCOPES.items() if own >= scope]


def is_several(name: str) -> bool:
    """Such a name is repeated in the URL, once for each value."""
    return get_origin(get_args(get_args(_HINTS[name])[0])[0]) in (list, tuple)


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_args(_HINTS[name])[0])


def parsed(name: str, texts: list[str]) -> Any:
    """Raises ValueError where the texts are not of the name's type."""
    return _adapter(name).validate_python(texts if is_several(name) else texts[-1]) if texts else None


def as_texts(value: object) -> list[str]:
    return [] if value is None else list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]
