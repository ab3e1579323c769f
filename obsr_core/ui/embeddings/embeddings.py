"""The Embeddings page."""

from __future__ import annotations

import numpy as np
import pandas as pd
import streamlit as st

from obsr_core.embedders import registry
from obsr_core.embedders.atlas import MOST_PROJECTED, Atlas, telling_tags
from obsr_core.embedders.opening import open_embedding
from obsr_core.embedders.own import Own
from obsr_core.embedders.store import Stored
from obsr_core.errors import ObsrError
from obsr_core.features.coverage import coverage, poor_coverage_warning
from obsr_core.features.store import find_features
from obsr_core.grid.cells import cells_to_hex, distance_m, find
from obsr_core.runs import own_vectors, running, vectors
from obsr_core.runs.choices import Choices, resolve
from obsr_core.runs.request import Request
from obsr_core.scoring.names import number_for
from obsr_core.ui.shared import (
    address,
    cell_details,
    embedding_form,
    jobs,
    layout,
    maps,
    memo,
    messages,
    run_form,
    targets,
    uploads,
    widgets,
)
from obsr_core.ui.shared.run_form import OWN
from obsr_core.ui.shared.targets import target_title
from obsr_core.ui.shared.view import View
from obsr_core.ui.shared.widgets import explained
from obsr_core.viz import cell_maps, charts, colours
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.pictures import Extent, Picture

SIMILARITY = "Similarity"
_MOST_SIMILAR = 10
_COLOURINGS = {"Components": "Patterns", "Clusters": "Groups"}
_UPLOADS = "embeddings-added"


def show(view: View) -> None:
    with layout.heading(view.title):
        embedder = run_form.choose_embedder(view, "page-embedder", width=330, label_visibility="collapsed")
    address.put(embedder=run_form.in_link(view, embedder))
    lead = layout.Lead()
    with layout.toolbar():
        colouring = widgets.tabs(list(_COLOURINGS), "colouring", clears=["cell", "box"], format_func=_COLOURINGS.get)
        upload(view)
        tags = None
        if run_form.counts_tags(embedder):
            with st.popover("Tags", type="tertiary"):
                tags = run_form.choose_tags(view.dataset, "page-tags")
    request = view.request(embedder=embedder, tags=tags, seed=address.state().get("seed") or 0)
    choices = resolve(request)
    (part,) = choices.parts
    title = part.identity.title()
    if not vectors.is_ready(choices, part):
        # A page never trains, so vectors that need fitting come from a job.
        lead.say(f"The embedding “{title}” has yet to learn these cells, so this is the data itself.")
        stage = layout.stage()
        targets.show_data(view, stage)
        if stage.panel.button("Fit it now", type="primary"):
            jobs.start(f"Fitting {title}", running.embed_job, **request.fields())
        stage.panel.caption("That takes seconds to minutes.")
        return
    key = f"{embedder}-{view.resolution}" if part.is_own else vectors.vectors_key(choices, part)
    atlas = memo.atlas(key, view.dataset, view.city, choices)
    _map(view, atlas, key, colouring, lead, title, registry.summaries().get(embedder, ""))
    _caveats(view, embedder, choices, atlas)
    widgets.command(request.command("embed") + " --out vectors.parquet")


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


def _caveats(view: View, embedder: str, choices: Choices, atlas: Atlas) -> None:
    (part,) = choices.parts
    cells = vectors.own_cells(choices)
    warnings = st.session_state.get(f"warnings-{embedder}", [])
    if isinstance(part.embedder, Stored):
        method = part.embedder.method_at(view.resolution)
        note = own_vectors.coverage_note(part.identity.label, len(atlas.cells), len(cells), method)
        st.caption(messages.on_page(note))
    if not warnings and (missing := len(cells) - len(atlas.cells)):
        warnings = [f"It has no vector for {missing:,} of {len(cells):,} cells. A run gives them the training mean."]
    if choices.features:
        warnings = [poor_coverage_warning(coverage(choices.features, cells))]
    messages.warn(*filter(None, warnings))


@widgets.part
def _map(view: View, atlas: Atlas, key: str, colouring: str, lead: layout.Lead, name: str, summary: str) -> None:
    values, title = CellValues(atlas.cells, {}), view.dataset.entry.title
    cell = cell_details.chosen_cell(values)
    # On a coarsened map, the first cell within the clicked one.
    row = None if cell is None else int(values.inside(cell).argmax())
    stage = layout.stage()
    with stage.panel:
        if row is not None:
            lead.say(f"The brighter a cell, the more like the chosen one the embedding “{name}” finds it.")
            picture, fills = by_similarity(atlas, title, similarity := atlas.similarity(row))
            picture = cell_details.marked(picture, atlas.cells[row])
            similar_table(view, atlas, row, similarity)
        elif colouring == "Clusters":
            counts = range(2, len(colours.SERIES) + 1)
            count = address.choice(st.select_slider, "Groups", "clusters", counts, 5, ["cell"])
            lead.say(f"The embedding “{name}” sorts the cells into {count} groups of places that it finds alike.")
            clusters = memo.clusters(key, view.dataset, view.city, count, atlas)
            picture, fills = by_clusters(atlas, title, clusters)
            describe_clusters(view, atlas, clusters)
        else:
            lead.say(f"The colours are the three main patterns in how the embedding “{name}” describes the places.")
            picture, fills = by_components(atlas, title)
            if summary:
                st.markdown(escape_markdown(f"{name}: {summary}"))
            widgets.hint("Click a cell to see the places most like it.")
            st.caption("Places that it finds alike get similar colours. The Leaderboard tests how well it predicts.")
    if widgets.wants_charts("the cells as dots, placed by likeness"):
        boxed = _projection(atlas, key, fills, row)
        picture = cell_maps.with_focus(picture, values, boxed) if len(boxed) else picture
    maps.show(picture, stage, view.name, "atlas", maps.select_cell)


