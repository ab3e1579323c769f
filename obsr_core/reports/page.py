"""The report as one HTML file, with no script and nothing to fetch."""

from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from obsr_core.benchmarks.findings import Findings
from obsr_core.reports import page_tables, published_tables, tables, wording
from obsr_core.reports.citations import data_credits
from obsr_core.reports.formats.html import to_html
from obsr_core.reports.method import method_as_text, method_references
from obsr_core.scoring import names

# With more targets than this, each one's details are folded away.
_MOST_UNFOLDED = 8


def html_page(findings: Findings) -> str:
    """Return the report's report.html."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    folder = files(__package__)
    template = environment.from_string((folder / "page.html").read_text(encoding="utf-8"))
    made_with = findings.recipe.made_with
    return template.render(
        style=(folder / "page.css").read_text(encoding="utf-8"),
        findings=findings,
        page_tables=page_tables,
        published_tables=published_tables,
        method=method_as_text(findings),
        references=list(dict.fromkeys(method_references(findings))),
        tables=tables,
        wording=wording,
        to_html=to_html,
        unfolded=len(tables.by_target(findings)) <= _MOST_UNFOLDED,
        glossary=names.glossary(contest.metric for contest in findings.contests),
        credits=data_credits(findings),
        versions=list(_flatten(made_with.get("versions", {}))),
        fingerprints=list(_flatten(made_with.get("fingerprints", {}))),
    )


def _flatten(facts: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of nested dictionaries, named by all of its keys."""
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}: ")
        else:
            yield f"{prefix}{name}", value
