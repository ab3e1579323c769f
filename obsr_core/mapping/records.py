"""What is said about a map. docs/maps.md describes each field."""

from pydantic import BaseModel


class Band(BaseModel):
    """How a map did on held-out items at some distance from the nearest label."""

    from_m: int
    to_m: int
    items: int
    # How often the interval, or the class, was right.
    coverage: float
    # The median width of the intervals. None for classes.
    width: float | None


class Summary(BaseModel):
    """What `obsr predict --json` prints."""

    run: str
    area: str
    target: str
    unit: str
    classes: list[str] | None
    # Whether the predictions are counts.
    counts: bool
    cells: int
    labelled: int
    unusual: int
    coverage: float
    by_distance: list[Band]
    notes: list[str]
    warnings: list[str]


class Companion(BaseModel):
    """A tag of the map whose counts go with what an embedding adds to the prediction."""

    name: str
    correlation: float


class Reason(BaseModel):
    """Something that a model relies on. Its importance is the share of variance that is lost when it is shuffled."""

    name: str
    importance: float
    deviation: float
    goes_with: list[Companion] = []


class Contribution(BaseModel):
    """How far something moves one cell's prediction from the map's mean."""

    name: str
    push: float
