"""The sidebar's choices for a run, and the buttons that start one."""

from __future__ import annotations

from collections.abc import Collection

import streamlit as st

from obsr_core.datasets.store import Dataset
from obsr_core.embedders import registry
from obsr_core.embedders.base import Needs
from obsr_core.embedders.identity import TRANSFORMS
from obsr_core.embedders.store import Stored, stored_for
from obsr_core.errors import ObsrError
from obsr_core.features.store import usable_features
from obsr_core.features.tags import TAG_SETS
from obsr_core.models.base import Model
from obsr_core.models.registry import models_for
from obsr_core.options.applying import HasOptions, applicable, defaults_of
from obsr_core.options.runs import MOST_SEED, VARIANTS
from obsr_core.runs import running
from obsr_core.runs.choices import resolve, setting_of
from obsr_core.runs.request import Request
from obsr_core.tasks.base import Task
from obsr_core.tasks.registry import tasks_of
from obsr_core.tasks.setting_up import cautions
from obsr_core.ui.shared import address, jobs, option_controls
from obsr_core.ui.shared.view import View, dataset_title, link
from obsr_core.viz.boards import escape_markdown

OWN = "own:"
# Options that stand beside the model, and not under "More settings".
_ESSENTIAL = ("columns",)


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
            clears=["model", "epochs"],
            key=key,
            format_func=lambda n: tasks[n].title,
        )
    ]


def task_on_show(dataset: Dataset) -> Task:
    tasks = tasks_of(dataset)
    return tasks.get(address.state().get("task") or "", next(iter(tasks.values())))


def choose_split(view: View, prefix: str = "") -> Request:
    """Return the request for the chosen split. A page that shows this beside the sidebar gives its copy a prefix."""
    task = task_on_show(view.dataset)
    splits = task.splits(view.dataset)
    help_text = "\n\n".join(f"**{name}**: {split.summary}" for name, split in splits.items())
    split = address.choice(st.selectbox, "Split", "split", list(splits), key=f"{prefix}split", help=help_text)
    seed = address.whole_number("Seed", "seed", 0, 0, MOST_SEED, key=f"{prefix}seed")
    return view.request(task=task.name, split=split, seed=seed)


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
    for caution in cautions(view.dataset, setting_of(view.request(), view.dataset)):
        st.warning(escape_markdown(caution))


def embedder_titles(view: View) -> dict[str, str]:
    """Those of ours that the dataset allows, the plug-ins, and the embeddings that were brought for it."""
    has_map = usable_features(view.name) is not None
    titles = {name: kind.title for name, kind in registry.BUILT_IN.items() if has_map or kind.needs == Needs.NOTHING}
    titles |= {name: name for name in registry.plug_ins()}
    for own in map(Stored, stored_for(view.name)):
        titles[OWN + own.key] = f"{own.identity.title()} (yours, res. {own.resolution}, {own.key[:4]})"
    return titles


def in_link(view: View, embedder: str) -> str:
    return embedder if embedder in embedder_titles(view) else OWN + embedder


def choose_embedder(view: View, key: str = "embedder") -> str:
    """An embedder's name, or the key of a stored embedding."""
    titles = embedder_titles(view)
    name = address.choice(
        st.selectbox,
        "Embedder",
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
    )
    return name.removeprefix(OWN)


def counts_tags(*embedders: str) -> bool:
    return any(registry.BUILT_IN[name].needs != Needs.NOTHING for name in embedders if name in registry.BUILT_IN)


def choose_tags(dataset: Dataset, key: str = "tags") -> str:
    about = "The OpenStreetMap tags to count. hex2vec is the paper's list; wide adds roads, rails and all values."
    return address.choice(st.selectbox, "Tag set", "tags", TAG_SETS, dataset.entry.tags, key=key, help=about)


def _choose_transform(embedder: str) -> str:
    usual = registry.BUILT_IN[embedder].usual_transform if embedder in registry.BUILT_IN else "none"
    about = "Applied to the vectors before they are scaled. log1p suits counts."
    return address.choice(st.selectbox, "Transform", "transform", TRANSFORMS, usual, help=about)


def start(request: Request) -> None:
    title = f"{resolve(request).model.title} on {dataset_title(request.dataset)}"
    jobs.start(title, running.run_job, **request.fields())


def first_result_button(view: View) -> None:
    """The quickest baseline of the dataset's kind."""
    if st.button(f"Run the {'Markov' if view.has_trips else 'MLP'} baseline", type="primary", icon=":material/bolt:"):
        model = "markov" if view.has_trips else "mlp"
        start(view.request(model=model))


def show(view: View) -> None:
    if view.stored is None:
        link("Data", "Bring the data in to run on it")
        return
    task = choose_task(view.dataset)
    models = models_for(task)
    name = address.choice(
        st.selectbox,
        "Model",
        "model",
        list(models),
        task.default_model,
        format_func=lambda name: f"{models[name].title} (floor)" if name in task.floors else models[name].title,
        help="\n\n".join(f"**{model.title}**: {model.summary}" for model in models.values()),
    )
    # Only what the model uses is offered, so nothing is ignored.
    embedder = choose_embedder(view) if models[name].needs_embedding else None
    if embedder and not usable_features(view.name):
        link("Data", "Add map features for more", icon="add", tab="Map features")
    essentials = st.container()
    with st.expander("More settings"):
        request = choose_split(view)
        with essentials:
            request = choose_variants(view, request, among=_ESSENTIAL)
        request = choose_variants(view, request, [models[name]], [each for each in VARIANTS if each not in _ESSENTIAL])
        request = request.but(model=name, embedder=embedder)
        if embedder and counts_tags(embedder):
            request = request.but(tags=choose_tags(view.dataset))
        if embedder:
            request = request.but(transform=_choose_transform(embedder))
    try:
        resolve(request)
    except ObsrError as error:
        st.button("Run", disabled=True, width="stretch")
        st.warning(escape_markdown(error))
        return
    if st.button("Run", type="primary", width="stretch"):
        start(request)
