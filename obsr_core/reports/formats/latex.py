"""A table as a LaTeX tabular, for the booktabs package."""

from collections.abc import Sequence

from obsr_core.reports.formats.table import Cell, Span, Table
from obsr_core.reports.formats.tex_text import macro_definitions, tex

_COMMAND_OF_MARK = {"best": r"\textbf", "tied": r"\underline"}


def to_latex(table: Table) -> str:
    r"""Return a file to `\input`: the tabular, after any macro that its text needs."""
    source = tabular(table)
    return "\n".join([*macro_definitions(source), source]) + "\n"


def tabular(table: Table) -> str:
    """Return the `tabular` environment alone."""
    alignments = ["r" if column.kind == "number" else "l" for column in table.columns]
    headings = [column.heading for column in table.columns]
    lines = [rf"\begin{{tabular}}{{@{{}}{''.join(alignments)}@{{}}}}", r"\toprule", _row(headings, alignments, "b")]
    for title, rows in table.panels():
        lines.append(r"\midrule")
        if title:
            # Of no width, so that a long title does not stretch the columns.
            lines.append(rf"\makebox[0pt][l]{{\textit{{{tex(title)}}}}} \\")
        for row in rows:
            if row.is_reference:
                lines.append(r"\addlinespace[2pt]")
            lines.append(_row(row.cells, alignments, "t"))
    lines += [r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines)


def _row(cells: Sequence[Cell], alignments: Sequence[str], vertical_alignment: str) -> str:
    written = [_cell(cell, alignment, vertical_alignment) for cell, alignment in zip(cells, alignments, strict=True)]
    return " & ".join(written) + r" \\"


def _cell(cell: Cell, alignment: str, vertical_alignment: str) -> str:
    lines = [""]
    for span in [*cell.spans, *(Span(f" {note}", "small") for note in cell.notes)]:
        if span.starts_line:
            lines.append("")
        lines[-1] += _span(span, cell.mark)
    source = r"\\".join(lines)
    if len(lines) > 1:
        source = rf"\begin{{tabular}}[{vertical_alignment}]{{@{{}}{alignment}@{{}}}}{source}\end{{tabular}}"
    return source


def _span(span: Span, mark: str) -> str:
    source = ("\\," if span.text.startswith(" ") else "") + tex(span.text)
    if span.style == "small":
        return rf"{{\scriptsize {source}}}"
    if span.style == "raised":
        return rf"\textsuperscript{{{source}}}"
    if source and mark in _COMMAND_OF_MARK:
        return f"{_COMMAND_OF_MARK[mark]}{{{source}}}"
    return source
