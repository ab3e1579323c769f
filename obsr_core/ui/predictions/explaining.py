"""What a map and valued addresses both say: how the model did, and why one place got its prediction."""

import pandas as pd
import streamlit as st

from obsr_core.mapping.records import Contribution, Skill, Subject
from obsr_core.models.places import NEARBY_LABELS
from obsr_core.scoring.names import number
from obsr_core.ui.shared import messages, widgets
from obsr_core.viz import bars
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.colours import BLUE, RED, with_unit


def prediction_figures(row: pd.Series, about: Subject) -> dict[str, str]:
    if about.classes:
        return {"Prediction": row["prediction"], "Probability": f"{row['probability']:.0%}"}
    interval = f"{number(row['low'])} to {number(row['high'])}"
    return {with_unit("Prediction", about.unit): number(row["prediction"]), "90% interval": interval}


def input_title(name: str) -> str:
    return "known values nearby" if name == NEARBY_LABELS else name


def show_place(figures: dict[str, str], row: pd.Series, noun: str) -> None:
    figures = figures | {"Nearest data": f"{row['nearest_label_m']:,.0f} m"}
    widgets.figures({escape_markdown(name): escape_markdown(text) for name, text in figures.items()})
    if row["unusual"]:
        st.warning(f"This {noun} is unusual: the model learned from none like it, so its interval promises nothing.")


def show_pushes(pushes: list[Contribution], about: Subject, fidelity: float) -> None:
    if not pushes:
        return
    scale = ", in log-odds" if about.classes else f", in {about.unit}" * bool(about.unit)
    sizes = [each.push for each in pushes]
    fills = [RED if size > 0 else BLUE for size in sizes]
    st.html(
        bars.across(
            [input_title(each.name) for each in pushes],
            sizes,
            fills,
            f"What raises (red) or lowers (blue) it{scale}",
        )
    )
    st.caption(f"Each bar moves it from the map's mean. They are Shapley values of a copy that matches {fidelity:.0%}.")


def show_bands(skill: Skill, about: Subject) -> None:
    st.markdown("**How sure, by distance from the nearest data**")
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
    how = f"Each known value was predicted by a model that had not seen it. The error is the {skill.measure_title}."
    st.caption(messages.on_page(" ".join([how, *about.notes])))
