"""A dataset on the map, filtered, with its distributions."""

import streamlit as st

from obsr_core.ui.explore import explore
from obsr_core.ui.shared import address, memo, run_form, targets, widgets
from obsr_core.ui.shared.shell import page
from obsr_core.viz.colours import SCALES

with page("Explore") as view:
    entry = view.dataset.entry
    widgets.heading(
        view.title, entry.summary + f" Source: {entry.source}. Licence: {entry.licence}." * bool(entry.source)
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        with st.popover("Filter", icon=":material/filter_alt:"):
            where = explore.filters(view)
        numbers, polygons = not view.dataset.classes, view.dataset.has_polygons
        items = explore.item_name(view.dataset).lower()
        scale = widgets.tabs(SCALES, "scale") if numbers else SCALES[0]
        raised = numbers and address.switch("3D columns", "raised")
        with_rows = not polygons and address.switch(
            "Sample trips" if view.has_trips else f"Raw {items}", "rows", view.has_trips
        )
        values, rows = targets.cell_values(view, where), memo.count_rows(view.dataset, where)
        filtered = " :orange-badge[filtered]" * (where != view.where)
        cells = "" if polygons else f" in **{len(values.cells):,}** cells"
        st.markdown(f"**{rows:,}** {items}{cells}{filtered}")
    run_form.show_cautions(view)
    if not rows:
        st.info("No row passes these filters. Widen them under Filter.")
        st.stop()

    picture = targets.target_map(view, values, scale, raised)
    explore.show_map(view, where, values, explore.with_rows(picture, view, where) if with_rows else picture)
    explore.show_charts(view, where, values)
