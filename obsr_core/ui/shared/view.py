"""What all pages share: the dataset, resolution and city on show, and the ways between pages."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from obsr_core.datasets import store
from obsr_core.datasets.catalogue import CATALOGUE
from obsr_core.datasets.filters import Filter
from obsr_core.datasets.other_targets import open_target
from obsr_core.errors import ObsrError
from obsr_core.grid.sizes import cell_width
from obsr_core.runs.request import Request
from obsr_core.runs.store import Run, list_runs
from obsr_core.storage import limits
from obsr_core.tasks.base import Task
from obsr_core.tasks.registry import choose_task
from obsr_core.ui.shared import address, memo
from obsr_core.ui.shared.state import FORM, Scope, ending_with
from obsr_core.viz.boards import escape_markdown

PAGES = {
    "Home": "app.py",
    "Explore": "pages/explore.py",
    "Splits": "pages/splits.py",
    "Predictions": "pages/predictions.py",
    "Trajectories": "pages/trajectories.py",
    "Embeddings": "pages/embeddings.py",
    "Leaderboard": "pages/leaderboard.py",
    "Data": "pages/data.py",
    "CityCube": "pages/citycube.py",
}
WHOLE_CITY = "Whole city"
ADDRESSES = "Addresses"
_ALL_CITIES = "All cities"


@dataclass(frozen=True)
class View:
    name: str
    # None where only its runs are here, as after a deletion or a merge.
    stored: store.Dataset | None
    resolution: int
    city: str | None
    all_runs: list[Run]
    damaged_runs: list[str]
    # None for the dataset's first.
    target: str | None = None

    @property
    def dataset(self) -> store.Dataset:
        return self.stored or open_target(self.name, self.target)

    @property
    def title(self) -> str:
        """As Markdown."""
        target = self.target and _target_title(self.stored, self.target)
        return escape_markdown(", ".join(filter(None, [dataset_title(self.name), self.city, target])))

    @property
    def where(self) -> Filter:
        return Filter(self.city)

    @property
    def runs(self) -> list[Run]:
        return [run for run in self.all_runs if (run.dataset, run.target_column) == (self.name, self.target)]

    @property
    def item(self) -> str:
        """What the shapes of its map are called."""
        return "polygon" if self.stored and self.stored.has_polygons else "cell"

    def request(self, **choices: Any) -> Request:
        return Request(self.name, target=self.target, resolution=self.resolution, city=self.city, **choices)

    @property
    def linked_run(self) -> Run | None:
        return next((run for run in self.runs if run.id == address.state().get("run")), None)

    @property
    def result_page(self) -> str:
        """The linked run decides, since its dataset's name may since have gone to another kind of data."""
        if self.linked_run:
            return self.linked_run.task_spec.page
        if self.stored:
            return choose_task(self.stored).page
        return self.runs[0].task_spec.page if self.runs else Task.page

    @property
    def shown_run(self) -> Run | None:
        """The run in the link, or else the newest that fits the sidebar's choices."""
        task = address.state().get("task")
        fitting = (
            run
            for run in self.runs
            if (run.task_spec.page, run.resolution) == (self.result_page, self.resolution)
            and (self.city is None or run.city in (None, self.city))
            and task in (None, run.task)
        )
        return self.linked_run or next(fitting, None)

    def of_run(self, run: Run) -> View:
        """Without the dataset, unless it is the very data that the run was made on."""
        same = self.stored and self.stored.fingerprint == run.fingerprints.data
        return self if same else replace(self, stored=None)


def dataset_title(name: str) -> str:
    return CATALOGUE[name].title if name in CATALOGUE else name


def result_page(run: Run) -> str:
    return PAGES[run.task_spec.page]


def at_run(run: Run, keeps_form: bool = False, **values: Any) -> address.Link:
    """A link that shows a run. The choices for the next run become its own, unless the link `keeps_form`."""
    now = address.state()
    same = (now.get("dataset"), now.get("target") or None) == (run.dataset, run.target_column)
    kept, city = (
        address.current(Scope.DATASET if same else Scope.ALWAYS),
        run.city or (now.get("city") if same else None),
    )
    place = address.changed(kept, dataset=run.dataset, target=run.target_column, resolution=run.resolution, city=city)
    return address.changed(place, () if keeps_form else FORM, run=run.id, **values)


def link(page: str, label: str, to: address.Link | None = None, icon: str = "arrow_forward", **values: Any) -> None:
    """By default, to that page of what is on show."""
    query = address.changed(to or address.current(Scope.RUN), **values)
    st.page_link(PAGES[page], label=label, icon=f":material/{icon}:", query_params=query)


