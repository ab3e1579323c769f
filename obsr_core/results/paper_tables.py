"""Stored runs in the layout of the paper's tables, beside its published figures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from obsr_core.embedders.registry import BUILT_IN
from obsr_core.results import titles
from obsr_core.runs.record import CONTEST
from obsr_core.runs.store import Run
from obsr_core.scoring import names, published


@dataclass(frozen=True)
class Entry:
    """A figure as it is shown, and the numbers behind it."""

    text: str
    mean: float | None = None
    deviation: float | None = None
    note: str = ""


def table_groups(runs: Sequence[Run]) -> list[list[Run]]:
    """Runs that belong in one of the paper's tables, the fullest table first."""
    groups = defaultdict(list)
    for run in runs:
        groups[*(getattr(run, key) for key in CONTEST if key != "resolution")].append(run)
    return sorted(groups.values(), key=len, reverse=True)


def paper_table(runs: Sequence[Run], dataset: str, task: str) -> pd.DataFrame:
    """Return entries with metrics down, and source, resolution and embedder across, for one of `table_groups`."""
    samples, unlike = defaultdict(list), [*titles.other_target(runs[0]), *titles.departures(runs[0])] if runs else []
    for run, entrant in zip(runs, titles.entrant_titles(runs), strict=True):
        samples[run.resolution, False, entrant].append(run.metrics)
    for run in {(run.fingerprints.split, run.seed): run for run in runs}.values():
        for name in run.floors.keys() - {run.model}:
            samples[run.resolution, True, f"Baseline: {titles.floor_title(run, name)}"].append(run.floors[name].metrics)
    cells: dict[tuple[str, int, str], dict[str, Entry]] = defaultdict(dict)
    for (resolution, _, entrant), scores in sorted(samples.items()):
        column = cells[", ".join(["simulated" if runs[0].simulated else "measured", *unlike]), resolution, entrant]
        for metric, values in pd.DataFrame(scores, dtype=float).items():
            if metric in titles.shown_metrics(runs[0]):
                text = spread_text(str(metric), values)
                column[names.title(str(metric))] = Entry(text, values.mean(skipna=False), values.std(skipna=False))
        column["Seeds"] = Entry(str(len(scores)), len(scores))
    figures = published.published(dataset, task).sort_values(["resolution", "embedder"], kind="stable")
    for row in () if unlike else figures.itertuples():
        doubt = " †" if (dataset, row.resolution, row.embedder, row.metric) in published.INCONSISTENT else ""
        column = cells["published", row.resolution, BUILT_IN[row.embedder].title]
        note = "disagrees with its root" if doubt else ""
        column[names.title(row.metric)] = Entry(names.written(row.metric, row.value) + doubt, row.value, note=note)
    metrics = pd.Index(list(dict.fromkeys(metric for column in cells.values() for metric in column)), name="Metric")
    columns = pd.MultiIndex.from_tuples(list(cells), names=["source", "resolution", "embedder"])
    return pd.DataFrame([[column.get(metric) for column in cells.values()] for metric in metrics], metrics, columns)


def spread_text(metric: str, values: pd.Series) -> str:
    """Mean ± standard deviation."""
    if values.isna().any():
        return "undefined"
    mean, deviation = (names.written(metric, value, like=values.mean()) for value in (values.mean(), values.std()))
    return f"{mean} ± {deviation}" if len(values) > 1 else mean
