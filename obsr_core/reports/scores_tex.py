"""A benchmark's scores as LaTeX floats for a paper, with a panel for each split."""

from collections import Counter, defaultdict
from string import ascii_lowercase

from obsr_core.benchmarks.findings import Contest, Findings
from obsr_core.reports import paging, published_tables, tables, wording
from obsr_core.reports.formats.latex import tabular
from obsr_core.reports.formats.table import Cell, Column, Row, Span, Table, column
from obsr_core.reports.formats.tex_text import macro_definitions, printed_length, tex
from obsr_core.reports.paging import Part
from obsr_core.reports.wrapping import wrap

# One column of a page of two.
_COLUMN_PT = 230
# CityRep's seven targets belong side by side.
_WIDEST_PT = 640
# The longest line of each kind of name.
_NAME_CHARACTERS = 28
_TARGET_CHARACTERS = 40
_HEADING_CHARACTERS = 12
_METRIC_CHARACTERS = 14


def latex_table(findings: Findings) -> str:
    """Return the report's table.tex."""
    floats: list[str] = []
    for city, table in published_tables.by_city(findings).items():
        caption = tex(f"{city}, under CityRep’s protocol. {published_tables.key(findings)}")
        floats += _floats(paging.divide(table, _WIDEST_PT), caption, f"tab:cityrep-{len(floats) + 1}")
    # Beside published scores, a table of our own adds only the verdicts among several embedders.
    beside_published = {row.contest for row in findings.published}
    if len(findings.embedders) > 1 or len(beside_published) < len(findings.contests):
        floats += _floats(_shorter_layout(findings), _caption(findings), "tab:obsr")
    body = "\n".join(floats)
    needs = r"% Needs \usepackage{booktabs,graphicx}."
    return "\n".join([needs, *macro_definitions(body), body]) + "\n"


def _floats(parts: list[Part], caption: str, label: str) -> list[str]:
    first, *others = paging.pack(parts, lambda part: part.line_count, paging.MOST_LINES)
    continued = rf"Scores of the embedders, continued from Table~\ref{{{label}}}."
    later = [_float(members, continued, f"{label}-{number}") for number, members in enumerate(others, 2)]
    return [_float(first, caption, label), *later]


def _shorter_layout(findings: Findings) -> list[Part]:
    """Return embedders down and targets across, unless there are so many targets that the other way is shorter."""
    cells = _score_cells(findings)
    upright = [part for table in _embedders_down(findings, cells) for part in paging.divide(table)]
    if len(upright) == 1:
        return upright
    transposed = paging.divide(_targets_down(findings, cells), paging.WIDE_PT)
    return min(upright, transposed, key=lambda parts: sum(part.line_count for part in parts))


def _float(parts: list[Part], caption: str, label: str) -> str:
    fits_column = all(part.width_pt <= _COLUMN_PT for part in parts)
    environment = "table" if fits_column else "table*"
    lines = [
        rf"\begin{{{environment}}}[tp]",
        # The short form keeps users' names out of the auxiliary file.
        rf"\caption[Scores of the embedders]{{{caption}}}",
        rf"\label{{{label}}}",
        r"\medskip\centering\footnotesize\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.1}",
        "\n\\par\\medskip\n".join(map(_fitted_tabular, parts)),
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines)


def _fitted_tabular(part: Part) -> str:
    """Return its tabular, scaled down only where the page is too narrow for it."""
    source = tabular(part.table)
    return r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{" + source + "}"


def _score_cells(findings: Findings) -> list[list[Cell]]:
    """Return, for each contest, a cell for each embedder and then the floor's."""
    embedders = tables.ordered_embedders(findings)
    numbers = tables.Numbers(findings)
    scores = tables.by_contest_and_embedder(findings.scores)
    cells = []
    for contest in findings.contests:
        of_embedders = [tables.score_cell(numbers, scores.get((contest.contest, name)), True) for name in embedders]
        cells.append([*of_embedders, Cell(numbers.value(contest, contest.floor))])
    return cells


