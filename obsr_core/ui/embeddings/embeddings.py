"""The parts of the Embeddings page."""

from __future__ import annotations

import numpy as np
import streamlit as st

from obsr_core.embedders.atlas import MOST_PROJECTED, Atlas, telling_tags
from obsr_core.embedders.opening import open_embedding
from obsr_core.embedders.own import Own
from obsr_core.embedders.store import Stored
from obsr_core.errors import ObsrError
from obsr_core.features.coverage import coverage, poor_coverage_warning
from obsr_core.features.store import find_features
from obsr_core.grid.cells import cells_to_hex, distance_m, find
from obsr_core.runs import own_vectors, running, vectors
from obsr_core.runs.choices import resolve
from obsr_core.runs.request import Request
from obsr_core.scoring.names import number
from obsr_core.ui.shared import address, cell_details, embedding_form, jobs, maps, memo, uploads, widgets
from obsr_core.ui.shared.run_form import OWN
from obsr_core.ui.shared.targets import target_title
from obsr_core.ui.shared.view import View
from obsr_core.ui.shared.widgets import explained
from obsr_core.viz import cell_maps, charts, colours
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.pictures import Extent, Picture

SIMILARITY = "Cosine similarity"
_MOST_SIMILAR = 15
_UPLOADS = "embeddings-added"


def upload(view: View) -> None:
    """Each embedding that is added brings a fresh form, so that the next one's files are not taken as its parts."""
    key = f"upload-{view.name}-{st.session_state.get(_UPLOADS, 0)}"
    with st.popover("Upload yours", icon=":material/upload:", key=key), explained():
        _upload_form(view, key)


def _upload_form(view: View, form: str) -> None:
    brought = embedding_form.show(form)
    earlier = uploads.earlier_embeddings()
    title = None
    if earlier:
        title = st.selectbox(
            "Or one that you brought before", list(earlier), None, key=f"{form}-kept", placeholder="None"
        )
    count = len(brought.sources) + bool(title)
    if count > 1:
        raise ObsrError("This page adds one embedding at a time. Clear all fields but the one that you mean.")
    if count and st.button("Add this embedding", type="primary"):
        with st.spinner("Reading the embedding"):
            file = earlier[title] if title else brought.keep()[0]
            embedder = open_embedding(file.file, file.shapes, file.on, file.missing)
            # A table of cells opens at its own resolution.
            resolution = None if isinstance(embedder, Own) and embedder.resolution else view.resolution
            request = Request(view.name, target=view.target, embedding=embedder, resolution=resolution, city=view.city)
            choices, _, warnings = running.embed(request)
            uploads.remember(file)
        key = choices.settings()["embedding"]
        st.session_state[f"warnings-{key}"] = warnings
        st.session_state[_UPLOADS] = st.session_state.get(_UPLOADS, 0) + 1
        address.put(embedder=OWN + key, resolution=choices.setting.resolution, without=address.OF_A_RUN)
        st.rerun()


def load(view: View, request: Request) -> tuple[Atlas, str] | None:
    """The atlas and its key. A page never trains, so vectors that need fitting come from a job."""
    choices = resolve(request)
    (part,) = choices.parts
    if not vectors.is_ready(choices, part):
        title = part.identity.title()
        st.info(f"{escape_markdown(title)} has not been fitted to these cells yet. That takes seconds to minutes.")
        if st.button("Fit it now", type="primary"):
            jobs.start(f"Fitting {title}", running.embed_job, **request.fields())
        return None
    key = f"{request.options['embedder']}-{view.resolution}" if part.is_own else vectors.vectors_key(choices, part)
    atlas, cells = memo.atlas(key, view.dataset, view.city, choices), vectors.own_cells(choices)
    warnings = st.session_state.get(f"warnings-{request.options['embedder']}", [])
    if isinstance(part.embedder, Stored):
        method = part.embedder.method_at(view.resolution)
        st.caption(
            escape_markdown(own_vectors.coverage_note(part.identity.label, len(atlas.cells), len(cells), method))
        )
    if not warnings and (missing := len(cells) - len(atlas.cells)):
        warnings = [f"It has no vector for {missing:,} of {len(cells):,} cells. A run gives them the training mean."]
    if choices.features:
        warnings = [poor_coverage_warning(coverage(choices.features, cells))]
    for warning in filter(None, warnings):
        st.warning(escape_markdown(warning))
    return atlas, key


@widgets.part
def show(view: View, atlas: Atlas, key: str, colouring: str) -> None:
    values, title = CellValues(atlas.cells, {}), view.dataset.entry.title
    cell = cell_details.chosen_cell(values)
    # On a coarsened map, the first cell within the clicked one.
    row = None if cell is None else int(values.inside(cell).argmax())
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if colouring == "Clusters":
            counts = range(2, len(colours.SERIES) + 1)
            count = address.choice(st.select_slider, "Clusters", "clusters", counts, 5, ["cell"], width=300)
        with_chart = widgets.wants_charts("a projection of the vectors")
    if row is not None:
        picture, fills = by_similarity(atlas, title, similarity := atlas.similarity(row))
        picture = cell_details.marked(picture, atlas.cells[row])
    elif colouring == "Clusters":
        picture, fills = by_clusters(
            atlas, title, clusters := memo.clusters(key, view.dataset, view.city, count, atlas)
        )
    else:
        picture, fills = by_components(atlas, title)
    map_side, *chart_side = st.columns([58, 42] if with_chart else 1)
    if with_chart:
        with chart_side[0]:
            boxed = _projection(atlas, key, fills, row)
        picture = cell_maps.with_focus(picture, values, boxed) if len(boxed) else picture
    with map_side:
        maps.show(picture, view.name, "atlas", 0.58, 460, maps.select_cell)
    if row is not None:
        similar_table(view, atlas, row, similarity)
        return
    st.caption("Click a cell to see the places most like it.")
    if colouring == "Clusters":
        describe_clusters(view, atlas, clusters)


