"""What an embedding sees in a city."""

import streamlit as st

from obsr_core.ui.embeddings import embeddings
from obsr_core.ui.shared import address, run_form, widgets
from obsr_core.ui.shared.shell import page

with page("Embeddings") as view:
    widgets.heading(f"Embeddings: {view.title}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        embedder = run_form.choose_embedder(view, "page-embedder")
        address.put(embedder=run_form.in_link(view, embedder))
        tags = run_form.choose_tags(view.dataset, "page-tags") if run_form.counts_tags(embedder) else None
        colouring = widgets.tabs(["Components", "Clusters"], "colouring", clears=["cell", "box"])
        embeddings.upload(view)
    request = view.request(embedder=embedder, tags=tags, seed=address.state().get("seed") or 0)
    if loaded := embeddings.load(view, request):
        embeddings.show(view, *loaded, colouring)
        widgets.command(request.command("embed") + " --out vectors.parquet")
