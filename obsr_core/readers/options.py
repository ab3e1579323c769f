"""What a user, or a publisher's layout, can say about how to read files."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import available_timezones

from obsr_core.errors import ObsrError
from obsr_core.options.checking import checked, with_defaults
from obsr_core.options.declaring import flag
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.no_data import as_words


def read_options(given: Mapping[str, Any] | None = None) -> ImportOptions:
    """Return a value for every option of an import, or refuse one that breaks its rule."""
    options: ImportOptions = with_defaults(ImportOptions, checked(ImportOptions, given or {}))
    options["missing"] = as_words(options["missing"]) or None
    if options["classes"] and options["no_classes"]:
        raise ObsrError("--classes and --no-classes contradict each other. Keep one.")
    if options["classes"] and options["trim"]:
        raise ObsrError("--trim drops extreme values, and classes have none. Leave it out.")
    if options["time_format"] not in (None, "%s") and not _is_time_format(options["time_format"] or ""):
        raise ObsrError(
            "--time-format takes strptime codes with a year, each once, such as '%d/%m/%Y %H%M', or '%s' for Unix time."
        )
    if options["decimal"] not in (None, ".", ","):
        raise ObsrError("--decimal is '.' or ','.")
    if options["timezone"] is not None and options["timezone"] not in available_timezones():
        raise ObsrError(f"{options['timezone']!r} is not a time zone. Use a name such as Europe/Lisbon or UTC.")
    for name, value in options.items():
        if value == math.inf:
            raise ObsrError(f"{flag(name)} must be a finite number.")
    return options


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
