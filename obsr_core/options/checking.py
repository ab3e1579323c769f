"""Values that a user gave, checked against their options' declarations."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from obsr_core.errors import ObsrError, listing
from obsr_core.options.declaring import options_of


@cache
def _adapter(group: Any, name: str) -> TypeAdapter[Any]:
    option = options_of(group)[name]
    limits = Field(ge=option.least, le=option.most, gt=option.above, lt=option.below)
    annotated: Any = Annotated[option.annotation, limits]
    return TypeAdapter(annotated, config=ConfigDict(coerce_numbers_to_str=True, arbitrary_types_allowed=True))


def checked_value(group: Any, name: str, value: Any) -> Any:
    """Return the value in its option's type, or refuse it with the rule that it breaks."""
    if isinstance(value, np.generic):
        value = value.item()
    try:
        return _adapter(group, name).validate_python(value)
    except ValidationError:
        option = options_of(group)[name]
        raise ObsrError(f"{option.flag} is {option.rule}, and {str(value)[:40]!r} is not.") from None


def checked(group: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that differ from their defaults. None asks for the default, and so does writing it out."""
    options = options_of(group)
    unknown = values.keys() - options.keys()
    if unknown:
        raise ObsrError(f"Unknown option: {listing(unknown)}. The options are {listing(options, 50)}.")
    given = {}
    for name, option in options.items():
        if values.get(name) is None or _is_empty(values[name]):
            continue
        value = checked_value(group, name, values[name])
        if option.default is None or value != option.default:
            given[name] = value
    return given


def _is_empty(value: Any) -> bool:
    return isinstance(value, dict) and not value


def with_defaults(group: Any, values: Mapping[str, Any]) -> Any:
    """Return a value for every option of the group."""
    filled = {name: option.default for name, option in options_of(group).items()}
    return filled | {name: value for name, value in values.items() if value is not None}
