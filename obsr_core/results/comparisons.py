"""Two stored runs, compared on the test items that both cover."""

from obsr_core.errors import ObsrError
from obsr_core.results.rounds import Round
from obsr_core.results.titles import short_title
from obsr_core.runs.record import SEEMS_TO_LEAK
from obsr_core.runs.store import Run
from obsr_core.scoring.intervals import Comparison, verdict


def comparable(first: Run, second: Run) -> bool:
    def test_set(run: Run) -> tuple[str, str, str]:
        return run.task, run.fingerprints.data, run.fingerprints.split

    return test_set(first) == test_set(second)


def compare(first: Run, second: Run, metric: str | None = None) -> tuple[Comparison, str]:
    """Return the comparison, and its verdict in words."""
    if not comparable(first, second):
        raise ObsrError(
            f"The runs {first.id} and {second.id} have different test sets, so they cannot be compared. "
            "Use the same data, task, resolution, split and split seed."
        )
    metric = metric or first.task_spec.headline
    if metric not in first.metrics or metric not in second.metrics:
        shared = ", ".join(name for name in first.metrics if name in second.metrics)
        raise ObsrError(f"These runs have no metric {metric[:40]!r}. They have: {shared}.")
    for run in (first, second):
        if run.leaks:
            return Comparison(metric, None, None, "unknown"), f"{short_title(run)} gets no verdict. {SEEMS_TO_LEAK}"

    round_ = Round(first.contest, metric)
    comparison = round_.compare([first], [second])
    titles = [short_title(first), short_title(second)]
    if titles[0] == titles[1]:
        titles = [f"{text} ({run.id[:6]})" for text, run in zip(titles, (first, second), strict=True)]
    sentences = [verdict(comparison, titles[0], titles[1], first.unit), round_.caveat(first)]
    if "scored" in first.counts or "scored" in second.counts:
        sentences.append("They are compared on the items that both cover.")
    return comparison, " ".join(filter(None, sentences))
