"""What a map and valued addresses both say: how the model did, and why one place got its prediction."""

import pandas as pd
import streamlit as st

from obsr_core.mapping.records import Contribution, Skill, Subject
from obsr_core.scoring.names import number
from obsr_core.ui.shared import widgets
from obsr_core.viz import bars
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.colours import BLUE, RED, with_unit


def prediction_figures(row: pd.Series, about: Subject) -> dict[str, str]:
    if about.classes:
        return {"Prediction": row["prediction"], "Probability": f"{row['probability']:.0%}"}
    interval = f"{number(row['low'])} to {number(row['high'])}"
    return {with_unit("Prediction", about.unit): number(row["prediction"]), "90% interval": interval}


def show_place(figures: dict[str, str], row: pd.Series, noun: str) -> None:
    figures = figures | {"Nearest label": f"{row['nearest_label_m']:,.0f} m"}
    widgets.figures({escape_markdown(name): escape_markdown(text) for name, text in figures.items()})
    if row["unusual"]:
        st.warning(f"This {noun} is unlike any in training, so its interval promises nothing.")


def show_pushes(pushes: list[Contribution], about: Subject, fidelity: float) -> None:
    if not pushes:
        return
    scale = "log-odds of its class" if about.classes else with_unit(about.target, about.unit)
    sizes = [each.push for each in pushes]
    fills = [RED if size > 0 else BLUE for size in sizes]
    st.html(bars.across([each.name for each in pushes], sizes, fills, f"Push from the mean: {scale}"))
    st.caption(
        "Red pushes up, and blue down. These are Shapley values of trees that imitate the model, and match "
        f"{fidelity:.0%} of it."
    )


def show_bands(skill: Skill, about: Subject) -> None:
    st.markdown("**How sure, by distance from the nearest label**")
    rows = [
        {
            "Distance (m)": f"{band.from_m:,} to {band.to_m:,}",
            "Share": f"{band.share:.0%}",
            "Error": skill.shown(band.error),
            "Kriging's": skill.shown(band.kriging_error),
        }
        | ({} if about.classes else {"In the interval": f"{band.coverage:.0%}"})
        for band in skill.by_distance
    ]
    widgets.small_table(pd.DataFrame(rows))
    how = f"Each label was predicted by a model that had not seen it. The error is the {skill.measure_title}."
    st.caption(escape_markdown(" ".join([how, *about.notes])))
