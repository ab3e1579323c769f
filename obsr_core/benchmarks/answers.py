"""A benchmark's findings in plain sentences, the answer first."""

from collections import Counter
from collections.abc import Iterable, Sequence

from obsr_core.benchmarks.entrants import POSITION
from obsr_core.benchmarks.findings import OVER_POSITION, THIN_COVERAGE, Findings, Verdict
from obsr_core.benchmarks.headline import headline, in_words
from obsr_core.benchmarks.published import is_above, kriging_of, overall_rank
from obsr_core.scoring import names

_MOST_DESCRIBED = 3
_PHRASES = {"better": "better", "worse": "worse", "unclear": "not clearly different"}


def answer(findings: Findings, own: Sequence[str]) -> list[str]:
    """Return the sentences. After the first, they are about the user's own embeddings, or else about the leader."""
    if not findings.scores:
        return ["No embedding could be scored. The reasons are listed below."]
    honest = {score.embedder for score in findings.scores if not score.leaks}
    scored = [rank.embedder for rank in findings.ranking if rank.embedder in honest]
    subjects = [name for name in scored if name in own][:_MOST_DESCRIBED] or scored[:1]
    sentences = [headline(findings, own), *_among_published(findings, subjects), _leaks(findings)]
    for index, name in enumerate(subjects):
        rivals = [other for other in scored if other not in subjects[: index + 1]]
        sentences += [_against(findings, name, rival) for rival in rivals[:_MOST_DESCRIBED]]
        sentences += [
            *_gains(findings, name),
            _floor(findings, name),
            _curve(findings, name),
            _transfer(findings, name),
        ]
    if subjects == [POSITION] or findings.recipe.gain_over:
        for name in [name for name in scored if name not in subjects][:_MOST_DESCRIBED]:
            sentences += _gains(findings, name)
    sentences += [_one_seed(findings), _thin(findings), *_gaps(findings)]
    if len(findings.contests) > 1:
        sentences.append("A contest is one target under one split.")
    return [sentence for sentence in sentences if sentence]


def _tally(outcomes: Iterable[str]) -> str:
    """Return how a series of verdicts came out. Where none could be given, that is said, and is no draw."""
    counts = Counter("unclear" if outcome == "same" else outcome for outcome in outcomes)
    unknown = counts.pop("unknown", 0)
    total = counts.total()
    if not total:
        return "cannot be judged, since the metric is undefined or the test items are too few"
    more = f", and cannot be judged in {unknown} more" if unknown else ""
    if len(counts) > 1:
        parts = [f"{phrase} in {counts[outcome]}" for outcome, phrase in _PHRASES.items() if counts[outcome]]
        return f"is {in_words(parts)} of {total} contests{more}"
    (outcome,) = counts
    if total == 1:
        scope = "one contest" if unknown else "the one contest"
    elif outcome == "unclear":
        scope = "either contest" if total == 2 else f"any of {total} contests"
    else:
        scope = "both contests" if total == 2 else f"all {total} contests"
    return f"is {_PHRASES[outcome]} in {scope}{more}"


def _among_published(findings: Findings, subjects: Sequence[str]) -> list[str]:
    sentences = []
    for dataset in dict.fromkeys(row.dataset for row in findings.published):
        rows = [row for row in findings.published if row.dataset == dataset]
        contests = [findings.contests[index] for index in dict.fromkeys(row.contest for row in rows)]
        city = contests[0].title.partition(" (")[0]
        places = {name: overall_rank(findings, dataset, name) for name in subjects}
        ranks = [f"{name} would rank {place[0]} of {place[1]}" for name, place in places.items() if place]
        if ranks:
            targets = contests[0].target if len(contests) == 1 else f"the mean rank on {len(contests)} targets"
            sentences.append(f"Among CityRep's published models in {city}, {in_words(ranks)}, by {targets}.")
        above = sum(is_above(row.metric, row.value, kriging_of(findings.contests[row.contest])) for row in rows)
        sentences.append(f"Of the {len(rows)} published scores there, kriging is beaten by {above or 'none'}.")
    return sentences


