"""Colour scales and their legends. The scales and the first eight classes stay distinct under colour blindness."""

from __future__ import annotations

import colorsys
import html
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from plotly import colors

from obsr_core.scoring.names import number_for

Colour = tuple[int, int, int]
# Okabe and Ito's palette, with a redder red.
BLUE, RED, ORANGE, GREEN = (0, 114, 178), (215, 48, 31), (230, 159, 0), (0, 158, 115)
PINK, SKY, YELLOW, GREY = (204, 121, 167), (86, 180, 233), (240, 228, 66), (135, 140, 148)
SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, (90, 60, 40))
INK_ON_LIGHT, INK_ON_DARK = (20, 20, 20), (240, 240, 240)
SCALES = ("Quantile", "Linear", "Log")
_STOPS = 5
# What fits under a bar on a phone.
_MOST_LETTERS = 36
_LEGEND = "font-size:12.5px;line-height:1.5"
_SEQUENTIAL = np.array([colors.hex_to_rgb(name) for name in colors.sequential.Viridis])
# Grey in the middle, since white would vanish on a light map.
_DIVERGING = np.array([(20, 70, 160), (90, 150, 210), (195, 195, 195), (235, 130, 80), (180, 20, 35)])


def css(colour: Sequence[float]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*(int(part) for part in colour[:3]))


def escape_html(text: object) -> str:
    """Braces and backticks too, since folium passes text through templates and JavaScript strings."""
    return html.escape(str(text)).translate({ord(sign): f"&#{ord(sign)};" for sign in "{}`$\\"})


@dataclass(frozen=True)
class Scale:
    """The stops lie evenly along the colour bar."""

    title: str
    stops: np.ndarray
    ramp: np.ndarray
    logarithmic: bool = False
    # Set where values beyond the outer stops share their colours.
    clipped: bool = False

    def colours(self, values: np.ndarray) -> np.ndarray:
        """Grey where a value is missing."""
        known, stops = np.nan_to_num(values, nan=self.stops[0]), self.stops
        if self.logarithmic:
            known, stops = np.log(np.maximum(known, stops[0])), np.log(stops)
        place = np.interp(known, stops, np.linspace(0, 1, len(stops)))
        channels = [np.interp(place, np.linspace(0, 1, len(self.ramp)), part) for part in self.ramp.T]
        return np.where(np.isnan(values)[:, None], GREY, np.column_stack(channels)).round().astype(int)

    def html(self) -> str:
        ticks = [number_for(self.title, stop, short=True) for stop in self.stops]
        if len(set(ticks)) < len(ticks):
            ticks = [number_for(self.title, stop) for stop in self.stops]
        if self.clipped:
            ticks = [f"≤ {ticks[0]}", *ticks[1:-1], f"≥ {ticks[-1]}"]
        ramp = self.ramp if len(ticks) > 1 else self.ramp[[0, 0]]
        return (
            f'<div class="obsr-legend" style="{_LEGEND};max-width:460px"><b>{escape_html(self.title)}</b>'
            f'<div style="height:10px;border-radius:3px;background:linear-gradient(90deg,{",".join(map(css, ramp))})">'
            f'</div><div style="position:relative;height:1.5em;white-space:nowrap">{_under_the_bar(ticks)}</div></div>'
        )


def _under_the_bar(ticks: Sequence[str]) -> str:
    """Each number stands at its own colour, and the outer ones end with the bar. Long ones are thinned."""
    last = max(len(ticks) - 1, 1)
    step = 2 if sum(map(len, ticks)) > _MOST_LETTERS else 1
    spans = []
    for place, tick in enumerate(ticks):
        if place == last or (place % step == 0 and place + step <= last):
            shift = {0: 0, last: 100}.get(place, 50)
            style = f"position:absolute;left:{100 * place / last:.1f}%;transform:translateX(-{shift}%)"
            spans.append(f'<span style="{style}">{escape_html(tick)}</span>')
    return "".join(spans)


@dataclass(frozen=True)
class Key:
    """A legend of named colours."""

    title: str
    entries: Sequence[tuple[str, Sequence[float]]]

    def html(self) -> str:
        box = "display:inline-block;width:11px;height:11px;border-radius:3px;box-shadow:inset 0 0 0 1px #8885"
        swatch = f'<span style="{box};background:{{}}"></span>'
        parts = [f"<b>{escape_html(self.title)}</b>"] * bool(self.title)
        parts += [f"<span>{swatch.format(css(colour))} {escape_html(name)}</span>" for name, colour in self.entries]
        style = f"{_LEGEND};display:flex;flex-wrap:wrap;gap:2px 14px"
        return f'<div class="obsr-legend" style="{style}">{"".join(parts)}</div>'


def class_colours(count: int) -> np.ndarray:
    """After the chosen colours, hues go round by the golden angle, so that each lies far from the last few."""
    chosen = [*SERIES[:7], (140, 90, 50), (110, 60, 190), (160, 215, 120), GREY, (150, 20, 90), (250, 190, 170)]
    more = [colorsys.hls_to_rgb(0.5 + 0.382 * place, (0.35, 0.72, 0.52)[place % 3], 0.6) for place in range(count)]
    return np.array([*chosen, *(255 * np.array(more))], int)[:count]


def with_unit(title: str, unit: str) -> str:
    return f"{title} ({unit})" if unit else title


def sequential(title: str, values: np.ndarray, kind: str = "Quantile") -> Scale:
    """A log scale starts at the least positive value. With none, it is linear."""
    values = values[np.isfinite(values)]
    values = values if len(values) else np.zeros(1)
    if kind == "Log" and values.max() > 0:
        stops = np.geomspace(values[values > 0].min(), values.max(), _STOPS)
        return Scale(f"{title}, log scale", np.unique(stops), _SEQUENTIAL, logarithmic=True)
    if kind == "Quantile":
        stops = np.quantile(values, [0, 0.2, 0.4, 0.6, 0.8, 0.95, 1], method="nearest")
        return Scale(title, np.unique(stops), _SEQUENTIAL)
    return Scale(title, np.unique(np.linspace(values.min(), values.max(), _STOPS)), _SEQUENTIAL)


def diverging(title: str, values: np.ndarray) -> Scale:
    """Centred on 0. The largest twentieth of the values is clipped, so that outliers do not wash out the rest."""
    sizes = np.abs(values[np.isfinite(values)])
    reach = float(np.quantile(sizes, 0.95) or sizes.max() or 1) if len(sizes) else 1.0
    return Scale(title, np.linspace(-reach, reach, _STOPS), _DIVERGING, clipped=bool((sizes > reach).any()))
