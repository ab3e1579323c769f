"""The state of `state.py`, read from and written to the URL. Widgets here only mirror it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn, TypeVar, Unpack, cast
from uuid import uuid4

import numpy as np
import streamlit as st

from obsr_core.grid.cells import hex_to_cells
from obsr_core.ui.shared.state import PINNED, SCOPES, Scope, State, as_texts, parsed

T = TypeVar("T")
Link = dict[str, list[str]]

OF_A_TRIP = ("trip", "seen", "step")
# What is picked out of one run, or of one set of cells.
OF_A_RUN = ("run", *OF_A_TRIP, "cell", "box", "versus", "true", "predicted", "at")
_NOTICES, _TOUCHED, _LATEST = "link-notices", "link-touched", "link-latest"


def current(widest: Scope = Scope.PAGE) -> Link:
    """As far as it lasts beyond anything narrower than `widest`."""
    return {name: st.query_params.get_all(name) for name in st.query_params if SCOPES.get(name, Scope.PAGE) <= widest}


def _value(name: str) -> Any:
    with suppress(ValueError):
        return parsed(name, st.query_params.get_all(name))
    return None


def state() -> State:
    return cast("State", {name: _value(name) for name in st.query_params if name in SCOPES})


def get_cell() -> np.uint64 | None:
    return hex_to_cells([state().get("cell") or ""])[0] or None


def _changed(link: Link, values: Mapping[str, object]) -> Link:
    assert values.keys() <= SCOPES.keys(), values
    return {
        name: texts for name, texts in (link | {key: as_texts(each) for key, each in values.items()}).items() if texts
    }


def changed(link: Link, without: Iterable[str] = (), **values: Unpack[State]) -> Link:
    return _changed(link, dict.fromkeys(without) | values)


def go(link: Link) -> None:
    """Only a change is written, since each write is a step in the browser's history."""
    if link != current():
        st.query_params.from_dict(link)
    st.session_state[_LATEST] = link


def rerun_from_poll() -> NoReturn:
    """Draw the whole page again. A poll can carry the link from before the user's last choice, so that one is kept."""
    go(st.session_state.get(_LATEST, current()))
    st.rerun()


def put(without: Iterable[str] = (), **values: Unpack[State]) -> None:
    """None removes a value."""
    go(changed(current(), without, **values))


def pick(without: Iterable[str] = (), **values: Unpack[State]) -> None:
    """As `put`, for what the user has just chosen."""
    _touch()
    put(without, **values)


def put_all(values: Mapping[str, object]) -> None:
    """As `put`, for names that are known only as the page runs."""
    go(_changed(current(), values))


def on_dataset(name: str, **values: Any) -> Link:
    """A link that starts afresh on a dataset."""
    return changed(current(Scope.ALWAYS), dataset=name, **values)


def _touch() -> None:
    st.session_state[_TOUCHED] = True
    st.session_state.pop(_NOTICES, None)


def notices(page: str) -> list[str]:
    """What the link that opened this page asked for in vain. They stay until the user does something."""
    if st.session_state.setdefault("link-page", page) != page:
        st.session_state["link-page"] = page
        st.session_state.pop(_NOTICES, None)
    return list(st.session_state.get(_NOTICES, {}))


def lost(message: str, names: Iterable[str]) -> NoReturn:
    """Take what cannot be shown out of the link, and draw the page again with a notice at its top."""
    st.session_state.setdefault(_NOTICES, {})[message] = None
    put(names)
    st.rerun()


def check(name: str, is_met: bool, label: str, instead: object = None) -> None:
    """A link's value that is not on offer gets a notice. After a choice of the user's own, it has merely lapsed."""
    if is_met or not (texts := st.query_params.get_all(name)):
        return
    if st.session_state.get(_TOUCHED):
        put([name])
        return
    shown = "" if instead is None else f" The page shows “{instead}” instead."
    lost(f"This link asks for “{', '.join(texts)[:80]}” as {label.lower()}, which is not here.{shown}", [name])


