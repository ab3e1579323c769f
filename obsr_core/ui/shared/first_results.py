"""The one click from a dataset to a result that fills the map."""

import streamlit as st

from obsr_core.mapping import cached_maps
from obsr_core.tasks.base import Predicts, Task
from obsr_core.ui.shared import address, jobs, run_form
from obsr_core.ui.shared.state import FORM
from obsr_core.ui.shared.view import View, dataset_title

_ICON = ":material/bolt:"
_ACTIONS = {
    Predicts.PATH: "Forecast where the trips go",
    Predicts.DURATION: "Predict how long the trips take",
    Predicts.EVENTS: "Forecast the hot spots",
}


def button(view: View, strongest: bool = False) -> None:
    """The quickest result of the sidebar's task. The `strongest` map takes longer."""
    task = run_form.task_on_show(view.dataset)
    if task.predicts in _ACTIONS:
        if st.button(_ACTIONS[task.predicts], type="primary", icon=_ICON):
            _start_run(view, task)
    elif task.asked_as or task.no_map:
        if st.button("Run a first model", type="primary", icon=_ICON):
            _start_run(view, task)
    elif st.button("Map the whole city", type="primary", icon=_ICON, help="Predicts every cell, with or without data."):
        job = cached_maps.first_map_job if strongest else cached_maps.quick_map_job
        choices = {"target": view.target, "resolution": view.resolution, "city": view.city}
        address.put(FORM)
        jobs.start(f"Map of {dataset_title(view.name)}", job, {}, dataset=view.name, **choices)


def _start_run(view: View, task: Task) -> None:
    """It heeds the choices that the sidebar has in view."""
    link = address.current()
    chosen = {
        name: link[name] if name in ("where", "columns") else link[name][0] for name in task.essentials if name in link
    }
    address.put([name for name in FORM if name != "task"])
    run_form.start(view.request(task=task.name, **task.quickest, **chosen))