def _follow_link(runs: list[Run], names: list[str]) -> None:
    """A run in the URL settles the dataset and resolution."""
    wanted = address.state().get("run")
    if run := next((run for run in runs if run.id == wanted), None):
        city = run.city or address.state().get("city")
        address.put(dataset=run.dataset, target=run.target_column, resolution=run.resolution, city=city)
    elif wanted:
        gone = f"The run {wanted[:40]} is not in this workspace. Ask for it as a bundle, on the Leaderboard page."
        address.lost(gone, address.OF_A_RUN)
    if (name := address.state().get("dataset")) and name not in names:
        gone = f"The dataset {name[:64]} is not in this workspace. The Data page brings it in."
        address.lost(f"{gone} This page shows {dataset_title(names[0])}.", ending_with(Scope.DATASET))


def _target_title(dataset: store.Dataset | None, target: str) -> str:
    """An empty name is the first target. A download's layers have titles."""
    if not target:
        return dataset.entry.target if dataset else "Its first target"
    layer = dataset.record.layers.get(target) if dataset else None
    return layer.measures[0] if layer and layer.measures else target


def _choose_target(
    dataset: store.Dataset | None, runs: list[Run], warnings: list[str]
) -> tuple[store.Dataset | None, str | None]:
    """The dataset as seen with the chosen target. A target that only runs still have leaves no dataset."""
    of_runs = sorted({run.target_column for run in runs if run.target_column})
    seen, target = dataset, address.state().get("target") or None
    if dataset and target:
        try:
            seen = open_target(dataset.name, target)
            target = target if target in of_runs else seen.target
        except ObsrError as error:
            if target not in of_runs:
                address.lost(f"{error} This page shows the first target.", ["target"])
            seen = None
            warnings.append(str(error))
    address.put(target=target)
    offered = memo.likely_targets(dataset) if dataset else []
    options = list(dict.fromkeys(["", *offered, *of_runs, target or ""]))
    if len(options) == 1:
        return dataset, None
    # Each layer of a download has a resolution of its own.
    layered = ["resolution"] if dataset and dataset.record.layers else []
    target = address.choice(
        st.selectbox,
        "Value or class to predict",
        "target",
        options,
        clears=[*address.OF_A_RUN, *FORM, "table", "contest", "category", *layered],
        format_func=lambda name: _target_title(dataset, name),
        help="Any column of numbers or classes will do, and each has results of its own.",
    )
    return seen, target or None


def choose_view() -> tuple[View, list[str]]:
    """The top of the sidebar."""
    ready, (runs, damaged) = store.ready_names(), list_runs()
    names = [*ready, *sorted({run.dataset for run in runs} - set(ready))]
    _follow_link(runs, names)
    # A dataset of which only runs are here is listed while it is on show. The Data page leads to the others.
    names = [name for name in names if name in ready or name == address.state().get("dataset")]
    warnings: list[str] = []
    name = address.choice(
        st.selectbox,
        "Dataset",
        "dataset",
        names,
        clears=[name for name in ending_with(Scope.DATASET) if name != "tab"],
        format_func=lambda name: dataset_title(name) + " (its data is not here)" * (name not in ready),
    )
    dataset, city = None, None
    try:
        dataset = store.open_dataset(name) if name in ready else None
    except ObsrError as error:
        warnings.append(str(error))
    dataset, target = _choose_target(dataset, [run for run in runs if run.dataset == name], warnings)
    if dataset and len(dataset.cities) > 1:
        # The paper's Airbnb cities lie on three continents, so one map of them shows nothing.
        apart = dataset.cities[0] if dataset.entry.cities else None
        city = address.choice(st.selectbox, "City", "city", [_ALL_CITIES, *dataset.cities], apart, address.OF_A_RUN)
    usual = dataset.entry.resolution if dataset else next((r.resolution for r in runs if r.dataset == name), 9)
    resolution = address.choice(
        st.selectbox,
        "Cell size",
        "resolution",
        list(limits.RESOLUTIONS),
        usual,
        address.OF_A_RUN,
        format_func=lambda resolution: f"{cell_width(resolution)} (H3 resolution {resolution})",
        help="How wide the hexagons are. The OBSR paper uses the resolutions 8, 9 and 10.",
    )
    return View(name, dataset, resolution, None if city == _ALL_CITIES else city, runs, damaged, target), warnings
