"""What a user, or a publisher's layout, can say about how to read files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from zoneinfo import available_timezones

from obsr_core.errors import ObsrError


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a flag of `obsr import`. Columns that are left out are guessed."""

    lat: str | None = None
    lon: str | None = None
    geometry: str | None = None
    target: str | None = None
    id: str | None = None
    time: str | None = None
    category: str | None = None
    city: str | None = None
    crs: str | None = None
    timezone: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    layer: str | None = None
    trim: float | None = None
    keep_strays: bool = False
    max_speed: float = 200.0
    max_leap: float = 20.0
    cut_gaps: float | None = None
    cut_stops: float | None = None
    no_header: bool = False
    time_format: str | None = None
    missing: Sequence[str] | None = None
    band: int | None = None
    # None leaves it to the values.
    classes: bool | None = None
    empty: str | None = None

    def __post_init__(self) -> None:
        if self.classes and self.trim:
            raise ObsrError("--trim drops extreme values, and classes have none. Leave it out.")
        if self.time_format not in (None, "%s") and not _is_time_format(self.time_format or ""):
            raise ObsrError(
                "--time-format takes strptime codes with a year, each once, such as '%d/%m/%Y %H%M', or '%s' for "
                "Unix time."
            )
        if self.empty not in (None, "skip", "zero"):
            raise ObsrError("--empty is skip or zero.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise ObsrError("--date-order is dmy (day first) or mdy (month first).")
        if self.decimal not in (None, ".", ","):
            raise ObsrError("--decimal is '.' or ','.")
        if self.timezone is not None and self.timezone not in available_timezones():
            raise ObsrError(f"{self.timezone!r} is not a time zone. Use a name such as Europe/Lisbon or UTC.")
        if self.trim is not None and not 0 <= self.trim < 50:
            raise ObsrError("--trim is the percentage to drop at each end, from 0 to under 50.")
        for name in ("max_speed", "max_leap", "cut_gaps", "cut_stops"):
            if (value := getattr(self, name)) is not None and not 0 < value < float("inf"):
                raise ObsrError(f"--{name.replace('_', '-')} must be a number above 0.")


def _is_time_format(text: str) -> bool:
    codes = [code for code in re.findall("%(.?)", text) if code != "%"]
    known = set(codes) <= set("aAbBdfGHIjmMpSuUVwWyYzZ")
    return known and len(set(codes)) == len(codes) and not set(codes).isdisjoint("yYG")


@dataclass(frozen=True)
class Layout:
    """A publisher's column names by role, in order of preference, and where its data lies."""

    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    # Latitude and longitude columns that stand in where the first pair is empty.
    spare_position: tuple[str, str] | None = None
    centre: tuple[float, float] | None = None
    place: str = ""
    # Whether the publisher's times are in UTC where they name no zone.
    utc: bool = False