def _leaks(findings: Findings) -> str:
    leaking = [score for score in findings.scores if score.leaks]
    if not leaking:
        return ""
    embedders = in_words(score.embedder for score in leaking)
    targets = in_words(findings.contests[score.contest].title for score in leaking)
    return (
        f"The labels of {targets} seem to leak into {embedders}: held-out labels come back all but exactly. "
        "Those scores get no rank and no verdict."
    )


def _against(findings: Findings, name: str, rival: str) -> str:
    verdicts = [each for each in findings.comparisons if (each.first, each.second) == (name, rival)]
    if not verdicts:
        return f"{name} and {rival} have no dataset in common."
    return f"Against {rival}, {name} {_tally(each.outcome for each in verdicts)}.{_detectable(findings, verdicts)}"


def _gains(findings: Findings, name: str) -> list[str]:
    sentences = []
    for over in dict.fromkeys(gain.over for gain in findings.gains if gain.embedder == name):
        gains = [gain for gain in findings.gains if (gain.embedder, gain.over) == (name, over)]
        base = findings.contests[gains[0].contest].gain_base if over == OVER_POSITION else over
        rival = f"the best that {base} alone can do" if over == OVER_POSITION else f"{over} alone"
        joined = name if gains[0].first == name else f"{base} with {name}"
        tally = _tally(gain.outcome for gain in gains)
        sentences.append(f"Against {rival}, {joined} {tally}.{_detectable(findings, gains)}")
    return sentences


def _floor(findings: Findings, name: str) -> str:
    outcomes = (score.against_floor for score in findings.scores if score.embedder == name and not score.leaks)
    return f"Against the strongest baseline, which needs no embedding, {name} {_tally(outcomes)}."


def _curve(findings: Findings, name: str) -> str:
    points = [each for each in findings.curve if each.embedder == name]
    if not points:
        return ""
    contest = findings.contests[points[0].contest]
    own = sorted((each for each in points if each.contest == contest.contest), key=lambda each: each.train_fraction)
    low, high = (names.written(contest.metric, each.value, contest.unit) for each in (own[0], own[-1]))
    return (
        f"On {contest.title}, the {names.title(contest.metric)} of {name} is {low} with {own[0].train_fraction:.0%} "
        f"of the labels, and {high} with {own[-1].train_fraction:.0%}."
    )


def _transfer(findings: Findings, name: str) -> str:
    moved = next((each for each in findings.transfer if each.embedder == name), None)
    if not moved:
        return ""
    contest = findings.contests[moved.contest]
    far, near = (names.written(contest.metric, value, contest.unit) for value in (moved.value, moved.local))
    return (
        f"On {contest.title}, the {names.title(contest.metric)} of {name} is {far} when trained on {moved.train_on}, "
        f"and {near} with local labels."
    )


def _one_seed(findings: Findings) -> str:
    single = [score.embedder for score in findings.scores if score.one_seed and not score.leaks]
    if not single:
        return ""
    return (
        f"The verdicts on {in_words(single)} are about these vectors, and not the method: another seed could change "
        "them. Replicates test the method."
    )


def _thin(findings: Findings) -> str:
    thin = [score for score in findings.scores if score.coverage < THIN_COVERAGE]
    if not thin:
        return ""
    targets = in_words(findings.contests[score.contest].title for score in thin)
    return (
        f"On {targets}, the vectors or the map of {in_words(score.embedder for score in thin)} cover as little as "
        f"{min(score.coverage for score in thin):.0%} of the items. Two rivals are compared where both have vectors."
    )


def _gaps(findings: Findings) -> list[str]:
    sentences = []
    if findings.not_covered:
        datasets = in_words(gap.dataset for gap in findings.not_covered)
        sentences.append(f"For want of vectors or a map, some runs are missing on {datasets}.")
    if findings.failed:
        sentences.append(f"Some runs failed on {in_words(gap.dataset for gap in findings.failed)}.")
    return sentences


def _detectable(findings: Findings, verdicts: Sequence[Verdict]) -> str:
    """Return, where nothing is clear, how large a difference would have had to be."""
    first = verdicts[0]
    if any(each.outcome != "unclear" for each in verdicts) or not first.detectable:
        return ""
    contest = findings.contests[first.contest]
    size = f"{names.written(first.metric, first.detectable, contest.unit)} in {names.title(first.metric)}"
    return (
        f" On {contest.title} (test set: {contest.split_title}), a true difference under about {size} could "
        "have gone unseen."
    )
