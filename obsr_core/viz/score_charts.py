"""Charts of stored scores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from obsr_core.results import titles
from obsr_core.runs.store import Run
from obsr_core.scoring import names
from obsr_core.scoring.metrics import HORIZONS
from obsr_core.viz import bars
from obsr_core.viz.charts import figure, plain
from obsr_core.viz.colours import BLUE, GREY, RED, SERIES, css
from obsr_core.viz.trip_maps import RUN_COLOURS


def by_horizon(runs: Mapping[str, Run], metric: str) -> go.Figure:
    """Each run with its 95% intervals, and the first run's floors."""
    keys, first, lines = [f"{metric}@{k}" for k in HORIZONS], next(iter(runs.values())), []
    for (label, run), colour in zip(runs.items(), RUN_COLOURS, strict=False):
        values = np.array([run.metrics[key] for key in keys])
        low, high = np.array([run.intervals[key] or [value] * 2 for key, value in zip(keys, values, strict=True)]).T
        ends = {"array": high - values, "arrayminus": values - low, "thickness": 1}
        lines.append(go.Scatter(x=HORIZONS, y=values, error_y=ends, name=plain(label), line_color=css(colour)))
        if metric == "haversine" and run.options["futures"] > 1:
            best, style = [run.metrics[f"min_{key}"] for key in keys], {"color": css(colour), "dash": "dashdot"}
            name = plain(f"{label}, best of {run.options['futures']}")
            lines.append(go.Scatter(x=HORIZONS, y=best, name=name, line=style))
    for (name, floor), dash in zip(first.floors.items(), cycle(("dot", "dash", "longdash"))):
        label, style = f"Baseline: {titles.floor_title(first, name)}", {"color": css(GREY), "dash": dash}
        lines.append(
            go.Scatter(x=HORIZONS, y=[floor.metrics[key] for key in keys], name=label, line=style, mode="lines")
        )
    accuracy = metric == "accuracy"
    chart = figure(
        lines, "Horizon k (steps), and the trips that reach it", names.title(metric) + " (m)" * (not accuracy), 400
    )
    counts = (titles.trips_reaching(first, key) for key in keys)
    ticks = [str(k) if count is None else f"{k}<br>{count:,} trips" for k, count in zip(HORIZONS, counts, strict=True)]
    return chart.update_xaxes(tickvals=HORIZONS, ticktext=ticks).update_yaxes(
        rangemode="tozero", tickformat=".0%" if accuracy else ","
    )


def confusion(counts: np.ndarray, directions: Sequence[str]) -> go.Figure:
    columns = [*directions, "Jump"][: None if counts[:, -1].any() else -1]
    counts = counts[:, : len(columns)]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    heat = go.Heatmap(
        z=shares,
        x=columns,
        y=list(directions),
        customdata=counts,
        texttemplate="%{z:.0%}",
        hovertemplate="True %{y}, predicted %{x}: %{customdata:,} trips<extra></extra>",
        colorscale="Viridis",
        zmin=0,
        zmax=1,
        colorbar={"tickformat": ".0%", "title": "Share of row"},
    )
    return figure([heat], "Predicted first move", "True first move", 420).update_yaxes(autorange="reversed")


def chances(probabilities: np.ndarray, directions: Sequence[str], predicted: int | None, true: int | None) -> str:
    """As HTML."""
    moves = range(len(directions))
    colours = [BLUE if move == true else RED if move == predicted else GREY for move in moves]
    roles = [", ".join(["predicted"] * (move == predicted) + ["true"] * (move == true)) for move in moves]
    names = [f"{name} ({role})" if role else name for name, role in zip(directions, roles, strict=True)]
    return bars.across(names, probabilities.tolist(), colours, "Probability of each move", "{:.0%}".format, 1)


def cost_and_score(standings: pd.DataFrame, cost: str, cost_title: str, score_title: str) -> go.Figure:
    """For the rows of one contest."""
    dots = [
        go.Scatter(
            x=[row[cost]],
            y=[row["mean"]],
            error_y={"array": [np.nan_to_num(row["deviation"])], "thickness": 1},
            name=plain(row["entrant"]),
            mode="markers",
            marker={"size": 12, "color": css(SERIES[place % len(SERIES)]), "symbol": place % 5},
        )
        for place, (_, row) in enumerate(standings.sort_values("entrant").iterrows())
    ]
    chart = figure(dots, cost_title, score_title, 360, showlegend=True)
    if np.isfinite(floor := standings["floor"].mean()):
        chart.add_hline(y=floor, line={"color": css(GREY), "dash": "dash"}, annotation_text="Best baseline")
    return chart.update_xaxes(rangemode="tozero")
