"""Stored runs in words and in rows."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from obsr_core.models.registry import models_for
from obsr_core.options.declaring import Varies
from obsr_core.options.runs import VARIANTS
from obsr_core.runs.record import SEEMS_TO_LEAK, SETTINGS, Record
from obsr_core.scoring import names
from obsr_core.scoring.intervals import verdict
from obsr_core.splits.registry import split_title
from obsr_core.tasks.registry import TASKS


def variant_of(row: pd.Series | Record, name: str) -> Any:
    """Return an option's value in a run or in a row of the standings, or None where it is at its default."""
    value = row[name] if isinstance(row, pd.Series) else getattr(row, name)
    return value if pd.notna(value) else None


def departures(row: pd.Series | Record, varies: Varies | None = None) -> list[str]:
    """Return, in words, how a run or a row of the standings differs from what the paper measures."""
    phrases = []
    for name, option in VARIANTS.items():
        value = variant_of(row, name)
        if option.phrase and varies in (None, option.varies) and value is not None:
            phrases.append(option.phrase(value))
    return phrases


def other_target(row: pd.Series | Record) -> list[str]:
    """Return a phrase where the target is not the dataset's first."""
    return [f"target {row.target_column}"] if pd.notna(row.target_column) else []


def shown_metrics(run: Record) -> list[str]:
    """Return the metrics worth showing. With one future, the best of them says nothing new."""
    return [metric for metric in run.metrics if run.options["futures"] > 1 or not metric.startswith("min_")]


def trips_reaching(run: Record, metric: str) -> int | None:
    """Return, for a score at a horizon, how many test trips have that many steps left."""
    return (run.trips_at_horizon or {}).get(metric.partition("@")[2])


def model_title(run: Record) -> str:
    ours = run.our_model
    if not ours:
        return run.model_parameters or run.model
    return ours.title if run.model_version == ours.version else f"{ours.title} (version {run.model_version})"


def floor_title(run: Record, floor: str) -> str:
    models = models_for(run.task_spec)
    return models[floor].title if floor in models else floor


def embedder_title(run: Record, in_full: bool = False) -> str:
    title = " + ".join(part.title(in_full) for part in run.parts) or "No embedding"
    return f"{title} (all tags)" if run.tags == "wide" else title


def entrant_titles(runs: Sequence[Record]) -> list[str]:
    """Return one title for each entrant. A label that stands for several sets of parameters is given with them."""
    first = {run.entrant: run for run in reversed(runs)}
    short = [embedder_title(run) for run in first.values()]
    titles = {key: embedder_title(run, short.count(embedder_title(run)) > 1) for key, run in first.items()}
    return [titles[run.entrant] for run in runs]


def short_title(run: Record) -> str:
    """Return what tells a run from its rivals on the same test set."""
    title = f"{model_title(run)} on {embedder_title(run)}" if run.parts else model_title(run)
    training = departures(run, Varies.TRAINING)
    return f"{title} ({', '.join(training)})" if training else title


def held_out(row: pd.Series | Record) -> str:
    """Return what a run or a row of the standings holds out, with all else that varies its items."""
    title = split_title(row.split, TASKS[row.task].kind)
    levels = variant_of(row, "block_levels")
    size = f" of {7 ** int(levels):,} cells" if levels else ""
    return ", ".join([title + size, *departures(row, Varies.ITEMS)])


def title(run: Record) -> str:
    """Return what tells a run from the others of its dataset."""
    usual = run.our_model
    parts: list[Any] = [short_title(run), f"test set: {held_out(run)}", run.seed and f"seed {run.seed}", run.city]
    parts.append(run.target_column)
    parts.append(f"split seed {run.split_seed}" if run.split_seed != run.seed else None)
    epochs = run.options["epochs"]
    parts.append(f"{epochs} epochs" if usual and epochs != usual.defaults.get("epochs") else None)
    parts.append(f"capped at {run.counts['trained_on']:,} trips" if run.capped else None)
    parts.append("simulated data" if run.simulated else None)
    return " · ".join(filter(None, parts))


def floor_verdicts(run: Record) -> list[tuple[str, str]]:
    """Return, for each floor, the outcome and a sentence."""
    if run.leaks:
        return [("unknown", f"This run gets no verdict. {SEEMS_TO_LEAK}")]
    verdicts = []
    for name, floor in run.floors.items():
        if name != run.model:
            found = floor.comparison
            score = names.written(found.metric, floor.metrics[found.metric], run.unit)
            other = f"the baseline “{floor_title(run, name)}” ({score})"
            verdicts.append((found.outcome, verdict(found, "This run", other, run.unit)))
    return verdicts


def as_row(run: Record) -> dict[str, Any]:
    facts = ("simulated", "capped", "dimensions", "created", "leaks", "for_gain")
    return {
        "id": run.id,
        **{name: getattr(run, name) for name in SETTINGS},
        **run.metrics,
        **{name: getattr(run, name) for name in facts},
        "seconds": sum(run.seconds.values()),
        "entrant": embedder_title(run, in_full=True),
        "transform": run.transform,
        "dimensions_used": run.dimensions_used,
    }


def as_frame(runs: Iterable[Record]) -> pd.DataFrame:
    rows = [as_row(run) for run in runs]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["id", *SETTINGS])
