"""A benchmark's findings on the page: the verdict first, and then what it rests on."""

from __future__ import annotations

import streamlit as st

from obsr_core.benchmarks.findings import Findings, Gap
from obsr_core.reports import published_tables, tables, wording
from obsr_core.ui.leaderboard import benchmark_tables
from obsr_core.ui.shared import address, messages
from obsr_core.ui.shared.state import Scope
from obsr_core.ui.shared.view import dataset_title
from obsr_core.viz.boards import escape_markdown

_SCORES = "Click a score for its map. Under it is its 95% interval. A baseline is a guess that needs no embedding."
_MARKS = (
    "✓ clearly beats the baseline, ✗ clearly loses to it, and no sign is unclear. Bold is the best embedding; other "
    "shaded ones are not clearly worse."
)
_CORRECTED = (
    "A verdict allows for how many were made and an interval does not, so an interval may exclude zero beside "
    "“unclear”. “Could miss” is the size from which this data would show a true difference four times in five."
)


def show(findings: Findings) -> None:
    _verdict(findings)
    _caveats(findings)
    if findings.published:
        _beside_published(findings)
    if findings.scores:
        scores(findings)
    if sum(bool(row.rank) for row in findings.ranking) > 1:
        _ranking(findings)
    for base, gains in tables.by_base(findings.gains).items():
        st.subheader(escape_markdown(f"Gain over {base}"), anchor=False)
        st.html(benchmark_tables.gains_html(findings, gains))
        st.caption(f"{escape_markdown(wording.gain_sentence(base, findings))} {_CORRECTED}")
    _details(findings)


def _verdict(findings: Findings) -> None:
    """The answer's first sentence leads the page. The others say what it rests on."""
    if reasons := findings.answer[1:]:
        with st.expander("What the verdict rests on", expanded=not findings.scores):
            st.markdown("\n".join(f"- {escape_markdown(sentence)}" for sentence in reasons))


def _ranking(findings: Findings) -> None:
    st.subheader("Ranking", anchor=False)
    st.html(benchmark_tables.frame_html(tables.ranking_table(findings).rename(columns={"Embedder": "Embedding"}), 2))
    st.caption(
        "“Scored higher” is how often it did so against a rival, clearly or not. Where possible ranks overlap, the "
        "data does not settle the order."
    )


def _beside_published(findings: Findings) -> None:
    for city, table in published_tables.by_city(findings).items():
        st.subheader(escape_markdown(f"{city}, beside CityRep's published scores"), anchor=False)
        st.html(benchmark_tables.board(table))
    st.caption(escape_markdown(published_tables.key(findings)))


def _caveats(findings: Findings) -> None:
    """Between the verdict and the scores, since they qualify both."""
    kinds = {
        "Failed": (len(findings.failed), _listed(findings.failed)),
        "Not covered": (len(findings.not_covered), _listed(findings.not_covered)),
        "Warnings": (len(findings.warnings), "\n".join(f"- {messages.on_page(text)}" for text in findings.warnings)),
    }
    if present := {kind: each for kind, each in kinds.items() if each[0]}:
        title = " · ".join(f"{kind}: {count}" for kind, (count, _) in present.items())
        with st.expander(title, expanded=bool(findings.failed or not findings.scores), icon=":material/warning:"):
            for kind, (_, text) in present.items():
                st.markdown(f"**{kind}**\n{text}")


def scores(findings: Findings, awaited: bool = False) -> None:
    kept = address.changed(address.current(Scope.ALWAYS), job=address.state().get("job"))
    carried = {name: texts[0] for name, texts in kept.items()}
    st.subheader("Scores", anchor=False)
    st.html(benchmark_tables.scores_html(findings, carried, awaited))
    method = f"{wording.probe_sentence(findings.contests)} {wording.folds_sentence(findings, findings.contests)}"
    notes = escape_markdown(f"{method} {wording.notes_sentences(findings)}")
    st.caption(f"{_SCORES} {_MARKS if findings.finished else ''} {notes}")


def _listed(gaps: list[Gap]) -> str:
    def line(gap: Gap) -> str:
        where = ", ".join(filter(None, [dataset_title(gap.dataset), gap.target]))
        under = f", under {wording.in_words(gap.splits)}" if gap.splits else ""
        who = f", for {wording.in_words(gap.embedders)}" if gap.embedders else ""
        return f"- **{escape_markdown(where)}**{messages.on_page(f'{under}{who}: {gap.reason}')}"

    return "\n".join(map(line, gaps))


def _details(findings: Findings) -> None:
    if findings.curve:
        st.subheader("With less data", anchor=False)
        st.html(benchmark_tables.frame_html(tables.curve_table(findings), 4))
    if findings.transfer:
        st.subheader("Transfer", anchor=False)
        st.html(benchmark_tables.frame_html(tables.transfer_table(findings), 5))
    if findings.comparisons:
        with st.expander("Every pair of embeddings"):
            st.dataframe(tables.comparison_table(findings), hide_index=True)
            st.caption(f"A difference is the first score less the second. {_CORRECTED}")