def by_components(atlas: Atlas, title: str) -> tuple[Picture, np.ndarray]:
    """A map, and each cell's colour on it."""
    extent = Extent.of_cells(atlas.cells)
    picture = cell_maps.component_map(
        f"Components, {title}", atlas.cells, atlas.components, atlas.variance_shares, extent
    )
    return picture, cell_maps.component_colours(atlas.components)


def by_clusters(atlas: Atlas, title: str, clusters: np.ndarray) -> tuple[Picture, np.ndarray]:
    key = [(f"Cluster {number}", colour) for number, colour in enumerate(colours.SERIES, 1)]
    picture = cell_maps.class_map(f"Clusters, {title}", atlas.cells, clusters, key, Extent.of_cells(atlas.cells))
    return picture, np.array(colours.SERIES)[clusters]


def by_similarity(atlas: Atlas, title: str, similarity: np.ndarray) -> tuple[Picture, np.ndarray]:
    scale = colours.sequential(f"{SIMILARITY} to the chosen cell", similarity)
    values, extent = CellValues(atlas.cells, {SIMILARITY: similarity}), Extent.of_cells(atlas.cells)
    picture = cell_maps.choropleth(f"Similar places, {title}", values, SIMILARITY, scale, extent)
    nearest = atlas.cells[np.argsort(-similarity)[: _MOST_SIMILAR + 1]]
    return cell_maps.with_marks(picture, nearest, "similar", colours.RED, 2), scale.colours(similarity)


def _projection(atlas: Atlas, key: str, fills: np.ndarray, row: int | None) -> np.ndarray:
    """Returns the rows in its box."""
    if widgets.tabs(["Principal components", "t-SNE"], "projection", clears=["box"]) == "t-SNE":
        with st.spinner("Laying out the cells"):
            rows, points, titles = atlas.sample(MOST_PROJECTED), atlas.tsne, ("t-SNE 1", "t-SNE 2")
        boxed = rows[widgets.in_box(*points.T)]
    else:
        rows = charts.dots_to_draw(len(atlas.cells), None if row is None else np.array([row]))
        points, titles = atlas.components[rows], ("Component 1", "Component 2")
        boxed = np.flatnonzero(widgets.in_box(*atlas.components.T[:2]))
    ids = cells_to_hex(atlas.cells[rows]).to_pylist()
    scatter = charts.linked_scatter(points[:, 0], points[:, 1], ids, titles, rows == row, fills[rows])
    widgets.chart(scatter.update_layout(height=410), f"projection-{key}", maps.select_cell, boxes=True)
    st.caption(f"{len(rows):,} of {len(atlas.cells):,} cells. Click a dot, or use the box tool, to find them.")
    return boxed


def _targets(view: View, cells: np.ndarray) -> np.ndarray:
    targets = memo.occupied(view.dataset, view.resolution, view.where)
    return targets.values[find(targets.cells, cells)]


def _typical_target(view: View, targets: np.ndarray) -> str:
    """Return the mean or, of classes, the commonest with its share."""
    classes = view.dataset.classes
    if not classes:
        return number(targets.mean())
    counts = np.bincount(targets.astype(int))
    commonest = ", ".join(classes[code] for code in np.flatnonzero(counts == counts.max()))
    return f"{commonest} ({counts.max() / len(targets):.0%})"


def describe_clusters(view: View, atlas: Atlas, clusters: np.ndarray) -> None:
    sizes, target = np.bincount(clusters), target_title(view.dataset)
    targets = _targets(view, atlas.cells)
    if features := find_features(view.name):
        counts = memo.tag_counts(features, view.dataset, view.resolution, view.city)
        st.markdown("**What sets each cluster apart:** the share of its cells with a tag, against the other cells'")
        traits = telling_tags(counts.of(atlas.cells), counts.tags, clusters)
    else:
        st.markdown("**What sets each cluster apart:** dimensions, in standard deviations from their mean")
        traits = atlas.telling_dimensions(clusters)
    for place, trait in enumerate(traits):
        typical = _typical_target(view, targets[clusters == place])
        name = f"Cluster {place + 1}: {sizes[place]:,} cells · {target}: {typical}"
        key = colours.Key("", [(name, colours.SERIES[place])])
        st.html(f"{key.html()}<small>{colours.escape_html(trait or 'No tag stands out.')}</small>")


def similar_table(view: View, atlas: Atlas, row: int, similarity: np.ndarray) -> None:
    order = np.argsort(-similarity, kind="stable")
    rows = np.append(row, order[order != row][:_MOST_SIMILAR])
    cells = atlas.cells[rows]
    table = CellValues(cells, {SIMILARITY: similarity[rows].astype(float).round(3)}).table()
    table["Distance (km)"] = (distance_m(cells, cells[:1]) / 1000).round(1)
    targets = _targets(view, cells)
    classes = view.dataset.classes
    table[target_title(view.dataset)] = np.take(classes, targets.astype(int)) if classes else targets.round(1)
    if features := find_features(view.name):
        counts = memo.tag_counts(features, view.dataset, view.resolution, view.city)
        table["Main map features"] = [
            ", ".join(counts.tags[place] for place in np.argsort(-line)[:3] if line[place])
            for line in counts.of(cells).toarray()
        ]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Places most like {cells[0]:x}**, which is the first row", width="stretch")
        st.button("Clear", on_click=maps.select_cell, args=[None], type="tertiary", icon=":material/close:")
    st.dataframe(table, hide_index=True)
