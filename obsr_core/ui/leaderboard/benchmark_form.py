"""The form that starts a benchmark."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

import streamlit as st

from obsr_core.benchmarks.entrants import entrants_of
from obsr_core.benchmarks.recipes import MOST_REPLICATES, EmbeddingFile, Recipe, recipe_of
from obsr_core.benchmarks.suites import SUITES
from obsr_core.datasets.store import ready_names
from obsr_core.embedders import registry
from obsr_core.embedders.store import Stored, find_stored, stored_for
from obsr_core.features.store import usable_features
from obsr_core.grid.sizes import cell_width
from obsr_core.ingest.cityrep import PREFIX
from obsr_core.models.registry import MODELS
from obsr_core.options.runs import MOST_FOLDS
from obsr_core.scoring.names import title as metric_title
from obsr_core.tasks.registry import TASKS
from obsr_core.ui.leaderboard import benchmark_list
from obsr_core.ui.shared import embedding_form, run_form, uploads
from obsr_core.ui.shared.view import View, dataset_title, link
from obsr_core.ui.shared.widgets import explained
from obsr_core.viz.boards import escape_markdown

_CHOSEN = "datasets"
_PROTOCOLS = {"": "Five folds, at random and by area", "cityrep": "CityRep's, beside its published scores"}
_SHARES = (0.01, 0.05, 0.1, 0.25, 0.5)


def show(view: View) -> None:
    ready = ready_names()
    own_side, other_side = st.columns(2, border=True)
    with own_side:
        brought = embedding_form.show("benchmark", several=True)
        earlier = _choose_earlier(ready)
    with other_side:
        embedders = _choose_embedders()
        data, names = _choose_data(view, ready)
        scoring = _choose_scoring(names)
        _warn_of_missing_maps(embedders, names)
    with st.expander("More settings: seeds, model, folds, less data and transfer"):
        seeds_name, of_method = _choose_method_tests(len(brought.sources), embedders)
        rare = _choose_rare(ready) | of_method | scoring
    has_entrant = bool(brought.sources or earlier or embedders)
    with st.container(horizontal=True, vertical_alignment="center"):
        asked = st.button("Start the benchmark", type="primary", disabled=not (has_entrant and names))
        if not has_entrant:
            st.caption("Bring an embedding, or choose one of ours.")
        elif not (brought.sources or earlier):
            st.caption("Without an embedding of yours, it tests the rivals alone.")
    if not asked:
        return
    with explained():
        with st.spinner("Reading the embedding"):
            # Before anything new is kept, which clears away what has not been used for long.
            for embedding in earlier:
                uploads.remember(embedding)
            new = brought.keep()
            recipe = recipe_of({"embeddings": _named(new, earlier, seeds_name), "embedders": embedders, **data, **rare})
            # A file that cannot be read is refused here, while the form still holds it.
            entrants_of(recipe)
            for embedding in new:
                uploads.remember(embedding)
        benchmark_list.start(recipe)


def _choose_method_tests(file_count: int, rivals: list[str]) -> tuple[str, dict[str, Any]]:
    """Return the name under which the new files are seeds of one method, if any, and fields of a recipe."""
    of_files, of_ours, of_gain = st.columns(3)
    name = of_files.text_input(
        "Your files are seeds of one method, named",
        key="benchmark-method",
        placeholder="No: each is judged by itself",
        disabled=file_count < 2,
        help="With several seeds, a verdict is about your method, and not about one set of vectors.",
    )
    replicates = of_ours.number_input(
        "Seeds of each trained rival", 1, MOST_REPLICATES, 1, key="benchmark-replicates", help="Such as hex2vec."
    )
    base = of_gain.selectbox(
        "Also test the gain over",
        rivals,
        None,
        key="benchmark-gain-over",
        placeholder="Position only",
        accept_new_options=True,
        help="What each embedding adds to this one. Choose a rival, or type the name of one of your files.",
    )
    return name.strip() if file_count > 1 else "", {"replicates": replicates, "gain_over": base}


def _named(new: list[EmbeddingFile], earlier: list[EmbeddingFile], method: str) -> list[EmbeddingFile]:
    if method:
        return [*(each.model_copy(update={"label": method}) for each in new), *_named_apart([], earlier)]
    return _named_apart(new, earlier)


def _choose_earlier(ready: list[str]) -> list[EmbeddingFile]:
    """Earlier uploads serve any dataset. Vectors that a run has stored cover only its cells."""
    options = uploads.earlier_embeddings()
    for record in (record for name in ready for record in stored_for(name)):
        own = Stored(record)
        places = ", ".join(map(dataset_title, record["datasets"]))
        title = f"{own.identity.title()} (cells of {places}, {cell_width(record['resolution'])}, {own.key[:4]})"
        options[title] = EmbeddingFile(file=own.key)
    if not options:
        return []
    titles = st.multiselect("Or those that you brought before", list(options), key="benchmark-kept", placeholder="None")
    return [options[title] for title in titles]


def _named_apart(new: list[EmbeddingFile], earlier: list[EmbeddingFile]) -> list[EmbeddingFile]:
    """Return them all, with a mark on earlier ones whose name is taken, as by the next version of one embedding."""
    counts = Counter(_name_and_mark(each)[0].lower() for each in [*new, *earlier])
    named = list(new)
    for embedding in earlier:
        name, mark = _name_and_mark(embedding)
        if counts[name.lower()] > 1:
            embedding = embedding.model_copy(update={"label": f"{name}_{mark}"})
        named.append(embedding)
    return named


def _name_and_mark(embedding: EmbeddingFile) -> tuple[str, str]:
    path = Path(embedding.file)
    record = None if path.is_absolute() else find_stored(embedding.file)
    if record:
        return Stored(record).identity.label, embedding.file[:4]
    return path.name.partition(".")[0], path.parent.name[:4]


def _choose_embedders() -> list[str]:
    summaries = registry.summaries()
    about = "\n\n".join(f"**{escape_markdown(name)}**: {text}" for name, text in summaries.items())
    return st.multiselect(
        "**Rivals**", list(summaries), ["location"], key="benchmark-embedders", help=about, placeholder="None"
    )


def _choose_data(view: View, ready: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Fields of a recipe, and those of its datasets that are here."""
    titles = benchmark_list.SUITE_TITLES | {_CHOSEN: "Choose"}
    suite = st.segmented_control(
        "**Datasets**",
        [*SUITES, _CHOSEN],
        default="builtin",
        format_func=lambda name: titles.get(name, name),
        required=True,
        key="benchmark-suite",
    )
    if suite == _CHOSEN:
        chosen = st.multiselect(
            "Chosen datasets",
            ready,
            [view.name] if view.name in ready else [],
            format_func=dataset_title,
            key="benchmark-datasets",
            label_visibility="collapsed",
        )
        return {"datasets": chosen}, chosen
    names = list(dict.fromkeys(case.name for case in SUITES[suite]))
    if here := [name for name in names if name in ready]:
        titles_here = " · ".join(map(dataset_title, here))
        st.caption(escape_markdown(f"{titles_here}. Those that your embedding does not cover are skipped, and listed."))
    if absent := [dataset_title(name) for name in names if name not in ready]:
        st.warning(escape_markdown(f"Not downloaded yet, so they get no scores: {' · '.join(absent)}."))
        link("Data", "Download them on the Data page")
    return {"suite": suite}, here


