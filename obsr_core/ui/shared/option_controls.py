"""A control for any option that varies a contest, made from the option's declaration."""

from typing import Any

import streamlit as st

from obsr_core.datasets.other_targets import stored_columns
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.trip_groups import has_legs
from obsr_core.options.declaring import Option
from obsr_core.tasks.addresses import usable_columns
from obsr_core.ui.shared import address, memo
from obsr_core.ui.shared.state import name_in_link

_MOST_OF_ANY = 10**9


def show(option: Option, default: Any, dataset: Dataset, prefix: str = "") -> Any:
    """Draw the option's control, and return its value. None stands for the default."""
    name = name_in_link(option.name)
    settings: dict[str, Any] = {"key": f"{prefix}{name}", "help": option.help}
    if option.name == "group":
        return _group(option, dataset, settings)
    if option.name == "columns":
        return address.several(option.title, name, usable_columns(dataset), placeholder="None", **settings) or None
    if option.name == "where":
        offered = list(dict.fromkeys([*memo.likely_conditions(dataset), *address.current().get(name, [])]))
        if not offered:
            return None
        return address.several(option.title, name, offered, placeholder="All rows", **settings) or None
    if option.choices:
        settings["format_func"] = lambda choice: option.choice_titles.get(choice, choice)
        return address.choice(st.selectbox, option.title, name, option.choices, default, **settings)
    if option.value_type is str:
        return address.text(option.title, name, **settings) or None
    if option.value_type is float:
        return _share(option, name, default, settings)
    least = int(option.least or 0)
    most = int(option.most or _MOST_OF_ANY)
    return address.whole_number(option.title, name, default, least, most, placeholder="Not set", **settings)


def _share(option: Option, name: str, default: float | None, settings: dict[str, Any]) -> float | None:
    """A link holds a share in whole per cent."""
    usual = None if default is None else round(100 * default)
    most = 99 if option.below else 100
    percent = address.whole_number(f"{option.title} (%)", name, usual, 1, most, **settings)
    return percent / 100 if percent else None


def _group(option: Option, dataset: Dataset, settings: dict[str, Any]) -> str | None:
    recording = [""] if has_legs(dataset) else []
    columns = [*recording, *stored_columns(dataset)]
    settings["format_func"] = lambda column: column or "Recording"
    return address.choice(st.selectbox, option.title, option.name, columns, **settings) or None
