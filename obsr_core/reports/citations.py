"""Credits for the data of a benchmark. They hold only what the catalogue states, so most have no year."""

import re
from dataclasses import dataclass

from obsr_core.benchmarks.findings import Findings
from obsr_core.datasets.catalogue import CATALOGUE
from obsr_core.embedders.base import Needs
from obsr_core.embedders.registry import BUILT_IN
from obsr_core.reports.formats.tex_text import tex


@dataclass(frozen=True)
class Credit:
    key: str
    title: str
    # Empty for a user's own data.
    source: str = ""
    licence: str = ""


_MAP = Credit("openstreetmap", "OpenStreetMap", "© OpenStreetMap contributors", "ODbL 1.0")
_OBSR = Credit("obsr", "OBSR: Open Benchmark for Spatial Representations", "Code at github.com/kraina-ai/srai")


def data_credits(findings: Findings) -> list[Credit]:
    """Return a credit for each dataset, and for OpenStreetMap where an embedder reads it."""
    scored = [contest.dataset for contest in findings.contests]
    trained_on = [row.train_on for row in findings.transfer]
    credits = [_dataset_credit(name) for name in dict.fromkeys(scored + trained_on)]
    if _uses_map(findings):
        credits.append(_MAP)
    return credits


def _dataset_credit(name: str) -> Credit:
    entry = CATALOGUE.get(name)
    if entry is None:
        return Credit(name, name)
    return Credit(name, entry.title, entry.source, entry.licence)


def _uses_map(findings: Findings) -> bool:
    if any(name.endswith("map features") for name in findings.recipe.made_with.get("fingerprints", ())):
        return True
    words = {word for score in findings.scores for word in re.findall(r"\w+", score.embedder)}
    return any(BUILT_IN[name].needs != Needs.NOTHING for name in words & BUILT_IN.keys())


def bibtex(findings: Findings) -> str:
    """Return the report's citations.bib."""
    parts = ["% The publishers' credits and licences. Add the authors, years and addresses that your venue asks for."]
    parts += [_bibtex_entry(credit) for credit in [*data_credits(findings), _OBSR]]
    if findings.recipe.embeddings:
        parts.append("% The embeddings that came from files are your own. Cite their makers.")
    return "\n\n".join(parts) + "\n"


def _bibtex_entry(credit: Credit) -> str:
    """Return an entry or, for a user's own data, a comment."""
    # Even in a comment, BibTeX takes an at sign for the start of an entry.
    key = re.sub(r"[^\w-]", "_", credit.key, flags=re.ASCII)
    if not credit.source:
        return f"% {key} is your own data. Cite its publisher."
    fields = {"key": key.replace("_", " "), "title": f"{{{tex(credit.title)}}}", "howpublished": tex(credit.source)}
    if credit.licence:
        fields["note"] = tex(f"Licence: {credit.licence}")
    lines = "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items())
    return f"@misc{{{key},\n{lines}}}"
