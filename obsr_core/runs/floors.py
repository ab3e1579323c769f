"""The predictions of a task's floors, which all runs on one split share."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from obsr_core.jobs import progress
from obsr_core.models.registry import floors_of
from obsr_core.runs.fitting import train
from obsr_core.runs.plan import Plan
from obsr_core.storage import workspace
from obsr_core.storage.cache import cached

# Each floor's table, in the form of a run's.
FloorTables = dict[str, pa.Table]


def _seed(plan: Plan) -> int:
    """Where the seed picks the labels, the floors get the same ones. Else replicates share their floors."""
    setting = plan.choices.setting
    picks_labels = {"train_fraction", "max_trips"} & setting.variants.keys()
    return plan.choices.seed if picks_labels else setting.split_seed


def floors_key(plan: Plan) -> str:
    """Return a key that is equal for runs whose floors are."""
    choices = plan.choices
    floors = floors_of(choices.task)
    of_model_alone = set(choices.model.options) - {name for floor in floors for name in floor.options}
    return workspace.fingerprint(
        [choices.task.name, choices.setting.resolution, choices.setting.city, _seed(plan)],
        [
            plan.fingerprints.data,
            plan.fingerprints.split,
            plan.inputs_fingerprint,
            plan.source and plan.source.fingerprint,
        ],
        {name: value for name, value in choices.setting.variants.items() if name not in of_model_alone},
        {floor.name: floor.version for floor in floors},
    )


def compute_floors(plan: Plan) -> FloorTables:
    """Return each floor's predictions on the plan's folds. This touches no disk."""
    tables = {}
    for floor in floors_of(plan.choices.task):
        progress.stage(f"Fitting the baseline {floor.title}")
        choices = replace(plan.choices, model=floor, parts=(), seed=_seed(plan))
        predictions = [train(choices, plan.training_side(fold)).predict(fold.tested()) for fold in plan.folds]
        tables[floor.name] = plan.table_of(predictions)
    return tables


def load_floors(plan: Plan) -> FloorTables:
    """Return the floors' predictions, from the cache where an earlier run has left them."""

    def compute() -> dict[str, np.ndarray]:
        return {name: _to_bytes(table) for name, table in compute_floors(plan).items()}

    arrays = cached("floors", floors_key(plan), compute)
    return {name: pq.read_table(pa.BufferReader(data)) for name, data in arrays.items()}


def _to_bytes(table: pa.Table) -> np.ndarray:
    file = pa.BufferOutputStream()
    pq.write_table(table, file)
    return np.frombuffer(file.getvalue(), np.uint8)
