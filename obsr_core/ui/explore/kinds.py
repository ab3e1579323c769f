"""What the Explore page shows of each kind of data, beside the map that all kinds have."""

from __future__ import annotations

import streamlit as st

from obsr_core.datasets.catalogue import POINTS, POLYGONS, TRAJECTORIES
from obsr_core.datasets.filters import Filter
from obsr_core.grid.sizes import cell_width
from obsr_core.storage import limits
from obsr_core.ui.shared import address, memo, widgets
from obsr_core.ui.shared.targets import target_title
from obsr_core.ui.shared.view import View
from obsr_core.viz import cell_maps, charts, trip_maps
from obsr_core.viz.cell_values import CellValues
from obsr_core.viz.pictures import Picture


class OfPolygons:
    def with_rows(self, picture: Picture, view: View, where: Filter) -> Picture:
        """Offer to draw the rows themselves, and return the picture as chosen."""
        return picture

    def distributions(self, view: View, where: Filter, values: CellValues) -> None:
        title = target_title(view.dataset)
        widgets.chart(charts.histogram({"": values.columns[title]}, title, "Polygons"), "distribution")


class OfPoints(OfPolygons):
    def with_rows(self, picture: Picture, view: View, where: Filter) -> Picture:
        dataset = view.dataset
        if not address.switch(f"Draw the {dataset.rows_are}", "rows"):
            return picture
        points, total = memo.sample(dataset, cell_maps.MOST_POINTS, where), memo.count_rows(dataset, where)
        return cell_maps.with_points(picture, points, total, dataset.record.columns.get("target", "Value"))

    def distributions(self, view: View, where: Filter, values: CellValues) -> None:
        dataset = view.dataset
        finest = limits.PAPER_RESOLUTIONS[-1]
        if dataset.record.measurement_m is not None:
            # A coarse raster is seen at its own resolution and below.
            finest = min(dataset.entry.resolution, finest)
        resolutions = [resolution for resolution in limits.RESOLUTIONS if resolution <= finest][-3:]
        for column, resolution in zip(st.columns(3), resolutions, strict=False):
            labels = memo.occupied(dataset, resolution, where).values
            with column:
                st.markdown(f"**Cells of {cell_width(resolution)}** · {len(labels):,}")
                figure = charts.histogram(
                    {"": labels}, target_title(dataset), "Cells", log_counts=dataset.counts_points
                )
                widgets.chart(figure, f"distribution-{resolution}")


class OfTrips(OfPolygons):
    def with_rows(self, picture: Picture, view: View, where: Filter) -> Picture:
        if not address.switch("Draw some trips", "rows", True):
            return picture
        trips = memo.sample(view.dataset, trip_maps.SAMPLE_TRIPS, where)
        return trip_maps.with_trips(picture, trips, memo.count_rows(view.dataset, where))

    def distributions(self, view: View, where: Filter, values: CellValues) -> None:
        trips, title = memo.trip_measures(view.dataset, where), target_title(view.dataset)
        figures = [
            charts.histogram({"": trips["duration_s"].to_numpy() / 60}, "Duration (min)", "Trips"),
            charts.histogram({"": trips["length_m"].to_numpy() / 1000}, "Length (km)", "Trips"),
            charts.histogram({"": values.columns[title]}, title, "Cells", log_counts=True),
        ]
        for place, (column, figure) in enumerate(zip(st.columns(3), figures, strict=True)):
            with column:
                widgets.chart(figure, f"distribution-{place}")


KINDS = {POLYGONS: OfPolygons(), POINTS: OfPoints(), TRAJECTORIES: OfTrips()}
