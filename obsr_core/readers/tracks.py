"""Cleaning GPS tracks, and cutting long recordings into legs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from obsr_core.grid.ragged import Ragged
from obsr_core.grid.sphere import haversine_m, usable
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.report import Report

STOPPED_BELOW_M_S = 0.5
# One fix with a wrong year would otherwise set its trip's duration.
LONGEST_GAP_DAYS = 7
_LONG_PAUSE_S = 3600


@dataclass(frozen=True)
class Tracks:
    """`rows` says, track by track and in time order, which of the fixes are still in use."""

    rows: Ragged
    lat: np.ndarray
    lon: np.ndarray
    time_s: np.ndarray

    def keep(self, mask: np.ndarray) -> Tracks:
        return Tracks(self.rows.keep(mask), self.lat[mask], self.lon[mask], self.time_s[mask])

    def steps(self) -> tuple[np.ndarray, np.ndarray]:
        """Metres and seconds from the fix before; NaN at the start of a track."""
        metres = haversine_m(np.roll(self.lat, 1), np.roll(self.lon, 1), self.lat, self.lon)
        seconds = self.time_s - np.roll(self.time_s, 1)
        starts = self.rows.offsets[:-1][self.rows.lengths > 0]
        metres[starts] = seconds[starts] = np.nan
        return metres, seconds


def clean(tracks: Tracks, options: ImportOptions, report: Report) -> Tracks:
    """Remove fixes that cannot be right, then cut. Every track that comes back has two fixes or more."""

    def remove(reason: str, faulty: np.ndarray) -> Tracks:
        report.drop(reason, faulty.sum())
        return tracks.keep(~faulty) if faulty.any() else tracks

    tracks = remove("fixes without a usable position", ~usable(tracks.lat, tracks.lon))
    tracks = remove("fixes without a usable time", np.isnan(tracks.time_s))
    tracks = remove(
        "fixes that repeat a time", (tracks.time_s == np.roll(tracks.time_s, 1)) & (tracks.rows.positions > 0)
    )
    tracks = remove(
        f"fixes that imply over {options['max_speed']:g} km/h", _unreachable(tracks, options["max_speed"] / 3.6)
    )
    tracks = remove(
        f"lone fixes over {options['max_leap']:g} km off the track", _lone(tracks, options["max_leap"] * 1000)
    )
    report.drop("trips with under two usable fixes", (tracks.rows.lengths < 2).sum())
    return _cut(tracks.keep(np.repeat(tracks.rows.lengths > 1, tracks.rows.lengths)), options, report)


def first_long_pause(tracks: Tracks) -> tuple[int, float] | None:
    """A fix, and the seconds before it, that are over an hour and far more than its track's usual step."""
    seconds = np.where(tracks.rows.positions > 0, np.diff(tracks.time_s, prepend=np.nan), np.nan)
    if not (seconds > _LONG_PAUSE_S).any():
        return None
    usual = pd.Series(seconds).groupby(tracks.rows.owners).quantile(0.25, "lower").to_numpy()[tracks.rows.owners]
    fixes = np.flatnonzero((seconds > _LONG_PAUSE_S) & (seconds > 5 * usual))
    return (int(fixes[0]), float(seconds[fixes[0]])) if len(fixes) else None


def in_two_places(tracks: Tracks) -> np.ndarray:
    """The fixes that lie over 500 m from the one before, and further than an aircraft flies in the time between."""
    metres, seconds = tracks.steps()
    placed = usable(tracks.lat, tracks.lon)
    return np.flatnonzero((metres > 500 + 300 * seconds) & placed & np.roll(placed, 1))


def _unreachable(tracks: Tracks, max_speed_m_s: float) -> np.ndarray:
    metres, seconds = tracks.steps()
    jumps = metres > max_speed_m_s * seconds
    faulty = np.zeros(len(jumps), bool)
    for track in np.unique(tracks.rows.owners[jumps]):
        span = slice(*tracks.rows.offsets[track : track + 2])
        lat, lon, time_s = tracks.lat[span], tracks.lon[span], tracks.time_s[span]
        # The longest stretch without a jump is taken to be right, since the first fix is often the stray one.
        edges = np.array([0, *np.flatnonzero(jumps[span]), len(lat)])
        anchor = edges[np.diff(edges).argmax()]
        after, before = slice(anchor, None), slice(anchor, None, -1)
        breaks = {1: edges[edges > anchor] - anchor, -1: anchor + 1 - edges[edges <= anchor][::-1]}
        for part, way in ((after, 1), (before, -1)):
            _mark_unreachable(lat[part], lon[part], time_s[part], breaks[way], max_speed_m_s, faulty[span][part])
    return faulty


def _mark_unreachable(
    lat: np.ndarray, lon: np.ndarray, time_s: np.ndarray, breaks: np.ndarray, max_speed_m_s: float, faulty: np.ndarray
) -> None:
    """From each break on, mark fixes until one can be reached from the last good fix."""
    resumed = 0
    for start in breaks[:-1].tolist():
        if start <= resumed:
            continue
        good, resumed = start - 1, start
        while resumed < len(lat):
            ahead = slice(resumed, resumed + 64)
            reach_m = max_speed_m_s * np.abs(time_s[ahead] - time_s[good])
            reachable = haversine_m(lat[good], lon[good], lat[ahead], lon[ahead]) <= reach_m
            if reachable.any():
                resumed += int(reachable.argmax())
                break
            resumed += 64
        faulty[start:resumed] = True


def _lone(tracks: Tracks, max_leap_m: float) -> np.ndarray:
    """A fix far from both its neighbours, which lie close together: stray, even where there was time to get there."""
    leaps = tracks.steps()[0] > max_leap_m
    lone = leaps & np.roll(leaps, -1)
    at = np.flatnonzero(lone)
    lone[at] = haversine_m(tracks.lat[at - 1], tracks.lon[at - 1], tracks.lat[at + 1], tracks.lon[at + 1]) <= max_leap_m
    return lone


def _cut(tracks: Tracks, options: ImportOptions, report: Report) -> Tracks:
    metres, seconds = tracks.steps()
    leaps = metres > options["max_leap"] * 1000
    if leaps.any():
        report.note(
            f"Tracks were cut where two fixes lie over {options['max_leap']:g} km apart; --max-leap changes that."
        )
    cuts = leaps | np.isnan(metres)
    if options["cut_gaps"]:
        cuts |= seconds > options["cut_gaps"] * 60
    elif (gaps := seconds > LONGEST_GAP_DAYS * 86_400).any():
        report.note(f"Tracks were cut at gaps of over {LONGEST_GAP_DAYS} days; --cut-gaps changes that.")
        cuts |= gaps
    if options["cut_stops"]:
        slow = metres < STOPPED_BELOW_M_S * seconds
        spell = np.cumsum(~slow)
        cuts |= slow & (np.bincount(spell, np.where(slow, seconds, 0))[spell] >= options["cut_stops"] * 60)
    alone = cuts & np.roll(cuts, -1)
    report.drop("fixes within stops or between cuts", alone.sum())
    kept = tracks.keep(~alone)
    offsets = np.append(np.flatnonzero(cuts[~alone]), len(kept.lat))
    return Tracks(Ragged(kept.rows.values, offsets), kept.lat, kept.lon, kept.time_s)
