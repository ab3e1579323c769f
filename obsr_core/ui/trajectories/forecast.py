"""One test trip on the Trajectories page: its forecast, at any cut and step."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.embedders.store import find_stored
from obsr_core.grid.directions import in_words
from obsr_core.mapping import other_cuts
from obsr_core.results import titles
from obsr_core.results.trip_errors import Continuation
from obsr_core.runs.store import Run
from obsr_core.scoring import names
from obsr_core.ui.shared import address, jobs, maps, memo, playing, run_form, scores, widgets
from obsr_core.ui.shared.layout import Stage
from obsr_core.ui.shared.view import View
from obsr_core.viz import score_charts, trip_maps


def named(runs: Sequence[Run]) -> dict[str, Run]:
    labels = widgets.told_apart({run.id: titles.short_title(run) for run in runs})
    return {labels[run.id]: run for run in runs}


def _track(view: View, run: Run, trip: str) -> np.ndarray | None:
    return memo.trip_track(view.dataset, trip) if view.of_run(run).stored else None


def step_in_words(trip: Continuation, step: int, directions: Sequence[str]) -> str:
    predicted, true = (trip.move_to(cells[step - 1], step) for cells in (trip.prediction, trip.truth))
    chances = trip.probabilities[step - 1]

    def move(direction: int | None) -> str:
        if direction is None:
            return "to a cell that is no neighbour"
        chance = f" ({chances[direction]:.0%})" if np.isfinite(chances[direction]) else ""
        return in_words(directions[direction]) + chance

    if predicted is not None and predicted == true:
        return f"Step {step}: the model went {move(predicted)}, and reached the true cell."
    if step != trip.first_miss:
        return f"Step {step}: the model went {move(predicted)}, on from its own earlier steps."
    miss = f"Step {step} is the first miss: the model went {move(predicted)}, but the trip went {move(true)}."
    if predicted is not None and true is not None and chances[true] > chances[predicted]:
        return f"{miss} The model picks the best whole path, which need not take the likeliest move at each step."
    return miss


def _cuts(view: View, run: Run, row: int) -> dict[int, Continuation]:
    """The run's own cut and, where its model can be asked again, the others."""
    scored = memo.journeys(run).continuation(row)
    able = _can_run_again(view, run) and other_cuts.is_ready(run, row)
    return dict(sorted(((memo.continuations(run, row) if able else {}) | {len(scored.history): scored}).items()))


def _choose_cut(view: View, run: Run, row: int, cuts: Mapping[int, Continuation], scored: int) -> int:
    """Return how many of the trip's cells the model is shown."""
    if len(cuts) > 1:
        about = f"The run is scored on {scored}."
        return address.choice(st.select_slider, "Cells seen", "seen", list(cuts), scored, ["step"], help=about)
    address.check("seen", address.state().get("seen") == scored, "the cut, in cells seen", scored)
    about = f"Trains the model again, and forecasts {other_cuts.trips_a_fit(run)} trips from each of their cells."
    if not _can_run_again(view, run):
        st.caption("To forecast from another point, this workspace needs the run's model, dataset and embedding.")
    elif st.button("Forecast from another point", help=about):
        jobs.start(f"Other cuts for {titles.short_title(run)}", other_cuts.cuts_job, run=run.id, row=row)
    return scored


def _can_run_again(view: View, run: Run) -> bool:
    has_vectors = all(find_stored(part.embedding) for part in run.parts if part.embedding)
    return bool(run.our_model and view.of_run(run).stored and has_vectors)


def continuation(view: View, runs: Sequence[Run], row: int, stage: Stage) -> None:
    run, journeys = runs[0], memo.journeys(runs[0])
    scored, trip_id = journeys.continuation(row), journeys.trips["id"][row]
    cuts = _cuts(view, run, row)
    answer = st.container(gap="xsmall")
    with st.expander("More about this trip"):
        seen = _choose_cut(view, run, row, cuts, len(scored.history))
        whole = address.switch("Whole trip", "whole")
        at_own_cut = seen == len(scored.history)
        shown = named(runs if at_own_cut else runs[:1])
        if at_own_cut:
            _trip_scores(shown, row, {"accuracy": ("Cells right", "{:.0f}%".format), "error": ("Off by", _metres)})
        else:
            st.caption(f"Scores, and any other runs, are shown at the run's own cut of {len(scored.history)} cells.")
    trip = cuts[seen]
    steps = range(1, len(trip.prediction) + 1)
    with answer:
        step = playing.slider("Step", "step", steps, trip.first_miss if at_own_cut else 1) if len(steps) > 1 else 1
        st.markdown(step_in_words(trip, step, run.directions or []))
        if np.isfinite(chances := trip.probabilities[step - 1]).all():
            moves = (trip.move_to(cells[step - 1], step) for cells in (trip.prediction, trip.truth))
            st.html(score_charts.chances(chances, run.directions or [], *moves))
        _futures(view, run, trip, trip_id)
    trips = {name: memo.journeys(each).continuation(row) if at_own_cut else trip for name, each in shown.items()}
    title, track = f"Trip {trip_id}, {run.title}", _track(view, run, trip_id)
    picture = trip_maps.continuation_map(title, trips, step, track, maps.ink(), whole or not at_own_cut, scored)
    maps.show(picture, stage, view.name, "trip")


def _futures(view: View, run: Run, trip: Continuation, trip_id: str) -> None:
    if trip.futures:
        st.caption("The numbered lines are futures, and #1 is the prediction. The legend has their probabilities.")
    elif run.our_model and "futures" in run.our_model.options and _can_run_again(view, run):
        about = "Runs this model again, with five futures for each trip."
        if st.button("See where the road forks", icon=":material/alt_route:", help=about):
            # With the same cut, the test set is the same, so the trip stays.
            run_form.start(run.request().but(futures=5), trip=trip_id)


def _metres(distance_m: float) -> str:
    return f"{distance_m:,.0f} m"


def _trip_scores(runs: Mapping[str, Run], row: int, columns: Mapping[str, tuple[str, Callable[[float], str]]]) -> None:
    """`columns` has a heading and a way to write it for each of a trip's figures."""
    rows = [
        {"Run": name}
        | {heading: written(memo.journeys(run).trips[column][row]) for column, (heading, written) in columns.items()}
        for name, run in runs.items()
    ]
    widgets.small_table(pd.DataFrame(rows))


def duration(view: View, runs: Sequence[Run], row: int, stage: Stage) -> None:
    run, journeys = runs[0], memo.journeys(runs[0])
    trip = journeys.trips.loc[row]
    title, track = f"Trip {trip['id']}, {run.title}", _track(view, run, trip["id"])
    maps.show(trip_maps.path_map(title, journeys.path(row), track, maps.ink()), stage, view.name, "trip")
    st.markdown(f"It took **{names.duration(trip['truth'])}**.")
    _trip_scores(named(runs), row, {"prediction": ("Predicted", names.duration), "error": ("Off by", names.duration)})
    scores.about(run, names.duration(journeys.trips["truth"].mean()))
