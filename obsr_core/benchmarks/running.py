"""A benchmark from its recipe to its stored findings. Its runs are a sweep, so it resumes and reuses as sweeps do."""

import time
from collections.abc import Sequence
from typing import Any

from obsr_core.benchmarks.answers import answer
from obsr_core.benchmarks.entrants import Entrant, entrants_of
from obsr_core.benchmarks.findings import Findings, Gap
from obsr_core.benchmarks.recipes import Recipe
from obsr_core.benchmarks.schedule import Trial, schedule_of
from obsr_core.benchmarks.scores import Heat, heats_of, with_scores
from obsr_core.benchmarks.store import save_findings
from obsr_core.benchmarks.verdicts import with_verdicts
from obsr_core.embedders.own import NotCovered
from obsr_core.jobs import progress
from obsr_core.runs import store, sweeps
from obsr_core.storage import workspace

_SAVE_EVERY_S = 2
_OF_PURPOSE = {"gain": "with position", "curve": "on a share of the labels", "transfer": "in transfer"}

Endings = dict[int, str | BaseException]


def benchmark_id(recipe: Recipe, objects: Sequence[str] = ()) -> str:
    return workspace.fingerprint(recipe.model_dump(mode="json", exclude={"made_with"}), list(objects))[:12]


def run_benchmark(
    recipe: Recipe,
    objects: Sequence[tuple[str | None, Any]] = (),
    estimator: Any = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Findings:
    entrants = entrants_of(recipe, objects)
    schedule = schedule_of(recipe, entrants, estimator)
    from_python = [entrant.name for entrant in entrants] if objects else []
    from_python += [] if estimator is None else [repr(estimator)]
    findings = Findings(
        id=benchmark_id(recipe, from_python),
        created=workspace.now(),
        recipe=recipe,
        embedders=[entrant.name for entrant in entrants],
        failed=schedule.failed,
    )
    saved_at = -float("inf")

    def show(outcome: sweeps.Sweep) -> None:
        nonlocal saved_at
        if time.monotonic() - saved_at > _SAVE_EVERY_S:
            save_findings(with_scores(findings, _heats(schedule.trials, outcome.endings)))
            saved_at = time.monotonic()

    outcome = sweeps.sweep([trial.request for trial in schedule.trials], jobs, scheduler, show)
    progress.heading("Comparing")
    heats = _heats(schedule.trials, outcome.endings)
    findings = with_verdicts(with_scores(findings, heats), heats)
    _add_gaps(findings, schedule.trials, outcome.endings)
    made_with = _made_with(heats)
    findings.warnings = [*_changes(recipe.made_with, made_with), *_warnings(heats, outcome)]
    if from_python:
        findings.warnings.append("Objects and frames from Python are not in benchmark.toml. Pass them again beside it.")
    if "transform" in recipe.options and not any(entrant.is_own for entrant in entrants):
        findings.warnings.append("--transform was not used, since it is for embeddings of your own.")
    findings.recipe = recipe.model_copy(update={"made_with": made_with})
    findings.answer, findings.finished = answer(findings, _own_names(entrants)), True
    save_findings(findings)
    return findings


def _own_names(entrants: Sequence[Entrant]) -> list[str]:
    return [entrant.name for entrant in entrants if entrant.is_own]


def _heats(trials: Sequence[Trial], endings: Endings) -> list[Heat]:
    done = ((trials[place], ending) for place, ending in sorted(endings.items()) if isinstance(ending, str))
    return heats_of([(trial, store.read_run(store.root() / run_id)) for trial, run_id in done])


def _add_gaps(findings: Findings, trials: Sequence[Trial], endings: Endings) -> None:
    """One for each dataset and reason. What fails only because its plain run did is not listed again."""
    errors = [(trials[place], ending) for place, ending in sorted(endings.items()) if not isinstance(ending, str)]
    plain = {(trial.case, trial.split, sweeps.reason_of(error)) for trial, error in errors if trial.purpose == "score"}
    gaps: dict[tuple[object, str], Gap] = {}
    for trial, error in errors:
        reason = sweeps.reason_of(error)
        if trial.purpose != "score" and (trial.case, trial.split, reason) in plain:
            continue
        if not (gap := gaps.get((trial.case, reason))):
            gap = Gap(dataset=trial.case.name, target=trial.case.target, splits=[], embedders=[], reason=reason)
            gaps[trial.case, reason] = gap
            (findings.not_covered if isinstance(error, NotCovered) else findings.failed).append(gap)
        name = f"{trial.entrant} {_OF_PURPOSE.get(trial.purpose, '')}".strip()
        gap.splits, gap.embedders = (
            list(dict.fromkeys(each)) for each in ([*gap.splits, trial.split], [*gap.embedders, name])
        )


def _warnings(heats: Sequence[Heat], outcome: sweeps.Sweep) -> list[str]:
    """Each run's warning says which dataset it is about."""
    runs = [run for heat in heats for purpose in ("score", "transfer") for run in heat.runs[purpose].values()]
    placed = [f"{run.dataset}: {text}" for run in runs for text in run.warnings]
    others = [run for heat in heats for own in heat.runs.values() for run in own.values()]
    told = {text for run in [*others, *(run for heat in heats for _, run in heat.curve)] for text in run.warnings}
    return list(dict.fromkeys([*placed, *(text for text in outcome.warnings if text not in told)]))


def _made_with(heats: Sequence[Heat]) -> dict[str, dict[str, str]]:
    versions, fingerprints = dict[str, str](), dict[str, str]()
    for heat in heats:
        fingerprints[heat.contest.title] = heat.contest.fingerprint
        for name, run in heat.runs["score"].items():
            versions |= run.versions | {f"model {run.model} for {run.task}": str(run.model_version)}
            versions |= {f"embedder {part.label}": str(part.version) for part in run.parts if not part.embedding}
            if source := run.embedding or run.fingerprints.source:
                fingerprints[f"{heat.contest.title}: {name if run.embedding else 'map features'}"] = source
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
    """A benchmark as background work. `benchmark_id` tells beforehand where its findings will be."""
    return {"benchmark": run_benchmark(Recipe(**fields)).id}
