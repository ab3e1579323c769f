"""Maps with their reasons, kept in the cache so that a page can show them and answer clicks."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from obsr_core.datasets.other_targets import open_target
from obsr_core.errors import ObsrError
from obsr_core.features.store import usable_features
from obsr_core.grid.cells import find, hex_to_cells
from obsr_core.mapping.city_map import CityMap, make_map
from obsr_core.mapping.contributions import Pushes
from obsr_core.mapping.reasons import reasons_of
from obsr_core.runs import running
from obsr_core.runs.request import Request
from obsr_core.runs.store import Run, open_run
from obsr_core.storage import workspace
from obsr_core.storage.cache import cached, is_cached

_KIND = "run-map"


@dataclass(frozen=True)
class ExplainedMap:
    city_map: CityMap
    # What the map's model relies on overall, in the form that `obsr explain` gives.
    reasons: list[dict[str, Any]]
    pushes: Pushes

    def pushes_at(self, cell: str) -> list[dict[str, Any]]:
        if (row := int(find(self.city_map.cells, hex_to_cells([cell]))[0])) < 0:
            raise ObsrError(f"{cell[:40]!r} is no cell of this run's map. `obsr predict` lists them.")
        return self.pushes.at(row, self.city_map.table["prediction"].iloc[row], self.city_map.about["classes"])


def map_key(run: Run) -> str:
    inputs = open_target(run.dataset, run.target_column), usable_features(run.dataset)
    return workspace.fingerprint(run.id, [each and each.fingerprint for each in inputs])


def is_ready(run: Run) -> bool:
    return is_cached(_KIND, map_key(run))


def explained_map(run: Run) -> ExplainedMap:
    def compute() -> dict[str, np.ndarray]:
        mapping = make_map(run)
        pushes = {f"pushes_{name}": np.asarray(value) for name, value in vars(Pushes.of(mapping)).items()}
        reasons = reasons_of(mapping.refit, mapping.first_fold)[0]
        return mapping.city_map.to_arrays() | pushes | {"reasons": np.array(json.dumps(reasons))}

    arrays = cached(_KIND, map_key(run), compute)
    names, inputs = arrays["pushes_names"], arrays["pushes_inputs"]
    pushes = Pushes(str(arrays["pushes_imitation"]), names, inputs, float(arrays["pushes_fidelity"]))
    return ExplainedMap(CityMap.from_arrays(arrays), json.loads(str(arrays["reasons"])), pushes)


def map_job(run: str) -> dict[str, Any]:
    """A map as background work."""
    explained_map(open_run(run))
    return {"run": run, "map": True}


def first_map_job(dataset: str, **choices: Any) -> dict[str, Any]:
    """From a dataset to its map, by the strongest recipe that it allows."""
    embedder = "multiscale" if usable_features(dataset) else "location"
    return map_job(running.run(Request(dataset, model="best", embedder=embedder, **choices)).id)