def _warn_of_missing_maps(embedders: list[str], names: list[str]) -> None:
    asking = [name for name in embedders if run_form.counts_tags(name)]
    if asking and (bare := [dataset_title(name) for name in names if usable_features(name) is None]):
        who, where = ", ".join(asking), " · ".join(bare)
        st.warning(escape_markdown(f"Without map features, these get no score for {who}: {where}."))
        link("Data", "Attach them on the Data page")


def _choose_scoring(names: list[str]) -> dict[str, Any]:
    protocol_side, metric_side = st.columns([3, 2])
    protocol = protocol_side.selectbox(
        "Protocol",
        list(_PROTOCOLS),
        format_func=_PROTOCOLS.__getitem__,
        key="benchmark-protocol",
        help="CityRep's own samples, splits and model put your row among its published ones. It needs its cities.",
    )
    if protocol and not any(name.startswith(PREFIX) for name in names):
        st.warning("CityRep's protocol is for its cities. Choose one under Datasets.")
    metric = metric_side.selectbox(
        "Metric",
        list(dict.fromkeys(metric for task in TASKS.values() for metric in task.main_metrics)),
        None,
        metric_title,
        key="benchmark-metric",
        placeholder="Each task's own",
        help="What verdicts and ranks go by, in the tasks that have it.",
    )
    return {"protocol": protocol or None, "metric": metric}


def _choose_rare(ready: list[str]) -> dict[str, Any]:
    probes = {model.name: model.title for model in MODELS if model.needs_embedding}
    first, second = st.columns(2)
    model = first.selectbox(
        "Model for all embeddings",
        list(probes),
        None,
        probes.__getitem__,
        key="benchmark-model",
        placeholder="Each task's own",
    )
    about = "Each part is tested in turn, and the predictions are scored together."
    folds = second.number_input("Folds", 2, MOST_FOLDS, Recipe().folds, key="benchmark-folds", help=about)
    shares = first.multiselect(
        "Also with a share of the data", _SHARES, format_func="{:.0%}".format, key="benchmark-shares", placeholder="No"
    )
    source = second.selectbox(
        "Also trained on another dataset",
        ready,
        None,
        dataset_title,
        key="benchmark-train-on",
        placeholder="No",
        help="Transfer: the model learns from that dataset's values, which must measure the same thing.",
    )
    return {"model": model, "folds": folds, "train_fraction": sorted(shares), "train_on": source}
