"""Two stored runs, compared on the test items that they share."""

from obsr_core.errors import ObsrError
from obsr_core.results.titles import short_title
from obsr_core.runs.store import Run
from obsr_core.scoring.intervals import Bootstrap, Comparison, verdict


def comparable(first: Run, second: Run) -> bool:
    ours, theirs = first.fingerprints, second.fingerprints
    return (first.task, ours.data, ours.split) == (second.task, theirs.data, theirs.split)


def compare(first: Run, second: Run, metric: str | None = None) -> tuple[Comparison, str]:
    if not comparable(first, second):
        raise ObsrError(
            f"The runs {first.id} and {second.id} have different test sets, so they cannot be compared. "
            "Use the same data, task, resolution, split and split seed."
        )
    task = first.task_spec
    metric = metric or task.headline
    if metric not in first.metrics or metric not in second.metrics:
        shared = ", ".join(name for name in first.metrics if name in second.metrics)
        raise ObsrError(f"These runs have no metric {metric[:40]!r}. They have: {shared}.")
    ours, theirs = first.predictions(), second.predictions()
    bootstrap = Bootstrap(task.groups(ours))
    judge = bootstrap.compare if first.parts and second.parts else bootstrap.compare_predictions
    comparison = judge(task.terms(ours), task.terms(theirs), metric)
    titles = [short_title(run) for run in (first, second)]
    if titles[0] == titles[1]:
        titles = [f"{text} ({run.id[:6]})" for text, run in zip(titles, (first, second), strict=True)]
    sentence = verdict(comparison, titles[0], titles[1], first.unit)
    return comparison, " ".join(filter(None, [sentence, bootstrap.caveat]))
