"""Maps of single trips: what happened, and what models expected."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from obsr_core.grid.cells import NO_CELL, cells_to_hex, cells_to_latlon, cells_to_polygons, distinct
from obsr_core.grid.ragged import Ragged
from obsr_core.grid.rings import with_margin
from obsr_core.results.trip_errors import Continuation
from obsr_core.scoring.names import duration
from obsr_core.viz.cell_maps import row_tooltips
from obsr_core.viz.colours import BLUE, GREEN, GREY, ORANGE, PINK, RED, Colour, Key
from obsr_core.viz.pictures import Extent, Layer, Picture

RUN_COLOURS = (RED, ORANGE, GREEN, PINK)
# The likeliest future is the prediction, and has its colour.
_FUTURE_COLOURS = (RED, (110, 60, 190), (140, 90, 50), (0, 150, 160), (200, 60, 150), (110, 140, 20))
_LABEL_INK = (30, 30, 30)
SAMPLE_TRIPS = 40
_HISTORY_IN_VIEW = 4
_MOST_FIXES = 300


def _track(fixes: np.ndarray) -> shapely.LineString:
    """Long recordings are thinned, keeping both ends."""
    return shapely.LineString(fixes[np.linspace(0, len(fixes) - 1, np.clip(len(fixes), 2, _MOST_FIXES)).astype(int)])


def _arrows(cells: np.ndarray, along: float) -> np.ndarray:
    """A line through the cells' centres, and a chevron on each step, `along` of the way."""
    if len(cells) < 2:
        return np.empty(0, object)
    lat, lon = cells_to_latlon(cells)
    squeeze = np.cos(np.radians(lat.mean()))
    centres = np.unwrap(lon, period=360) * squeeze + 1j * lat
    steps = np.diff(centres)
    heads = (centres[:-1] + along * steps)[:, None] + steps[:, None] * np.array([-0.2 + 0.16j, 0, -0.2 - 0.16j])
    return np.array([shapely.LineString(np.column_stack([z.real / squeeze, z.imag])) for z in (centres, *heads)])


def _route(name: str, label: str, start: np.ndarray, cells: np.ndarray, colour: Colour, place: int) -> list[Layer]:
    """Later routes are thinner and their chevrons are staggered, so that routes show where they coincide."""
    tooltips = [f"{label}\nStep {step}" for step in range(1, len(cells) + 1)]
    arrows = _arrows(np.append(start, cells), 0.7 - 0.1 * place)
    return [
        Layer(f"{name}-cells", "areas", cells_to_polygons(cells), colour, tooltips, opacity=0.25),
        Layer(f"{name}-line", "lines", arrows, colour, size_px=(2, 4.5, 2.4, 1.9, 1.5, 1.2)[place]),
    ]


def _track_layers(track: np.ndarray | None, ink: Colour) -> list[Layer]:
    if track is None:
        return []
    line = _track(track)
    # A line of next to no length, with round ends, is a dot that needs no shader of its own.
    corners = shapely.get_coordinates(line)
    fixes = np.asarray(shapely.linestrings(np.stack([corners, corners + 1e-5], axis=1)))
    return [
        Layer("track", "lines", np.array([line]), ink, opacity=0.6, size_px=1),
        Layer("fixes", "lines", fixes, ink, opacity=0.6, size_px=3.5),
    ]


def _cell_rows(parts: Mapping[str, np.ndarray]) -> pd.DataFrame:
    frames = [
        pd.DataFrame({"part": part, "step": np.arange(1, len(cells) + 1), "cell": cells_to_hex(cells).to_pandas()})
        for part, cells in parts.items()
    ]
    return pd.concat(frames, ignore_index=True)


def _choices(trip: Continuation, step: int) -> list[Layer]:
    real = (trip.neighbours[step - 1] != NO_CELL) & np.isfinite(trip.probabilities[step - 1])
    cells, chances = trip.neighbours[step - 1][real], trip.probabilities[step - 1][real]
    lat, lon = cells_to_latlon(cells)
    labels = [f"{chance:.0%}" for chance in chances]
    return [
        Layer("options", "rings", cells, RED, opacity=0.6, size_px=1),
        Layer("chances", "labels", np.asarray(shapely.points(lon, lat)), _LABEL_INK, labels, size_px=12),
    ]


def future_colour(number: int) -> Colour:
    return _FUTURE_COLOURS[0] if number == 1 else _FUTURE_COLOURS[1 + (number - 2) % (len(_FUTURE_COLOURS) - 1)]


def future_title(number: int, chance: float) -> str:
    return f"Future #{number}" + (f": {100 * chance:.2g}%" if np.isfinite(chance) else "")


