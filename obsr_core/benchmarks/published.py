"""Our scores among those that CityRep published. That is a matter of ranks, since its rows have no predictions."""

from collections.abc import Sequence

import pandas as pd

from obsr_core.benchmarks.contests import ContestRuns
from obsr_core.benchmarks.findings import Contest, Findings, Published, Score
from obsr_core.datasets.other_targets import open_target
from obsr_core.scoring import names
from obsr_core.tasks.cityrep import PROTOCOL


def follows_protocol(contest: ContestRuns) -> bool:
    """Return whether its runs are made as the published ones were."""
    return contest.contest.model_name == PROTOCOL and not contest.contest.options


def published_scores(contest: ContestRuns) -> list[Published]:
    if not follows_protocol(contest):
        return []
    run = contest.runs()[0]
    metric = contest.round.metric
    return [
        Published(**contest.row, embedder=each.embedder, value=each.values[metric], deviation=each.deviations[metric])
        for each in open_target(run.dataset, run.target_column).record.published
        if metric in each.values
    ]


def is_above(metric: str, value: float, other: float | None) -> bool:
    """Return whether a value is the better one."""
    if other is None:
        return False
    return value > other if names.higher_is_better(metric) else value < other


def kriging_of(contest: Contest) -> float | None:
    return contest.floors["Kriging"].value


def with_published_rank(score: Score, published: Sequence[Published]) -> Score:
    if not published or score.value is None or score.leaks:
        return score
    rank = 1 + sum(is_above(score.metric, each.value, score.value) for each in published)
    return score.model_copy(update={"published_rank": rank})


def mean_ranks(findings: Findings, dataset: str, embedders: Sequence[str]) -> pd.Series:
    """Return the mean rank of each published model and of these embedders, on the targets that all of them have.

    The index is whether a row is published, and its name. The best comes first.
    """
    ours = [each for each in findings.scores if each.embedder in embedders and each.published_rank]
    rows: list[Score | Published] = [*ours, *findings.published]
    merits = {
        (isinstance(row, Published), row.embedder, row.contest): row.value * (-1, 1)[names.higher_is_better(row.metric)]
        for row in rows
        if row.dataset == dataset and row.value is not None
    }
    table = pd.Series(merits).unstack().dropna(axis=1)
    return table.rank(ascending=False).mean(axis=1).sort_values(kind="stable")


def overall_rank(findings: Findings, dataset: str, embedder: str) -> tuple[int, int] | None:
    """Return the place that an embedder would take among the published models, and how many places there would be."""
    ranks = mean_ranks(findings, dataset, [embedder])
    if (False, embedder) not in ranks.dropna().index:
        return None
    return 1 + int((ranks < ranks[False, embedder]).sum()), len(ranks)
