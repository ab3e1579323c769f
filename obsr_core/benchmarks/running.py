"""A benchmark from its recipe to its stored findings. Its runs are a sweep, so it resumes and reuses as sweeps do."""

import time
from collections.abc import Sequence
from typing import Any

from obsr_core.benchmarks.answers import answer
from obsr_core.benchmarks.contests import ContestRuns, contests_of
from obsr_core.benchmarks.entrants import Entrant, Objects, entrants_of, find_entrant
from obsr_core.benchmarks.findings import JUDGE_VERSION, Findings, Gap
from obsr_core.benchmarks.judging import with_verdicts
from obsr_core.benchmarks.published import follows_protocol, published_scores
from obsr_core.benchmarks.recipes import Recipe
from obsr_core.benchmarks.schedule import Trial, schedule_of
from obsr_core.benchmarks.scores import with_scores
from obsr_core.benchmarks.store import save_findings
from obsr_core.embedders.own import NotCovered
from obsr_core.jobs import progress
from obsr_core.runs import store, sweeps
from obsr_core.runs.record import LEAST_COVER
from obsr_core.storage import workspace
from obsr_core.tasks.cityrep import PROTOCOL

_SAVE_EVERY_S = 2
_OF_PURPOSE = {
    "gain": "with position",
    "gain over": "joined to another",
    "curve": "on a share of the labels",
    "transfer": "in transfer",
}

# Each trial that has ended, with its run or with why there is none.
Done = list[tuple[Trial, store.Run]]
Failed = list[tuple[Trial, BaseException]]


def benchmark_id(recipe: Recipe, objects: Sequence[str] = ()) -> str:
    asked = recipe.model_dump(mode="json", exclude={"made_with"}, exclude_defaults=True)
    return workspace.fingerprint(asked, list(objects))[:12]


def run_benchmark(
    recipe: Recipe, objects: Objects = (), estimator: Any = None, jobs: int = 1, scheduler: str | None = None
) -> Findings:
    entrants = entrants_of(recipe, objects)
    schedule = schedule_of(recipe, entrants, estimator)
    from_python = [entrant.name for entrant in entrants] if objects else []
    if estimator is not None:
        from_python.append(repr(estimator))
    findings = Findings(
        id=benchmark_id(recipe, from_python),
        created=workspace.now(),
        judge_version=JUDGE_VERSION,
        recipe=recipe,
        embedders=[entrant.name for entrant in entrants],
        failed=schedule.failed,
    )
    saved_at = -float("inf")

    def show_progress(outcome: sweeps.Sweep) -> None:
        nonlocal saved_at
        if time.monotonic() - saved_at > _SAVE_EVERY_S:
            done, _ = _ended(schedule.trials, outcome)
            save_findings(with_scores(findings, contests_of(done, recipe.metric)))
            saved_at = time.monotonic()

    outcome = sweeps.sweep([trial.request for trial in schedule.trials], jobs, scheduler, show_progress)
    progress.heading("Comparing")
    done, failed = _ended(schedule.trials, outcome)
    contests = contests_of(done, recipe.metric)
    base = find_entrant(entrants, recipe.gain_over)
    findings = with_scores(
        findings, contests, [entrant.name for entrant in entrants if entrant.is_own or entrant.seeded]
    )
    findings = with_verdicts(findings, contests, base.name if base else None)
    _add_gaps(findings, failed)

    made_with = _made_with(contests)
    findings.warnings = [*_changes(recipe.made_with, made_with), *_of_runs(done, contests, outcome)]
    findings.warnings += [
        f"{each.contest.title}: {each.contest.notes[-1]}" for each in contests if each.has_smaller_blocks
    ]
    findings.warnings += _unused(recipe, entrants, contests)
    if from_python:
        findings.warnings.append("Objects and frames from Python are not in benchmark.toml. Pass them again beside it.")
    findings.recipe = recipe.model_copy(update={"made_with": made_with})
    findings.answer = answer(findings, [entrant.name for entrant in entrants if entrant.is_own])
    findings.finished = True
    save_findings(findings)
    return findings


def _ended(trials: Sequence[Trial], outcome: sweeps.Sweep) -> tuple[Done, Failed]:
    done: Done = []
    failed: Failed = []
    for index, ending in sorted(outcome.endings.items()):
        trial = trials[index]
        if not isinstance(ending, str):
            failed.append((trial, ending))
            continue
        run = store.read_run(store.root() / ending)
        if run.cover < LEAST_COVER:
            reason = f"It has vectors for only {run.cover:.0%} of the items of {run.dataset}, and a score needs half."
            failed.append((trial, NotCovered(reason)))
        else:
            done.append((trial, run))
    return done, failed