def _futures(trip: Continuation) -> tuple[list[Layer], list[Layer]]:
    """Return a line for each future, and its number at its end. They run side by side where they share a road."""
    lines = []
    numbers = []
    for number, (path, _) in enumerate(trip.futures, 1):
        lat, lon = cells_to_latlon(np.append(trip.history[-1:], path))
        step_deg = np.hypot(lat[1] - lat[0], (lon[1] - lon[0] + 180) % 360 - 180)
        # The first lies on the prediction, and the others around it.
        turn = 2 * np.pi * number / max(len(trip.futures) - 1, 1)
        offset = 0.22 * step_deg * np.array([np.cos(turn), np.sin(turn)]) * (number > 1)
        corners = np.column_stack([np.unwrap(lon, period=360), lat]) + offset
        colour = future_colour(number)
        lines.append(Layer(f"future{number}", "lines", np.array([shapely.LineString(corners)]), colour, size_px=2))
        end = corners[-1] + 0.3 * (corners[-1] - corners[-2]) + offset
        numbers.append(
            Layer(f"number{number}", "labels", np.array([shapely.Point(end)]), colour, [f"#{number}"], size_px=15)
        )
    return lines, numbers


def continuation_map(
    title: str,
    runs: Mapping[str, Continuation],
    step: int,
    track: np.ndarray | None,
    ink: Colour,
    whole: bool,
    framed: Continuation | None = None,
) -> Picture:
    """The first run's probabilities are shown at `step`, and its later steps are faded. The view holds `framed`."""
    first = next(iter(runs.values()))
    history, start = first.history, first.history[-1:]
    routes = _route("history", "So far", history[:0], history, GREY, 0)
    routes += _route("truth", "What the trip did", start, first.truth, BLUE, 1)
    key = [("So far", GREY), ("What the trip did", BLUE)]
    for place, ((label, trip), colour) in enumerate(zip(runs.items(), RUN_COLOURS, strict=False)):
        cells, line = _route(f"run{place}", label, start, trip.prediction, colour, place + 2)
        so_far = _route(f"so-far{place}", label, start, trip.prediction[:step], colour, place + 2)[1]
        routes += [cells, replace(line, opacity=0.45), so_far]
        key.append((f"Prediction: {label}", colour))
    fills, lines = ([layer for layer in routes if layer.kind == kind] for kind in ("areas", "lines"))
    futures, numbers = _futures(first)
    key += [
        (future_title(number, chance), future_colour(number)) for number, (_, chance) in enumerate(first.futures, 1)
    ]
    parts = {"history": history, "truth": first.truth} | {label: trip.prediction for label, trip in runs.items()}
    parts |= {f"future {place}": path for place, (path, _) in enumerate(first.futures, 1)}
    framed = framed or first
    ahead = [
        framed.truth[: len(framed.prediction)],
        *(trip.prediction for trip in runs.values()),
        *(path for path, _ in framed.futures),
        *framed.neighbours,
    ]
    in_view = np.concatenate([framed.history[-_HISTORY_IN_VIEW:], *ahead, *([history, first.truth] if whole else [])])
    return Picture(
        title,
        [*fills, *_track_layers(track, ink), *futures, *lines, *_choices(first, step), *numbers],
        [Key("", key + [("GPS track", ink)] * (track is not None))],
        Extent.of_path(with_margin(distinct(in_view[in_view != NO_CELL]), 1)),
        lambda: _cell_rows(parts),
    )


def path_map(title: str, path: np.ndarray, track: np.ndarray | None, ink: Colour) -> Picture:
    layers = [*_route("path", "Path", path[:0], path, BLUE, 0), *_track_layers(track, ink)]
    key = Key("", [("Cell path", BLUE)] + [("GPS track", ink)] * (track is not None))
    return Picture(title, layers, [key], Extent.of_path(path), lambda: _cell_rows({"path": path}))


def with_trips(picture: Picture, trips: pa.Table, total: int) -> Picture:
    lat, lon = (Ragged.from_arrow(trips[axis]) for axis in ("lat", "lon"))
    lines = np.array([_track(np.column_stack([lon[row], lat[row]])) for row in range(len(trips))])
    labels = {"id": "Trip", "time": "Departure", "duration": "Duration", "length_m": "Length (m)"}
    trips = trips.append_column("duration", pa.array(map(duration, trips["duration_s"].to_pylist())))
    return replace(
        picture,
        layers=[*picture.layers, Layer("trips", "lines", lines, RED, row_tooltips(trips, labels), size_px=1.6)],
        legends=[*picture.legends, Key("", [(f"GPS tracks of {len(trips):,} of {total:,} trips", RED)])],
    )
