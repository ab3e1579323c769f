"""One test trip on the Trajectories page: its forecast, at any cut and step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.mapping import other_cuts
from obsr_core.results import titles
from obsr_core.results.trip_errors import Continuation
from obsr_core.runs.store import Run
from obsr_core.scoring.names import number
from obsr_core.ui.shared import address, jobs, maps, memo, run_form, widgets
from obsr_core.ui.shared.view import View
from obsr_core.viz import score_charts, trip_maps
from obsr_core.viz.boards import escape_markdown

MAP_SHARE = 0.62
_FRAME_S = 1.0


def named(runs: Sequence[Run]) -> dict[str, Run]:
    texts = [titles.short_title(run) for run in runs]
    return {t if texts.count(t) == 1 else f"{t} ({run.id[:6]})": run for t, run in zip(texts, runs, strict=True)}


def _track(view: View, run: Run, trip: str) -> np.ndarray | None:
    return memo.trip_track(view.dataset, trip) if view.of_run(run).stored else None


def _step_in_words(trip: Continuation, step: int, directions: Sequence[str]) -> str:
    predicted, true = (trip.move_to(cells[step - 1], step) for cells in (trip.prediction, trip.truth))

    def move(direction: int | None) -> str:
        if direction is None:
            return "to a cell that is no neighbour"
        chance = trip.probabilities[step - 1][direction]
        return directions[direction] + (f" ({chance:.0%})" if np.isfinite(chance) else "")

    if predicted is not None and predicted == true:
        return f"Step {step}: the model went {move(predicted)}, and reached the true cell."
    if step == trip.first_miss:
        return f"Step {step} is the first miss: the model went {move(predicted)}, but the trip went {move(true)}."
    return f"Step {step}: the model went {move(predicted)}, on from its own earlier steps."


def _trip_scores(runs: Mapping[str, Run], row: int, columns: Mapping[str, str]) -> None:
    rows = {name: memo.journeys(run).trips.loc[row, list(columns)].astype(float) for name, run in runs.items()}
    table = pd.DataFrame(rows).T.rename(columns=dict(columns)).map(number).rename_axis("Run")
    widgets.small_table(table.reset_index())


def _cuts(view: View, run: Run, row: int) -> dict[int, Continuation]:
    """The run's own cut and, where its model can be asked again, the others."""
    scored = memo.journeys(run).continuation(row)
    able = run.our_model and view.of_run(run).stored and other_cuts.is_ready(run, row)
    return dict(sorted(((memo.continuations(run, row) if able else {}) | {len(scored.history): scored}).items()))


def _offer_cuts(view: View, run: Run, row: int) -> None:
    if not (run.our_model and view.of_run(run).stored):
        st.caption("The cut cannot be moved without the run's model and dataset.")
    elif st.button("Move the cut", help=f"Trains the model again, and forecasts {other_cuts.trips_a_fit(run)} trips."):
        jobs.start(f"Other cuts for {titles.short_title(run)}", other_cuts.cuts_job, run=run.id, row=row)


def _play() -> None:
    """Streamlit sets a fragment's timer only when the page around it runs."""
    st.session_state["playing"] = "starting" if not st.session_state.get("playing") else None
    st.rerun()


def _advance(name: str, options: Sequence[int]) -> None:
    """From the start, unless the trip was paused on its way."""
    now = address.state().get("seen") if name == "seen" else address.state().get("step")
    later = [option for option in options if now and option > now]
    if st.session_state["playing"] == "on" and not later:
        st.session_state["playing"] = None
        st.rerun()
    st.session_state["playing"] = "on"
    place = (later or options)[0]
    address.pick(seen=place if name == "seen" else None, step=place if name == "step" else None)


def continuation(view: View, runs: Sequence[Run], row: int) -> None:
    st.fragment(_continuation, run_every=_FRAME_S if st.session_state.get("playing") else None)(view, runs, row)


@widgets.explained()
def _continuation(view: View, runs: Sequence[Run], row: int) -> None:
    run, journeys, cuts = runs[0], memo.journeys(runs[0]), _cuts(view, runs[0], row)
    scored, trip_id, playing = journeys.continuation(row), journeys.trips["id"][row], st.session_state.get("playing")
    seen, movable = len(scored.history), len(cuts) > 1
    if playing:
        _advance(*(("seen", list(cuts)) if movable else ("step", range(1, len(scored.prediction) + 1))))
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if movable:
            about = f"Move the cut. The run is scored on {seen}."
            seen = address.choice(st.select_slider, "Cells seen", "seen", list(cuts), seen, ["step"], help=about)
        else:
            address.check("seen", address.state().get("seen") == seen, "the cut, in cells seen", seen)
            _offer_cuts(view, run, row)
        trip, step = cuts[seen], 1
        if len(steps := range(1, len(trip.prediction) + 1)) > 1:
            usual = trip.first_miss if trip is cuts[len(scored.history)] else 1
            step = address.choice(st.select_slider, "Step", "step", steps, usual)
        if st.button("Pause" if playing else "Play", icon=f":material/{'pause' if playing else 'play_arrow'}:"):
            _play()
        whole = address.switch("Whole trip", "whole")
    at_own_cut = seen == len(scored.history)
    shown = named(runs if at_own_cut else runs[:1])
    trips = {name: memo.journeys(each).continuation(row) if at_own_cut else trip for name, each in shown.items()}
    st.markdown(f"**Trip {escape_markdown(trip_id)}.** {_step_in_words(trip, step, run.directions or [])}")
    title, track = f"Trip {trip_id}, {run.title}", _track(view, run, trip_id)
    picture = trip_maps.continuation_map(title, trips, step, track, maps.ink(), whole or not at_own_cut, scored)
    maps.show(picture, view.name, "trip", MAP_SHARE, 400)
    if np.isfinite(chances := trip.probabilities[step - 1]).all():
        moves = (trip.move_to(cells[step - 1], step) for cells in (trip.prediction, trip.truth))
        st.html(score_charts.chances(chances, run.directions or [], *moves))
    if not at_own_cut:
        st.caption(f"Scores, and any other runs, are shown at the run's own cut of {len(scored.history)} cells.")
    else:
        columns = {"steps": "Steps", "accuracy": "Accuracy (%)", "error": "Mean distance (m)", "dtw": "DTW (m)"}
        _trip_scores(shown, row, columns)
    _futures(view, run, trip)


def _futures(view: View, run: Run, trip: Continuation) -> None:
    if trip.futures and np.isfinite(trip.futures[0][1]):
        chances = ", ".join(f"{100 * chance:.2g}%" for _, chance in trip.futures)
        st.caption(f"The probabilities of the {len(trip.futures)} futures, each as a whole path: {chances}.")
    elif run.our_model and "futures" in run.our_model.options and view.of_run(run).stored:
        about = "Runs this model again on half of each trip, with five futures."
        if st.button("See where the road forks", icon=":material/alt_route:", help=about):
            run_form.start(run.request().but(history=0.5, futures=5))


def duration(view: View, runs: Sequence[Run], row: int) -> None:
    run, journeys = runs[0], memo.journeys(runs[0])
    trip_id = journeys.trips["id"][row]
    st.markdown(f"**Trip {escape_markdown(trip_id)}**")
    picture = trip_maps.path_map(
        f"Trip {trip_id}, {run.title}", journeys.path(row), _track(view, run, trip_id), maps.ink()
    )
    maps.show(picture, view.name, "trip", MAP_SHARE, 420)
    _trip_scores(named(runs), row, {"truth": "True (s)", "prediction": "Predicted (s)", "error": "Error (s)"})
