"""The method of a benchmark in one paragraph for a paper, made from what was run."""

from collections.abc import Iterable, Iterator, Sequence

from obsr_core.benchmarks.findings import OVER_POSITION, Contest, Findings
from obsr_core.benchmarks.headline import in_words
from obsr_core.reports import citations, references, tables, wording
from obsr_core.reports.formats.tex_text import macro_definitions, tex
from obsr_core.reports.references import Reference
from obsr_core.scoring import names

# Text, and what is cited after it.
Piece = str | Reference

_SPLITS = {
    "random": "a stratified random split",
    "whole areas": "a split of whole blocks of H3 cells, with a gap of one cell between training and test",
    "whole cells": "a split of whole H3 cells",
    "the latest": "a split that tests the latest fifth",
    "CityRep’s blocks": "CityRep’s split of 10 × 10 blocks",
    "each period in turn": "a rolling backtest",
}


def method_references(findings: Findings) -> list[Reference]:
    return [piece for piece in _pieces(findings) if isinstance(piece, Reference)]


def method_as_text(findings: Findings) -> str:
    return "".join(f" ({each.in_text})" if isinstance(each, Reference) else each for each in _pieces(findings))


def method_as_latex(findings: Findings) -> str:
    """Return the report's method.tex, which cites the keys of its citations.bib."""

    def written(piece: Piece) -> str:
        if isinstance(piece, Reference):
            return f"~\\cite{{{piece.key}}}"
        return " " * piece.startswith(" ") + tex(piece) + " " * piece.endswith(" ")

    source = "".join(map(written, _pieces(findings)))
    return "\n".join([*macro_definitions(source), source]) + "\n"


def _pieces(findings: Findings) -> Iterator[Piece]:
    if not findings.contests:
        return
    yield from _what(findings)
    yield from _how(findings)
    yield from _floors(findings)
    yield from _verdicts(findings)


def _listed(entries: Iterable[Sequence[Piece]]) -> Iterator[Piece]:
    *others, last = entries
    for index, entry in enumerate(others, 1):
        yield from entry
        yield ", " if index < len(others) else " and "
    yield from last


def _what(findings: Findings) -> Iterator[Piece]:
    def embedder(name: str) -> list[Piece]:
        seeds = max(score.replicates for score in findings.scores if score.embedder == name)
        details = f"{tables.dimensions_of(findings, name)} dimensions" + (f", {seeds} seeds" if seeds > 1 else "")
        return [name, *citations.embedder_references(name), f" ({details})"]

    def dataset(name: str) -> list[Piece]:
        targets = {each.title: each for each in findings.contests if each.dataset == name}
        title = next(iter(targets)).partition(", ")[0]
        sizes = [f"{each.measures}: {wording.size_of(each)}" for each in targets.values()]
        return [title, *filter(None, [citations.dataset_reference(name)]), f" ({'; '.join(sizes)})"]

    yield "We evaluated "
    yield from _listed(map(embedder, tables.embedders_in(findings, findings.scores)))
    yield " on "
    yield from _listed(map(dataset, dict.fromkeys(contest.dataset for contest in findings.contests)))
    yield from (", with OBSR Explorer, which implements and extends OBSR", references.OBSR, ".")
    if citations.uses_map(findings):
        yield from (" Map features come from OpenStreetMap", citations.map_reference(findings), ".")


def _how(findings: Findings) -> Iterator[Piece]:
    contests = findings.contests
    if findings.recipe.protocol:
        yield from (" We followed CityRep’s protocol", references.CITYREP, ": ")
        yield "numeric targets are standard scores over all samples, and a sample without a vector gets zeros."
    else:
        resolutions = in_words(map(str, sorted({contest.resolution for contest in contests})))
        yield f" Vectors were brought to H3 cells of resolution {resolutions}, and standardised on the training items."
        if any(contest.noun == "polygons" for contest in contests):
            yield (
                " A polygon has its own vector where one is keyed by its id, and else the mean of its cells’, by area."
            )
    models = {contest.model: references.OF_MODELS.get(contest.model_name) for contest in contests}
    yield " Every embedding was given to the same model, "
    yield from _listed([title, *filter(None, [reference])] for title, reference in models.items())
    yield f", tuned without test labels, under {in_words(map(_split, contests))}."
    yield f" {wording.folds_sentence(findings, contests)}"
    yield f" We report {in_words(names.title(contest.metric) for contest in contests)}."
    lookbacks = [str(contest.options["lookback"]) for contest in contests if "lookback" in contest.options]
    if lookbacks:
        yield f" A forecast saw the last {in_words(lookbacks)} periods."


def _split(contest: Contest) -> str:
    words = _SPLITS.get(contest.split_title, f"the split “{contest.split}”")
    levels = contest.options.get("block_levels")
    return words.replace("H3 cells", f"about {7**levels} H3 cells") if levels and contest.split == "blocks" else words


def _floors(findings: Findings) -> Iterator[Piece]:
    titles = dict.fromkeys(title for contest in findings.contests for title in contest.floors or [contest.floor_name])
    yield " The baseline is the best of these predictions without an embedding, on the same splits: "
    yield from _listed([title.lower(), *[references.KRIGING] * (title == "Kriging")] for title in titles)
    yield "."
    bases = [findings.contests[gain.contest].gain_base for gain in findings.gains if gain.over == OVER_POSITION]
    if bases:
        yield (
            f" A gain over {in_words(bases)} is tested by fitting a model that knows it with and without "
            "the embedding, "
            "and counts only if the baseline is beaten too."
        )


def _verdicts(findings: Findings) -> Iterator[Piece]:
    splits = {contest.split for contest in findings.contests}
    if splits - {"rolling"}:
        units = in_words("trips" if contest.noun == "trips" else "spatial blocks" for contest in findings.contests)
        yield from (" Intervals are 95% intervals of a Bayesian bootstrap", references.BOOTSTRAP)
        yield f" over {units}, and verdicts come from paired sign-flip tests over the same units."
    if "rolling" in splits:
        yield " For forecasts, 95% intervals and paired tests use a jackknife over both periods and spatial blocks"
        yield from (references.TWO_WAY, ".")
    if any(score.replicates > 1 for score in findings.scores):
        yield " Where an embedding has several seeds, their variance is added."
    yield from (" The false discovery rate is held at 5%", references.FALSE_DISCOVERY)
    yield " within each family of tests: pairs of embeddings, baselines and gains."
