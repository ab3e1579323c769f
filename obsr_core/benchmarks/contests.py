"""A benchmark's finished runs, by contest."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from obsr_core.benchmarks.findings import Contest, FloorScore
from obsr_core.benchmarks.schedule import Purpose, Trial
from obsr_core.datasets.other_targets import open_target
from obsr_core.options.runs import VARIANTS
from obsr_core.results import titles
from obsr_core.results.rounds import Round
from obsr_core.runs.store import Run
from obsr_core.tasks.registry import tasks_of


@dataclass
class ContestRuns:
    contest: Contest
    # Its entrants are those that were asked for.
    round: Round
    # The further runs, by purpose and entrant.
    others: dict[Purpose, dict[str, list[Run]]] = field(default_factory=lambda: defaultdict(dict))
    has_smaller_blocks: bool = False

    @property
    def row(self) -> dict[str, Any]:
        """The fields that each row about this contest starts with."""
        return self.contest.model_dump(include={"contest", "dataset", "target", "split", "metric"})

    def runs(self) -> list[Run]:
        groups = [self.round.entrants, *self.others.values()]
        return [run for by_entrant in groups for runs in by_entrant.values() for run in runs]


def contests_of(done: Sequence[tuple[Trial, Run]], metric: str | None = None) -> list[ContestRuns]:
    """Return the contests in which one of the entrants has a score. A task that lacks `metric` keeps its headline."""
    by_contest: dict[tuple[object, str], list[tuple[Trial, Run]]] = defaultdict(list)
    for trial, run in done:
        by_contest[trial.case, trial.split].append((trial, run))
    contests: list[ContestRuns] = []
    for members in by_contest.values():
        by_purpose: dict[Purpose, dict[str, list[Run]]] = defaultdict(dict)
        for trial, run in members:
            _add_replicate(by_purpose[trial.purpose].setdefault(trial.entrant, []), run)
        entrants = by_purpose.pop("score", None)
        if entrants:
            trial, run = members[0]
            task = run.task_spec
            round_ = Round(len(contests), metric if metric and metric in task.main_metrics else task.headline, entrants)
            contest = _contest(len(contests), trial, round_)
            contests.append(ContestRuns(contest, round_, by_purpose, trial.has_smaller_blocks))
    return contests


def _add_replicate(runs: list[Run], run: Run) -> None:
    """The same vectors under a second file's name are no second seed, and would hide the luck of seeds."""

    def made_from(each: Run) -> tuple[object, ...]:
        return each.seed, each.contest, [part.embedding for part in each.parts]

    if made_from(run) not in map(made_from, runs):
        runs.append(run)


def _contest(index: int, trial: Trial, round_: Round) -> Contest:
    # The floor of the contest is that of all its items, where an entrant covers them.
    runs = max(round_.entrants.values(), key=lambda runs: runs[0].cover)
    run = runs[0]
    case = trial.case
    dataset = open_target(run.dataset, run.target_column)
    target = next(iter(dataset.target_columns), run.task)
    details = [
        run.task_spec.short_title.lower() if case.task and len(tasks_of(dataset)) > 1 else None,
        target if case.target or dataset.record.layers else None,
        run.city,
        run.options["where"],
        f"res. {case.resolution}" if case.resolution else None,
        f"{run.counts['trained_on']:,} trips" if run.capped else None,
    ]
    floor, floor_score = round_.strongest_floor(runs)
    return Contest(
        contest=index,
        dataset=run.dataset,
        target=target,
        split=run.split,
        title=", ".join(filter(None, [run.title, *details])),
        measures=run.target,
        task=run.task,
        metric=round_.metric,
        unit=run.unit,
        model=titles.model_title(run),
        resolution=run.resolution,
        items=run.counts["test"],
        size=run.counts.get("items"),
        noun=run.noun,
        options={name: getattr(run, name) for name in VARIANTS if getattr(run, name) is not None},
        model_name=run.model,
        floors={
            titles.floor_title(run, name): FloorScore(
                value=each.metrics.get(round_.metric), deviation=each.deviations.get(round_.metric)
            )
            for name, each in run.floors.items()
        },
        floor=floor_score,
        floor_name=titles.floor_title(run, floor),
        unranked=run.unranked_contest,
        source=dataset.entry.source,
        licence=dataset.entry.licence,
        fingerprint=dataset.fingerprint,
        notes=[*dataset.record.import_notes, *_chosen_blocks(trial, run)],
    )


def _chosen_blocks(trial: Trial, run: Run) -> list[str]:
    levels = run.options["block_levels"]
    if not trial.has_smaller_blocks or not levels:
        return []
    return [
        f"The area is too small for blocks of the usual size, so they have block levels {levels}, or {7**levels} cells."
    ]
