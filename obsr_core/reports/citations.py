"""Credits for the data of a benchmark, and its references as BibTeX."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from obsr_core.benchmarks.findings import Findings
from obsr_core.datasets.catalogue import CATALOGUE
from obsr_core.embedders.base import Needs
from obsr_core.embedders.registry import BUILT_IN
from obsr_core.ingest.cityrep import is_city
from obsr_core.reports.formats.tex_text import tex
from obsr_core.reports.references import CITYREP, OF_EMBEDDERS, Reference

_VENUE_FIELDS = {"article": "journal", "inproceedings": "booktitle", "misc": "howpublished"}


@dataclass(frozen=True)
class Credit:
    title: str
    # Empty for a user's own data.
    source: str = ""
    licence: str = ""
    # What its import dropped or changed.
    notes: tuple[str, ...] = ()


def dataset_names(findings: Findings) -> list[str]:
    scored = [contest.dataset for contest in findings.contests]
    return list(dict.fromkeys([*scored, *(row.train_on for row in findings.transfer)]))


def data_credits(findings: Findings) -> list[Credit]:
    """Return a credit for each dataset, and for OpenStreetMap where an embedder reads it."""
    credits = []
    for name in dataset_names(findings):
        contests = [contest for contest in findings.contests if contest.dataset == name]
        notes = []
        for contest in contests:
            # A note that only some targets have says whose it is.
            notes += [
                note if all(note in other.notes for other in contests) else f"{contest.target}: {note}"
                for note in contest.notes
            ]
        entry = CATALOGUE.get(name)
        about = (entry.title, entry.source, entry.licence) if entry else (name, "", "")
        credits.append(Credit(*about, tuple(dict.fromkeys(notes))))
    if uses_map(findings):
        credits.append(Credit("OpenStreetMap", "© OpenStreetMap contributors", "ODbL 1.0"))
    return credits


def dataset_reference(name: str) -> Reference | None:
    """Return None for a user's own data."""
    if is_city(name):
        return CITYREP
    entry = CATALOGUE.get(name)
    if not (entry and entry.year):
        return None
    return Reference(name, entry.author, entry.year, entry.title, entry.source, "misc", licence=entry.licence)


def map_reference(findings: Findings) -> Reference:
    year = int(findings.created[:4])
    author = "{OpenStreetMap contributors}"
    return Reference("openstreetmap", author, year, "OpenStreetMap", "openstreetmap.org", "misc", licence="ODbL 1.0")


def _ours_in(embedder: str) -> list[str]:
    """Return those of our embedders that an entrant's name joins."""
    return [name for name in re.sub(r" \([^)]*\)", "", embedder).split("+") if name in BUILT_IN]


def embedder_references(embedder: str) -> list[Reference]:
    return [OF_EMBEDDERS[name] for name in _ours_in(embedder) if name in OF_EMBEDDERS]


def uses_map(findings: Findings) -> bool:
    if any(name.endswith("map features") for name in findings.recipe.made_with.get("fingerprints", ())):
        return True
    return any(BUILT_IN[name].needs != Needs.NOTHING for score in findings.scores for name in _ours_in(score.embedder))


def bibtex(findings: Findings, references: Iterable[Reference]) -> str:
    """Return the report's citations.bib."""
    parts = [_bibtex_entry(reference) for reference in dict.fromkeys(references)]
    for name in dataset_names(findings):
        if dataset_reference(name) is None:
            # Even in a comment, BibTeX takes an at sign for the start of an entry.
            parts.append(f"% {re.sub(r'[^A-Za-z0-9_-]', '_', name)} is your own data. Cite its publisher.")
    if findings.recipe.embeddings:
        parts.append("% The embeddings that came from files are your own. Cite their makers.")
    return "\n\n".join(parts) + "\n"


def _bibtex_entry(reference: Reference) -> str:
    fields = {
        "author": re.sub(r"[^\x00-\x7f]", lambda letter: tex(letter[0]), reference.author),
        "title": f"{{{tex(reference.title)}}}",
        _VENUE_FIELDS[reference.kind]: tex(reference.venue),
        "year": str(reference.year),
        "doi": reference.doi,
        "note": reference.licence and tex(f"Licence: {reference.licence}"),
    }
    lines = "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items() if text)
    return f"@{reference.kind}{{{reference.key},\n{lines}}}"