def choice(
    widget: Callable[..., Any],
    label: str,
    name: str,
    options: Sequence[T],
    default: T | None = None,
    clears: Sequence[str] = (),
    key: str | None = None,
    **settings: Any,
) -> T:
    by_text = {str(option): option for option in options}
    asked = ",".join(st.query_params.get_all(name))
    usual = default if default is not None and default in options else options[0]
    value = by_text.get(asked, usual) if asked else usual
    check(name, asked in by_text, label, settings.get("format_func", str)(value))
    if name in PINNED:
        put_all({name: value})
    _mirror(widget, label, name, value, clears, key, options=options, **settings)
    return value


def several(label: str, name: str, options: Sequence[str], most: int | None = None, **settings: Any) -> list[str]:
    asked = list(dict.fromkeys(st.query_params.get_all(name)))
    values = [value for value in asked if value in options][:most]
    if gone := [value for value in asked if value not in values]:
        go(_changed(current(), {name: values}))
        if not st.session_state.get(_TOUCHED):
            lost(f"This link asks for “{', '.join(gone)[:80]}” under “{label}”, which is not here.", [])
    _mirror(st.multiselect, label, name, values, options=options, max_selections=most, **settings)
    return values


def switch(label: str, name: str, default: bool = False, **settings: Any) -> bool:
    check(name, (asked := _value(name)) is not None, label)
    _mirror(st.toggle, label, name, value := default if asked is None else asked, **settings)
    return value


def text(label: str, name: str, clears: Sequence[str] = (), **settings: Any) -> str:
    _mirror(st.text_input, label, name, value := _value(name) or "", clears, **settings)
    return value.strip()


def whole_number(label: str, name: str, default: int | None, least: int, most: int, **settings: Any) -> int | None:
    fits = (asked := _value(name)) is not None and least <= asked <= most
    check(name, fits, label, default)
    empty: dict[str, Any] = {"value": None} if default is None else {}
    value = asked if fits else default
    _mirror(st.number_input, label, name, value, min_value=least, max_value=most, step=1, **empty, **settings)
    return value


def span(label: str, name: str, whole: tuple[Any, Any]) -> Any:
    """A part of `whole`, or None for all of it."""
    fits = (asked := _value(name)) is not None and whole[0] <= asked[0] <= asked[1] <= whole[1]
    check(name, fits, label)
    _mirror(st.slider, label, name, value := asked if fits else whole, min_value=whole[0], max_value=whole[1])
    return None if value == whole else value


def _mirror(
    widget: Callable[..., Any],
    label: str,
    name: str,
    shown: object,
    clears: Sequence[str] = (),
    key: str | None = None,
    **settings: Any,
) -> None:
    def chosen() -> None:
        value = st.session_state[own_key]
        # A poll can bring the old value of a widget that has gone since, and Streamlit takes that for a change.
        if value == shown and current().get(name) == in_link:
            return
        # Where an option's label has changed, as a benchmark's does when it ends, the browser sends the old label.
        if "options" in settings and any(
            each not in settings["options"] for each in (value if isinstance(value, list) else [value])
        ):
            return
        _touch()
        go(_changed(current(), dict.fromkeys(clears) | {name: None if value == "" else value}))

    assert name in SCOPES, name
    in_link = current().get(name)
    own_key = _key_for(key or name, shown)
    st.session_state[own_key] = shown
    widget(label, key=own_key, on_change=chosen, **settings)


def _key_for(stem: str, shown: object) -> str:
    """A widget that the URL overrules becomes a new one. Else its old value, still in flight, passes for a choice."""
    keys = st.session_state.setdefault("widget_keys", {})
    if st.session_state.get(keys.setdefault(stem, stem), shown) != shown:
        keys[stem] = f"{stem}-{uuid4().hex}"
    return keys[stem]