def by_components(atlas: Atlas, title: str) -> tuple[Picture, np.ndarray]:
    """A map, and each cell's colour on it."""
    extent = Extent.of_cells(atlas.cells)
    picture = cell_maps.component_map(
        f"Components, {title}", atlas.cells, atlas.components, atlas.variance_shares, extent
    )
    return picture, cell_maps.component_colours(atlas.components)


def by_clusters(atlas: Atlas, title: str, clusters: np.ndarray) -> tuple[Picture, np.ndarray]:
    key = [(f"Group {number}", colour) for number, colour in enumerate(colours.SERIES, 1)]
    picture = cell_maps.class_map(f"Clusters, {title}", atlas.cells, clusters, key, Extent.of_cells(atlas.cells))
    return picture, np.array(colours.SERIES)[clusters]


def by_similarity(atlas: Atlas, title: str, similarity: np.ndarray) -> tuple[Picture, np.ndarray]:
    scale = colours.sequential(f"{SIMILARITY} to the chosen cell", similarity)
    values, extent = CellValues(atlas.cells, {SIMILARITY: similarity}), Extent.of_cells(atlas.cells)
    picture = cell_maps.choropleth(f"Similar places, {title}", values, SIMILARITY, scale, extent)
    nearest = atlas.cells[np.argsort(-similarity)[: _MOST_SIMILAR + 1]]
    return cell_maps.with_marks(picture, nearest, "similar", colours.RED, 2), scale.colours(similarity)


def _projection(atlas: Atlas, key: str, fills: np.ndarray, row: int | None) -> np.ndarray:
    """Return the rows in its box."""
    if widgets.tabs(["Principal components", "t-SNE"], "projection", clears=["box"]) == "t-SNE":
        with st.spinner("Laying out the cells"):
            rows, points, titles = atlas.sample(MOST_PROJECTED), atlas.tsne, ("t-SNE 1", "t-SNE 2")
        boxed = rows[widgets.in_box(*points.T)]
    else:
        rows = charts.dots_to_draw(len(atlas.cells), None if row is None else np.array([row]))
        points, titles = atlas.components[rows], ("Pattern 1", "Pattern 2")
        boxed = np.flatnonzero(widgets.in_box(*atlas.components.T[:2]))
    ids = cells_to_hex(atlas.cells[rows]).to_pylist()
    scatter = charts.linked_scatter(points[:, 0], points[:, 1], ids, titles, rows == row, fills[rows])
    widgets.chart(scatter.update_layout(height=410), f"projection-{key}", maps.select_cell, boxes=True)
    st.caption(f"{len(rows):,} of {len(atlas.cells):,} cells. Click a dot, or use the box tool, to find them.")
    return boxed


def _known_values(view: View, cells: np.ndarray) -> np.ndarray:
    known = memo.occupied(view.dataset, view.resolution, view.where)
    return known.values[find(known.cells, cells)]


def _typical(view: View, known: np.ndarray) -> str:
    """Return the mean or, of classes, the commonest with its share."""
    classes = view.dataset.classes
    if not classes:
        return number_for(target_title(view.dataset), known.mean())
    counts = np.bincount(known.astype(int))
    commonest = ", ".join(classes[code] for code in np.flatnonzero(counts == counts.max()))
    return f"{commonest} ({counts.max() / len(known):.0%})" if len(known) > 1 else commonest


def describe_clusters(view: View, atlas: Atlas, clusters: np.ndarray) -> None:
    sizes, target = np.bincount(clusters), target_title(view.dataset)
    known = _known_values(view, atlas.cells)
    if features := find_features(view.name):
        counts = memo.tag_counts(features, view.dataset, view.resolution, view.city)
        st.markdown("**What sets each apart:** the share of its cells with a map feature, against the other cells'")
        traits = telling_tags(counts.of(atlas.cells), counts.tags, clusters)
    else:
        st.markdown("**What sets each apart:** dimensions, in standard deviations from their mean")
        traits = atlas.telling_dimensions(clusters)
    for place, trait in enumerate(traits):
        name = f"Group {place + 1}: {sizes[place]:,} cells · {target}: {_typical(view, known[clusters == place])}"
        key = colours.Key("", [(name, colours.SERIES[place])])
        st.html(f"{key.html()}<small>{colours.escape_html(trait or 'No tag stands out.')}</small>")


def similar_table(view: View, atlas: Atlas, row: int, similarity: np.ndarray) -> None:
    order = np.argsort(-similarity, kind="stable")
    rows = order[order != row][:_MOST_SIMILAR]
    chosen, cells = atlas.cells[[row]], atlas.cells[rows]
    target = target_title(view.dataset)
    widgets.answer_title("Places most like this one", maps.select_cell)
    st.markdown(escape_markdown(f"{target}: {_typical(view, _known_values(view, chosen))}"))
    cell_details.what_is_there(view, chosen)
    table = {
        "Place": [f"{away_m / 1000:,.1f} km away" for away_m in distance_m(cells, chosen)],
        SIMILARITY: [f"{each:.2f}" for each in similarity[rows]],
        "Its value": [_typical(view, each) for each in _known_values(view, cells)[:, None]],
    }
    widgets.small_table(pd.DataFrame(table))
    st.caption("They have red outlines. Similarity is the cosine between two vectors: 1 is alike, and −1 opposite.")
