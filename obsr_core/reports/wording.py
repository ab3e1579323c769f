"""Sentences that the page and the table's caption share."""

from collections import defaultdict
from collections.abc import Iterable

from obsr_core.benchmarks.findings import OVER_POSITION, THIN_COVERAGE, Contest, Findings, Score
from obsr_core.benchmarks.headline import in_words
from obsr_core.splits.registry import SPLITS

_SPLIT_MEANINGS = {
    "cells": "held out at random",
    "blocks": "whole areas held out",
    "trips": "held out at random",
    "time": "the latest trips held out",
    "rows": "single rows held out",
    "official": "the authors’ split",
}


def split_title(split: str) -> str:
    """Return a split's name with what it holds out."""
    if split not in _SPLIT_MEANINGS:
        return split
    return f"{split.capitalize()}: {_SPLIT_MEANINGS[split]}"


def is_thin(score: Score) -> bool:
    """Return whether a score's cover is small enough to be given beside it."""
    return score.coverage < THIN_COVERAGE


def probe_sentence(contests: Iterable[Contest]) -> str:
    """Return a sentence that names the commonest model, and the others with their targets."""
    targets_of_model = defaultdict(list)
    for contest in contests:
        targets_of_model[contest.model].append(contest.title)
    usual, *others = sorted(targets_of_model, key=lambda model: -len(targets_of_model[model]))
    sentence = f"Every embedder gets the same probe: {usual}"
    if others:
        exceptions = "; ".join(f"{model} for {in_words(targets_of_model[model])}" for model in others)
        sentence += f" ({exceptions})"
    return sentence + "."


def folds_sentence(findings: Findings, contests: Iterable[Contest]) -> str:
    """Return a sentence that says whether the scores are of folds or of a single test side."""
    splits = list(dict.fromkeys(contest.split for contest in contests))
    foldable = {split.name for split in SPLITS if "folds" in split.options}
    without_folds = [name for name in splits if name not in foldable]
    if without_folds == splits:
        return "Scores are of a single test side."
    sentence = f"Each score pools the out-of-fold predictions of {findings.recipe.folds} folds."
    if without_folds:
        sentence += f" Under {in_words(without_folds)} there is a single test side."
    return sentence


def seeds_sentences(findings: Findings) -> list[str]:
    """Return what the verdicts are about: methods over their seeds, or single sets of vectors."""
    sentences = []
    if any(score.replicates > 1 for score in findings.scores):
        sentences.append("± is the standard deviation over seeds, and verdicts on such a mean hold over seeds too.")
    single = [score.embedder for score in findings.scores if score.one_seed and not score.leaks]
    if single:
        sentences.append(f"With one seed, verdicts on {in_words(single)} are about these vectors, and not the method.")
    return sentences


def cover_sentence(findings: Findings) -> str:
    if not any(map(is_thin, findings.scores)):
        return ""
    return "A percentage is the share of the items that is covered. Two rivals are compared on those that both cover."


def leak_sentence(findings: Findings) -> str:
    if not any(score.leaks for score in findings.scores):
        return ""
    return "“Leak” marks an embedding that returns held-out labels all but exactly. It gets no rank or verdict."


def score_sentences(findings: Findings) -> str:
    """Return all that explains the notes beside the scores."""
    return " ".join(filter(None, [*seeds_sentences(findings), cover_sentence(findings), leak_sentence(findings)]))


def gain_sentence(base: str) -> str:
    """Return what a gain over position, or over another embedding, tests."""
    if base != OVER_POSITION:
        return (
            f"Does the embedding know more than {base}? The probe gets both, and is compared with it on {base} alone."
        )
    return (
        "Does the embedding know more than where a place is? A model that also sees the labels nearby is fitted with "
        "and without it. A gain counts only if it beats the strongest floor too."
    )