def _embedders_down(findings: Findings, cells: list[list[Cell]]) -> list[Table]:
    """Return a table for each group of targets that have the same splits."""
    names = [*tables.ordered_embedders(findings), tables.FLOOR]
    targets_by_splits = defaultdict(list)
    for contests in tables.by_target(findings).values():
        splits = tuple(contest.split_title for contest in contests)
        targets_by_splits[splits].append(contests)

    results = []
    for targets in targets_by_splits.values():
        columns = [
            column("Embedder", "name"),
            column("Dim."),
            *(_target_column(findings, contests) for contests in targets),
        ]
        rows = []
        for same_split in zip(*targets, strict=True):
            panel = wording.split_title(same_split[0])
            for index, name in enumerate(names):
                scores = [cells[contest.contest][index] for contest in same_split]
                is_floor = index == len(names) - 1
                width = Cell("" if is_floor else tables.dimensions_of(findings, name))
                rows.append(Row([_wrapped_cell(name, _NAME_CHARACTERS), width, *scores], panel, is_reference=is_floor))
        results.append(Table(columns, rows))
    return results


def _targets_down(findings: Findings, cells: list[list[Cell]]) -> Table:
    """Return one table, in which a dataset with several targets has a panel, so that its name is not in every row."""
    targets = tables.by_target(findings)
    target_counts = Counter(title.partition(", ")[0] for title in targets)
    rows = []
    for split, contests in tables.by_split(findings.contests).items():
        for contest in contests:
            panel = wording.split_title(contest)
            title = _target_title(findings, targets[contest.title])
            dataset, _, target = title.partition(", ")
            if target and target_counts[dataset] > 2 and len(dataset) <= _NAME_CHARACTERS:
                panel = f"{dataset}, test set: {split}"
                title = target
            name = _wrapped_cell(f"{title}: {tables.metric_title(contest)}", _TARGET_CHARACTERS)
            name = _with_small_line(name, wording.size_of(contest))
            rows.append(Row([name, *cells[contest.contest]], panel))

    columns = [column("Target", "name")]
    for embedder in tables.ordered_embedders(findings):
        width = f"{tables.dimensions_of(findings, embedder)} dim."
        columns.append(Column(_with_small_line(_wrapped_cell(embedder, _HEADING_CHARACTERS), width)))
    return Table([*columns, column("Baseline")], rows)


def _with_small_line(cell: Cell, text: str) -> Cell:
    return Cell([*cell.spans, Span(text, "small", starts_line=True)])


def _wrapped_cell(text: str, width: int) -> Cell:
    return Cell.from_lines(wrap(text, width, printed_length))


def _target_column(findings: Findings, contests: list[Contest]) -> Column:
    title = wrap(_target_title(findings, contests), _HEADING_CHARACTERS, printed_length)
    metric = wrap(tables.metric_title(contests[0]), _METRIC_CHARACTERS, printed_length)
    return Column(_with_small_line(Cell.from_lines(title + metric), wording.size_of(contests[0])))


def _target_title(findings: Findings, contests: list[Contest]) -> str:
    """Return a target's title, with the letter of the caption's note where none of its contests is ranked."""
    first = contests[0]
    if _is_unranked(contests):
        return f"{first.title} ({_note_letter(findings, first.unranked)})"
    return first.title


def _is_unranked(contests: list[Contest]) -> bool:
    return all(contest.unranked for contest in contests)


def _note_letter(findings: Findings, reason: str) -> str:
    reasons = dict.fromkeys(contest.unranked for contest in findings.contests if contest.unranked)
    return ascii_lowercase[list(reasons).index(reason)]


def _caption(findings: Findings) -> str:
    contests = findings.contests
    floors = wording.in_words(contest.floor_name.lower() for contest in contests)
    sentences = [
        r"Scores of the embedders, with 95\% intervals in brackets. Dim.: dimensions.",
        tex(wording.probe_sentence(contests)),
        tex(wording.folds_sentence(findings, contests)),
        r"\textbf{Bold}: the best embedder. \underline{Underlined}: not shown to be worse than it",
        r"(paired test at a false discovery rate of 5\% in each column). Arrows point to the better side.",
        tex(f"The baseline is the strongest prediction that uses no embedding (here: {floors})."),
    ]
    if tables.has_missing_scores(findings):
        sentences.append("A dash stands for a missing run.")
    sentences.append(tex(wording.score_sentences(findings)))
    unranked = [target for target in tables.by_target(findings).values() if _is_unranked(target)]
    for reason in dict.fromkeys(target[0].unranked for target in unranked):
        sentences.append(tex(f"({_note_letter(findings, reason)}) Not ranked. {reason}"))
    return " ".join(filter(None, sentences))
