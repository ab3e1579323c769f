"""Stored runs and their standings in words, for people to read."""

import re

import pandas as pd

from obsr_core.grid.sizes import cell_width
from obsr_core.models.registry import models_for
from obsr_core.options.declaring import Varies
from obsr_core.results import titles
from obsr_core.results.titles import departures, other_target, variant_of
from obsr_core.runs.store import Run
from obsr_core.scoring import names
from obsr_core.tasks.base import Predicts
from obsr_core.tasks.registry import TASKS


def escape_markdown(text: object) -> str:
    """Also safe from Streamlit's additions: formulas, colours, emoji codes and bare links."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))


def _variant(row: pd.Series | Run) -> str:
    """Return a row's model, with what sets its training apart."""
    is_ours = pd.isna(row.model_parameters)
    ours = models_for(TASKS[row.task]).get(row.model) if is_ours else None
    parts = [row.model if is_ours else str(row.model_parameters)]
    if ours and row.model_version != ours.version:
        parts.append(f"version {row.model_version}")
    epochs = variant_of(row, "epochs")
    if ours and epochs and epochs != ours.defaults.get("epochs"):
        parts.append(f"{epochs:.0f} epochs")
    if row.capped:
        parts.append(f"capped at {variant_of(row, 'max_trips'):,.0f} trips")
    return ", ".join([*parts, *departures(row, Varies.TRAINING)])


def readable_standings(standings: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for _, row in standings.iterrows():
        metric = row["metric"]
        mean, deviation, floor = (
            names.written(metric, None if pd.isna(row[key]) else row[key]) for key in ("mean", "deviation", "floor")
        )
        place = row["dataset"] + (f" ({row['city']})" if pd.notna(row["city"]) else "")
        place += " (simulated)" * bool(row["simulated"] and "simulated" not in place)
        rows.append(
            {
                "Dataset": ", ".join([place, *other_target(row)]),
                "Task": TASKS[row["task"]].title,
                "Cells": f"{cell_width(row['resolution'])} ({row['resolution']})",
                "Test set": titles.held_out(row),
                "Model": _variant(row),
                "Embedder": row["entrant"],
                "Rank": f"{row['rank']:.0f}" if pd.notna(row["rank"]) else "",
                "Metric": names.title(metric),
                "Score": f"{mean} ± {deviation}" if pd.notna(row["deviation"]) else mean,
                "Best baseline": floor,
                "Note": row["note"],
                "Seeds": str(row["runs"])
                if row["ranked_runs"] == row["runs"]
                else f"{row['ranked_runs']} of {row['runs']}",
            }
        )
    table = pd.DataFrame(rows)
    return table if standings["note"].any() else table.drop(columns="Note", errors="ignore")


def readable_ranking(ranking: pd.DataFrame) -> pd.DataFrame:
    """Return the embedders of `results.ranking.ranking` as text."""
    rows = []
    for _, row in ranking[~ranking["floor"]].iterrows():
        ends = dict.fromkeys(row["rank_interval"] or ())
        rows.append(
            {
                "Rank": str(row["rank"]) if pd.notna(row["rank"]) else "–",
                "Embedder": row["entrant"],
                "Possible ranks": " to ".join(map(str, ends)) or "–",
                "Scored higher": f"{row['win_share']:.0%}" if pd.notna(row["win_share"]) else "–",
                "Contests": str(row["contests"]),
            }
        )
    return pd.DataFrame(rows)


def group_title(run: Run) -> str:
    """Tells one of the paper's tables from the others of its dataset."""
    most_trips = run.options["max_trips"]
    cap = f"at most {most_trips:,} trips" if most_trips and not run.capped else None
    target, split = other_target(run), f"test set: {titles.held_out(run)}"
    return " · ".join(filter(None, [run.task_spec.title, *target, _variant(run), cap, split, run.city]))


def unit_note(run: Run) -> str:
    if run.task_spec.predicts == Predicts.PATH:
        reaching = ", ".join(f"{count:,} reach {k}" for k, count in (run.trips_at_horizon or {}).items() if k != "1")
        trips = f" Of the {run.counts['test']:,} test trips of seed {run.seed}, {reaching} steps." if reaching else ""
        return f"Distances are in metres.{trips}"
    return f"The target is: {run.target}" + (f", in {run.unit}." if run.unit else ".")


def interval_text(run: Run, metric: str) -> str:
    edges = " to ".join(
        names.in_real_units(metric, edge, "s" if run.unit == "s" else "") for edge in run.intervals[metric] or ()
    )
    return edges or run.undefined.get(metric, "too few blocks or trips")


def score_table(run: Run) -> pd.DataFrame:
    """Every metric with its interval and floors."""

    shown = titles.shown_metrics(run)

    def written(metrics: dict[str, float | None]) -> list[str]:
        return [names.in_real_units(metric, metrics[metric], run.unit) for metric in shown]

    floors = {
        f"Baseline: {titles.floor_title(run, name)}": written(floor.metrics)
        for name, floor in run.floors.items()
        if name != run.model
    }
    intervals = [interval_text(run, metric) for metric in shown]
    own = {"Metric": list(map(names.title, shown)), "Score": written(run.metrics), "95% interval": intervals}
    if run.trips_at_horizon:
        counts = (titles.trips_reaching(run, metric) for metric in shown)
        own["Trips that reach it"] = ["" if count is None else f"{count:,}" for count in counts]
    return pd.DataFrame(own | floors)


def city_table(run: Run) -> pd.DataFrame:
    return pd.DataFrame(
        {"City": city} | {names.title(metric): names.written(metric, value) for metric, value in metrics.items()}
        for city, metrics in run.by_city.items()
    )
