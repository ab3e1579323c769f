"""A benchmark's scores among CityRep's published ones, with a table for each city."""

from collections.abc import Sequence

import pandas as pd

from obsr_core.benchmarks.findings import Contest, Findings, Published, Score
from obsr_core.benchmarks.published import is_above, kriging_of, mean_ranks, overall_rank
from obsr_core.reports import tables, wording
from obsr_core.reports.formats.table import Cell, Column, Row, Span, Table, column

_PUBLISHED = "p"
_ABOVE_KRIGING = ">"
KEY = (
    f"Each score is the mean over CityRep’s five seeds, and ± their standard deviation. {_PUBLISHED}: published by "
    "CityRep, and not run here, so it has no paired verdict. The other rows are measured. Rows are in the order of "
    "their mean rank over the targets, and “rank” is the place that a measured score would take among the published "
    f"ones. Bold: the best embedding. {_ABOVE_KRIGING}: a published score that is better than that of kriging, which "
    "uses position and no embedding. The baseline is the better of the last two rows."
)


def by_city(findings: Findings) -> dict[str, Table]:
    """Return each city's table under its title."""
    found = {}
    for dataset in dict.fromkeys(row.dataset for row in findings.published):
        indices = dict.fromkeys(row.contest for row in findings.published if row.dataset == dataset)
        contests = [findings.contests[index] for index in indices]
        found[contests[0].title.partition(" (")[0]] = _table(findings, dataset, contests)
    return found


def frames(findings: Findings) -> list[pd.DataFrame]:
    """Return the same as plain text, which has no raised signs."""

    def text(cell: Cell) -> str:
        spans = [span for span in cell.spans if span.style != "raised"]
        is_published = Span(_PUBLISHED, "raised") in cell.spans
        return Cell(spans).text + " (published)" * is_published

    return [
        pd.DataFrame(
            [[text(cell) for cell in row.cells] for row in table.rows],
            columns=[city, *(each.heading.lines[0] for each in table.columns[1:])],
        )
        for city, table in by_city(findings).items()
    ]


def _table(findings: Findings, dataset: str, contests: Sequence[Contest]) -> Table:
    numbers = tables.Numbers(findings)
    scores = tables.by_contest_and_embedder(findings.scores)
    published = {(row.contest, row.embedder): row for row in findings.published}
    ours = tables.embedders_in(findings, (score for score in findings.scores if score.dataset == dataset))
    ranks = mean_ranks(findings, dataset, ours)
    order = [*ranks.index, *((False, name) for name in ours if (False, name) not in ranks.index)]

    def mark(row: Published | Score) -> str:
        rivals: list[Published | Score] = [*findings.published]
        rivals += [each for each in findings.scores if each.published_rank]
        values = [each.value for each in rivals if each.contest == row.contest]
        is_beaten = any(value is not None and is_above(row.metric, value, row.value) for value in values)
        return "" if is_beaten or not (isinstance(row, Published) or row.published_rank) else "best"

    rows = []
    for is_published, name in order:
        if is_published:
            cells = [Cell([Span(name), Span(_PUBLISHED, "raised")]), Cell()]
            for contest in contests:
                row = published[contest.contest, name]
                flag = _ABOVE_KRIGING if is_above(row.metric, row.value, kriging_of(contest)) else ""
                cells.append(Cell(_spread(numbers, contest, row.value, row.deviation, flag), mark=mark(row)))
        else:
            cells = [_own_name(name, overall_rank(findings, dataset, name)), Cell(tables.dimensions_of(findings, name))]
            for score in (scores.get((contest.contest, name)) for contest in contests):
                cells.append(Cell(_measured(numbers, score), mark=mark(score)) if score else Cell(tables.MISSING))
        mean_rank = ranks.get((is_published, name))
        rows.append(Row([*cells, Cell(f"{mean_rank:.1f}" if pd.notna(mean_rank) else tables.MISSING)]))
    rows += _floor_rows(numbers, contests)
    return Table([column("Embedding", "name"), column("Dim."), *map(_heading, contests), column("Mean rank")], rows)


def _heading(contest: Contest) -> Column:
    below = [tables.metric_title(contest), f"n = {contest.size or contest.items:,}"]
    return Column(Cell([Span(contest.target), *(Span(text, "small", starts_line=True) for text in below)]))


def _own_name(name: str, place: tuple[int, int] | None) -> Cell:
    rank = [Span(f"rank {place[0]} of {place[1]}", "small", starts_line=True)] if place else []
    return Cell([Span(name), *rank], mark="best")


def _spread(
    numbers: tables.Numbers, row: Contest | Score, value: float | None, deviation: float | None, flags: str = ""
) -> list[Span]:
    spans = [Span(numbers.value(row, value)), Span(flags, "raised")]
    if deviation is not None:
        spans.append(Span(f" ±{numbers.value(row, deviation)}", "small"))
    return [span for span in spans if span.text]


def _measured(numbers: tables.Numbers, score: Score) -> list[Span]:
    rank = f"rank {score.published_rank}" if score.published_rank else ""
    below = Span(f"{rank}{tables.remarks_on(score)}".strip(), "small", starts_line=True)
    return [*_spread(numbers, score, score.value, score.split_deviation, numbers.flags(score)), below]


def _floor_rows(numbers: tables.Numbers, contests: Sequence[Contest]) -> list[Row]:
    kriging = [contest.floors["Kriging"] for contest in contests]
    constant = [next(each for title, each in contest.floors.items() if title != "Kriging") for contest in contests]
    rows = []
    for title, floors in (("Kriging", kriging), ("A constant", constant)):
        pairs = zip(contests, floors, strict=True)
        cells = [Cell(_spread(numbers, contest, each.value, each.deviation)) for contest, each in pairs]
        rows.append(Row([Cell(title), Cell(), *cells, Cell()], "Without an embedding"))
    return rows


def key(findings: Findings) -> str:
    """Return all that a reader needs for the tables' marks."""
    sentences = wording.score_sentences(findings.model_copy(update={"scores": list(map(_one_mean, findings.scores))}))
    return f"{KEY} {sentences}"


def _one_mean(score: Score) -> Score:
    """Here ± is over CityRep's seeds, so the sentence on the embedder's own does not apply."""
    return score.model_copy(update={"replicates": 1})
