"""The pipeline's caller: it reads the workspace before a run and writes to it after."""

from typing import Any

import numpy as np

from obsr_core.embedders.base import Embedding
from obsr_core.jobs import progress
from obsr_core.runs import own_vectors, pipeline, store, vectors
from obsr_core.runs.choices import Choices, resolve
from obsr_core.runs.floors import load_floors
from obsr_core.runs.plan import Plan, make_plan, with_own_vectors
from obsr_core.runs.request import Request
from obsr_core.storage import workspace
from obsr_core.storage.cache import cached


def run(request: Request) -> store.Run:
    plan = prepare(resolve(request))
    return with_all_warnings(carry_out(plan), plan)


def prepare(choices: Choices, memory: own_vectors.Memory | None = None) -> Plan:
    """Return the run's plan. The data comes first, so that no embedder is fitted for a run that cannot be made."""
    return with_own_vectors(make_plan(choices), memory)


def carry_out(plan: Plan) -> store.Run:
    """Return the plan's run. One that is stored, or that another process is computing, is not computed again."""
    with workspace.lock(f"run-{plan.id}"):
        stored = store.find_run(plan.id)
        if stored:
            return stored
        embeddings = embeddings_of(plan.choices)
        fits = []
        if shared_folds(plan):
            fits = [pipeline.fit_fold(plan, embeddings, 0), *(shared_fit(plan, each) for each in shared_folds(plan))]
        result = pipeline.execute(plan, embeddings, load_floors(plan), fits)
        return store.save_run(result.record, result.predictions)


def shared_folds(plan: Plan) -> range:
    """Return the folds that other processes can train meanwhile. A user's estimator has no name to cache them under."""
    is_worth_it = plan.choices.task.has_slow_folds and not plan.choices.model.parameters
    return range(1, len(plan.folds)) if is_worth_it else range(0)


def shared_fit(plan: Plan, number: int) -> pipeline.FoldFit:
    """Return a fold's fit. Whichever process asks first trains it, and the others wait for the cache."""

    def compute() -> dict[str, np.ndarray]:
        fit = pipeline.fit_fold(plan, embeddings_of(plan.choices), number)
        return {"predicted": np.asarray(fit.predicted), "seconds": np.array(fit.seconds)}

    arrays = cached("fold", [plan.id, number], compute)
    return pipeline.FoldFit(arrays["predicted"], float(arrays["seconds"]))


def embeddings_of(choices: Choices) -> list[Embedding]:
    if choices.parts:
        progress.stage("Embedding the cells")
    return [vectors.load(choices, part) for part in choices.parts]


def with_all_warnings(run: store.Run, plan: Plan) -> store.Run:
    """Return the run with all that the one who asked should hear, even where it was stored already."""
    return run.with_warnings([*plan.choices.remarks, *warnings_for(run, plan)])


def warnings_for(run: store.Run, plan: Plan) -> list[str]:
    return [*run.warnings, *plan.warnings, *_namesakes(run)]


def _namesakes(run: store.Run) -> list[str]:
    """Return a warning where a user's new vectors or predictions take the place of others of the same name."""
    if run.for_gain or (run.our_model and not run.embedding):
        return []
    for other in store.list_runs()[0]:
        is_namesake = other.replicate == run.replicate and other.fingerprints.data == run.fingerprints.data
        if is_namesake and (other.parts, other.metrics) != (run.parts, run.metrics):
            return [
                f"The run {other.id} has the same name and seed as this one, {run.id}, with other values. The "
                "leaderboard shows only the newer. To have both, give each a --label of its own."
            ]
    return []


def embed(request: Request) -> tuple[Choices, list[Embedding], list[str]]:
    """Return a request's choices, the vectors that its run would use, and any warnings."""
    choices, stored = own_vectors.with_stored_vectors(resolve(request))
    warnings = [warning for each in stored for warning in each.warnings]
    return choices, embeddings_of(choices), [*choices.remarks, *warnings]


def run_job(**fields: Any) -> dict[str, Any]:
    """Make a run as background work, and return its id with the warnings that its record lacks."""
    done = run(Request(**fields))
    recorded = store.open_run(done.id).warnings
    return {"run": done.id, "warnings": [text for text in done.warnings if text not in recorded]}


def embed_job(**fields: Any) -> dict[str, Any]:
    """Fit an embedder as background work."""
    choices, _, warnings = embed(Request(**fields))
    return {"embedding": choices.settings()["embedding"], "warnings": warnings}
