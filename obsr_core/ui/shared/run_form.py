"""The sidebar's choices for a run, and the buttons that start one."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import streamlit as st

from obsr_core.datasets.store import Dataset
from obsr_core.embedders import registry
from obsr_core.embedders.base import Needs
from obsr_core.embedders.identity import TRANSFORMS
from obsr_core.embedders.store import Stored, stored_for
from obsr_core.errors import ObsrError
from obsr_core.features.store import usable_features
from obsr_core.features.tags import TAG_SETS
from obsr_core.grid.sizes import cell_width
from obsr_core.models.base import Model
from obsr_core.models.registry import models_for
from obsr_core.options.applying import HasOptions, applicable, defaults_of
from obsr_core.options.runs import MOST_SEED, VARIANTS
from obsr_core.runs import running
from obsr_core.runs.choices import resolve, setting_of
from obsr_core.runs.request import Request
from obsr_core.splits.base import Split
from obsr_core.tasks.base import Task
from obsr_core.tasks.registry import tasks_of
from obsr_core.tasks.setting_up import cautions
from obsr_core.ui.shared import address, jobs, messages, option_controls, widgets
from obsr_core.ui.shared.state import FORM
from obsr_core.ui.shared.view import View, dataset_title, link
from obsr_core.viz import glossary
from obsr_core.viz.boards import escape_markdown

OWN = "own:"
_KEPT_WITH_ANOTHER_TASK = ("task", "like", "embedder", "seed", "where")


def choose_task(dataset: Dataset, key: str = "task") -> Task:
    tasks = tasks_of(dataset)
    if len(tasks) == 1:
        return task_on_show(dataset)
    return tasks[
        address.choice(
            st.selectbox,
            "Task",
            "task",
            list(tasks),
            clears=["table", *(name for name in FORM if name not in _KEPT_WITH_ANOTHER_TASK)],
            key=key,
            format_func=lambda n: tasks[n].title,
        )
    ]


def task_on_show(dataset: Dataset) -> Task:
    tasks = tasks_of(dataset)
    return tasks.get(address.state().get("task") or "", next(iter(tasks.values())))


def splits_on_offer(view: View, task: Task) -> dict[str, Split[Any]]:
    splits = task.splits(view.dataset)
    return {name: split for name, split in splits.items() if split.is_here(view.dataset, view.resolution, task.name)}


def choose_split(view: View, prefix: str = "", **settings: Any) -> Request:
    """Return the request for the chosen split. A page that shows this beside the sidebar gives its copy a prefix."""
    task = task_on_show(view.dataset)
    splits = splits_on_offer(view, task)
    titles = {name: f"{(split.title or name).capitalize()} ({name})" for name, split in splits.items()}
    about = "\n\n".join(f"**{titles[name]}**: {split.summary}" for name, split in splits.items())
    settings |= {"key": f"{prefix}split", "help": about, "format_func": titles.get}
    return view.request(
        task=task.name, split=address.choice(st.selectbox, "Test set", "split", list(splits), **settings)
    )


def choose_seed(request: Request, prefix: str = "") -> Request:
    about = glossary.TERMS["Seed"]
    return request.but(seed=address.whole_number("Seed", "seed", 0, 0, MOST_SEED, key=f"{prefix}seed", help=about))


def choose_variants(
    view: View, request: Request, models: Collection[Model] = (), among: Collection[str] = VARIANTS, prefix: str = ""
) -> Request:
    """Return the request with those options that its task, its split or one of the models heeds."""
    task = task_on_show(view.dataset)
    parts: list[HasOptions] = [task, task.splits(view.dataset)[request.given["split"]]]
    # Several models each keep their own default.
    defaults = defaults_of([*parts, *models] if len(models) == 1 else parts)
    for name in applicable([*parts, *models]):
        option = VARIANTS[name]
        if option.title and name in among:
            value = option_controls.show(option, defaults.get(name, option.default), view.dataset, prefix)
            request = request.but(**{name: value})
    return request


def show_cautions(view: View) -> None:
    """Such as a resolution that is finer than the measurement."""
    messages.warn(*cautions(view.dataset, setting_of(view.request(), view.dataset)))


def embedder_titles(view: View) -> dict[str, str]:
    """Those of ours that the dataset allows, the plug-ins, and the embeddings that were brought for it."""
    has_map = usable_features(view.name) is not None
    titles = {name: kind.title for name, kind in registry.BUILT_IN.items() if has_map or kind.needs == Needs.NOTHING}
    titles |= {name: name for name in registry.plug_ins()}
    for record in stored_for(view.name):
        own = Stored(record)
        titles[OWN + own.key] = f"{own.identity.title()} (yours, {cell_width(record['resolution'])} cells)"
    return widgets.told_apart(titles)


def in_link(view: View, embedder: str) -> str:
    return embedder if embedder in embedder_titles(view) else OWN + embedder


def choose_embedder(view: View, key: str = "embedder", **settings: Any) -> str:
    """An embedder's name, or the key of a stored embedding."""
    titles = embedder_titles(view)
    name = address.choice(
        st.selectbox,
        "Embedding",
        "embedder",
        list(titles),
        "count" if usable_features(view.name) else "location",
        clears=["transform", "box"],
        key=key,
        format_func=titles.get,
        help="\n\n".join(
            f"**{escape_markdown(titles[name])}**: {text}"
            for name, text in registry.summaries().items()
            if name in titles
        ),
        **settings,
    )
    return name.removeprefix(OWN)


