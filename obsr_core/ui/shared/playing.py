"""A slider with a Play button.

While it plays, its place is kept in the session and not in the link, so that frames add nothing to the history.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import streamlit as st

from obsr_core.ui.shared import address
from obsr_core.ui.shared.widgets import explained

T = TypeVar("T")

_FRAME_S = 1.0
_PLAYING = "playing"


@dataclass
class _Playing:
    # Playing ends when the link changes, as it does with another run, trip or page.
    link: address.Link
    place: int


def part(draw: Callable[..., None], *arguments: Any) -> None:
    """Draw a part of a page that holds a `slider`, and draw it again for each frame."""
    is_timed = _PLAYING in st.session_state
    st.fragment(explained()(draw), run_every=_FRAME_S if is_timed else None)(*arguments)


def slider(label: str, name: str, options: Sequence[T], default: T | None, **settings: Any) -> T:
    playing: _Playing | None = st.session_state.get(_PLAYING)
    if playing and playing.link != address.current():
        _stop()
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        pressed = st.button("Pause" if playing else "Play", icon=f":material/{'pause' if playing else 'play_arrow'}:")
        if playing is None:
            value = address.choice(st.select_slider, label, name, options, default, **settings)
            if pressed:
                was_moved = name in address.current() and value != options[-1]
                st.session_state[_PLAYING] = _Playing(address.current(), options.index(value) if was_moved else -1)
                st.rerun()
            return value
        if pressed or playing.place == len(options) - 1:
            shown: dict[str, Any] = {name: options[max(playing.place, 0)]}
            address.pick(**shown)
            _stop()
        playing.place += 1
        return st.select_slider(label, options, options[playing.place], disabled=True, **settings)


def _stop() -> None:
    """Streamlit sets a fragment's timer only when the page around it runs."""
    del st.session_state[_PLAYING]
    st.rerun()
