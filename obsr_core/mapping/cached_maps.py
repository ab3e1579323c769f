"""Maps with their reasons, kept in the cache so that a page can show them and answer clicks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from obsr_core.datasets.other_targets import open_target
from obsr_core.errors import ObsrError
from obsr_core.features.store import usable_features
from obsr_core.grid.cells import find, hex_to_cells
from obsr_core.items.cells import Cells
from obsr_core.mapping.city_map import NEEDS_ADDRESSES, CityMap
from obsr_core.mapping.contributions import Surrogate
from obsr_core.mapping.preparing import METHOD, Preparation, kriging_request
from obsr_core.mapping.reasons import reasons_of
from obsr_core.mapping.records import Contribution, Reason
from obsr_core.mapping.refitting import OwnWork
from obsr_core.runs import running
from obsr_core.runs.request import Request
from obsr_core.runs.store import Run, open_run
from obsr_core.storage import workspace
from obsr_core.storage.cache import cached, is_cached

_KIND = "explained-map"
_REASONS = TypeAdapter(list[Reason])


@dataclass(frozen=True)
class ExplainedMap:
    city_map: CityMap
    # What the map's model relies on overall.
    reasons: list[Reason]
    surrogate: Surrogate

    def contributions_at(self, cell: str) -> list[Contribution]:
        row = int(find(self.city_map.cells, hex_to_cells([cell]))[0])
        if row < 0:
            raise ObsrError(f"{cell[:40]!r} is no cell of this run's map. `obsr predict` lists them.")
        prediction = self.city_map.table["prediction"].iloc[row]
        return self.surrogate.contributions(row, prediction, self.city_map.summary.classes)


def map_key(run: Run) -> str:
    inputs = open_target(run.dataset, run.target_column), usable_features(run.dataset)
    return workspace.fingerprint(METHOD, run.id, [each and each.fingerprint for each in inputs])


def is_ready(run: Run) -> bool:
    return is_cached(_KIND, map_key(run))


def explained_map(run: Run, own: OwnWork | None = None) -> ExplainedMap:
    def compute() -> dict[str, np.ndarray]:
        if run.is_of_points:
            raise ObsrError(NEEDS_ADDRESSES)
        preparation = Preparation.of(run, own=own)
        predictor = preparation.predictor()
        city_map = CityMap.of(predictor)
        reasons, _ = reasons_of(preparation.refit)
        surrogate = Surrogate.of_map(predictor, Cells.of(city_map.cells), city_map.table["prediction"])
        arrays = {f"surrogate_{name}": np.asarray(value) for name, value in vars(surrogate).items()}
        return arrays | city_map.to_arrays() | {"reasons": np.array(_REASONS.dump_json(reasons).decode())}

    arrays = cached(_KIND, map_key(run), compute)
    surrogate = Surrogate(
        trees=str(arrays["surrogate_trees"]),
        names=arrays["surrogate_names"],
        inputs=arrays["surrogate_inputs"],
        fidelity=float(arrays["surrogate_fidelity"]),
    )
    return ExplainedMap(CityMap.from_arrays(arrays), _REASONS.validate_json(str(arrays["reasons"])), surrogate)


def map_job(run: str) -> dict[str, Any]:
    """Make a run's map as background work."""
    explained_map(open_run(run))
    return {"run": run, "map": True}


def kriging_map_job(run: str) -> dict[str, Any]:
    """Map a run's labels by kriging alone."""
    return map_job(running.run(kriging_request(open_run(run))).id)


def model_job(run: str) -> dict[str, Any]:
    """Fit a run's model for addresses as background work."""
    Preparation.of(open_run(run)).predictor()
    return {"run": run}


def quick_map_job(dataset: str, **options: Any) -> dict[str, Any]:
    """Go from a dataset to its map as quickly as can be."""
    return map_job(running.run(Request(dataset, **options).but(model="kriging")).id)


def first_map_job(dataset: str, **options: Any) -> dict[str, Any]:
    """Go from a dataset to its map, by the strongest recipe that it allows."""
    embedder = "multiscale" if usable_features(dataset) else "location"
    request = Request(dataset, **options).but(model="best", embedder=embedder)
    return map_job(running.run(request).id)
