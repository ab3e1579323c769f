"""Sentences that the page and the table's caption share."""

from collections import defaultdict
from collections.abc import Iterable

from obsr_core.benchmarks.findings import THIN_COVERAGE, Contest, Findings, Score
from obsr_core.splits.registry import SPLITS

THIN_SIGN = "‡"
THIN_NOTE = f"its vectors or map features cover under {THIN_COVERAGE:.0%} of the cells."
_SPLIT_MEANINGS = {
    "cells": "held out at random",
    "blocks": "whole areas held out",
    "trips": "held out at random",
    "time": "the latest trips held out",
    "rows": "single rows held out, so labels leak",
    "official": "the authors’ split",
}


def split_title(split: str) -> str:
    """Return a split's name with what it holds out."""
    if split not in _SPLIT_MEANINGS:
        return split
    return f"{split.capitalize()}: {_SPLIT_MEANINGS[split]}"


def is_thin(score: Score) -> bool:
    """Return whether a score's embedding covers so few cells that it says little."""
    return score.coverage < THIN_COVERAGE


def in_words(items: Iterable[str]) -> str:
    """Return the distinct items as a list in a sentence.

    >>> in_words(["cells", "blocks", "cells", "time"])
    'cells, blocks and time'
    """
    *others, last = list(dict.fromkeys(items))
    if not others:
        return last
    return f"{', '.join(others)} and {last}"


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
