"""What an embedding sees in a city."""

import streamlit as st

from obsr_core.runs.spec import RunSpec
from obsr_core.ui import atlases, memo, run_form, widgets
from obsr_core.ui.shell import explained, page
from obsr_core.viz.colours import SERIES

with page("Embeddings") as view:
    widgets.heading(f"Embeddings: {view.title}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        embedder, stored = run_form.choose_embedder(view, "page-embedder")
        tags = run_form.choose_tags(view.dataset, "page-tags")
        colouring = widgets.tabs(["Components", "Clusters"], "colouring", clears=["cell"])
        with st.popover("Upload yours", icon=":material/upload:"), explained():
            atlases.upload(view)
    spec = RunSpec(
        view.name, None, embedder, stored, tags, None, view.resolution, None, st.session_state["seed"], city=view.city
    )
    if (loaded := atlases.load(view, spec)) is None:
        st.stop()
    atlas, key = loaded

    row, title = atlases.chosen_row(atlas), view.dataset.entry.title
    if row is not None:
        similarity = atlas.similarity(row)
        picture, fills = atlases.by_similarity(atlas, title, similarity)
    elif colouring == "Clusters":
        count = st.slider("Clusters", 2, len(SERIES), 5, width=300)
        clusters = memo.clusters(key, view.dataset, view.city, count, atlas)
        picture, fills = atlases.by_clusters(atlas, title, clusters)
    else:
        picture, fills = atlases.by_components(atlas, title)

    map_side, projection_side = st.columns([58, 42])
    with map_side:
        atlases.show_map(view, picture, atlas, key, row)
    with projection_side:
        atlases.show_projection(atlas, key, fills, row)

    if row is not None:
        atlases.similar_table(view, atlas, row, similarity)
    else:
        st.caption("Click a cell to see the places most like it.")
        if colouring == "Clusters":
            atlases.describe_clusters(view, atlas, clusters)
