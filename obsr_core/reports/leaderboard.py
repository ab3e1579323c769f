"""The leaderboard of stored runs as tables: every contest's standings, and the layout of the paper."""

import pandas as pd

from obsr_core.reports.formats.table import Cell, Row, Span, Table, column
from obsr_core.results.paper_tables import Entry
from obsr_core.viz.boards import readable_standings


def standings_table(standings: pd.DataFrame) -> Table:
    """Return the frame of `results.leaderboard.standings` as a table to export."""
    return Table.from_frame(readable_standings(standings), data=standings)


def paper_tables_by_resolution(entries: pd.DataFrame) -> list[Table]:
    """Return the frame of `paper_table` as a table for each resolution, since twelve columns do not fit a screen."""
    results = []
    for resolution in sorted(entries.columns.unique("resolution")):
        part = entries.xs(resolution, axis=1, level="resolution").dropna(how="all")
        embedders = part.columns.unique("embedder")
        rows = []
        for metric, row in part.iterrows():
            cells = [_stacked_cell(row.xs(embedder, level="embedder")) for embedder in embedders]
            rows.append(Row([Cell(str(metric)), *cells]))
        results.append(Table([column(f"Resolution {resolution}", "text"), *map(column, embedders)], rows))
    return results


def _stacked_cell(entries: pd.Series) -> Cell:
    """Return one embedder's entries, with the published one under ours."""
    spans: list[Span] = []
    for source, entry in entries.dropna().items():
        if source == "published":
            spans.append(Span(f"published {entry.text}", "italic", starts_line=bool(spans)))
        else:
            spans.append(Span(entry.text, starts_line=bool(spans)))
    return Cell(spans)


def flat_paper_table(entries: pd.DataFrame) -> Table:
    """Return the frame of `paper_table` as one table to export. In CSV, means and deviations have their own columns."""
    texts = {"Metric": list(entries.index)}
    data: dict[str, list[object]] = {"Metric": list(entries.index)}
    for (source, resolution, embedder), values in entries.items():
        title = f"{embedder}, res. {resolution} ({source})"
        found = [entry or Entry("") for entry in values]
        texts[title] = [entry.text for entry in found]
        data[title] = [entry.mean for entry in found]
        if source != "published":
            data[f"{title}, deviation"] = [entry.deviation for entry in found]
        if any(entry.note for entry in found):
            data[f"{title}, note"] = [entry.note for entry in found]
    return Table.from_frame(pd.DataFrame(texts), data=pd.DataFrame(data))
