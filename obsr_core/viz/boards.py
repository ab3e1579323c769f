"""Leaderboard tables for people to read, on screen and in papers."""

import re
from collections.abc import Iterable

import pandas as pd

from obsr_core.errors import ObsrError
from obsr_core.models.registry import models_for
from obsr_core.scoring import names
from obsr_core.spreadsheets import to_csv

_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "²": r"$^2$", "†": r"\dag{}", "·": r"$\cdot$", "[": "{[}",
}  # fmt: skip


def escape_markdown(text: object) -> str:
    """Also safe from Streamlit's additions: formulas, colours, emoji codes and bare links."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))


def _variant(row: pd.Series) -> str:
    usual = models_for(row["task"]).get(row["model"])
    parts = [row["model"]]
    if usual and pd.notna(row["epochs"]) and row["epochs"] != usual.epochs:
        parts.append(f"{row['epochs']:.0f} epochs")
    if row["capped"]:
        parts.append(f"capped at {row['max_trips']:,.0f} trips")
    return ", ".join(parts)


def readable_standings(standings: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for _, row in standings.iterrows():
        metric = row["metric"]
        mean, deviation, floor = (
            names.written(metric, None if pd.isna(row[key]) else row[key]) for key in ("mean", "deviation", "floor")
        )
        place = row["dataset"] + (f" ({row['city']})" if pd.notna(row["city"]) else "")
        rows.append(
            {
                "Dataset": place + " (simulated)" * bool(row["simulated"] and "simulated" not in place),
                "Task": row["task"].upper(),
                "Res.": row["resolution"],
                "Split": row["split"] + (f" ({row['block_levels']:.0f} up)" if pd.notna(row["block_levels"]) else ""),
                "Model": _variant(row),
                "Embedder": row["entrant"],
                "Rank": f"{row['rank']:.0f}" if pd.notna(row["rank"]) else "",
                "Metric": names.title(metric),
                "Score": f"{mean} ± {deviation}" if pd.notna(row["deviation"]) else mean,
                "Best floor": floor,
                "Seeds": row["runs"],
            }
        )
    return pd.DataFrame(rows)


def to_markdown(table: pd.DataFrame) -> str:
    def line(cells: Iterable[object]) -> str:
        texts = (re.sub(r"([\\|*`<>\[\]&$~]|\b_|_\b)", r"\\\1", " ".join(str(cell).split())) for cell in cells)
        return f"| {' | '.join(texts)} |\n"

    return (
        line(table.columns) + "|" + "---|" * table.shape[1] + "\n" + "".join(map(line, table.itertuples(index=False)))
    )


def to_latex(table: pd.DataFrame) -> str:
    """For the booktabs package."""
    head, *body = (
        " & ".join(str(cell).translate(str.maketrans(_LATEX)) for cell in row) + r" \\"
        for row in [table.columns, *table.to_numpy()]
    )
    return "\n".join(
        [
            rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}",
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            "",
        ]
    )


def export_table(table: pd.DataFrame, suffix: str) -> bytes:
    if suffix not in (".csv", ".md", ".tex"):
        raise ObsrError("The file's name should end in .csv, .md or .tex.")
    return to_csv(table) if suffix == ".csv" else (to_markdown if suffix == ".md" else to_latex)(table).encode()


def export_standings(standings: pd.DataFrame, suffix: str) -> bytes:
    """CSV keeps the numbers as numbers."""
    return export_table(standings if suffix == ".csv" else readable_standings(standings), suffix)
