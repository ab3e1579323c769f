"""The Data page."""

from __future__ import annotations

from typing import Any

import pandas as pd
import streamlit as st

from obsr_core.datasets import store
from obsr_core.datasets.catalogue import CATALOGUE
from obsr_core.features.store import usable_features
from obsr_core.grid.sizes import cell_width
from obsr_core.ingest import downloads, inventory
from obsr_core.jobs import queue
from obsr_core.sources.paper import SOURCES
from obsr_core.ui.data import import_form
from obsr_core.ui.shared import address, first_results, jobs, layout, memo, messages, widgets
from obsr_core.ui.shared.view import View, dataset_title, link
from obsr_core.ui.shared.visitors import is_owner
from obsr_core.viz.boards import escape_markdown

_DELETED = "deleted-dataset"
_LEADS = {
    "Your own files": "Bring a file of points, trips, polygons or pixels, and it becomes a dataset like the others.",
    "The OBSR paper's datasets": "Download the datasets of the OBSR paper, to set your scores beside its own.",
    "CityRep's cities": "Download a city of the benchmark CityRep, to set your embedding beside the published ones.",
    "Map features": "Attach map features to this dataset, and more embeddings can describe its places.",
    "Manage": "See what became of this dataset's rows, or delete it.",
}


def show(view: View) -> None:
    layout.heading("Data")
    lead = layout.Lead()
    with layout.toolbar():
        tab = widgets.tabs(list(_LEADS))
    lead.say(_LEADS[tab])
    last_report(view)
    if tab == "Your own files":
        import_form.show()
    elif tab == "The OBSR paper's datasets":
        catalogue()
    elif tab == "CityRep's cities":
        cityrep_cities()
    elif tab == "Map features":
        features_form(view)
    else:
        manage(view)


def _coverage(record: dict[str, Any]) -> str:
    return f"{record['features']:,} map features, which cover {record['coverage']:.0%} of its cells"


def last_report(view: View) -> None:
    job = jobs.last_ended()
    if not job or not job.result or "dropped" not in job.result:
        return
    report = job.result
    if not store.exists(report["name"]):
        return
    if "coverage" in report:
        done = f"{report['name']} now has {_coverage(report)}."
    else:
        kept = f"{report['trips']:,} trips" if report["trips"] else f"{report['rows']:,} {report['kind']}"
        done = f"Imported {report['name']}: {kept}."
    lines = [done, *(f"Dropped {count:,} {reason}." for reason, count in report["dropped"].items()), *report["notes"]]
    st.success("  \n".join(map(messages.on_page, lines)))
    with st.container(horizontal=True, vertical_alignment="center"):
        if report["name"] == view.name:
            first_results.button(view, strongest=True)
        link("Explore", "See its map", address.on_dataset(report["name"]))


def catalogue() -> None:
    ready = store.ready_names()
    for name in SOURCES:
        entry = CATALOGUE[name]
        with st.container(border=True):
            about, counts, action = st.columns([5, 4, 2], vertical_alignment="center")
            about.markdown(f"**{entry.title}** `{name}`  \n{entry.summary}")
            about.caption(f"{entry.source} · {entry.licence} · the OBSR paper uses {entry.paper_period}")
            counts.dataframe(_table_one(name, name in ready), hide_index=True, height="content")
            with action:
                if name in ready:
                    link("Explore", "Explore", address.on_dataset(name))
                if st.button("Get its split" if name in ready else "Download", key=f"download-{name}"):
                    jobs.start(f"Downloading {entry.title}", downloads.download_dataset, name=name)


def cityrep_cities() -> None:
    ready, names = store.ready_names(), [name for name in downloads.DOWNLOADS if name not in SOURCES]
    about = CATALOGUE[names[0]]
    st.markdown(f"{about.summary} The sidebar picks one.")
    st.caption(f"{about.source} · {about.licence}")
    for name, side in zip(names, (side for _ in names[::4] for side in st.columns(4)), strict=False):
        title = CATALOGUE[name].title
        with side, st.container(border=True, height="stretch"):
            st.markdown(f"**{title.removesuffix(' (CityRep)')}**  \n`{name}`")
            if name in ready:
                link("Explore", "Explore", address.on_dataset(name))
            elif st.button("Download", key=f"download-{name}"):
                jobs.start(f"Downloading {title}", downloads.download_dataset, name=name)


def _table_one(name: str, ready: bool) -> pd.DataFrame:
    """The paper's Table 1 beside the size of the data that is here."""
    rows = []
    for resolution, (train, test) in CATALOGUE[name].paper_counts.items():
        here = "–"
        if ready:
            dataset = store.open_dataset(name)
            here = f"{dataset.record.trips or len(memo.occupied(dataset, resolution).cells):,}"
        rows.append(
            {"Cells": cell_width(resolution), "Paper: train + test": f"{train:,} + {test:,}", "Here: all": here}
        )
    return pd.DataFrame(rows)


def features_form(view: View) -> None:
    features, name = usable_features(view.dataset.name), view.name
    if features:
        st.markdown(f"**{view.title}** has {_coverage(features.record)}.")
    else:
        st.markdown(f"**{view.title}** has no map features yet. Most of our embeddings need them.")
    add = bool(features) and (not is_owner() or st.checkbox("Keep the features that are attached already"))
    if st.button("Download them for this area", icon=":material/cloud_download:"):
        jobs.start(f"Map features for {name}", downloads.download_features, name=name, add=add)
    st.caption("OpenStreetMap extracts from Geofabrik, often some hundred MB. Their size is shown first.")
    paths = import_form.choose_files(
        f"features-{name}", "Or attach .osm.pbf, .osm, GeoParquet, GeoJSON or Overpass JSON"
    )
    if st.button("Attach", type="primary", disabled=not paths):
        jobs.start(f"Map features for {name}", inventory.attach_files, name=name, paths=list(map(str, paths)), add=add)


def manage(view: View) -> None:
    name = view.name
    if deleted := st.session_state.pop(_DELETED, None):
        st.success(f"{escape_markdown(deleted)} is deleted.")
    if view.stored:
        record = view.stored.record
        lines = [*(f"Dropped {count:,} {reason}." for reason, count in record.dropped.items()), *record.notes]
        st.markdown("  \n".join([f"**{view.title}**", *map(messages.on_page, lines or ["No row was dropped."])]))
    if not is_owner():
        st.info("This dashboard is shared beyond its own machine, so nothing can be deleted from here.")
    elif name in store.ready_names() and not (view.stored and view.stored.built_in):
        sure = st.checkbox(
            f"Delete {escape_markdown(name)} and its map features for good. Its runs stay.", key=f"sure-{name}"
        )
        if st.button("Delete", type="primary", disabled=not sure):
            inventory.delete(name)
            jobs.forget_last()
            st.session_state[_DELETED] = name
            address.go(address.on_dataset(store.ready_names()[0], tab=address.state().get("tab")))
            st.rerun()
    elif view.stored:
        st.caption("It is built in, so it cannot be deleted.")
    if orphans := sorted({run.dataset for run in view.all_runs} - set(store.ready_names())):
        st.subheader("Runs whose data is not here", anchor=False)
        for each in orphans:
            link("Leaderboard", escape_markdown(dataset_title(each)), address.on_dataset(each, tab="Tables"))
    if recent := queue.list_jobs()[::-1]:
        st.subheader("Recent jobs", anchor=False)
        st.dataframe([{"Job": job.title, "State": job.state, "Why": job.error} for job in recent], hide_index=True)