def _add_gaps(findings: Findings, failed: Failed) -> None:
    """Add one for each dataset and reason. What fails only because the entrant's own run did is not listed again."""
    without_score = {(trial.case, trial.split, trial.entrant) for trial, _ in failed if trial.purpose == "score"}
    reasons = {
        (trial.case, trial.split, sweeps.reason_of(error)) for trial, error in failed if trial.purpose == "score"
    }
    gaps: dict[tuple[object, str], Gap] = {}
    for trial, error in failed:
        reason = sweeps.reason_of(error)
        is_repeated = (trial.case, trial.split, trial.entrant) in without_score or (
            trial.case,
            trial.split,
            reason,
        ) in reasons
        if trial.purpose != "score" and is_repeated:
            continue
        if (trial.case, reason) not in gaps:
            gap = Gap(dataset=trial.case.name, target=trial.case.target, splits=[], embedders=[], reason=reason)
            gaps[trial.case, reason] = gap
            (findings.not_covered if isinstance(error, NotCovered) else findings.failed).append(gap)
        gap = gaps[trial.case, reason]
        name = f"{trial.entrant} {_OF_PURPOSE.get(trial.purpose, '')}".strip()
        gap.splits = list(dict.fromkeys([*gap.splits, trial.split]))
        gap.embedders = list(dict.fromkeys([*gap.embedders, name]))


def _of_runs(done: Done, contests: Sequence[ContestRuns], outcome: sweeps.Sweep) -> list[str]:
    """Return the warnings of the runs that are shown, each with its dataset, and then those of the sweep."""
    warnings = [
        f"{run.dataset}: {text}"
        for trial, run in done
        if trial.purpose in ("score", "transfer")
        for text in run.warnings
    ]
    counted = {run.id for contest in contests for run in contest.runs()}
    for trial, run in done:
        if trial.purpose == "score" and run.id not in counted:
            warnings.append(f"{run.dataset}: Two files of {trial.entrant} have the same vectors, so they count as one.")
    of_any_run = {text for _, run in done for text in run.warnings}
    return list(dict.fromkeys([*warnings, *(text for text in outcome.warnings if text not in of_any_run)]))


def _unused(recipe: Recipe, entrants: Sequence[Entrant], contests: Sequence[ContestRuns]) -> list[str]:
    warnings = []
    if "transform" in recipe.options and not any(entrant.is_own for entrant in entrants):
        warnings.append("--transform was not used, since it is for embeddings of your own.")
    if recipe.replicates > 1 and not any(entrant.seeded for entrant in entrants):
        warnings.append("--replicates was not used, since no embedder here is trained. Give files one name instead.")
    for each in contests:
        if each.contest.task.startswith(PROTOCOL) and not published_scores(each):
            reason = "its import has none by this metric" if follows_protocol(each) else "it departs from the protocol"
            warnings.append(f"No published scores stand beside {each.contest.title}, since {reason}.")
        if recipe.metric and each.contest.metric != recipe.metric:
            warnings.append(f"{each.contest.title} has no {recipe.metric}, so it is judged by {each.contest.metric}.")
    return list(dict.fromkeys(warnings))


def _made_with(contests: Sequence[ContestRuns]) -> dict[str, dict[str, str]]:
    versions: dict[str, str] = {}
    fingerprints = {}
    for each in contests:
        title = each.contest.title
        fingerprints[title] = each.contest.fingerprint
        for name, runs in each.round.entrants.items():
            run = runs[0]
            versions |= run.versions | {f"model {run.model} for {run.task}": str(run.model_version)}
            versions |= {f"embedder {part.label}": str(part.version) for part in run.parts if not part.embedding}
            if run.embedding:
                fingerprints[f"{title}: {name}"] = " ".join(replicate.embedding or "" for replicate in runs)
            elif run.fingerprints.source:
                fingerprints[f"{title}: map features"] = run.fingerprints.source
    return {"versions": versions, "fingerprints": fingerprints}


def _changes(before: dict[str, Any], now: dict[str, dict[str, str]]) -> list[str]:
    earlier = {kind: own for kind, own in before.items() if kind in now and isinstance(own, dict)}
    return [
        f"The file was made with {value} for {name}, and this benchmark with {now[kind][name]}. Scores may differ."
        for kind, own in earlier.items()
        for name, value in own.items()
        if now[kind].get(name, value) != value
    ]


def benchmark_job(**fields: Any) -> dict[str, Any]:
    """Run a benchmark as background work. `benchmark_id` tells beforehand where its findings will be."""
    return {"benchmark": run_benchmark(Recipe(**fields)).id}
