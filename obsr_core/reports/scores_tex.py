"""The scores as a booktabs table, with a panel for each split."""

from collections import Counter, defaultdict
from string import ascii_lowercase

from obsr_core.benchmarks.findings import Contest, Findings
from obsr_core.reports import tables, wording
from obsr_core.reports.formats.tex_text import CHARACTER_MACRO, tex
from obsr_core.reports.paging import (
    MOST_LINES,
    NARROW_PT,
    NOTE,
    WIDE_PT,
    Cell,
    Line,
    Tabular,
    name_cell,
    packed,
    tabulars,
)

# A column of a page of two.
_COLUMN_PT = 230
_NAME_CHARACTERS, _TARGET_CHARACTERS, _HEADING_CHARACTERS = 28, 40, 12


def latex_table(findings: Findings) -> str:
    """Embedders down and targets across, unless there are so many targets that the other way is shorter."""
    cells = _cells(findings)
    layouts = _embedders_down(findings, cells), _targets_down(findings, cells)
    is_upright = len(layouts[0]) == 1 or _length(layouts[0]) <= _length(layouts[1])
    floats = packed(layouts[0 if is_upright else 1], lambda tabular: tabular.lines, MOST_LINES)
    packages = "booktabs,graphicx" if any(each.width_pt > NARROW_PT for some in floats for each in some) else "booktabs"
    parts = [rf"% Needs \usepackage{{{packages}}}. The intervals are in scores.csv."]
    for place, some in enumerate(floats):
        kind = "table" if max(each.width_pt for each in some) <= _COLUMN_PT else "table*"
        caption = r"Scores of the embedders, continued from Table~\ref{tab:obsr}." if place else _caption(findings)
        parts += [
            rf"\begin{{{kind}}}[tp]",
            # The short form keeps users' names out of the auxiliary file.
            rf"\caption[Scores of the embedders]{{{caption}}}",
            rf"\label{{tab:obsr{f'-{place + 1}' if place else ''}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.1}",
            "\n\\par\\medskip\n".join(map(_fitted, some)),
            rf"\end{{{kind}}}",
        ]
    if any(r"\obsrchar" in part for part in parts):
        note = "% pdfLaTeX prints a code point for a character that it lacks. XeLaTeX and LuaLaTeX use your font."
        parts[1:1] = [note, CHARACTER_MACRO]
    return "\n".join(parts) + "\n"


def _fitted(tabular: Tabular) -> str:
    """Scaled down only where the page is too narrow for it."""
    if tabular.width_pt <= NARROW_PT:
        return tabular.source
    return r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{" + tabular.source + "}"


def _length(some: list[Tabular]) -> int:
    return sum(each.lines for each in some)


def _cells(findings: Findings) -> list[list[Cell]]:
    """For each contest, a cell for each embedder and then the floor's."""
    numbers, embedders = tables.Numbers(findings), tables.ordered_embedders(findings)
    found = {
        (score.contest, score.embedder): Cell([numbers.value(score, score.value)], score.mark, wording.is_thin(score))
        for score in findings.scores
    }
    return [
        [
            *(found.get((contest.contest, name), Cell([tables.MISSING])) for name in embedders),
            Cell([numbers.value(contest, contest.floor)]),
        ]
        for contest in findings.contests
    ]


def _embedders_down(findings: Findings, cells: list[list[Cell]]) -> list[Tabular]:
    names = [*tables.ordered_embedders(findings), tables.FLOOR]
    alike: dict[tuple[str, ...], list[list[Contest]]] = defaultdict(list)
    for target in tables.by_target(findings).values():
        alike[tuple(contest.split for contest in target)].append(target)
    found = []
    for targets in alike.values():
        head = [Cell(["Embedder"]), *(_heading(findings, target) for target in targets)]
        body = [
            Line(
                wording.split_title(panel[0].split),
                [name_cell(name, most=_NAME_CHARACTERS), *(cells[contest.contest][place] for contest in panel)],
                stands_apart=place == len(names) - 1,
            )
            for panel in zip(*targets, strict=True)
            for place, name in enumerate(names)
        ]
        found += tabulars(head, body)
    return found


def _heading(findings: Findings, target: list[Contest]) -> Cell:
    metric = name_cell(tables.metric_title(target[0]), most=_HEADING_CHARACTERS + 2)
    return Cell([*name_cell(_title(findings, target), most=_HEADING_CHARACTERS).lines, *metric.lines])


def _title(findings: Findings, contests: list[Contest]) -> str:
    """With the letter of the caption's note, where none of its contests is ranked."""
    first = contests[0]
    return f"{first.title} ({_sign(findings, first.unranked)})" if all(c.unranked for c in contests) else first.title


def _sign(findings: Findings, doubt: str) -> str:
    doubts = dict.fromkeys(contest.unranked for contest in findings.contests if contest.unranked)
    return ascii_lowercase[list(doubts).index(doubt)]


def _targets_down(findings: Findings, cells: list[list[Cell]]) -> list[Tabular]:
    """A dataset with several targets has a panel of its own, so that its name is not in every row."""
    targets, body = tables.by_target(findings), []
    datasets = Counter(title.partition(", ")[0] for title in targets)
    for split in tables.splits_of(findings):
        for contest in (contest for contest in findings.contests if contest.split == split):
            panel, title = wording.split_title(split), _title(findings, targets[contest.title])
            dataset, _, target = title.partition(", ")
            if target and datasets[dataset] > 2 and len(dataset) <= _NAME_CHARACTERS:
                panel, title = f"{dataset}, {split}", target
            name = name_cell(f"{title}: {tables.metric_title(contest)}", most=_TARGET_CHARACTERS)
            body.append(Line(panel, [name, *cells[contest.contest]]))
    names = [*tables.ordered_embedders(findings), "Floor"]
    return tabulars([Cell(["Target"]), *(name_cell(name, most=_HEADING_CHARACTERS) for name in names)], body, WIDE_PT)


def _caption(findings: Findings) -> str:
    contests, embedders = findings.contests, tables.ordered_embedders(findings)
    floors = wording.in_words(contest.floor_name.lower() for contest in contests)
    targets = tables.by_target(findings).values()
    doubts = dict.fromkeys(target[0].unranked for target in targets if all(contest.unranked for contest in target))
    sentences = [
        "Scores of the embedders.",
        tex(f"{wording.probe_sentence(contests)} {wording.folds_sentence(findings, contests)}"),
        r"\textbf{Bold}: the best embedder. \underline{Underlined}: not shown to be worse than it",
        r"(paired test at a false discovery rate of 5\% in each column). Arrows point to the better side.",
        tex(f"The floor is the strongest prediction that uses no embedding (here: {floors})."),
        "A dash stands for a missing run." if len(findings.scores) < len(contests) * len(embedders) else "",
        f"{NOTE}: {tex(wording.THIN_NOTE)}" if any(map(wording.is_thin, findings.scores)) else "",
        *(tex(f"({_sign(findings, doubt)}) Not ranked. {doubt}") for doubt in doubts),
    ]
    return " ".join(filter(None, sentences))