def counts_tags(*embedders: str) -> bool:
    return any(registry.BUILT_IN[name].needs != Needs.NOTHING for name in embedders if name in registry.BUILT_IN)


def choose_tags(dataset: Dataset, key: str = "tags") -> str:
    about = "Which map features are counted. The OBSR paper's list leaves out roads and rails."
    titles = {"hex2vec": "The OBSR paper's tags", "wide": "All tags"}
    return address.choice(
        st.selectbox, "Tag set", "tags", TAG_SETS, dataset.entry.tags, key=key, help=about, format_func=titles.get
    )


def _choose_transform(embedder: str) -> str:
    usual = registry.BUILT_IN[embedder].usual_transform if embedder in registry.BUILT_IN else "none"
    about = "Applied to the vectors before they are scaled. log1p suits counts."
    return address.choice(st.selectbox, "Transform", "transform", TRANSFORMS, usual, help=about)


def start(request: Request, **then: Any) -> None:
    """Start a run that the sidebar does not describe. `then` is what its link shows."""
    address.put(FORM if address.state().get("run") else ())
    _start(request, then)


def _start(request: Request, then: dict[str, Any]) -> None:
    title = f"{resolve(request).model.title} on {dataset_title(request.dataset)}"
    jobs.start(title, running.run_job, then, **request.fields())


def show(view: View) -> None:
    if view.stored is None:
        link("Data", "Bring the data in to run on it")
        return
    st.subheader(
        "Next run", anchor=False, help="What the button Run will train and score. The page shows it when it ends."
    )
    task = choose_task(view.dataset)
    models = models_for(task)
    name = address.choice(
        st.selectbox,
        "Model",
        "model",
        list(models),
        task.default_model,
        format_func=lambda name: f"{models[name].title} (baseline)" if name in task.floors else models[name].title,
        help="\n\n".join(f"**{model.title}**: {model.summary}" for model in models.values()),
    )
    # Only what the model uses is offered, so nothing is ignored.
    embedder = choose_embedder(view) if models[name].needs_embedding else None
    if embedder and not usable_features(view.name):
        link("Data", "Add embeddings of the map", icon="add", tab="Map features")
    essentials = st.container()
    with st.expander("More settings"):
        request = choose_seed(choose_split(view))
        with essentials:
            request = choose_variants(view, request, among=task.essentials)
        others = [each for each in VARIANTS if each not in task.essentials]
        request = choose_variants(view, request, [models[name]], others).but(model=name, embedder=embedder)
        if embedder and counts_tags(embedder):
            request = request.but(tags=choose_tags(view.dataset))
        if embedder:
            request = request.but(transform=_choose_transform(embedder))
    try:
        resolve(request)
    except ObsrError as error:
        messages.warn(str(error))
        st.button("Run", disabled=True, width="stretch", key="start-run")
        return
    if st.button("Run", width="stretch", key="start-run"):
        # The form is now the user's own, so the result will not overwrite what they change meanwhile.
        address.put(like=None, model=name)
        _start(request, {})
