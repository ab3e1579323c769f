"""The sidebar's choices for a run, and the buttons that start one."""

from __future__ import annotations

from typing import Any

import streamlit as st

from obsr_core.datasets.cuts import PAPER_HISTORY
from obsr_core.datasets.items import BLOCK_LEVELS
from obsr_core.datasets.other_targets import stored_columns
from obsr_core.datasets.store import Dataset
from obsr_core.datasets.trip_groups import has_legs
from obsr_core.embedders import registry
from obsr_core.embedders.base import Needs
from obsr_core.embedders.identity import TRANSFORMS
from obsr_core.embedders.store import Stored, stored_for
from obsr_core.errors import ObsrError
from obsr_core.features.store import usable_features
from obsr_core.features.tags import TAG_SETS
from obsr_core.models.registry import models_for
from obsr_core.runs import running
from obsr_core.runs.choices import resolve, setting_of
from obsr_core.runs.request import MOST_EPOCHS, MOST_FOLDS, MOST_FUTURES, MOST_SEED, Request
from obsr_core.splits.registry import SPLITS, splits_of
from obsr_core.tasks.base import Task
from obsr_core.tasks.posing import cautions
from obsr_core.tasks.registry import tasks_of
from obsr_core.ui.shared import address, jobs
from obsr_core.ui.shared.view import View, dataset_title, link
from obsr_core.viz.boards import escape_markdown

OWN = "own:"


def choose_task(dataset: Dataset, key: str = "task") -> Task:
    if len(tasks := tasks_of(dataset)) == 1:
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
    """A page that shows these beside the sidebar gives its copies a prefix."""
    splits = splits_of(view.dataset)
    help_text = "\n\n".join(f"**{name}**: {split.summary}" for name, split in splits.items())
    split = address.choice(st.selectbox, "Split", "split", list(splits), key=f"{prefix}split", help=help_text)
    seed = address.whole_number("Seed", "seed", 0, 0, MOST_SEED, key=f"{prefix}seed") or 0
    levels = None
    if splits[split].takes_block_levels:
        about = "How many resolutions coarser a block is than a cell."
        levels = address.whole_number("Block size", "levels", BLOCK_LEVELS, 1, 4, key=f"{prefix}levels", help=about)
    group = _choose_group(view.dataset, prefix) if splits[split].takes_group else None
    task = task_on_show(view.dataset).name
    return view.request(task=task, split=split, seed=seed, block_levels=levels, group=group)


def _choose_group(dataset: Dataset, prefix: str) -> str | None:
    options = [*([""] if has_legs(dataset) else []), *stored_columns(dataset)]
    about = "Trips with one value of this column stay on one side."
    settings: dict[str, Any] = {"key": f"{prefix}group", "format_func": lambda name: name or "Recording", "help": about}
    return address.choice(st.selectbox, "Group", "group", options, **settings) or None


def choose_protocol(request: Request, task: Task, prefix: str = "", several: bool = True) -> Request:
    """How much of a trip is seen, where it is cut and, with `several`, how many futures are asked for."""
    if not task.continues_trips:
        return request
    paper = round(100 * PAPER_HISTORY)
    seen = address.whole_number("Share of a trip seen (%)", "history", paper, 1, 99, key=f"{prefix}history") or paper
    titles = {"paper": "The paper's", "observed": "At a real fix"}
    about = "The paper fills gaps first, so a history can end on a cell that was drawn towards the future."
    cut = address.choice(
        st.selectbox, "Cut", "cut", list(titles), key=f"{prefix}cut", format_func=titles.get, help=about
    )
    futures = (
        address.whole_number("Futures", "futures", 1, 1, MOST_FUTURES, key=f"{prefix}futures") if several else None
    )
    return request.but(history=seen / 100, cut=cut, futures=futures)


def choose_folds(request: Request, prefix: str = "") -> Request:
    """Offered where the request's split can be folded."""
    if not SPLITS[request.split or ""].foldable:
        return request
    about = "Each part is tested in turn, so everything gets a prediction. It takes that many times as long."
    settings = {"key": f"{prefix}folds", "placeholder": "None", "help": about}
    return request.but(folds=address.whole_number("Folds", "folds", None, 2, MOST_FOLDS, **settings))


def choose_label_share(request: Request, prefix: str = "") -> Request:
    about = "The model learns from this share of the training side. The test side stays whole."
    settings = {"key": f"{prefix}labels", "placeholder": "All", "help": about}
    percent = address.whole_number("Share of the labels (%)", "labels", None, 1, 100, **settings)
    return request.but(train_fraction=percent / 100 if percent else None)


def choose_empty(request: Request, task: Task, prefix: str = "") -> Request:
    """Offered for counts, under the splits that can take the zeros."""
    if not (task.scaled and SPLITS[request.split or ""].foldable):
        return request
    titles = {"skip": "Left out", "zero": "Zeros"}
    about = "Whether cells of the study area without any point are trained on and scored. The paper leaves them out."
    settings: dict[str, Any] = {"key": f"{prefix}empty", "format_func": titles.get, "help": about}
    return request.but(empty=address.choice(st.selectbox, "Empty cells", "empty", list(titles), **settings))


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
    jobs.start(title, running.run_job, **request.model_dump())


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
    with st.expander("More settings"):
        request = choose_label_share(choose_folds(choose_split(view))).but(model=name, embedder=embedder)
        request = choose_protocol(choose_empty(request, task), task, several=models[name].has_chances)
        if embedder and counts_tags(embedder):
            request = request.but(tags=choose_tags(view.dataset))
        if embedder:
            request = request.but(transform=_choose_transform(embedder))
        if usual := models[name].epochs:
            request = request.but(epochs=address.whole_number("Epochs", "epochs", usual, 1, MOST_EPOCHS))
        if view.has_trips:
            cap = address.whole_number("Most training trips", "max_trips", None, 10, 10**9, placeholder="All")
            request = request.but(max_trips=cap)
    try:
        resolve(request)
    except ObsrError as error:
        st.button("Run", disabled=True, width="stretch")
        st.warning(escape_markdown(error))
        return
    if st.button("Run", type="primary", width="stretch"):
        start(request)
