"""A benchmark's contests as rows of scores."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from obsr_core.benchmarks.contests import ContestRuns
from obsr_core.benchmarks.findings import CurvePoint, Findings, Score, Transfer
from obsr_core.benchmarks.published import published_scores, with_published_rank
from obsr_core.results.rounds import Replicates
from obsr_core.scoring.replicates import widened


def with_scores(findings: Findings, contests: Sequence[ContestRuns], trained: Collection[str] = ()) -> Findings:
    """Return the findings with all that needs no verdict. `trained` names the entrants that could have other seeds."""
    scores: list[Score] = []
    curve = []
    transfer = []
    published = []
    for contest in contests:
        own = {name: _score(contest, name, runs, name in trained) for name, runs in contest.round.entrants.items()}
        of_others = published_scores(contest)
        published += of_others
        scores += [with_published_rank(score, of_others) for score in own.values()]
        for name, runs in contest.others["curve"].items():
            by_share = defaultdict(list)
            for run in runs:
                by_share[run.options["train_fraction"]].append(run)
            for share, each in by_share.items():
                labels = each[0].counts["trained_on"]
                curve.append(CurvePoint(**_measured(contest, name, each), train_fraction=share, labels=labels))
        for name, runs in contest.others["transfer"].items():
            local = own[name].value if name in own else None
            source = runs[0].options["train_on"] or ""
            transfer.append(Transfer(**_measured(contest, name, runs), train_on=source, local=local))
    rows = {"contests": [each.contest for each in contests], "scores": scores, "curve": curve, "transfer": transfer}
    return findings.model_copy(update=rows | {"published": published})


def _values(contest: ContestRuns, runs: Replicates) -> list[float]:
    values = [run.metrics[contest.round.metric] for run in runs]
    return [value for value in values if value is not None]


def _measured(contest: ContestRuns, name: str, runs: Replicates) -> dict[str, Any]:
    """Return the fields of a mean over replicates, whose interval covers the luck of places and of seeds."""
    values = _values(contest, runs)
    intervals = [run.intervals.get(contest.round.metric) for run in runs]
    value = float(np.mean(values)) if values else None
    interval = None
    if value is not None and all(intervals):
        interval = np.mean([each for each in intervals if each], axis=0).tolist()
    if value is not None and len(values) > 1:
        interval = widened(interval, value, values)
    floor = contest.round.strongest_floor(runs)[1]
    return contest.row | {"embedder": name, "value": value, "interval": interval, "floor": floor, "run": runs[0].id}


def _score(contest: ContestRuns, name: str, runs: Replicates, is_trained: bool) -> Score:
    values = _values(contest, runs)
    reasons = [run.unranked for run in runs if run.unranked != run.unranked_contest]
    spreads = [run.deviations[contest.round.metric] for run in runs if contest.round.metric in run.deviations]
    means = pd.DataFrame([run.metrics for run in runs], dtype=float).mean(skipna=False)
    return Score(
        **_measured(contest, name, runs),
        metrics={metric: None if np.isnan(mean) else mean for metric, mean in means.items()},
        split_deviation=float(np.mean(spreads)) if spreads else None,
        replicates=len(runs),
        deviation=float(np.std(values, ddof=1)) if len(values) > 1 else None,
        one_seed=is_trained and len(runs) == 1,
        dimensions=max(run.dimensions or 0 for run in runs) or None,
        coverage=min(min(run.cover, run.coverage.get("features", 1)) for run in runs),
        leaks=any(run.leaks for run in runs),
        unranked=next(iter(reasons), ""),
    )
