"""A benchmark's finished runs, as contests and rows of scores."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from obsr_core.benchmarks.findings import Contest, CurvePoint, Findings, Score, Transfer
from obsr_core.benchmarks.schedule import Purpose, Trial
from obsr_core.datasets.other_targets import open_target
from obsr_core.results import titles
from obsr_core.runs.store import Run
from obsr_core.scoring import names


@dataclass
class Heat:
    """One contest's runs, by purpose and entrant."""

    contest: Contest
    runs: dict[Purpose, dict[str, Run]] = field(default_factory=lambda: defaultdict(dict))
    curve: list[tuple[str, Run]] = field(default_factory=list)

    @property
    def row(self) -> dict[str, Any]:
        return self.contest.model_dump(include={"contest", "dataset", "target", "split", "metric"})


def strongest_floor(run: Run) -> tuple[str, float | None]:
    metric = run.task_spec.headline
    sign = 1 if names.higher_is_better(metric) else -1
    values = {name: floor.metrics[metric] for name, floor in run.floors.items()}
    name = max(values, key=lambda name: sign * (values[name] or 0))
    return name, values[name]


def heats_of(done: Sequence[tuple[Trial, Run]]) -> list[Heat]:
    """A contest exists once one of the embedders that were asked for has a score in it."""
    heats: dict[tuple[object, str], Heat] = {}
    for trial, run in done:
        if trial.purpose == "score" and (trial.case, trial.split) not in heats:
            heats[trial.case, trial.split] = Heat(_contest(len(heats), trial, run))
    for trial, run in done:
        if heat := heats.get((trial.case, trial.split)):
            heat.runs[trial.purpose][trial.entrant] = run
            heat.curve += [(trial.entrant, run)] if trial.purpose == "curve" else []
            if trial.purpose == "score" and "features" in run.coverage and _is_made_from_osm(run):
                heat.contest.unranked = "Its labels are made from OpenStreetMap, which some of the embedders read."
    return list(heats.values())


def _is_made_from_osm(run: Run) -> bool:
    return open_target(run.dataset, run.target_column).record.made_from_osm


def _contest(place: int, trial: Trial, run: Run) -> Contest:
    dataset, case = open_target(run.dataset, run.target_column), trial.case
    target = next(iter(dataset.target_columns), run.task)
    details = [run.task if dataset.has_trips else None, target if case.target or dataset.record.layers else None]
    details += [run.city, f"res. {case.resolution}" if case.resolution else None]
    details += [f"{run.counts['trained_on']:,} trips" if run.capped else None]
    floor, value = strongest_floor(run)
    leak = "Its split lets test labels into training." if run.is_leaky else ""
    return Contest(
        contest=place,
        dataset=run.dataset,
        target=target,
        split=run.split,
        title=", ".join(filter(None, [run.title, *details])),
        measures=run.target,
        task=run.task,
        metric=run.task_spec.headline,
        unit=run.unit,
        model=titles.model_title(run),
        resolution=run.resolution,
        items=run.counts["test"],
        floor=value,
        floor_name=titles.floor_title(run, floor),
        unranked="Its data is simulated." if run.simulated else leak,
        source=dataset.entry.source,
        licence=dataset.entry.licence,
        fingerprint=dataset.fingerprint,
    )


def with_scores(findings: Findings, heats: Sequence[Heat]) -> Findings:
    def measured(heat: Heat, name: str, run: Run) -> dict[str, Any]:
        figures = {
            "value": run.score,
            "interval": run.intervals.get(run.task_spec.headline),
            "floor": strongest_floor(run)[1],
        }
        return heat.row | figures | {"embedder": name, "run": run.id}

    def coverage(run: Run) -> float:
        return min(run.coverage.get("embedding", 1), run.coverage.get("features", 1))

    scores, curve, transfer = [], [], []
    for heat in heats:
        local = heat.runs["score"]
        scores += [Score(**measured(heat, name, run), coverage=coverage(run)) for name, run in local.items()]
        curve += [
            CurvePoint(**measured(heat, *each), train_fraction=each[1].options["train_fraction"]) for each in heat.curve
        ]
        for name, run in heat.runs["transfer"].items():
            own = local[name].score if name in local else None
            transfer.append(Transfer(**measured(heat, name, run), train_on=run.options["train_on"] or "", local=own))
    rows = {"contests": [heat.contest for heat in heats], "scores": scores, "curve": curve, "transfer": transfer}
    return findings.model_copy(update=rows)
