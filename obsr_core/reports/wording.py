"""Sentences that the page and the table's caption share."""

from collections import defaultdict
from collections.abc import Iterable

from obsr_core.benchmarks.findings import THIN_COVERAGE, Contest, Findings, Score
from obsr_core.splits.registry import SPLITS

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
    return f"{split.capitalize()}: {_SPLIT_MEANINGS[split]}" if split in _SPLIT_MEANINGS else split


def is_thin(score: Score) -> bool:
    return score.coverage < THIN_COVERAGE


def in_words(items: Iterable[str]) -> str:
    *others, last = list(dict.fromkeys(items))
    return f"{', '.join(others)} and {last}" if others else last


def probe_sentence(contests: Iterable[Contest]) -> str:
    """The commonest model comes first, and the others with their targets."""
    titles = defaultdict(list)
    for contest in contests:
        titles[contest.model].append(contest.title)
    usual, *others = sorted(titles, key=lambda model: -len(titles[model]))
    exceptions = "; ".join(f"{model} for {in_words(titles[model])}" for model in others)
    return f"Every embedder gets the same probe: {usual}{f' ({exceptions})' if others else ''}."


def folds_sentence(findings: Findings, contests: Iterable[Contest]) -> str:
    splits = list(dict.fromkeys(contest.split for contest in contests))
    single = [split for split in splits if split in SPLITS and not SPLITS[split].foldable]
    if single == splits:
        return "Scores are of a single test side."
    exception = f" Under {in_words(single)} there is a single test side." if single else ""
    return f"Each score pools the out-of-fold predictions of {findings.recipe.folds} folds.{exception}"
