"""What is said about a map. docs/maps.md describes each field."""

from typing import Literal

from pydantic import BaseModel

from obsr_core.scoring.names import number
from obsr_core.storage.objects import savable

LEVEL = 0.9
Measure = Literal["rmse", "mae", "share wrong"]

# Kriging is offered where its error is below this share of the model's.
_CLEARLY_LESS = 0.98
_MEASURES = {"rmse": "RMSE", "mae": "mean error", "share wrong": "share of wrong classes"}


@savable("band")
class Band(BaseModel):
    """How a model did on held-out items at some distance from the nearest label."""

    from_m: int
    to_m: int
    items: int
    # Of the map's cells, how many lie at such a distance.
    share: float
    error: float
    kriging_error: float
    # How often the interval, or the class, was right.
    coverage: float
    # The median width of the intervals. None for classes.
    width: float | None


@savable("skill")
class Skill(BaseModel):
    """How a model does at the distances from a label at which it is used."""

    # How far the checks reach, and the share of the places that lie beyond.
    checked_m: int
    unchecked: float
    measure: Measure
    error: float
    kriging_error: float
    coverage: float
    by_distance: list[Band]

    @property
    def kriging_is_better(self) -> bool:
        return self.kriging_error < _CLEARLY_LESS * self.error

    @property
    def measure_title(self) -> str:
        return _MEASURES[self.measure]

    def shown(self, error: float) -> str:
        return f"{error:.1%}" if self.measure == "share wrong" else number(error)

    def briefly(self, unit: str = "", is_kriging: bool = False) -> str:
        """Return the same as part of a sentence about a map, in plainer words."""
        start = (
            "in tests"
            if self.unchecked < 0.005
            else f"{self.unchecked:.0%} lie too far from any data to test; elsewhere"
        )
        rival = "" if is_kriging else f" (kriging: {self.shown(self.kriging_error)})"
        if self.measure == "share wrong":
            return f"{start} it was wrong for {self.shown(self.error)}{rival}"
        error = f"{self.shown(self.error)} {unit}".strip()
        held = f"its 90% intervals held {self.coverage:.0%} of the time"
        return f"{start} its {self.measure_title} was {error}{rival}, and {held}"

    def in_words(self, places: str = "cells") -> str:
        beyond = f"further from a label than any check reached ({self.checked_m:,} m)"
        if places != "cells":
            # A model's figures are not weighted anew for each file of addresses.
            far = f"{self.unchecked:.0%} of the {places} lie {beyond}. " if self.unchecked >= 0.005 else ""
            start = f"{far}On held-out labels,"
        elif self.unchecked == 1:
            start = f"All {places} lie {beyond}. In the furthest checks,"
        elif self.unchecked >= 0.005:
            start = f"{self.unchecked:.0%} of the {places} lie {beyond}. At the distances of the others,"
        else:
            start = f"On held-out labels at the distances of these {places},"
        errors = (
            f"the {self.measure_title} is {self.shown(self.error)}, and kriging's {self.shown(self.kriging_error)}."
        )
        held = "" if self.measure == "share wrong" else f" The 90% intervals held {self.coverage:.1%} of those labels."
        return f"{start} {errors}{held}"


@savable("subject")
class Subject(BaseModel):
    """What a model predicts, and what its user should know."""

    run: str
    area: str
    target: str
    unit: str
    classes: list[str] | None
    # Whether the predictions are counts.
    counts: bool
    # The command for a run of kriging on the same labels.
    kriging_command: str
    notes: list[str]
    warnings: list[str]


class Summary(Skill, Subject):
    """What `obsr predict --json` prints of a map."""

    cells: int
    labelled: int
    unusual: int


class Valuation(Skill, Subject):
    """What it prints of a file of addresses."""

    rows: int
    without_position: int
    unusual: int


class Outlook(BaseModel):
    """What it prints of the coming period's forecast."""

    run: str
    target: str
    unit: str = ""
    classes: None = None
    # Its first day, and the same in words.
    period: str
    period_title: str
    cells: int
    hot_spots: int
    # In all cells together.
    expected: float
    # In the backtest: the share of the events that fell in the hot spots, and of the counts within their intervals.
    caught: float | None
    coverage: float
    notes: list[str]
    warnings: list[str]

    def in_words(self) -> str:
        caught = "" if self.caught is None else f"its hot spots caught {self.caught:.0%} of them, and "
        return (
            f"About {self.expected:,.0f} {self.target.lower()} are expected in {self.period_title}. When earlier "
            f"periods were forecast in the same way, {caught}the 90% intervals held {self.coverage:.1%} of the counts."
        )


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
    """How far something moves one place's prediction from the mean."""

    name: str
    push: float
