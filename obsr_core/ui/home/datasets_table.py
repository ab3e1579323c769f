"""The datasets and their state, for the home page."""

from __future__ import annotations

import pandas as pd
import streamlit as st

from obsr_core.datasets.catalogue import CATALOGUE
from obsr_core.datasets.store import open_dataset
from obsr_core.ingest.cityrep import PREFIX
from obsr_core.ingest.inventory import overview
from obsr_core.ui.shared import widgets
from obsr_core.ui.shared.view import link

_SOURCES = {"The OBSR paper's datasets": False, "CityRep's cities": True}


def show() -> None:
    rows = overview()
    here = [
        {
            "Dataset": row.title,
            "About": row.problem or (CATALOGUE[row.name].summary if row.name in CATALOGUE else "Your own data."),
            "Size": "Damaged"
            if not row.ready
            else f"{row.trips:,} trips"
            if row.trips
            else f"{row.rows:,} {open_dataset(row.name).rows_are}",
            "Map features": f"{row.features:,}" if row.features else "None",
        }
        for row in rows
        if row.ready or row.problem
    ]
    widgets.small_table(pd.DataFrame(here), words=2)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("The sidebar chooses among these.", width="content")
        for tab, of_cityrep in _SOURCES.items():
            if absent := sum(not row.ready and row.name.startswith(PREFIX) == of_cityrep for row in rows):
                link("Data", f"{tab}: {absent} more to download", icon="cloud_download", tab=tab)
