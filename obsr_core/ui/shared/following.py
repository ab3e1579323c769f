"""The sidebar starts from the run that the page shows, so that the two agree until the user changes something."""

from typing import Any

from obsr_core.datasets.conditions import conditions_in
from obsr_core.options.runs import VARIANTS
from obsr_core.runs.store import Run
from obsr_core.tasks.registry import choose_task
from obsr_core.ui.shared import address, run_form
from obsr_core.ui.shared.state import FORM, name_in_link
from obsr_core.ui.shared.view import View

_LETTERS = 6


def follow_shown_run(view: View, page: str) -> None:
    """Copy the run's choices into the link, unless that has choices which were copied from no other run."""
    run = view.shown_run if page == view.result_page else None
    if run is None or run.our_model is None or view.of_run(run).stored is None:
        return
    now = address.state()
    is_users_own = "like" not in now and any(name in now for name in FORM if name != "task")
    if now.get("like") != run.id[:_LETTERS] and not is_users_own:
        address.put_all(dict.fromkeys(FORM) | _choices(run, view) | {"like": run.id[:_LETTERS]})


def _choices(run: Run, view: View) -> dict[str, Any]:
    """Return those that the form offers, and that are not its defaults."""
    choices: dict[str, Any] = {"model": run.model, "seed": run.seed or None}
    if run.task != choose_task(view.dataset).name:
        choices["task"] = run.task
    splits = run_form.splits_on_offer(view, run.task_spec)
    if run.split in list(splits)[1:]:
        choices["split"] = run.split
    if len(run.parts) == 1:
        (part,) = run.parts
        embedder = run_form.in_link(view, part.embedding or part.label)
        choices["embedder"] = embedder if embedder in run_form.embedder_titles(view) else None
        choices["transform"] = None if part.has_usual_transform else part.transform
        choices["tags"] = None if run.tags == view.dataset.entry.tags else run.tags
    for name, option in VARIANTS.items():
        value = getattr(run, name)
        if option.title and value not in (None, run.our_model and run.our_model.defaults.get(name)):
            choices[name_in_link(name)] = _in_link(view, name, value)
    return choices


def _in_link(view: View, name: str, value: Any) -> Any:
    if name == "where":
        return [f"{column}={text}" for column, text in conditions_in(view.dataset, value)]
    if name == "columns":
        return value.split(",")
    if VARIANTS[name].value_type is float:
        return max(round(100 * value), 1)
    return value
