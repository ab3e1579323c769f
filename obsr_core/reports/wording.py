"""Sentences that the page and the table's caption share."""

from collections import defaultdict
from collections.abc import Iterable

from obsr_core.benchmarks.findings import OVER_POSITION, THIN_COVERAGE, Contest, Findings, Score
from obsr_core.benchmarks.headline import in_words
from obsr_core.splits.registry import SPLITS

# What follows a score, raised.
FLAGS = {"better": "+", "worse": "−", "gain": "*", "gain over": "#"}
_HOW_SCORED = {
    "cityrep": "is the mean over CityRep’s five seeds",
    "rolling": "pools forecasts that were each made from earlier periods alone",
}


def split_title(contest: Contest) -> str:
    return f"Test set: {contest.split_title}"


def size_of(contest: Contest) -> str:
    return f"{contest.size or contest.items:,} {contest.noun}"


def is_thin(score: Score) -> bool:
    """Return whether a score's cover is small enough to be given beside it."""
    return score.coverage < THIN_COVERAGE


def probe_sentence(contests: Iterable[Contest]) -> str:
    """Return a sentence that names the commonest model, and the others with their targets."""
    targets_of_model = defaultdict(list)
    for contest in contests:
        targets_of_model[contest.model].append(contest.title)
    usual, *others = sorted(targets_of_model, key=lambda model: -len(targets_of_model[model]))
    sentence = f"Every embedder gets the same model: {usual}"
    if others:
        exceptions = "; ".join(f"{model} for {in_words(targets_of_model[model])}" for model in others)
        sentence += f" ({exceptions})"
    return sentence + "."


def folds_sentence(findings: Findings, contests: Iterable[Contest]) -> str:
    """Return a sentence that says whether the scores are of folds or of a single test side."""
    foldable = {split.name for split in SPLITS if "folds" in split.options}
    titles_of = defaultdict(list)
    for contest in contests:
        how = f"pools the held-out predictions of {findings.recipe.folds} folds"
        if contest.split not in foldable:
            how = _HOW_SCORED.get(contest.split, "is of a single test set")
        titles_of[how].append(contest.split_title)
    usual, *others = titles_of
    exceptions = [f" With the test set “{in_words(titles_of[how])}”, it {how}." for how in others]
    return f"Each score {usual}.{''.join(exceptions)}"


def flags_sentence(findings: Findings) -> str:
    """Return what the raised signs beside the scores mean."""
    sentence = f"{FLAGS['better']} and {FLAGS['worse']}: clearly better or worse than the baseline."
    bases = [findings.contests[gain.contest].gain_base for gain in findings.gains if gain.over == OVER_POSITION]
    if bases:
        sentence += (
            f" {FLAGS['gain']}: a clear gain over the best that {' or '.join(dict.fromkeys(bases))} alone can do."
        )
    other = findings.recipe.gain_over
    if any(gain.over != OVER_POSITION for gain in findings.gains):
        sentence += f" {FLAGS['gain over']}: a clear gain when joined to {other}."
    return sentence + " A score without such a sign is not shown to differ."


def seeds_sentences(findings: Findings) -> list[str]:
    """Return what the verdicts are about: methods over their seeds, or single sets of vectors."""
    sentences = []
    if any(score.replicates > 1 for score in findings.scores):
        sentences.append(
            "± is the standard deviation over the embedder’s seeds, and verdicts on such a mean hold over seeds too."
        )
    single = [score.embedder for score in findings.scores if score.one_seed and not score.leaks]
    if single:
        sentences.append(f"With one seed, verdicts on {in_words(single)} are about these vectors, and not the method.")
    return sentences


def cover_sentence(findings: Findings) -> str:
    if not any(map(is_thin, findings.scores)):
        return ""
    if findings.recipe.protocol:
        return "A percentage is the share of the samples that have a vector. The others get zeros."
    return "A percentage is the share of the items that is covered. Two rivals are compared on those that both cover."


def leak_sentence(findings: Findings) -> str:
    if not any(score.leaks for score in findings.scores):
        return ""
    return "“Leak” marks an embedding that returns held-out labels all but exactly. It gets no rank or verdict."


def score_sentences(findings: Findings) -> str:
    """Return all that explains the signs and the notes beside the scores."""
    return " ".join(filter(None, [flags_sentence(findings), notes_sentences(findings)]))


def notes_sentences(findings: Findings) -> str:
    reasons = dict.fromkeys(score.unranked for score in findings.scores if score.unranked and not score.leaks)
    unranked = [f"“Unranked”: {reason}" for reason in reasons]
    about_notes = [*seeds_sentences(findings), cover_sentence(findings), leak_sentence(findings), *unranked]
    return " ".join(filter(None, about_notes))


def gain_sentence(base: str, findings: Findings) -> str:
    """Return what a gain over position, or over another embedding, tests."""
    if base != OVER_POSITION:
        return (
            f"Does the embedding know more than {base}? The model gets both, and is compared with it on {base} alone."
        )
    if all(contest.gain_base != OVER_POSITION for contest in findings.contests):
        return (
            "Does the embedding know more than the history? The same model forecasts with and without it. A gain "
            "counts only if it beats the strongest baseline too."
        )
    return (
        "Does the embedding know more than where a place is? A model that also sees the known values nearby is fitted "
        "with and without it. A gain counts only if it beats the strongest baseline too."
    )
