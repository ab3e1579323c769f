"""The form that starts a benchmark."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from obsr_core.benchmarks.entrants import entrants_of
from obsr_core.benchmarks.recipes import EmbeddingFile, Recipe, recipe_of
from obsr_core.benchmarks.suites import SUITES
from obsr_core.datasets.store import ready_names
from obsr_core.embedders import registry
from obsr_core.embedders.store import Stored, stored_for
from obsr_core.features.store import usable_features
from obsr_core.models.registry import MODELS
from obsr_core.runs.request import MOST_FOLDS
from obsr_core.ui import benchmark_list, benchmark_uploads, run_form
from obsr_core.ui.view import View, dataset_title, link
from obsr_core.ui.widgets import explained
from obsr_core.viz.boards import escape_markdown

_CHOSEN = "datasets"
_SHARES = (0.01, 0.05, 0.1, 0.25, 0.5)
_FORMS = (
    "GeoTIFF tiles, or a table with a number column for each dimension. Its rows are H3 cells, positions (lat and "
    "lon), polygons, or the ids of polygons. The file's name becomes its name in the tables."
)
_ON = "A column of both files. Where they name it differently, write both names, as in place=ZCTA5CE20."


def show(view: View, earlier: Sequence[Recipe]) -> None:
    st.subheader("Is your embedding better?", anchor=False)
    st.caption(
        "Every embedding gets the same probe, and is set against its rivals, against position alone and against "
        "guesses that need no embedding. Each dataset has its usual resolution; the sidebar is for single runs."
    )
    ready = ready_names()
    own_side, other_side = st.columns(2, border=True)
    with own_side:
        groups, shapes, on = _choose_files()
        kept = _choose_kept(ready, earlier)
    with other_side:
        embedders = _choose_embedders()
        data, names = _choose_data(view, ready)
        _warn_of_missing_maps(embedders, names)
    rare = _choose_rare(ready)
    has_entrant = bool(groups or kept or embedders)
    with st.container(horizontal=True, vertical_alignment="center"):
        asked = st.button("Start the benchmark", type="primary", disabled=not (has_entrant and names))
        if not has_entrant:
            st.caption("Bring an embedding, or choose one of ours.")
        elif not (groups or kept):
            st.caption("Without an embedding of yours, it compares ours.")
    if not asked:
        return
    with explained():
        with st.spinner("Reading the embedding"):
            benchmark_uploads.clear_unused(earlier)
            outlines = benchmark_uploads.keep(shapes)
            files = [{"file": benchmark_uploads.keep(group), "shapes": outlines, "on": on} for group in groups]
            recipe = recipe_of({"embeddings": [*files, *kept], "embedders": embedders, **data, **rare})
            # A file that cannot be read is refused here, while the form still holds it.
            entrants_of(recipe)
        benchmark_list.start(recipe)


def _choose_files() -> tuple[list[list[UploadedFile]], list[UploadedFile], str | None]:
    """The files of each embedding, the files of their polygons, and the column that joins them."""
    files = st.file_uploader("**Your embedding**", accept_multiple_files=True, key="benchmark-vectors")
    st.caption(_FORMS)
    apart = len(files) > 1 and st.radio(
        "These files are",
        [False, True],
        format_func=lambda apart: "embeddings to compare" if apart else "tiles or parts of one embedding",
        key="benchmark-apart",
    )
    with st.expander("Polygons, for a table that is keyed by their ids"):
        shapes = st.file_uploader("Polygons", accept_multiple_files=True, key="benchmark-shapes")
        on = st.text_input("Column of ids", key="benchmark-on", help=_ON).strip()
    if not files:
        if shapes or on:
            st.warning("Polygons and their ids go with a table of vectors. Upload that above, or they are not used.")
        return [], [], None
    return [[file] for file in files] if apart else [files], shapes, on or None


def _choose_kept(ready: list[str], earlier: Sequence[Recipe]) -> list[EmbeddingFile]:
    """Earlier uploads serve any dataset. Vectors that a run has stored cover only its cells."""
    options: dict[str, tuple[EmbeddingFile, str, str]] = {}
    for each in (each for recipe in earlier for each in recipe.embeddings if benchmark_uploads.is_kept(each.file)):
        name, mark = Path(each.file).name, Path(each.file).parent.name[:4]
        options.setdefault(f"{name} (uploaded, {mark})", (each, name.partition(".")[0], mark))
    for record in (record for name in ready for record in stored_for(name)):
        own, places = Stored(record), ", ".join(map(dataset_title, record["datasets"]))
        title = f"{own.identity.title()} (cells of {places}, res. {own.resolution}, {own.key[:4]})"
        options[title] = (EmbeddingFile(file=own.key), own.identity.label, own.key[:4])
    if not options:
        return []
    titles = st.multiselect("Or those that you brought before", list(options), key="benchmark-kept", placeholder="None")
    chosen = [options[title] for title in titles]
    taken = [file.name.partition(".")[0] for file in st.session_state.get("benchmark-vectors", [])]
    counts = Counter(name.lower() for name in [*taken, *(name for _, name, _ in chosen)])
    # Two versions of one embedding often share a name.
    return [
        each.model_copy(update={"label": f"{name}_{mark}"}) if counts[name.lower()] > 1 else each
        for each, name, mark in chosen
    ]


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
        st.caption(escape_markdown(" · ".join(map(dataset_title, here))))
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


def _choose_rare(ready: list[str]) -> dict[str, Any]:
    probes = {model.name: model.title for model in MODELS if model.needs_embedding}
    with st.expander("Probe, folds, fewer labels and transfer"):
        first, second = st.columns(2)
        return {
            "model": first.selectbox(
                "Probe",
                list(probes),
                None,
                probes.__getitem__,
                key="benchmark-model",
                placeholder="Each task's own",
                help="The model that learns from each embedding.",
            ),
            "folds": second.number_input(
                "Folds",
                2,
                MOST_FOLDS,
                Recipe().folds,
                key="benchmark-folds",
                help="Each part is tested in turn, and the predictions are scored together.",
            ),
            "train_fraction": sorted(
                first.multiselect(
                    "Also with a share of the labels",
                    _SHARES,
                    format_func="{:.0%}".format,
                    key="benchmark-shares",
                    placeholder="No",
                )
            ),
            "train_on": second.selectbox(
                "Also trained on another dataset",
                ready,
                None,
                dataset_title,
                key="benchmark-train-on",
                placeholder="No",
                help="Transfer: the probe learns from that dataset's labels, which must measure the same thing.",
            ),
        }
